/* SPDX-License-Identifier: MIT */
/* The main causes of a recording's time, with which every report opens. */
#ifndef KTAU_ANALYSIS_FINDINGS_H
#define KTAU_ANALYSIS_FINDINGS_H

#include "job.h"

#define FINDINGS_MAX	5

enum finding_kind {
	FINDING_CPU_QUOTA,
	FINDING_NEIGHBOUR,
	FINDING_OVERSUBSCRIBED,
	FINDING_INTERRUPTS,
	FINDING_MEMORY,
	FINDING_FAULTS,
	FINDING_DISK,
	FINDING_NETWORK,
	FINDING_PIPE,
	FINDING_LOCK,
	FINDING_KERNEL_LOCK,
	FINDING_SLEEP,
	FINDING_SYSCALLS,
	FINDING_IMBALANCE,
	FINDING_COMPUTE,
	FINDING_NR_KINDS,
};

/* Its strings may hold any bytes. @object and @where are the recording's. */
struct finding {
	enum finding_kind kind;
	uint64_t ns;
	const char *object;		/* a path, a peer, a lock, a cgroup, a program...; or NULL */
	const struct rd_stack *where;	/* the program's own first frame, or NULL */
	char *text;			/* a few sentences on one line, without a number in front */
	uint64_t before_ns, after_ns;	/* in a comparison, where @ns is their distance, once scaled */
	double noise;			/* likewise; see struct findings_basis */
};

/* How two runs are compared. */
struct findings_basis {
	bool by_rate;
	double scale[2];		/* of each run's times: 1, or what makes them nanoseconds a second */
	double noise[FINDING_NR_KINDS];	/* by how much the scaled times differ by chance; or NAN */
};

/* "cpu-quota", "neighbour"...: the "kind" of the JSON. */
const char *finding_kind_name(enum finding_kind kind);

/*
 * At most FINDINGS_MAX struct finding for @threads, the costliest first. Without kernel data there
 * are only those of OpenMP. @job may be NULL. Call g_ptr_array_unref() before rd_close().
 */
GPtrArray *findings_find(struct rd_recording *rec, const GPtrArray *threads, const struct job *job);
/* The same for what changed most, and beyond the noise; none unless both runs have all their waits. */
GPtrArray *findings_compare(struct rd_recording *const recs[2], const struct findings_basis *basis);
/*
 * The rules need a whole thread to tell some kinds apart. A family is the first of such kinds, and a
 * cell alone tells it. A cell that no finding draws on gives FINDING_NR_KINDS.
 */
enum finding_kind finding_family(enum finding_kind kind);
enum finding_kind finding_family_of(const struct rd_cell *cell);

/* Whether the name is that of an MPI call in which ranks wait for each other. */
bool findings_is_mpi_wait(const char *name);
/* Whether the cell is a culprit that is one of KTAU's own tasks. */
bool findings_is_collector(const struct rd_cell *cell);

/* "lookup (app.c:7)" for the own first frame of @stack, for g_free(); NULL without a stack. */
char *finding_place_text(const struct rd_stack *stack);

#endif /* KTAU_ANALYSIS_FINDINGS_H */
