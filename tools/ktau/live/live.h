/* SPDX-License-Identifier: MIT */
/* The views of running threads and of the module. */
#ifndef KTAU_LIVE_H
#define KTAU_LIVE_H

#include "inspect.h"
#include "util/json_writer.h"

/* dump_print.c and dump_watches.c: the output of ktau dump. */

/* One thread in one watch. */
struct dump_entry {
	struct ktau_thread *thread;
	const struct ktau_eventlist *events;
};

struct dump {
	GArray *entries;		/* by process and thread; a thread's main one is first */
	GPtrArray *lists;		/* owns the entries' events */
	uint64_t lost[KTAU_LOST_MAX];
};

void dump_print_text(const struct dump *dump);
void dump_print_json(const struct dump *dump);

/* Print the watches that the caller may see, with their functions. Returns an exit status. */
int dump_watches(bool json);

/* Write the member "lost" with the counts that are not zero. @lost is by enum ktau_loss. */
void dump_put_lost(struct json_writer *w, const uint64_t *lost);
/* Write the member "now" with the open events. */
void dump_put_position(struct json_writer *w, const struct dump_entry *entry);

/* list_tau.c */

/* Print TAU's symbol file. @fd is an open device. Returns 0, or an error with a sentence. */
int list_tau_symbols(int fd);

/* doctor*.c: the checks of ktau doctor. They print, and change nothing. */

enum doctor_verdict {
	DOCTOR_OK,
	DOCTOR_WARN,	/* KTAU works, with a limit */
	DOCTOR_FAIL,
};

/* Print one finding about @subject, and then @fix unless that is NULL. */
void doctor_print(enum doctor_verdict verdict, const char *subject, const char *fix,
		  const char *format, ...) G_GNUC_PRINTF(4, 5);
/* Whether any finding so far was DOCTOR_FAIL. */
bool doctor_failed(void);

/* The text of a small file without blanks around it, for g_free(); "" if it cannot be read. */
char *doctor_read(const char *path);

void doctor_check_options(void);
/* Returns whether the module is loaded. */
bool doctor_check_module(void);
/* It prints nothing if the allow file is sound and in force. */
void doctor_check_allow(void);

/* top_view.c: one screen of ktau top, which shows what changed in an interval. */

struct top_view {
	const struct ktau_eventlist *events;
	GArray *threads;			/* private rows */
	struct ktau_event_row *totals;		/* of all threads, by cell */
	uint64_t thread_ns;			/* that all threads were measured for */
	unsigned int nr_execs;		/* rows whose thread goes on in another */
	unsigned int nr_ended;
};

void top_view_init(struct top_view *view, const struct ktau_eventlist *events);
void top_view_clear(struct top_view *view);

/* Add what a thread gained since @before, which is NULL for a new one. @now must outlive @view. */
void top_view_add(struct top_view *view, const struct ktau_thread *before,
		  const struct ktau_thread *now);

/* Print in about @lines lines, or with 0 in full. @lost is by enum ktau_loss. */
void top_view_print(struct top_view *view, uint64_t interval_ns, const uint64_t *lost,
		    unsigned int lines);
/* Print all of it as one line. */
void top_view_print_json(struct top_view *view, uint64_t interval_ns, const uint64_t *lost);

#endif /* KTAU_LIVE_H */
