/* SPDX-License-Identifier: MIT */
#ifndef KTAU_COLLECTOR_INTERNAL_H
#define KTAU_COLLECTOR_INTERNAL_H

#include "collector/collector.h"

/* collector.c */
void collector_drain_watch(struct collector *collector);
/* As intervals_make_room(), where threads may have ended since the last round. */
void collector_make_room(struct collector *collector);

/* intervals.c */
void intervals_start(struct collector *collector);
void intervals_close(struct collector *collector);
/* Call this between chunks, wherever many may be written. */
void intervals_make_room(struct collector *collector);
/* All threads have ended. */
void intervals_finish(struct collector *collector);

#endif /* KTAU_COLLECTOR_INTERNAL_H */
