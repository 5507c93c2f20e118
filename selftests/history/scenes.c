// SPDX-License-Identifier: GPL-2.0
/*
 * Record a made-up server whose troubles and changes of load may come at any tenth of a second.
 *
 *	scenes DIR SEED SECONDS THREADS [WHAT@START+LENGTH[/PERIOD]...]
 *
 * A trouble takes half of each thread's time; written as one-WHAT, that of the last thread only.
 * The scenes "idle" and "rush" change the load. With "merged", the file is kept small. With "batch"
 * it is no server but computes, and has the phases "load", "write" and "allocate".
 */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "model.h"

#define STEPS		10
#define STEP_NS		100000000ULL
#define SERVER_PID	500
#define REQUEST_NS	20000

struct scene {
	char what[32];
	double start, length, period;
};

static const struct model_who network = { KTAU_CULPRIT_SOFTIRQ, 0, "NET_RX" };
static const struct model_who disk = { KTAU_CULPRIT_IRQ, 24, "nvme0q1" };
static const struct model_who client = { KTAU_CULPRIT_TASK, 98, "client" };
static const struct model_who hog = { KTAU_CULPRIT_TASK, 99, "hog" };
static const struct model_who quota = { KTAU_CULPRIT_CGROUP, 0, "/server" };
static const struct model_sleep polling = { SYS_EPOLL_WAIT, KTAU_WAIT_POLL, NULL, "event_loop" };
static const struct model_sleep logging = { SYS_FDATASYNC, KTAU_WAIT_DISK, "/log", "sync_log" };
static const struct model_sleep syncing = { SYS_FDATASYNC, KTAU_WAIT_DISK, "/table", "sync_table" };
static const struct model_sleep loading = { SYS_READ, KTAU_WAIT_DISK, "/input", "load" };
static const struct model_sleep stopped = { SYS_EPOLL_WAIT, KTAU_WAIT_STOPPED, NULL, NULL };

static struct scene *scenes;
static int nr_scenes;
static GRand *dice;
static uint64_t step;

static bool is_on(const char *what)
{
	for (const struct scene *s = scenes; s < scenes + nr_scenes; s++) {
		double since = (step + 0.5) / STEPS - s->start;

		if (since > 0 && (s->period ? fmod(since, s->period) : since) < s->length &&
		    !strcmp(s->what, what))
			return true;
	}
	return false;
}

static bool strikes(const char *what, bool is_last)
{
	g_autofree char *one = g_strconcat("one-", what, NULL);

	return is_on(what) || (is_last && is_on(one));
}

static uint64_t about(double ns)
{
	return ns * g_rand_double_range(dice, 0.6, 1.4);
}

static void have_trouble(struct model_thread *t, bool is_last)
{
	uint64_t ns = STEP_NS / 2;

	if (strikes("neighbour", is_last))
		model_lose(t, KTAU_EV_PREEMPTED, hog, ns, 10);
	else if (strikes("quota", is_last))
		model_lose(t, MODEL_THROTTLED, quota, ns, 1);
	else if (strikes("disk", is_last))
		model_sleeps(t, &syncing, disk, ns, 2);
	else if (strikes("stop", is_last))
		model_sleeps(t, &stopped, client, ns, 1);
	else if (strikes("compute", is_last))
		model_compute(t, ns, NULL);
}

/* Beside its work, it always waits a little for the disk and for a CPU. */
static void serve(struct model_thread *t, bool is_last, uint64_t end_ns)
{
	double ns = STEP_NS * (is_on("idle") ? 0.0002 : is_on("rush") ? 0.35 : 0.15);
	uint64_t requests = about(ns / REQUEST_NS) + 1;

	model_compute(t, about(ns * 0.4), NULL);
	model_calls(t, SYS_READ, about(ns * 0.1), requests);
	model_calls(t, SYS_WRITE, about(ns * 0.2), requests);
	model_lose(t, KTAU_EV_RUNNABLE, client, about(ns * 0.15), requests);
	model_sleeps(t, &logging, disk, about(ns * 0.15), 1);
	have_trouble(t, is_last);
	model_sleeps(t, &polling, network, end_ns - t->now_ns, requests);
}

static void work(struct model_thread *t, bool is_last, uint64_t end_ns)
{
	have_trouble(t, is_last);
	if (is_on("load"))
		model_sleeps(t, &loading, disk, about(STEP_NS * 0.3), 5);
	else if (is_on("write"))
		model_calls(t, SYS_WRITE, about(STEP_NS * 0.3), 1000);
	else if (is_on("allocate"))
		model_calls(t, KTAU_EV_FAULT, about(STEP_NS * 0.3), 10000);
	model_compute(t, end_ns - t->now_ns, NULL);
}

static struct scene parse_scene(const char *text)
{
	g_auto(GStrv) parts = g_strsplit_set(text, "@+/", 0);
	struct scene scene = { .length = INFINITY };

	g_strlcpy(scene.what, parts[0], sizeof(scene.what));
	if (g_strv_length(parts) >= 3) {
		scene.start = g_ascii_strtod(parts[1], NULL);
		scene.length = g_ascii_strtod(parts[2], NULL);
		scene.period = parts[3] ? g_ascii_strtod(parts[3], NULL) : 0;
	}
	return scene;
}

/* The last interval is a single step. */
static void run(int count, uint64_t seconds)
{
	struct model_thread **threads = g_new(struct model_thread *, count);
	uint64_t end_ns = MODEL_START_NS;

	for (int i = 0; i < count; i++)
		threads[i] = model_spawn("server", SERVER_PID, SERVER_PID + i, 1, MODEL_START_NS);
	for (; step <= seconds * STEPS; step++) {
		end_ns += STEP_NS;
		for (int i = 0; i < count; i++)
			(is_on("batch") ? work : serve)(threads[i], i == count - 1, end_ns);
		if (step % STEPS == STEPS - 1)
			model_tick(end_ns);
	}
	model_finish(end_ns);
	g_free(threads);
}

int main(int argc, char **argv)
{
	static struct collector collector;

	if (argc < 5)
		g_error("usage: scenes DIR SEED SECONDS THREADS [SCENE...]");
	scenes = g_new0(struct scene, argc);
	for (int i = 5; i < argc; i++)
		scenes[nr_scenes++] = parse_scene(argv[i]);
	dice = g_rand_new_with_seed(atoi(argv[2]));
	collector.attached = !is_on("batch");
	collector.keep = is_on("merged") ? 128 << 10 : 0;
	model_start(&collector, argv[1], NULL);
	run(atoi(argv[4]), atoll(argv[3]));
	return 0;
}
