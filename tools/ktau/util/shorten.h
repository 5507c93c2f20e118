/* SPDX-License-Identifier: MIT */
/* Shortening names that are shown together, so that different ones stay different. */
#ifndef KTAU_SHORTEN_H
#define KTAU_SHORTEN_H

#include <stddef.h>

struct short_name {
	const char *whole;	/* any bytes */
	unsigned int columns;
	char *text;		/* the result: safe, at most @columns wide, and for g_free() */
};

/*
 * Names that would look alike keep the places where they differ. If those do not fit, they end in
 * "~1", "~2" and so on. Equal names of one width get one text.
 */
void shorten_apart(struct short_name *names, size_t count);

#endif /* KTAU_SHORTEN_H */
