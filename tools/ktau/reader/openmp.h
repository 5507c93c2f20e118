/* SPDX-License-Identifier: MIT */
/* What the reader makes of format/openmp.h. */
#ifndef KTAU_READ_OPENMP_H
#define KTAU_READ_OPENMP_H

#include "format/openmp.h"
#include "profile.h"

/* What a region's name stands for. The recording owns it. */
struct rd_construct {
	enum omp_kind kind;
	const char *place;		/* the rest of the name: "solve (app.c:12)" */
	const struct rd_stack *frame;	/* the same; it has no caller */
};

static inline bool rd_is_construct(const struct rd_region *region, unsigned int kinds)
{
	return region->construct && omp_is(region->construct->kind, kinds);
}

/* Whether all of a node's own time is a wait for other threads, or for work. */
static inline bool rd_node_waits(const struct rd_profile *profile, const struct rd_node *node)
{
	return node->parent ? rd_is_construct(node->region, OMP_WAITS) : profile->is_worker;
}

/* A quantity of that format. Its @value has a node, which may be the root. */
struct rd_figure {
	enum omp_figure figure;
	uint32_t number;
	struct rd_value value;
};

/* The last thread of @process that knew itself by @tid, or NULL. */
const struct rd_thread *rd_openmp_thread(struct rd_recording *rec, const struct rd_process *process,
					 uint64_t tid);

/* The reader's own. */

struct rd_loader;
struct rd_reader;
struct rd_thread_priv;

/* openmp_names.c: give the constructs their names. It comes after rd_join(). */
void rd_openmp_name(struct rd_reader *r);

/* openmp.c. Each does nothing unless the recording has constructs. */

/* Set @construct, @is_worker and @figures. */
void rd_openmp_load(const struct rd_loader *l);
/* When the thread last left a parallel region as a worker, on its own clock; or 0. */
uint64_t rd_openmp_released_ns(struct rd_reader *r, const struct rd_thread_priv *priv);
/*
 * If a worker ended in the last barrier of a parallel region that was over, end those two calls.
 * @totals are the thread's. Returns the node that is current then.
 */
struct rd_node *rd_openmp_release(const struct rd_loader *l, const struct rd_usage *totals);
/* Make a wait of all that the thread did in the nodes that wait. It comes after rd_split_nodes(). */
void rd_openmp_add_waits(const struct rd_loader *l);
/* Likewise for one call of @region. */
void rd_openmp_add_call_waits(const struct rd_loader *l, struct rd_usage *usage,
			      const struct rd_region *region);

#endif /* KTAU_READ_OPENMP_H */
