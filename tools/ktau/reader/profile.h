/* SPDX-License-Identifier: MIT */
/* One thread's totals: its regions, joined with what the kernel did in each. */
#ifndef KTAU_READ_PROFILE_H
#define KTAU_READ_PROFILE_H

#include "reader.h"

/* Calls that took from @from_ns to below @from_ns + @width_ns. */
struct rd_bucket {
	uint64_t from_ns;
	uint64_t width_ns;
	uint64_t count;
};

/* How long completed calls took. Start with zeros. */
struct rd_latency {
	uint64_t count;
	uint64_t min_ns;
	uint64_t max_ns;
	GArray *buckets;	/* struct rd_bucket, shortest first; NULL if @count is 0 */
};

void rd_latency_add(struct rd_latency *latency, const struct rd_latency *more);
/* The time that @percent of the calls did not exceed, at worst to the width of a bucket. */
uint64_t rd_latency_percentile(const struct rd_latency *latency, unsigned int percent);
void rd_latency_clear(struct rd_latency *latency);

/* One of the slowest calls of a region, or one of a thread's longest system calls or stalls. */
struct rd_call {
	const struct rd_thread *thread;
	const struct rd_cell *syscall;	/* or NULL */
	uint64_t index;			/* from 0, among that thread's calls of the same thing */
	uint64_t start_ns;
	uint64_t incl_ns;
	struct rd_usage usage;		/* a system call's has itself, RD_BUILTIN and RD_WAIT */
	const struct rd_cell *culprit;	/* with most time in it, or NULL */
	uint64_t culprit_ns;		/* its share, or 0 if that was not recorded */
};

/* For qsort(). */
int rd_call_slower(const void *a, const void *b);

/* Without kernel data, every struct rd_usage is empty. With it, each has its row of user. */
struct rd_region {
	const char *name;
	bool root;
	bool own;			/* the program made it through the API; no wrapper did */
	struct rd_detail detail;
	const struct rd_construct *construct;	/* of OpenMP, or NULL */
	bool throttled;
	uint64_t skipped;		/* calls since then, which were only counted */
	uint64_t calls;
	uint64_t child_calls;		/* of regions entered straight from it */
	uint64_t incl_ns;
	uint64_t excl_ns;
	struct rd_usage usage;		/* within @incl_ns; no paths, which the nodes have */
	struct rd_usage self;		/* within @excl_ns; likewise */
	struct rd_latency latency;
	struct rd_call *slowest;	/* slowest first */
	uint32_t nr_slowest;
};

/* The time that @percent of the calls did not exceed, at worst to the width of a bucket. */
uint64_t rd_region_percentile(const struct rd_region *region, unsigned int percent);
/* Free what a region holds. */
void rd_region_clear(struct rd_region *region);

/* A path of regions. A parent comes before its children, and recursion makes a leaf. */
struct rd_node {
	const struct rd_node *parent;	/* NULL for the root */
	struct rd_region *region;
	bool in_own;			/* its region, or one further up, is the program's own */
	bool in_python;			/* likewise, a Python function */
	bool recursive;			/* its region is open further up */
	uint64_t calls;
	uint64_t incl_ns;
	uint64_t self_ns;
	struct rd_usage self;
	const struct rd_stack *python_stack;	/* the reader's own */
};

/* What ktau_value() was given under one name. */
struct rd_value {
	const char *name;
	const struct rd_node *node;	/* where it was given, or NULL for the whole thread */
	struct rd_value *next;		/* of that name, with a @node; or NULL */
	bool monotonic;
	uint64_t count;
	double min;
	double max;
	double sum;
	double deviance;		/* the sum of squared distances from the mean */
};

void rd_value_add(struct rd_value *value, const struct rd_value *more);

/* The marks of one text and position. */
struct rd_mark {
	const char *text;		/* NULL for all texts past the thread's limit */
	const char *file;		/* or empty */
	uint32_t line;
	uint64_t count;
	uint64_t first_ns;
	uint64_t last_ns;
};

/* How long a thread's calls of one system call took. */
struct rd_syscall_latency {
	const struct rd_cell *syscall;
	struct rd_latency latency;
};

/* The caller of rd_profile_load() owns it and its arrays. Names and cells are the recording's. */
struct rd_profile {
	const struct rd_thread *thread;
	struct rd_region *regions;	/* the root, then one for each name, as first entered */
	uint32_t nr_regions;
	struct rd_node *nodes;		/* the root first */
	uint32_t nr_nodes;
	struct rd_value *values;
	uint32_t nr_values;
	struct rd_figure *figures;	/* see openmp.h */
	uint32_t nr_figures;
	bool is_worker;			/* of an OpenMP runtime */
	struct rd_mark *marks;
	uint32_t nr_marks;
	struct rec_traffic *traffic;
	uint32_t nr_traffic;
	struct rd_call *syscalls;	/* the longest first */
	uint32_t nr_syscalls;
	struct rd_call *stalls;		/* the longest first */
	uint32_t nr_stalls;
	struct rd_syscall_latency *latencies;
	uint32_t nr_latencies;
	uint64_t idle_ns;		/* of its idle waits */
	uint64_t own_ns;		/* that KTAU spent setting up and writing */
	uint64_t collector_ns;		/* that the thread waited for a CPU that the collector had */
	uint64_t cost_ns;		/* those, and an estimate for all calls measured */
	struct rd_snapshot *snapshot;	/* the reader's own */
};

/* Never NULL. What it points to, other than its own arrays, lasts until rd_close(). */
struct rd_profile *rd_profile_load(struct rd_recording *rec, const struct rd_thread *thread);
/* Several times quicker, as it leaves out latencies, and single calls and stalls. */
struct rd_profile *rd_profile_load_totals(struct rd_recording *rec, const struct rd_thread *thread);
void rd_profile_free(struct rd_profile *profile);

/* What a cell number of that thread means, as in a struct ktau_share; NULL also for a wait. */
const struct rd_cell *rd_profile_cell(const struct rd_profile *profile, uint32_t number);

#endif /* KTAU_READ_PROFILE_H */
