/* SPDX-License-Identifier: MIT */
/* One line on standard error, if that is a terminal, for work that has lasted half a second. */
#ifndef KTAU_PROGRESS_H
#define KTAU_PROGRESS_H

#include <stdint.h>

/* It reads the clock, so call it for each thread or for every few thousand records. */
void progress(const char *what, uint64_t done, uint64_t total);
/* Erase the line. */
void progress_end(void);
/* The callback for summary_new(). It erases the line after the last profile. */
void progress_profiles(unsigned int done, unsigned int total);

#endif /* KTAU_PROGRESS_H */
