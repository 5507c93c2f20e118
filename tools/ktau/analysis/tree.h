/* SPDX-License-Identifier: MIT */
/* Paths of regions and the kernel's call paths under them as one tree, summed over threads. */
#ifndef KTAU_REPORT_TREE_H
#define KTAU_REPORT_TREE_H

#include "reader/profile.h"

struct tree_node {
	struct tree_node *parent;	/* NULL for a program */
	const void *key;		/* among its siblings */
	const char *name;
	const struct rd_cell *cell;	/* a kernel path, event or RD_WAIT; else NULL */
	const struct rd_stack *frame;	/* one of the program's frames; else NULL. A region has neither. */
	unsigned int depth;
	uint64_t calls;
	uint64_t self_ns;		/* of a region or a frame: in user code */

	/* After tree_finish(). Siblings are in order, most time first. */
	uint64_t total_ns;
	struct tree_node *child, *sibling;
};

struct tree *tree_new(void);
void tree_add(struct tree *tree, const struct rd_profile *profile);
/* Call it once, after the last add. Returns the first program, or NULL. */
struct tree_node *tree_finish(struct tree *tree);
/* The node after @node, parents before children; without @descend, after all below it. */
const struct tree_node *tree_next(const struct tree_node *node, bool descend);
void tree_free(struct tree *tree);

#endif /* KTAU_REPORT_TREE_H */
