/* SPDX-License-Identifier: MIT */
/*
 * The library opens its file and the device only for a moment, by path. A program that gives up
 * privileges or enters a sandbox may make that impossible, so from then on both are held open.
 *
 * They lie at numbers that the program does not use, and are closed at an exec. Take, move and
 * release them in own work, under the process's lock. A forked child inherits them.
 */
#ifndef KTAU_TRACER_HELD_H
#define KTAU_TRACER_HELD_H

#include <stdbool.h>

enum held_kind {
	HELD_FILE,
	HELD_DEVICE,
	HELD_KINDS,
};

/* Hold a copy of @fd, and close that. It may be negative. */
void ktau_held_take(enum held_kind kind, int fd);
void ktau_held_release(enum held_kind kind);

/* The descriptor, or -1 if there is none or the program has closed it unseen. */
int ktau_held_get(enum held_kind kind);

/* A cheap test, which any thread may make at any time. */
bool ktau_held_any(void);

/* The lowest held descriptor from @first to @last, or -1. */
int ktau_held_within(unsigned int first, unsigned int last);

/* The program wants the number @fd for itself. */
void ktau_held_move(int fd);

#endif /* KTAU_TRACER_HELD_H */
