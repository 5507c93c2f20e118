// SPDX-License-Identifier: MIT
/*
 * The memory of suspended fibers, and a tree of them by address.
 *
 * A switch may happen in a signal handler or an allocator, so blocks come from pages of their own.
 * The tree is a treap whose priorities are hashes of the addresses.
 */
#include <sys/mman.h>
#include <time.h>

#include "base/hash.h"
#include "tracer/memory.h"
#include "tracer/suspended.h"

#define MIN_BLOCK	128UL
#define NR_CLASSES	24
#define CHUNK_BYTES	(64UL << 10)
#define PATIENCE_S	2

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static bool is_stuck;

/* Under the lock. */
static struct suspended *root;
static struct suspended *unused[NR_CLASSES];	/* linked by their first sides */

/* Blocking signals would cost more than a switch does, so a handler can jump out of the lock. */
bool ktau_fibers_lock(void)
{
	struct timespec until;
	bool locked;

	if (!pthread_mutex_trylock(&lock))
		return true;
	if (uatomic_read(&is_stuck))
		return false;
	ktau_own_begin();
	clock_gettime(CLOCK_REALTIME, &until);
	until.tv_sec += PATIENCE_S;
	locked = !pthread_mutex_timedlock(&lock, &until);
	uatomic_set(&is_stuck, !locked);
	ktau_own_end();
	return locked;
}

void ktau_fibers_unlock(void)
{
	if (uatomic_read(&is_stuck))
		uatomic_set(&is_stuck, false);
	pthread_mutex_unlock(&lock);
}

/* If another thread held the lock, its change is half done. */
static void store_forked(void)
{
	if (pthread_mutex_trylock(&lock)) {
		root = NULL;
		memset(unused, 0, sizeof(unused));
	}
	pthread_mutex_init(&lock, NULL);
}

__attribute__((constructor(101))) static void store_start(void)
{
	pthread_atfork(NULL, NULL, store_forked);
}

bool ktau_fibers_exist(void)
{
	return uatomic_read(&root);
}

void ktau_fiber_free(struct suspended *fiber)
{
	if (fiber) {
		fiber->sides[0] = unused[fiber->size_class];
		unused[fiber->size_class] = fiber;
	}
}

static void add_blocks(uint32_t size_class)
{
	size_t size = MIN_BLOCK << size_class, bytes = size > CHUNK_BYTES ? size : CHUNK_BYTES;
	struct work work;
	char *chunk;

	ktau_work_begin(&work);
	chunk = ktau_alloc_pages(bytes, MADV_NORMAL);
	ktau_work_end(&work);
	for (size_t at = 0; chunk && at < bytes; at += size) {
		struct suspended *block = (struct suspended *)(chunk + at);

		block->size_class = size_class;
		ktau_fiber_free(block);
	}
}

struct suspended *ktau_fiber_alloc(size_t bytes)
{
	struct suspended *fiber;
	uint32_t size_class = 0;

	while (MIN_BLOCK << size_class < bytes)
		if (++size_class == NR_CLASSES)
			return NULL;
	if (!unused[size_class])
		add_blocks(size_class);
	fiber = unused[size_class];
	if (fiber) {
		unused[size_class] = fiber->sides[0];
		*fiber = (struct suspended){ .size_class = size_class };
	}
	return fiber;
}

static uintptr_t key_of(const struct suspended *fiber)
{
	return fiber->stack.span.low;
}

static bool outranks(const struct suspended *a, const struct suspended *b)
{
	return hash_mix(key_of(a)) > hash_mix(key_of(b));
}

void ktau_fibers_add(struct suspended *fiber)
{
	struct suspended **ends[2] = { &fiber->sides[0], &fiber->sides[1] };
	struct suspended **link = &root, *rest;

	while (*link && outranks(*link, fiber))
		link = &(*link)->sides[key_of(fiber) > key_of(*link)];

	/* Split what hangs there into the two sides of @fiber. */
	for (rest = *link; rest;) {
		bool side = key_of(rest) >= key_of(fiber);

		*ends[side] = rest;
		ends[side] = &rest->sides[!side];
		rest = rest->sides[!side];
	}
	*ends[0] = NULL;
	*ends[1] = NULL;
	uatomic_set(link, fiber);
}

void ktau_fibers_remove(struct suspended *fiber)
{
	struct suspended *sides[2] = { fiber->sides[0], fiber->sides[1] };
	struct suspended **link = &root;

	while (*link != fiber)
		link = &(*link)->sides[key_of(fiber) > key_of(*link)];

	/* Merge its two sides in its place. */
	while (sides[0] && sides[1]) {
		bool side = outranks(sides[1], sides[0]);

		uatomic_set(link, sides[side]);
		link = &sides[side]->sides[!side];
		sides[side] = *link;
	}
	uatomic_set(link, sides[0] ?: sides[1]);
}

void ktau_fibers_around(uintptr_t sp, struct suspended **below, struct suspended **above)
{
	*below = NULL;
	*above = NULL;
	for (struct suspended *fiber = root; fiber; fiber = fiber->sides[key_of(fiber) <= sp])
		*(key_of(fiber) <= sp ? below : above) = fiber;
}
