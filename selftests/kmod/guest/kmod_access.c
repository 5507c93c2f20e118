// SPDX-License-Identifier: GPL-2.0
/* Who may see what, with real users. Each case starts as root. */

#include <linux/capability.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/xattr.h>

#include "expect.h"

#define CAPABILITY(name) (1ULL << CAP_##name)

static struct raw_watch *watch;

/* Arming is slow in an emulator, so the cases share one set of probes. */
static void __attribute__((constructor)) keep_probes_armed(void)
{
	raw_create(0, "ktau_fx_leaf");
}

static int create(const char *patterns)
{
	return raw_try_create((struct ktau_create){}, patterns, NULL);
}

static long job_become_capable(long set)
{
	struct __user_cap_header_struct header = { _LINUX_CAPABILITY_VERSION_3, 0 };
	struct __user_cap_data_struct data[2] = { { set, set, 0 }, { set >> 32, set >> 32, 0 } };

	MUST(prctl(PR_SET_KEEPCAPS, 1));
	become_user(UID_FIRST, true);
	return MUST(syscall(SYS_capset, &header, data));
}

static long job_change_group(long gid)
{
	MUST(setresgid(gid, gid, gid));
	MUST(setresuid(UID_FIRST, UID_FIRST, UID_FIRST));
	return MUST(prctl(PR_SET_DUMPABLE, 1));
}

/* Root's saved id stays. */
static long job_drop_effective_ids(long unused)
{
	MUST(setresgid(UID_FIRST, UID_FIRST, UID_FIRST));
	MUST(setresuid(UID_FIRST, UID_FIRST, 0));
	return MUST(prctl(PR_SET_DUMPABLE, 1));
}

static long job_set_dumpable(long dumpable)
{
	return MUST(prctl(PR_SET_DUMPABLE, dumpable));
}

static struct actor *actor_after(actor_job *job, long argument)
{
	struct actor *actor = actor_fork();

	actor_do(actor, job, argument);
	return actor;
}

static int ask_address(void)
{
	struct ktau_events request = { .size = sizeof(request), .query = KTAU_QUERY_ADDRESS };

	return raw_ioctl(raw_open(), KTAU_IOC_EVENTS, &request);
}

TEST(the_device_is_for_root_and_its_group)
{
	struct stat device;

	MUST(stat(KTAU_DEVICE, &device));
	EXPECT_EQ(S_IFCHR | 0660, device.st_mode);
	become_user(UID_FIRST, false);
	EXPECT_EQ(-EACCES, or_errno(open(KTAU_DEVICE, O_RDONLY)));
}

TEST(a_member_measures_itself_and_its_descendants)
{
	struct actor *child;

	become_user(UID_FIRST, true);
	EXPECT_EQ(0, raw_info().flags);
	watch = raw_watch_self(WATCH_FAMILY | WATCH_RECORD, NULL);
	child = actor_after(job_getppid, 4);
	job_getppid(3);
	EXPECT_CALLS(4, watch, raw_finish(watch, child->tid)->thread, "sys_getppid");
	EXPECT_EQ(3, raw_cells(raw_map(watch))[raw_cell(watch, "sys_getppid")].calls);
}

TEST(a_member_attaches_only_to_its_equals)
{
	struct actor *refused[] = {
		actor_fork(),
		actor_fork_as(UID_SECOND),
		actor_after(job_change_group, UID_SECOND),
		actor_after(job_drop_effective_ids, 0),
		actor_after(job_become_capable, CAPABILITY(NET_RAW)),
		actor_fork_as(UID_FIRST),
	};
	struct actor *equal = actor_fork_as(UID_FIRST);

	actor_do(refused[5], job_set_dumpable, 0);
	become_user(UID_FIRST, true);
	watch = raw_create(0, NULL);
	for (size_t i = 0; i < COUNT_OF(refused); i++) {
		EXPECT_EQ(-EPERM, raw_attach(watch, KTAU_TARGET_THREAD, refused[i]->tid))
			TH_LOG("target %zu", i);
		EXPECT_EQ(-EPERM, raw_attach(watch, KTAU_TARGET_PROCESS, refused[i]->tid));
	}
	EXPECT_EQ(-EPERM, raw_attach(watch, KTAU_TARGET_ALL, 0));
	EXPECT_EQ(0, raw_describe(watch)->nr_threads);
	EXPECT_EQ(0, raw_attach(watch, KTAU_TARGET_PROCESS, equal->tid));
}

TEST(a_file_that_root_opened_lends_no_privilege)
{
	struct actor *root = actor_fork(), *watched = actor_fork();
	struct ktau_create request = { .size = sizeof(request), .nr_functions = 1 };
	int fd = raw_open();

	request.functions = (uintptr_t)raw_functions("ktau_fx_leaf")->data;
	watch = raw_create(0, NULL);
	MUST(raw_attach(watch, KTAU_TARGET_THREAD, watched->tid));
	become_user(UID_FIRST, true);
	EXPECT_EQ(-EPERM, raw_attach(watch, KTAU_TARGET_THREAD, root->tid));
	EXPECT_EQ(NULL, raw_snapshot(watch, watched->tid));
	EXPECT_EQ(-EACCES, raw_ioctl(fd, KTAU_IOC_CREATE, &request));
}

TEST(a_snapshot_leaves_out_a_thread_that_is_no_longer_dumpable)
{
	struct actor *child;

	become_user(UID_FIRST, true);
	watch = raw_watch_self(WATCH_FAMILY, NULL);
	child = actor_fork();
	EXPECT_NE(NULL, raw_snapshot(watch, child->tid));
	actor_do(child, job_set_dumpable, 0);
	EXPECT_EQ(NULL, raw_snapshot(watch, child->tid));
}

static long job_join(long id)
{
	return raw_join(id, NULL);
}

TEST(only_the_owner_and_root_join_a_watch)
{
	struct actor *root = actor_fork(), *same = actor_fork_as(UID_FIRST);
	struct actor *other = actor_fork_as(UID_SECOND);

	become_user(UID_FIRST, true);
	watch = raw_watch_self(KTAU_WATCH_SHARED, NULL);
	EXPECT_EQ(0, actor_do(root, job_join, watch->info.id));
	EXPECT_EQ(0, actor_do(same, job_join, watch->info.id));
	EXPECT_EQ(-ENOENT, actor_do(other, job_join, watch->info.id));
}

TEST(a_covered_stranger_may_only_map_its_container_of_a_shared_watch)
{
	struct raw_watch *shared = raw_watch_self(WATCH_RECORD | KTAU_WATCH_SHARED, NULL);
	struct raw_watch *private = raw_watch_self(WATCH_RECORD, NULL);

	become_user(UID_SECOND, true);
	EXPECT_EQ(-ENOENT, raw_join(private->info.id, NULL));
	MUST(raw_join(shared->info.id, &watch));
	job_getppid(2);
	EXPECT_EQ(2, raw_cells(raw_map(watch))[raw_cell(watch, "sys_getppid")].calls);
	EXPECT_EQ(-EPERM, raw_attach(watch, KTAU_TARGET_THREAD, 0));
	EXPECT_EQ(-EPERM, raw_detach(watch, KTAU_TARGET_THREAD, 0));
	EXPECT_EQ(-EPERM, raw_detach(watch, KTAU_TARGET_ALL, 0));
	EXPECT_EQ(-EPERM, raw_try_snapshots(watch, 0, g_ptr_array_new()));
	EXPECT_EQ(-EPERM, raw_drain(watch));
}

TEST(perfmon_lifts_the_limits_but_an_address_needs_syslog_too)
{
	struct actor *root = actor_fork();

	job_become_capable(CAPABILITY(PERFMON));
	EXPECT_EQ(KTAU_INFO_PRIVILEGED, raw_info().flags);
	watch = raw_create(0, "ktau_fx_leaf");
	EXPECT_EQ(0, raw_attach(watch, KTAU_TARGET_THREAD, root->tid));
	EXPECT_NE(NULL, raw_snapshot(watch, root->tid));
	EXPECT_EQ(-EPERM, ask_address());
	EXPECT_EQ(-EPERM, raw_set_allow("*"));
}

TEST(syslog_alone_gives_no_address)
{
	job_become_capable(CAPABILITY(SYSLOG));
	EXPECT_EQ(-EPERM, ask_address());
}

TEST(perfmon_and_syslog_give_an_address)
{
	job_become_capable(CAPABILITY(PERFMON) | CAPABILITY(SYSLOG));
	EXPECT_EQ(0, ask_address());
}

TEST(root_of_a_user_namespace_is_an_ordinary_member)
{
	struct actor *root = actor_fork();
	struct actor *capable = actor_after(job_become_capable, CAPABILITY(NET_RAW));

	become_user(UID_FIRST, true);
	MUST(unshare(CLONE_NEWUSER | CLONE_NEWNET));
	MUST(write_text("/proc/self/uid_map", "0 " G_STRINGIFY(UID_FIRST) " 1"));
	ASSERT_EQ(0, getuid());

	EXPECT_EQ(0, raw_info().flags);
	watch = raw_watch_self(0, NULL);
	EXPECT_EQ(-EPERM, raw_attach(watch, KTAU_TARGET_THREAD, root->tid));
	EXPECT_EQ(-EPERM, raw_attach(watch, KTAU_TARGET_THREAD, capable->tid));
	EXPECT_EQ(-EPERM, raw_attach(watch, KTAU_TARGET_ALL, 0));
	EXPECT_EQ(-EACCES, create("ktau_fx_leaf"));
	EXPECT_EQ(-EPERM, ask_address());
	EXPECT_EQ(-EPERM, raw_set_allow("*"));
	EXPECT_EQ(1, raw_dump(KTAU_CMD_GET_WATCHES)->len);
}

static long job_count_as_pid_1(long count)
{
	const struct ktau_thread *thread;

	become_user(UID_FIRST, true);
	watch = raw_watch_self(WATCH_RECORD, NULL);
	job_getppid(count);
	thread = raw_snapshot(watch, 1);
	REQUIRE(thread && thread->pid == 1);
	REQUIRE(raw_named(watch, thread, "sys_getppid").calls == (uint64_t)count);
	return watch->info.id;
}

static long job_attach(long pid)
{
	return raw_attach(watch, KTAU_TARGET_THREAD, pid);
}

static long job_last_tid(long unused)
{
	return raw_finish(watch, 1)->thread->tid;
}

static struct actor *actor_as_pid_1(void)
{
	int own = MUST(open("/proc/self/ns/pid", O_RDONLY));
	struct actor *actor;

	MUST(unshare(CLONE_NEWPID));
	actor = actor_fork();
	MUST(setns(own, CLONE_NEWPID));
	return actor;
}

TEST(ids_are_in_the_callers_pid_namespace)
{
	struct actor *inside[] = { actor_as_pid_1(), actor_as_pid_1() };
	struct actor *outside = actor_fork_as(UID_FIRST);

	for (int i = 0; i < 2; i++) {
		MUST(raw_join(actor_do(inside[i], job_count_as_pid_1, 5 + i), &watch));
		EXPECT_CALLS(5 + i, watch, raw_snapshot(watch, inside[i]->tid), "sys_getppid");
		EXPECT_EQ(-ESRCH, actor_do(inside[i], job_attach, outside->tid));
		EXPECT_EQ(1, actor_do(inside[i], job_last_tid, 0));
	}
}

/* The state in which the exec of @path leaves the container of a child. */
static uint32_t state_after_exec(const char *path, uint32_t flags)
{
	struct ktau_target self = { .size = sizeof(self), .flags = flags };
	pid_t pid = fork_child();

	if (!pid) {
		if (!getuid())
			become_user(UID_FIRST, true);
		MUST(raw_ioctl(watch->fd, KTAU_IOC_ATTACH, &self));
		MUST(execl(path, path, NULL));
	}
	REQUIRE(reap(pid) == 0);
	return raw_ended(watch, pid, 0)->thread->state;
}

TEST(an_exec_that_gains_privilege_ends_a_members_cover)
{
	static const char *const gainers[] = { "./set-uid", "./set-gid", "./capable", "./unreadable" };
	struct vfs_cap_data file_set = { VFS_CAP_REVISION_2, { { CAPABILITY(NET_RAW), 0 } } };

	copy_nothing_program("plain", 0755);
	copy_nothing_program("set-uid", 04755);
	copy_nothing_program("set-gid", 02755);
	copy_nothing_program("unreadable", 0711);
	copy_nothing_program("capable", 0755);
	MUST(setxattr("capable", "security.capability", &file_set, sizeof(file_set), 0));

	become_user(UID_FIRST, true);
	for (size_t i = 0; i < 2 * COUNT_OF(gainers); i++) {
		watch = raw_create(WATCH_FAMILY | WATCH_RECORD, NULL);
		EXPECT_EQ(KTAU_THREAD_PRIVILEGED,
			  state_after_exec(gainers[i / 2], i % 2 ? KTAU_ATTACH_LAUNCH : 0))
			TH_LOG("of %s", gainers[i / 2]);
		MUST(raw_detach(watch, KTAU_TARGET_ALL, 0));
		MUST(raw_drain(watch));
		EXPECT_EQ(1, watch->histories->len);
	}
	watch = raw_create(WATCH_RECORD, NULL);
	EXPECT_EQ(KTAU_THREAD_EXECED, state_after_exec("./plain", 0));
}

TEST(roots_cover_goes_on_through_such_an_exec)
{
	copy_nothing_program("set-uid", 04755);
	watch = raw_create(WATCH_RECORD, NULL);
	EXPECT_EQ(KTAU_THREAD_EXECED, state_after_exec("./set-uid", 0));
}

/* Smaller negative numbers, and words whose upper half is KTAU_CELL_NONE, are no addresses. */
static void refuse_addresses(const void *data, size_t bytes, uint64_t clock_offset)
{
	for (const uint64_t *word = data; bytes >= sizeof(*word); word++, bytes -= sizeof(*word)) {
		bool in_memory = *word >= 0xff00000000000000 && *word < 0xffffff0000000000;
		bool in_code = *word >= 0xffffffff80000000 && *word < 0xffffffffff000000;

		if ((in_memory || in_code) && *word != clock_offset)
			give_up("%#lx at byte %td", *word, (const char *)word - (const char *)data);
	}
}

static long job_count_and_look_for_addresses(long count)
{
	const struct ktau_container *container;
	struct raw_history *history;

	watch = raw_create_ring(WATCH_RECORD, "ktau_fx_leaf", 1 << 16);
	MUST(raw_attach(watch, KTAU_TARGET_THREAD, 0));
	container = raw_map(watch);
	fixture(FIXTURE_LEAF, count);
	fixture(FIXTURE_IRQ, 1);
	sleep_ns(MS);
	refuse_addresses(raw_map_hints(watch), getpagesize(), 0);
	history = raw_finish(watch, 0);
	refuse_addresses(container, watch->info.map_bytes, container->clock.offset);
	refuse_addresses(history->thread, history->thread->msg.size, 0);
	refuse_addresses(&watch->info, sizeof(watch->info), container->clock.offset);
	return raw_named(watch, history->thread, "ktau_fx_leaf").calls;
}

TEST(kptr_restrict_changes_nothing_and_no_address_is_given_out)
{
	const char *knob = "/proc/sys/kernel/kptr_restrict";
	long before = read_number(knob);

	for (int level = 0; level <= 2; level++) {
		MUST(write_number(knob, level));
		/* The table of functions is made anew when a module comes. */
		MUST(module_unload("ktau_twin_b"));
		MUST(module_load("ktau_twin_b", ""));
		MUST(raw_set_allow("ktau_fx_leaf ktau_twin_only_b"));
		EXPECT_EQ(6, actor_do(actor_fork_as(UID_FIRST), job_count_and_look_for_addresses, 6));
		EXPECT_EQ(0, create("ktau_twin_only_b"));
	}
	MUST(raw_set_allow(""));
	MUST(write_number(knob, before));
}

TEST_HARNESS_MAIN
