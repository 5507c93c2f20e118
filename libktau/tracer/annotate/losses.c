// SPDX-License-Identifier: MIT
/* The losses that tools count, by cause. */
#include <string.h>

#include "base/hash.h"
#include "tracer/recorder.h"
#include "tracer/table.h"

static struct obj_loss *find_loss(struct recorder *t, const char *cause)
{
	size_t length = strnlen(cause, KTAU_WORD_MAX);
	uint64_t hash = hash_bytes(0, cause, length), key;
	struct obj_loss *loss;

	for (uint32_t i = 0;
	     (loss = ktau_object_find(t, key = ktau_object_text_key(OBJ_LOSS, hash, i))); i++) {
		if (!strncmp(loss->row.cause, cause, KTAU_WORD_MAX))
			return loss;
	}
	loss = ktau_object_new(t, sizeof(*loss));
	if (!loss)
		return NULL;
	memcpy(loss->row.cause, cause, length);
	ktau_object_add(t, key, &loss->object);
	return loss;
}

void ktau_lose(const char *cause, uint64_t count)
{
	struct recorder *t = count ? ktau_claim_or_lose(LOST_DROPPED_CALLS) : NULL;
	struct obj_loss *loss;

	if (!t)
		return;
	loss = find_loss(t, cause && *cause ? cause : "other");
	if (loss)
		loss->row.count += count;
	else
		ktau_arena_lose(&t->arena, LOST_DROPPED_CALLS, count);
	ktau_release(t);
}
