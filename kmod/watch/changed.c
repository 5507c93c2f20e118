// SPDX-License-Identifier: GPL-2.0
/*
 * The covers that KTAU_SNAPSHOT_CHANGED gives. A thread that two such snapshots find in the same
 * sleep is dormant: it leaves the watch's list until it is woken, and so costs a reader nothing.
 *
 * The watch's @changed_lock guards the lists. A cover on one lasts while the watch's mutex is held.
 */

#include "cover.h"

static void ktau_changed_link(struct ktau_cover *cover, bool listed)
{
	struct ktau_watch *watch = ktau_watch_of(&cover->account);
	unsigned long flags;

	raw_spin_lock_irqsave(&watch->changed_lock, flags);
	if (!listed)
		list_del_init(&cover->changed);
	else if (list_empty(&cover->changed))
		list_add_tail(&cover->changed, &watch->changed);
	raw_spin_unlock_irqrestore(&watch->changed_lock, flags);
}

void ktau_changed_add(struct ktau_cover *cover)
{
	ktau_changed_link(cover, true);
}

void ktau_changed_remove(struct ktau_cover *cover)
{
	ktau_changed_link(cover, false);
}

void ktau_changed_wake(struct ktau_task *t)
{
	struct ktau_account *a;

	WRITE_ONCE(t->dormant, false);
	ktau_for_each_account(a, t)
		ktau_changed_add(ktau_cover_of(a));
}

/* Move the first cover of @from to the end of @to. Returns it, or NULL. */
static struct ktau_cover *ktau_changed_move(struct ktau_watch *watch, struct list_head *from,
					    struct list_head *to)
{
	struct ktau_cover *cover;

	raw_spin_lock_irq(&watch->changed_lock);
	cover = list_first_entry_or_null(from, struct ktau_cover, changed);
	if (cover)
		list_move_tail(&cover->changed, to);
	raw_spin_unlock_irq(&watch->changed_lock);
	return cover;
}

static bool ktau_changed_since_report(const struct ktau_cover *cover)
{
	/* Outside ktau_task_call(), a stale answer only starts or puts off the thread's description. */
	return data_race(cover->account.shared->head.last_ns) != cover->reported_ns;
}

/* Start a round. A thread that is about to be dormant first gets its object's name and its stack. */
void ktau_changed_begin(struct ktau_watch *watch)
{
	struct ktau_cover *cover;
	LIST_HEAD(round);

	mutex_lock(&watch->mutex);
	raw_spin_lock_irq(&watch->changed_lock);
	list_splice_init(&watch->changed, &round);
	raw_spin_unlock_irq(&watch->changed_lock);
	while ((cover = ktau_changed_move(watch, &round, &watch->due))) {
		if (!ktau_changed_since_report(cover) && !fatal_signal_pending(current))
			ktau_describe_sleeper(watch, cover);
		cond_resched();
	}
	mutex_unlock(&watch->mutex);
}

/* The next cover of this round, or NULL. It is in the next round too, unless it proves dormant. */
struct ktau_cover *ktau_changed_next(struct ktau_watch *watch)
{
	return ktau_changed_move(watch, &watch->due, &watch->changed);
}

void ktau_changed_report(struct ktau_task *t, struct ktau_cover *cover)
{
	struct ktau_account *a = &cover->account;
	bool asleep = !t->running && a->top->cell == KTAU_EV_BLOCKED;

	/* A wake-up takes a moment to show in the task's state. */
	if (asleep && !ktau_changed_since_report(cover) && READ_ONCE(t->woken_ns) <= a->top->start_ns) {
		ktau_changed_remove(cover);
		WRITE_ONCE(t->dormant, true);
	}
	cover->reported_ns = a->shared->head.last_ns;
}
