/* SPDX-License-Identifier: GPL-2.0 */
/* A job that never ran: ranks take steps of work, each ending in a collective. */
#ifndef SELFTESTS_SIMULATION_H
#define SELFTESTS_SIMULATION_H

#include <stdbool.h>

#include "wrap/mpi/reservoir.h"

#define US	1000ULL
#define MS	(1000 * US)
#define SECOND	(1000 * MS)

#define SIMULATION_START_NS	(100 * SECOND)

struct simulation {
	const struct scenario *scenario;
	unsigned int nr_ranks;
	unsigned int nr_steps;
	uint64_t *release_ns;	/* by step: when its collective lets the ranks go */
};

/* What one rank went through. Times are on its own clock. */
struct history {
	struct reservoir steps;
	uint64_t start_ns, end_ns;
	uint64_t inside_ns;	/* the collectives */
	uint64_t noise_ns[REC_NOISE_MAX];	/* outside them */
	uint64_t worker_ns;	/* that a second thread was preempted */
};

/* Run the named scenario, and return how much longer it took than without its trouble. */
uint64_t simulation_run(struct simulation *sim, const char *scenario);
void simulation_history(const struct simulation *sim, unsigned int rank, struct history *history);

/* Two ranks share a node. The clocks of every second node are 10 s ahead, and gain 50 ppm. */
uint64_t simulation_clock(unsigned int rank, uint64_t true_ns);

#endif /* SELFTESTS_SIMULATION_H */
