// SPDX-License-Identifier: GPL-2.0
/*
 * Record a month of four made-up threads that never idle, in as many intervals as the argument says.
 * The first has hundreds of different waits and culprits, some of them named in markup. After 15 days
 * come ten intervals of a second, and a neighbour takes most of the fifth and the sixth. As in a
 * file that was kept to a size, the newest intervals are of a second too.
 */
#include <stdlib.h>

#include "model.h"

#define SECOND		1000000000ULL
#define HALF		(15 * 86400 * SECOND)
#define THREADS		4
#define FILES		200
#define RIVALS		70
#define HOLDERS		5
#define DRAWS		12
#define NEWEST		100

static const struct model_who disk = { KTAU_CULPRIT_IRQ, 24, "nvme0q1" };
static const struct model_who hog = { KTAU_CULPRIT_TASK, 99, "<img/src=x>\t'\"" };
static const struct model_sleep locking = { SYS_FUTEX, KTAU_WAIT_LOCK, "table_lock", "lookup" };
static const struct model_sleep marked = { SYS_READ, KTAU_WAIT_DISK, "/</template><b>\n\xff&lt;", "load" };

static struct model_thread *threads[THREADS];
static uint64_t now_ns = MODEL_START_NS;

static const char *numbered(const char *stem, int number)
{
	g_autofree char *name = g_strdup_printf("%s%d", stem, number);

	return g_intern_string(name);
}

static void wait_for_many(struct model_thread *t, uint64_t length_ns)
{
	for (int i = 0; i < DRAWS; i++) {
		struct model_sleep reading = {
			SYS_READ, KTAU_WAIT_DISK, numbered("/data/table", g_random_int_range(0, FILES)), "load",
		};
		int rival = g_random_int_range(0, RIVALS);

		model_sleeps(t, &reading, disk, length_ns * g_random_double_range(0.005, 0.01), 3);
		model_lose(t, KTAU_EV_RUNNABLE,
			   (struct model_who){ KTAU_CULPRIT_TASK, 1000 + rival, numbered("rival", rival) },
			   length_ns * g_random_double_range(0.001, 0.002), 5);
	}
	for (int i = 1; i <= HOLDERS; i++)
		model_sleeps(t, &locking, (struct model_who){ KTAU_CULPRIT_TASK, 600 + i, "holder" },
			     length_ns / 500 * i, 7);
}

static void run_interval(uint64_t length_ns, bool troubled)
{
	now_ns += length_ns;
	wait_for_many(threads[0], length_ns);
	if (troubled)
		model_sleeps(threads[0], &marked, disk, length_ns / 20, 1);
	for (int i = 0; i < THREADS; i++) {
		if (troubled)
			model_lose(threads[i], KTAU_EV_PREEMPTED, hog, length_ns / 10 * 7, 100);
		model_compute(threads[i], now_ns - threads[i]->now_ns, NULL);
	}
	model_tick(now_ns);
}

static void run_until(uint64_t offset_ns, int intervals)
{
	for (; intervals; intervals--)
		run_interval((MODEL_START_NS + offset_ns - now_ns) / intervals, false);
}

int main(int argc, char **argv)
{
	static struct collector collector = { .attached = true };
	int each_half = argc == 3 ? (atoi(argv[2]) - 10) / 2 : 0;

	if (each_half <= NEWEST)
		g_error("usage: varied DIR INTERVALS");
	g_random_set_seed(1);
	model_start(&collector, argv[1], NULL);
	for (int i = 0; i < THREADS; i++)
		threads[i] = model_spawn("server", 500, 500 + i, 1, now_ns);
	run_until(HALF, each_half);
	for (int i = 0; i < 10; i++)
		run_interval(SECOND, i == 4 || i == 5);
	run_until(2 * HALF - NEWEST * SECOND, each_half - NEWEST);
	run_until(2 * HALF, NEWEST);
	/* This makes the sum of all time a number that no double holds. */
	model_compute(threads[0], 1, NULL);
	for (int i = 0; i < THREADS; i++)
		model_exit(threads[i]);
	model_finish(now_ns + 1);
	return 0;
}
