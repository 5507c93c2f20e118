// SPDX-License-Identifier: MIT
/* Copying a watch's messages to a writer. */
#include <errno.h>

#include "arena/arena.h"
#include "flight.h"
#include "kernel/device.h"
#include "settings/settings.h"

#define MIN_ROOM	(256 << 10)
#define READS_PER_ROUND	256

void ktau_drain_init(struct rec_drain *drain, struct rec_writer *writer,
		     const struct ktau_settings *settings)
{
	*drain = (struct rec_drain){
		.writer = writer,
		.flight.threshold_ns = settings->slower_than_ns,
		.flight.limit = settings->ring_bytes / sizeof(struct ktau_slice),
	};
}

static int make_room(struct rec_drain *drain, int fd)
{
	struct ktau_watch_info watch;
	int err;

	if (drain->messages.size)
		return 0;
	err = ktau_device_describe(fd, &watch);
	if (err)
		return err;
	return ktau_buffer_grow(&drain->messages, watch.max_message + MIN_ROOM) ? 0 : -ENOMEM;
}

/* The writer counts what it cannot write, so this never fails. */
static int write_message(void *context, const struct ktau_msg *message)
{
	const struct ktau_thread *thread = (const void *)message;
	struct rec_drain *drain = context;
	bool filtered = drain->flight.threshold_ns;

	if (message->type == KTAU_MSG_SAMPLE) {
		if (drain->on_sample)
			drain->on_sample(drain->context, (const void *)message);
		return 0;
	}
	if (message->type == KTAU_MSG_SLICES && filtered) {
		ktau_flight_hold(drain, message);
		return 0;
	}
	ktau_writer_put(drain->writer, &(struct iovec){ (void *)message, message->size }, 1);
	if (message->type != KTAU_MSG_THREAD)
		return 0;
	if (filtered && thread->state != KTAU_THREAD_LIVE)
		ktau_flight_end(drain, message->container);
	if (drain->on_thread)
		drain->on_thread(drain->context, thread);
	return 0;
}

static struct ktau_receiver receiver_of(struct rec_drain *drain)
{
	return (struct ktau_receiver){ drain->messages.data, drain->messages.size, write_message,
				       drain };
}

static int read_messages(struct rec_drain *drain, int fd)
{
	const struct ktau_receiver receiver = receiver_of(drain);

	for (int i = 0; i < READS_PER_ROUND; i++) {
		long bytes = ktau_device_read(fd, &receiver);

		if (bytes <= 0)
			return bytes;
	}
	return -EAGAIN;
}

int ktau_drain_watch(struct rec_drain *drain, int fd)
{
	int err;

	ktau_writer_lock(drain->writer);
	err = make_room(drain, fd) ?: read_messages(drain, fd);
	ktau_writer_unlock(drain->writer);
	return err;
}

static int take_snapshots(struct rec_drain *drain, int fd, uint32_t pid)
{
	const struct ktau_receiver receiver = receiver_of(drain);

	return ktau_device_snapshots(fd, pid, &receiver);
}

int ktau_drain_snapshot(struct rec_drain *drain, int fd, uint32_t pid)
{
	int err;

	ktau_writer_lock(drain->writer);
	err = make_room(drain, fd) ?: take_snapshots(drain, fd, pid);
	ktau_writer_unlock(drain->writer);
	return err;
}

int ktau_drain_changed(struct rec_drain *drain, int fd,
		       int (*visit)(void *context, const struct ktau_msg *message), void *context)
{
	int err;

	ktau_writer_lock(drain->writer);
	err = make_room(drain, fd) ?:
	      ktau_device_changed(fd, &(struct ktau_receiver){ drain->messages.data,
							       drain->messages.size, visit, context });
	ktau_writer_unlock(drain->writer);
	return err;
}

struct observed {
	struct rec_drain *drain;
	uint64_t container;
};

static void observe(void *context, const struct rec_record *units, size_t count)
{
	const struct observed *observed = context;

	ktau_flight_observe(observed->drain, observed->container, units, count);
}

int ktau_drain_arena(struct rec_drain *drain, struct ktau_arena *arena)
{
	struct observed observed = { drain, arena->identity.container };
	int err;

	if (!drain->flight.threshold_ns || !observed.container)
		return ktau_arena_drain(arena, drain->writer, NULL, NULL);

	ktau_writer_lock(drain->writer);
	observe(&observed, NULL, 0);
	err = ktau_arena_drain(arena, drain->writer, observe, &observed);
	ktau_writer_unlock(drain->writer);
	return err;
}

void ktau_drain_filter(struct rec_drain *drain)
{
	if (!drain->flight.threshold_ns)
		return;

	ktau_writer_lock(drain->writer);
	ktau_flight_filter(drain, false);
	ktau_writer_unlock(drain->writer);
}

void ktau_drain_finish(struct rec_drain *drain)
{
	ktau_writer_lock(drain->writer);
	ktau_flight_filter(drain, true);
	ktau_buffer_free(&drain->messages);
	ktau_writer_unlock(drain->writer);
}
