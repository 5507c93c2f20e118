/* SPDX-License-Identifier: MIT */
/* The formats of ktau export, and what they share. */
#ifndef KTAU_EXPORT_H
#define KTAU_EXPORT_H

#include "export/output.h"
#include "reader/profile.h"
#include "reader/timeline.h"

/* One export. The command owns it and closes @rec and @out. A format only reads these fields. */
struct export {
	struct rd_recording *rec;
	const char *path;	/* of the output */
	FILE *out;		/* open, for a format that is one file */
	bool all;		/* folded and pprof: with idle waits */
	bool merge;		/* tau-trace: into one file */
	int callpath;		/* tau-profile: timers in a path; 0 for no paths */
	GHashTable *cut_messages;	/* see messages.c; or NULL */
};

/* Each returns an exit status, and prints the reason for a failure. */
int export_perfetto(const struct export *e);
int export_folded(const struct export *e);
int export_pprof(const struct export *e);
int export_csv(const struct export *e);
int export_tau_trace(const struct export *e);
int export_tau_profile(const struct export *e);
int export_otf2(const struct export *e);

/* The next step but for those of @e->cut_messages, with progress on a terminal. */
const struct rd_step *export_next(const struct export *e, struct rd_timeline *timeline);

/* Say that @ns of idle waits were left out, unless it is 0. */
void export_note_idle(uint64_t ns);

/* If a watch has more series than this, a timeline shows only those that occur. */
#define EXPORT_FEW_SERIES	32

/* "vfs_write", "INCL_vfs_write" or "NUM_vfs_write", for g_free(). */
char *export_series_name(const struct rd_series *series);
/* The value of @row that stands for @series. */
uint64_t export_series_value(const struct rd_series *series, const struct rd_row *row);

/* Safe for a terminal, and with the ASCII characters of @special as \xNN too. For g_free(). */
char *export_escape(const char *bytes, const char *special);

/* messages.c */

/*
 * A number for each send and receive of @process, in the order of its threads and their
 * timelines. The two ends of one message get the same, and its top bit is set.
 */
GArray *export_pair_messages(const struct export *e, const struct rd_process *process);
/*
 * The sends and receives in the chosen intervals whose other end lies outside them, for
 * g_hash_table_unref(). Tools pair messages by their order, which one lone end would upset.
 */
GHashTable *export_find_cut_messages(const struct export *e);
bool export_is_cut_message(const struct export *e, const struct rd_thread *thread,
			   const struct rd_step *step);

/*
 * nodes.c: TAU and OTF2 number processes from 0 without gaps, and name a message's peer by that
 * number. So each rank's main process comes first, in the order of ranks, and then all others. What
 * is absent from the chosen intervals gets no number.
 */

struct nodes {
	GPtrArray *processes;	/* by node */
	GPtrArray *threads;	/* by node, a GPtrArray of its threads */
	unsigned int nr_threads;	/* of all nodes */
	GHashTable *jobs;	/* a run's name -> a table: rank -> node + 1 */
};

#define nodes_threads(nodes, node)	((const GPtrArray *)(nodes)->threads->pdata[node])

void nodes_init(struct nodes *nodes, const struct rd_recording *rec);
void nodes_clear(struct nodes *nodes);
/* The node of @rank in the job of @process, or -1 if that rank was not recorded. */
int nodes_find(const struct nodes *nodes, const struct rd_process *process, int32_t rank);

#endif /* KTAU_EXPORT_H */
