/* SPDX-License-Identifier: MIT */
/* The watch that the program records with. Call these functions in own work. */
#ifndef KTAU_TRACER_WATCH_OPEN_H
#define KTAU_TRACER_WATCH_OPEN_H

#include <linux/ktau.h>

/*
 * Join an ancestor's watch or make one, and describe it in ktau_config. A failure is noted there.
 */
void ktau_watch_start(void);

/* Returns a device that has joined the watch, or a negative errno value. */
int ktau_watch_open(void);

/* The same, but never a copy of the one in held.h. */
int ktau_watch_open_anew(void);

/* Map this thread's control page, unless that is done. */
int ktau_watch_map_hints(int fd);

/* Keep the watch alive until this process exits or execs. */
void ktau_watch_pin(int fd);

#endif /* KTAU_TRACER_WATCH_OPEN_H */
