// SPDX-License-Identifier: MIT
#include <stdlib.h>
#include <sys/param.h>

#include "base/hash.h"
#include "reservoir.h"

#define JOB_ARRIVALS	(4U << 20)
#define MIN_ARRIVALS	256U
#define MAX_ARRIVALS	4096U

uint32_t reservoir_room(enum rec_sample_kind kind, uint32_t ranks)
{
	uint32_t room = MIN(MAX(JOB_ARRIVALS / ranks, MIN_ARRIVALS), MAX_ARRIVALS);

	return kind == REC_SAMPLE_STEPS ? room : room / 4;
}

bool reservoir_init(struct reservoir *reservoir, uint32_t room)
{
	*reservoir = (struct reservoir){
		.arrivals = calloc(room, sizeof(*reservoir->arrivals)),
		.heap = calloc(room, sizeof(*reservoir->heap)),
		.room = room,
	};
	if (!reservoir->arrivals || !reservoir->heap) {
		reservoir_free(reservoir);
		return false;
	}
	/* Free places have the priority 0, so they are taken first. */
	for (uint32_t i = 0; i < room; i++)
		reservoir->heap[i].index = UINT32_MAX;
	return true;
}

void reservoir_free(struct reservoir *reservoir)
{
	free(reservoir->arrivals);
	free(reservoir->heap);
	*reservoir = (struct reservoir){};
}

static void replace_lowest(struct reservoir *reservoir, struct reservoir_place place)
{
	struct reservoir_place *heap = reservoir->heap;
	uint32_t at = 0;

	for (uint32_t child = 1; child < reservoir->room; child = 2 * at + 1) {
		if (child + 1 < reservoir->room && heap[child + 1].priority < heap[child].priority)
			child++;
		if (heap[child].priority >= place.priority)
			break;
		heap[at] = heap[child];
		at = child;
	}
	heap[at] = place;
}

struct rec_arrival *reservoir_offer(struct reservoir *reservoir, uint64_t id, uint64_t length_ns)
{
	double uniform = (double)((hash_mix(id) >> 11) + 1) / (1ULL << 53);
	double priority = (double)(length_ns + 1) / uniform;
	struct reservoir_place place = reservoir->heap[0];

	reservoir->seen++;
	reservoir->threshold = MAX(reservoir->threshold, MIN(priority, place.priority));
	if (priority <= place.priority)
		return NULL;

	if (place.index == UINT32_MAX)
		place.index = reservoir->count++;
	place.priority = priority;
	replace_lowest(reservoir, place);
	return &reservoir->arrivals[place.index];
}
