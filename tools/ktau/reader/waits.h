/* SPDX-License-Identifier: MIT */
/*
 * The reader's own: waits and samples while one profile is loaded.
 *
 * A usage first gets a row for each wait as the kernel kept it. rd_split_waits() then replaces those
 * with the recording's cells, of which there is one for each stack.
 */
#ifndef KTAU_READ_WAITS_H
#define KTAU_READ_WAITS_H

#include "stacks.h"

/* A struct ktau_wait_row. Its cell lasts only as long as the loader. */
struct rd_stored_wait {
	struct rd_cell cell;
	struct rd_wait wait;
	const struct ktau_wait_row *row;
	uint64_t own_ns;	/* within regions of the program's own */
};

/* waits.c */

void rd_waits_begin(struct rd_loader *l);
void rd_waits_end(struct rd_loader *l);

static inline struct rd_stored_wait *rd_find_wait(const struct rd_loader *l, uint32_t number)
{
	return l->waits ? g_hash_table_lookup(l->waits, GUINT_TO_POINTER(number)) : NULL;
}

/* Split the waits and the time on the CPU of all nodes. This comes before any rd_split_waits(). */
void rd_split_nodes(const struct rd_loader *l);
/* Make the waits of one call add up to its blocked. @region is NULL unless it is a call of one. */
void rd_split_waits(const struct rd_loader *l, struct rd_usage *usage,
		    const struct rd_region *region);

/* The recording's cell for most of a wait's time; and that for the wait @cell without its stacks. */
const struct rd_cell *rd_main_wait(const struct rd_loader *l, const struct rd_stored_wait *stored);
const struct rd_cell *rd_plain_wait(const struct rd_loader *l, const struct rd_cell *cell);

/* samples.c */

enum rd_scope {
	RD_IN_NODE,	/* the samples of one cell in one node */
	RD_IN_REGION,	/* of one wait in the nodes of one region */
	RD_IN_THREAD,	/* of one wait */
	RD_AT_PLACE,	/* of the waits of one place, without the stacks of their wakers */
};

void rd_samples_index(struct rd_loader *l);
/*
 * The struct rd_sample of @cell in @scope, one for each stack and waker, most time first; or NULL.
 * @within is the node or the region, or else NULL.
 */
const GArray *rd_samples_of(const struct rd_loader *l, enum rd_scope scope,
			    const struct rd_cell *cell, const void *within);
/* Add the RD_SAMPLE rows of @node. */
void rd_split_on_cpu(const struct rd_loader *l, struct rd_node *node);

#define rd_sample_at(samples, i)	(&g_array_index(samples, struct rd_sample, i))

/* python.c */

#define RD_PYTHON_LOCK	"GIL"

/* Whether the futex at @address, in the variable @symbol unless that is NULL, is part of the GIL. */
bool rd_python_is_lock(struct rd_reader *r, const struct rd_process *process, uint64_t address,
		       const char *symbol);
/* @sampled, with the Python functions that are open at @node in place of the interpreter's frames. */
const struct rd_stack *rd_python_stack(struct rd_reader *r, const struct rd_node *node,
				       const struct rd_stack *sampled);
/* Give @wait the Python frames of @node, unless that is NULL, and the reason that its frames tell. */
void rd_python_wait(struct rd_reader *r, const struct rd_node *node, struct rd_wait *wait,
		    bool is_futex);

/* futexes.c */

/* Set the reason and the object of @wait, a sleep of @process on the futex at @address. */
void rd_identify_futex(struct rd_reader *r, const struct rd_process *process, uint64_t address,
		       struct rd_wait *wait);

#endif /* KTAU_READ_WAITS_H */
