/* SPDX-License-Identifier: MIT */
/* The variables that filter functions, be they compiled or Python's. */
#ifndef KTAU_PATTERNS_H
#define KTAU_PATTERNS_H

#include <stdbool.h>

/*
 * The globs in @variable, each with a NUL after it, up to an empty one; or NULL if it has none.
 * Names may be pasted from a report, so what they have in the given brackets is left out.
 */
char *ktau_patterns_read(const char *variable, const char *opening, const char *closing);

/* With @any_case, capitals in @glob also match small letters. */
bool ktau_pattern_matches(const char *glob, const char *text, bool any_case);

/* KTAU_DEPTH: INT_MAX if it is not set, and 0 if it is not a whole number from 1 up. */
unsigned int ktau_patterns_depth(void);

#endif /* KTAU_PATTERNS_H */
