// SPDX-License-Identifier: GPL-2.0
/*
 * usage: generate DIR SCENARIO RANKS STEPS [OFFSETS [NAME]]
 *
 * Write the recording of a simulated job, and print "slowdown NS": what its trouble truly cost.
 * Each rank measured its clock OFFSETS times (2). NAME starts the names of hosts, regions, the
 * program and the culprit.
 */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <glib.h>

#include "report/mock_chunk.h"
#include "simulation.h"

#define NR_EVENTS	400
#define CULPRIT_CELL	NR_EVENTS
#define NR_REGIONS	20	/* the collective, the work, and tiny ones */
#define COLLECTIVE	1
#define WORK		2
#define TINY_NS		(10 * US)

static const uint32_t cells[REC_NOISE_MAX] = {
	[REC_NOISE_PREEMPTED] = KTAU_EV_PREEMPTED, [REC_NOISE_IRQ] = KTAU_EV_IRQ,
	[REC_NOISE_SOFTIRQ] = KTAU_EV_SOFTIRQ, [REC_NOISE_FAULT] = KTAU_EV_FAULT,
	[REC_NOISE_BLOCKED] = KTAU_EV_BLOCKED, [REC_NOISE_RUNNABLE] = KTAU_EV_RUNNABLE,
	[REC_NOISE_CALLS] = KTAU_EV_FIRST_SYSCALL,
};

static struct simulation sim;
static const char *prefix = "";

/* The rank being written. It has one id, for its watch, process, profile and container. */
static struct history history;
static unsigned int rank;
static uint64_t id;
static FILE *file;

/* These add to the table @member of the chunk whose fixed part is @fixed. */
#define row(fixed, member, type, ...) \
	append_rows(sizeof(fixed), &(fixed).member, &(type) { __VA_ARGS__ }, 1, sizeof(type))
#define text(fixed, member, ...) \
	append_text(sizeof(fixed), &(fixed).member, g_strdup_printf(__VA_ARGS__))

static void append_text(size_t fixed_size, struct ktau_array *array, char *owned)
{
	append_rows(fixed_size, array, owned, strlen(owned) + 1, 1);
	g_free(owned);
}

static void write_source(void)
{
	struct rec_clock clock = { .time_ns = history.start_ns, .realtime_ns = history.start_ns };
	struct rec_source source = {};

	text(source, host, "%snode%u", prefix, rank / 2);
	text(source, boot, "boot%u", rank / 2);
	text(source, command, "%sgenerated, not measured", prefix);
	put_chunk(file, REC_SOURCE, 0, &source, sizeof(source));
	put_chunk(file, REC_CLOCK, id, &clock, sizeof(clock));
}

static void write_watch(void)
{
	static const char *const names[] = {
		"user", "blocked", "runnable", "preempted", "irq", "softirq", "fault", "syscall",
		"schedule", "kernel", "sys_fsync",
	};
	struct rec_watch watch = { .nr_fixed = NR_EVENTS, .nr_events = NR_EVENTS };

	watch.nr_cells = CULPRIT_CELL + 1;
	for (unsigned int i = 0; i < NR_EVENTS; i++) {
		if (i < G_N_ELEMENTS(names))
			text(watch, names, "%s", names[i]);
		else
			text(watch, names, "sys_other%u", i);
	}
	put_chunk(file, REC_WATCH, id, &watch, sizeof(watch));
}

static void write_process(void)
{
	struct rec_process process = {
		.watch = id, .pid = 100 + rank, .state = REC_PROCESS_EXITED, .rank = rank,
	};

	text(process, program, "%sgenerated", prefix);
	text(process, regions, "MPI_Allreduce");
	text(process, regions, "%swork", prefix);
	for (unsigned int region = WORK + 1; region <= NR_REGIONS; region++)
		text(process, regions, "tiny%u", region);
	put_chunk(file, REC_PROCESS, id, &process, sizeof(process));
}

static void write_snapshot(void)
{
	struct ktau_thread thread = {
		.watch = id, .start_ns = history.start_ns, .end_ns = history.end_ns,
		.pid = 100 + rank, .tid = 100 + rank, .state = KTAU_THREAD_EXITED, .comm = "generated",
	};
	struct ktau_culprit_row culprit = {
		.cell = CULPRIT_CELL, .event = KTAU_EV_PREEMPTED, .kind = KTAU_CULPRIT_TASK, .id = 7,
		.calls = 1, .excl_ns = history.noise_ns[REC_NOISE_PREEMPTED],
	};
	uint64_t user_ns = history.end_ns - history.start_ns;

	for (int i = 0; i < REC_NOISE_MAX; i++) {
		uint64_t ns = history.noise_ns[i];

		row(thread, events, struct ktau_event_row, cells[i], 0, !!ns, ns, ns);
		user_ns -= ns;
	}
	row(thread, events, struct ktau_event_row, KTAU_EV_USER, 0, 0, user_ns, user_ns);
	g_snprintf(culprit.name, sizeof(culprit.name), "%.20shog", prefix);
	thread.culprits = ROWS(thread, &culprit, 1);
	put_chunk(file, REC_KERNEL_THREAD, id, &thread, sizeof(thread));
}

static void write_worker(void)
{
	struct ktau_thread thread = {
		.watch = id, .start_ns = history.start_ns, .end_ns = history.end_ns,
		.pid = 100 + rank, .tid = 100000 + rank, .state = KTAU_THREAD_EXITED, .comm = "worker",
	};
	uint64_t ns = history.worker_ns, user_ns = history.end_ns - history.start_ns - ns;

	row(thread, events, struct ktau_event_row, KTAU_EV_PREEMPTED, 0, 1, ns, ns);
	row(thread, events, struct ktau_event_row, KTAU_EV_USER, 0, 0, user_ns, user_ns);
	put_chunk(file, REC_KERNEL_THREAD, id << 32, &thread, sizeof(thread));
}

static uint64_t self_ns(unsigned int region)
{
	if (region == WORK)
		return history.end_ns - history.start_ns - history.inside_ns -
		       (NR_REGIONS - WORK) * TINY_NS;
	return region == COLLECTIVE ? history.inside_ns : region ? TINY_NS : 0;
}

static void add_latencies(struct rec_profile *profile)
{
	for (unsigned int region = 1; region <= NR_REGIONS; region++)
		row(*profile, spans, struct rec_span, .region = region,
		    .min_ns = self_ns(region) / sim.nr_steps,
		    .max_ns = self_ns(region) / sim.nr_steps + 10 * US);
	for (unsigned int i = 0; i < 10 * NR_REGIONS; i++)
		row(*profile, buckets, struct rec_bucket, .region = i / 10 + 1, .width_ns = US,
		    .from_ns = (self_ns(i / 10 + 1) / sim.nr_steps / US + i % 10) * US,
		    .count = sim.nr_steps / 10);
	for (unsigned int i = 0; i < 10 * NR_REGIONS; i++)
		row(*profile, slow, struct rec_slow, .region = i / 10 + 1, .index = i % 10,
		    .start_ns = history.start_ns,
		    .incl_ns = self_ns(i / 10 + 1) / sim.nr_steps + 10 * US);
}

static void write_profile(void)
{
	uint64_t hog_ns = history.noise_ns[REC_NOISE_PREEMPTED];
	struct rec_profile profile = {
		.process = id, .container = id, .start_ns = history.start_ns, .end_ns = history.end_ns,
		.tid = 100 + rank, .comm = "generated",
	};

	for (unsigned int region = 0; region <= NR_REGIONS; region++)
		row(profile, nodes, struct rec_node, 0, region, region ? sim.nr_steps : 0,
		    self_ns(region));
	for (int i = 0; i < REC_NOISE_MAX; i++)
		row(profile, rows, struct rec_row, WORK, cells[i], !!history.noise_ns[i],
		    history.noise_ns[i], history.noise_ns[i]);
	row(profile, rows, struct rec_row, WORK, CULPRIT_CELL, 1, 0, hog_ns);
	add_latencies(&profile);
	put_chunk(file, REC_PROFILE, id, &profile, sizeof(profile));
}

static void write_offset(uint64_t true_ns)
{
	uint64_t own_ns = simulation_clock(rank, true_ns);
	struct rec_offset offset = { own_ns, true_ns - own_ns, rank < 2 ? 0 : US };

	put_blob(file, id, id, REC_BLOB_OFFSET, &offset, sizeof(offset));
}

static void write_arrivals(void)
{
	struct rec_arrivals all = {
		.start_ns = history.start_ns, .end_ns = history.end_ns, .ranks = sim.nr_ranks,
		.samples[REC_SAMPLE_STEPS] = { history.steps.seen, history.steps.threshold },
	};
	static const char name[REC_CALL_NAME_MAX] = "MPI_Allreduce";

	all.names = ROWS(all, &name, 1);
	row(all, cells, struct rec_noise_cell, .cell = CULPRIT_CELL, .excl_ns = 1);
	row(all, cells, struct rec_noise_cell, .cell = KTAU_EV_FIRST_SYSCALL, .excl_ns = 1);
	all.samples[REC_SAMPLE_STEPS].arrivals =
		ROWS(all, history.steps.arrivals, history.steps.count);
	put_blob(file, id, id, REC_BLOB_ARRIVALS, &all, sizeof(all));
}

static void write_rank(const char *directory, int nr_offsets)
{
	file = open_recording(directory, rank);
	id = 1 + rank;
	simulation_history(&sim, rank, &history);
	write_source();
	write_watch();
	write_profile();
	write_process();
	write_snapshot();
	if (history.worker_ns)
		write_worker();
	for (int i = 0; i < nr_offsets; i++)
		write_offset(i ? sim.release_ns[sim.nr_steps - 1] : SIMULATION_START_NS);
	write_arrivals();
	close_recording(file, id);
	reservoir_free(&history.steps);
}

int main(int argc, char **argv)
{
	g_assert(argc >= 5 && !g_mkdir_with_parents(argv[1], 0777));
	sim.nr_ranks = atoi(argv[3]);
	sim.nr_steps = atoi(argv[4]);
	if (argc > 6)
		prefix = argv[6];
	printf("slowdown %" PRIu64 "\n", simulation_run(&sim, argv[2]));
	for (rank = 0; rank < sim.nr_ranks; rank++)
		write_rank(argv[1], argc > 5 ? atoi(argv[5]) : 2);
	return 0;
}
