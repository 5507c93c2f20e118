// SPDX-License-Identifier: MIT
/* Messages between ranks. */
#include "tracer/shares.h"
#include "tracer/table.h"
#include "tracer/trace.h"

_Static_assert((int)KTAU_GET == (int)REC_MESSAGE_GET, "a message's kind is recorded as it is");

static OUT_OF_LINE struct obj_traffic *find_traffic(struct recorder *t, uint32_t kind, int peer)
{
	uint64_t key = ktau_object_key(OBJ_TRAFFIC, kind, peer);
	struct obj_traffic *traffic = ktau_object_find(t, key);

	if (!traffic) {
		traffic = ktau_object_new(t, sizeof(*traffic));
		if (!traffic)
			return NULL;
		traffic->row.kind = kind;
		traffic->row.peer = peer;
		ktau_object_add(t, key, &traffic->object);
	}
	t->traffic[kind] = traffic;
	return traffic;
}

static bool count_message(struct recorder *t, uint32_t kind, int peer, uint64_t bytes)
{
	struct obj_traffic *traffic = t->traffic[kind];

	if (caa_unlikely(!traffic || traffic->row.peer != peer)) {
		traffic = find_traffic(t, kind, peer);
		if (!traffic)
			return false;
	}
	if (bytes < traffic->row.min_bytes || !traffic->row.count)
		traffic->row.min_bytes = bytes;
	if (bytes > traffic->row.max_bytes)
		traffic->row.max_bytes = bytes;
	traffic->row.count++;
	traffic->row.bytes += bytes;
	return true;
}

void ktau_message_ordered(unsigned int how, int peer, int tag, uint64_t communicator,
			  uint64_t bytes, uint64_t order)
{
	struct recorder *t = ktau_claim_if_on(LOST_DROPPED_CALLS);
	uint32_t kind = how & ~KTAU_AT_ENTRY;

	if (!t)
		return;
	if (kind > KTAU_GET || !count_message(t, kind, peer, bytes)) {
		ktau_recorder_lose(t, LOST_DROPPED_CALLS);
		if (kind <= KTAU_GET && t->tracing == TRACING_ALL)
			ktau_trace_break(t);
	} else if (t->tracing == TRACING_ALL) {
		if (!(how & KTAU_AT_ENTRY))
			ktau_advance(t, false);
		ktau_trace_words(t, REC_MESSAGE, kind, peer,
				 (uint64_t[]){ bytes, communicator, order, (uint32_t)tag },
				 sizeof(struct rec_message));
	}
	ktau_release(t);
}

void ktau_message(unsigned int kind, int peer, int tag, uint64_t communicator, uint64_t bytes)
{
	ktau_message_ordered(kind, peer, tag, communicator, bytes, 0);
}
