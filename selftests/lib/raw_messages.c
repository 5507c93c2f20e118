// SPDX-License-Identifier: GPL-2.0
/* Snapshots, and the stream that read() gives. */

#include <unistd.h>

#include "raw.h"

static const struct ktau_msg *message_at(struct raw_watch *watch, const char *buffer, size_t at,
					 size_t end)
{
	const struct ktau_msg *message = (const void *)(buffer + at);

	REQUIRE(at + sizeof(*message) <= end);
	REQUIRE(message->size >= sizeof(*message) && message->size % 8 == 0);
	REQUIRE(message->size <= watch->info.max_message && at + message->size <= end);
	if (message->type == KTAU_MSG_THREAD)
		raw_check_thread(&watch->info, (const void *)message);
	return message;
}

static int take_snapshots(struct raw_watch *watch, pid_t pid, uint32_t flags, GPtrArray *threads)
{
	g_autofree char *buffer = g_malloc(watch->info.max_message);
	struct ktau_snapshot request = {
		.size = sizeof(request), .pid = pid, .buf = (uintptr_t)buffer, .flags = flags,
	};
	const struct ktau_msg *message;
	int err;

	do {
		request.len = watch->info.max_message;
		err = raw_ioctl(watch->fd, KTAU_IOC_SNAPSHOT, &request);
		if (err)
			return err;
		for (size_t at = 0; at < request.len; at += message->size) {
			message = message_at(watch, buffer, at, request.len);
			REQUIRE(message->type == KTAU_MSG_THREAD);
			g_ptr_array_add(threads, g_memdup(message, message->size));
		}
	} while (request.len);
	return 0;
}

int raw_try_snapshots(struct raw_watch *watch, pid_t pid, GPtrArray *threads)
{
	return take_snapshots(watch, pid, 0, threads);
}

int raw_try_changed(struct raw_watch *watch, GPtrArray *threads)
{
	return take_snapshots(watch, 0, KTAU_SNAPSHOT_CHANGED, threads);
}

GPtrArray *raw_changed(struct raw_watch *watch)
{
	GPtrArray *threads = g_ptr_array_new_with_free_func(g_free);

	MUST(raw_try_changed(watch, threads));
	return threads;
}

struct ktau_thread *raw_snapshot(struct raw_watch *watch, pid_t tid)
{
	g_autoptr(GPtrArray) threads = g_ptr_array_new_with_free_func(g_free);

	MUST(raw_try_snapshots(watch, 0, threads));
	tid = tid ?: gettid();
	for (unsigned int i = 0; i < threads->len; i++) {
		const struct ktau_thread *thread = threads->pdata[i];

		if (thread->tid == (uint32_t)tid)
			return g_ptr_array_steal_index(threads, i);
	}
	return NULL;
}

static struct raw_history *history_of(struct raw_watch *watch, const struct ktau_msg *message)
{
	struct raw_history *history = g_hash_table_lookup(watch->history_by_id, &message->container);

	if (history) {
		if (history->thread->state != KTAU_THREAD_LIVE)
			give_up("a message follows the last snapshot of %u", history->thread->tid);
		return history;
	}
	if (message->type != KTAU_MSG_THREAD)
		give_up("no snapshot has introduced container %llu", message->container);
	history = g_new0(struct raw_history, 1);
	history->id = message->container;
	history->slices = g_array_new(false, false, sizeof(struct ktau_slice));
	g_ptr_array_add(watch->histories, history);
	g_hash_table_insert(watch->history_by_id, &history->id, history);
	return history;
}

static void take_sample(struct raw_watch *watch, const struct ktau_msg *message)
{
	raw_check_sample(&watch->info, (const void *)message);
	g_ptr_array_add(watch->samples, memcpy(g_malloc(message->size), message, message->size));
}

static void take_message(struct raw_watch *watch, const struct ktau_msg *message)
{
	struct raw_history *history = history_of(watch, message);
	size_t bytes = message->size - sizeof(*message);

	if (message->type == KTAU_MSG_SLICES) {
		REQUIRE(bytes % sizeof(struct ktau_slice) == 0);
		g_array_append_vals(history->slices, message + 1, bytes / sizeof(struct ktau_slice));
		return;
	}
	REQUIRE(message->type == KTAU_MSG_THREAD);
	if (history->thread)
		raw_check_progress(history->thread, (const void *)message);
	g_free(history->thread);
	history->thread = memcpy(g_malloc0(message->size), message, message->size);
	if (history->thread->state != KTAU_THREAD_LIVE && history->slices->len)
		raw_check_slices(&watch->info, history);
}

/* A thread that reads its own ring fills it as it does so: a short read is the end too. */
int raw_drain(struct raw_watch *watch)
{
	size_t room = 2 * (size_t)watch->info.max_message;
	g_autofree char *buffer = g_malloc(room);
	const struct ktau_msg *message;
	ssize_t got;

	do {
		got = or_errno(read(watch->fd, buffer, room));
		for (ssize_t at = 0; at < got; at += message->size) {
			message = message_at(watch, buffer, at, got);
			if (message->type == KTAU_MSG_SAMPLE)
				take_sample(watch, message);
			else
				take_message(watch, message);
		}
	} while (got > (ssize_t)watch->info.max_message);
	return MIN(got, 0);
}

static struct raw_history *find_ended(struct raw_watch *watch, pid_t tid, unsigned int nth)
{
	MUST(raw_drain(watch));
	for (unsigned int i = 0; i < watch->histories->len; i++) {
		struct raw_history *history = watch->histories->pdata[i];

		if (history->thread->state != KTAU_THREAD_LIVE &&
		    history->thread->tid == (uint32_t)tid && !nth--)
			return history;
	}
	return NULL;
}

struct raw_history *raw_ended(struct raw_watch *watch, pid_t tid, unsigned int nth)
{
	struct raw_history *history;

	WAIT_UNTIL((history = find_ended(watch, tid, nth)));
	return history;
}

struct raw_history *raw_finish(struct raw_watch *watch, pid_t tid)
{
	MUST(raw_detach(watch, KTAU_TARGET_THREAD, tid));
	return raw_ended(watch, tid ?: gettid(), 0);
}

struct ktau_event_row raw_totals(const struct ktau_thread *thread, uint32_t cell)
{
	uint32_t low = 0, high = thread->events.count;

	while (low < high) {
		uint32_t middle = (low + high) / 2;
		const struct ktau_event_row *row = raw_row(thread, &thread->events, middle);

		if (row->cell == cell)
			return *row;
		if (row->cell < cell)
			low = middle + 1;
		else
			high = middle;
	}
	return (struct ktau_event_row){ .cell = cell };
}

struct ktau_event_row raw_named(struct raw_watch *watch, const struct ktau_thread *thread,
				const char *name)
{
	return raw_totals(thread, raw_cell(watch, name));
}

bool raw_inside(const struct ktau_thread *thread, uint32_t cell)
{
	const struct ktau_frame_row *frame;

	for_each_row(frame, thread, frames) {
		if (frame->cell == cell)
			return true;
	}
	return false;
}
