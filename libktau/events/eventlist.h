/* SPDX-License-Identifier: MIT */
/*
 * Event lists: from the text that a user typed to the cells of a watch.
 *
 * @fd is an open device. These functions use malloc(), keep errno and are not
 * cancellation points. A failure returns a negative errno value, leaves a
 * message in ktau_last_error(), and leaves nothing to free.
 */
#ifndef KTAU_EVENTLIST_H
#define KTAU_EVENTLIST_H

#include <stdint.h>

#include "format/format.h"

#define KTAU_LIST_MAX_PLACES	(1 << 20)
#define KTAU_LIST_MAX_GLOBS	1024

struct ktau_eventlist {
	uint32_t nr_fixed;		/* as in struct ktau_watch_info */
	uint32_t nr_events;
	char **names;			/* nr_events different strings, by cell */
	uint32_t *ids;			/* by cell, for the kernel */
	uint32_t nr_selected;
	struct rec_selected *selected;	/* in list order, globs expanded, duplicates kept */
	char *text;			/* the list with each @FILE read in, for descendants */
	char *note;			/* NULL, or a line to print: what globs left out, and why */
	unsigned int flags;		/* that it was resolved with */
};

/* A name that is no glob keeps one place; if it is ambiguous, it is refused. */
#define KTAU_LIST_ONE_PLACE	(1U << 0)
/*
 * @fd has joined a watch that was made from @text. The cells are that watch's,
 * and what the watch does not have is left out of the selection.
 */
#define KTAU_LIST_JOINED	(1U << 1)

/*
 * Parse @text, which may be NULL or blank for no selection, and look its names up.
 *
 * Errors: -EINVAL, bad syntax or an ambiguous name; -ENOENT, no such event or
 * file, or a glob with no match; -EOPNOTSUPP, not traceable; -EACCES or -EPERM,
 * not permitted; -E2BIG, past a limit.
 */
int ktau_eventlist_resolve(struct ktau_eventlist *list, int fd, const char *text,
			   unsigned int flags);

/* The events of the watch that @fd has, with nothing selected. */
int ktau_eventlist_of_watch(struct ktau_eventlist *list, int fd);

/*
 * KTAU_IOC_CREATE. The caller sets the flags, paths and ring of @request; this does the rest.
 * @list may lose functions that the kernel turns out to refuse: read it, and its note, afterwards.
 */
int ktau_eventlist_create(struct ktau_eventlist *list, int fd, struct ktau_create *request);

/* Leaves zeros, which may be freed again. */
void ktau_eventlist_free(struct ktau_eventlist *list);

/* The insertions, deletions, changes and swaps from @a to @b, or something above @limit. */
unsigned int ktau_edit_distance(const char *a, size_t m, const char *b, size_t n, unsigned int limit);

#endif /* KTAU_EVENTLIST_H */
