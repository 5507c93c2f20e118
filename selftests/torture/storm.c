// SPDX-License-Identifier: GPL-2.0
/* usage: storm SECONDS SEED, in a guest in which no module of KTAU's is loaded yet. */

#include <dlfcn.h>
#include <signal.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "cgroup.h"
#include "raw_netlink.h"
#include "storm.h"

#define DEBUG		"/sys/kernel/debug/"
#define KMEMLEAK	DEBUG "kmemleak"

/* A storm goes on for up to so many rounds past its time, until all has been seen. */
#define EXTRA_ROUNDS	60

struct board *board;
bool engine_is_ftrace;

static __thread uint64_t random_state;
static uint64_t start_ns, round_ns;

static const char *const fixtures[] = { "ktau_fixture", "ktau_twin_a", "ktau_twin_b" };

/* Their number is odd, so that each meets both engines. */
static const struct round {
	const char *name;
	void (*run)(uint64_t end_ns);
} rounds[] = {
	{ "workers", round_of_workers },
	{ "workers", round_of_workers },
	{ "stress-ng", round_of_stress },
	{ "reloads", round_of_reloads },
	{ "workers", round_of_workers },
};

static const char *const tally_names[TALLIES] = {
	[TALLY_SNAPSHOTS]	= "snapshots checked",
	[TALLY_ENDINGS]		= "collected threads checked",
	[TALLY_WAITS]		= "waits checked",
	[TALLY_SAMPLES]		= "samples checked",
	[TALLY_THROTTLES]	= "throttling cgroups seen",
	[TALLY_HIDDEN]		= "hidden culprits seen",
	[TALLY_VISITS]		= "attaches between reloads",
	[TALLY_EXECS]		= "execs",
	[TALLY_LOADS]		= "module loads",
	[TALLY_INJECTED]	= "injected failures",
};

void seed_thread(uint64_t seed)
{
	random_state = seed;
}

uint64_t any_number(void)
{
	return next_random(&random_state);
}

/* A process that gives up or crashes fails the storm, whoever its parent is. */
static void note_failure(int signal, siginfo_t *info, void *context)
{
	board->failed = true;
	dprintf(STDERR_FILENO, "# process %d got signal %d, code %#x, for address %p\n", getpid(),
		signal, info->si_code, info->si_addr);
	_exit(1);
}

/*
 * The kernel answers two failed allocations of its own with SIGSEGV: one that grows a stack, and
 * one that updates a thread's rseq area. So the stack is grown now, and "run" turns rseq off.
 */
static void grow_stack(void)
{
	const unsigned int *rseq_size = dlsym(RTLD_DEFAULT, "__rseq_size");	/* from glibc 2.35 on */
	volatile char room[1 << 20];

	room[0] = 0;
	REQUIRE(!room[0] && (!rseq_size || !*rseq_size));
}

/* Only threads that ask for it fail, through /proc/PID/fail-nth. Other kernels lack these files. */
static void prepare_fault_injection(void)
{
	static const char *const zeroed[] = {
		DEBUG "failslab/verbose", DEBUG "failslab/ignore-gfp-wait",
		DEBUG "fail_page_alloc/verbose", DEBUG "fail_page_alloc/ignore-gfp-wait",
		DEBUG "fail_page_alloc/ignore-gfp-highmem", DEBUG "fail_page_alloc/min-order",
		DEBUG "fail_usercopy/verbose",
	};

	for (size_t i = 0; i < COUNT_OF(zeroed); i++)
		write_number(zeroed[i], 0);
}

/* The round's processes are a group, and its orphans are ours to reap. */
static bool group_is_gone(pid_t leader)
{
	pid_t reaped;

	kill(-leader, SIGKILL);
	do {
		reaped = waitpid(-1, NULL, WNOHANG | __WALL);
	} while (reaped > 0);
	return reaped < 0;
}

/* Returns its wait status. One that is long overdue says where it is, now and then. */
static int await_leader(pid_t leader, uint64_t end_ns)
{
	int status;

	while (!MUST(waitpid(leader, &status, WNOHANG))) {
		sleep_ns(200 * MS);
		if (now_ns() > end_ns + HANG_NS) {
			printf("  overdue, in:\n%s", read_text("/proc/%d/stack", leader) ?: "");
			end_ns = now_ns();
		}
	}
	return status;
}

static void print_tallies(void)
{
	for (int i = 0; i < TALLIES; i++)
		printf("%s%lu %s", i ? ", " : "  ", board->tallies[i], tally_names[i]);
	printf("\n");
}

static void play(const struct round *round, unsigned int number)
{
	uint64_t seed = any_number(), end_ns;
	pid_t leader;
	int status;

	engine_is_ftrace = number % 2 == 0;
	printf("%4llu s: %s, %s\n", (now_ns() - start_ns) / SECOND, round->name,
	       engine_is_ftrace ? "ftrace" : "kretprobe");
	load_ktau();
	for (size_t i = 0; i < COUNT_OF(fixtures); i++)
		MUST(module_load(fixtures[i], ""));

	end_ns = now_ns() + round_ns;
	leader = fork_child();
	if (!leader) {
		MUST(setpgid(0, 0));
		seed_thread(seed);
		round->run(end_ns);
		_exit(0);
	}
	status = await_leader(leader, end_ns);
	WAIT_UNTIL(group_is_gone(leader));
	if (status || board->failed)
		give_up("the round has failed");
	remove_own_cgroups();

	/* Or else the unload meets the remains of the dead. */
	if (one_in(2))
		raw_wait_idle();
	WAIT_UNTIL(!module_unload("ktau"));
	for (size_t i = 0; i < COUNT_OF(fixtures); i++)
		module_unload(fixtures[i]);
	print_tallies();
}

/* What the storm has yet to do or see, or NULL. A kernel may be unable to inject failures. */
static const char *missing(void)
{
	int count = access("/proc/self/fail-nth", F_OK) ? TALLY_INJECTED : TALLIES;

	for (int i = 0; i < count; i++) {
		if (!board->tallies[i])
			return tally_names[i];
	}
	return missing_move();
}

/* An object is reported once it is five seconds old and unchanged since an earlier scan. */
static void look_for_leaks(void)
{
	char *leaks;

	if (access(KMEMLEAK, F_OK)) {
		printf("this kernel has no kmemleak\n");
		return;
	}
	MUST(write_text(KMEMLEAK, "scan"));
	sleep_ns(5 * SECOND);
	MUST(write_text(KMEMLEAK, "scan"));
	leaks = read_text(KMEMLEAK);
	REQUIRE(leaks);
	printf("kmemleak: %s\n", *leaks ? leaks : "nothing");
	REQUIRE(!*leaks);
}

/* Its reports are on the console. A search in which it has watched nothing proves nothing. */
static void check_kcsan(void)
{
	static const char key[] = "setup_watchpoints: ";
	g_autofree char *counters = read_text(KCSAN);
	const char *count = counters ? strstr(counters, key) : NULL;

	if (!counters)
		return;
	REQUIRE(count && strstr(counters, "enabled: 1") && count[strlen(key)] != '0');
	printf("KCSAN has set %lu watchpoints\n", strtoul(count + strlen(key), NULL, 10));
}

static void prepare(void)
{
	const struct sigaction action = { .sa_sigaction = note_failure, .sa_flags = SA_SIGINFO };

	board = mmap(NULL, sizeof(*board), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	REQUIRE(board != MAP_FAILED);
	setvbuf(stdout, NULL, _IOLBF, 0);
	MUST(sigaction(SIGABRT, &action, NULL));
	MUST(sigaction(SIGSEGV, &action, NULL));
	MUST(sigaction(SIGBUS, &action, NULL));
	grow_stack();
	MUST(prctl(PR_SET_CHILD_SUBREAPER, 1));
	MUST(chdir(g_get_tmp_dir()));
	copy_nothing_program("nothing", 0755);
	cgroup_set("", "cgroup.subtree_control", "+cpu +memory");
	prepare_fault_injection();
}

int main(int argc, char **argv)
{
	unsigned int first, i;
	uint64_t end_ns;

	if (argc != 3 || access("/mnt/out/.guest/job", F_OK)) {
		fprintf(stderr, "storm: this runs only in a guest; use selftests/torture/run\n");
		return 2;
	}
	start_ns = now_ns();
	end_ns = start_ns + strtoull(argv[1], NULL, 10) * SECOND;
	round_ns = CLAMP((end_ns - start_ns) / 20, 8 * SECOND, 60 * SECOND);
	seed_thread(strtoull(argv[2], NULL, 10));
	prepare();

	first = below(2 * COUNT_OF(rounds));
	for (i = first; now_ns() < end_ns || i < first + COUNT_OF(rounds); i++)
		play(&rounds[i % COUNT_OF(rounds)], i);
	for (first = i; missing() && i < first + EXTRA_ROUNDS; i++)
		play(&rounds[0], i);
	print_moves();
	if (missing())
		give_up("the storm is not complete without \"%s\"", missing());
	printf("%4llu s: over\n", (now_ns() - start_ns) / SECOND);
	check_kcsan();
	look_for_leaks();
	return 0;
}
