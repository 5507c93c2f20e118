/* SPDX-License-Identifier: MIT */
/* By how much a figure of two recordings may differ by chance, as their intervals tell. */
#ifndef KTAU_ANALYSIS_NOISE_H
#define KTAU_ANALYSIS_NOISE_H

#include "reader/intervals.h"

/* Fewer intervals tell nothing. */
#define NOISE_LEAST_INTERVALS	8
#define NOISE_SLOTS		64

/* The chosen intervals of one recording, with equally many in each slot but the last. */
struct noise_slots {
	unsigned int first;		/* interval */
	unsigned int per_slot;
	unsigned int count;
	double seconds[NOISE_SLOTS];
};

/* A figure's time in each slot, before and after. Start with zeros. */
struct noise_series {
	double ns[2][NOISE_SLOTS];
};

void noise_slots_init(struct noise_slots *slots, struct rd_recording *rec);

static inline unsigned int noise_slot_of(const struct noise_slots *slots, unsigned int interval)
{
	return (interval - slots->first) / slots->per_slot;
}

/* Whether either of the two @slots has enough intervals. The other is then taken to vary as it does. */
bool noise_is_known(const struct noise_slots slots[2]);

/* For two watches of a service, in nanoseconds a second. NAN if it is not known. */
double noise_of_rates(const struct noise_slots slots[2], const struct noise_series *series);
/* For two runs of a job, in nanoseconds; likewise. */
double noise_of_totals(const struct noise_slots slots[2], const struct noise_series *series);

/* No figure is steadier than this share of itself. */
#define NOISE_FLOOR	0.01

#endif /* KTAU_ANALYSIS_NOISE_H */
