// SPDX-License-Identifier: MIT
/*
 * The Nth send on a channel matches the Nth receive, so each side can number its own end. Only
 * one process's messages are in memory at a time, besides the unpaired ones of a stretch.
 */
#include <string.h>

#include "export.h"

#define FLOW_BIT	(1ULL << 63)

struct endpoint {
	struct {
		uint64_t communicator;
		int32_t from, to, tag;
		uint32_t is_send;
	} channel;
	uint64_t order;
	uint64_t time_ns;
	uint64_t place : 63;	/* among those of its process */
	uint64_t shown : 1;	/* it lies in the chosen intervals */
};

/* An end in the chosen intervals. */
struct lone_end {
	struct endpoint endpoint;
	uint64_t flow;
	uint64_t other_side;	/* see side_of() */
};

static int by_channel_and_order(const void *left, const void *right)
{
	const struct endpoint *a = left, *b = right;

	return memcmp(&a->channel, &b->channel, sizeof(a->channel)) ?:
	       rd_ascending(a->order, b->order) ?: rd_ascending(a->time_ns, b->time_ns);
}

static bool has_two_ends(const struct rd_step *step)
{
	return step->type == RD_MESSAGE && step->message.kind <= REC_MESSAGE_RECEIVE;
}

static struct endpoint endpoint_of(const struct rd_thread *thread, const struct rd_step *step)
{
	const struct rd_message *m = &step->message;
	bool send = m->kind == REC_MESSAGE_SEND;
	int32_t self = thread->process->rank;

	return (struct endpoint){
		{ m->communicator, send ? self : m->peer, send ? m->peer : self, m->tag, send },
		m->order, step->time_ns, .shown = rd_timeline_shows(thread, step->time_ns),
	};
}

static void collect(const struct export *e, const struct rd_thread *thread, unsigned int flags,
		    GArray *endpoints)
{
	struct rd_timeline *timeline = rd_timeline_open(e->rec, thread, RD_TIMELINE_NO_KERNEL |
							RD_TIMELINE_NO_PROGRESS | flags);
	const struct rd_step *step;

	while ((step = export_next(e, timeline))) {
		if (has_two_ends(step)) {
			struct endpoint endpoint = endpoint_of(thread, step);

			endpoint.place = endpoints->len;
			g_array_append_val(endpoints, endpoint);
		}
	}
	rd_timeline_close(timeline);
}

static GArray *sorted_endpoints(const struct export *e, const struct rd_process *process,
				unsigned int flags)
{
	GArray *endpoints = g_array_new(FALSE, FALSE, sizeof(struct endpoint));
	const struct rd_thread *thread;

	rd_for_each(thread, process->threads) {
		if (!thread->absent || (flags & RD_TIMELINE_WHOLE))
			collect(e, thread, flags, endpoints);
	}
	g_array_sort(endpoints, by_channel_and_order);
	return endpoints;
}

/* This hash has no seed, so that both ends of a message get the same flow id. */
static uint64_t mix(uint64_t hash, uint64_t word)
{
	hash = (hash ^ word) * 0x9e3779b97f4a7c15ULL;
	return hash ^ hash >> 29;
}

/* A job from several nodes may have several directories of one name. */
static uint64_t first_flow(const struct rd_process *process, const struct endpoint *endpoint)
{
	uint64_t flow = mix(g_str_hash(process->source->run->name), endpoint->channel.communicator);

	return mix(mix(mix(flow, endpoint->channel.from), endpoint->channel.to), endpoint->channel.tag);
}

static bool starts_channel(const GArray *endpoints, size_t i)
{
	const struct endpoint *endpoint = &g_array_index(endpoints, struct endpoint, i);

	return !i || memcmp(&endpoint->channel, &endpoint[-1].channel, sizeof(endpoint->channel));
}

GArray *export_pair_messages(const struct export *e, const struct rd_process *process)
{
	g_autoptr(GArray) endpoints = sorted_endpoints(e, process, 0);
	GArray *flows = g_array_new(FALSE, FALSE, sizeof(uint64_t));
	uint64_t flow = 0;

	g_array_set_size(flows, endpoints->len);
	for (size_t i = 0; i < endpoints->len; i++) {
		const struct endpoint *endpoint = &g_array_index(endpoints, struct endpoint, i);

		flow = starts_channel(endpoints, i) ? first_flow(process, endpoint) : flow + 1;
		g_array_index(flows, uint64_t, endpoint->place) = flow | FLOW_BIT;
	}
	return flows;
}

/* A number for all the sends, or all the receives, of the channel whose first flow is @flow. */
static uint64_t side_of(uint64_t flow, bool is_send)
{
	return flow << 1 | is_send;
}

/* An end goes into @lone, by its flow, and the second end takes it out again. */
static void match_ends(const struct export *e, const struct rd_process *process, GHashTable *lone,
		       GHashTable *sides)
{
	g_autoptr(GArray) endpoints = sorted_endpoints(e, process, RD_TIMELINE_WHOLE);
	struct lone_end end = {};

	for (size_t i = 0; i < endpoints->len; i++, end.flow++) {
		end.endpoint = g_array_index(endpoints, struct endpoint, i);
		if (starts_channel(endpoints, i)) {
			uint64_t side;

			end.flow = first_flow(process, &end.endpoint);
			end.other_side = side_of(end.flow, !end.endpoint.channel.is_send);
			side = side_of(end.flow, end.endpoint.channel.is_send);
			g_hash_table_add(sides, g_memdup(&side, sizeof(side)));
		}
		if (end.endpoint.shown && !g_hash_table_remove(lone, &end.flow)) {
			struct lone_end *copy = g_memdup(&end, sizeof(end));

			g_hash_table_replace(lone, &copy->flow, copy);
		}
	}
}

static unsigned int hash_endpoint(const void *endpoint)
{
	return rd_hash(endpoint, offsetof(struct endpoint, time_ns) + sizeof(uint64_t));
}

static gboolean same_endpoint(const void *a, const void *b)
{
	return !by_channel_and_order(a, b);
}

GHashTable *export_find_cut_messages(const struct export *e)
{
	g_autoptr(GHashTable) lone = g_hash_table_new_full(rd_hash_number, g_int64_equal, NULL, g_free);
	g_autoptr(GHashTable) sides = g_hash_table_new_full(rd_hash_number, g_int64_equal, g_free, NULL);
	GHashTable *cut = g_hash_table_new_full(hash_endpoint, same_endpoint, g_free, NULL);
	const struct rd_process *process;
	struct lone_end *end;
	GHashTableIter iter;

	rd_for_each(process, e->rec->processes) {
		if (process->rank >= 0)
			match_ends(e, process, lone, sides);
	}
	/* A message whose peer was not recorded stays, as it does in the whole export. */
	for (g_hash_table_iter_init(&iter, lone); g_hash_table_iter_next(&iter, NULL, (void **)&end); ) {
		if (g_hash_table_contains(sides, &end->other_side))
			g_hash_table_add(cut, g_memdup(&end->endpoint, sizeof(end->endpoint)));
	}
	return cut;
}

bool export_is_cut_message(const struct export *e, const struct rd_thread *thread,
			   const struct rd_step *step)
{
	struct endpoint endpoint;

	if (!has_two_ends(step))
		return false;
	endpoint = endpoint_of(thread, step);
	return g_hash_table_contains(e->cut_messages, &endpoint);
}
