/* SPDX-License-Identifier: MIT */
/* To the program, the descriptors of tracer/held.h behave as if they were not open. */
#ifndef KTAU_TRACER_DESCRIPTORS_H
#define KTAU_TRACER_DESCRIPTORS_H

#include <stdbool.h>

/* Whether the program must not close @fd. If so, errno is EBADF. */
bool ktau_keeps_descriptor(int fd);

/* The program is about to put a file of its own at @fd. */
void ktau_vacate_descriptor(int fd);

/* close_range(), done by calling @close_piece for each part of the range that may be closed. */
int ktau_close_around(int (*close_piece)(unsigned int first, unsigned int last, int flags),
		      unsigned int first, unsigned int last, int flags);

#endif /* KTAU_TRACER_DESCRIPTORS_H */
