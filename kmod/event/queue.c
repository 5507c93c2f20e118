// SPDX-License-Identifier: GPL-2.0
/*
 * A wait for a CPU: which parts of it the task was throttled, and who had the CPU in
 * the others. Both are looked up afterwards: when the task gets a CPU, is moved to
 * another, or is looked at. The task's lock is held, with interrupts off.
 */

#include "event.h"

/* Give @who a share of the innermost frame. */
void ktau_queue_blame(struct ktau_account *a, const struct ktau_who *who, u64 ns)
{
	ktau_tally_add(&a->queued.culprits, ktau_culprit_blame(a, a->top->cell, who, ns, true), ns);
}

/* The first stretch after @from in which @task is throttled on @cpu. Without one, it starts never. */
static __always_inline struct ktau_throttle ktau_throttle_find(struct task_struct *task, int cpu,
							       u64 from)
{
	struct ktau_throttle first = { .start_ns = U64_MAX };

	if (ktau_cpu_throttled_since(cpu, from))
		ktau_throttle_search(task, cpu, from, &first);
	return first;
}

/* The rest of ktau_queue_enter(), if some cgroup is throttled on @cpu. */
void ktau_queue_enter_slow(const struct ktau_task *t, struct ktau_account *a, int cpu, u64 now)
{
	u32 event = a->queued.event;

	if (ktau_throttle_find(t->task, cpu, now).start_ns <= now)
		event = ktau_extra_cell(a, KTAU_EXTRA_THROTTLED);
	ktau_account_enter_wait(a, event, cpu, now);
}

static void ktau_queue_continue_as(struct ktau_account *a, u32 event, int cpu, u64 now)
{
	if (likely(a->top->cell == event))
		return;
	ktau_queue_leave(a, now);
	ktau_account_enter_wait(a, event, cpu, now);
}

/* Account for the wait until @now. It has been one for @cpu since this was last done. */
void ktau_queue_catch_up(const struct ktau_task *t, struct ktau_account *a, int cpu, u64 now)
{
	u64 from, until;

	for (from = a->queued.blamed_ns; from < now; from = until) {
		struct ktau_throttle throttle = ktau_throttle_find(t->task, cpu, from);

		if (likely(throttle.start_ns > from)) {
			until = min(throttle.start_ns, now);
			ktau_queue_continue_as(a, a->queued.event, cpu, from);
			if (ktau_account_profiles(a))
				ktau_history_blame(t->task, a, cpu, from, until);
		} else {
			until = min(throttle.end_ns, now);
			ktau_queue_continue_as(a, ktau_extra_cell(a, KTAU_EXTRA_THROTTLED), cpu, from);
			ktau_queue_blame(a, &(struct ktau_who){ .kind = KTAU_CULPRIT_CGROUP,
								.public = true,
								.id = throttle.serial }, until - from);
		}
		a->queued.blamed_ns = until;
	}
}

/* End the wait, which has been caught up with. */
void ktau_queue_leave(struct ktau_account *a, u64 now)
{
	ktau_account_leave_wait(a, ktau_tally_main(&a->queued.culprits).cell, now);
}
