// SPDX-License-Identifier: MIT
/* The collector's side of its history: the snapshots of each interval, and the file's size. */
#include <sys/file.h>

#include "base/clock.h"
#include "collector/internal.h"
#include "kernel/device.h"
#include "unwind/unwinder.h"

#define MAX_PART_BYTES		(1 << 20)
/*
 * A thread's tables of culprits and waits have limits, and it keeps only its ten longest calls. So a
 * recording that may go on for days gives it new ones now and then. Ages are in intervals.
 */
#define RENEWAL_AGE		3600
#define CROWDED_RENEWAL_AGE	60
#define CROWDED_CULPRITS	100
#define CROWDED_WAITS		150

static struct rec_clock now_of(const struct collector *collector)
{
	return ktau_clock_instant(collector->watch.id ? &collector->watch.clock : &KTAU_CLOCK_OWN);
}

void intervals_start(struct collector *collector)
{
	struct rec_clock now = now_of(collector);

	collector->history.writer = &collector->writer;
	collector->history.watch = &collector->watch;
	collector->history.keep = collector->keep;
	collector->writer.limit = collector->keep;
	history_start(&collector->history, &now);
	metrics_start(collector->metrics, &(struct metrics_source){
		collector->device, &collector->watch, collector->list.names, &collector->writer,
		collector->interval_ns, !collector->attached,
	}, &now);
	collector->renewals = g_array_new(FALSE, FALSE, sizeof(uint32_t));
	/* This tells a reader that the file is still being written. */
	if (collector->keep)
		flock(collector->writer.fd, LOCK_EX | LOCK_NB);
	if (collector->unwinder)
		unwinder_start_interval(collector->unwinder, now.time_ns);
}

void intervals_make_room(struct collector *collector)
{
	struct history *history = &collector->history;
	struct rec_clock now;

	/* Without a socket, no arena can follow a thread's last snapshot. */
	if (!collector->server)
		history->settled = UINT64_MAX;
	if (!history_is_full(history) && history->pieces->len < MAX_PART_BYTES)
		return;
	now = now_of(collector);
	if (!history_is_full(history)) {
		history_write_open(history, &now);
		return;
	}
	if (collector->unwinder)
		unwinder_start_table(collector->unwinder);
	history_compact(history, &now);
}

static bool needs_renewal(const struct collector *collector, const struct ktau_thread *thread)
{
	uint64_t age = (thread->end_ns - thread->start_ns) / collector->interval_ns;
	bool crowded = thread->culprits.count >= CROWDED_CULPRITS ||
		       thread->waits.count >= CROWDED_WAITS || thread->lost[KTAU_LOST_CULPRITS] ||
		       thread->lost[KTAU_LOST_WAITS];

	/* A thread that has regions maps its container, and so keeps it. */
	return collector->keep && age >= (crowded ? CROWDED_RENEWAL_AGE : RENEWAL_AGE) &&
	       !arenas_have_written(&collector->arenas, thread->msg.container);
}

static void write_snapshot(struct collector *collector, const struct ktau_thread *thread)
{
	const struct iovec whole = { (void *)thread, thread->msg.size };

	if (ktau_writer_has_room(&collector->writer, whole.iov_len) &&
	    !ktau_writer_put(&collector->writer, &whole, 1))
		collector->history.bytes += whole.iov_len;
	else
		history_miss_snapshot(&collector->history, thread);
}

/* A reader takes the time since a profile to be in its current region, so no newer snapshot is written. */
static int add_changed(void *context, const struct ktau_msg *message)
{
	const struct ktau_thread *thread = (const void *)message;
	struct collector *collector = context;

	if ((history_add(&collector->history, thread) || collector->checkpoint_due) &&
	    !arenas_have_written(&collector->arenas, message->container))
		write_snapshot(collector, thread);
	metrics_add(collector->metrics, thread);
	if (needs_renewal(collector, thread))
		g_array_append_val(collector->renewals, thread->tid);
	intervals_make_room(collector);
	return 0;
}

/* A thread that is not renewed now is asked for again when it next runs. */
static void renew(struct collector *collector)
{
	for (unsigned int i = 0; i < collector->renewals->len; i++)
		ktau_device_attach(collector->device, KTAU_TARGET_THREAD,
				   g_array_index(collector->renewals, uint32_t, i), KTAU_ATTACH_RENEW);
	g_array_set_size(collector->renewals, 0);
}

/* The interval ends before the snapshots, so a thread that they find asleep has slept to its end. */
void intervals_close(struct collector *collector)
{
	struct rec_clock now = now_of(collector);

	if (collector->device >= 0) {
		ktau_drain_changed(&collector->drain, collector->device, add_changed, collector);
		collector->checkpoint_due = false;
		collector_drain_watch(collector);
		history_close_interval(&collector->history, &now);
		renew(collector);
	}
	metrics_update(collector->metrics, &now);
	if (collector->unwinder) {
		unwinder_flush(collector->unwinder);
		unwinder_start_interval(collector->unwinder, now.time_ns);
	}
	collector_make_room(collector);
	if (collector->keep || collector->attached)
		file_sync_start(&collector->sync, collector->writer.fd);
}

void intervals_finish(struct collector *collector)
{
	struct rec_clock now = now_of(collector);

	if (collector->watch.id)
		history_close_interval(&collector->history, &now);
	metrics_finish(g_steal_pointer(&collector->metrics), &now);
	file_sync_wait(&collector->sync);
	history_free(&collector->history);
	g_array_unref(collector->renewals);
}
