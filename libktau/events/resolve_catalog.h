/* SPDX-License-Identifier: MIT */
/* Looking events up in the module, and matching them against the items of an event list. */
#ifndef KTAU_RESOLVE_CATALOG_H
#define KTAU_RESOLVE_CATALOG_H

#include <string.h>

#include "eventlist_parse.h"
#include "kernel/device.h"

/* Replace what @catalog holds. Returns 0, or an error with a message and an empty catalog. */
int ktau_catalog_query(struct ktau_catalog *catalog, int fd, enum ktau_events_query query,
		       uint64_t key);

/* Fetch the functions whose names start like @item. Filter them with ktau_item_matches(). */
int ktau_catalog_candidates(struct ktau_catalog *catalog, int fd, const struct ktau_item *item);

/* Empty for an event that is not a function. */
static inline const char *ktau_event_module(const struct ktau_event_desc *event)
{
	return event->text + strlen(event->text) + 1;
}

/* The one spelling that an event list takes for this event alone: [MODULE:]name[~COPY]. */
void ktau_event_name(const struct ktau_event_desc *event, char name[KTAU_ITEM_MAX]);

/* Whether @event is a function that is still loaded, and not a cold part of another. */
bool ktau_event_is_entry(const struct ktau_event_desc *event);

/* @item is a glob of system calls, and not of functions. */
bool ktau_item_is_syscall_glob(const struct ktau_item *item);

/* @item, which is no address, names or matches @event or the function of which it is a clone. */
bool ktau_item_matches(const struct ktau_item *item, const struct ktau_event_desc *event);

/* Fail with the reason why @item matches no event, and suggest similar names. */
int ktau_item_explain(const struct ktau_item *item, int fd, const struct ktau_catalog *fixed);

#endif /* KTAU_RESOLVE_CATALOG_H */
