// SPDX-License-Identifier: MIT
/* Waits for the program's locks and for the kernel's. */
#include <string.h>

#include "internal.h"

/* How far into a stack the name of a lock's function is looked for. */
#define LOCKING_FRAMES	6

/* What one thread had to do with one lock. */
struct lock_use {
	uint64_t waited_ns;
	uint64_t released_ns;	/* the waits of others that it ended */
};

struct lock {
	const char *noun;	/* "mutex"...; NULL if no stack or system call says what it is */
	GHashTable *uses;	/* struct thread_facts -> struct lock_use */
	bool passed_on;		/* a thread that waited for it also released it */
	bool outside;		/* a release came from no chosen thread, or never came */
	const char *place;	/* of its longest row */
	uint64_t place_ns;
	uint64_t busy_ns;	/* that its users spent on anything else */
};

static void lock_free(void *data)
{
	g_hash_table_unref(((struct lock *)data)->uses);
	g_free(data);
}

static const char *noun_of(const struct rd_wait *wait)
{
	const struct rd_stack *frame = wait->stack;
	const char *noun = NULL;

	if (wait->call && is_one_of(wait->call->name, "sys_flock", "sys_fcntl"))
		return "lock on";
	for (int i = 0; frame && i < LOCKING_FRAMES; i++, frame = frame->caller) {
		const char *name = frame->function;

		if (strstr(name, "rwlock") || strstr(name, "RwLock"))
			return "rwlock";
		if (strstr(name, "mutex") || strstr(name, "Mutex"))
			return "mutex";
		if (strstr(name, "lll_lock") || strstr(name, "take_gil"))
			noun = "lock";
		if (!frame->library)
			break;
	}
	return noun;
}

static struct lock *lock_of(struct search *s, const struct rd_wait *wait)
{
	const char *key = wait->object ?: findings_place(s, wait->stack);
	struct lock *lock = g_hash_table_lookup(s->locks, key);

	if (!lock) {
		lock = g_new0(struct lock, 1);
		lock->uses = g_hash_table_new_full(NULL, NULL, NULL, g_free);
		g_hash_table_insert(s->locks, (void *)key, lock);
	}
	return lock;
}

static struct lock_use *use_of(struct lock *lock, struct thread_facts *t)
{
	struct lock_use *use = g_hash_table_lookup(lock->uses, t);

	if (!use) {
		use = g_new0(struct lock_use, 1);
		g_hash_table_insert(lock->uses, t, use);
	}
	return use;
}

static void add_wait(struct search *s, struct thread_facts *t, const struct rd_row *row)
{
	const struct rd_wait *wait = row->cell->wait;
	struct thread_facts *waker = findings_thread_of(s, t, wait->waker);
	struct lock *lock = lock_of(s, wait);
	struct lock_use *use = use_of(lock, t);

	lock->noun = lock->noun ?: noun_of(wait);
	if (wait->stack && row->excl_ns > lock->place_ns) {
		lock->place = findings_place(s, wait->stack);
		lock->place_ns = row->excl_ns;
	}
	use->waited_ns += row->excl_ns;
	lock->passed_on |= use->released_ns > 0;
	if (waker && waker != t) {
		use = use_of(lock, waker);
		use->released_ns += row->excl_ns;
		lock->passed_on |= use->waited_ns > 0;
	} else if (!findings_is_passed(s, t, wait) && row->excl_ns > use->waited_ns / 10) {
		lock->outside = true;
	}
}

void findings_list_locks(struct search *s)
{
	const struct rd_row *row;
	struct thread_facts *t;

	s->locks = g_hash_table_new_full(rd_hash_pointer, NULL, NULL, lock_free);
	rd_for_each(t, s->threads) {
		rd_usage_for_each(row, &t->usage) {
			if (row->cell->kind == RD_WAIT && row->cell->wait->reason == KTAU_WAIT_LOCK)
				add_wait(s, t, row);
		}
	}
}

/*
 * Semaphores and bare futexes also hand work over, or tell that a thread has ended. Such a wait is
 * the time of the thread that ends it. A lock is released by threads that also wait for it.
 */
static bool is_contention(const struct search *s, const struct charge *c, const struct lock *lock)
{
	const struct rd_wait *wait = c->cell->wait;

	if (lock->noun || lock->passed_on)
		return true;
	if (findings_is_passed(s, c->thread, wait) || findings_timed_out(wait))
		return false;
	return c->calls || c->thread == c->thread->process->main;
}

static bool has_name(const char *object)
{
	return object && !g_str_has_prefix(object, "0x");
}

bool findings_lock_rule(struct search *s, struct charge *c)
{
	const struct rd_wait *wait = wait_for(c, KTAU_WAIT_KERNEL_LOCK);
	const struct lock *lock;

	if (wait)
		return charge_as(c, FINDING_KERNEL_LOCK, wait->object ?: wait->site);
	wait = wait_for(c, KTAU_WAIT_LOCK);
	lock = wait ? lock_of(s, wait) : NULL;
	if (!lock || wait->idle || !is_contention(s, c, lock))
		return false;
	/* Locks without names that are taken at one place, as those of a table, are one finding. */
	c->group = has_name(wait->object) ? wait->object : lock->place;
	return charge_as(c, FINDING_LOCK, wait->object);
}

/* In some pools, one thread waits for work with a lock held, and the others wait for that lock. */
void findings_drop_idle_locks(struct search *s)
{
	struct lock_use *use;
	struct thread_facts *t;
	GHashTableIter all, uses;
	struct lock *lock;
	struct charge *c;

	for_each_charge(c, s)
		c->thread->busy_ns += c->ns;
	g_hash_table_iter_init(&all, s->locks);
	while (g_hash_table_iter_next(&all, NULL, (void **)&lock)) {
		g_hash_table_iter_init(&uses, lock->uses);
		while (g_hash_table_iter_next(&uses, (void **)&t, (void **)&use))
			lock->busy_ns += rd_minus(t->busy_ns, use->waited_ns) + t->sleep_ns;
	}
	for_each_charge(c, s) {
		lock = c->kind == FINDING_LOCK ? lock_of(s, c->cell->wait) : NULL;
		if (!lock || lock->outside)
			continue;
		use = use_of(lock, c->thread);
		if (use->waited_ns / 2 > lock->busy_ns)
			c->ns = job_round((double)c->ns * lock->busy_ns / use->waited_ns);
	}
}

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
	g_autofree struct charge *copies = g_new(struct charge, g->charges->len);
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
	return c ? g->charges->pdata[c - copies] : NULL;
}

static bool runs_within(const struct rd_stack *stack, const char *function)
{
	while (stack && stack->function != function)
		stack = stack->caller;
	return stack;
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

/* What @t did most, within @function unless that is NULL, but for waiting for @lock. */
static struct rd_row main_activity(struct search *s, const struct thread_facts *t,
				   const struct lock *lock, const char *function)
{
	const struct rd_cell *of_reason[KTAU_NR_WAIT_REASONS] = {};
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
			cell = of_reason[wait->reason] = of_reason[wait->reason] ?: cell;
		else if (cell->kind == RD_SAMPLE || cell->kind == RD_CULPRIT)
			cell = cell->event;
		rd_usage_add_row(&sums, &(struct rd_row){ .cell = cell, .excl_ns = row->excl_ns });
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
	bool within = frame && most.excl_ns > use_of(lock, t)->released_ns / 4;

	if (!within)
		most = main_activity(s, t, lock, NULL);
	if (!most.cell)
		return;
	g_string_append_printf(text, ", which spent %s ", text_duration(most.excl_ns).s);
	if (!within)
		g_string_append_printf(text, "of its %s ", text_duration(findings_life_ns(t)).s);
	say_activity(most.cell, text);
	if (within)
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
		g_string_append_printf(text, "%s in ", findings_place(s, wait->waker_stack));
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

	if (has_name(g->object))
		g_string_append_printf(text, "waiting for the %s %s", lock->noun ?: "lock", g->object);
	else
		g_string_append_printf(text, "waiting for a %s",
				       is_one_of(lock->noun, "mutex", "rwlock") ? lock->noun : "lock");
	if (!has_name(g->object))
		findings_say_object(g, "at", text);
	findings_say_where(s, g, text);
	say_release(s, g, lock, text);
	g_string_append(text, g->calls ? " Hold it for less time, or split it." :
					 " Nobody released it: look for a deadlock.");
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
