// SPDX-License-Identifier: MIT
/*
 * The flight recorder holds kernel slices back until it knows that their region call was slow.
 *
 * It keeps or drops whole kernel entries: the slices from leaving user code until returning to it.
 * A region starts and ends in user code, so an entry is either inside a call or outside it, and
 * what is kept stays nested.
 */
#include <string.h>

#include "flight.h"

/* Takes the place of written slices among those held back, so that no chunk spans another. */
#define SLICE_WRITTEN	15U

/* Region calls deeper than this are judged by the ones around them. */
#define MAX_OPEN_CALLS	65536

struct slow_call {
	uint64_t start_ns;
	uint64_t end_ns;
};

struct flight_thread {
	uint64_t container;
	uint64_t last_ns;		/* the stamp of the latest slice */
	uint64_t dropped_ns;		/* and of the latest that was given up */
	struct rec_buffer held;		/* struct ktau_slice */
	struct rec_buffer open;		/* uint64_t: when each open region call began */
	struct rec_buffer slow;		/* struct slow_call, in order and disjoint */
	size_t too_deep;		/* open calls beyond @open */
	size_t resume;			/* where in @held a partly written entry goes on */
	uint32_t depth;			/* the events open in it; 0 if there is none */
	bool has_regions;
	bool ended;
};

struct kernel_entry {
	size_t end;		/* the index after its last slice */
	uint32_t depth;		/* events that are still open there */
	bool has_gap;
};

#define buffer_count(buffer, type)	((buffer).size / sizeof(type))

/* The index of the container's entry, or of where it belongs. */
static size_t thread_index(const struct rec_flight *flight, uint64_t container)
{
	const struct flight_thread *threads = (void *)flight->threads.data;
	size_t low = 0, high = buffer_count(flight->threads, *threads);

	while (low < high) {
		size_t middle = (low + high) / 2;

		if (threads[middle].container < container)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

/* Finds or adds. The result lasts until the next call; NULL without memory. */
static struct flight_thread *thread_get(struct rec_flight *flight, uint64_t container)
{
	struct flight_thread *threads = (void *)flight->threads.data;
	size_t count = buffer_count(flight->threads, *threads);
	size_t i = thread_index(flight, container);

	if (i < count && threads[i].container == container)
		return &threads[i];
	if (!ktau_buffer_grow(&flight->threads, sizeof(*threads)))
		return NULL;

	threads = (void *)flight->threads.data;
	memmove(&threads[i + 1], &threads[i], (count - i) * sizeof(*threads));
	threads[i] = (struct flight_thread){ .container = container };
	return &threads[i];
}

static bool append(struct rec_buffer *buffer, const void *data, size_t bytes)
{
	void *to = ktau_buffer_grow(buffer, bytes);

	return to && memcpy(to, data, bytes);
}

void ktau_flight_hold(struct rec_drain *drain, const struct ktau_msg *slices)
{
	struct flight_thread *thread = thread_get(&drain->flight, slices->container);
	const struct ktau_slice *first = (const void *)(slices + 1);
	size_t count = (slices->size - sizeof(*slices)) / sizeof(*first);

	if (!thread || !append(&thread->held, first, count * sizeof(*first)))
		ktau_writer_lose(drain->writer, REC_LOST_SLICES, count);
	else if (count)
		thread->last_ns = first[count - 1].time_ns;
}

void ktau_flight_end(struct rec_drain *drain, uint64_t container)
{
	struct flight_thread *thread = thread_get(&drain->flight, container);

	if (thread)
		thread->ended = true;
}

/* A call ends after those within it, and takes their place. */
static void add_slow_call(struct rec_drain *drain, struct flight_thread *thread,
			  struct slow_call call)
{
	const struct slow_call *calls = (void *)thread->slow.data;
	size_t count = buffer_count(thread->slow, call);

	while (count && calls[count - 1].start_ns >= call.start_ns)
		count--;
	thread->slow.size = count * sizeof(call);
	if (!append(&thread->slow, &call, sizeof(call)) || call.start_ns < thread->dropped_ns)
		ktau_writer_lose(drain->writer, "slow_calls_cut", 1);
}

static void enter_call(struct flight_thread *thread, uint64_t time_ns)
{
	if (thread->too_deep || buffer_count(thread->open, time_ns) == MAX_OPEN_CALLS ||
	    !append(&thread->open, &time_ns, sizeof(time_ns)))
		thread->too_deep++;
}

static void leave_call(struct rec_drain *drain, struct flight_thread *thread, uint64_t time_ns)
{
	uint64_t start_ns;

	if (thread->too_deep) {
		thread->too_deep--;
		return;
	}
	if (!thread->open.size)
		return;

	thread->open.size -= sizeof(start_ns);
	memcpy(&start_ns, thread->open.data + thread->open.size, sizeof(start_ns));
	if (time_ns > start_ns && time_ns - start_ns > drain->flight.threshold_ns)
		add_slow_call(drain, thread, (struct slow_call){ start_ns, time_ns });
}

static void leave_all_calls(struct rec_drain *drain, struct flight_thread *thread, uint64_t time_ns)
{
	thread->too_deep = 0;
	while (thread->open.size)
		leave_call(drain, thread, time_ns);
}

void ktau_flight_observe(struct rec_drain *drain, uint64_t container,
			 const struct rec_record *units, size_t count)
{
	struct flight_thread *thread = thread_get(&drain->flight, container);

	if (!thread)
		return;
	thread->has_regions = true;

	for (size_t i = 0; i < count; i++) {
		struct rec_record record = *(const volatile struct rec_record *)&units[i];

		if (record.type == REC_ENTER)
			enter_call(thread, record.value);
		else if (record.type == REC_LEAVE || record.type == REC_FORCED)
			leave_call(drain, thread, record.value);
		else if (record.type == REC_GAP)
			leave_all_calls(drain, thread, record.value);
		i += record.extra;
	}
}

/* The kernel entry that starts or continues at @start, with @depth events open. */
static struct kernel_entry scan_kernel_entry(const struct ktau_slice *slices, size_t start,
					     size_t count, uint32_t depth)
{
	struct kernel_entry entry = { .end = start, .depth = depth };

	do {
		uint32_t type = KTAU_SLICE_TYPE(slices[entry.end++].what);

		if (type == KTAU_SLICE_ENTER)
			entry.depth++;
		else if (type == KTAU_SLICE_LEAVE && entry.depth)
			entry.depth--;
		else if (type == KTAU_SLICE_GAP)
			entry.depth = 0;
		entry.has_gap |= type == KTAU_SLICE_GAP || type == KTAU_SLICE_RESUME;
	} while (entry.depth && entry.end < count);
	return entry;
}

/* One pass over a thread's slices, which are written, given up, or moved to the front. */
struct pass {
	struct rec_drain *drain;
	struct flight_thread *thread;
	struct ktau_slice *slices;
	size_t count;
	size_t expired;			/* entries before this index cannot be held longer */
	size_t kept;
	size_t unwritten;		/* where the current run of wanted slices starts */
	const struct slow_call *call;	/* the first that is not over */
	const struct slow_call *calls_end;
};

static bool entry_is_wanted(struct pass *pass, size_t start, const struct kernel_entry *entry)
{
	uint64_t start_ns = pass->slices[start].time_ns;
	uint64_t length_ns = pass->slices[entry->end - 1].time_ns - start_ns;

	while (pass->call < pass->calls_end && pass->call->end_ns < start_ns)
		pass->call++;

	if (entry->has_gap || (pass->call < pass->calls_end && pass->call->start_ns <= start_ns))
		return true;
	if (start >= pass->expired)
		return false;

	/*
	 * An unfinished entry has outgrown the limit. It is written, because dropping a part would
	 * break the nesting.
	 */
	if (entry->depth && !pass->thread->ended)
		return true;
	return !pass->thread->has_regions && length_ns > pass->drain->flight.threshold_ns;
}

static void write_run(struct pass *pass, size_t end)
{
	struct ktau_msg header = { KTAU_MSG_SLICES, 0, pass->thread->container };
	const struct iovec parts[] = {
		{ &header, sizeof(header) },
		{ &pass->slices[pass->unwritten], (end - pass->unwritten) * sizeof(*pass->slices) },
	};

	if (end == pass->unwritten)
		return;
	ktau_writer_put(pass->drain->writer, parts, 2);
	if (pass->kept && KTAU_SLICE_TYPE(pass->slices[pass->kept - 1].what) != SLICE_WRITTEN)
		pass->slices[pass->kept++] = (struct ktau_slice){ .what = SLICE_WRITTEN << 28 };
}

static void run_pass(struct pass *pass)
{
	struct flight_thread *thread = pass->thread;
	struct kernel_entry entry;

	for (size_t i = 0; i < pass->count; i = entry.end) {
		bool mark = KTAU_SLICE_TYPE(pass->slices[i].what) == SLICE_WRITTEN;
		uint32_t depth = i == thread->resume ? thread->depth : 0;

		entry = scan_kernel_entry(pass->slices, i, pass->count, depth);
		if (depth || (!mark && entry_is_wanted(pass, i, &entry))) {
			if (i >= thread->resume)
				thread->depth = entry.depth;
			continue;
		}
		write_run(pass, i);
		pass->unwritten = entry.end;
		if (i >= pass->expired) {
			memmove(&pass->slices[pass->kept], &pass->slices[i],
				(entry.end - i) * sizeof(*pass->slices));
			pass->kept += entry.end - i;
		} else if (!mark) {
			thread->dropped_ns = pass->slices[entry.end - 1].time_ns;
		}
	}
	write_run(pass, pass->count);
	thread->resume = thread->depth ? pass->kept : 0;
}

static void filter_thread(struct rec_drain *drain, struct flight_thread *thread)
{
	size_t count = buffer_count(thread->held, struct ktau_slice), limit = drain->flight.limit;
	struct pass pass = {
		.drain = drain,
		.thread = thread,
		.slices = (void *)thread->held.data,
		.count = count,
	};

	if (!count)
		return;
	if (thread->ended) {
		leave_all_calls(drain, thread, thread->last_ns);
		pass.expired = count;
	} else if (count > 2 * limit) {
		pass.expired = count - limit;
	} else if (!thread->slow.size && !thread->depth) {
		return;
	}

	pass.call = (void *)thread->slow.data;
	pass.calls_end = (void *)(thread->slow.data + thread->slow.size);
	run_pass(&pass);

	thread->held.size = pass.kept * sizeof(*pass.slices);
	thread->slow.size = (pass.calls_end - pass.call) * sizeof(*pass.call);
	if (thread->slow.size)
		memmove(thread->slow.data, pass.call, thread->slow.size);
}

void ktau_flight_filter(struct rec_drain *drain, bool all)
{
	struct flight_thread *threads = (void *)drain->flight.threads.data;
	size_t count = buffer_count(drain->flight.threads, *threads), kept = 0;

	for (size_t i = 0; i < count; i++) {
		struct flight_thread *thread = &threads[i];

		thread->ended |= all;
		filter_thread(drain, thread);
		if (!thread->ended) {
			threads[kept++] = *thread;
			continue;
		}
		ktau_buffer_free(&thread->held);
		ktau_buffer_free(&thread->open);
		ktau_buffer_free(&thread->slow);
	}
	drain->flight.threads.size = kept * sizeof(*threads);
	if (all)
		ktau_buffer_free(&drain->flight.threads);
}
