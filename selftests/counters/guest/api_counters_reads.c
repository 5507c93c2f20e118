// SPDX-License-Identifier: GPL-2.0
/* A read is one snapshot, makes no system call, and is right or refused wherever it is made. */
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <time.h>

#include <kselftest_harness.h>

#include "api_counters.h"

/* Each sum is followed by its members, so a torn reading does not add up. */
#define SUMS	WHOLE " blocked runnable preempted throttled irq softirq fault syscall signal task_work"
#define NR_SUMS	13

static struct ktau_counters *shared;
static volatile sig_atomic_t signals;

static bool adds_up(const struct ktau_reading *r)
{
	return r[2].excl_ns == r[3].excl_ns + r[4].excl_ns + r[5].excl_ns + r[6].excl_ns &&
	       r[1].excl_ns == r[7].excl_ns + r[8].excl_ns + r[9].excl_ns + r[10].excl_ns +
			       r[11].excl_ns + r[12].excl_ns;
}

static bool reads_soundly(struct ktau_reading *last)
{
	struct ktau_reading now[NR_SUMS], user;

	if (ktau_counters_read(shared, &user, 1) || ktau_counters_read(shared, now, NR_SUMS) ||
	    !adds_up(now) || !never_fell(last, &user, 1) || !never_fell(&user, now, 1) ||
	    !never_fell(last, now, NR_SUMS))
		return false;
	memcpy(last, now, sizeof(now));
	return true;
}

TEST(reads_pass_a_filter_that_kills_on_any_system_call)
{
	struct sock_filter kill_all = BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_KILL_PROCESS);
	struct sock_fprog program = { 1, &kill_all };
	volatile int *done = mmap(NULL, sizeof(*done), PROT_READ | PROT_WRITE,
				  MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	pid_t child = fork_child();
	int status;

	if (!child) {
		struct ktau_reading last[NR_SUMS] = {};

		shared = must_open(SUMS);
		MUST(prctl(PR_SET_DUMPABLE, 0));
		MUST(prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program));
		while (*done < 10000 && reads_soundly(last))
			++*done;
		_exit(0);
	}
	status = reap(child);
	EXPECT_EQ(10000, *done);
	EXPECT_EQ(SIGSYS, WTERMSIG(status));
}

static void *migrate(void *tid)
{
	for (int cpu = 0;; cpu = (cpu + 1) % sysconf(_SC_NPROCESSORS_ONLN)) {
		cpu_set_t set;

		CPU_ZERO(&set);
		CPU_SET(cpu, &set);
		MUST(sched_setaffinity(0, sizeof(set), &set));
		MUST(sched_setaffinity((long)tid, sizeof(set), &set));
		sleep_ns(MS);
		spin_ns(MS);
	}
	return NULL;
}

static void read_in_handler(int signal)
{
	static struct ktau_reading last[NR_SUMS];

	REQUIRE(reads_soundly(last));
	signals++;
}

static void start_signals(long period_ns)
{
	struct itimerspec period = { .it_interval.tv_nsec = period_ns, .it_value.tv_nsec = period_ns };
	struct sigevent event = { .sigev_notify = SIGEV_THREAD_ID, .sigev_signo = SIGUSR1 };
	timer_t id;

	event._sigev_un._tid = gettid();
	signal(SIGUSR1, read_in_handler);
	MUST(timer_create(CLOCK_MONOTONIC, &event, &id));
	MUST(timer_settime(id, 0, &period, NULL));
}

/* Only a fixture's case can have a longer time limit, which the full count needs. */
FIXTURE(many) {};
FIXTURE_SETUP(many) {}
FIXTURE_TEARDOWN(many) {}

TEST_F_TIMEOUT(many, reads_are_sound_under_preemption_migration_and_signals, 3600)
{
	long reads = scaled(100000, 100000000) / 2;
	struct ktau_reading last[NR_SUMS] = {};
	uint64_t start_ns = now_ns(), elapsed_ns;
	pthread_t thread;

	shared = must_open(SUMS);
	ASSERT_EQ(0, pthread_create(&thread, NULL, migrate, (void *)(long)gettid()));
	start_signals(2 * MS);
	while (reads-- > 0 || signals < 100 || last[5].calls < 20)
		ASSERT_TRUE(reads_soundly(last));
	elapsed_ns = now_ns() - start_ns;
	EXPECT_LE(wall_ns(last), elapsed_ns + slack(elapsed_ns));
}

/* To copy this list takes longer than from one signal to the next. */
TEST(a_long_read_ends_however_often_it_is_interrupted)
{
	enum { GLOBS = 500 };
	char list[sizeof(SUMS) + (GLOBS + 1) * sizeof(" sys_[!r]*")], *at = list;
	struct ktau_reading *r;

	/* Only a few places change: the first few, and the last. */
	at = stpcpy(at, SUMS);
	for (int i = 0; i < GLOBS; i++)
		at = stpcpy(at, " sys_[!r]*");
	stpcpy(at, " kernel");
	shared = must_open(list);
	r = calloc(ktau_counters_size(shared), sizeof(*r));
	start_signals(MS);
	for (int i = 0; i < 5; i++) {
		must_read(shared, r);
		EXPECT_TRUE(adds_up(r));
		EXPECT_EQ(r[1].excl_ns, r[ktau_counters_size(shared) - 1].excl_ns);
	}
	free(r);
}

static void *read_shared(void *unused)
{
	struct ktau_reading r;

	return (void *)(long)ktau_counters_read(shared, &r, 1);
}

static void *open_shared(void *unused)
{
	shared = must_open("fault");
	return read_shared(NULL);
}

static long in_thread(void *(*job)(void *))
{
	pthread_t thread;
	void *result;

	REQUIRE(!pthread_create(&thread, NULL, job, NULL) && !pthread_join(thread, &result));
	return (long)result;
}

TEST(another_thread_is_refused_even_on_the_dead_owners_stack)
{
	EXPECT_EQ(0, in_thread(open_shared));
	EXPECT_EQ(-EPERM, in_thread(read_shared));
	must_open("user");
	EXPECT_EQ(-EPERM, (long)read_shared(NULL));
	ktau_counters_close(shared);
}

static void be_a_child(void)
{
	struct ktau_counters *own;
	struct ktau_reading r;

	REQUIRE(ktau_counters_read(shared, &r, 1) == -ESTALE);
	REQUIRE(!strcmp(ktau_counters_name(shared, 0), "sys_getppid"));
	/* The child's container is likely to be where the parent's was. */
	own = must_open("sys_getppid");
	REQUIRE(ktau_counters_read(shared, &r, 1) == -ESTALE);
	ktau_counters_close(shared);
	for (int i = 0; i < 7; i++)
		syscall(SYS_getppid);
	must_read(own, &r);
	_exit(r.calls);
}

TEST(children_of_fork_and_of_raw_clone_are_refused_and_harm_nothing)
{
	struct ktau_reading r;
	pid_t child;

	shared = must_open("sys_getppid");
	for (int raw = 0; raw < 2; raw++) {
		syscall(SYS_getppid);
		child = MUST(raw ? syscall(SYS_clone, SIGCHLD, 0, 0, 0, 0) : fork());
		if (!child)
			be_a_child();
		EXPECT_EQ(W_EXITCODE(7, 0), reap(child));
	}
	must_read(shared, &r);
	EXPECT_EQ(2U, r.calls);
}

TEST_HARNESS_MAIN
