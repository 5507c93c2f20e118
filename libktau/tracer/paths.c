// SPDX-License-Identifier: MIT
/* A thread's tree of region paths. */
#include "tracer/log.h"
#include "tracer/memory.h"
#include "tracer/recorder.h"
#include "tracer/region.h"
#include "tracer/table.h"

/*
 * These fill the empty slots of a cache of callees. The region is marked as throttled, so it is
 * never entered.
 */
static struct obj_region no_region = { .span.flags = REC_SPAN_THROTTLED };
static struct obj_node no_node = { .region = &no_region };

static struct obj_region *find_region(struct recorder *t, uint32_t id)
{
	uint64_t key = ktau_object_key(OBJ_REGION, 0, id);
	struct obj_region *region = ktau_object_find(t, key);

	if (region)
		return region;
	if (ktau_log_use(REC_NAME_REGION, id))
		region = ktau_object_new(t, sizeof(*region));
	if (!region)
		return NULL;
	region->span = (struct rec_span){ .region = id, .min_ns = UINT64_MAX };
	region->slow_threshold_ns = ktau_config.settings.slowest ? 0 : UINT64_MAX;
	for (int i = 0; i < REGION_OCTAVES; i++)
		region->octaves[i] = &ktau_no_octave;
	ktau_object_add(t, key, &region->object);
	return region;
}

bool ktau_node_within(const struct obj_node *node, uint32_t region)
{
	for (; node->parent; node = node->parent) {
		if (node->row.region == region)
			return true;
	}
	return false;
}

static struct obj_node *add_node(struct recorder *t, uint64_t key, struct obj_node *parent,
				 uint32_t id)
{
	/* A region that is new to the thread is on no path, however deep this one is. */
	bool known = ktau_object_find(t, ktau_object_key(OBJ_REGION, 0, id));
	struct obj_region *region = find_region(t, id);
	struct obj_node *node = region ? ktau_object_new(t, sizeof(*node)) : NULL;

	if (!node)
		return NULL;
	node->row.parent = parent ? parent->index : 0;
	node->row.region = id;
	node->region = region;
	node->parent = parent;
	node->scope = known && parent && ktau_node_within(parent, id) ? parent : node;
	for (int i = 0; i < NODE_CALLEES; i++)
		node->callees[i] = &no_node;
	node->index = t->nr_nodes++;
	ktau_object_add(t, key, &node->object);
	return node;
}

struct obj_node *ktau_node_root(struct recorder *t)
{
	return add_node(t, ktau_object_key(OBJ_NODE, 0, 0), NULL, 0);
}

struct obj_node *ktau_node_callee(struct recorder *t, struct obj_node *caller, uint32_t region)
{
	uint64_t key = ktau_object_key(OBJ_NODE, caller->scope->index, region);
	struct obj_node *node = ktau_object_find(t, key);

	if (caa_unlikely(!node)) {
		node = add_node(t, key, caller->scope, region);
		if (!node)
			return NULL;
		ktau_arena_top_up(&t->arena);
	}
	caller->callees[region % NODE_CALLEES] = node;
	return node;
}
