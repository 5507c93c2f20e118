/* SPDX-License-Identifier: MIT */
/*
 * The KTAU_* variables, and the run that they name.
 *
 * A function that fails returns a negative errno value, and leaves a message
 * for the user in ktau_last_error().
 */
#ifndef KTAU_SETTINGS_H
#define KTAU_SETTINGS_H

#include <limits.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "format/format.h"

/* Strings point into the environment: copy what must outlive the program's start. */
struct ktau_settings {
	const char *events;		/* KTAU_EVENT, or NULL */
	const char *dir;		/* KTAU_DIR, or the default */
	const char *run;		/* KTAU_RUN, or NULL */
	const char *collector;		/* KTAU_COLLECTOR, or NULL */
	uint64_t collector_key;		/* KTAU_COLLECTOR_KEY, or 0 */
	uint64_t watch;			/* KTAU_WATCH, or 0 */
	uint64_t slower_than_ns;	/* KTAU_SLOWER_THAN, or 0. Implies REC_TRACE_KERNEL. */
	enum rec_trace_mode trace;	/* KTAU_TRACE */
	uint32_t slowest;		/* KTAU_SLOWEST: calls kept of each region; may be 0 */
	uint32_t buffer_bytes;		/* KTAU_BUFFER: a trace ring; a power of two */
	uint32_t ring_bytes;		/* KTAU_BUFFER: a kernel ring; a power of two */
	int flush_signal;		/* KTAU_FLUSH_SIGNAL, or 0 */
	bool record;			/* KTAU_RECORD, else whether anything is asked for */
	/* No variable sets these two. They are for a collector that unwinds. */
	bool stacks;
	uint32_t sample_hz;
};

/* The value of a variable; NULL if it is unset or blank, or the program is set-id. */
const char *ktau_getenv(const char *name);

/* Where @text starts without a byte order mark and blanks, and its @length without final blanks. */
const char *ktau_trim(const char *text, size_t *length);

/* Even after -EINVAL @settings is usable, with defaults in place of the bad values. */
int ktau_settings_read(struct ktau_settings *settings);

/* @what names the variable or option in the message. After -EINVAL the result is untouched. */
int ktau_parse_duration(const char *what, const char *text, uint64_t *ns);
int ktau_parse_size(const char *what, const char *text, uint64_t *bytes);
int ktau_parse_switch(const char *what, const char *text, bool *on);
/* One that can be caught and is no fault, by name or number: USR1, SIGUSR1, 10. */
int ktau_parse_signal(const char *what, const char *text, int *number);
int ktau_parse_trace(const char *what, const char *text, enum rec_trace_mode *mode);
int ktau_parse_slowest(const char *what, const char *text, uint32_t *count);
/* The arguments for ktau_throttle(). @ns is 0 if no region is to be throttled. */
int ktau_parse_throttle(const char *what, const char *text, uint64_t *calls, uint64_t *ns);

struct ktau_run {
	char name[NAME_MAX + 1];
	char base[PATH_MAX];	/* KTAU_DIR, made absolute: the program may chdir() */
	char dir[PATH_MAX];	/* @base/@name */
	bool reused;		/* the user's own name, and the directory was there before */
};

/* Put in @name what all ranks of the launcher's job step share. False if there is no launcher. */
bool ktau_job_name(char name[NAME_MAX + 1]);
/* The rank that this launcher gave the process, or NULL. */
const char *ktau_job_rank(void);

/* Choose the run's name, and make its directory. Writers of one name share it. */
int ktau_run_open(struct ktau_run *run, const struct ktau_settings *settings);

/* setenv() what makes descendants join this run and @watch, which may be 0. */
int ktau_run_export(const struct ktau_run *run, uint64_t watch);

/* A random id, never 0. Safe in a signal handler, and different in a forked child. */
uint64_t ktau_random_id(void);

#endif /* KTAU_SETTINGS_H */
