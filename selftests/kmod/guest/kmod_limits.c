// SPDX-License-Identifier: GPL-2.0
/* The limits on watches and memory, and what netlink tells about them and to whom. */

#include <linux/netlink.h>
#include <sys/stat.h>

#include "cgroup.h"
#include "expect.h"

#define MIB (1 << 20)

/* A memory cgroup is charged in advance for 64 pages on each of the two CPUs. */
#define CHARGE_SLACK (128L * getpagesize())

static struct raw_watch *watch;

FIXTURE(limits) {
	long max_mb, max_watches;
	struct actor *first, *second;
};

FIXTURE_SETUP(limits)
{
	self->max_mb = read_number(KTAU_PARAMETER("max_user_mb"));
	self->max_watches = read_number(KTAU_PARAMETER("max_user_watches"));
	self->first = actor_fork_as(UID_FIRST);
	self->second = actor_fork_as(UID_SECOND);
}

FIXTURE_TEARDOWN(limits)
{
	MUST(write_number(KTAU_PARAMETER("max_user_mb"), self->max_mb));
	MUST(write_number(KTAU_PARAMETER("max_user_watches"), self->max_watches));
}

static long job_create(long ring_bytes)
{
	struct ktau_create create = { .flags = WATCH_FAMILY | WATCH_RECORD, .ring_bytes = ring_bytes };

	return raw_try_create(create, NULL, &watch);
}

static long job_close(long unused)
{
	raw_close(watch);
	return 0;
}

static long job_attach(long unused)
{
	return raw_attach(watch, KTAU_TARGET_THREAD, 0);
}

static long job_lost(long cause)
{
	return raw_describe(watch)->lost[cause];
}

static long job_max_watches(long unused)
{
	return raw_info().max_watches;
}

TEST_F(limits, each_user_has_so_many_watches)
{
	MUST(write_number(KTAU_PARAMETER("max_user_watches"), 3));
	EXPECT_EQ(3, actor_do(self->first, job_max_watches, 0));
	for (int i = 0; i < 3; i++)
		EXPECT_EQ(0, actor_do(self->first, job_create, 0));
	EXPECT_EQ(-EMFILE, actor_do(self->first, job_create, 0));
	EXPECT_EQ(0, actor_do(self->second, job_create, 0));
	actor_do(self->first, job_close, 0);
	WAIT_UNTIL(!actor_do(self->first, job_create, 0));
}

TEST_F(limits, each_user_has_so_much_memory)
{
	MUST(write_number(KTAU_PARAMETER("max_user_mb"), 3));
	EXPECT_EQ(-EDQUOT, actor_do(self->first, job_create, 4 * MIB) ?:
			   actor_do(self->first, job_attach, 0));
	MUST(actor_do(self->first, job_create, 2 * MIB));
	EXPECT_EQ(0, actor_do(self->first, job_attach, 0));
	EXPECT_EQ(-EDQUOT, actor_do(self->first, job_create, 2 * MIB) ?:
			   actor_do(self->first, job_attach, 0));
	MUST(actor_do(self->second, job_create, 2 * MIB));
	EXPECT_EQ(0, actor_do(self->second, job_attach, 0));
}

static long job_start_threads(long count)
{
	while (count--)
		actor_do(actor_thread(), job_getppid, 1);
	return raw_describe(watch)->nr_threads;
}

TEST_F(limits, threads_past_the_limit_run_and_are_counted)
{
	MUST(write_number(KTAU_PARAMETER("max_user_mb"), 4));
	MUST(actor_do(self->first, job_create, MIB));
	MUST(actor_do(self->first, job_attach, 0));
	EXPECT_EQ(3, actor_do(self->first, job_start_threads, 6));
	EXPECT_EQ(4, actor_do(self->first, job_lost, KTAU_LOST_THREADS));
	EXPECT_GE(raw_stats().lost[KTAU_LOST_THREADS], 4);
}

/* Nobody reads while they end. Returns how many are accounted for afterwards. */
static long job_end_children(long count)
{
	for (long i = 0; i < count; i++) {
		if (!fork_child())
			_exit(0);
		MUST(wait(NULL));
	}
	MUST(raw_detach(watch, KTAU_TARGET_ALL, 0));
	MUST(raw_drain(watch));
	return watch->histories->len - 1 + job_lost(KTAU_LOST_THREADS) + job_lost(KTAU_LOST_TOTALS);
}

TEST_F(limits, totals_that_nobody_collects_are_kept_or_counted)
{
	MUST(write_number(KTAU_PARAMETER("max_user_mb"), 2));
	MUST(actor_do(self->first, job_create, MIB / 4));
	MUST(actor_do(self->first, job_attach, 0));
	EXPECT_EQ(30, actor_do(self->first, job_end_children, 30));
}

/* Where pages are larger, its cells, its waits and its control page are each rounded up to one. */
TEST(a_thread_with_few_system_calls_takes_at_most_104_kib)
{
	uint64_t before, limit = 104 * 1024 + 3 * (getpagesize() - 4096);

	raw_wait_idle();
	MUST(job_create(0));
	MUST(job_attach(0));
	before = raw_stats().number[KTAU_A_BYTES];
	job_start_threads(8);
	/* Samples are held only until they are read. */
	MUST(raw_drain(watch));
	EXPECT_LE(raw_stats().number[KTAU_A_BYTES] - before, 8 * limit);
	EXPECT_GE(raw_stats().number[KTAU_A_BYTES] - before, 8 * watch->info.map_bytes);
}

static void enter_new_cgroup(void)
{
	cgroup_make("limits");
	cgroup_enter("limits", 0);
}

static long cgroup_bytes(void)
{
	return cgroup_get("limits", "memory.current", NULL);
}

TEST(memory_is_charged_to_the_callers_cgroup)
{
	long before;

	enter_new_cgroup();
	before = cgroup_bytes();
	MUST(job_create(16 * MIB));
	MUST(job_attach(0));
	EXPECT_GE(cgroup_bytes() - before, 16 * MIB - MAX(MIB, CHARGE_SLACK));
	cgroup_enter("", 0);
	cgroup_remove("limits");
}

/* Only the watch is made in the cgroup. Each call leaves two slices. */
TEST(what_a_dead_thread_leaves_is_charged_to_the_watchs_cgroup)
{
	struct actor *child = actor_fork();
	long before;

	enter_new_cgroup();
	MUST(job_create(8 * CHARGE_SLACK));
	cgroup_enter("", 0);
	MUST(raw_attach(watch, KTAU_TARGET_THREAD, child->tid));
	before = cgroup_bytes();
	actor_do(child, job_getppid, 3 * CHARGE_SLACK / sizeof(struct ktau_slice) / 2);
	actor_end(child);
	WAIT_UNTIL(cgroup_bytes() - before >= CHARGE_SLACK);
	cgroup_remove("limits");
}

static void create_most_paths(void)
{
	raw_try_create((struct ktau_create){ .flags = KTAU_WATCH_PROFILE, .nr_paths = KTAU_MAX_PATHS },
		       NULL, NULL);
}

static void list_all_functions(void)
{
	static char names[8 * MIB];
	struct ktau_events query = {
		.size = sizeof(query), .query = KTAU_QUERY_PREFIX, .key = (uintptr_t)"",
		.buf = (uintptr_t)names, .len = sizeof(names),
	};

	MUST(raw_ioctl(raw_open(), KTAU_IOC_EVENTS, &query));
}

static bool throttled_in_ioctl(pid_t pid)
{
	g_autofree char *stack = read_text("/proc/%d/stack", pid);

	return stack && strstr(stack, "over_high") && strstr(stack, "ktau_device_ioctl");
}

/* Each request is held up for seconds. Were that under a lock, it would be over by our answer. */
TEST(a_throttled_cgroup_stalls_nobody_else)
{
	void (*const requests[])(void) = { create_most_paths, list_all_functions };

	/* Older kernels throttle only on the way out. So do later ones, for vmalloc(). */
	if (kernel_before(5, 18) || !kernel_before(6, 19))
		SKIP(return, "missing kernel feature: memory.high throttling within a system call");
	cgroup_make("throttled");
	cgroup_set("throttled", "memory.high", "4K");
	for (size_t i = 0; i < COUNT_OF(requests); i++) {
		pid_t pid = fork_child();

		if (!pid) {
			requests[i]();
			cgroup_enter("throttled", 0);
			requests[i]();
			_exit(0);
		}
		WAIT_UNTIL(throttled_in_ioctl(pid));
		raw_stats();
		WAIT_UNTIL(throttled_in_ioctl(pid));
		kill_and_reap(pid);
	}
	cgroup_remove("throttled");
}

static struct raw_reply *reply_at(GArray *replies, unsigned int index)
{
	REQUIRE(index < replies->len);
	return &g_array_index(replies, struct raw_reply, index);
}

TEST(netlink_describes_a_watch_and_its_probes)
{
	struct raw_reply *reply, stats;
	GArray *replies;

	raw_wait_idle();
	watch = raw_watch_self(KTAU_WATCH_THREADS, "ktau_fx_leaf vfs_fsync");
	actor_thread();
	replies = raw_dump(KTAU_CMD_GET_WATCHES);
	ASSERT_EQ(1, replies->len);
	reply = reply_at(replies, 0);
	EXPECT_EQ(watch->info.id, reply->number[KTAU_A_WATCH]);
	EXPECT_EQ(getpid(), reply->number[KTAU_A_PID]);
	EXPECT_EQ(KTAU_WATCH_THREADS, reply->number[KTAU_A_FLAGS]);
	EXPECT_EQ(2, reply->number[KTAU_A_NR_THREADS]);
	EXPECT_EQ(2, reply->number[KTAU_A_NR_FUNCTIONS]);
	EXPECT_GE(reply->number[KTAU_A_BYTES], 2 * watch->info.map_bytes);

	stats = raw_stats();
	EXPECT_EQ(1, stats.number[KTAU_A_NR_WATCHES]);
	EXPECT_EQ(2, stats.number[KTAU_A_NR_THREADS]);
	EXPECT_EQ(2, stats.number[KTAU_A_NR_FUNCTIONS]);

	replies = raw_dump(KTAU_CMD_GET_PROBES);
	ASSERT_EQ(2, replies->len);
	EXPECT_EQ(watch->info.id, reply_at(replies, 1)->number[KTAU_A_WATCH]);
	EXPECT_STREQ("ktau_fx_leaf", reply_at(replies, 0)->name);
	EXPECT_STREQ("ktau_fixture", reply_at(replies, 0)->module);
	EXPECT_STREQ("vmlinux", reply_at(replies, 1)->module);
}

static long job_count(long command)
{
	return raw_dump(command)->len;
}

static long job_listed_uid(long unused)
{
	return reply_at(raw_dump(KTAU_CMD_GET_WATCHES), 0)->number[KTAU_A_UID];
}

TEST_F(limits, netlink_shows_a_user_only_their_own)
{
	raw_wait_idle();
	raw_create(0, "ktau_fx_leaf");
	MUST(actor_do(self->first, job_create, 0));
	EXPECT_EQ(2, job_count(KTAU_CMD_GET_WATCHES));
	EXPECT_EQ(1, actor_do(self->first, job_count, KTAU_CMD_GET_WATCHES));
	EXPECT_EQ(UID_FIRST, actor_do(self->first, job_listed_uid, 0));
	EXPECT_EQ(0, actor_do(self->first, job_count, KTAU_CMD_GET_PROBES));
	EXPECT_EQ(0, actor_do(self->second, job_count, KTAU_CMD_GET_WATCHES));
}

TEST(a_dump_that_takes_many_reads_has_each_entry_once)
{
	GHashTable *seen = g_hash_table_new(g_str_hash, g_str_equal);
	struct ktau_create create = { .size = sizeof(create), .nr_functions = 2 };
	const unsigned int count = 400;
	GArray *replies;

	raw_wait_idle();
	create.functions = (uintptr_t)raw_functions("ktau_fx_tail_*")->data;
	for (unsigned int i = 0; i < count; i++)
		MUST(raw_ioctl(raw_open(), KTAU_IOC_CREATE, &create));
	for (int command = KTAU_CMD_GET_WATCHES; command <= KTAU_CMD_GET_PROBES; command++) {
		replies = raw_dump(command);
		EXPECT_EQ(command == KTAU_CMD_GET_WATCHES ? count : 2 * count, replies->len);
		for (unsigned int i = 0; i < replies->len; i++)
			g_hash_table_add(seen, g_strdup_printf("%lu %s",
				reply_at(replies, i)->number[KTAU_A_WATCH], reply_at(replies, i)->name));
	}
	EXPECT_EQ(3 * count, g_hash_table_size(seen));
}

TEST(netlink_refuses_malformed_requests)
{
	struct { struct nlattr header; char text[4]; } attribute = { { 8, KTAU_A_ALLOW }, "abc" };

	EXPECT_EQ(-EOPNOTSUPP, raw_netlink(KTAU_CMD_UNSPEC, 0, NULL, 0, NULL));
	EXPECT_EQ(-EOPNOTSUPP, raw_netlink(KTAU_CMD_SET_ALLOW + 1, 0, NULL, 0, NULL));
	EXPECT_EQ(-EOPNOTSUPP, raw_netlink(KTAU_CMD_GET_WATCHES, 0, NULL, 0, NULL));
	EXPECT_EQ(-EOPNOTSUPP, raw_netlink(KTAU_CMD_GET_STATS, NLM_F_DUMP, NULL, 0, NULL));
	EXPECT_EQ(-EINVAL, raw_netlink(KTAU_CMD_SET_ALLOW, 0, NULL, 0, NULL));
	EXPECT_EQ(-EINVAL, raw_netlink(KTAU_CMD_SET_ALLOW, 0, &attribute, 6, NULL));
	attribute.text[3] = 'd';
	EXPECT_EQ(-EINVAL, raw_netlink(KTAU_CMD_SET_ALLOW, 0, &attribute, 8, NULL));
	attribute.header.nla_type = KTAU_A_MAX + 1;
	EXPECT_EQ(-EINVAL, raw_netlink(KTAU_CMD_SET_ALLOW, 0, &attribute, 8, NULL));
	EXPECT_STREQ("", raw_get_allow());
}

TEST_HARNESS_MAIN
