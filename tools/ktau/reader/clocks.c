// SPDX-License-Identifier: MIT
/* One time line for all processes. */
#include <math.h>
#include <stdlib.h>

#include "internal.h"

/*
 * A process without the module is taken to be in a time namespace if its clock is further than this
 * from the others of its boot.
 */
#define SAME_CLOCK_NS	1000000000
/* A smaller difference may be the error of reading two clocks. A larger rate is not drift. */
#define MIN_DRIFT_NS	50000
#define MAX_DRIFT	0.001

static struct rec_clock *load_clock(struct rd_reader *r, const struct rd_process *p,
				    enum rd_group_kind which)
{
	const struct rd_chunk_group *group =
		rd_group_find(r, which, p->source, p->watch ? p->watch->id : p->id);

	return group ? rd_chunk_load(r, &group->chunk) : NULL;
}

/* Without the module each process finds the rate of the cycle counter for itself. */
static void correct_rate(struct rd_reader *r, struct rd_process *p, const struct rec_clock *first)
{
	g_autofree struct rec_clock *last = load_clock(r, p, RD_LAST_CLOCKS);
	double span, error;

	if (!last)
		return;
	span = rd_minus(last->time_ns, first->time_ns);
	error = (double)rd_minus(last->monotonic_ns, first->monotonic_ns) - span;
	if (fabs(error) > MIN_DRIFT_NS && fabs(error) < span * MAX_DRIFT) {
		p->clock.origin_ns = first->time_ns;
		p->clock.drift = error / span;
	}
}

/*
 * Set the clock offset of @p to Unix time. @reference is an earlier process of its boot, or NULL.
 */
static bool find_epoch(struct rd_reader *r, struct rd_process *p,
		       const struct rd_process *reference)
{
	g_autofree struct rec_clock *first = load_clock(r, p, RD_FIRST_CLOCKS);
	int64_t epoch;

	if (!first)
		return false;
	epoch = first->realtime_ns - first->time_ns;
	if (reference && ((p->watch && reference->watch) ||
			  llabs(epoch - reference->clock.offset_ns) < SAME_CLOCK_NS))
		epoch = reference->clock.offset_ns;
	p->clock.offset_ns = epoch;
	if (!p->watch && r->rec.processes->len > 1)
		correct_rate(r, p, first);
	return true;
}

/*
 * The processes of one boot share one offset, because their stamps agree better than the wall clock
 * could make them. The earliest boot gets the offset 0, so that no time is negative.
 */
void rd_align_clocks(struct rd_reader *r)
{
	g_autoptr(GHashTable) references = g_hash_table_new(NULL, NULL);
	g_autoptr(GPtrArray) known = g_ptr_array_new();
	g_autoptr(GPtrArray) unknown = g_ptr_array_new();
	int64_t earliest = INT64_MAX;
	struct rd_process *p;

	rd_for_each(p, r->rec.processes) {
		const struct rd_process *reference = g_hash_table_lookup(references,
									 p->source->boot);

		if (!find_epoch(r, p, reference)) {
			g_ptr_array_add(unknown, p);
			continue;
		}
		g_ptr_array_add(known, p);
		earliest = MIN(earliest, p->clock.offset_ns);
		if (!reference)
			g_hash_table_insert(references, (void *)p->source->boot, p);
	}

	r->rec.epoch_ns = known->len ? earliest : 0;
	rd_for_each(p, known)
		p->clock.offset_ns -= earliest;
	rd_for_each(p, unknown) {
		const struct rd_process *reference = g_hash_table_lookup(references,
									 p->source->boot);

		p->clock.offset_ns = reference ? reference->clock.offset_ns : 0;
	}
}
