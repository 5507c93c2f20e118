// SPDX-License-Identifier: MIT
/*
 * The Nth send on a channel matches the Nth receive, so each side can number its own end. Only
 * one process's messages are in memory at a time.
 */
#include <string.h>

#include "perfetto.h"

struct end {
	struct {
		uint64_t communicator;
		int32_t from, to, tag;
		uint32_t is_send;
	} channel;
	uint64_t order;
	uint64_t time_ns;
	uint64_t place;		/* in the result */
};

static int by_turn(const void *left, const void *right)
{
	const struct end *a = left, *b = right;

	return memcmp(&a->channel, &b->channel, sizeof(a->channel)) ?:
	       rd_ascending(a->order, b->order) ?: rd_ascending(a->time_ns, b->time_ns);
}

static void collect(const struct export *e, const struct rd_thread *thread, GArray *ends)
{
	struct rd_timeline *timeline = rd_timeline_open(e->rec, thread, RD_TIMELINE_NO_KERNEL |
								       RD_TIMELINE_NO_PROGRESS);
	int32_t self = thread->process->rank;
	const struct rd_step *step;

	while ((step = export_next(e, timeline))) {
		const struct rd_message *m = &step->message;

		if (step->type == RD_MESSAGE && m->kind <= REC_MESSAGE_RECEIVE) {
			bool send = m->kind == REC_MESSAGE_SEND;
			struct end end = {
				{ m->communicator, send ? self : m->peer, send ? m->peer : self,
				  m->tag, send },
				m->order, step->time_ns, ends->len
			};

			g_array_append_val(ends, end);
		}
	}
	rd_timeline_close(timeline);
}

/* The same at both ends, and in every run of ktau. */
static uint64_t mix(uint64_t hash, uint64_t word)
{
	hash = (hash ^ word) * 0x9e3779b97f4a7c15ULL;
	return hash ^ hash >> 29;
}

GArray *perfetto_pair_messages(const struct export *e, const struct rd_process *process)
{
	g_autoptr(GArray) ends = g_array_new(FALSE, FALSE, sizeof(struct end));
	GArray *flows = g_array_new(FALSE, FALSE, sizeof(uint64_t));
	const struct rd_thread *thread;
	uint64_t flow = 0;

	rd_for_each(thread, process->threads)
		collect(e, thread, ends);
	g_array_sort(ends, by_turn);
	g_array_set_size(flows, ends->len);

	for (size_t i = 0; i < ends->len; i++) {
		const struct end *end = &g_array_index(ends, struct end, i);

		/* A job from several nodes may have several directories of one name. */
		if (!i || memcmp(&end->channel, &end[-1].channel, sizeof(end->channel))) {
			flow = mix(g_str_hash(process->source->run->name),
				   end->channel.communicator);
			flow = mix(mix(mix(flow, end->channel.from), end->channel.to),
				   end->channel.tag);
		}
		g_array_index(flows, uint64_t, end->place) = flow++ | 1ULL << 63;
	}
	return flows;
}
