/* SPDX-License-Identifier: MIT */
/* What ktau run and ktau attach share: their options, and the way from those to a collector. */
#ifndef KTAU_MEASURE_H
#define KTAU_MEASURE_H

#include <signal.h>

#include "collector/collector.h"
#include "settings/settings.h"
#include "util/util.h"

/* The command owns it. Once started, @collector is used from the main loop and must not move. */
struct measure {
	struct ktau_settings settings;
	struct ktau_run run;
	struct collector collector;
	char *no_kernel;	/* why there is no watch, or NULL */
	const char *cgroup;	/* that the watch follows, as /proc/PID/cgroup names it; or NULL */
	pid_t background;	/* the process that has taken @collector over, or 0 */
	bool quiet;
	bool open_ended;	/* neither a program's end nor a duration limits it */
	bool nested;		/* this tool is itself being recorded */
};

/*
 * As tool_parse(), with the common options before those of @syntax. Each sets its variable, and so
 * reaches the program too. Exits if an option or a variable is bad.
 */
int measure_parse(struct measure *measure, const struct tool_syntax *syntax, int argc, char **argv);

/* The value of @option. A number without a unit means seconds, as to sleep(1). Exits if it is bad. */
uint64_t measure_parse_time(const char *option, const char *typed);

/*
 * Make the watch, with no thread in it yet. Without the module this only sets @no_kernel. This
 * function and the next print their errors, and return an exit status.
 */
int measure_make_watch(struct measure *measure);

/* Make the run's directory, and start the collector. */
int measure_start(struct measure *measure, char *const *command);

/* Finish a collector that has measured nothing, and leave no run behind. */
void measure_discard(struct measure *measure);

/* sandboxed.c. Start once the run's variables are set, and finish before the collector does. */

void sandboxed_start(void);
void sandboxed_finish(struct rec_writer *writer);

/* descendants.c: what outlives the program of ktau run. */

/* Go on collecting until nothing is left, but only for a moment. Returns whether nothing is. */
bool descendants_wait(struct collector *collector);

/* Finish the collector, and count as lost what the options asked for and nothing recorded. */
void run_finish(struct collector *collector, uint32_t end_flags);

/*
 * Write all out, and leave the collector to a new process, which finishes it with @end_flags when
 * the descendants have ended. Returns its pid, or 0 if the collector is still the caller's.
 */
pid_t descendants_follow(struct measure *measure, uint32_t end_flags);

#endif /* KTAU_MEASURE_H */
