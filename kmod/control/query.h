/* SPDX-License-Identifier: GPL-2.0 */
/* KTAU_IOC_EVENTS: the names of events. */
#ifndef KTAU_QUERY_H
#define KTAU_QUERY_H

#include "probe/symbols.h"
#include "watch/watch.h"

/* @watch is the file's, or NULL. */
int ktau_query(const struct ktau_watch *watch, struct ktau_events *req);

/* KTAU_EVENT_*, under ktau_mutex. */
u32 ktau_query_flags(struct ktau_symbol *symbol, bool privileged);

#endif /* KTAU_QUERY_H */
