// SPDX-License-Identifier: GPL-2.0
#include <string.h>

#include <glib.h>

#include "simulation.h"
#include "base/hash.h"

#define COLLECTIVE_NS	(10 * US)
#define TROUBLED	2	/* the rank */

/* One rank's step. All noise within the collective is preemption. */
struct step_times {
	uint64_t work_ns;
	uint64_t noise_ns[REC_NOISE_MAX];
	uint64_t delay_all_ns;	/* within the collective, before the others may go */
	uint64_t late_exit_ns;	/* within it, after they have gone */
	uint64_t worker_ns;	/* of @work_ns, spent spinning for a thread that is preempted */
	bool relays;		/* it waits for the slowest rank before the collective */
};

struct place {
	unsigned int rank, step;
	bool troubled;		/* this rank, unless the trouble is switched off */
	bool trouble;		/* is not switched off */
};

static void neighbour(struct step_times *times, struct place at)
{
	if (at.troubled && at.step % 4 == 0)
		times->noise_ns[REC_NOISE_PREEMPTED] = 3 * MS;
}

static void relayed(struct step_times *times, struct place at)
{
	neighbour(times, at);
	times->relays = true;
}

static void once(struct step_times *times, struct place at)
{
	if (at.troubled && at.step == 777)
		times->noise_ns[REC_NOISE_CALLS] = 2 * SECOND;
}

/* Rank 0's extra work hides the first millisecond. */
static void partly_hidden(struct step_times *times, struct place at)
{
	times->work_ns += at.rank ? 0 : MS;
	times->noise_ns[REC_NOISE_FAULT] = at.troubled ? 1500 * US : 0;
}

static void hidden(struct step_times *times, struct place at)
{
	times->work_ns += at.rank ? 0 : MS;
	times->noise_ns[REC_NOISE_PREEMPTED] = at.troubled ? 900 * US : 0;
	times->late_exit_ns = at.troubled ? 50 * US : 0;
}

static void imbalance(struct step_times *times, struct place at)
{
	times->work_ns += at.troubled ? MS : 0;
	times->noise_ns[REC_NOISE_FAULT] = times->work_ns / 5;
}

/* All ranks have the same work, which takes up to half as long again by chance. */
static void jitter(struct step_times *times, struct place at)
{
	times->work_ns += hash_mix(hash_mix(at.step + 1) + at.rank) % (MS / 2);
}

static void jitter_and_imbalance(struct step_times *times, struct place at)
{
	jitter(times, at);
	times->work_ns += at.troubled ? 200 * US : 0;
}

static void alternating(struct step_times *times, struct place at)
{
	times->work_ns += at.trouble && at.step % 2 == at.rank ? 2 * MS : 0;
}

static void serial_phase(struct step_times *times, struct place at)
{
	times->work_ns += at.troubled && !at.step ? SECOND : 0;
}

static void worker(struct step_times *times, struct place at)
{
	times->worker_ns = at.troubled ? MS : 0;
	times->work_ns += times->worker_ns;
}

/* Ranks 2 and 3 are interrupted in the same steps. */
static void pair(struct step_times *times, struct place at)
{
	times->work_ns = MS;
	times->noise_ns[REC_NOISE_IRQ] = at.trouble && at.rank >= TROUBLED ? MS : 0;
}

/* The others meet ticks while they wait for it. */
static void relayed_ticks(struct step_times *times, struct place at)
{
	relayed(times, at);
	if (at.trouble && !at.troubled && at.step % 4 == 0)
		times->noise_ns[REC_NOISE_IRQ] = 600 * US;
}

static void delays_all(struct step_times *times, struct place at)
{
	times->delay_all_ns = at.troubled && at.step % 2 ? 2 * MS : 0;
}

static void late_exit(struct step_times *times, struct place at)
{
	times->late_exit_ns = at.troubled && at.step % 2 == 0 ? 2 * MS : 0;
}

static void everywhere(struct step_times *times, struct place at)
{
	if (at.trouble && at.step % 2)
		times->noise_ns[REC_NOISE_IRQ] = MS;
}

static const struct scenario {
	const char *name;
	void (*plant)(struct step_times *times, struct place at);
} scenarios[] = {
	{ "neighbour", neighbour }, { "relayed", relayed }, { "once", once },
	{ "partly-hidden", partly_hidden }, { "hidden", hidden }, { "imbalance", imbalance },
	{ "delays-all", delays_all }, { "late-exit", late_exit }, { "everywhere", everywhere },
	{ "relayed-ticks", relayed_ticks }, { "jitter", jitter },
	{ "jitter-and-imbalance", jitter_and_imbalance }, { "alternating", alternating },
	{ "serial-phase", serial_phase }, { "pair", pair }, { "worker", worker },
};

static struct step_times times_of(const struct simulation *sim, unsigned int rank,
				       unsigned int step, bool trouble)
{
	struct step_times times = {
		.work_ns = MS + hash_mix((uint64_t)rank << 32 | step) % (4 * US),
	};

	sim->scenario->plant(&times,
			     (struct place){ rank, step, trouble && rank == TROUBLED, trouble });
	return times;
}

static uint64_t busy_ns(const struct step_times *times)
{
	uint64_t ns = times->work_ns;

	for (int i = 0; i < REC_NOISE_MAX; i++)
		ns += times->noise_ns[i];
	return ns;
}

static uint64_t run(struct simulation *sim, bool trouble)
{
	uint64_t *late_exit_ns = g_new0(uint64_t, sim->nr_ranks);
	uint64_t now_ns = SIMULATION_START_NS;

	for (unsigned int step = 0; step < sim->nr_steps; step++) {
		uint64_t longest_ns = 0, delay_all_ns = 0;

		for (unsigned int rank = 0; rank < sim->nr_ranks; rank++) {
			struct step_times times = times_of(sim, rank, step, trouble);

			longest_ns = MAX(longest_ns, late_exit_ns[rank] + busy_ns(&times));
			delay_all_ns = MAX(delay_all_ns, times.delay_all_ns);
			late_exit_ns[rank] = times.late_exit_ns;
		}
		now_ns += longest_ns + delay_all_ns + COLLECTIVE_NS;
		sim->release_ns[step] = now_ns;
	}
	g_free(late_exit_ns);
	return now_ns;
}

uint64_t simulation_run(struct simulation *sim, const char *scenario)
{
	uint64_t quiet_ns;

	for (size_t i = 0; i < G_N_ELEMENTS(scenarios); i++)
		if (!strcmp(scenarios[i].name, scenario))
			sim->scenario = &scenarios[i];
	g_assert(sim->scenario);
	sim->release_ns = g_new(uint64_t, sim->nr_steps);
	quiet_ns = run(sim, false);
	return run(sim, true) - quiet_ns;
}

uint64_t simulation_clock(unsigned int rank, uint64_t true_ns)
{
	return rank / 2 % 2 ? true_ns + 10 * SECOND + true_ns / 20000 : true_ns;
}

void simulation_history(const struct simulation *sim, unsigned int rank, struct history *history)
{
	uint64_t now_ns = SIMULATION_START_NS, carried_ns = 0;

	*history = (struct history){ .start_ns = simulation_clock(rank, now_ns) };
	g_assert(reservoir_init(&history->steps, reservoir_room(REC_SAMPLE_STEPS, sim->nr_ranks)));
	for (unsigned int step = 0; step < sim->nr_steps; step++) {
		struct step_times times = times_of(sim, rank, step, true);
		uint64_t ready_ns = now_ns + busy_ns(&times), release_ns = sim->release_ns[step];
		uint64_t enter_ns = times.relays ? release_ns - COLLECTIVE_NS + US * !rank : ready_ns;
		struct rec_arrival *kept, arrival = {
			.id = step,
			.start_ns = simulation_clock(rank, now_ns),
			.enter_ns = simulation_clock(rank, enter_ns),
			.exit_ns = simulation_clock(rank, release_ns + times.late_exit_ns),
			.ranks = sim->nr_ranks,
			.flags = REC_ARRIVAL_SYNCHRONIZES,
			.waited_ns = enter_ns - ready_ns,
			.during_ns[REC_NOISE_PREEMPTED] = times.delay_all_ns + times.late_exit_ns,
			.carried_ns[REC_NOISE_PREEMPTED] = carried_ns,
		};

		for (int i = 0; i < REC_NOISE_MAX; i++) {
			arrival.before_ns[i] = times.noise_ns[i];
			history->noise_ns[i] += times.noise_ns[i];
		}
		kept = reservoir_offer(&history->steps, step, arrival.exit_ns - arrival.start_ns);
		if (kept)
			*kept = arrival;
		history->worker_ns += times.worker_ns;
		history->inside_ns += arrival.exit_ns - arrival.enter_ns;
		history->end_ns = arrival.exit_ns;
		now_ns = release_ns + times.late_exit_ns;
		carried_ns = times.delay_all_ns + times.late_exit_ns;
	}
}
