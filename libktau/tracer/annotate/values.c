// SPDX-License-Identifier: MIT
/* The values of quantities. */
#include <math.h>
#include <string.h>

#include "tracer/log.h"
#include "tracer/shares.h"
#include "tracer/table.h"
#include "tracer/trace.h"

/* The row of quantity @id at @node, which is new if @value is its first; or NULL. */
static OUT_OF_LINE struct obj_stat *find_stat(struct recorder *t, uint32_t id, uint32_t node,
					      double value)
{
	uint64_t key = ktau_object_key(OBJ_STAT, node, id);
	struct obj_stat *stat = ktau_object_find(t, key);

	if (!stat) {
		if (id && id <= uatomic_read(&ktau_nr_quantities) &&
		    ktau_log_use(REC_NAME_QUANTITY, id))
			stat = ktau_object_new(t, sizeof(*stat));
		if (!stat)
			return NULL;
		stat->quantity = id;
		stat->node = node;
		stat->min = value;
		stat->max = value;
		stat->first = value;
		ktau_object_add(t, key, &stat->object);
	}
	t->stats[id % RECORDER_STATS] = stat;
	return stat;
}

static ALWAYS_INLINE bool count_value(struct recorder *t, ktau_quantity_t quantity, double value)
{
	uint32_t node = caa_unlikely(quantity & KTAU_BY_REGION) ? ktau_self.top->node->index : 0;
	uint32_t id = quantity >> QUANTITY_SHIFT;
	struct obj_stat *stat = t->stats[id % RECORDER_STATS];
	double distance;

	if (caa_unlikely(!isfinite(value)))
		return false;
	if (caa_unlikely(stat->quantity != id || stat->node != node)) {
		stat = find_stat(t, id, node, value);
		if (!stat)
			return false;
	}
	distance = value - stat->first;
	stat->min = stat->min < value ? stat->min : value;
	stat->max = stat->max > value ? stat->max : value;
	stat->sum += value;
	stat->distances += distance;
	stat->squares += distance * distance;
	stat->count++;
	return true;
}

static ALWAYS_INLINE void trace_value(struct recorder *t, ktau_quantity_t quantity, double value)
{
	uint64_t bits;

	memcpy(&bits, &value, sizeof(bits));
	ktau_trace_words(t, REC_SAMPLE, 0, quantity >> QUANTITY_SHIFT, (uint64_t[]){ bits, 0 },
			 sizeof(struct rec_sample));
}

static ALWAYS_INLINE void sample(struct recorder *t, const ktau_quantity_t *quantities,
				 const double *values, size_t n, bool traces)
{
	bool stamped = false;

	for (size_t i = 0; i < n; i++) {
		ktau_quantity_t quantity = quantities[i];

		if (caa_unlikely(!count_value(t, quantity, values[i]))) {
			ktau_arena_lose(&t->arena, LOST_VALUES, !!quantity);
			if (traces && quantity && !(quantity & KTAU_UNTRACED) && isfinite(values[i]) &&
			    quantity >> QUANTITY_SHIFT <= uatomic_read(&ktau_nr_quantities))
				ktau_trace_break(t);
		} else if (traces && !(quantity & KTAU_UNTRACED)) {
			if (!stamped)
				ktau_advance(t, false);
			stamped = true;
			trace_value(t, quantity, values[i]);
		}
	}
}

void ktau_sample_many(const ktau_quantity_t *quantities, const double *values, size_t n)
{
	struct recorder *t = ktau_claim_if_on(LOST_VALUES);

	if (!t)
		return;
	if (t->tracing == TRACING_ALL)
		sample(t, quantities, values, n, true);
	else
		sample(t, quantities, values, n, false);
	ktau_release(t);
}

void ktau_sample(ktau_quantity_t quantity, double value)
{
	if (ktau_config.records && quantity)
		ktau_sample_many(&quantity, &value, 1);
}

void ktau_value(const char *name, double value)
{
	if (ktau_config.records)
		ktau_sample(ktau_quantity(name, 0), value);
}
