// SPDX-License-Identifier: MIT
/*
 * The Nth send on a channel matches the Nth receive, so each side can number its own end. Only
 * one process's messages are in memory at a time.
 */
#include <string.h>

#include "perfetto.h"

struct endpoint {
	struct {
		uint64_t communicator;
		int32_t from, to, tag;
		uint32_t is_send;
	} channel;
	uint64_t order;
	uint64_t time_ns;
	uint64_t place;		/* in the result */
};

static int by_channel_and_order(const void *left, const void *right)
{
	const struct endpoint *a = left, *b = right;

	return memcmp(&a->channel, &b->channel, sizeof(a->channel)) ?:
	       rd_ascending(a->order, b->order) ?: rd_ascending(a->time_ns, b->time_ns);
}

static void collect(const struct export *e, const struct rd_thread *thread, GArray *endpoints)
{
	struct rd_timeline *timeline = rd_timeline_open(e->rec, thread, RD_TIMELINE_NO_KERNEL |
							RD_TIMELINE_NO_PROGRESS);
	int32_t self = thread->process->rank;
	const struct rd_step *step;

	while ((step = export_next(e, timeline))) {
		const struct rd_message *m = &step->message;

		if (step->type == RD_MESSAGE && m->kind <= REC_MESSAGE_RECEIVE) {
			bool send = m->kind == REC_MESSAGE_SEND;
			struct endpoint endpoint = {
				{ m->communicator, send ? self : m->peer, send ? m->peer : self,
				  m->tag, send },
				m->order, step->time_ns, endpoints->len
			};

			g_array_append_val(endpoints, endpoint);
		}
	}
	rd_timeline_close(timeline);
}

/* This hash has no seed, so that both ends of a message get the same flow id. */
static uint64_t mix(uint64_t hash, uint64_t word)
{
	hash = (hash ^ word) * 0x9e3779b97f4a7c15ULL;
	return hash ^ hash >> 29;
}

GArray *perfetto_pair_messages(const struct export *e, const struct rd_process *process)
{
	g_autoptr(GArray) endpoints = g_array_new(FALSE, FALSE, sizeof(struct endpoint));
	GArray *flows = g_array_new(FALSE, FALSE, sizeof(uint64_t));
	const struct rd_thread *thread;
	uint64_t flow = 0;

	rd_for_each(thread, process->threads)
		collect(e, thread, endpoints);
	g_array_sort(endpoints, by_channel_and_order);
	g_array_set_size(flows, endpoints->len);

	for (size_t i = 0; i < endpoints->len; i++) {
		const struct endpoint *endpoint = &g_array_index(endpoints, struct endpoint, i);

		/* A job from several nodes may have several directories of one name. */
		if (!i || memcmp(&endpoint->channel, &endpoint[-1].channel,
				 sizeof(endpoint->channel))) {
			flow = mix(g_str_hash(process->source->run->name),
				   endpoint->channel.communicator);
			flow = mix(mix(mix(flow, endpoint->channel.from), endpoint->channel.to),
				   endpoint->channel.tag);
		}
		g_array_index(flows, uint64_t, endpoint->place) = flow++ | 1ULL << 63;
	}
	return flows;
}
