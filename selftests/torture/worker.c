// SPDX-License-Identifier: GPL-2.0
/* A worker's loop, and the injection of failures. */

#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

#include "actor.h"
#include "fixture.h"
#include "storm.h"

static const struct move {
	unsigned int weight;
	void (*make)(void);
} moves[] = {
	{ 9, move_create }, { 2, move_join }, { 3, move_close }, { 16, move_attach },
	{ 6, move_detach }, { 10, move_snapshot }, { 10, move_drain }, { 10, move_map },
	{ 20, move_work }, { 5, move_thread }, { 4, move_fork }, { 4, move_kill },
	{ 4, move_ioctl }, { 2, move_netlink }, { 3, move_follow }, { 8, move_between_cgroups },
	{ 1, move_remake_cgroups },
};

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

void make_move(void)
{
	const struct move *move = moves;
	unsigned int total = 0, choice;

	for (size_t i = 0; i < COUNT_OF(moves); i++)
		total += moves[i].weight;
	for (choice = below(total); choice >= move->weight; move++)
		choice -= move->weight;
	move->make();
	tally(MOVES);
}

void worker_run(void)
{
	/* Were a thread to open the fixture during a fork, the child would get only the number. */
	job_nest(1);
	for (;;) {
		if (one_in(10))
			one_of(board->victims) = getpid();
		make_move();
	}
}
