// SPDX-License-Identifier: MIT
#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include <glib-unix.h>

#include "base/clock.h"
#include "collector/internal.h"
#include "collector/msg_server.h"
#include "kernel/device.h"
#include "unwind/unwinder.h"
#include "util/util.h"

/* Each wake-up may disturb the program, and rings that fill up ask for a round anyway. */
#define ROUND_US		G_USEC_PER_SEC
/* Checkpoints add no more than 250 kB a second to the file. */
#define CHECKPOINT_US_A_BYTE	4
/* About the least that a checkpoint writes for a thread. */
#define MIN_THREAD_BYTES	512

static bool has_key(const struct collector *collector, const struct client_message *message)
{
	const struct ktau_handover *handover = message->data;

	return collector->key && message->size >= sizeof(*handover) && handover->key == collector->key;
}

/*
 * Anyone can reach the socket. Another user is accepted only as a descendant, as after su. A daemon
 * has lost its chain of parents, but it knows the key.
 */
static bool is_ours(const struct collector *collector, const struct client_message *message)
{
	pid_t pid = message->sender.pid;

	if (message->sender.uid == geteuid() || has_key(collector, message))
		return pid > 0;
	for (int depth = 0; pid > 0 && pid != collector->leader && depth < 1000; depth++)
		pid = process_parent(pid);
	return pid > 0 && pid == collector->leader;
}

static void on_message(void *context, struct client_message *message)
{
	const struct ktau_handover *handover = message->data;
	struct collector *collector = context;
	pid_t pid = message->sender.pid;

	if (message->size < sizeof(handover->type))
		return;
	if (handover->type == KTAU_HANDOVER_ARENA) {
		if (!is_ours(collector, message) ||
		    arenas_add(&collector->arenas, pid, message->fds[0]))
			ktau_writer_lose(&collector->writer, "arenas", 1);
		else if (pid == collector->leader)
			collector->leader_has_arena = true;
	} else if (handover->type == KTAU_HANDOVER_FORKING && is_ours(collector, message)) {
		collector->forks_under_way++;
	} else if (handover->type == KTAU_HANDOVER_FORKED && is_ours(collector, message)) {
		collector->forks_under_way--;
		arenas_expect(&collector->arenas, pid);
	} else if (handover->type == KTAU_HANDOVER_FLUSH && is_ours(collector, message)) {
		GArray *pids = collector->flushes;

		arenas_request_flush(&collector->arenas, pid);
		if (!pids->len || g_array_index(pids, pid_t, pids->len - 1) != pid)
			g_array_append_val(pids, pid);
	}
}

static void write_arenas(struct collector *collector)
{
	arenas_collect(&collector->arenas);
	ktau_drain_filter(&collector->drain);
	collector->history.settled = collector->writer.size;
}

/* A thread can be summed only once its arena is written, and many may end within one round. */
void collector_make_room(struct collector *collector)
{
	if (collector->server && history_is_full(&collector->history)) {
		msg_server_receive(collector->server);
		write_arenas(collector);
	}
	intervals_make_room(collector);
}

static void on_thread(void *context, const struct ktau_thread *thread)
{
	struct collector *collector = context;

	if (thread->state != KTAU_THREAD_LIVE) {
		arenas_container_ended(&collector->arenas, thread->msg.container);
		history_add(&collector->history, thread);
		metrics_add(collector->metrics, thread);
	}
	if (collector->unwinder)
		unwinder_add_thread(collector->unwinder, thread);
	/* A profile that was written now would be newer than the snapshots of living threads that follow. */
	if (thread->state == KTAU_THREAD_LIVE)
		intervals_make_room(collector);
	else
		collector_make_room(collector);
}

static void on_sample(void *context, const struct ktau_sample *sample)
{
	struct collector *collector = context;

	if (collector->unwinder)
		unwinder_add_sample(collector->unwinder, sample);
}

void collector_drain_watch(struct collector *collector)
{
	int err = ktau_drain_watch(&collector->drain, collector->device);

	if (collector->unwinder)
		unwinder_end_round(collector->unwinder, !err);
}

/*
 * The order matters. A thread's arena is sent before the thread ends, the flight recorder needs the
 * arenas after the watch, and a profile must be older than its thread's snapshot.
 */
static void collect(struct collector *collector, bool everything)
{
	if (collector->device >= 0) {
		ktau_device_describe(collector->device, &collector->watch);
		collector_drain_watch(collector);
	}
	if (collector->server)
		msg_server_receive(collector->server);
	if (everything) {
		arenas_request_flush(&collector->arenas, 0);
		g_array_set_size(collector->flushes, 0);
		g_array_append_val(collector->flushes, (pid_t){ 0 });
	}
	write_arenas(collector);
	intervals_make_room(collector);

	for (unsigned int i = 0; collector->device >= 0 && i < collector->flushes->len; i++)
		ktau_drain_snapshot(&collector->drain, collector->device,
				    g_array_index(collector->flushes, pid_t, i));
	g_array_set_size(collector->flushes, 0);
}

void collector_round(struct collector *collector)
{
	collect(collector, false);
}

static void run_round(void *context)
{
	struct collector *collector = context;

	collect(collector, false);
	if (collector->after_round)
		collector->after_round(collector);
}

static uint64_t used_cpu_ns(const struct collector *collector)
{
	return ktau_gettime_ns(CLOCK_PROCESS_CPUTIME_ID) + collector->cpu_offset_ns +
	       (collector->unwinder ? unwinder_cpu_ns(collector->unwinder) : 0);
}

static void write_watch(struct collector *collector, bool last)
{
	struct rec_collector self = {
		.chunk = { REC_COLLECTOR, sizeof(self), getpid() },
		.flags = collector->attached ? REC_END_ATTACHED : 0,
		.cpu_ns = last ? used_cpu_ns(collector) : 0,
	};

	ktau_writer_put(&collector->writer, &(struct iovec){ &self, sizeof(self) }, 1);
	memcpy(collector->written_lost, collector->watch.lost, sizeof(collector->written_lost));
	ktau_watch_write(collector->device, &collector->list, &collector->writer);
	ktau_clock_write(&collector->watch.clock, collector->watch.id, &collector->writer);
}

/* Write the counts of losses now, for anyone who reads the file before it has ended. */
static void note_losses(struct collector *collector)
{
	struct rec_writer *writer = &collector->writer;

	if (collector->device >= 0 &&
	    memcmp(collector->written_lost, collector->watch.lost,
		   (KTAU_LOST_PROBES + 1) * sizeof(*collector->written_lost)))
		write_watch(collector, false);
	if (memcmp(collector->noted_lost, writer->lost, sizeof(writer->lost)))
		ktau_writer_note_losses(writer);
	memcpy(collector->noted_lost, writer->lost, sizeof(writer->lost));
}

/* What the file would take if nothing had been left out of it. */
static uint64_t bytes_so_far(const struct collector *collector)
{
	return collector->writer.size + collector->writer.omitted;
}

void collector_flush(struct collector *collector)
{
	uint64_t before;

	/* Trace data goes first, so that the rest shows how much room the last profiles need. */
	collect(collector, false);
	before = bytes_so_far(collector);
	collect(collector, true);
	collector->writer.profile_room = collector->min_profile_room +
					 2 * (bytes_so_far(collector) - before);
	if (collector->unwinder) {
		/* The snapshots have taken samples of the threads that sleep. */
		collect(collector, false);
		unwinder_flush(collector->unwinder);
	}
	note_losses(collector);
}

void collector_settle(struct collector *collector)
{
	collector_flush(collector);
	if (collector->unwinder)
		unwinder_settle(collector->unwinder);
	places_settle(collector->arenas.places);
	file_sync_wait(&collector->sync);
	/* The child of the fork that follows starts with no CPU time. */
	collector->cpu_offset_ns += ktau_gettime_ns(CLOCK_PROCESS_CPUTIME_ID);
}

/* What the next checkpoint will write. There may be many more threads than at the last. */
static int64_t checkpoint_bytes(const struct collector *collector)
{
	uint64_t nr_threads = MAX(collector->watch.nr_threads, arenas_nr_threads(&collector->arenas));

	return MAX((collector->writer.profile_room - collector->min_profile_room) / 2,
		   MAX(nr_threads * MIN_THREAD_BYTES, collector->history.living_bytes));
}

/*
 * Checkpoints limit what is lost if the collector is killed. Their spacing grows, so that the file of
 * a long run stays small. A file with a limit drops the old ones, so its regions can keep pace.
 */
static void checkpoint(struct collector *collector, int64_t now)
{
	struct rec_writer *writer = &collector->writer;
	int64_t bytes = checkpoint_bytes(collector);
	int64_t last = collector->checkpoint_us ?: collector->start_us;
	bool often = collector->keep && collector->arenas.images->len;

	writer->profile_room = collector->min_profile_room + 2 * bytes;
	if (now - last < MAX(often ? 0 : (last - collector->start_us) / 4, bytes * CHECKPOINT_US_A_BYTE))
		return;
	/* Without regions, a thread that only slept has nothing to add to its intervals. */
	if (!collector->arenas.images->len)
		collector->checkpoint_due = true;
	else if (ktau_writer_has_room(writer, writer->profile_room))
		collector_flush(collector);
	collector->checkpoint_us = now;
}

/* The next multiple of @period_us that leaves at least half of one. */
static int64_t next_due(const struct collector *collector, int64_t period_us)
{
	int64_t age_us = g_get_monotonic_time() - collector->start_us;

	return collector->start_us + (age_us + period_us / 2 + period_us) / period_us * period_us;
}

/* One timer serves both purposes, so that by default the collector wakes once a second. */
static gboolean on_timer(GSource *timer, GSourceFunc unused, void *context)
{
	struct collector *collector = context;
	int64_t now = g_get_monotonic_time();
	bool round_due = now >= collector->round_due_us;

	if (round_due) {
		checkpoint(collector, now);
		collector->round_due_us = next_due(collector, ROUND_US);
	}
	if (now >= collector->interval_due_us) {
		intervals_close(collector);
		collector->interval_due_us = next_due(collector, collector->interval_ns / 1000);
	}
	note_losses(collector);
	run_round(collector);
	if (round_due && collector->unwinder)
		unwinder_tick(collector->unwinder);
	if (round_due)
		places_tick(collector->arenas.places);
	g_source_set_ready_time(timer, MIN(collector->round_due_us, collector->interval_due_us));
	return G_SOURCE_CONTINUE;
}

static void start_timer(struct collector *collector)
{
	static GSourceFuncs functions = { .dispatch = on_timer };
	g_autoptr(GSource) timer = g_source_new(&functions, sizeof(GSource));

	collector->interval_ns = collector->interval_ns ?: ROUND_US * 1000ULL;
	collector->start_us = g_get_monotonic_time();
	collector->round_due_us = collector->start_us + ROUND_US;
	collector->interval_due_us = collector->start_us + collector->interval_ns / 1000;
	g_source_set_callback(timer, NULL, collector, NULL);
	g_source_set_ready_time(timer, MIN(collector->round_due_us, collector->interval_due_us));
	collector->timer_source = g_source_attach(timer, NULL);
}

static gboolean on_watch(int fd, GIOCondition condition, void *context)
{
	run_round(context);
	return G_SOURCE_CONTINUE;
}

int collector_start(struct collector *collector, const struct rec_origin *origin)
{
	int err = ktau_writer_open(&collector->writer, origin);

	if (err)
		return err;
	ktau_drain_init(&collector->drain, &collector->writer, origin->settings);
	collector->drain.on_thread = on_thread;
	collector->drain.on_sample = on_sample;
	collector->drain.context = collector;
	arenas_init(&collector->arenas, &collector->drain, run_round, collector);
	collector->flushes = g_array_new(false, false, sizeof(pid_t));

	if (collector->listener >= 0)
		collector->server = msg_server_open(collector->listener, on_message, run_round,
						    collector);
	if (collector->device >= 0) {
		ktau_device_describe(collector->device, &collector->watch);
		write_watch(collector, false);
		if (collector->watch.flags & KTAU_WATCH_STACKS)
			collector->unwinder = unwinder_new(&collector->writer);
		collector->watch_source = g_unix_fd_add(collector->device, G_IO_IN, on_watch,
							collector);
	}
	collector->cpu_offset_ns = -ktau_gettime_ns(CLOCK_PROCESS_CPUTIME_ID);
	start_timer(collector);
	intervals_start(collector);
	collector->writer.profile_room += collector->writer.size;
	collector->min_profile_room = collector->writer.profile_room;
	return 0;
}

bool collector_is_idle(const struct collector *collector)
{
	return !collector->watch.nr_threads && !collector->arenas.images->len;
}

static void stop_watch(struct collector *collector)
{
	int err = ktau_device_detach(collector->device, KTAU_TARGET_ALL, 0);

	/* Threads that stay covered could keep the watch from ever being empty. */
	while (ktau_drain_watch(&collector->drain, collector->device) == -EAGAIN && !err)
		;
	write_watch(collector, true);
	g_source_remove(collector->watch_source);
	ktau_device_close(collector->device);
	collector->device = -1;
}

void collector_stop(struct collector *collector)
{
	if (!collector->timer_source)
		return;
	g_clear_handle_id(&collector->timer_source, g_source_remove);

	/* A process that finds the socket gone and its arena open writes for itself. */
	collect(collector, false);
	arenas_close(&collector->arenas);
	msg_server_close(g_steal_pointer(&collector->server));
	arenas_close(&collector->arenas);
	arenas_collect(&collector->arenas);

	if (collector->device >= 0)
		stop_watch(collector);
	ktau_drain_finish(&collector->drain);
	g_clear_pointer(&collector->unwinder, unwinder_finish);
	places_settle(collector->arenas.places);
	intervals_finish(collector);
}

void collector_finish(struct collector *collector, uint32_t flags)
{
	collector_stop(collector);
	if (!(flags & REC_END_ATTACHED))
		collector->writer.leader = collector->leader;
	ktau_writer_end(&collector->writer, flags);
	arenas_free(&collector->arenas);
	g_array_free(collector->flushes, true);
	ktau_eventlist_free(&collector->list);
}
