// SPDX-License-Identifier: MIT
/*
 * A signal handler that interrupted the library may fork, and the child may return into the
 * interrupted call. But a child inherits none of the recorder's memory. So it gets a private copy
 * at the same addresses, on which the call can finish. That copy is never written out.
 */
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "tracer/lifecycle/internal.h"
#include "tracer/memory.h"
#include "tracer/recorder.h"

struct fork_copy {
	size_t bytes;
	struct recorder recorder;
	char arena[];
};

/* Segment 0 lies in one mapping with the head and the ring. */
static struct arena_segment mapping(const struct ktau_arena *arena, unsigned int i)
{
	return i ? arena->segments[i] :
		   (struct arena_segment){ (char *)arena->head, arena->mapped_bytes };
}

struct fork_copy *ktau_fork_copy_prepare(void)
{
	const struct recorder *t = ktau_self.recorder;
	size_t bytes = sizeof(struct fork_copy);
	struct fork_copy *copy;
	char *next;

	for (unsigned int i = 0; i < t->arena.nr_segments; i++)
		bytes += mapping(&t->arena, i).bytes;
	copy = ktau_alloc_pages(bytes, MADV_NORMAL);
	if (!copy)
		return NULL;
	copy->bytes = bytes;
	copy->recorder = *t;
	next = copy->arena;
	for (unsigned int i = 0; i < t->arena.nr_segments; i++)
		next = mempcpy(next, mapping(&t->arena, i).base, mapping(&t->arena, i).bytes);
	return copy;
}

void ktau_fork_copy_free(struct fork_copy *copy)
{
	if (copy)
		munmap(copy, copy->bytes);
}

static bool map_zeros(const void *address, size_t bytes)
{
	uintptr_t page = (uintptr_t)address & ~((uintptr_t)getpagesize() - 1);

	return mmap((void *)page, bytes, PROT_READ | PROT_WRITE,
		    MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED_NOREPLACE, -1, 0) != MAP_FAILED;
}

void ktau_fork_copy_install(const struct fork_copy *copy)
{
	struct recorder *t = ktau_self.recorder;
	const char *next = copy->arena;

	*t = copy->recorder;
	t->arena.file_bytes = 0;
	t->is_fork_copy = true;
	map_zeros(t->off, 1);
	if (t->has_kernel) {
		map_zeros(t->container, ktau_config.watch.map_bytes);
		map_zeros(ktau_self.hints, 1);
	}
	for (unsigned int i = 0; i < t->arena.nr_segments; i++) {
		struct arena_segment place = mapping(&t->arena, i);

		if (map_zeros(place.base, place.bytes))
			memcpy(place.base, next, place.bytes);
		next += place.bytes;
	}
	ktau_self.fork_copy = t;
	ktau_self.recorder = ktau_no_recorder();
}
