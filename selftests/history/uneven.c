// SPDX-License-Identifier: GPL-2.0
/*
 * Record one made-up thread under what real machines add: ticks that come late, a clock that is set,
 * and a load that drifts.
 */
#include <math.h>

#include "model.h"

#define SECOND		1e9

static const struct model_who network = { KTAU_CULPRIT_SOFTIRQ, 0, "NET_RX" };
static const struct model_who hog = { KTAU_CULPRIT_TASK, 99, "hog" };
static const struct model_sleep polling = { SYS_EPOLL_WAIT, KTAU_WAIT_POLL, NULL, "event_loop" };

static int ticks = 60, set_at = -1, seed = 1;
static double interval = 1, late, set_by, load = 0.3, noise, memory, stolen;
static gboolean job, empty;
static gint64 unix_ns = MODEL_UNIX_NS;

static const GOptionEntry options[] = {
	{ "ticks", 0, 0, G_OPTION_ARG_INT, &ticks, "How many intervals", "N" },
	{ "interval", 0, 0, G_OPTION_ARG_DOUBLE, &interval, "Their length", "SECONDS" },
	{ "late", 0, 0, G_OPTION_ARG_DOUBLE, &late, "The most by which a tick is late", "SECONDS" },
	{ "unix-ns", 0, 0, G_OPTION_ARG_INT64, &unix_ns, "The time of day at the start", "NS" },
	{ "set-at", 0, 0, G_OPTION_ARG_INT, &set_at, "The clock is set in this interval", "N" },
	{ "set-by", 0, 0, G_OPTION_ARG_DOUBLE, &set_by, "So far", "SECONDS" },
	{ "load", 0, 0, G_OPTION_ARG_DOUBLE, &load, "How much of the time the thread works", "SHARE" },
	{ "noise", 0, 0, G_OPTION_ARG_DOUBLE, &noise, "The load's standard deviation", "SHARE" },
	{ "memory", 0, 0, G_OPTION_ARG_DOUBLE, &memory, "Its correlation with the last interval's", "R" },
	{ "stolen", 0, 0, G_OPTION_ARG_DOUBLE, &stolen, "What a neighbour takes of the work", "SHARE" },
	{ "job", 0, 0, G_OPTION_ARG_NONE, &job, "It was started, and not attached to", NULL },
	{ "empty", 0, 0, G_OPTION_ARG_NONE, &empty, "Record only the intervals", NULL },
	{ "seed", 0, 0, G_OPTION_ARG_INT, &seed, "", "N" },
	{}
};

static double normal(void)
{
	return sqrt(-2 * log(1 - g_random_double())) * cos(2 * M_PI * g_random_double());
}

static void work(struct model_thread *t, uint64_t end_ns, double deviation)
{
	uint64_t ns = CLAMP(load * (1 + noise * deviation), 0.001, 0.999) * (end_ns - t->now_ns);

	if (stolen)
		model_lose(t, KTAU_EV_PREEMPTED, hog, ns * stolen, 10);
	model_compute(t, ns * (1 - stolen) * 0.7, NULL);
	model_calls(t, SYS_WRITE, ns * (1 - stolen) * 0.3, 100);
	model_sleeps(t, &polling, network, end_ns - t->now_ns, 100);
}

int main(int argc, char **argv)
{
	g_autoptr(GOptionContext) context = g_option_context_new("DIR");
	static struct collector collector;
	uint64_t now_ns = MODEL_START_NS;
	struct model_thread *t;
	GError *error = NULL;
	double deviation;

	g_option_context_add_main_entries(context, options, NULL);
	if (!g_option_context_parse(context, &argc, &argv, &error) || argc != 2)
		g_error("%s", error ? error->message : "name a directory");
	g_random_set_seed(seed);
	deviation = normal();
	collector.attached = !job;
	model_clock_set_ns = unix_ns - MODEL_UNIX_NS;
	model_start(&collector, argv[1], NULL);
	t = model_spawn("server", 500, 500, 1, now_ns);
	if (empty)
		g_clear_pointer(&t, model_exit);
	for (int i = 0; i < ticks; i++) {
		now_ns = MODEL_START_NS + llround(((i + 1) * interval + late * g_random_double()) * SECOND);
		deviation = memory * deviation + sqrt(1 - memory * memory) * normal();
		if (t)
			work(t, now_ns, deviation);
		if (i == set_at)
			model_clock_set_ns += set_by * SECOND;
		model_tick(now_ns);
	}
	if (t && job)
		model_exit(t);
	model_finish(now_ns);
	return 0;
}
