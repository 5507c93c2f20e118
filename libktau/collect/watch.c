// SPDX-License-Identifier: MIT
/* A recording's watch: making it, and writing down what its cells and its clock mean. */
#include <errno.h>
#include <string.h>

#include "base/clock.h"
#include "events/eventlist.h"
#include "kernel/device.h"
#include "settings/settings.h"
#include "watch.h"

int ktau_watch_create(int fd, const struct ktau_settings *settings,
		      struct ktau_eventlist *list, struct ktau_watch_info *info)
{
	struct ktau_create request = {
		.flags = KTAU_WATCH_THREADS | KTAU_WATCH_CHILDREN | KTAU_WATCH_PROFILE |
			 KTAU_WATCH_COLLECT | KTAU_WATCH_SHARED | KTAU_WATCH_LAZY_RING |
			 KTAU_WATCH_WAITS | (settings->stacks ? KTAU_WATCH_STACKS : 0),
		.ring_bytes = settings->trace == REC_TRACE_KERNEL ? settings->ring_bytes : 0,
		.sample_hz = settings->sample_hz,
	};

	return ktau_eventlist_create(list, fd, &request) ?: ktau_device_describe(fd, info);
}

static void build_gone(struct rec_builder *b, int fd)
{
	struct ktau_catalog events = {};
	uint32_t cell = 0;

	ktau_device_events(fd, KTAU_QUERY_WATCH, 0, &events);
	ktau_catalog_for_each(event, &events) {
		if (event->flags & KTAU_EVENT_GONE)
			ktau_build_rows(b, &cell, 1);
		cell++;
	}
	ktau_catalog_free(&events);
}

int ktau_watch_write(int fd, const struct ktau_eventlist *list, struct rec_writer *writer)
{
	struct ktau_watch_info watch;
	struct ktau_info module;
	struct rec_watch head;
	struct rec_builder b;
	int err = ktau_device_info(fd, &module) ?: ktau_device_describe(fd, &watch);

	if (err)
		return err;
	head = (struct rec_watch){
		.chunk = { .type = REC_WATCH, .id = watch.id },
		.engine = module.engine,
		.nr_fixed = watch.nr_fixed,
		.nr_events = watch.nr_events,
		.nr_cells = watch.nr_cells,
		.cost_ps = watch.cost_ps,
	};
	memcpy(head.lost, watch.lost, sizeof(head.lost));

	ktau_build_begin(&b, &head.chunk, sizeof(head));
	ktau_build_table(&b, &head.names, 1);
	for (uint32_t cell = 0; cell < list->nr_events; cell++)
		ktau_build_string(&b, list->names[cell]);
	ktau_build_table(&b, &head.selected, sizeof(*list->selected));
	ktau_build_rows(&b, list->selected, list->nr_selected);
	ktau_build_table(&b, &head.gone, sizeof(uint32_t));
	if (watch.nr_events > watch.nr_fixed)
		build_gone(&b, fd);
	return ktau_build_end(&b, writer);
}

struct rec_clock ktau_clock_instant(const struct ktau_clock *clock)
{
	struct rec_clock best = { .chunk.type = REC_CLOCK };
	uint64_t narrowest = UINT64_MAX;

	/* Of a few tries, keep the one that was least disturbed. */
	for (int i = 0; i < 4; i++) {
		uint64_t before = ktau_clock_now(clock);
		uint64_t monotonic = ktau_gettime_ns(CLOCK_MONOTONIC);
		uint64_t realtime = ktau_gettime_ns(CLOCK_REALTIME);
		uint64_t width = ktau_clock_now(clock) - before;

		if (width <= narrowest) {
			narrowest = width;
			best.time_ns = before + width / 2;
			best.monotonic_ns = monotonic;
			best.realtime_ns = realtime;
		}
	}
	if (clock->kind == KTAU_CLOCK_MONOTONIC)
		best.time_ns = best.monotonic_ns + clock->offset;
	return best;
}

int ktau_clock_write(const struct ktau_clock *clock, uint64_t id, struct rec_writer *writer)
{
	struct rec_clock instant = ktau_clock_instant(clock);

	instant.chunk.id = id;
	return ktau_writer_put(writer, &(struct iovec){ &instant, sizeof(instant) }, 1);
}
