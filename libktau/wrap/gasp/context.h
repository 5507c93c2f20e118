/* SPDX-License-Identifier: MIT */
/* The state of one UPC thread. Only that thread uses it, so nothing is locked. */
#ifndef KTAU_GASP_CONTEXT_H
#define KTAU_GASP_CONTEXT_H

#include <stdio.h>
#include <time.h>

#include "format/causes.h"
#include "wrap/gasp/entry_points.h"
#include "wrap/gasp/events.h"
#include "wrap/wrap.h"

#define GASP_NR_SITES	256
#define GASP_LINE_BYTES	1024	/* a user event's text is cut to keep its line within this */

union gasp_arg {
	int number;
	size_t size;
	void *pointer;
};

/* One notification. */
struct gasp_notice {
	unsigned int tag;
	enum gasp_type type;
	const char *file;	/* or NULL */
	int line;
	int column;
	const char *name;
	int event;		/* an enum gasp_event_id, or -1 */
	const char *kinds;	/* a letter for each of @args; see events.h */
	int nr_args;
	union gasp_arg args[GASP_MAX_ARGS];
	const char *text;	/* of a user event, else NULL */
	bool has_causes;	/* it ended a call, in which the kernel took @cause_ns */
	uint64_t cause_ns[WRAP_NR_CAUSES];
};

struct gasp_user_event {
	char *name;
	char *format;
};

/* A cached region, and what it is named for. */
struct gasp_site {
	char *name;
	char *file;
	int line;
	ktau_region_t region;
};

/* A START that has had no END. */
struct gasp_open {
	unsigned int tag;
	ktau_region_t region;	/* 0 if it came while measurement was off */
};

struct gasp_dump {
	bool wanted;		/* the same in every thread, whether its file opened or not */
	bool flush;
	bool skip;
	bool kernel;
	FILE *out;		/* or NULL */
	char *path;		/* NULL for a standard stream */
	struct timespec start;
};

struct gasp_context {
	struct gasp_numbering numbering;
	int thread;
	int threads;
	bool on;
	bool busy;		/* in the tool: events now come from its own upcalls */
	bool finished;
	struct gasp_dump dump;

	FILE *scratch;		/* writes to @scratch_text; NULL if memory ran out */
	char *scratch_text;
	size_t scratch_bytes;

	struct gasp_user_event *user_events;
	unsigned int nr_user_events;
	bool user_events_full;

	struct gasp_open *open;
	size_t nr_open;
	size_t open_room;
	struct gasp_site sites[GASP_NR_SITES];
	ktau_quantity_t sizes[NR_EVENTS];
};

/* A variable as the UPC program sees it, or NULL. */
const char *ktau_gasp_getenv(const char *name);

/* arguments.c */
void ktau_gasp_take_args(struct gasp_notice *notice, va_list args);
/* Returns false if the event has no size. */
bool ktau_gasp_bytes(const struct gasp_notice *notice, double *bytes);
void ktau_gasp_print_args(FILE *out, const struct gasp_notice *notice);
/* Control characters become \xNN, so that an event is one line. NULL is "(null)". */
void ktau_gasp_print_text(FILE *out, const char *text, size_t limit);

/* record.c */
void ktau_gasp_record_start(struct gasp_context *context, const struct gasp_notice *notice);
void ktau_gasp_record_end(struct gasp_context *context, struct gasp_notice *notice);
void ktau_gasp_record_atomic(struct gasp_context *context, const struct gasp_notice *notice);

/* dump.c */
void ktau_gasp_dump_open(struct gasp_context *context, int argc, char **argv);
void ktau_gasp_dump_event(struct gasp_context *context, const struct gasp_notice *notice);
void ktau_gasp_dump_create(struct gasp_context *context, const char *name, const char *format,
			   unsigned int tag);
void ktau_gasp_dump_control(struct gasp_context *context);
void ktau_gasp_dump_flush(struct gasp_context *context);
void ktau_gasp_dump_close(struct gasp_context *context);

#endif /* KTAU_GASP_CONTEXT_H */
