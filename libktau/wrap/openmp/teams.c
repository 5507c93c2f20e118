// SPDX-License-Identifier: MIT
/*
 * How unequal the threads of a team are. Each counts its own work and its stolen time between two
 * barriers. The primary thread then compares them, and samples the figures of format/openmp.h.
 */
#include <stdio.h>

#include "openmp.h"

#define CLEAR_GAIN	0.1

/* Sums and extremes over the threads. A demand is work and stolen time together. */
struct comparison {
	uint64_t start_ns;	/* the earliest */
	double work_ns, cpu_ns, demand_ns;
	double most_work_ns, least_work_ns;
	double most_demand_ns, least_demand_ns;
	unsigned int busiest, lightest, slowest;
};

ktau_quantity_t figure_quantity(enum omp_figure figure, unsigned int number)
{
	unsigned int flags = KTAU_UNTRACED | (figure < OMP_RELEASED ? KTAU_BY_REGION : 0);
	char name[64];

	snprintf(name, sizeof(name), OMP_QUANTITY_PREFIX "%s %u", omp_figure_name(figure), number);
	return ktau_quantity(name, flags);
}

static void sample(enum omp_figure figure, unsigned int number, double value)
{
	static ktau_quantity_t quantities[OMP_MAX_TEAM][OMP_RELEASED];
	ktau_quantity_t *quantity = &quantities[number][figure];

	if (caa_unlikely(!uatomic_read(quantity)))
		uatomic_set(quantity, figure_quantity(figure, number));
	ktau_sample(uatomic_read(quantity), value);
}

static struct phase *current_phase(struct seat *seat)
{
	return &seat->phases[seat->phase_number % 2];
}

/* Without the module a delay is seen late, and may be that of an earlier stretch. */
static uint64_t part_of(uint64_t whole_ns, uint64_t now_ns, uint64_t before_ns)
{
	return now_ns > before_ns ? caa_min(now_ns - before_ns, whole_ns) : 0;
}

/* Add the stretch that ends now to the phase. Returns its stolen time. */
static uint64_t account(struct seat *seat)
{
	struct phase *phase = current_phase(seat);
	struct ktau_delays delays;
	uint64_t now = delays_read(&delays), ns = part_of(UINT64_MAX, now, seat->since_ns);
	uint64_t stolen_ns = part_of(ns, delays.stolen_ns, seat->delays.stolen_ns);

	if (!seat->waits) {
		phase->stolen_ns += stolen_ns;
		phase->work_ns += ns - stolen_ns;
		phase->blocked_ns += part_of(ns - stolen_ns, delays.blocked_ns,
					     seat->delays.blocked_ns);
	}
	seat->since_ns = now;
	seat->delays = delays;
	return stolen_ns;
}

void seat_set_waiting(struct seat *seat, bool waits)
{
	if (seat->waits == waits)
		return;
	account(seat);
	seat->waits = waits;
}

void seat_depart(struct seat *seat)
{
	uint64_t stolen_ns = account(seat);

	seat->waits = false;
	seat->phase_number++;
	*current_phase(seat) = (struct phase){
		.start_ns = seat->since_ns, .stolen_before_ns = stolen_ns,
	};
}

void seat_start(struct seat *seat)
{
	seat->waits = true;
	seat->phase_number = 0;
	seat->phases[0].number = 0;
	seat_depart(seat);
}

void seat_arrive(struct seat *seat)
{
	seat_set_waiting(seat, true);
	/* This pairs with the acquire in phase_of(). */
	store_release(&current_phase(seat)->number, seat->phase_number);
}

/* NULL if the thread did not come to this barrier, as after a cancellation. */
static const struct phase *phase_of(const struct team *team, unsigned int number)
{
	const struct seat *seat = load_acquire(&team->seats[number]);
	const struct phase *phase = seat ? &seat->phases[team->seat.phase_number % 2] : NULL;

	return phase && load_acquire(&phase->number) == team->seat.phase_number ? phase : NULL;
}

/* Time that was stolen from a waiting thread counts only as far as it made it start late. */
static uint64_t stolen_from(const struct phase *phase, const struct comparison *c)
{
	return phase->stolen_ns + caa_min(phase->stolen_before_ns, phase->start_ns - c->start_ns);
}

static void add_thread(struct comparison *c, unsigned int number, const struct phase *phase)
{
	double work_ns = phase->work_ns, demand_ns = work_ns + stolen_from(phase, c);

	c->work_ns += work_ns;
	c->cpu_ns += work_ns - phase->blocked_ns;
	c->demand_ns += demand_ns;
	if (!number || work_ns > c->most_work_ns) {
		c->most_work_ns = work_ns;
		c->busiest = number;
	}
	if (!number || work_ns < c->least_work_ns) {
		c->least_work_ns = work_ns;
		c->lightest = number;
	}
	if (!number || demand_ns > c->most_demand_ns) {
		c->most_demand_ns = demand_ns;
		c->slowest = number;
	}
	if (!number || demand_ns < c->least_demand_ns)
		c->least_demand_ns = demand_ns;
}

/*
 * Equal shares take the mean, unless there are too few CPUs for that. Where tasks or a dynamic
 * schedule gave more work to a thread that had more time, nobody waited, and there is no gain.
 */
static double balancing_gain(const struct team *team, const struct comparison *c)
{
	double balanced_ns = caa_max(c->work_ns / team->size, c->cpu_ns / team->nr_cpus);
	double gain_ns = caa_min(c->most_work_ns - balanced_ns,
				 c->most_demand_ns - c->demand_ns / team->size);

	return caa_max(gain_ns, 0);
}

static void sample_phase(const struct team *team, const struct comparison *c)
{
	double gain_ns = balancing_gain(team, c), mean_ns = c->work_ns / team->size;
	double delay_ns = c->most_demand_ns - caa_max(c->most_work_ns, c->least_demand_ns);

	sample(OMP_LENGTH, 0, c->most_demand_ns);
	sample(OMP_WORK, 0, mean_ns);
	sample(OMP_GAIN, 0, gain_ns);
	if (gain_ns > CLEAR_GAIN * c->most_work_ns)
		sample(OMP_CLEAR_GAIN, 0, gain_ns);
	if (delay_ns > 0)
		sample(OMP_DELAY, c->slowest, delay_ns);
	for (unsigned int i = 0; i < team->size; i++) {
		const struct seat *seat = team->seats[i];
		const struct phase *phase = &seat->phases[team->seat.phase_number % 2];
		uint64_t stolen_ns = stolen_from(phase, c);

		sample(OMP_EXTRA, i, phase->work_ns - mean_ns);
		if (stolen_ns)
			sample(OMP_STOLEN, i, stolen_ns);
		if (i == c->busiest || i == c->lightest || i == c->slowest)
			sample(OMP_TID, i, seat->tid);
	}
}

void team_compare(const struct team *team)
{
	struct comparison c = { .start_ns = UINT64_MAX };

	if (team->size < 2 || team->size > team->room)
		return;
	for (unsigned int i = 0; i < team->size; i++) {
		const struct phase *phase = phase_of(team, i);

		if (!phase)
			return;
		c.start_ns = caa_min(c.start_ns, phase->start_ns);
	}
	for (unsigned int i = 0; i < team->size; i++)
		add_thread(&c, i, &team->seats[i]->phases[team->seat.phase_number % 2]);
	sample_phase(team, &c);
}

/* Only a store takes a line from another CPU. These change nothing, since no worker has left yet. */
void team_prefetch(const struct team *team)
{
	for (unsigned int i = 1; i < caa_min(team->size, team->room); i++) {
		struct seat *seat = load_acquire(&team->seats[i]);

		if (!seat)
			continue;
		uatomic_set(&team->seats[i], seat);
		uatomic_set(&seat->released_ns, SEAT_TAKEN);
	}
}

void team_release(struct team *team)
{
	uint64_t now = caa_max(ktau_now(), (uint64_t)SEAT_ABANDONED + 1);

	for (unsigned int i = 1; i < caa_min(team->size, team->room); i++) {
		struct seat *seat = load_acquire(&team->seats[i]);

		if (!seat)
			continue;
		team->seats[i] = NULL;
		ktau_sample(seat->released, now);
		if (uatomic_xchg(&seat->released_ns, now) == SEAT_ABANDONED)
			thread_free_seat(seat);
	}
}
