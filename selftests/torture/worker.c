// SPDX-License-Identifier: GPL-2.0
/* A worker's loop, its moves, and the injection of failures. */

#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "actor.h"
#include "fixture.h"
#include "storm.h"

/* Each has either @make or @trial. */
static const struct move {
	const char *name;
	unsigned int weight;
	bool (*make)(void);
	bool (*trial)(struct raw_watch *watch);
} moves[] = {
	{ "create a watch",			9, .make = move_create },
	{ "join a watch",			2, .make = move_join },
	{ "close a watch",			3, .make = move_close },
	{ "attach",				14, .make = move_attach },
	{ "renew",				6, .make = move_renew },
	{ "detach",				6, .make = move_detach },
	{ "follow a cgroup",			3, .make = move_follow },
	{ "take snapshots",			8, .make = move_snapshot },
	{ "take changed snapshots",		6, .make = move_changed },
	{ "read messages",			10, .make = move_drain },
	{ "map a container",			10, .make = move_map },
	{ "list the watches",			1, .make = move_list },
	{ "work",				16, .make = move_work },
	{ "start a thread",			5, .make = move_thread },
	{ "fork",				4, .make = move_fork },
	{ "stop and continue",			2, .make = move_stop },
	{ "kill",				2, .make = move_kill },
	{ "wait in new namespaces",		2, .make = move_namespaces },
	{ "move between cgroups",		8, .make = move_between_cgroups },
	{ "remake the cgroups",			2, .make = move_remake_cgroups },
	{ "change a quota",			3, .make = move_quota },
	{ "send random ioctls",			3, .make = move_ioctl },
	{ "send a random netlink message",	2, .make = move_netlink },
	{ "wait for a pipe",			1, .trial = trial_pipe },
	{ "wait in poll",			1, .trial = trial_poll },
	{ "wait for a Unix socket",		1, .trial = trial_unix_socket },
	{ "wait for TCP",			1, .trial = trial_tcp },
	{ "wait for a terminal",		1, .trial = trial_terminal },
	{ "wait for a path",			1, .trial = trial_path },
	{ "wait for a file lock",		1, .trial = trial_file_lock },
	{ "wait for a futex",			1, .trial = trial_futex },
	{ "sample a running thread",		2, .trial = trial_samples },
	{ "wake an unchanged thread",		2, .trial = trial_changed },
	{ "count across renewals",		2, .trial = trial_renewals },
	{ "launch a program",			1, .trial = trial_launch },
	{ "start workers of io_uring",		2, .trial = trial_io_uring },
	{ "enter and leave a cgroup",		2, .trial = trial_cgroup_moves },
	{ "be born in a cgroup",		2, .trial = trial_cgroup_birth },
	{ "spend a quota",			2, .trial = trial_throttle },
	{ "exceed a limit on memory",		2, .trial = trial_memory_limit },
};

_Static_assert(COUNT_OF(moves) <= MAX_MOVES, "the board counts each move");

static __thread int fail_nth = -1;	/* open while a failure is due */

void risk_begin(void)
{
	if (!one_in(6))
		return;
	fail_nth = open("/proc/thread-self/fail-nth", O_RDWR | O_CLOEXEC);
	if (fail_nth >= 0)
		dprintf(fail_nth, "%lu", 1 + below(one_in(2) ? 8 : 80));
}

/* The failure may well hit the calls that end it. In a forked child, the file is the parent's. */
void risk_end(void)
{
	int saved_errno = errno;
	char left = 0;

	if (fail_nth < 0)
		return;
	if (pread(fail_nth, &left, 1, 0) == 1 && left == '0')
		tally(INJECTED);
	if (write(fail_nth, "0", 1) < 0)
		tally(INJECTED);
	close(fail_nth);
	fail_nth = -1;
	errno = saved_errno;
}

/* Until a move has succeeded once, it is likelier, so that a short storm has them all. */
static unsigned int weight_of(size_t index)
{
	return moves[index].weight + (board->moves[index].succeeded ? 0 : 4);
}

void make_move(void)
{
	unsigned int total = 0;
	size_t chosen = 0;

	for (size_t i = 0; i < COUNT_OF(moves); i++) {
		unsigned int weight = weight_of(i);

		total += weight;
		chosen = below(total) < weight ? i : chosen;
	}
	board->moves[chosen].made++;
	if (moves[chosen].make ? moves[chosen].make() : make_trial(moves[chosen].trial))
		board->moves[chosen].succeeded++;
}

const char *missing_move(void)
{
	for (size_t i = 0; i < COUNT_OF(moves); i++) {
		if (!board->moves[i].succeeded)
			return moves[i].name;
	}
	return NULL;
}

void print_moves(void)
{
	printf("%-32s %8s %10s\n", "move", "made", "succeeded");
	for (size_t i = 0; i < COUNT_OF(moves); i++)
		printf("%-32s %8lu %10lu\n", moves[i].name, board->moves[i].made,
		       board->moves[i].succeeded);
}

void worker_run(void)
{
	g_autofree char *name = g_strdup_printf(WORKER_PREFIX "%d", getuid());

	MUST(prctl(PR_SET_NAME, name));
	signal(SIGPIPE, SIG_IGN);
	/* Were a thread to open the fixture during a fork, the child would get only the number. */
	job_nest(1);
	for (;;) {
		if (one_in(10))
			one_of(board->victims) = getpid();
		make_move();
	}
}
