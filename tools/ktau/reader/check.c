// SPDX-License-Identifier: MIT
/* Check every field of a chunk that is later used as an offset, an index or a time. */
#include <math.h>
#include <string.h>

#include "format/stacks.h"
#include "internal.h"
#include "snapshot.h"

static bool table_fits(const void *chunk, const struct ktau_array *table, size_t size, size_t align)
{
	return rd_table_fits(table, ((const struct rec_chunk *)chunk)->size, size, align);
}

#define fits(chunk, member, type) \
	table_fits(chunk, &(chunk)->member, sizeof(type), __alignof__(type))

static bool strings_fit(const void *chunk, const struct ktau_array *table)
{
	return !table->count || (table->stride == 1 && table_fits(chunk, table, 1, 1) &&
				 !rd_strings(chunk, table)[table->count - 1]);
}

static bool is_string(const struct ktau_array *strings, uint32_t offset)
{
	return offset < MAX(strings->count, 1);
}

/* Add to a total that must stay within RD_MAX_NS. */
static bool adds(uint64_t *total, uint64_t ns)
{
	*total += MIN(ns, RD_MAX_NS + 1);
	return *total <= RD_MAX_NS;
}

static bool check_source(const struct rec_source *c)
{
	return strings_fit(c, &c->host) && strings_fit(c, &c->boot) &&
	       strings_fit(c, &c->release) && strings_fit(c, &c->command) &&
	       strings_fit(c, &c->no_kernel);
}

static bool check_clock(const struct rec_clock *c)
{
	return c->time_ns <= RD_MAX_NS && c->realtime_ns <= 2 * RD_MAX_NS;
}

static bool check_watch(const struct rec_watch *c)
{
	return strings_fit(c, &c->names) && fits(c, selected, struct rec_selected) &&
	       fits(c, gone, uint32_t) && c->nr_fixed >= KTAU_EV_FIRST_SYSCALL &&
	       c->nr_fixed <= c->nr_events && c->nr_events <= c->names.count;
}

static bool check_process(const struct rec_process *c)
{
	const struct rec_quantity *quantity;
	const struct rec_metadata *metadata;
	const struct rec_detail *detail;
	bool ok = true;

	if (!strings_fit(c, &c->program) || !strings_fit(c, &c->regions) ||
	    !strings_fit(c, &c->strings) || !fits(c, details, *detail) ||
	    !fits(c, quantities, *quantity) || !fits(c, metadata, *metadata))
		return false;
	rd_each_row(detail, c, c->details)
		ok &= is_string(&c->strings, detail->group) && is_string(&c->strings, detail->file);
	rd_each_row(quantity, c, c->quantities)
		ok &= is_string(&c->strings, quantity->name);
	rd_each_row(metadata, c, c->metadata)
		ok &= is_string(&c->strings, metadata->key) &&
		      is_string(&c->strings, metadata->text);
	return ok;
}

static bool check_names(const struct rec_names *c)
{
	const struct rec_name *name;
	bool ok = true;

	if (!strings_fit(c, &c->strings) || !fits(c, names, *name) || c->first > UINT32_MAX)
		return false;
	rd_each_row(name, c, c->names)
		ok &= is_string(&c->strings, name->text) && is_string(&c->strings, name->second);
	return ok;
}

static bool check_rows(const void *chunk, const struct ktau_array *table, uint32_t nr_owners)
{
	const struct rec_row *row;
	uint64_t total = 0;

	rd_each_row(row, chunk, *table) {
		if (row->owner >= nr_owners || !adds(&total, row->excl_ns))
			return false;
	}
	return true;
}

static bool check_nodes(const struct rec_profile *c)
{
	const struct rec_node *node;
	uint64_t total = 0;
	uint32_t index = 0;

	rd_each_row(node, c, c->nodes) {
		if (!adds(&total, node->self_ns) || !index != !node->region ||
		    (index && node->parent >= index))
			return false;
		index++;
	}
	return c->current < MAX(index, 1);
}

static bool check_profile(const struct rec_profile *c)
{
	const struct rec_mark *mark;
	const struct rec_stat *stat;
	bool ok = true;

	if (!fits(c, nodes, struct rec_node) || !fits(c, rows, struct rec_row) ||
	    !fits(c, spans, struct rec_span) || !fits(c, buckets, struct rec_bucket) ||
	    !fits(c, slow, struct rec_slow) || !fits(c, slow_rows, struct rec_row) ||
	    !fits(c, lost, struct rec_loss) || !fits(c, stats, *stat) || !fits(c, marks, *mark) ||
	    !fits(c, traffic, struct rec_traffic) || !strings_fit(c, &c->strings))
		return false;
	rd_each_row(mark, c, c->marks)
		ok &= is_string(&c->strings, mark->text) && is_string(&c->strings, mark->file);
	rd_each_row(stat, c, c->stats)
		ok &= stat->node < MAX(c->nodes.count, 1) && isfinite(stat->min) &&
		      isfinite(stat->max);
	return ok && c->start_ns <= RD_MAX_NS && c->end_ns <= RD_MAX_NS && check_nodes(c) &&
	       check_rows(c, &c->rows, c->nodes.count) &&
	       check_rows(c, &c->slow_rows, c->slow.count);
}

/* The edits are checked as they are applied, and the result as any other profile. */
static bool check_update(const struct rec_update *c)
{
	for (int i = 0; i < REC_PROFILE_TABLES; i++) {
		if (!table_fits(c, rec_profile_table(&c->profile, i), 1, 1))
			return false;
	}
	return fits(c, edits, struct rec_edit);
}

struct ktau_slow_row rd_slow_row(const struct ktau_thread *c, const struct ktau_slow_row *stored)
{
	struct ktau_slow_row row = {};

	memcpy(&row, stored, MIN(c->slow.stride, sizeof(row)));
	return row;
}

static bool check_waits(const struct ktau_thread *c)
{
	const struct ktau_wait_row *row;
	uint64_t total = 0;

	if (!fits(c, waits, *row))
		return false;
	rd_each_row(row, c, c->waits) {
		if (!adds(&total, row->excl_ns) || !is_string(&c->strings, row->site) ||
		    !is_string(&c->strings, row->object))
			return false;
	}
	return true;
}

/* Whether a run of rows is in @table. Runs that overlap could take quadratic time. */
static bool takes(const struct ktau_array *table, uint64_t *taken, uint64_t first, uint64_t count)
{
	*taken += count;
	return !count || (first + count <= table->count && *taken <= table->count);
}

static bool check_parts(const struct ktau_thread *c)
{
	const struct ktau_stall_row *stall;
	const struct ktau_slow_row *slow;
	const struct ktau_part *part;
	uint64_t total = 0, taken = 0;
	bool ok = true;

	if (!fits(c, parts, *part) || !fits(c, stalls, *stall))
		return false;
	rd_each_row(part, c, c->parts)
		ok &= adds(&total, part->excl_ns);
	rd_each_row(stall, c, c->stalls)
		ok &= takes(&c->parts, &taken, stall->first_part, stall->nr_parts) &&
		      stall->incl_ns <= RD_MAX_NS;
	rd_each_row(slow, c, c->slow) {
		struct ktau_slow_row row = rd_slow_row(c, slow);

		ok &= takes(&c->parts, &taken, row.first_part, row.nr_parts);
	}
	return ok;
}

static bool check_latencies(const struct ktau_thread *c)
{
	const struct ktau_latency_row *row;
	uint64_t taken = 0;
	bool ok = true;

	if (!fits(c, latencies, *row) || !fits(c, buckets, struct ktau_bucket))
		return false;
	rd_each_row(row, c, c->latencies)
		ok &= takes(&c->buckets, &taken, row->first_bucket, row->nr_buckets);
	return ok;
}

bool rd_snapshot_fits(const struct ktau_thread *c)
{
	const struct ktau_event_row *row;
	uint64_t total = 0;

	if (!fits(c, events, *row) || !fits(c, paths, struct ktau_path_row) ||
	    !fits(c, culprits, struct ktau_culprit_row) || !fits(c, cgroups, struct ktau_cgroup_row) ||
	    !table_fits(c, &c->slow, offsetof(struct ktau_slow_row, throttled_ns), sizeof(uint64_t)))
		return false;
	rd_each_row(row, c, c->events) {
		if (!adds(&total, row->excl_ns))
			return false;
	}
	return c->start_ns <= c->end_ns && c->end_ns <= RD_MAX_NS && fits(c, arguments, char) &&
	       strings_fit(c, &c->strings) && is_string(&c->strings, c->cgroup) && check_waits(c) &&
	       check_parts(c) && check_latencies(c);
}

/* The reader changes a snapshot's rows in place, which must change nothing else. */
static bool tables_are_apart(const struct ktau_thread *c)
{
	const struct ktau_array *a, *b;

	for (size_t i = 0; (a = rd_snapshot_table(c, i)); i++) {
		if (a->count && a->offset < sizeof(*c))
			return false;
		for (size_t j = 0; a->count && (b = rd_snapshot_table(c, j)); j++) {
			if (a != b && b->count && b->offset >= a->offset &&
			    b->offset - a->offset < (uint64_t)a->count * a->stride)
				return false;
		}
	}
	return true;
}

static bool check_snapshot(const struct ktau_thread *c)
{
	return rd_snapshot_fits(c) && tables_are_apart(c);
}

static bool check_lost(const struct rec_lost *c)
{
	return fits(c, lost, struct rec_loss);
}

/* stacks.c checks the numbers in the rows of these two. */
static bool check_frames(const struct rec_frames *c)
{
	return fits(c, frames, struct rec_frame) && strings_fit(c, &c->texts);
}

static bool check_weights(const struct rec_weights *c)
{
	return fits(c, weights, struct rec_weight);
}

static bool check_interval(const struct rec_interval *c)
{
	return c->pieces.stride == 1 && fits(c, pieces, char) && c->start_ns <= c->end_ns &&
	       c->end_ns <= RD_MAX_NS;
}

static bool check_sum(const struct rec_sum *c)
{
	return strings_fit(c, &c->names) && c->nr_threads <= UINT32_MAX && c->nr_processes <= UINT32_MAX;
}

bool rd_blob_fits(const struct rec_blob *c)
{
	return c->chunk.size >= sizeof(*c) && fits(c, data, char);
}

#define checks(check, type)	(head->size >= sizeof(type) && check((const type *)head))

bool rd_chunk_fits(const struct rec_chunk *head)
{
	switch (head->type) {
	case REC_KERNEL_THREAD:
		return checks(check_snapshot, struct ktau_thread);
	case REC_SOURCE:
		return checks(check_source, struct rec_source);
	case REC_CLOCK:
		return checks(check_clock, struct rec_clock);
	case REC_WATCH:
		return checks(check_watch, struct rec_watch);
	case REC_PROCESS:
		return checks(check_process, struct rec_process);
	case REC_PROFILE:
		return checks(check_profile, struct rec_profile);
	case REC_NAMES:
		return checks(check_names, struct rec_names);
	case REC_UPDATE:
		return checks(check_update, struct rec_update);
	case REC_LOST:
		return checks(check_lost, struct rec_lost);
	case REC_FRAMES:
		return checks(check_frames, struct rec_frames);
	case REC_WEIGHTS:
		return checks(check_weights, struct rec_weights);
	case REC_INTERVAL:
		return checks(check_interval, struct rec_interval);
	case REC_SUM:
		return checks(check_sum, struct rec_sum);
	case REC_BLOB:
		return rd_blob_fits((const struct rec_blob *)head);
	default:
		return false;
	}
}
