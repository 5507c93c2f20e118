/* SPDX-License-Identifier: MIT */
/*
 * Names as TAU's tools can read them. They know an event by its name alone, so a timer and a value
 * of one name, or two names that are escaped alike, are told apart by "~2".
 */
#ifndef KTAU_EXPORT_TAU_NAMES_H
#define KTAU_EXPORT_TAU_NAMES_H

#include "export/export.h"

enum tau_kind {
	TAU_ROOT,
	TAU_REGION,
	TAU_KERNEL,	/* up to here, timers */
	TAU_SERIES,
	TAU_VALUE,
	TAU_MARK,
	TAU_KINDS,
};

struct tau_name {
	const char *raw;
	char *text;
	enum tau_kind kind;
	uint32_t id;		/* from 1, and none that TAU reserves */
	const char *group;	/* set by the caller */
	bool monotonic;		/* likewise */
	unsigned int last_node;	/* likewise */
};

#define TAU_RECENT_NAMES	256

struct tau_names {
	GHashTable *taken;	/* text -> how many wanted it */
	GHashTable *by_key[TAU_KINDS];
	struct tau_name *recent[TAU_RECENT_NAMES];
	GPtrArray *all;		/* struct tau_name, by id */
	GHashTable *regions;	/* the names of all regions, which roots must leave to them */
};

/* The names that a trace's own records have. */
#define TAU_EV_INIT		"EV_INIT"
#define TAU_FLUSH_CLOSE		"FLUSH_CLOSE"
#define TAU_WALL_CLOCK		"WALL_CLOCK"
#define TAU_MESSAGE_SEND	"MESSAGE_SEND"
#define TAU_MESSAGE_RECV	"MESSAGE_RECV"

/* TAU takes this many metrics beside the time. Of more, exports leave out what is all zeros. */
#define TAU_MAX_SERIES		24

void tau_names_init(struct tau_names *names, const struct rd_recording *rec);
void tau_names_clear(struct tau_names *names);
/* @raw is a string of the recording. */
struct tau_name *tau_name(struct tau_names *names, enum tau_kind kind, const char *raw);

/* "KTAU_INCL_vfs_write", without what TAU would replace; a string of the recording. */
const char *tau_series_name(struct rd_recording *rec, const struct rd_series *series);
/* The @groups, or with @only_first the main one, as words that TAU takes. For g_free(). */
char *tau_groups(enum tau_kind kind, const char *groups, bool only_first);

#endif /* KTAU_EXPORT_TAU_NAMES_H */
