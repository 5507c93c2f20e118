/* SPDX-License-Identifier: MIT */
/* The parts of the Perfetto export: packets and tracks. */
#ifndef KTAU_EXPORT_PERFETTO_H
#define KTAU_EXPORT_PERFETTO_H

#include "export/export.h"
#include "perfetto.pb-c.h"

struct perfetto {
	const struct export *export;
	GByteArray *packed;
	GHashTable *valid;	/* a string of the recording -> it as UTF-8 */
	uint64_t last_uuid;	/* tracks and the flows of wake-ups count up from 1 */
	uint64_t *tracks;	/* by rd_thread.index */
	GPtrArray *by_tid;	/* struct rd_thread, by watch, tid and start */
	GHashTable *wakers;	/* culprit -> the track of one that was not measured */
	uint64_t wakers_track;	/* their parent, or 0 */
};

void perfetto_init(struct perfetto *p, const struct export *e);
void perfetto_clear(struct perfetto *p);

/* @name is a string of the recording. */
char *perfetto_name(struct perfetto *p, const char *name);
void perfetto_event(struct perfetto *p, uint64_t time_ns, Pf__Event *event);
/* Each returns a new track. @name may hold any bytes, and @parent may be 0. */
uint64_t perfetto_track(struct perfetto *p, uint64_t parent, const char *name);
uint64_t perfetto_counter_track(struct perfetto *p, uint64_t parent, const char *name,
				Pf__Unit unit);
/* Where to draw that @culprit woke @woken at @time_ns. */
uint64_t perfetto_waker_track(struct perfetto *p, const struct rd_thread *woken,
			      const struct rd_cell *culprit, uint64_t time_ns);

#endif /* KTAU_EXPORT_PERFETTO_H */
