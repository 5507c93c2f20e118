// SPDX-License-Identifier: GPL-2.0
#include <math.h>

#include "service.h"

#define SECOND		1000000000ULL
#define SERVER_PID	500
#define SHELL_PID	400
#define FIRST_CHILD	100000

static const struct model_who network = { KTAU_CULPRIT_SOFTIRQ, 0, "NET_RX" };
static const struct model_who timer = { KTAU_CULPRIT_VECTOR, 0, "local_timer" };
static const struct model_who disk = { KTAU_CULPRIT_IRQ, 24, "nvme0q1" };
static const struct model_who idle = { KTAU_CULPRIT_IDLE, 0, "" };
static const struct model_sleep polling = { SYS_EPOLL_WAIT, KTAU_WAIT_POLL, NULL, "event_loop" };
static const struct model_sleep syncing = { SYS_FDATASYNC, KTAU_WAIT_DISK, "/var/lib/server/log", "sync_log" };
static const struct model_sleep locking = { SYS_FUTEX, KTAU_WAIT_LOCK, "table_lock", "lookup" };
static const struct model_sleep reaping = { SYS_WAIT4, KTAU_WAIT_CHILD, NULL, NULL };

struct run {
	const struct service *service;
	GRand *random;
	uint64_t second;
	uint64_t start_ns;	/* of that second */
	struct model_thread **threads;
	struct model_thread *shell, *saver;
	uint32_t next_pid;
};

static bool is_planted(const struct run *r, enum plant_kind kind, uint64_t second)
{
	for (size_t i = 0; i < r->service->nr_plants; i++) {
		const struct plant *plant = &r->service->plants[i];

		if (plant->kind == kind && second - plant->start < plant->length)
			return true;
	}
	return false;
}

static uint64_t about(struct run *r, double ns)
{
	return ns * (1 + r->service->noise * g_rand_double_range(r->random, -1, 1));
}

static void plant_trouble(struct run *r, struct model_thread *t, uint64_t ns)
{
	if (is_planted(r, PLANT_NEIGHBOUR, r->second))
		model_lose(t, KTAU_EV_PREEMPTED, (struct model_who){ KTAU_CULPRIT_TASK, 99, "hog" }, ns, 100);
	else if (is_planted(r, PLANT_QUOTA, r->second))
		model_lose(t, MODEL_THROTTLED,
			   (struct model_who){ KTAU_CULPRIT_CGROUP, 0, "/system.slice/server.service" }, ns, 10);
	else if (is_planted(r, PLANT_DISK, r->second))
		model_sleeps(t, &syncing, disk, ns, 20);
	else if (is_planted(r, PLANT_LOCK, r->second))
		model_sleeps(t, &locking, (struct model_who){ KTAU_CULPRIT_TASK, SERVER_PID, "server" }, ns, 50);
	else if (is_planted(r, PLANT_FAULTS, r->second))
		model_calls(t, KTAU_EV_FAULT, ns, ns / 2000);
	else if (is_planted(r, PLANT_COMPUTE, r->second))
		model_compute(t, ns, r->service->sample ? "rehash" : NULL);
}

/* The work takes at most 0.45 s and the trouble 0.5 s. A thread mostly ends the second asleep. */
static void work(struct run *r, struct model_thread *t)
{
	const struct service *s = r->service;
	double day = 1 + s->daily * sin(2 * M_PI * (r->second % 86400) / 86400);
	double ns = MIN(s->load * day, 0.45 / (1 + s->noise)) * SECOND;
	uint64_t requests = about(r, ns / 20000) + 1, end_ns = r->start_ns + SECOND;

	if (model_is_asleep(t))
		model_wake(t, network, r->start_ns + g_rand_int_range(r->random, 0, 1000000));
	model_compute(t, about(r, ns * 0.45), s->sample ? "handle_request" : NULL);
	model_calls(t, SYS_READ, about(r, ns * 0.15), requests);
	model_calls(t, SYS_WRITE, about(r, ns * 0.3), requests);
	model_calls(t, KTAU_EV_FAULT, about(r, ns * 0.01), requests / 100 + 1);
	model_lose(t, KTAU_EV_IRQ, timer, about(r, ns * 0.01), 100);
	model_lose(t, KTAU_EV_SOFTIRQ, network, about(r, ns * 0.03), requests / 2 + 1);
	model_lose(t, KTAU_EV_RUNNABLE, idle, about(r, ns * 0.03), requests / 2 + 1);
	model_sleeps(t, &syncing, disk, about(r, ns * 0.02), 1);
	plant_trouble(r, t, SECOND / 2);
	model_sleeps(t, &polling, network, end_ns - t->now_ns - g_rand_int_range(r->random, 0, 1000000),
		     requests / 2 + 1);
	if (s->duty > 1 || g_rand_int_range(r->random, 0, 4))
		model_fall_asleep(t, &polling);
	else
		model_compute(t, end_ns - t->now_ns, NULL);
}

/* Returns whether the thread is in its long sync. */
static bool hang(struct run *r, struct model_thread *t)
{
	bool hung = r->second && is_planted(r, PLANT_HANG, r->second - 1);
	bool hangs = is_planted(r, PLANT_HANG, r->second);

	if (hung != hangs && model_is_asleep(t))
		model_wake(t, hung ? disk : network, r->start_ns);
	if (hangs && !hung)
		model_fall_asleep(t, &syncing);
	if (hung && !hangs)
		model_fall_asleep(t, &polling);
	return hangs;
}

static void save(struct run *r, struct model_thread *parent)
{
	if (!is_planted(r, PLANT_FORK, r->second)) {
		g_clear_pointer(&r->saver, model_exit);
		return;
	}
	if (!r->saver) {
		if (model_is_asleep(parent))
			model_wake(parent, network, r->start_ns);
		model_calls(parent, SYS_CLONE, SECOND / 25, 1);
		r->saver = model_spawn("saver", r->next_pid, r->next_pid, SERVER_PID, parent->now_ns);
		r->next_pid++;
	}
	model_calls(r->saver, SYS_WRITE, SECOND / 5, 1000);
	model_compute(r->saver, r->start_ns + SECOND - r->saver->now_ns, r->service->sample ? "dump" : NULL);
}

static void run_children(struct run *r)
{
	uint64_t life_ns = SECOND / MAX(r->service->children, 1);

	for (unsigned int i = 0; i < r->service->children; i++) {
		g_autofree char *name = g_strdup_printf("job%u", r->next_pid % r->service->programs);
		g_autofree char *file = g_strdup_printf("/var/spool/%u", r->next_pid % 5000);
		struct model_sleep reading = { SYS_READ, KTAU_WAIT_DISK, g_intern_string(file), "load" };
		struct model_thread *child = model_spawn(g_intern_string(name), r->next_pid, r->next_pid,
							 SHELL_PID, r->shell->now_ns);
		struct model_who who = { KTAU_CULPRIT_TASK, r->next_pid++, "job" };

		model_lose(child, KTAU_EV_RUNNABLE, (struct model_who){ KTAU_CULPRIT_TASK, SHELL_PID, "shell" },
			   about(r, life_ns / 20.0), 1);
		model_calls(child, KTAU_EV_FAULT, about(r, life_ns / 10.0), 90);
		model_calls(child, SYS_WRITE, about(r, life_ns / 10.0), 5);
		model_sleeps(child, &reading, disk, about(r, life_ns / 10.0), 2);
		model_compute(child, r->shell->now_ns + life_ns - child->now_ns, NULL);
		model_exit(child);
		model_sleeps(r->shell, &reaping, who, life_ns, 1);
	}
	if (r->shell)
		model_compute(r->shell, r->start_ns + SECOND - r->shell->now_ns, NULL);
}

static void run_second(struct run *r)
{
	const struct service *s = r->service;

	run_children(r);
	if (s->nr_threads)
		save(r, r->threads[0]);
	for (unsigned int i = 0; i < s->nr_threads; i++) {
		struct model_thread *t = r->threads[i];

		if ((i || !hang(r, t)) &&
		    (!model_is_asleep(t) || s->duty == 1 || !g_rand_int_range(r->random, 0, s->duty)))
			work(r, t);
	}
}

uint64_t service_run(const struct service *s)
{
	struct model_thread **threads = g_new(struct model_thread *, s->nr_threads + 1);
	g_autoptr(GRand) random = g_rand_new_with_seed(s->seed);
	struct run r = { s, random, 0, MODEL_START_NS, threads, .next_pid = FIRST_CHILD };
	bool goes_on = true;

	for (unsigned int i = 0; i < s->nr_threads; i++) {
		threads[i] = model_spawn("server", SERVER_PID, SERVER_PID + i, 1, r.start_ns);
		model_fall_asleep(threads[i], &polling);
	}
	if (s->children)
		r.shell = model_spawn("shell", SHELL_PID, SHELL_PID, 1, r.start_ns);
	for (; r.second < s->seconds && goes_on; r.second++) {
		run_second(&r);
		r.start_ns += SECOND;
		model_tick(r.start_ns);
		goes_on = !s->after_second || s->after_second(r.second);
	}
	g_free(threads);
	return r.start_ns;
}
