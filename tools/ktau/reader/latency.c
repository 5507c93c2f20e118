// SPDX-License-Identifier: MIT
/* How the times of single calls are spread. */
#include <string.h>

#include "internal.h"

/* No writer has this many buckets. Beyond it, neighbouring buckets are merged. */
#define MAX_BUCKETS	4096

#define bucket_at(buckets, i)	(&g_array_index(buckets, struct rd_bucket, i))

static void append_bucket(GArray *buckets, const struct rd_bucket *bucket, bool merge)
{
	struct rd_bucket *last = buckets->len ? bucket_at(buckets, buckets->len - 1) : NULL;

	if (!last || (last->from_ns != bucket->from_ns && !merge)) {
		g_array_append_vals(buckets, bucket, 1);
		return;
	}
	last->width_ns = MAX(last->width_ns, bucket->from_ns - last->from_ns + bucket->width_ns);
	last->count += bucket->count;
}

/*
 * Add @more if @sum has all its buckets, as is usual after a few threads. Returns whether it did.
 */
static bool add_in_place(GArray *sum, const GArray *more)
{
	size_t found = 0;

	for (size_t i = 0; i < sum->len && found < more->len; i++)
		found += !memcmp(bucket_at(sum, i), bucket_at(more, found),
				 offsetof(struct rd_bucket, count));
	if (found < more->len || sum->len > MAX_BUCKETS)
		return false;
	for (size_t i = 0, j = 0; j < more->len; i++) {
		if (bucket_at(sum, i)->from_ns == bucket_at(more, j)->from_ns)
			bucket_at(sum, i)->count += bucket_at(more, j++)->count;
	}
	return true;
}

void rd_latency_add(struct rd_latency *latency, const struct rd_latency *more)
{
	GArray *a = latency->buckets, *b = more->buckets;
	size_t i = 0, j = 0, a_len = a ? a->len : 0;

	if (!b)
		return;
	latency->min_ns = a ? MIN(latency->min_ns, more->min_ns) : more->min_ns;
	latency->max_ns = MAX(latency->max_ns, more->max_ns);
	latency->count += more->count;
	if (a && add_in_place(a, b))
		return;
	latency->buckets = g_array_sized_new(FALSE, FALSE, sizeof(struct rd_bucket), a_len + 1);
	while (i < a_len || j < b->len) {
		bool from_a = j == b->len ||
			      (i < a_len && bucket_at(a, i)->from_ns < bucket_at(b, j)->from_ns);
		const struct rd_bucket *next = from_a ? bucket_at(a, i++) : bucket_at(b, j++);

		append_bucket(latency->buckets, next, a_len > MAX_BUCKETS && (i + j) % 2);
	}
	if (a)
		g_array_unref(a);
}

void rd_latency_clear(struct rd_latency *latency)
{
	if (latency->buckets)
		g_array_unref(latency->buckets);
	*latency = (struct rd_latency){};
}

/* The time of the call that has @slower calls above it, and that took at most @limit. */
static uint64_t time_below(const struct rd_latency *latency, uint64_t slower, uint64_t limit)
{
	uint64_t passed = 0;

	for (size_t i = slower && latency->buckets ? latency->buckets->len : 0; i--;) {
		const struct rd_bucket *bucket = bucket_at(latency->buckets, i);

		passed += bucket->count;
		if (passed > slower)
			return CLAMP(bucket->from_ns + bucket->width_ns / 2, latency->min_ns,
				     limit);
	}
	return latency->max_ns;
}

uint64_t rd_latency_percentile(const struct rd_latency *latency, unsigned int percent)
{
	return time_below(latency, rd_share(latency->count, 100 - percent, 100), latency->max_ns);
}

uint64_t rd_region_percentile(const struct rd_region *region, unsigned int percent)
{
	uint64_t slower = rd_share(region->latency.count, 100 - percent, 100);
	uint32_t kept = region->nr_slowest;

	if (slower < kept)
		return region->slowest[slower].incl_ns;
	return time_below(&region->latency, slower,
			  kept ? region->slowest[kept - 1].incl_ns : region->latency.max_ns);
}

static struct rd_latency load_latency(const struct ktau_thread *c, const struct ktau_latency_row *row)
{
	struct rd_latency latency = { .max_ns = row->max_ns };
	uint32_t next = 0;

	for (uint32_t i = 0; i < row->nr_buckets; i++) {
		const struct ktau_bucket *stored = rd_row_at(c, &c->buckets, (size_t)row->first_bucket + i);
		struct rd_bucket bucket = { .count = stored->count };

		if (!stored->count || stored->number < next || stored->number >= KTAU_NR_BUCKETS)
			continue;
		next = stored->number + 1;
		bucket.from_ns = KTAU_BUCKET_FROM_NS(stored->number);
		bucket.width_ns = 1ULL << stored->number / 4;
		if (!latency.buckets) {
			latency.buckets = g_array_sized_new(FALSE, FALSE, sizeof(bucket),
							    row->nr_buckets);
			latency.min_ns = MIN(bucket.from_ns, latency.max_ns);
		}
		g_array_append_val(latency.buckets, bucket);
		latency.count += bucket.count;
	}
	return latency;
}

void rd_load_syscall_latencies(const struct rd_loader *l)
{
	const struct ktau_thread *c = l->profile->snapshot->message;
	g_autoptr(GHashTable) seen = NULL;
	struct rd_profile *p = l->profile;
	const struct ktau_latency_row *row;

	if (!c || !c->latencies.count)
		return;
	seen = g_hash_table_new(NULL, NULL);
	p->latencies = g_new(struct rd_syscall_latency, c->latencies.count);
	rd_each_row(row, c, c->latencies) {
		const struct rd_cell *cell = rd_profile_cell(p, row->cell);
		struct rd_syscall_latency *next = &p->latencies[p->nr_latencies];

		if (!cell || cell->kind != RD_SYSCALL || !g_hash_table_add(seen, (void *)cell))
			continue;
		*next = (struct rd_syscall_latency){ cell, load_latency(c, row) };
		p->nr_latencies += !!next->latency.count;
	}
}
