// SPDX-License-Identifier: MIT
/* Describes the waits for a lock: who released it, and what that thread did meanwhile. */
#include "locks.h"

/* The thread that ended most waits beyond its own, or NULL if all took turns alike. */
static struct thread_facts *find_holder(const struct lock *lock, uint64_t total_ns)
{
	struct thread_facts *t, *holder = NULL;
	uint64_t most_ns = total_ns / 20;
	struct lock_use *use;
	GHashTableIter iter;

	g_hash_table_iter_init(&iter, lock->uses);
	while (g_hash_table_iter_next(&iter, (void **)&t, (void **)&use)) {
		uint64_t ns = rd_minus(use->released_ns, use->waited_ns);

		if (ns > most_ns || (holder && ns == most_ns && t->thread->tid < holder->thread->tid)) {
			most_ns = ns;
			holder = t;
		}
	}
	return holder;
}

/* Of the waits of @g that @holder ended, or of all, one of the release that ended most time. */
static const struct charge *find_release(struct search *s, const struct group *g,
					 const struct thread_facts *holder, uint64_t *ns)
{
	g_autoptr(GPtrArray) charges = g_ptr_array_new();
	struct charge *copies = g_new(struct charge, g->charges->len);
	struct group releases = { .charges = charges };
	const struct charge *c;

	rd_for_each(c, g->charges) {
		const struct rd_wait *wait = c->cell->wait;

		if (wait->waker->culprit != KTAU_CULPRIT_TASK ||
		    (holder && findings_thread_of(s, c->thread, wait->waker) != holder))
			continue;
		copies[at_] = *c;
		copies[at_].place = findings_place(s, wait->waker_stack);
		copies[at_].object = wait->waker->name;
		g_ptr_array_add(charges, &copies[at_]);
	}
	c = group_top(&releases, place, ns) ?: group_top(&releases, object, ns);
	c = c ? g->charges->pdata[c - copies] : NULL;
	g_free(copies);
	return c;
}

static void say_activity(const struct rd_cell *cell, GString *text)
{
	static const char *const waits[KTAU_NR_WAIT_REASONS] = {
		[KTAU_WAIT_DISK] = "waiting for the disk",
		[KTAU_WAIT_NETWORK] = "waiting for the network",
		[KTAU_WAIT_PIPE] = "waiting for a pipe",
		[KTAU_WAIT_LOCK] = "waiting for another lock",
		[KTAU_WAIT_KERNEL_LOCK] = "waiting for a lock in the kernel",
		[KTAU_WAIT_MEMORY] = "waiting for memory",
		[KTAU_WAIT_SLEEP] = "sleeping",
	};

	if (cell->kind == RD_WAIT)
		g_string_append(text, waits[cell->wait->reason] ?: "waiting");
	else if (rd_is_builtin(cell, KTAU_EV_USER))
		g_string_append(text, "computing");
	else if (rd_is_queued(cell))
		g_string_append(text, "without a CPU");
	else
		g_string_append_printf(text, "in %s", findings_call_name(cell));
	if (cell->kind == RD_WAIT && cell->wait->object)
		g_string_append_printf(text, " (%s)", cell->wait->object);
}

/* The first wait in @firsts at the place of this one, or without a stack, of its reason. */
static const struct rd_cell *first_alike(struct search *s, GHashTable *firsts,
					 const struct rd_cell *cell)
{
	const char *key = findings_place(s, cell->wait->stack) ?: cell->name;

	if (!g_hash_table_contains(firsts, key))
		g_hash_table_insert(firsts, (void *)key, (void *)cell);
	return g_hash_table_lookup(firsts, key);
}

/* What @t did most, within @function unless that is NULL, but for waiting for @lock. */
static struct rd_row main_activity(struct search *s, const struct thread_facts *t,
				   const struct lock *lock, const char *function)
{
	g_autoptr(GHashTable) firsts = g_hash_table_new(rd_hash_pointer, NULL);
	g_autoptr(GPtrArray) rows = rd_usage_ranked(&t->usage, ~0U);
	struct rd_usage sums = {};
	const struct rd_row *row;
	struct rd_row best = {};

	rd_for_each(row, rows) {
		const struct rd_cell *cell = row->cell;
		const struct rd_wait *wait = cell->kind == RD_WAIT ? cell->wait : NULL;

		if (function ? !runs_within(wait ? wait->stack : cell->stack, function) :
			       cell->kind == RD_SAMPLE)
			continue;
		if (wait && wait->reason == KTAU_WAIT_LOCK && lock_of(s, wait) == lock)
			continue;
		if (wait)
			cell = first_alike(s, firsts, cell);
		else if (cell->kind == RD_SAMPLE || cell->kind == RD_CULPRIT)
			cell = cell->event;
		rd_usage_add_ns(&sums, cell, row->excl_ns);
	}
	rd_usage_for_each(row, &sums)
		best = row->excl_ns > best.excl_ns ? *row : best;
	rd_usage_clear(&sums);
	return best;
}

static void say_meanwhile(struct search *s, struct thread_facts *t, struct lock *lock,
			  const struct rd_stack *frame, GString *text)
{
	struct rd_row most = main_activity(s, t, lock, frame ? frame->function : NULL);
	bool within = frame && most.excl_ns > lock_use_of(lock, t)->released_ns / 4;

	if (!within)
		most = main_activity(s, t, lock, NULL);
	if (!most.cell)
		return;
	g_string_append_printf(text, ", which spent %s ", text_duration(most.excl_ns).s);
	if (!within)
		g_string_append_printf(text, "of its %s ", text_duration(findings_life_ns(t)).s);
	say_activity(most.cell, text);
	if (most.cell->kind == RD_WAIT && most.cell->wait->stack)
		g_string_append_printf(text, " in %s", findings_place(s, most.cell->wait->stack));
	else if (within)
		g_string_append(text, " in that function");
}

static void say_release(struct search *s, const struct group *g, struct lock *lock, GString *text)
{
	struct thread_facts *holder = lock ? find_holder(lock, g->object_ns) : NULL;
	uint64_t ns;
	const struct charge *c = find_release(s, g, holder, &ns);
	const struct rd_wait *wait = c ? c->cell->wait : NULL;

	if (!wait)
		return;
	if (ns > g->ns / 2)
		g_string_append(text, " It was mostly released by ");
	else
		g_string_append(text, holder ? " The waiters passed it on after it was released by " :
					       " It was most often released by ");
	if (wait->waker_stack)
		g_string_append_printf(text, "%s of ", findings_place(s, wait->waker_stack));
	g_string_append(text, wait->waker->name);
	if (wait->waker->id)
		g_string_append_printf(text, "[%u]", wait->waker->id);
	holder = findings_thread_of(s, c->thread, wait->waker);
	if (holder && lock)
		say_meanwhile(s, holder, lock, rd_own_frame(wait->waker_stack), text);
	else if (!findings_is_measured(s, c->thread, wait->waker))
		g_string_append(text, ", which was not measured");
	g_string_append_c(text, '.');
}

void findings_describe_lock(struct search *s, struct group *g, GString *text)
{
	const struct charge *top = group_top(g, object, NULL) ?: g->charges->pdata[0];
	struct lock *lock = lock_of(s, top->cell->wait);

	if (is_one_of(g->object, "GIL"))
		g_string_append(text, "waiting for the GIL");
	else if (has_name(g->object))
		g_string_append_printf(text, "waiting for the %s %s", lock->noun ?: "lock", g->object);
	else
		g_string_append_printf(text, "waiting for a %s",
				       is_one_of(lock->noun, "mutex", "rwlock") ? lock->noun : "lock");
	if (!has_name(g->object))
		findings_say_object(g, "at", text);
	findings_say_where(s, g, text);
	say_release(s, g, lock, text);
	if (!g->calls)
		g_string_append(text, " Nobody released it: look for a deadlock.");
	else if (is_one_of(g->object, "GIL"))
		g_string_append(text, " Python runs one thread at a time: use processes.");
	else
		g_string_append(text, " Hold it for less time, or split it.");
}

void findings_describe_kernel_lock(struct search *s, struct group *g, GString *text)
{
	const struct charge *top = group_top(g, object, NULL) ?: g->charges->pdata[0];
	const struct charge *call = group_top(g, call, NULL);
	bool on_file = top->cell->wait->object;

	g_string_append(text, "waiting for a lock in the kernel");
	if (call)
		g_string_append_printf(text, " during %s",
				       rd_is_builtin(call->call, KTAU_EV_FAULT) ?
				       "page faults" : findings_call_name(call->call));
	findings_say_object(g, on_file ? "on" : "at", text);
	findings_say_where(s, g, text);
	say_release(s, g, NULL, text);
	if (on_file)
		g_string_append(text, " Give each thread a file or directory of its own.");
	else if (call && is_one_of(call->call->name, "fault", "sys_mmap", "sys_munmap",
				   "sys_mprotect", "sys_brk", "sys_madvise", "sys_mremap"))
		g_string_append(text, " Threads share one map of their memory: change it less often.");
	else
		g_string_append(text, " Let fewer threads make that call at once.");
}
