// SPDX-License-Identifier: MIT
#include <string.h>

#include "tree.h"

struct tree {
	GHashTable *index;
	GPtrArray *nodes;	/* a parent before its children */
};

static unsigned int node_hash(const void *data)
{
	const struct tree_node *node = data;

	return ((uintptr_t)node->parent * 0x9e3779b97f4a7c15ULL >> 32) + (uintptr_t)node->key;
}

static gboolean node_equal(const void *left, const void *right)
{
	const struct tree_node *a = left, *b = right;

	return a->parent == b->parent && a->key == b->key && !a->frame == !b->frame;
}

struct tree *tree_new(void)
{
	struct tree *tree = g_new(struct tree, 1);

	tree->index = g_hash_table_new(node_hash, node_equal);
	tree->nodes = g_ptr_array_new_with_free_func(g_free);
	return tree;
}

void tree_free(struct tree *tree)
{
	if (!tree)
		return;
	g_hash_table_unref(tree->index);
	g_ptr_array_unref(tree->nodes);
	g_free(tree);
}

struct tree_node *tree_get(struct tree *tree, const struct tree_node *like)
{
	struct tree_node *node = g_hash_table_lookup(tree->index, like);

	if (!node) {
		node = g_memdup(like, sizeof(*like));
		node->depth = like->parent ? like->parent->depth + 1 : 0;
		g_hash_table_add(tree->index, node);
		g_ptr_array_add(tree->nodes, node);
	}
	return node;
}

struct tree_node *tree_get_region(struct tree *tree, struct tree_node *parent,
				  const struct rd_node *node)
{
	const char *name = node->region->name;
	struct tree_node *region =
		tree_get(tree, &(struct tree_node){ .parent = parent, .key = name, .name = name });

	region->calls += node->calls;
	return region;
}

struct tree_node *tree_get_path(struct tree *tree, struct tree_node *base, const struct rd_cell *path)
{
	return tree_get(tree, &(struct tree_node){
		.parent = path->parent ? tree_get_path(tree, base, path->parent) : base,
		.key = path->event ?: path,
		.name = path->name,
		.cell = path,
	});
}

static uint64_t kernel_ns(const struct rd_usage *usage, unsigned int kinds)
{
	const struct rd_row *row;
	uint64_t ns = 0;

	rd_usage_for_each(row, usage)
		ns += tree_is_kernel(row->cell, kinds) ? row->excl_ns : 0;
	return ns;
}

unsigned int tree_kernel_kinds(const struct rd_node *node)
{
	uint64_t paths_ns = kernel_ns(&node->self, RD_KIND(RD_PATH));
	bool has_paths = paths_ns <= node->self_ns &&
			 paths_ns > kernel_ns(&node->self, RD_EVENTS) / 2;

	return has_paths ? RD_KIND(RD_PATH) : RD_EVENTS;
}

static void add_kernel(struct tree *tree, struct tree_node *region, const struct rd_node *node)
{
	unsigned int kinds = tree_kernel_kinds(node);
	const struct rd_row *row;

	region->self_ns += node->self_ns;
	rd_usage_for_each(row, &node->self) {
		struct tree_node *leaf;

		if (!tree_is_kernel(row->cell, kinds))
			continue;
		leaf = tree_get_path(tree, region, row->cell);
		leaf->calls += row->calls;
		leaf->self_ns += row->excl_ns;
		region->self_ns -= row->excl_ns;
	}
}

void tree_add(struct tree *tree, const struct rd_profile *profile)
{
	struct tree_node **made = g_new(struct tree_node *, profile->nr_nodes);

	for (uint32_t i = 0; i < profile->nr_nodes; i++) {
		const struct rd_node *node = &profile->nodes[i];

		made[i] = tree_get_region(tree, i ? made[node->parent - profile->nodes] : NULL, node);
		add_kernel(tree, made[i], node);
	}
	g_free(made);
}

static int by_time(const void *left, const void *right)
{
	const struct tree_node *a = *(struct tree_node **)left, *b = *(struct tree_node **)right;

	return rd_descending(a->total_ns, b->total_ns) ?: strcmp(a->name, b->name);
}

struct tree_node *tree_finish(struct tree *tree)
{
	struct tree_node **nodes = (struct tree_node **)tree->nodes->pdata, *first = NULL;

	for (unsigned int i = tree->nodes->len; i--;) {
		nodes[i]->total_ns += nodes[i]->self_ns;
		if (nodes[i]->parent)
			nodes[i]->parent->total_ns += nodes[i]->total_ns;
	}
	g_ptr_array_sort(tree->nodes, by_time);
	for (unsigned int i = tree->nodes->len; i--;) {
		struct tree_node **head = nodes[i]->parent ? &nodes[i]->parent->child : &first;

		nodes[i]->sibling = *head;
		*head = nodes[i];
	}
	return first;
}

const struct tree_node *tree_next(const struct tree_node *node, bool descend)
{
	if (descend && node->child)
		return node->child;
	while (node && !node->sibling)
		node = node->parent;
	return node ? node->sibling : NULL;
}
