// SPDX-License-Identifier: MIT
/*
 * The owner's side of an arena's memory.
 *
 * Its pages are faulted in a little ahead of their use. That is own work, so the faults are not
 * charged to the program, and it is done by a call that fails where a touch would raise a signal.
 * An arena grows by segments, so that objects never move, and so that mlockall() and RLIMIT_AS see
 * only what is in use.
 */
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/resource.h>

#include "base/sys.h"
#include "tracer/memory.h"
#include "tracer/process.h"
#include "tracer/work.h"

#define MIN_SEGMENT	(32 << 10)
#define TOP_UP_BYTES	(4 << 10)

/* Bytes that are faulted in at a time. */
#define OBJECTS_STEP	(16 << 10)
#define LARGEST_STEP	(64 << 10)

static size_t whole_pages(size_t bytes)
{
	size_t page = getpagesize();

	return (bytes + page - 1) & ~(page - 1);
}

static bool fault_in(void *start, size_t bytes)
{
	size_t into_page = (uintptr_t)start & (getpagesize() - 1);

	return !bytes || !libc_populate((char *)start - into_page, into_page + bytes);
}

bool ktau_fault_in_after(void *start, size_t bytes)
{
	size_t to_page = -(uintptr_t)start & (getpagesize() - 1);

	return bytes <= to_page || fault_in((char *)start + to_page, bytes - to_page);
}

/* A sandbox may forbid madvise(). Only MADV_WIPEONFORK cannot be done without. */
static void *advise(void *base, size_t bytes, int advice)
{
	if (base == MAP_FAILED)
		return NULL;
	if (advice == MADV_NORMAL || !madvise(base, bytes, advice) || advice != MADV_WIPEONFORK)
		return base;
	munmap(base, bytes);
	return NULL;
}

static void *map_private(size_t bytes, int advice)
{
	return advise(mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0),
		      bytes, advice);
}

/* Pages for when a sandbox forbids mmap(). Each is given out once. */
static struct {
	char *base;		/* released after @bytes */
	size_t bytes;
	size_t used;		/* atomic */
} spare;

void ktau_pages_reserve(size_t bytes)
{
	if (spare.base)
		return;
	spare.bytes = bytes;
	store_release(&spare.base, map_private(bytes, MADV_NORMAL));
}

static void *take_spare_pages(size_t bytes)
{
	char *base = load_acquire(&spare.base);
	size_t end = base ? uatomic_add_return(&spare.used, bytes) : 0;

	return base && end <= spare.bytes ? base + end - bytes : NULL;
}

void *ktau_alloc_pages(size_t bytes, int advice)
{
	void *base = map_private(bytes, advice);

	if (!base && advice == MADV_NORMAL)
		base = take_spare_pages(whole_pages(bytes));
	/* Faults matter only while they are recorded. */
	if (!base || !ktau_config.records || fault_in(base, bytes))
		return base;
	munmap(base, bytes);
	return NULL;
}

/* Make a sparse memfd of the arena's largest size. Exceeding RLIMIT_FSIZE would raise SIGXFSZ. */
static int create_file(struct ktau_arena *arena)
{
	size_t bytes = ktau_arena_objects_offset(arena) + ARENA_OBJECT_BYTES;
	struct rlimit limit;
	int fd;

	if (!getrlimit(RLIMIT_FSIZE, &limit) && limit.rlim_cur < bytes)
		bytes = limit.rlim_cur;
	if (bytes < arena->mapped_bytes)
		return -EFBIG;
	fd = ktau_sys(memfd_create, "ktau", MFD_CLOEXEC | MFD_ALLOW_SEALING);
	if (fd < 0)
		return fd;
	if (!ktau_sys(ftruncate, fd, bytes) &&
	    !ktau_sys(fcntl, fd, F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_SEAL))
		arena->head = advise(mmap(NULL, arena->mapped_bytes, PROT_READ | PROT_WRITE,
					  MAP_SHARED, fd, 0), arena->mapped_bytes, MADV_DONTFORK);
	if (!arena->head) {
		ktau_sys(close, fd);
		return -ENOMEM;
	}
	arena->file_bytes = bytes;
	return fd;
}

static bool fault_in_first(struct ktau_arena *arena)
{
	size_t offset = ktau_arena_objects_offset(arena);

	arena->ring_ready = LESSER(arena->identity.ring_units, FIRST_RING_UNITS);
	arena->ring_placed = arena->ring_ready;
	arena->objects_ready = LESSER(arena->mapped_bytes - offset, OBJECTS_STEP);
	return fault_in(arena->head,
			ktau_arena_ring_offset(arena) + arena->ring_ready * sizeof(struct rec_record)) &&
	       fault_in((char *)arena->head + offset, arena->objects_ready);
}

bool ktau_arena_create(struct ktau_arena *arena, const struct ktau_arena_identity *identity,
		       size_t bytes, int *fd)
{
	size_t offset;

	*arena = (struct ktau_arena){ .identity = *identity, .nr_segments = 1 };
	offset = ktau_arena_objects_offset(arena);
	arena->mapped_bytes = whole_pages(offset + bytes);
	if (fd)
		*fd = create_file(arena);
	if (fd && *fd < 0)
		ktau_handover_missed();
	if (!arena->head)
		arena->head = map_private(arena->mapped_bytes, MADV_DONTFORK);
	if (!arena->head || !fault_in_first(arena)) {
		if (fd && *fd >= 0) {
			ktau_sys(close, *fd);
			*fd = -1;
		}
		ktau_arena_unmap(arena);
		return false;
	}

	arena->head->magic = ARENA_MAGIC;
	arena->head->identity = *identity;
	arena->head->rank = -1;
	arena->ring = (struct rec_record *)((char *)arena->head + ktau_arena_ring_offset(arena));
	arena->segments[0].base = (char *)arena->head + offset;
	arena->segments[0].bytes = arena->mapped_bytes - offset;
	return true;
}

/*
 * The descriptor has been closed, but mremap() can map a shared page again, along with the pages
 * after it.
 */
static char *map_after(const struct arena_segment *last, size_t bytes)
{
	size_t page = getpagesize();
	char *base = mremap(last->base + last->bytes - page, 0, page + bytes, MREMAP_MAYMOVE);

	if (base == MAP_FAILED)
		return NULL;
	munmap(base, page);
	return advise(base + page, bytes, MADV_DONTFORK);
}

static size_t room_left(const struct ktau_arena *arena)
{
	return arena->last_start + arena->segments[arena->nr_segments - 1].bytes -
	       arena->head->used;
}

static void *take(struct ktau_arena *arena, size_t bytes)
{
	uint64_t used = arena->head->used;
	char *base = arena->segments[arena->nr_segments - 1].base;
	struct object *object = (struct object *)(base + (used - arena->last_start));

	*object = (struct object){ OBJ_PRIVATE, bytes };
	store_release(&arena->head->used, used + bytes);
	return object;
}

static bool add_segment(struct ktau_arena *arena, size_t needed)
{
	const struct arena_segment *last = &arena->segments[arena->nr_segments - 1];
	size_t total = arena->last_start + last->bytes, most = ARENA_OBJECT_BYTES;
	size_t bytes = total / 2 > MIN_SEGMENT ? total / 2 : MIN_SEGMENT;
	char *base;

	if (arena->file_bytes)
		most = arena->file_bytes - ktau_arena_objects_offset(arena);
	most = (most - total) & ~((size_t)getpagesize() - 1);
	bytes = whole_pages(bytes > needed ? bytes : needed);
	if (bytes > most)
		bytes = most;
	if (bytes < needed || arena->nr_segments == KTAU_ARENA_SEGMENTS)
		return false;
	base = arena->file_bytes ? map_after(last, bytes) : map_private(bytes, MADV_DONTFORK);
	if (!base)
		return false;

	if (room_left(arena))
		take(arena, room_left(arena));
	arena->segments[arena->nr_segments] = (struct arena_segment){ base, bytes };
	arena->last_start = total;
	arena->objects_ready = total;
	store_release(&arena->nr_segments, arena->nr_segments + 1);
	return true;
}

static bool fault_in_objects(struct ktau_arena *arena, size_t needed)
{
	const struct arena_segment *last = &arena->segments[arena->nr_segments - 1];
	uint64_t used = arena->head->used, step = LESSER(OBJECTS_STEP + used / 8, LARGEST_STEP);
	uint64_t end = used + LESSER(needed + step, room_left(arena));

	if (!ktau_fault_in_after(last->base + (arena->objects_ready - arena->last_start),
				 end - arena->objects_ready))
		return false;
	arena->objects_ready = end;
	return true;
}

static bool is_ready(const struct ktau_arena *arena, size_t bytes)
{
	return bytes <= arena->objects_ready - arena->head->used;
}

/* After a failure only every 1,024th call tries again, or each would make system calls. */
static bool grow(struct ktau_arena *arena, size_t needed)
{
	struct work work;
	bool grown;

	if (arena->refusals % 1024) {
		arena->refusals++;
		return false;
	}
	ktau_work_begin(&work);
	grown = (needed <= room_left(arena) || add_segment(arena, needed)) &&
		fault_in_objects(arena, needed);
	ktau_work_end(&work);
	arena->refusals += !grown && needed <= MIN_SEGMENT;
	return grown;
}

void *ktau_arena_alloc(struct ktau_arena *arena, size_t bytes)
{
	bytes = (bytes + 7) & ~(size_t)7;
	return is_ready(arena, bytes) || grow(arena, bytes) ? take(arena, bytes) : NULL;
}

void ktau_arena_top_up(struct ktau_arena *arena)
{
	if (!is_ready(arena, TOP_UP_BYTES))
		grow(arena, TOP_UP_BYTES);
}

void ktau_arena_reserve(struct ktau_arena *arena, size_t bytes)
{
	if (room_left(arena) < bytes / 2)
		add_segment(arena, bytes);
}
