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

/* For building a tree in another way than tree_add() does. These add the node if it is new. */

/* The node with the parent and key of @like. */
struct tree_node *tree_get(struct tree *tree, const struct tree_node *like);
/* That of a profile's @node, whose calls this adds. */
struct tree_node *tree_get_region(struct tree *tree, struct tree_node *parent,
				  const struct rd_node *node);
/* The end of @path under @base. An event may stand for a path. */
struct tree_node *tree_get_path(struct tree *tree, struct tree_node *base, const struct rd_cell *path);
/* The kinds of rows that hold the kernel's time: paths, or if a cut recording lacks them events. */
unsigned int tree_kernel_kinds(const struct rd_node *node);

static inline bool tree_is_kernel(const struct rd_cell *cell, unsigned int kinds)
{
	return (RD_KIND(cell->kind) & kinds) && !rd_is_builtin(cell, KTAU_EV_USER);
}

#endif /* KTAU_REPORT_TREE_H */
