/* SPDX-License-Identifier: MIT */
#ifndef KTAU_METRICS_INTERNAL_H
#define KTAU_METRICS_INTERNAL_H

#include <glib.h>

#include "metrics.h"

#define NS_PER_SECOND		1000000000ULL

/* The label of all that has no series of its own. */
#define OTHER			"(other)"

/* Documentation/reference/metrics.md states these limits. */
#define MAX_PROGRAMS		64
#define MAX_SYSCALLS		256
#define MAX_CULPRITS		256

/* The states below these are the events up to KTAU_EV_SUM_SYSCALL, by id. */
enum {
	STATE_FIRST_EXTRA = KTAU_EV_SUM_SYSCALL + 1,
	STATE_FUNCTION = STATE_FIRST_EXTRA + KTAU_NR_EXTRA,
	NR_STATES,
};

#define NR_WAITS		(2 * KTAU_NR_WAIT_REASONS)
#define WAIT_INDEX(reason, idle)	(2 * (reason) + !!(idle))

/*
 * Its value is @base plus the present time for each sleeper, so a sleep needs no work while it lasts.
 * The nanoseconds of a thousand threads would overflow 64 bits within a year.
 */
struct counter {
	__int128 base;
	__int128 shown;		/* in the last file */
	uint64_t sleepers;
};

enum { SYSCALL_CALLS, SYSCALL_INCL, SYSCALL_EXCL, SYSCALL_COUNTERS };

/* Of one program. A culprit has only the first counter. */
struct detail {
	struct counter counters[SYSCALL_COUNTERS];
};

struct program {
	char *label;		/* program="NAME" */
	const char *watcher;	/* the labels that end each series; NULL until it is first written */
	uint64_t nr_threads;
	struct counter states[NR_STATES];
	struct counter waits[NR_WAITS];
	GTree *syscalls;	/* struct detail, by name */
	GTree *culprits;	/* struct detail, by its labels */
};

/* Only the main loop uses it, so it has no lock. */
struct metrics {
	struct metrics_source source;
	struct rec_clock now;		/* of the last update */
	bool running;

	/* series.c */
	GTree *programs;		/* by name */
	struct program *other;		/* or NULL */
	GPtrArray *in_order;		/* all of those */
	unsigned int nr_syscalls;
	unsigned int nr_culprits;
	GTree *losses;			/* struct detail, by cause */

	/* threads.c */
	GHashTable *threads;		/* by container */
	GArray *gains;			/* scratch */
	uint64_t watch_lost[KTAU_LOST_PROBES + 1];	/* as far as @losses has them */
	uint64_t writer_lost[REC_WRITER_CAUSES];	/* likewise */
	unsigned int census;		/* the number of the last one */
	bool census_open;		/* the threads that it missed are yet to be forgotten */
	bool census_due;

	/* file.c */
	char *path;			/* absolute, and after its links */
	char *labels;			/* of the watcher, each after a comma; may be empty */
	char *file_labels;		/* those, and the file's name */
	int held;			/* the present file, whose lock keeps other watchers off; or -1 */
	uint64_t written_ns;
	bool warned;
};

/* series.c. Whether something gets a series of its own may depend on @ns, the time that it has taken. */

void series_init(struct metrics *m);
void series_free(struct metrics *m);
struct program *series_program(struct metrics *m, const char *name, uint64_t ns);
struct detail *series_syscall(struct metrics *m, struct program *p, const char *name, uint64_t ns);
struct counter *series_culprit(struct metrics *m, struct program *p, unsigned int state,
			       enum ktau_culprit_kind kind, const char *name, uint64_t ns);
struct counter *series_loss(struct metrics *m, const char *cause);

/* threads.c */

void threads_init(struct metrics *m);
void threads_free(struct metrics *m);
/* Count the losses that are no thread's, and forget the threads whose end was among them. */
void threads_count_losses(struct metrics *m);

/* text.c */

/* Every file begins with this. */
#define TEXT_START		"# HELP ktau_"
/* The family that comes first among those of programs, and has one series for each. */
#define TEXT_PROGRAM_FAMILY	"ktau_threads"

const char *text_state_name(unsigned int state);
/* KEY="VALUE", for g_free(). Different bytes give different labels, and none gives OTHER. */
char *text_label(const char *key, const char *bytes);
GString *text_of_metrics(struct metrics *m);

#endif /* KTAU_METRICS_INTERNAL_H */
