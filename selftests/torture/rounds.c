// SPDX-License-Identifier: GPL-2.0
/* The kinds of round. Each runs in a process of its own, as root. */

#include <fcntl.h>
#include <linux/netlink.h>
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

#include "fixture.h"
#include "libc/libc.h"
#include "raw_netlink.h"
#include "storm.h"
#include "tracers.h"

#define WORKERS 6

/* Between them they sleep, nest, run in interrupts, switch tasks, never return, and get unloaded. */
#define POOL "ktau_fx_* ktau_twin_* vfs_read do_exit schedule try_to_wake_up kernel_clone " \
	     "begin_new_exec handle_mm_fault finish_task_switch* hrtimer_interrupt " TRACED_FUNCTION

GArray *function_pool;
bool functions_are_exact;

void load_ktau(void)
{
	MUST(module_load("ktau", engine_is_ftrace ? "engine=ftrace" : "engine=kretprobe"));
	MUST(write_number(KTAU_PARAMETER("cycles"), !one_in(4)));
	tally(LOADS);
}

static pid_t start_worker(unsigned int index)
{
	uint64_t seed = any_number();
	pid_t pid = fork_child();

	if (pid)
		return pid;
	seed_thread(seed);
	MUST(close_range(3, ~0U, 0));
	if (index >= WORKERS / 2)
		become_user(index == WORKERS - 1 ? UID_SECOND : UID_FIRST, true);
	worker_run();
}

static void replace_dead_workers(pid_t *workers)
{
	for (unsigned int i = 0; i < WORKERS; i++) {
		if (!workers[i] || waitpid(workers[i], NULL, WNOHANG))
			workers[i] = start_worker(i);
	}
}

/* What an administrator might do meanwhile. */
static void meddle(void)
{
	const char *twin = one_in(2) ? "ktau_twin_a" : "ktau_twin_b";

	if (one_in(12) && module_unload(twin) && !module_load(twin, ""))
		tally(LOADS);
	if (one_in(20))
		MUST(raw_set_allow(one_in(4) ? "ktau_fx_*" : "all-functions"));
	if (one_in(20))
		MUST(write_number(KTAU_PARAMETER("max_user_mb"), one_in(4) ? 1 : 64));
	if (one_in(4) && !functions_are_exact)
		MUST(write_number(KTAU_PARAMETER("drop_exits"), below(4)));
	if (one_in(150) && !write_number("/sys/devices/system/cpu/cpu1/online", 0))
		MUST(write_number("/sys/devices/system/cpu/cpu1/online", 1));
}

void round_of_workers(uint64_t end_ns)
{
	const struct other_tracer *other = &one_of(other_tracers);
	bool beside_other = one_in(3) && other->available();
	uint64_t start_ns = now_ns();
	pid_t workers[WORKERS] = {};
	struct raw_watch *anchor;

	for (int i = 0; i < PUBLISHED; i++)
		board->victims[i] = 0;
	copy_nothing_program("set-id", 04755);
	move_remake_cgroups();
	function_pool = raw_functions(POOL);
	functions_are_exact = !one_in(3);
	if (!functions_are_exact)
		MUST(write_number(KTAU_PARAMETER("kretprobe_pool"), 4));
	MUST(write_number(KTAU_PARAMETER("max_user_mb"), 64));
	MUST(raw_set_allow("all-functions"));

	/* Arming takes most of the time, unless this watch keeps all the probes armed. */
	anchor = raw_create(WATCH_FAMILY | WATCH_RECORD, one_in(3) ? NULL : POOL);
	board->unread_watch = anchor->info.id;
	if (beside_other) {
		printf("  beside %s\n", other->name);
		other->start();
	}
	/* Arming does not count. */
	end_ns += now_ns() - start_ns;
	while (now_ns() < end_ns && !board->failed) {
		replace_dead_workers(workers);
		meddle();
		sleep_ns(100 * MS);
	}
	if (beside_other)
		other->stop();
}

static void check_all_threads(struct raw_watch *watch)
{
	g_autoptr(GPtrArray) threads = g_ptr_array_new_with_free_func(g_free);

	MUST(raw_try_snapshots(watch, 0, threads));
	MUST(raw_drain(watch));
	check_snapshots(&watch->info, NULL, threads);
}

static _Noreturn void become_stress_ng(struct raw_watch *watch, const char *seconds)
{
	static const char *const stressors[] = {
		"--fork", "--vfork", "--pthread", "--pipe", "--sockpair", "--mmap", "--fault",
		"--signal", "--sigsegv", "--futex", "--switch", "--timer", "--open", "--poll", "--yield",
	};
	size_t first = below(COUNT_OF(stressors));

#define STRESSOR(n) stressors[(first + 4 * (n)) % COUNT_OF(stressors)], "1"
	MUST(raw_attach(watch, KTAU_TARGET_THREAD, 0));
	execlp("stress-ng", "stress-ng", "--quiet", "--timeout", seconds, "--mmap-bytes", "4m",
	       "--pthread-max", "8", STRESSOR(0), STRESSOR(1), STRESSOR(2), STRESSOR(3), NULL);
	give_up("stress-ng: %m");
}

/* stress-ng keeps its own time. */
void round_of_stress(uint64_t end_ns)
{
	const char *seconds = g_strdup_printf("%llu", 1 + (end_ns - now_ns()) / SECOND);
	/* KCSAN calls traceable functions from within the hooks, which must then not be probed. */
	bool probe_all = engine_is_ftrace && access(KCSAN, F_OK);
	const char *functions = probe_all ? "*" : POOL " vfs_write *pipe_read *pipe_write";
	struct raw_watch *watch = raw_create_ring(WATCH_FAMILY | WATCH_RECORD, functions,
						  one_in(2) ? 1 << 16 : 0);
	pid_t pid;
	int status;

	any_number();
	pid = fork_child();
	if (!pid)
		become_stress_ng(watch, seconds);
	while (!MUST(waitpid(pid, &status, WNOHANG))) {
		REQUIRE(now_ns() < end_ns + 5 * HANG_NS);
		check_all_threads(watch);
		sleep_ns(SECOND);
	}
	REQUIRE(status == 0);
	MUST(raw_detach(watch, KTAU_TARGET_ALL, 0));
	MUST(raw_drain(watch));
	REQUIRE(raw_describe(watch)->lost[KTAU_LOST_EXITS] == 0);
	check_and_close(watch);
}

/* The device and the family may vanish at any moment, so nothing here must succeed. */
static void visit_module(uint32_t function)
{
	struct ktau_create create = {
		.size = sizeof(create), .flags = WATCH_FAMILY | WATCH_RECORD,
		.functions = (uintptr_t)&function, .nr_functions = below(2),
	};
	struct ktau_target target = {
		.size = sizeof(target), .scope = one_in(2) ? KTAU_TARGET_ALL : KTAU_TARGET_THREAD,
	};
	int fd = open(KTAU_DEVICE, O_RDWR);
	struct raw_watch watch = { .fd = fd };

	if (!raw_ioctl(fd, KTAU_IOC_CREATE, &create) && !raw_ioctl(fd, KTAU_IOC_ATTACH, &target))
		tally(VISITS);
	if (one_in(2))
		follow_any_cgroup(&watch);
	move_between_cgroups();
	move_quota();
	fixture(FIXTURE_SLEEP, 2, .sleep_ns = below(20 * MS));
	close(fd);
	if (fd >= 0)
		raw_netlink(KTAU_CMD_GET_WATCHES, NLM_F_DUMP, NULL, 0, NULL);
	fixture(FIXTURE_SLEEP, 1, .sleep_ns = below(2 * SECOND));
}

/* Ids of functions are only promised for one load; any other function serves as well. */
void round_of_reloads(uint64_t end_ns)
{
	uint32_t function = g_array_index(raw_functions("ktau_fx_sleep"), uint32_t, 0);

	move_remake_cgroups();
	for (int visitor = 0; visitor < 2; visitor++) {
		any_number();
		if (fork_child())
			continue;
		for (;;)
			visit_module(function);
	}
	while (now_ns() < end_ns) {
		uint64_t visits = board->tallies[TALLY_VISITS];

		WAIT_UNTIL(board->tallies[TALLY_VISITS] > visits);
		WAIT_UNTIL(!module_unload("ktau"));
		load_ktau();
	}
}
