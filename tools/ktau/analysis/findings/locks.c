// SPDX-License-Identifier: MIT
/* Waits for the program's locks and for the kernel's. */
#include <string.h>

#include "locks.h"

/* How far into a stack the name of a lock's function is looked for. */
#define LOCKING_FRAMES	6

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

struct lock *lock_of(struct search *s, const struct rd_wait *wait)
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

struct lock_use *lock_use_of(struct lock *lock, struct thread_facts *t)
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
	struct lock_use *use = lock_use_of(lock, t);

	lock->noun = lock->noun ?: noun_of(wait);
	if (wait->stack && row->excl_ns > lock->place_ns) {
		lock->place = findings_place(s, wait->stack);
		lock->place_ns = row->excl_ns;
	}
	use->waited_ns += row->excl_ns;
	lock->passed_on |= use->released_ns > 0;
	if (waker && waker != t) {
		use = lock_use_of(lock, waker);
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

/* The most that a thread can have worked or slept with the lock held, while others waited. */
static uint64_t held_ns(const struct thread_facts *t, const struct lock_use *use)
{
	return MIN(rd_minus(t->busy_ns, use->waited_ns) + t->sleep_ns,
		   use->waited_ns + use->released_ns);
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
			lock->busy_ns += held_ns(t, use);
	}
	for_each_charge(c, s) {
		lock = c->kind == FINDING_LOCK ? lock_of(s, c->cell->wait) : NULL;
		if (!lock || lock->outside)
			continue;
		use = lock_use_of(lock, c->thread);
		if (use->waited_ns / 2 > lock->busy_ns - held_ns(c->thread, use))
			c->ns = 0;
	}
}

void findings_drop_holders_sleeps(struct search *s)
{
	struct thread_facts *holder;
	struct charge *c;

	for_each_charge(c, s) {
		const struct rd_wait *wait = c->kind == FINDING_LOCK ? c->cell->wait : NULL;

		holder = wait && wait->waker_stack ? findings_thread_of(s, c->thread, wait->waker) : NULL;
		if (holder && c->ns > holder->released_ns) {
			holder->releaser = rd_own_frame(wait->waker_stack)->function;
			holder->released_ns = c->ns;
		}
	}
	for_each_charge(c, s) {
		if (c->kind == FINDING_SLEEP && c->thread->released_ns > c->ns / 4 &&
		    runs_within(c->stack, c->thread->releaser))
			c->ns = 0;
	}
}
