// SPDX-License-Identifier: MIT
/* Waits for a disk, the network or a pipe. */
#include "internal.h"

static const char *call_name(const struct charge *c)
{
	return c && c->call ? findings_call_name(c->call) : NULL;
}

static bool syncs(const struct charge *c)
{
	return is_one_of(call_name(c), "fsync", "fdatasync", "msync", "sync", "syncfs",
			 "sync_file_range");
}

static bool receives(const struct charge *c)
{
	return is_one_of(call_name(c), "read", "readv", "recvfrom", "recvmsg", "recvmmsg");
}

/* A read can be a thread's way of having nothing to do. */
static bool awaits_work(const struct search *s, const struct charge *c, const struct rd_wait *wait)
{
	const struct thread_facts *t = c->thread;

	if (!receives(c))
		return false;
	if (!c->calls && t != t->process->main)
		return true;
	/* A server reads its client's next request, or a pipe that tells it of signals. */
	if (t->process->serves || t->process->helps)
		return !t->serves && (wait->reason == KTAU_WAIT_PIPE || !t->process->connects);
	return s->open_ended && t->process->listens && !t->process->connects;
}

/* A program that has connected to a peer, and polls until that answers, is not idle. */
static bool polls_for_answer(const struct charge *c)
{
	const struct rd_wait *wait = wait_for(c, KTAU_WAIT_POLL);
	const struct process_facts *process = c->thread->process;

	if (!wait || (wait->idle && (c->thread->serves || !process->connects || process->listens)))
		return false;
	return wait->object || is_one_of(wait->waker->name, "NET_RX");
}

/* Every program loads its libraries, and opens some files. */
static bool opens_files(const struct charge *c)
{
	return is_one_of(call_name(c), "execve", "openat", "open", "newfstatat", "newstat", "newlstat",
			 "statx", "access", "readlink", "getdents64") ||
	       (c->stack && c->stack->module && g_str_has_prefix(c->stack->module, "ld-"));
}

bool findings_io_rule(struct search *s, struct charge *c)
{
	const struct rd_wait *wait = wait_for(c, KTAU_WAIT_DISK);

	if (wait) {
		c->routine = opens_files(c);
		return charge_as(c, FINDING_DISK, wait->object);
	}
	/* The work of a sync goes away with its wait. */
	if (c->cell->kind == RD_SYSCALL && syncs(c))
		return charge_as(c, FINDING_DISK, NULL);

	if (c->cell->kind != RD_WAIT || findings_is_passed(s, c->thread, c->cell->wait))
		return false;
	wait = c->cell->wait;
	if (polls_for_answer(c)) {
		c->if_awaited = wait->idle;
		return charge_as(c, FINDING_NETWORK, wait->object);
	}
	if (wait->idle || is_one_of(call_name(c), "accept", "accept4") || awaits_work(s, c, wait))
		return false;
	if (wait->reason == KTAU_WAIT_NETWORK)
		return charge_as(c, FINDING_NETWORK, wait->object);
	return wait->reason == KTAU_WAIT_PIPE && charge_as(c, FINDING_PIPE, wait->object);
}

/* Append "in 404 calls of fdatasync" or the like. Returns a charge of that call, or NULL. */
static const struct charge *say_call(const struct group *g, GString *text)
{
	uint64_t ns, calls = 0;
	const struct charge *c, *top = group_top(g, call, &ns);

	if (!top || top->call->kind == RD_CULPRIT)
		return NULL;
	rd_for_each(c, g->charges)
		calls += c->cell == top->call ? c->calls : 0;
	g_string_append(text, ns < g->ns / 4 * 3 ? ", above all in " : " in ");
	if (calls > 1)
		g_string_append_printf(text, "%s calls of ", text_count(calls).s);
	g_string_append(text, rd_is_builtin(top->call, KTAU_EV_FAULT) ? "page faults" :
									call_name(top));
	return top;
}

/* The work of a sync has no object, and must not dilute the share of the file. */
static void count_syncs_for_object(struct group *g)
{
	uint64_t named_ns = 1;
	const struct charge *c;

	rd_for_each(c, g->charges)
		named_ns += c->cell->kind == RD_WAIT ? c->ns : 0;
	if (g->object_ns > named_ns / 10 * 9)
		g->object_ns = g->ns;
}

static bool reclaims(const struct search *s, const struct charge *c)
{
	return rd_usage_get(&c->thread->usage, s->rec->builtin[RD_EXTRA(RECLAIM)])->calls;
}

void findings_describe_disk(struct search *s, struct group *g, GString *text)
{
	const struct charge *top;

	g_string_append(text, "waiting for the disk");
	top = say_call(g, text);
	count_syncs_for_object(g);
	findings_say_object(g, "on", text);
	findings_say_where(s, g, text);
	if (g->routine)
		g_string_append(text, " Open fewer files and programs, or keep them on a faster file system.");
	else if (top && (receives(top) || is_one_of(call_name(top), "pread64", "fault")) && reclaims(s, top))
		g_string_append(text, " It also had to reclaim memory, so its files may not fit: check its memory limit.");
	else if (syncs(top))
		g_string_append(text, " Sync less often, as with larger transactions, or use a faster disk.");
	else if (top && rd_is_builtin(top->call, KTAU_EV_FAULT))
		g_string_append(text, " Its pages were not in memory: read them ahead, or run again with a warm cache.");
	else
		g_string_append(text, " Make fewer and larger requests, or several at once, or check the disk and its io.max.");
}

static bool sends(const struct charge *c)
{
	return is_one_of(call_name(c), "write", "writev", "sendto", "sendmsg", "sendmmsg",
			 "sendfile64", "sendfile");
}

static void say_waits(const struct group *g, GString *text)
{
	if (g->calls > 1)
		g_string_append_printf(text, " Its %s waits took %s on average.",
				       text_count(g->calls).s, text_duration(g->ns / g->calls).s);
}

void findings_describe_network(struct search *s, struct group *g, GString *text)
{
	const struct charge *top;

	g_string_append(text, "waiting for the network");
	top = say_call(g, text);
	findings_say_object(g, "for the peer", text);
	findings_say_where(s, g, text);
	say_waits(g, text);
	g_string_append(text, sends(top) ? " Measure the peer and the link, or send less." :
					   " Measure the peer and the link, or make fewer round trips.");
}

void findings_describe_pipe(struct search *s, struct group *g, GString *text)
{
	const struct charge *c, *longest = NULL;

	g_string_append_printf(text, "waiting to %s a pipe",
			       sends(group_top(g, call, NULL)) ? "write to" : "read from");
	findings_say_object(g, "at", text);
	findings_say_where(s, g, text);
	rd_for_each(c, g->charges) {
		if (!longest || c->ns > longest->ns)
			longest = c;
	}
	if (longest && longest->cell->wait->waker->culprit == KTAU_CULPRIT_TASK)
		g_string_append_printf(text, " At its other end was %s.",
				       longest->cell->wait->waker->name);
	g_string_append(text, " Measure the program at that end too: it sets the pace.");
}
