// SPDX-License-Identifier: GPL-2.0
/* Waits for a CPU: a cgroup's quota against cpu.stat, and each culprit's share of the rest. */

#include <sys/prctl.h>

#include "cgroup.h"
#include "expect.h"

#define QUOTA "20000 100000"

static struct raw_watch *watch;

static long job_be_bystander(long policy)
{
	prctl(PR_SET_NAME, "bystander");
	MUST(sched_setscheduler(0, policy, &(struct sched_param){}));
	spin_ns(HANG_NS);
	return 0;
}

static long job_nap_and_spin(long unused)
{
	for (;;) {
		sleep_ns(MS);
		spin_ns(4 * MS);
	}
	return 0;
}

/* A process on CPU 1 that does @job in @group. */
static struct actor *start_in(const char *group, actor_job *job, long argument)
{
	struct actor *actor = actor_fork();

	actor_do(actor, job_pin, 1);
	cgroup_enter(group, actor->tid);
	actor_begin(actor, job, argument);
	return actor;
}

static uint64_t share_of(const struct ktau_thread *thread, const char *name)
{
	const struct ktau_culprit_row *culprit;
	uint64_t ns = 0;

	for_each_row(culprit, thread, culprits) {
		if (culprit->event != KTAU_EV_BLOCKED && !strcmp(culprit->name, name))
			ns += culprit->excl_ns;
	}
	return ns;
}

static uint64_t cpu_time_of(const struct actor *actor)
{
	struct timespec used;
	clockid_t clock;

	REQUIRE(!clock_getcpuclockid(actor->tid, &clock) && !clock_gettime(clock, &used));
	return used.tv_sec * SECOND + used.tv_nsec;
}

FIXTURE(quota) {
	struct actor *bystander, *worker;
};

FIXTURE_VARIANT(quota) {
	const char *group;
	actor_job *job;
	bool looks;	/* takes snapshots meanwhile, which are checked never to run backwards */
};

FIXTURE_VARIANT_ADD(quota, own) { "limited", job_spin };
FIXTURE_VARIANT_ADD(quota, parents) { "limited/inner", job_spin };
FIXTURE_VARIANT_ADD(quota, sleeps) { "limited", job_nap_and_spin };
FIXTURE_VARIANT_ADD(quota, watched) { "limited", job_spin, true };

FIXTURE_SETUP(quota)
{
	pin_to(0);
	cgroup_make("limited");
	cgroup_set("limited", "cpu.max", QUOTA);
	if (strcmp(variant->group, "limited"))
		cgroup_make(variant->group);
	self->bystander = start_in("", job_be_bystander, SCHED_IDLE);
	self->worker = start_in(variant->group, variant->job, HANG_NS);
}

FIXTURE_TEARDOWN(quota)
{
	REQUIRE(self->worker && self->bystander);
	kill_and_reap(self->worker->tid);
	kill_and_reap(self->bystander->tid);
	if (strcmp(variant->group, "limited"))
		cgroup_remove(variant->group);
	cgroup_remove("limited");
}

TEST_F(quota, throttled_agrees_with_cpu_stat_and_blames_the_cgroup)
{
	const struct ktau_thread *thread, *earlier = NULL;
	const struct ktau_cgroup_row *cgroup;
	uint64_t known_ns, throttled_ns, bystander_ns = cpu_time_of(self->bystander);
	bool seen_inside = false;

	watch = raw_create_ring(WATCH_RECORD, NULL, 1 << 20);
	MUST(raw_attach(watch, KTAU_TARGET_THREAD, self->worker->tid));
	known_ns = cgroup_get("limited", "cpu.stat", "throttled_usec") * US;
	while (cgroup_get("limited", "cpu.stat", "throttled_usec") * US < known_ns + 1500 * MS) {
		sleep_ns(13 * MS);
		if (!variant->looks)
			continue;
		thread = raw_snapshot(watch, self->worker->tid);
		seen_inside |= raw_inside(thread, raw_cell(watch, "throttled"));
		if (earlier)
			raw_check_progress(earlier, thread);
		earlier = thread;
	}
	thread = raw_finish(watch, self->worker->tid)->thread;
	known_ns = cgroup_get("limited", "cpu.stat", "throttled_usec") * US - known_ns;
	bystander_ns = cpu_time_of(self->bystander) - bystander_ns;

	throttled_ns = raw_named(watch, thread, "throttled").excl_ns;
	EXPECT_BETWEEN(known_ns * 9 / 10, throttled_ns, known_ns * 11 / 10);
	EXPECT_EQ(variant->looks, seen_inside);
	ASSERT_EQ(1, thread->cgroups.count);
	cgroup = raw_row(thread, &thread->cgroups, 0);
	EXPECT_STREQ("/limited", cgroup->path);
	/* The bystander may keep the CPU until a tick. It is not blamed for the throttled time. */
	EXPECT_LT(share_of(thread, "bystander") + known_ns * 9 / 10, bystander_ns);
	EXPECT_NO_LOSS(thread);
}

TEST(another_cgroups_quota_throttles_nobody_else)
{
	struct actor *limited, *free;
	const struct ktau_thread *thread;
	long before;

	pin_to(0);
	cgroup_make("limited");
	cgroup_set("limited", "cpu.max", QUOTA);
	limited = start_in("limited", job_be_bystander, SCHED_OTHER);
	free = start_in("", job_spin, HANG_NS);
	watch = raw_create(WATCH_RECORD, NULL);
	MUST(raw_attach(watch, KTAU_TARGET_THREAD, free->tid));
	before = cgroup_get("limited", "cpu.stat", "nr_throttled");
	WAIT_UNTIL(cgroup_get("limited", "cpu.stat", "nr_throttled") > before + 5);
	thread = raw_finish(watch, free->tid)->thread;

	EXPECT_EQ(0, raw_named(watch, thread, "throttled").excl_ns);
	EXPECT_GT(share_of(thread, "bystander"), 0);
	kill_and_reap(free->tid);
	kill_and_reap(limited->tid);
	cgroup_remove("limited");
}

static long job_hog(long name)
{
	prctl(PR_SET_NAME, name);
	spin_ns(HANG_NS);
	return 0;
}

static struct actor *start_real_time_hog(const char *name)
{
	struct actor *hog = actor_fork();

	actor_do(hog, job_pin, 1);
	actor_begin(hog, job_hog, (long)name);
	set_real_time(hog->tid, 50);
	return hog;
}

/* The victim is real-time too, so that nothing makes room for it. */
TEST(a_wait_that_ends_in_a_move_is_shared_among_all_who_had_the_old_cpu)
{
	struct actor *victim, *first, *second;
	const struct ktau_thread *thread;
	cpu_set_t home;

	pin_to(0);
	MUST(sched_setscheduler(0, SCHED_FIFO | SCHED_RESET_ON_FORK,
				&(struct sched_param){ .sched_priority = 60 }));
	victim = start_in("", job_spin, HANG_NS);
	second = actor_fork();
	actor_do(second, job_pin, 1);
	watch = raw_create(WATCH_RECORD, NULL);
	first = start_real_time_hog("first");
	set_real_time(victim->tid, 1);
	set_real_time(second->tid, 55);
	MUST(raw_attach(watch, KTAU_TARGET_THREAD, victim->tid));
	sleep_ns(150 * MS);
	actor_begin(second, job_hog, (long)"second");
	sleep_ns(150 * MS);
	MUST(sched_getaffinity(0, sizeof(home), &home));
	MUST(sched_setaffinity(victim->tid, sizeof(home), &home));
	sleep_ns(10 * MS);
	thread = raw_finish(watch, victim->tid)->thread;

	EXPECT_GT(share_of(thread, "first"), 50 * MS);
	EXPECT_GT(share_of(thread, "second"), 0);
	kill_and_reap(second->tid);
	kill_and_reap(first->tid);
	kill_and_reap(victim->tid);
}

TEST_HARNESS_MAIN
