/* SPDX-License-Identifier: MIT */
/* KTAU's own cost, summed over threads. */
#ifndef KTAU_ANALYSIS_COST_H
#define KTAU_ANALYSIS_COST_H

#include "reader/profile.h"

struct cost {
	uint64_t ns;
	uint64_t own_ns;	/* of that, setting up and writing */
	uint64_t collector_ns;	/* of that, waiting for a CPU that the collector had */
};

/* Start with zeros, add each thread's profile, and finish. */
void cost_add(struct cost *cost, const struct rd_profile *profile);
void cost_finish(struct cost *cost, const struct rd_recording *rec);

#endif /* KTAU_ANALYSIS_COST_H */
