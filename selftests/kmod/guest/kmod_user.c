// SPDX-License-Identifier: GPL-2.0
/* Kernel work outside any system call or fault, none of which may pass for user time. */

#include <sys/uio.h>

#include "cgroup.h"
#include "expect.h"
#include "libc/libc.h"
#include "uring.h"

#define MIB	(1L << 20)
#define BIG	(96 * MIB)
#define WRITES	200

static struct raw_watch *watch;

static int big_file(unsigned int flags)
{
	int fd = MUST(memfd_create("big", flags));

	MUST(fallocate(fd, 0, 0, BIG));
	return fd;
}

static uint64_t time_in(const struct ktau_thread *thread, const char *event)
{
	return raw_named(watch, thread, event).excl_ns;
}

TEST(the_last_close_and_the_last_munmap_of_a_file_are_task_work)
{
	const struct ktau_container *container;
	struct ktau_cell *before, *after;
	uint32_t cell, count;

	watch = raw_watch_self(WATCH_RECORD, NULL);
	container = raw_map(watch);
	cell = raw_cell(watch, "task_work");
	count = watch->info.nr_fixed;
	before = g_new0(struct ktau_cell, count);
	after = g_new0(struct ktau_cell, count);
	for (int mapped = 0; mapped < 2; mapped++) {
		int fd = big_file(0);
		void *page = mmap(NULL, 1, PROT_READ, MAP_SHARED, fd, 0);

		MUST(mapped ? close(fd) : munmap(page, 1));
		raw_read(container, after, count);
		raw_read(container, before, count);
		MUST(mapped ? munmap(page, 1) : close(fd));
		raw_read(container, after, count);

		/* Some kernels free the file within close(). */
		EXPECT_LT(after[KTAU_EV_USER].excl_ns - before[KTAU_EV_USER].excl_ns,
			  (after[KTAU_EV_SUM_KERNEL].excl_ns - before[KTAU_EV_SUM_KERNEL].excl_ns) / 2);
		if (mapped)
			EXPECT_GT(after[cell].excl_ns - before[cell].excl_ns,
				  after[KTAU_EV_SUM_SYSCALL].excl_ns - before[KTAU_EV_SUM_SYSCALL].excl_ns);
	}
}

static long job_fill_memory(long bytes)
{
	return mmap(NULL, bytes, PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1, 0) ==
	       MAP_FAILED;
}

static long job_open_big_file(long flags)
{
	return big_file(flags);
}

static long job_exec(long unused)
{
	return execl(nothing_program(), "nothing", NULL);
}

static struct actor *watched_child(actor_job *preparation, long argument)
{
	struct actor *child = actor_fork();

	actor_do(child, preparation, argument);
	actor_settle(child);
	watch = raw_create(WATCH_RECORD, NULL);
	MUST(raw_attach(watch, KTAU_TARGET_THREAD, child->tid));
	return child;
}

TEST(a_death_by_a_signal_is_signal)
{
	struct actor *child = watched_child(job_open_big_file, 0);
	const struct ktau_thread *thread;

	kill_and_reap(child->tid);
	thread = raw_ended(watch, child->tid, 0)->thread;
	EXPECT_LT(time_in(thread, "user"), raw_named(watch, thread, "signal").incl_ns / 2);
	EXPECT_NO_LOSS(thread);
}

TEST(what_an_exec_puts_off_is_not_the_new_programs_user_time)
{
	struct actor *child = watched_child(job_open_big_file, MFD_CLOEXEC);
	const struct ktau_thread *old, *new;

	actor_begin(child, job_exec, 0);
	reap(child->tid);
	old = raw_ended(watch, child->tid, 0)->thread;
	new = raw_ended(watch, child->tid, 1)->thread;
	EXPECT_GT(time_in(old, "kernel"), time_in(new, "user"));
	EXPECT_NO_LOSS(old);
}

TEST(reclaim_for_memory_high_is_reclaim)
{
	const struct ktau_thread *thread;
	struct actor *child;

	cgroup_make("tight");
	child = watched_child(job_pin, 0);
	cgroup_enter("tight", child->tid);
	cgroup_set("tight", "memory.high", "8M");
	actor_begin(child, job_fill_memory, 9 * MIB);
	WAIT_UNTIL(cgroup_get("tight", "memory.events", "high") > 2);
	kill_and_reap(child->tid);
	thread = raw_ended(watch, child->tid, 0)->thread;
	EXPECT_GT(raw_named(watch, thread, "reclaim").calls, 0);
	EXPECT_NO_LOSS(thread);
	cgroup_remove("tight");
}

static long job_read_for_long(long unused)
{
	static char buffer[MIB];
	struct iovec parts[1000];
	int fd = MUST(open("/dev/urandom", O_RDONLY));

	for (size_t i = 0; i < COUNT_OF(parts); i++)
		parts[i] = (struct iovec){ buffer, sizeof(buffer) };
	for (;;)
		MUST(readv(fd, parts, COUNT_OF(parts)));
	return 0;
}

static long system_ticks(pid_t pid)
{
	g_autofree char *text = read_text("/proc/%d/stat", pid);
	g_auto(GStrv) fields = g_strsplit(strrchr(text, ')'), " ", -1);

	return strtol(fields[13], NULL, 10);
}

TEST(a_running_system_call_at_the_attach_is_that_call_and_running_code_is_none)
{
	struct actor *reader = actor_fork(), *spinner = actor_fork();
	const struct ktau_thread *thread;

	watch = raw_create(WATCH_RECORD, NULL);
	actor_begin(reader, job_read_for_long, 0);
	actor_begin(spinner, job_spin, HANG_NS);
	WAIT_UNTIL(system_ticks(reader->tid) > 10);
	MUST(raw_attach(watch, KTAU_TARGET_THREAD, reader->tid));
	MUST(raw_attach(watch, KTAU_TARGET_THREAD, spinner->tid));
	sleep_ns(200 * MS);

	thread = raw_finish(watch, reader->tid)->thread;
	EXPECT_LT(time_in(thread, "user"), time_in(thread, "sys_readv") / 10);
	thread = raw_finish(watch, spinner->tid)->thread;
	EXPECT_EQ(0, time_in(thread, "sys_read"));
	EXPECT_GT(time_in(thread, "user"), 0);
}

TEST(a_new_thread_starts_with_its_wait_for_a_cpu)
{
	const struct ktau_culprit_row *culprit;
	const struct ktau_thread *thread;
	uint64_t behind_ns = 0;
	pid_t child;

	pin_to(0);
	set_real_time(0, 50);
	watch = raw_watch_self(WATCH_RECORD | WATCH_FAMILY, NULL);
	child = fork_child();
	if (!child)
		_exit(0);
	spin_ns(50 * MS);
	reap(child);
	thread = raw_ended(watch, child, 0)->thread;
	/* The lockup watchdog may have taken the CPU for a part of the spin. */
	for_each_row(culprit, thread, culprits) {
		if (culprit->event == KTAU_EV_RUNNABLE &&
		    (culprit->id == (uint32_t)getpid() || !strcmp(culprit->name, "migration/0")))
			behind_ns += culprit->excl_ns;
	}
	EXPECT_BETWEEN(50 * MS, behind_ns, HANG_NS);
	EXPECT_GT(thread->setup_ns, 0);
}

/* Have workers of io_uring do @count writes, each to a file of its own so that they can overlap. */
static void write_through_workers(unsigned int count, unsigned int setup_flags)
{
	g_autofree struct io_uring_sqe *requests = g_new(struct io_uring_sqe, count);
	struct uring ring;

	for (unsigned int i = 0; i < count; i++) {
		requests[i] = (struct io_uring_sqe){
			.opcode = IORING_OP_WRITE, .flags = IOSQE_ASYNC, .len = 1,
			.fd = MUST(memfd_create("small", 0)), .addr = (uintptr_t)"x",
		};
	}
	MUST(uring_start(&ring, setup_flags, requests, count));
	WAIT_UNTIL(uring_completed(&ring) == count);
}

/* The calls of @function in all workers. They have no user time. */
static uint64_t calls_in_workers(struct __test_metadata *_metadata, const char *function)
{
	GPtrArray *threads = g_ptr_array_new();
	unsigned int nr_workers = 0;
	uint64_t calls = 0;

	MUST(raw_try_snapshots(watch, getpid(), threads));
	for (unsigned int i = 0; i < threads->len; i++) {
		const struct ktau_thread *thread = threads->pdata[i];

		if (thread->tid == thread->pid)
			continue;
		nr_workers++;
		calls += raw_named(watch, thread, function).calls;
		ASSERT_EQ(0, time_in(thread, "user"));
		ASSERT_TRUE(raw_inside(thread, raw_cell(watch, "worker")));
	}
	ASSERT_GT(nr_workers, 0);
	return calls;
}

TEST(io_urings_workers_are_measured_from_their_first_request)
{
	if (syscall(SYS_io_uring_setup, 0, NULL) && errno == ENOSYS)
		SKIP(return, "missing kernel feature: io_uring");
	watch = raw_watch_self(WATCH_RECORD | KTAU_WATCH_THREADS, "io_wq_submit_work");
	write_through_workers(WRITES, 0);
	WAIT_UNTIL(calls_in_workers(_metadata, "io_wq_submit_work") >= WRITES);
	EXPECT_EQ(WRITES, calls_in_workers(_metadata, "io_wq_submit_work"));

	/* These workers are started by the ring's polling thread. */
	write_through_workers(WRITES, IORING_SETUP_SQPOLL);
	WAIT_UNTIL(calls_in_workers(_metadata, "io_wq_submit_work") >= 2L * WRITES);
	EXPECT_EQ(2 * WRITES, calls_in_workers(_metadata, "io_wq_submit_work"));
	EXPECT_NO_LOSS(raw_describe(watch));

	watch = raw_create(WATCH_RECORD, "io_wq_submit_work");
	MUST(raw_attach(watch, KTAU_TARGET_PROCESS, 0));
	EXPECT_EQ(0, calls_in_workers(_metadata, "io_wq_submit_work"));
}

/* The test mode stops and thaws every task, but leaves the devices and the CPUs alone. */
TEST(measuring_goes_on_after_a_suspend)
{
	const struct ktau_thread *thread;

	if (write_text("/sys/power/pm_test", "freezer"))
		SKIP(return, "missing kernel feature: CONFIG_PM_DEBUG");
	write_text("/sys/module/suspend/parameters/pm_test_delay", "0");
	watch = raw_watch_self(WATCH_RECORD, NULL);
	job_getppid(100);
	MUST(write_text("/sys/power/state", "freeze"));
	job_getppid(100);
	thread = raw_snapshot(watch, 0);
	ASSERT_NE(NULL, thread);
	EXPECT_CALLS(200, watch, thread, "sys_getppid");
	EXPECT_NO_LOSS(thread);
	MUST(write_text("/sys/power/pm_test", "none"));
}

TEST_HARNESS_MAIN
