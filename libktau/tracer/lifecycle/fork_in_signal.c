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

/*
 * The parts that are copied are the head, and then each segment. The ring's records are left out:
 * nobody reads the copy's, and reading the parent's would give its whole ring memory.
 */
static struct arena_segment part(const struct ktau_arena *arena, unsigned int i)
{
	return i ? arena->segments[i - 1] :
		   (struct arena_segment){ (char *)arena->head, ktau_arena_ring_offset(arena) };
}

struct fork_copy *ktau_fork_copy_prepare(void)
{
	const struct recorder *t = ktau_self.recorder;
	size_t bytes = sizeof(struct fork_copy);
	struct fork_copy *copy;
	char *next;

	for (unsigned int i = 0; i <= t->arena.nr_segments; i++)
		bytes += part(&t->arena, i).bytes;
	copy = ktau_alloc_pages(bytes, MADV_NORMAL);
	if (!copy)
		return NULL;
	copy->bytes = bytes;
	copy->recorder = *t;
	next = copy->arena;
	for (unsigned int i = 0; i <= t->arena.nr_segments; i++)
		next = mempcpy(next, part(&t->arena, i).base, part(&t->arena, i).bytes);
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
	bool is_mapped = false;

	*t = copy->recorder;
	t->arena.file_bytes = 0;
	t->is_fork_copy = true;
	map_zeros(t->off, 1);
	if (t->has_kernel) {
		map_zeros(t->container, ktau_config.watch.map_bytes);
		map_zeros(ktau_self.hints, 1);
	}
	for (unsigned int i = 0; i <= t->arena.nr_segments; i++) {
		struct arena_segment place = part(&t->arena, i);

		/* The head's mapping also holds the ring and the first segment. */
		if (i != 1)
			is_mapped = map_zeros(place.base, i ? place.bytes : t->arena.mapped_bytes);
		if (is_mapped)
			memcpy(place.base, next, place.bytes);
		next += place.bytes;
	}
	ktau_self.fork_copy = t;
	ktau_self.recorder = ktau_no_recorder();
}
