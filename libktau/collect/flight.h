/* SPDX-License-Identifier: MIT */
/* The flight recorder, for drain.c, which holds the writer's lock around each call. */
#ifndef KTAU_COLLECT_FLIGHT_H
#define KTAU_COLLECT_FLIGHT_H

#include "watch.h"

/* Hold back the slices of a KTAU_MSG_SLICES. */
void ktau_flight_hold(struct rec_drain *drain, const struct ktau_msg *slices);

/* The container's thread uses regions. @units are its next trace records, if any. */
void ktau_flight_observe(struct rec_drain *drain, uint64_t container,
			 const struct rec_record *units, size_t count);

/* No more slices will come from the container. */
void ktau_flight_end(struct rec_drain *drain, uint64_t container);

/* With @all, every thread counts as ended. */
void ktau_flight_filter(struct rec_drain *drain, bool all);

#endif /* KTAU_COLLECT_FLIGHT_H */
