// SPDX-License-Identifier: GPL-2.0
/* The events that are always measured, against the kernel's own counters where it has them. */

#include <ctype.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <netinet/in.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/socket.h>

#include "expect.h"
#include "libc/libc.h"

FIXTURE(builtin) {
	struct raw_watch *watch;
	const struct ktau_container *container;
	const volatile struct ktau_cell *cells;
};

FIXTURE_SETUP(builtin)
{
	self->watch = raw_watch_self(WATCH_RECORD, NULL);
	self->container = raw_map(self->watch);
	self->cells = raw_cells(self->container);
}

FIXTURE_TEARDOWN(builtin)
{
	const struct ktau_thread *thread = raw_finish(self->watch, 0)->thread;

	EXPECT_NO_LOSS(thread);
}

#define calls_of(name) (self->cells[raw_cell(self->watch, name)].calls)

TEST(the_fixed_events_have_their_names_and_order)
{
	static const char *const named[KTAU_EV_FIRST_SYSCALL] = {
		"user", "blocked", "runnable", "preempted", "irq", "softirq", "fault",
		"syscall", "schedule", "kernel",
	};
	static const char *const extra[KTAU_NR_EXTRA] = {
		"throttled", "task_work", "signal", "reclaim", "worker",
	};
	GPtrArray *events = raw_query(raw_open(), KTAU_QUERY_FIXED, NULL);
	unsigned int first_extra = events->len - KTAU_NR_EXTRA;
	const char *previous = "";

	ASSERT_EQ(raw_info().nr_fixed, events->len);
	EXPECT_GT(events->len, 300);
	for (unsigned int id = 0; id < events->len; id++) {
		const struct ktau_event_desc *event = events->pdata[id];

		EXPECT_EQ(id, event->id);
		EXPECT_STREQ("", raw_module_of(event));
		if (id < KTAU_EV_FIRST_SYSCALL || id >= first_extra) {
			EXPECT_STREQ(id < first_extra ? named[id] : extra[id - first_extra], event->text);
			continue;
		}
		EXPECT_TRUE(g_str_has_prefix(event->text, "sys_"));
		EXPECT_LT(strcmp(previous, event->text), 0);
		previous = event->text;
	}
}

/* The kernel's own names of some of these differ: newuname, newfstat, sendfile64, umount. */
TEST_F(builtin, system_calls_count_under_the_names_that_users_know)
{
	static const struct { long nr; const char *name; } known[] = {
		{ SYS_getppid, "sys_getppid" }, { SYS_uname, "sys_uname" },
		{ SYS_fstat, "sys_fstat" }, { SYS_sendfile, "sys_sendfile" },
		{ SYS_umount2, "sys_umount2" }, { SYS_pread64, "sys_pread64" },
		{ SYS_openat2, "sys_openat2" }, { SYS_io_uring_enter, "sys_io_uring_enter" },
	};

	for (size_t i = 0; i < COUNT_OF(known); i++) {
		uint64_t before = calls_of(known[i].name);

		for (size_t n = 0; n <= i; n++)
			syscall(known[i].nr, -1L, -1L, -1L, -1L, -1L, -1L);
		EXPECT_EQ(i + 1, calls_of(known[i].name) - before)
			TH_LOG("of %s", known[i].name);
	}
}

TEST_F(builtin, a_hole_in_the_table_is_sys_unknown)
{
	EXPECT_EQ(-1, syscall(400));
	EXPECT_EQ(1, calls_of("sys_unknown"));
}

TEST_F(builtin, numbers_past_the_table_are_sys_unknown)
{
	static const long numbers[] = { 1023, 100000, 0x3fffffff, -1, -2, INT_MIN };

	for (size_t i = 0; i < COUNT_OF(numbers); i++)
		EXPECT_EQ(-1, syscall(numbers[i]));
	EXPECT_EQ(COUNT_OF(numbers), calls_of("sys_unknown"));
}

#ifdef __x86_64__
static long call_32_bit(long nr)
{
	asm volatile("int $0x80" : "+a" (nr) : : "r8", "r9", "r10", "r11", "memory");
	return nr;
}

/* In the 64-bit table, the first two numbers are semget and fremovexattr. */
TEST_F(builtin, a_32_bit_call_is_named_from_its_own_table)
{
	const long getppid_32 = 64, getuid32 = 199, hole = 222;
	long parent = getppid();
	uint64_t before = calls_of("syscall");

	EXPECT_EQ(parent, call_32_bit(getppid_32));
	EXPECT_EQ(0, call_32_bit(getuid32));
	EXPECT_LT(call_32_bit(hole), 0);
	EXPECT_EQ(3, calls_of("syscall") - before);
	EXPECT_EQ(2, calls_of("sys_getppid"));
	EXPECT_EQ(0, calls_of("sys_semget"));
	EXPECT_EQ(0, calls_of("sys_fremovexattr"));
	EXPECT_GE(calls_of("sys_unknown"), 1);
}
#endif

static void call_getppid(int signal)
{
	job_getppid(1);
}

/* rt_sigreturn changes the number that the kernel has saved before the call ends. */
TEST_F(builtin, calls_in_and_out_of_signal_handlers_count)
{
	signal(SIGUSR1, call_getppid);
	for (int i = 0; i < 10; i++)
		raise(SIGUSR1);
	EXPECT_EQ(10, calls_of("sys_getppid"));
	EXPECT_EQ(10, calls_of("sys_rt_sigreturn"));
	EXPECT_EQ(10, calls_of("signal"));
	EXPECT_EQ(0, calls_of("sys_unknown"));
}

TEST_F(builtin, a_call_that_seccomp_refuses_counts)
{
	struct sock_filter deny_getppid[] = {
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
		BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_getppid, 0, 1),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | EXDEV),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
	};
	struct sock_fprog program = { COUNT_OF(deny_getppid), deny_getppid };
	const struct ktau_thread *thread;
	volatile struct ktau_hints *hints;
	struct raw_watch *other;
	uint64_t before;

	MUST(prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program));
	before = calls_of("syscall");
	for (int i = 0; i < 100; i++)
		EXPECT_EQ(-EXDEV, or_errno(syscall(SYS_getppid)));
	syscall(SYS_getpgid, 0);
	EXPECT_EQ(101, calls_of("syscall") - before);
	EXPECT_EQ(100, calls_of("sys_getppid"));
	EXPECT_EQ(1, calls_of("sys_getpgid"));

	/* Neither the tool's own calls nor the one that attaches look like refused ones. */
	other = raw_watch_self(WATCH_RECORD, NULL);
	hints = raw_map_hints(other);
	hints->quiet = 1;
	syscall(SYS_getpgid, 0);
	syscall(SYS_getppid);
	thread = raw_snapshot(other, 0);
	EXPECT_CALLS(0, other, thread, "sys_getpgid");
	EXPECT_CALLS(0, other, thread, "sys_getppid");
	EXPECT_CALLS(0, other, thread, "sys_ioctl");
}

static struct rusage usage(void)
{
	struct rusage now;

	MUST(getrusage(RUSAGE_THREAD, &now));
	return now;
}

static char *fresh_pages(size_t count)
{
	char *pages = mmap(NULL, count * getpagesize(), PROT_READ | PROT_WRITE,
			   MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	REQUIRE(pages != MAP_FAILED);
	madvise(pages, count * getpagesize(), MADV_NOHUGEPAGE);
	return pages;
}

TEST_F(builtin, faults_agree_with_getrusage)
{
	volatile char *pages = fresh_pages(200);
	int zero = MUST(open("/dev/zero", O_RDONLY));
	long size = getpagesize(), counted = 0, seen = 0;

	/* The first round also faults on the test's own code and stack. */
	for (int round = 0; round < 2; round++, pages += 100 * size) {
		counted = usage().ru_minflt;
		seen = self->cells[KTAU_EV_FAULT].calls;
		for (int i = 0; i < 60; i++)
			pages[i * size] = 1;
		MUST(read(zero, (char *)pages + 60 * size, 40 * size));
		seen = self->cells[KTAU_EV_FAULT].calls - seen;
		counted = usage().ru_minflt - counted;
	}
	EXPECT_EQ(100, seen);
	EXPECT_EQ(counted, seen);
}

/* Were the faults within the read counted twice, the sum would exceed the time that passed. */
TEST_F(builtin, a_sum_counts_members_that_overlap_once)
{
	struct ktau_cell before[KTAU_EV_FIRST_SYSCALL], after[KTAU_EV_FIRST_SYSCALL];
	int zero = MUST(open("/dev/zero", O_RDONLY));
	char *pages = fresh_pages(500);
	uint64_t start_ns, elapsed_ns;

#define rise(event, field) (after[event].field - before[event].field)
	start_ns = raw_read(self->container, before, COUNT_OF(before));
	MUST(read(zero, pages, 500 * getpagesize()));
	sleep_ns(20 * MS);
	elapsed_ns = raw_read(self->container, after, COUNT_OF(after)) - start_ns;

	EXPECT_EQ(elapsed_ns, rise(KTAU_EV_USER, excl_ns) + rise(KTAU_EV_SUM_KERNEL, excl_ns) +
			      rise(KTAU_EV_SUM_SCHEDULE, excl_ns));
	EXPECT_LE(rise(KTAU_EV_SUM_KERNEL, incl_ns), elapsed_ns - rise(KTAU_EV_USER, excl_ns));
	EXPECT_GE(rise(KTAU_EV_SUM_KERNEL, incl_ns), rise(KTAU_EV_SUM_SYSCALL, incl_ns));
	EXPECT_BETWEEN(20 * MS, rise(KTAU_EV_SUM_SYSCALL, incl_ns), elapsed_ns);
	EXPECT_GT(rise(KTAU_EV_FAULT, calls), 499);
	EXPECT_EQ(rise(KTAU_EV_SUM_SCHEDULE, excl_ns), rise(KTAU_EV_SUM_SCHEDULE, incl_ns));
}

TEST_F(builtin, spinning_is_user_time)
{
	struct ktau_cell before[KTAU_EV_FIRST_SYSCALL], after[KTAU_EV_FIRST_SYSCALL];
	uint64_t outside_ns = now_ns();

	raw_read(self->container, before, COUNT_OF(before));
	spin_ns(100 * MS);
	raw_read(self->container, after, COUNT_OF(after));
	outside_ns = now_ns() - outside_ns;

	EXPECT_BETWEEN(100 * MS, rise(KTAU_EV_USER, excl_ns) + rise(KTAU_EV_SUM_KERNEL, excl_ns) +
		       rise(KTAU_EV_SUM_SCHEDULE, excl_ns), outside_ns);
	EXPECT_GT(rise(KTAU_EV_USER, excl_ns), 0);
	EXPECT_EQ(0, rise(KTAU_EV_SUM_SYSCALL, excl_ns));
	EXPECT_EQ(0, self->cells[KTAU_EV_USER].excl_ns);
}

static long switches(const volatile struct ktau_cell *cells)
{
	return cells[KTAU_EV_BLOCKED].calls + cells[KTAU_EV_PREEMPTED].calls;
}

static long job_yield(long count)
{
	while (count--)
		sched_yield();
	return 0;
}

static void run_first(void)
{
	set_real_time(0, 50);
}

TEST_F(builtin, switches_agree_with_getrusage)
{
	long outer, inner, counted, blocked;
	struct rusage before, after;
	struct actor *rival;

	/* Among real-time tasks of one priority, a yield is sure to switch. */
	run_first();
	pin_to(0);
	rival = actor_fork();
	outer = switches(self->cells);
	before = usage();
	inner = switches(self->cells);
	blocked = self->cells[KTAU_EV_BLOCKED].calls;

	actor_begin(rival, job_yield, 200);
	job_yield(200);
	actor_result(rival);
	for (int i = 0; i < 10; i++)
		sleep_ns(5 * MS);

	blocked = self->cells[KTAU_EV_BLOCKED].calls - blocked;
	inner = switches(self->cells) - inner;
	after = usage();
	outer = switches(self->cells) - outer;
	counted = after.ru_nvcsw + after.ru_nivcsw - before.ru_nvcsw - before.ru_nivcsw;
	EXPECT_LE(inner, counted);
	EXPECT_GE(outer, counted);
	EXPECT_EQ(after.ru_nvcsw - before.ru_nvcsw, blocked);
	EXPECT_GT(self->cells[KTAU_EV_PREEMPTED].calls, 0);
	EXPECT_EQ(self->cells[KTAU_EV_BLOCKED].calls, self->cells[KTAU_EV_RUNNABLE].calls);
}

/* Runs on for 60 ms after it has woken the sleeper. */
static long job_wake_and_keep_cpu(long fd)
{
	sleep_ns(30 * MS);
	run_first();
	MUST(write(fd, "", 1));
	spin_ns(60 * MS);
	return 0;
}

TEST_F(builtin, a_wait_divides_at_the_wake_up)
{
	struct ktau_cell before[KTAU_EV_FIRST_SYSCALL], after[KTAU_EV_FIRST_SYSCALL];
	uint64_t start_ns, elapsed_ns;
	struct actor *waker;
	int ends[2];
	char byte;

	pin_to(0);
	MUST(pipe(ends));
	waker = actor_fork();
	start_ns = raw_read(self->container, before, COUNT_OF(before));
	actor_begin(waker, job_wake_and_keep_cpu, ends[1]);
	MUST(read(ends[0], &byte, 1));
	elapsed_ns = raw_read(self->container, after, COUNT_OF(after)) - start_ns;

	EXPECT_GT(rise(KTAU_EV_BLOCKED, excl_ns), 0);
	EXPECT_BETWEEN(60 * MS, rise(KTAU_EV_RUNNABLE, excl_ns), elapsed_ns);
}

/* All interrupts of one CPU but the non-maskable, and TLB, which CAL includes. */
static long interrupts_of_cpu_1(void)
{
	g_autofree char *text = read_text("/proc/interrupts");
	long total = 0, first, second;
	char label[16];

	for (char *line = strtok(text, "\n"); line; line = strtok(NULL, "\n")) {
		if (sscanf(line, " %15[^:]: %ld %ld", label, &first, &second) == 3 &&
		    (isdigit(label[0]) || !strstr("NMI PMI TLB MCP", label)))
			total += second;
	}
	return total;
}

static struct raw_watch *poked;

static long job_poke(long count)
{
	while (count--)
		raw_snapshot(poked, getppid());
	return 0;
}

/* Each interrupt counts once, however many handlers its line has, and whether or not it nests. */
TEST_F(builtin, interrupts_agree_with_proc_interrupts)
{
	const volatile __u64 *calls = &self->cells[KTAU_EV_IRQ].calls;
	long outer, inner, counted, away;
	struct actor *poker;

	poked = self->watch;
	pin_to(0);
	poker = actor_fork();
	pin_to(1);
	run_first();
	fixture(FIXTURE_IRQ, 1);
	do {
		sleep_ns(10 * MS);
		actor_begin(poker, job_poke, 5);
		away = switches(self->cells);
		outer = *calls;
		counted = interrupts_of_cpu_1();
		inner = *calls;
		fixture(FIXTURE_IRQ, 300);
		spin_ns(100 * MS);
		inner = *calls - inner;
		counted = interrupts_of_cpu_1() - counted;
		outer = *calls - outer;
		away = switches(self->cells) - away;
		actor_result(poker);
	} while (away);

	EXPECT_GE(inner, 600);
	EXPECT_LE(inner, counted);
	EXPECT_GE(outer, counted);
}

#ifdef __x86_64__
static long posted_wake_ups(void)
{
	g_autofree char *text = read_text("/proc/interrupts");
	const char *line = strstr(text, "PIW:");
	long first = 0, second = 0;

	/* Later kernels leave out a line of zeros. */
	REQUIRE(!line || sscanf(line, "PIW: %ld %ld", &first, &second) == 2);
	return first + second;
}

/* QEMU is no Hyper-V, so another vector that has no tracepoint takes the place of its timer. */
TEST(an_interrupt_without_a_tracepoint_is_not_user_time)
{
	const struct ktau_culprit_row *culprit;
	const struct ktau_thread *thread;
	long counted = 0, before, known;
	struct raw_watch *watch;
	int fd = raw_open();

	known = raw_query(fd, KTAU_QUERY_PREFIX, "__sysvec_" FIXTURE_VECTOR_NAME)->len;
	close(fd);
	if (!known)
		SKIP(return, "missing kernel feature: KVM's posted interrupts");
	reload_ktau("vectors=" FIXTURE_VECTOR_NAME);
	watch = raw_watch_self(WATCH_RECORD, NULL);
	before = posted_wake_ups();
	fixture(FIXTURE_VECTOR, 70);
	thread = raw_finish(watch, 0)->thread;
	for_each_row(culprit, thread, culprits) {
		if (culprit->event == KTAU_EV_IRQ && g_str_has_prefix(culprit->name, "kvm_posted"))
			counted += culprit->calls;
	}
	EXPECT_EQ(70, posted_wake_ups() - before);
	EXPECT_EQ(70, counted);
	EXPECT_NO_LOSS(thread);
	raw_close(watch);

	WAIT_UNTIL(!module_unload("ktau"));
	EXPECT_EQ(-EINVAL, module_load("ktau", "vectors=no_such_vector"));
	reload_ktau("");
}
#endif

TEST_F(builtin, an_interrupt_within_an_interrupt_counts_its_time_once)
{
	uint64_t before = self->cells[KTAU_EV_IRQ].incl_ns, start_ns = now_ns();

	fixture(FIXTURE_IRQ, 10, .spin_ns = 2 * MS);
	EXPECT_BETWEEN(40 * MS, self->cells[KTAU_EV_IRQ].incl_ns - before, now_ns() - start_ns);
}

TEST_F(builtin, a_softirq_takes_its_time_from_the_system_call)
{
	struct fixture_run run = fixture(FIXTURE_SOFTIRQ, 10, .spin_ns = MS);
	const struct ktau_thread *thread = raw_snapshot(self->watch, 0);
	struct ktau_event_row call = raw_named(self->watch, thread, "sys_ioctl");
	struct ktau_event_row softirq = raw_totals(thread, KTAU_EV_SOFTIRQ);

	EXPECT_GE(softirq.calls, run.result[0]);
	EXPECT_BETWEEN(run.result[0] * MS, softirq.incl_ns, HANG_NS);
	EXPECT_BETWEEN(10 * MS, call.incl_ns - call.excl_ns, HANG_NS);
}

static long job_echo(long fd)
{
	char byte;

	while (MUST(read(fd, &byte, 1)))
		MUST(write(fd, &byte, 1));
	return 0;
}

/* Every idle task has pid 0, and takes the interrupts that a sleeper must not be charged for. */
TEST_F(builtin, an_idle_cpu_adds_nothing_to_a_sleeper)
{
	struct sockaddr_in address = { AF_INET, 0, { htonl(INADDR_LOOPBACK) }, {} };
	int server = MUST(socket(AF_INET, SOCK_STREAM, 0));
	int client = MUST(socket(AF_INET, SOCK_STREAM, 0));
	struct actor *sleeper = actor_thread(), *echo = actor_thread();
	const struct ktau_thread *thread;
	socklen_t size = sizeof(address);
	char byte = 0;

	MUST(bind(server, (struct sockaddr *)&address, size));
	MUST(getsockname(server, (struct sockaddr *)&address, &size));
	MUST(listen(server, 1));
	MUST(connect(client, (struct sockaddr *)&address, size));
	actor_do(echo, job_pin, 1);
	pin_to(0);
	actor_begin(echo, job_echo, MUST(accept(server, NULL, NULL)));
	actor_settle(sleeper);
	MUST(raw_attach(self->watch, KTAU_TARGET_PROCESS, 0));

	for (int i = 0; i < 30; i++) {
		MUST(write(client, &byte, 1));
		MUST(read(client, &byte, 1));
		sleep_ns(2 * MS);
	}
	thread = raw_snapshot(self->watch, sleeper->tid);
	EXPECT_EQ(thread->end_ns - thread->start_ns, raw_totals(thread, KTAU_EV_BLOCKED).excl_ns);
	thread = raw_snapshot(self->watch, echo->tid);
	EXPECT_GE(raw_named(self->watch, thread, "sys_write").calls, 29);
	EXPECT_GT(raw_totals(thread, KTAU_EV_BLOCKED).excl_ns, 0);
}

TEST_HARNESS_MAIN
