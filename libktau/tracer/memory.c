// SPDX-License-Identifier: MIT
/*
 * The owner's side of an arena's memory.
 *
 * All of it is faulted in when it is mapped, by a call that fails where a touch
 * would raise a signal. It grows by segments, so that objects never move, and
 * so that mlockall() and RLIMIT_AS see only what is in use.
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

static size_t whole_pages(size_t bytes)
{
	size_t page = getpagesize();

	return (bytes + page - 1) & ~(page - 1);
}

static void *prepare(void *base, size_t bytes, int advice)
{
	if (base == MAP_FAILED)
		return NULL;
	if (!madvise(base, bytes, advice) && !libc_populate(base, bytes))
		return base;
	munmap(base, bytes);
	return NULL;
}

void *ktau_alloc_pages(size_t bytes, int advice)
{
	return prepare(mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0),
		       bytes, advice);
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
		arena->head = prepare(mmap(NULL, arena->mapped_bytes, PROT_READ | PROT_WRITE,
					   MAP_SHARED, fd, 0), arena->mapped_bytes, MADV_DONTFORK);
	if (!arena->head) {
		ktau_sys(close, fd);
		return -ENOMEM;
	}
	arena->file_bytes = bytes;
	return fd;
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
	if (!arena->head)
		arena->head = ktau_alloc_pages(arena->mapped_bytes, MADV_DONTFORK);
	if (!arena->head)
		return false;

	arena->head->magic = ARENA_MAGIC;
	arena->head->identity = *identity;
	arena->head->rank = -1;
	arena->ring = (struct rec_record *)((char *)arena->head + ARENA_HEAD_BYTES);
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
	return prepare(base + page, bytes, MADV_DONTFORK);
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
	base = arena->file_bytes ? map_after(last, bytes) : ktau_alloc_pages(bytes, MADV_DONTFORK);
	if (!base)
		return false;

	if (room_left(arena))
		take(arena, room_left(arena));
	arena->segments[arena->nr_segments] = (struct arena_segment){ base, bytes };
	arena->last_start = total;
	store_release(&arena->nr_segments, arena->nr_segments + 1);
	return true;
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
	grown = add_segment(arena, needed);
	ktau_work_end(&work);
	arena->refusals += !grown && needed <= MIN_SEGMENT;
	return grown;
}

void *ktau_arena_alloc(struct ktau_arena *arena, size_t bytes)
{
	bytes = (bytes + 7) & ~(size_t)7;
	return bytes <= room_left(arena) || grow(arena, bytes) ? take(arena, bytes) : NULL;
}

void ktau_arena_top_up(struct ktau_arena *arena)
{
	if (room_left(arena) < TOP_UP_BYTES)
		grow(arena, TOP_UP_BYTES);
}
