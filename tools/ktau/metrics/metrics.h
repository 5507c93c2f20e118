/* SPDX-License-Identifier: MIT */
/*
 * A collector's metrics: a file in Prometheus's text format, for node_exporter's textfile collector.
 *
 * threads.c turns snapshots into counters, series.c limits how many there are, text.c prints them,
 * and file.c replaces the file. The functions that return nothing accept NULL for @m.
 */
#ifndef KTAU_METRICS_H
#define KTAU_METRICS_H

#include "format/intervals.h"
#include "writer/writer.h"

struct metrics;

/* What is measured. The pointers must stay valid until metrics_finish(). */
struct metrics_source {
	int device;				/* has the watch; or -1 */
	const struct ktau_watch_info *watch;	/* zeros without one */
	char *const *event_names;		/* by cell */
	const struct rec_writer *writer;	/* for its losses */
	uint64_t interval_ns;
	bool launches;				/* the first thread is yet to exec its program */
};

/*
 * @cgroup and @rank become labels, and either may be NULL. A rank other than 0 puts its number into
 * the file's name. Prints an error and returns NULL if the file cannot be kept.
 */
struct metrics *metrics_new(const char *path, const char *cgroup, const char *rank);

/* Write the first file. From here on, a failure is only a warning. */
void metrics_start(struct metrics *m, const struct metrics_source *source, const struct rec_clock *now);

/* Take a thread's last snapshot, or one of KTAU_SNAPSHOT_CHANGED. */
void metrics_add(struct metrics *m, const struct ktau_thread *thread);

/* An interval ended at @now, and the snapshots that were taken after that have been added. */
void metrics_update(struct metrics *m, const struct rec_clock *now);

/* Write the last file, unless @now is NULL, and free @m. */
void metrics_finish(struct metrics *m, const struct rec_clock *now);

#endif /* KTAU_METRICS_H */
