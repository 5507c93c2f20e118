/* SPDX-License-Identifier: MIT */
/* The parts of the OTF2 export. Events come first, and collect the definitions that they need. */
#ifndef KTAU_EXPORT_OTF2_ARCHIVE_H
#define KTAU_EXPORT_OTF2_ARCHIVE_H

#include <otf2/otf2.h>

#include "export/export.h"

enum otf2_kind {
	OTF2_OF_PROGRAM,
	OTF2_OF_REGION,
	OTF2_OF_KERNEL,		/* up to here, regions */
	OTF2_OF_SERIES,
	OTF2_OF_VALUE,
	OTF2_KINDS,
};

/* A region or a metric. */
struct otf2_item {
	enum otf2_kind kind;
	uint32_t ref;
	const char *name;
	struct rd_detail detail;		/* of a region */
	const struct rd_series *series;
	bool monotonic;				/* of a value */
};

/* A location's number is its thread's index. */
struct otf2 {
	const struct export *export;
	OTF2_Archive *archive;
	struct nodes nodes;
	GHashTable *string_refs;	/* a string of the recording -> its reference + 1 */
	GPtrArray *strings;		/* by reference */
	GHashTable *items[OTF2_KINDS];	/* name or series -> struct otf2_item */
	GPtrArray *regions, *metrics;	/* the same, by reference */
	GHashTable *communicators;	/* uint64_t -> its reference + 1 */
	uint64_t *nr_events;		/* by location */
	uint64_t first_ns, last_ns;
	uint64_t unplaced_messages;
	bool failed;			/* libotf2 has reported an error */
};

/* The one parameter, which holds the text of marks. */
#define OTF2_MARK_PARAMETER	0

OTF2_StringRef otf2_string(struct otf2 *o, const char *text);
void otf2_write_events(struct otf2 *o, const struct rd_thread *thread, OTF2_EvtWriter *writer);
void otf2_write_definitions(struct otf2 *o, OTF2_GlobalDefWriter *writer);

#endif /* KTAU_EXPORT_OTF2_ARCHIVE_H */
