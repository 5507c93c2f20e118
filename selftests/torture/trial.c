// SPDX-License-Identifier: GPL-2.0
/* What trials share: their watch, and a thread for it to cover. */

#include "libc/libc.h"
#include "storm.h"

#define LOOKS 30

bool make_trial(bool (*trial)(struct raw_watch *watch))
{
	struct ktau_create create = any_recording();
	struct raw_watch *watch;
	bool succeeded;

	create.flags |= KTAU_WATCH_THREADS;
	if (raw_try_create(create, NULL, &watch))
		return false;
	succeeded = trial(watch);
	check_and_close(watch);
	return succeeded;
}

static void *run_helper(void *argument)
{
	struct helper *helper = argument;
	bool attached = !raw_attach(helper->watch, KTAU_TARGET_THREAD, 0);

	seed_thread(helper->seed);
	helper->tid = gettid();
	if (one_in(3))
		one_of(board->victims) = helper->tid;
	helper->attached = attached ? 1 : -1;
	if (attached)
		helper->run(helper->argument);
	return NULL;
}

bool start_helper(struct helper *helper, struct raw_watch *watch, void (*run)(void *), void *argument)
{
	*helper = (struct helper){ .watch = watch, .run = run, .argument = argument,
				   .seed = any_number() };
	if (pthread_create(&helper->thread, NULL, run_helper, helper))
		return false;
	WAIT_UNTIL(helper->attached);
	if (helper->attached < 0)
		pthread_join(helper->thread, NULL);
	return helper->attached > 0;
}

void finish_trial(struct raw_watch *watch)
{
	MUST(raw_detach(watch, KTAU_TARGET_ALL, 0));
	MUST(raw_drain(watch));
	raw_describe(watch);
}

/* Containers draw their ids from a sequence, but may be read in any order. */
const struct ktau_thread *last_snapshot(struct raw_watch *watch, pid_t tid, unsigned int nth)
{
	const struct ktau_thread *found = NULL;

	do {
		uint64_t after = found ? found->msg.container : 0;

		found = NULL;
		for (unsigned int i = 0; i < watch->histories->len; i++) {
			const struct raw_history *history = watch->histories->pdata[i];

			if (history->thread->tid == (uint32_t)tid && history->id > after &&
			    (!found || history->id < found->msg.container))
				found = history->thread;
		}
	} while (found && nth--);
	REQUIRE(!found || found->state != KTAU_THREAD_LIVE);
	return found;
}

static bool is_asleep(struct raw_watch *watch, pid_t tid, enum ktau_wait_reason reason)
{
	g_autofree struct ktau_thread *thread = raw_snapshot(watch, tid);
	const struct ktau_wait_row *wait;

	if (!thread)
		return false;
	check_thread(&watch->info, thread);
	for_each_row(wait, thread, waits) {
		if (wait->flags & KTAU_WAIT_OPEN)
			return wait->reason == reason;
	}
	return false;
}

bool see_asleep(struct raw_watch *watch, pid_t tid, enum ktau_wait_reason reason)
{
	for (int i = 0; i < LOOKS; i++) {
		sleep_ns(10 * MS);
		if (is_asleep(watch, tid, reason))
			return true;
	}
	return false;
}
