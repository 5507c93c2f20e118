// SPDX-License-Identifier: MIT
/* Loading single calls: the histograms and slowest calls of regions, and the slowest system calls. */
#include <stdlib.h>

#include "openmp.h"
#include "waits.h"

/* The first size of a region's arrays of slowest calls and buckets. It must be a power of two. */
#define FIRST_ROOM	16

/* Most tables are in order already. */
static void sort(void *items, size_t count, size_t size, GCompareFunc compare)
{
	for (size_t i = 1; i < count; i++) {
		if (compare(items + (i - 1) * size, items + i * size) > 0) {
			qsort(items, count, size, compare);
			return;
		}
	}
}

static int by_bound(const void *a, const void *b)
{
	return rd_ascending(((const struct rd_bucket *)a)->from_ns,
			    ((const struct rd_bucket *)b)->from_ns);
}

static void load_latencies(const struct rd_loader *l)
{
	const struct rec_bucket *row;
	const struct rec_span *span;

	rd_each_row(row, l->chunk, l->chunk->buckets) {
		struct rd_bucket bucket = { row->from_ns, row->width_ns, row->count };
		struct rd_region *region = rd_find_region(l, row->region);

		if (!region || !row->count)
			continue;
		if (!region->latency.buckets) {
			region->latency.buckets =
				g_array_sized_new(FALSE, FALSE, sizeof(bucket), FIRST_ROOM);
			region->latency.min_ns = UINT64_MAX;
		}
		g_array_append_val(region->latency.buckets, bucket);
		region->latency.count += row->count;
	}
	rd_each_row(span, l->chunk, l->chunk->spans) {
		struct rd_region *region = rd_find_region(l, span->region);

		if (!region)
			continue;
		region->latency.min_ns = MIN(region->latency.min_ns, span->min_ns);
		region->latency.max_ns = MAX(region->latency.max_ns, span->max_ns);
	}
	for (uint32_t i = 0; i < l->profile->nr_regions; i++) {
		struct rd_latency *latency = &l->profile->regions[i].latency;

		latency->min_ns = MIN(latency->min_ns, latency->max_ns);
		if (latency->buckets)
			sort(latency->buckets->data, latency->buckets->len,
			     sizeof(struct rd_bucket), by_bound);
	}
}

int rd_call_slower(const void *left, const void *right)
{
	const struct rd_call *a = left, *b = right;

	return rd_descending(a->incl_ns, b->incl_ns) ?: rd_ascending(a->start_ns, b->start_ns);
}

static void add_slow_call(struct rd_region *region, const struct rd_call *call)
{
	uint32_t count = region->nr_slowest++;

	if (!count)
		region->slowest = g_new(struct rd_call, FIRST_ROOM);
	else if (count >= FIRST_ROOM && !(count & (count - 1)))
		region->slowest = g_renew(struct rd_call, region->slowest, 2 * (size_t)count);
	region->slowest[count] = *call;
}

void rd_finish_call(const struct rd_loader *l, struct rd_call *call, uint64_t ns,
		    const struct rd_region *region)
{
	const struct rd_row *culprit;

	call->incl_ns = rd_charge_user(l, &call->usage, ns);
	rd_split_waits(l, &call->usage, region);
	rd_openmp_add_call_waits(l, &call->usage, region);
	culprit = rd_usage_culprit(&call->usage, NULL);
	call->culprit = culprit ? culprit->cell : NULL;
	call->culprit_ns = culprit ? culprit->excl_ns : 0;
}

static void load_slowest(const struct rd_loader *l)
{
	struct rd_usage *usages = g_new0(struct rd_usage, l->chunk->slow.count + 1);
	struct rd_usage *usage = usages;
	const struct rec_slow *slow;
	const struct rec_row *row;

	rd_each_row(row, l->chunk, l->chunk->slow_rows)
		rd_load_row(l, &usages[row->owner], row);
	rd_each_row(slow, l->chunk, l->chunk->slow) {
		struct rd_region *region = rd_find_region(l, slow->region);
		struct rd_call call = {
			.thread = l->profile->thread,
			.index = slow->index,
			.start_ns = slow->start_ns,
			.usage = *usage++,
		};

		rd_finish_call(l, &call, slow->incl_ns, region);
		if (region)
			add_slow_call(region, &call);
		else
			rd_usage_clear(&call.usage);
	}
	for (uint32_t i = 0; i < l->profile->nr_regions; i++) {
		struct rd_region *region = &l->profile->regions[i];

		sort(region->slowest, region->nr_slowest, sizeof(struct rd_call), rd_call_slower);
	}
	g_free(usages);
}

/* Move @ns of the system call's own time, which is *@own_ns, to the built-in event @id. */
static void explain_part(const struct rd_loader *l, struct rd_call *call, uint32_t id,
			 uint64_t calls, uint64_t ns, uint64_t *own_ns)
{
	ns = MIN(ns, *own_ns);
	rd_usage_add_row(&call->usage, &(struct rd_row){ l->reader->rec.builtin[id], calls, ns, ns });
	*own_ns -= ns;
}

/* The kernel does not say how many waits and interrupts there were, only for how long. */
static void explain_syscall(const struct rd_loader *l, struct rd_call *call,
			    const struct ktau_slow_row *slow)
{
	uint64_t own_ns = slow->incl_ns;

	for (int id = KTAU_EV_BLOCKED; id <= KTAU_EV_FAULT; id++)
		explain_part(l, call, id, id == KTAU_EV_FAULT ? slow->faults : 0, slow->excl_ns[id],
			     &own_ns);
	explain_part(l, call, RD_EXTRA(THROTTLED), 0, slow->throttled_ns, &own_ns);
	explain_part(l, call, RD_EXTRA(RECLAIM), 0, slow->reclaim_ns, &own_ns);
	rd_usage_add_row(&call->usage, &(struct rd_row){ call->syscall, 1, slow->incl_ns, own_ns });
	rd_load_parts(l, &call->usage, slow->first_part, slow->nr_parts, RD_KIND(RD_WAIT));
	rd_split_waits(l, &call->usage, NULL);
}

static void add_syscall(const struct rd_loader *l, const struct ktau_slow_row *slow)
{
	struct rd_profile *p = l->profile;
	const struct rd_cell *culprit = rd_profile_cell(p, slow->culprit);
	struct rd_call call = {
		.thread = p->thread,
		.syscall = rd_profile_cell(p, slow->cell),
		.index = slow->index,
		.start_ns = slow->start_ns,
		.incl_ns = slow->incl_ns,
		.culprit = culprit && culprit->kind == RD_CULPRIT ? culprit : NULL,
		.culprit_ns = slow->culprit_ns,
	};

	if (!call.syscall || call.syscall->kind != RD_SYSCALL)
		return;
	explain_syscall(l, &call, slow);
	p->syscalls[p->nr_syscalls++] = call;
}

static void load_syscalls(const struct rd_loader *l)
{
	const struct ktau_thread *c = l->profile->snapshot->message;
	struct rd_profile *p = l->profile;
	const struct ktau_slow_row *slow;

	if (!c || !c->slow.count)
		return;
	p->syscalls = g_new0(struct rd_call, c->slow.count);
	rd_each_row(slow, c, c->slow) {
		struct ktau_slow_row row = rd_slow_row(c, slow);

		add_syscall(l, &row);
	}
	sort(p->syscalls, p->nr_syscalls, sizeof(*p->syscalls), rd_call_slower);
}

void rd_load_calls(const struct rd_loader *l)
{
	load_latencies(l);
	load_slowest(l);
	load_syscalls(l);
	rd_load_stalls(l);
	rd_load_syscall_latencies(l);
}
