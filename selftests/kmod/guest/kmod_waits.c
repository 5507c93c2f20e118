// SPDX-License-Identifier: GPL-2.0
/* Each sleep's reason, site and object; stalls; and samples. The helpers check that waits add up. */

#include <linux/futex.h>
#include <netinet/in.h>
#include <pthread.h>
#include <pty.h>
#include <sys/epoll.h>
#include <sys/file.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>

#include "cgroup.h"
#include "expect.h"
#include "libc/libc.h"

#define MIB	(1L << 20)
#define FIFO	"/tmp/waits.fifo"

static struct raw_watch *watch;
static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t condition = PTHREAD_COND_INITIALIZER;

static struct actor *watched(struct actor *actor)
{
	actor_settle(actor);
	watch = raw_create(WATCH_RECORD, NULL);
	MUST(raw_attach(watch, KTAU_TARGET_THREAD, actor->tid));
	return actor;
}

/* The wait with most time among those of the system call @call and @reason. */
static const struct ktau_wait_row *main_wait(const struct ktau_thread *thread, const char *call,
					     uint32_t reason)
{
	const struct ktau_wait_row *wait, *most = NULL;

	for_each_row(wait, thread, waits) {
		if (wait->reason == reason && (!call || wait->call == raw_cell(watch, call)) &&
		    (!most || wait->excl_ns > most->excl_ns))
			most = wait;
	}
	if (most)
		return most;
	for_each_row(wait, thread, waits)
		printf("# reason %u at %s on %s\n", wait->reason, raw_string(thread, wait->site),
		       raw_string(thread, wait->object));
	give_up("no wait of reason %u in %s", reason, call ?: "any call");
}

static long job_read(long fd)
{
	char byte;

	return read(fd, &byte, 1);
}

static long job_accept(long fd)
{
	return accept(fd, NULL, NULL);
}

static long job_lock_file(long unused)
{
	return flock(MUST(open(FIFO, O_RDWR)), LOCK_EX);
}

static long job_open_fifo(long unused)
{
	MUST(chdir("/tmp"));
	return open("./waits.fifo", O_RDONLY);
}

static long job_lock(long unused)
{
	return pthread_mutex_lock(&mutex) ?: pthread_mutex_unlock(&mutex);
}

static long job_wait_for_condition(long unused)
{
	pthread_mutex_lock(&mutex);
	return pthread_cond_wait(&condition, &mutex);
}

static long job_poll(long unused)
{
	return epoll_pwait(MUST(epoll_create1(0)), &(struct epoll_event){}, 1, -1, NULL);
}

static long job_nap(long ns)
{
	sleep_ns(ns);
	return 0;
}

static long job_wait_for_child(long unused)
{
	pid_t child = fork_child();

	return child ? reap(child) : pause();
}

static long job_stop(long unused)
{
	return raise(SIGSTOP);
}

static bool is_asleep_in_job(pid_t tid, long nr)
{
	g_autofree char *status = read_text("/proc/%d/status", tid);

	return nr < 0 ? !!strstr(status, "State:\tT") : asleep_in(tid, nr);
}

struct known_wait {
	actor_job *job;
	long argument, nr;
	const char *call;
	uint32_t reason, flags;
	const char *object;
};

/* A sleep that never ends is described at the snapshot, whether it began before the attach or after. */
static void expect_open_wait(struct __test_metadata *_metadata, struct known_wait known)
{
	for (int attach_first = 0; attach_first < 2; attach_first++) {
		struct actor *actor = actor_fork();
		const struct ktau_thread *thread;
		const struct ktau_wait_row *wait;
		g_autofree char *wchan = NULL;

		actor_settle(actor);
		if (attach_first)
			MUST(raw_attach(watch, KTAU_TARGET_THREAD, actor->tid));
		actor_begin(actor, known.job, known.argument);
		sleep_ns(50 * MS);
		WAIT_UNTIL(is_asleep_in_job(actor->tid, known.nr));
		MUST(raw_attach(watch, KTAU_TARGET_THREAD, actor->tid));
		sleep_ns(20 * MS);
		wchan = read_text("/proc/%d/wchan", actor->tid);
		thread = raw_snapshot(watch, actor->tid);
		kill_and_reap(actor->tid);

		wait = main_wait(thread, known.call, known.reason);
		EXPECT_EQ(known.flags | KTAU_WAIT_OPEN, wait->flags)
			TH_LOG("in %s", known.call);
		EXPECT_GE(wait->max_ns, 19 * MS);
		EXPECT_STREQ(known.object, raw_string(thread, wait->object));
		/* Before 5.16, wchan needs frame pointers. */
		if (strcmp(wchan, "0"))
			EXPECT_STREQ(wchan, raw_string(thread, wait->site));
	}
}

static int listen_at(const void *address, socklen_t size)
{
	int fd = MUST(socket(((const struct sockaddr *)address)->sa_family, SOCK_STREAM, 0));

	MUST(bind(fd, address, size));
	MUST(listen(fd, 8));
	return fd;
}

static int connect_to(const void *address, socklen_t size)
{
	int fd = MUST(socket(((const struct sockaddr *)address)->sa_family, SOCK_STREAM, 0));

	MUST(connect(fd, address, size));
	return fd;
}

TEST(open_sleeps_have_their_reason_site_and_object)
{
	struct sockaddr_in tcp = { AF_INET, htons(4711), { htonl(INADDR_LOOPBACK) }, {} };
	struct sockaddr_in other = { AF_INET, htons(4712), { htonl(INADDR_LOOPBACK) }, {} };
	struct sockaddr_un local = { AF_UNIX, "/tmp/waits.socket" };
	const uint32_t idle = KTAU_WAIT_IDLE, futex = KTAU_WAIT_FUTEX;
	int fifo, master, slave;
	char terminal[64];

	unlink(FIFO);
	unlink(local.sun_path);
	MUST(mkfifo(FIFO, 0600));
	fifo = MUST(open(FIFO, O_RDWR));
	MUST(flock(fifo, LOCK_EX));
	MUST(openpty(&master, &slave, terminal, NULL, NULL));
	listen_at(&tcp, sizeof(tcp));
	listen_at(&local, sizeof(local));
	watch = raw_create(WATCH_RECORD, NULL);

	const struct known_wait known[] = {
		{ job_read, fifo, SYS_read, "sys_read", KTAU_WAIT_PIPE, 0, FIFO },
		{ job_read, slave, SYS_read, "sys_read", KTAU_WAIT_TERMINAL, idle, terminal },
		{ job_read, connect_to(&tcp, sizeof(tcp)), SYS_read, "sys_read", KTAU_WAIT_NETWORK, 0,
		  "127.0.0.1:4711" },
		{ job_read, connect_to(&local, sizeof(local)), SYS_read, "sys_read", KTAU_WAIT_NETWORK,
		  0, local.sun_path },
		{ job_accept, listen_at(&other, sizeof(other)), SYS_accept, "sys_accept",
		  KTAU_WAIT_NETWORK, idle, "127.0.0.1:4712" },
		{ job_lock_file, 0, SYS_flock, "sys_flock", KTAU_WAIT_LOCK, 0, FIFO },
		{ job_wait_for_condition, 0, SYS_futex, "sys_futex", KTAU_WAIT_CONDITION, idle | futex, "" },
		{ job_poll, 0, SYS_epoll_pwait, "sys_epoll_pwait", KTAU_WAIT_POLL, idle, "" },
		{ job_nap, HANG_NS, SYS_clock_nanosleep, "sys_clock_nanosleep", KTAU_WAIT_SLEEP, idle, "" },
		{ job_wait_for_child, 0, SYS_wait4, "sys_wait4", KTAU_WAIT_CHILD, idle, "" },
		{ job_stop, 0, -1, NULL, KTAU_WAIT_STOPPED, 0, "" },
	};

	for (size_t i = 0; i < COUNT_OF(known); i++)
		expect_open_wait(_metadata, known[i]);
}

TEST(a_path_is_named_from_the_working_directory)
{
	struct actor *actor = watched(actor_fork());
	const struct ktau_thread *thread;

	unlink(FIFO);
	MUST(mkfifo(FIFO, 0600));
	actor_begin(actor, job_open_fifo, 0);
	WAIT_UNTIL(asleep_in(actor->tid, SYS_openat));
	MUST(open(FIFO, O_WRONLY));
	actor_result(actor);
	thread = raw_finish(watch, actor->tid)->thread;
	EXPECT_STREQ(FIFO, raw_string(thread, main_wait(thread, "sys_openat", KTAU_WAIT_PIPE)->object));
}

static long job_exceed_limit(long unused)
{
	for (;;) {
		char *pages = mmap(NULL, MIB, PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

		memset(pages, 1, MIB);
	}
	return 0;
}

TEST(a_sleep_for_memory_high_names_the_cgroup_that_has_the_limit)
{
	struct actor *actor = watched(actor_fork());
	const struct ktau_thread *thread;

	cgroup_make("tight");
	cgroup_make("tight/inner");
	cgroup_enter("tight/inner", actor->tid);
	cgroup_set("tight", "memory.high", "8M");
	actor_begin(actor, job_exceed_limit, 0);
	WAIT_UNTIL(cgroup_get("tight", "memory.events", "high") > 8);
	sleep_ns(200 * MS);
	thread = raw_finish(watch, actor->tid)->thread;
	kill_and_reap(actor->tid);
	cgroup_remove("tight/inner");
	cgroup_remove("tight");

	EXPECT_STREQ("/tight", raw_string(thread, main_wait(thread, NULL, KTAU_WAIT_MEMORY)->object));
	EXPECT_STREQ("/tight/inner", raw_string(thread, thread->cgroup));
}

static const void *sample_row(const struct ktau_sample *sample, const struct ktau_array *table,
			      uint32_t index)
{
	return (const char *)sample + table->offset + (size_t)index * table->stride;
}

/* The first sample that has a weight for @cell, and that weight. */
static const struct ktau_sample *sample_of(uint32_t cell, struct ktau_weight *weight)
{
	MUST(raw_drain(watch));
	for (unsigned int i = 0; i < watch->samples->len; i++) {
		const struct ktau_sample *sample = watch->samples->pdata[i];

		for (uint32_t j = 0; j < sample->weights.count; j++) {
			*weight = *(const struct ktau_weight *)sample_row(sample, &sample->weights, j);
			if (weight->cell == cell)
				return sample;
		}
	}
	return NULL;
}

static long job_lock_with_mark(long mark)
{
	volatile long on_stack = mark;

	return job_lock(0) + on_stack - mark;
}

static void contend(struct actor *actor, long mark)
{
	pthread_mutex_lock(&mutex);
	actor_begin(actor, job_lock_with_mark, mark);
	WAIT_UNTIL(asleep_in(actor->tid, SYS_futex));
	sleep_ns(30 * MS);
	pthread_mutex_unlock(&mutex);
	actor_result(actor);
}

TEST(a_mutex_has_its_address_its_waker_and_both_stacks)
{
	struct actor *actor = watched(actor_thread());
	const struct ktau_sample *sample, *waker = NULL;
	const long mark = 0x1122334455667788;
	const struct ktau_thread *thread;
	const struct ktau_wait_row *wait;
	struct ktau_weight weight;

	MUST(raw_attach(watch, KTAU_TARGET_THREAD, 0));
	contend(actor, mark);
	thread = raw_finish(watch, actor->tid)->thread;
	wait = main_wait(thread, "sys_futex", KTAU_WAIT_LOCK);
	EXPECT_EQ((uintptr_t)&mutex, wait->address);
	EXPECT_EQ(1, wait->calls);

	sample = sample_of(wait->cell, &weight);
	ASSERT_NE(NULL, sample);
	EXPECT_EQ(wait->excl_ns, weight.ns);
	EXPECT_EQ((uintptr_t)&mutex, weight.address);
	EXPECT_NE(NULL, memmem(sample_row(sample, &sample->stack, 0), sample->stack.count, &mark,
			       sizeof(mark)));
	for (unsigned int i = 0; i < watch->samples->len; i++) {
		sample = watch->samples->pdata[i];
		waker = sample->wake && sample->wake == weight.waker ? sample : waker;
	}
	ASSERT_NE(NULL, waker);
	EXPECT_EQ(getpid(), waker->tid);
}

TEST(a_woken_thread_that_has_no_cpu_yet_is_not_sampled_as_asleep)
{
	struct actor *actor = actor_fork(), *hog = actor_fork();
	const struct ktau_wait_row *wait;
	struct ktau_weight weight;

	pin_to(0);
	actor_do(actor, job_pin, 1);
	actor_do(hog, job_pin, 1);
	watched(actor);
	set_real_time(hog->tid, 1);
	actor_begin(hog, job_spin, HANG_NS);
	sleep_ns(20 * MS);
	actor_begin(actor, job_nap, HANG_NS);
	sleep_ns(100 * MS);
	g_free(raw_snapshot(watch, actor->tid));
	kill_and_reap(hog->tid);
	WAIT_UNTIL(asleep_in(actor->tid, SYS_clock_nanosleep));

	wait = main_wait(raw_finish(watch, actor->tid)->thread, "sys_read", KTAU_WAIT_NETWORK);
	ASSERT_NE(NULL, sample_of(wait->cell, &weight));
	EXPECT_EQ(wait->excl_ns, weight.ns);
}

static long job_hide_and_nap(long ns)
{
	MUST(prctl(PR_SET_DUMPABLE, 0));
	return job_nap(ns);
}

TEST(a_thread_that_is_not_dumpable_gives_an_ordinary_user_no_sample)
{
	const struct ktau_thread *thread;
	struct ktau_weight weight;
	struct actor *actor;

	become_user(UID_FIRST, true);
	actor = watched(actor_fork());
	actor_do(actor, job_hide_and_nap, 20 * MS);
	kill_and_reap(actor->tid);
	thread = raw_ended(watch, actor->tid, 0)->thread;
	EXPECT_EQ(NULL, sample_of(main_wait(thread, NULL, KTAU_WAIT_SLEEP)->cell, &weight));
}

TEST(time_in_user_is_sampled_only_on_request_and_time_in_the_kernel_always)
{
	struct ktau_create create = { .flags = WATCH_RECORD };
	struct ktau_weight weight;

	for (create.sample_hz = 0; create.sample_hz <= 100; create.sample_hz += 100) {
		MUST(raw_try_create(create, NULL, &watch));
		MUST(raw_attach(watch, KTAU_TARGET_THREAD, 0));
		spin_ns(100 * MS);
		fixture(FIXTURE_LEAF, 100, .spin_ns = MS);
		raw_finish(watch, 0);
		EXPECT_EQ(!!create.sample_hz, !!sample_of(KTAU_EV_USER, &weight));
		EXPECT_NE(NULL, sample_of(raw_cell(watch, "sys_ioctl"), &weight));
	}
}

static struct ktau_part part_of(const struct ktau_thread *thread, const struct ktau_stall_row *stall,
				uint32_t cell)
{
	for (uint32_t i = 0; i < stall->nr_parts; i++) {
		const struct ktau_part *part = raw_row(thread, &thread->parts, stall->first_part + i);

		if (part->cell == cell)
			return *part;
	}
	return (struct ktau_part){};
}

TEST(an_event_loops_slow_turn_is_its_longest_stall)
{
	const struct ktau_stall_row *stall;
	const struct ktau_thread *thread;

	fixture(FIXTURE_LEAF, 1);
	watch = raw_watch_self(WATCH_RECORD, NULL);
	for (int turn = 0; turn < 20; turn++) {
		sleep_ns(20 * MS);
		job_getppid(3);
		if (turn != 12)
			continue;
		fixture(FIXTURE_SLEEP, 2, .sleep_ns = 400 * MS);
		fixture(FIXTURE_LEAF, 1, .spin_ns = 20 * MS);
	}
	thread = raw_finish(watch, 0)->thread;

	stall = raw_row(thread, &thread->stalls, 0);
	ASSERT_GT(thread->stalls.count, 0);
	EXPECT_LE(stall->index, 12);
	EXPECT_BETWEEN(820 * MS, stall->incl_ns, HANG_NS);
	EXPECT_EQ(2, part_of(thread, stall, KTAU_EV_BLOCKED).calls);
	EXPECT_EQ(2, part_of(thread, stall, raw_cell(watch, "sys_ioctl")).calls);
	EXPECT_EQ(3, part_of(thread, stall, raw_cell(watch, "sys_getppid")).calls);
	EXPECT_GT(part_of(thread, stall, main_wait(thread, "sys_ioctl", KTAU_WAIT_OTHER)->cell).calls, 0);
}

static long job_nap_on_many_pipes(long count)
{
	while (count--) {
		int ends[2];

		MUST(pipe(ends));
		if (!fork_child()) {
			sleep_ns(count ? MS : 300 * MS);
			_exit(0);
		}
		close(ends[1]);
		job_read(ends[0]);
	}
	return 0;
}

TEST(when_the_tables_are_full_the_reason_is_right_and_the_loss_counted)
{
	const struct ktau_thread *thread;
	const struct ktau_wait_row *wait;
	uint64_t calls = 0;

	signal(SIGCHLD, SIG_IGN);
	watch = raw_watch_self(WATCH_RECORD, NULL);
	job_nap_on_many_pipes(250);
	thread = raw_finish(watch, 0)->thread;
	for_each_row(wait, thread, waits)
		calls += wait->reason == KTAU_WAIT_PIPE ? wait->calls : 0;
	EXPECT_GT(calls, 210);
	EXPECT_GT(thread->lost[KTAU_LOST_WAITS], 0);
}

/* Each futex is a place of its own. */
static void nap_on_futex(uint32_t *word, long ns)
{
	syscall(SYS_futex, word, FUTEX_WAIT_PRIVATE, *word, &(struct timespec){ 0, ns }, NULL, 0);
}

TEST(a_flood_of_objects_leaves_room_for_one_whose_short_waits_add_up)
{
	const struct ktau_thread *thread;
	const struct ktau_wait_row *wait;
	static uint32_t words[400];
	uint64_t most = 0;

	watch = raw_watch_self(WATCH_RECORD, NULL);
	for (size_t i = 1; i < ARRAY_SIZE(words); i++)
		nap_on_futex(&words[i], MS / 2);
	for (int i = 0; i < 1500; i++)
		nap_on_futex(words, MS / 2);
	thread = raw_finish(watch, 0)->thread;
	for_each_row(wait, thread, waits)
		if (wait->address == (uintptr_t)words && wait->calls > most)
			most = wait->calls;
	EXPECT_GT(most, 300);
}

TEST(idle_calls_do_not_crowd_a_slow_one_out)
{
	const struct ktau_thread *thread;
	const struct ktau_slow_row *row;
	int slow = 0;

	watch = raw_watch_self(WATCH_RECORD, NULL);
	for (int i = 0; i < 24; i++) {
		sleep_ns(40 * MS);
		if (i == 11)
			fixture(FIXTURE_SLEEP, 1, .sleep_ns = 5 * MS);
	}
	thread = raw_finish(watch, 0)->thread;
	for_each_row(row, thread, slow)
		slow += row->cell == raw_cell(watch, "sys_ioctl") && row->incl_ns >= 5 * MS;
	EXPECT_EQ(KTAU_SLOW_CALLS, thread->slow.count);
	EXPECT_GT(slow, 0);
}

static long job_exec_with_arguments(long unused)
{
	return execl(nothing_program(), "nothing", "two words", "", "\377", NULL);
}

TEST(a_program_has_its_arguments_and_its_parent)
{
	static const char expected[] = "nothing\0two words\0\0\377";
	struct actor *actor = watched(actor_fork());
	const struct ktau_thread *thread;

	actor_begin(actor, job_exec_with_arguments, 0);
	reap(actor->tid);
	thread = raw_ended(watch, actor->tid, 1)->thread;
	ASSERT_EQ(sizeof(expected), thread->arguments.count);
	EXPECT_EQ(0, memcmp(expected, raw_row(thread, &thread->arguments, 0), sizeof(expected)));
	EXPECT_EQ(getpid(), thread->ppid);
}

TEST_HARNESS_MAIN
