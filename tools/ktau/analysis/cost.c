// SPDX-License-Identifier: MIT
#include "cost.h"

void cost_add(struct cost *cost, const struct rd_profile *profile)
{
	cost->ns += profile->cost_ns;
	cost->own_ns += profile->own_ns;
	cost->collector_ns += profile->collector_ns;
}

/* Several threads may have waited for the collector at once, but it took that time only once. */
void cost_finish(struct cost *cost, const struct rd_recording *rec)
{
	const struct rd_source *source;
	uint64_t twice_ns = cost->collector_ns;

	rd_for_each(source, rec->sources)
		twice_ns = rd_minus(twice_ns, source->collector_cpu_ns);
	cost->ns -= twice_ns;
	cost->collector_ns -= twice_ns;
}
