// SPDX-License-Identifier: MIT
/* A thread's tree of regions: what the kernel did at each node, and the sums by region. */
#include <string.h>

#include "format/stacks.h"
#include "format/functions.h"
#include "format/io.h"
#include "history.h"
#include "openmp.h"
#include "waits.h"

#define REGION_KINDS	(~RD_KIND(RD_PATH))

/*
 * Each row is added to all regions above it, so a crafted tree could take quadratic time. Real
 * trees stay far below this limit. Rows that have stacks do not merge on their way up, as others do.
 */
#define WORK_LIMIT(rows, with_stacks)	\
	((1 << 20) + 64 * (uint64_t)(rows) + 512 * (uint64_t)(with_stacks))

static const struct {
	struct rec_profile head;
	struct rec_node root;
} empty_profile = {
	.head.nodes = { sizeof(struct rec_profile), 1, sizeof(struct rec_node) },
};

const struct rd_cell *rd_profile_cell(const struct rd_profile *profile, uint32_t number)
{
	return rd_snapshot_cell(profile->snapshot, number);
}

const struct rd_cell *rd_stored_cell(const struct rd_loader *l, uint32_t number)
{
	const struct rd_cell *cell = rd_profile_cell(l->profile, number);
	const struct rd_stored_wait *wait = cell ? NULL : rd_find_wait(l, number);

	return wait ? &wait->cell : cell;
}

void rd_load_row(const struct rd_loader *l, struct rd_usage *usage, const struct rec_row *stored)
{
	struct rd_row row = {
		rd_stored_cell(l, stored->cell), stored->calls, stored->incl_ns, stored->excl_ns
	};

	if (!row.cell || stored->cell == KTAU_EV_USER)
		return;
	if (row.cell->kind == RD_CULPRIT || row.cell->kind == RD_PATH)
		row.incl_ns = 0;
	rd_usage_add_row(usage, &row);
}

uint64_t rd_charge_user(const struct rd_loader *l, struct rd_usage *usage, uint64_t ns)
{
	struct rd_row user = { .cell = l->reader->rec.builtin[KTAU_EV_USER] };
	const struct rd_row *row;
	uint64_t taken = 0;

	if (!l->profile->thread->watch)
		return ns;
	rd_usage_for_each(row, usage) {
		if (RD_KIND(row->cell->kind) & RD_EVENTS)
			taken += row->excl_ns;
	}
	user.excl_ns = rd_minus(ns, taken);
	user.excl_ns -= rd_charge_entry(l, usage, user.excl_ns);
	user.incl_ns = user.excl_ns;
	rd_usage_add_row(usage, &user);
	return MAX(ns, taken);
}

static bool is_wrapped(const struct rd_region *region)
{
	static const char *const groups[] = { FN_GROUP, IO_GROUP, "MPI", "GASP", NULL };

	return region->detail.group && g_strv_contains(groups, region->detail.group);
}

static struct rd_region *get_region(struct rd_loader *l, GHashTable *by_name, uint32_t number)
{
	const struct rd_process *process = l->profile->thread->process;
	const char *name = rd_region_name(l->reader, process, number);
	struct rd_region *region = number ? g_hash_table_lookup(by_name, name) : NULL;
	uint32_t place = rd_region_place(process, number);

	if (!region) {
		region = &l->profile->regions[l->profile->nr_regions++];
		region->name = name;
		region->root = !number;
		if (process->details && place - 1 < process->nr_regions)
			region->detail = process->details[place - 1];
		region->own = number && !is_wrapped(region) && !rd_is_python(&region->detail);
		if (number)
			g_hash_table_insert(by_name, (void *)name, region);
	}
	g_hash_table_insert(l->regions, GUINT_TO_POINTER(number), region);
	return region;
}

static void load_nodes(struct rd_loader *l)
{
	g_autoptr(GHashTable) by_name = g_hash_table_new(NULL, NULL);
	struct rd_profile *p = l->profile;
	const struct rec_node *stored;
	const struct rec_row *row;

	p->nodes = g_new0(struct rd_node, l->chunk->nodes.count);
	p->regions = g_new0(struct rd_region, l->chunk->nodes.count);
	rd_each_row(stored, l->chunk, l->chunk->nodes) {
		struct rd_node *node = &p->nodes[p->nr_nodes++];

		node->region = get_region(l, by_name, stored->region);
		node->parent = stored->region ? &p->nodes[stored->parent] : NULL;
		node->in_own = node->region->own || (node->parent && node->parent->in_own);
		node->in_python = node->parent &&
				  (node->parent->in_python || rd_is_python(&node->region->detail));
		node->calls = stored->region ? stored->calls : 1;
		node->self_ns = stored->self_ns;
	}
	rd_each_row(row, l->chunk, l->chunk->rows)
		rd_load_row(l, &p->nodes[row->owner].self, row);
}

static void load_container(const struct rd_loader *l, struct rd_usage *totals)
{
	const struct ktau_thread *c = l->profile->snapshot->message;
	const struct ktau_culprit_row *culprit;
	const struct ktau_cgroup_row *cgroup;
	const struct ktau_event_row *event;
	const struct ktau_path_row *path;
	const struct ktau_wait_row *wait;

	if (!c)
		return;
	rd_each_row(event, c, c->events)
		rd_load_row(l, totals, &(struct rec_row){ 0, event->cell, event->calls,
							  event->incl_ns, event->excl_ns });
	/* Skip cell numbers that belong to events, which would be counted twice. */
	rd_each_row(culprit, c, c->culprits) {
		if (culprit->cell >= l->profile->snapshot->events->nr_cells)
			rd_load_row(l, totals, &(struct rec_row){ 0, culprit->cell, culprit->calls,
								  0, culprit->excl_ns });
	}
	rd_each_row(cgroup, c, c->cgroups) {
		if (cgroup->cell >= l->profile->snapshot->events->nr_cells)
			rd_load_row(l, totals, &(struct rec_row){ 0, cgroup->cell, cgroup->calls, 0,
								  cgroup->excl_ns });
	}
	rd_each_row(path, c, c->paths) {
		if (path->cell >= l->profile->snapshot->events->nr_cells)
			rd_load_row(l, totals,
				    &(struct rec_row){ 0, path->cell, path->calls, 0,
						       path->excl_ns });
	}
	rd_each_row(wait, c, c->waits) {
		if (rd_find_wait(l, wait->cell))
			rd_load_row(l, totals, &(struct rec_row){ 0, wait->cell, wait->calls,
								  wait->max_ns, wait->excl_ns });
	}
}

/* What happened since the profile was last changed belongs to the node that was current. */
static void charge_the_rest(const struct rd_loader *l)
{
	const struct rd_profile *p = l->profile;
	struct rd_usage totals = {}, charged = {};
	struct rd_node *current;
	const struct rd_row *total;
	uint64_t others_ns = 0, rest_ns;

	load_container(l, &totals);
	current = rd_openmp_release(l, &totals);
	for (struct rd_node *node = p->nodes; node < p->nodes + p->nr_nodes; node++) {
		rd_usage_add(&charged, &node->self, ~0U);
		if (node != current) {
			node->self_ns = rd_charge_user(l, &node->self, node->self_ns);
			others_ns += node->self_ns;
		}
	}
	rd_usage_for_each(total, &totals) {
		const struct rd_row *done = rd_usage_get(&charged, total->cell);
		struct rd_row rest = {
			total->cell, rd_minus(total->calls, done->calls),
			rd_minus(total->incl_ns, done->incl_ns),
			rd_minus(total->excl_ns, done->excl_ns)
		};

		if (total->cell->kind == RD_WAIT)
			rest.incl_ns = MIN(total->incl_ns, rest.excl_ns);
		rd_usage_add_row(&current->self, &rest);
	}
	rest_ns = rd_minus(rd_thread_length(rd_thread_priv_of(p->thread)), others_ns);
	current->self_ns = rd_charge_user(l, &current->self, MAX(current->self_ns, rest_ns));
	rd_usage_clear(&totals);
	rd_usage_clear(&charged);
}

/*
 * Number the nodes in preorder. Among those of one region, in that order, a node is recursive
 * if it starts before the last that was not has ended.
 */
static void find_recursion(struct rd_profile *p)
{
	uint32_t *size = g_new0(uint32_t, 3 * (size_t)p->nr_nodes + p->nr_regions + 1);
	uint32_t *next = size + p->nr_nodes, *order = next + p->nr_nodes;
	uint32_t *open_until = order + p->nr_nodes;

	for (uint32_t i = p->nr_nodes - 1; i > 0; i--)
		size[p->nodes[i].parent - p->nodes] += ++size[i];
	next[0] = 1;
	for (uint32_t i = 1; i < p->nr_nodes; i++) {
		uint32_t *place = &next[p->nodes[i].parent - p->nodes];

		order[*place] = i;
		next[i] = *place + 1;
		*place += size[i];
	}
	for (uint32_t place = 1; place < p->nr_nodes; place++) {
		struct rd_node *node = &p->nodes[order[place]];
		uint32_t *until = &open_until[node->region - p->regions];

		node->recursive = place < *until;
		if (!node->recursive)
			*until = place + size[order[place]];
	}
	g_free(size);
}

static uint64_t count_rows_with_stacks(const struct rd_profile *p)
{
	const struct rd_row *row;
	uint64_t count = 0;

	for (uint32_t i = 0; i < p->nr_nodes; i++) {
		rd_usage_for_each(row, &p->nodes[i].self)
			count += row->cell->stack || (row->cell->wait && row->cell->wait->stack);
	}
	return count;
}

static bool sum_regions(const struct rd_loader *l)
{
	struct rd_profile *p = l->profile;
	struct rd_usage *below = g_new0(struct rd_usage, p->nr_nodes);
	uint64_t work = 0, limit = WORK_LIMIT(l->chunk->rows.count + p->nr_nodes +
					      p->nodes[l->chunk->current].self.count,
					      l->samples ? count_rows_with_stacks(p) : 0);

	for (uint32_t i = p->nr_nodes; i--; rd_usage_clear(&below[i])) {
		struct rd_node *node = &p->nodes[i], *parent = (struct rd_node *)node->parent;
		struct rd_region *region = node->region;

		work += below[i].count;
		if (work > limit)
			continue;
		node->incl_ns += node->self_ns;
		rd_usage_add(&below[i], &node->self, REGION_KINDS);
		region->calls += node->calls;
		region->excl_ns += node->self_ns;
		rd_usage_add(&region->self, &node->self, REGION_KINDS);
		if (!node->recursive) {
			region->incl_ns += node->incl_ns;
			rd_usage_add(&region->usage, &below[i], REGION_KINDS);
		}
		if (parent) {
			parent->incl_ns += node->incl_ns;
			parent->region->child_calls += node->calls;
			rd_usage_add(&below[parent - p->nodes], &below[i], REGION_KINDS);
		}
	}
	g_free(below);
	return work <= limit;
}

/* A thread with many culprits knows the later ones only by name. */
static bool is_collector(const struct rd_thread *thread, const struct rd_cell *culprit)
{
	const struct rd_source *source = rd_thread_priv_of(thread)->snapshot.source;
	const uint32_t *pids = source ? rd_file_of(source)->collectors : NULL;

	if (!pids || !pids[0] || culprit->culprit != KTAU_CULPRIT_TASK)
		return false;
	if (!strcmp(culprit->name, REC_UNWINDER_NAME))
		return true;
	if (!culprit->id)
		return !strcmp(culprit->name, "ktau") || !strcmp(culprit->name, "ktaud");
	return culprit->id == pids[0] || culprit->id == pids[1];
}

/*
 * The module has timed one probed call, which finds a cell and adds to it. Each call of an event does
 * the same. Where waits are kept, a sleep also adds to the cells of its wait and its culprits.
 */
static bool has_price(const struct rd_thread *thread, const struct rd_cell *cell)
{
	if (cell->kind == RD_CULPRIT || cell->kind == RD_WAIT)
		return thread->has_waits && !rd_is_spinning(cell);
	return RD_KIND(cell->kind) & RD_EVENTS;
}

static void estimate_cost(const struct rd_loader *l)
{
	struct rd_profile *p = l->profile;
	double ps = 0, region_ps = p->thread->process->cost_ps;
	const struct rd_row *row;

	for (uint32_t i = 1; i < p->nr_regions; i++)
		ps += p->regions[i].calls * region_ps;
	rd_usage_for_each(row, &p->regions[0].usage) {
		if (has_price(p->thread, row->cell))
			ps += (double)row->calls * p->thread->watch->cost_ps;
		if (row->cell->kind == RD_CULPRIT && rd_is_queued(row->cell->event) &&
		    is_collector(p->thread, row->cell))
			p->collector_ns += row->excl_ns;
	}
	p->own_ns = MIN(l->chunk->own_ns, p->regions[0].incl_ns);
	if (p->snapshot->message)
		p->own_ns += MIN(p->snapshot->message->setup_ns, p->regions[0].incl_ns - p->own_ns);
	p->collector_ns = MIN(p->collector_ns, p->regions[0].incl_ns - p->own_ns);
	p->cost_ns = MIN(p->own_ns + p->collector_ns + ps / 1000, p->regions[0].incl_ns);
}

static struct rd_profile *build(struct rd_reader *r, const struct rd_thread_priv *priv,
				const struct rec_profile *chunk, bool with_calls)
{
	g_autoptr(GHashTable) regions = g_hash_table_new(rd_hash_pointer, NULL);
	struct rd_loader l = {
		.reader = r, .profile = g_new0(struct rd_profile, 1), .chunk = chunk,
		.regions = regions, .partial = r->rec.partial ? priv->past : NULL,
	};

	l.profile->thread = &priv->thread;
	l.profile->snapshot = rd_snapshot_load(r, priv, ~0U);
	l.entry_price_ns = l.partial ? l.partial->entry_price_ns : rd_entry_price(l.profile);
	rd_waits_begin(&l);
	load_nodes(&l);
	rd_openmp_load(&l);
	charge_the_rest(&l);
	rd_samples_index(&l);
	rd_split_nodes(&l);
	rd_openmp_add_waits(&l);
	find_recursion(l.profile);
	if (!sum_regions(&l)) {
		rd_problem(&r->rec,
			   "the regions of %s[%u] nest too deeply to be summed, and are left out",
			   priv->thread.comm, priv->thread.tid);
		rd_waits_end(&l);
		rd_profile_free(l.profile);
		return NULL;
	}
	if (!l.partial && priv->thread.watch)
		rd_note_meanings(&l);
	if (with_calls)
		rd_load_calls(&l);
	rd_waits_end(&l);
	l.profile->idle_ns = rd_usage_idle_ns(&l.profile->regions[0].usage);
	rd_load_values(&l);
	estimate_cost(&l);
	return l.profile;
}

static struct rd_profile *load(struct rd_reader *r, const struct rd_thread_priv *priv,
			       bool with_calls)
{
	g_autofree struct rec_profile *chunk = r->rec.partial ? NULL : rd_chunk_load(r, &priv->profile);
	struct rd_profile *profile =
		chunk && chunk->nodes.count ? build(r, priv, chunk, with_calls) : NULL;

	return profile ?: build(r, priv, &empty_profile.head, with_calls);
}

struct rd_profile *rd_profile_load(struct rd_recording *rec, const struct rd_thread *thread)
{
	return load(rd_reader_of(rec), rd_thread_priv_of(thread), true);
}

struct rd_profile *rd_profile_load_totals(struct rd_recording *rec, const struct rd_thread *thread)
{
	return load(rd_reader_of(rec), rd_thread_priv_of(thread), false);
}

static void free_calls(struct rd_call *calls, uint32_t count)
{
	for (uint32_t i = 0; i < count; i++)
		rd_usage_clear(&calls[i].usage);
	g_free(calls);
}

void rd_region_clear(struct rd_region *region)
{
	rd_usage_clear(&region->usage);
	rd_usage_clear(&region->self);
	rd_latency_clear(&region->latency);
	free_calls(region->slowest, region->nr_slowest);
}

void rd_profile_free(struct rd_profile *profile)
{
	if (!profile)
		return;
	for (uint32_t i = 0; i < profile->nr_regions; i++)
		rd_region_clear(&profile->regions[i]);
	for (uint32_t i = 0; i < profile->nr_nodes; i++)
		rd_usage_clear(&profile->nodes[i].self);
	free_calls(profile->syscalls, profile->nr_syscalls);
	free_calls(profile->stalls, profile->nr_stalls);
	for (uint32_t i = 0; i < profile->nr_latencies; i++)
		rd_latency_clear(&profile->latencies[i].latency);
	g_free(profile->latencies);
	rd_snapshot_free(profile->snapshot);
	g_free(profile->regions);
	g_free(profile->nodes);
	g_free(profile->values);
	g_free(profile->figures);
	g_free(profile->marks);
	g_free(profile->traffic);
	g_free(profile);
}
