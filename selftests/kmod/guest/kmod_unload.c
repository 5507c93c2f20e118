// SPDX-License-Identifier: GPL-2.0
/* Letting go: of a thread that sleeps in a probed function, and of the module itself. */

#include <sys/stat.h>
#include <sys/uio.h>

#include "cgroup.h"
#include "expect.h"

/* The functions on a sleeping thread's kernel stack, without their offsets. */
static char *stack_of(pid_t tid)
{
	g_autofree char *text = read_text("/proc/%d/stack", tid);
	GString *names = g_string_new(NULL);
	char name[128];

	REQUIRE(text);
	for (char *line = strtok(text, "\n"); line; line = strtok(NULL, "\n")) {
		REQUIRE(sscanf(line, "%*s %127[^+]", name) == 1);
		g_string_append_printf(names, "%s ", name);
	}
	return names->str;
}

/* Before Linux 5.16, the kernel's own stack traces end at a kretprobe. */
static void expect_stack(struct __test_metadata *_metadata, const char *expected, pid_t tid)
{
	if (!kernel_before(5, 16))
		EXPECT_STREQ(expected, stack_of(tid));
}

static int pipe_ends[2];

static long job_readv(long unused)
{
	char byte = 0;
	struct iovec part = { &byte, 1 };

	MUST(readv(pipe_ends[0], &part, 1));
	return byte;
}

static void send_to_sleep(struct actor *sleeper)
{
	actor_begin(sleeper, job_readv, 0);
	WAIT_UNTIL(asleep_in(sleeper->tid, SYS_readv));
}

static long wake(struct actor *sleeper)
{
	MUST(write(pipe_ends[1], "k", 1));
	return actor_result(sleeper);
}

TEST(a_sleeper_keeps_a_whole_stack_and_survives_detach_and_rmmod)
{
	const struct ktau_thread *thread;
	struct raw_watch *watch;
	struct actor *sleeper;
	char *unwatched;

	MUST(pipe(pipe_ends));
	sleeper = actor_fork();
	send_to_sleep(sleeper);
	unwatched = stack_of(sleeper->tid);
	ASSERT_NE(NULL, strstr(unwatched, "vfs_readv"));
	wake(sleeper);

	watch = raw_create(WATCH_RECORD, SYSCALL_FUNCTION("readv") " *pipe_read");
	MUST(raw_attach(watch, KTAU_TARGET_THREAD, sleeper->tid));
	send_to_sleep(sleeper);
	expect_stack(_metadata, unwatched, sleeper->tid);
	EXPECT_EQ('k', wake(sleeper));

	send_to_sleep(sleeper);
	thread = raw_finish(watch, sleeper->tid)->thread;
	EXPECT_CALLS(1, watch, thread, SYSCALL_FUNCTION("readv"));
	expect_stack(_metadata, unwatched, sleeper->tid);
	raw_close(watch);
	WAIT_UNTIL(!module_unload("ktau"));
	EXPECT_EQ('k', wake(sleeper));
	reload_ktau("");
}

TEST(a_sleeper_returns_from_a_call_that_an_earlier_watch_saw)
{
	struct raw_watch *watch;
	struct actor *sleeper;

	MUST(pipe(pipe_ends));
	sleeper = actor_fork();
	for (int round = 0; round < 2; round++) {
		watch = raw_create(WATCH_RECORD, "vfs_readv");
		MUST(raw_attach(watch, KTAU_TARGET_THREAD, sleeper->tid));
		if (round)
			EXPECT_EQ('k', wake(sleeper));
		send_to_sleep(sleeper);
		EXPECT_CALLS(0, watch, raw_finish(watch, sleeper->tid)->thread, "vfs_readv");
		EXPECT_NO_LOSS(raw_describe(watch));
		raw_close(watch);
	}
	kill_and_reap(sleeper->tid);
	raw_wait_idle();
}

TEST(rmmod_is_refused_while_a_file_or_a_mapping_lives)
{
	struct raw_watch *watch = raw_watch_self(0, NULL);
	const struct ktau_container *container = raw_map(watch);
	size_t bytes = watch->info.map_bytes;
	uint64_t seq;

	EXPECT_EQ(-EWOULDBLOCK, module_unload("ktau"));
	raw_close(watch);
	seq = container->seq;
	EXPECT_EQ(-EWOULDBLOCK, module_unload("ktau"));
	EXPECT_GT(container->seq, seq);
	MUST(munmap((void *)container, bytes));
	WAIT_UNTIL(!module_unload("ktau"));
	EXPECT_EQ(-ENOENT, or_errno(open(KTAU_DEVICE, O_RDONLY)));
	EXPECT_EQ(-ENOENT, raw_netlink(KTAU_CMD_GET_STATS, 0, NULL, 0, NULL));

	EXPECT_EQ(-EINVAL, module_load("ktau", "engine=none"));
	reload_ktau("");
}

/* The move leaves each a task work, or a place among the refused; neither may keep the module. */
TEST(sleepers_that_were_moved_into_a_followed_cgroup_survive_rmmod)
{
	struct actor *sleepers[2];
	struct raw_watch *watch;

	MUST(pipe(pipe_ends));
	MUST(mkdir("/sys/fs/cgroup/unload", 0755));
	sleepers[0] = actor_fork_as(UID_FIRST);
	sleepers[1] = actor_fork();
	watch = raw_create(WATCH_RECORD, NULL);
	MUST(setresgid(-1, UID_FIRST, -1));
	MUST(setresuid(-1, UID_FIRST, -1));
	MUST(raw_follow(watch, "/sys/fs/cgroup/unload", NULL, 0));
	MUST(setresuid(-1, 0, -1));
	MUST(setresgid(-1, 0, -1));
	for (size_t i = 0; i < COUNT_OF(sleepers); i++) {
		send_to_sleep(sleepers[i]);
		cgroup_enter("unload", sleepers[i]->tid);
	}
	EXPECT_EQ(1, raw_describe(watch)->lost[KTAU_LOST_THREADS]);
	raw_close(watch);
	WAIT_UNTIL(!module_unload("ktau"));
	MUST(write(pipe_ends[1], "kk", 2));
	for (size_t i = 0; i < COUNT_OF(sleepers); i++) {
		EXPECT_EQ('k', actor_result(sleepers[i]));
		actor_end(sleepers[i]);
	}
	cgroup_remove("unload");
	reload_ktau("");
}

TEST_HARNESS_MAIN
