/* SPDX-License-Identifier: MIT */
#ifndef KTAU_LOSSES_H
#define KTAU_LOSSES_H

#include <linux/ktau.h>

/* The key in "lost" for an enum ktau_loss. A newer module may count causes that have none here. */
static inline const char *ktau_loss_name(unsigned int cause)
{
	static const char *const names[KTAU_LOST_MAX] = {
		[KTAU_LOST_THREADS] = "threads",
		[KTAU_LOST_TOTALS] = "totals",
		[KTAU_LOST_PROBES] = "probes",
		[KTAU_LOST_DEPTH] = "depth",
		[KTAU_LOST_EXITS] = "exits",
		[KTAU_LOST_PATHS] = "paths",
		[KTAU_LOST_CULPRITS] = "culprits",
		[KTAU_LOST_SLICES] = "slices",
		[KTAU_LOST_WAITS] = "waits",
		[KTAU_LOST_STACKS] = "stacks",
		[KTAU_LOST_LATENCIES] = "latencies",
	};

	return cause < KTAU_LOST_MAX && names[cause] ? names[cause] : "other";
}

#endif /* KTAU_LOSSES_H */
