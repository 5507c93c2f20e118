// SPDX-License-Identifier: MIT
/* Mapping an arena, iterating over its objects, and setting its flags. */
#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <ktau.h>

#include "arena/layout.h"
#include "base/clock.h"

static void point_into(struct ktau_arena *arena, char *base, size_t bytes)
{
	size_t offset = ktau_arena_objects_offset(arena);

	arena->head = (struct arena_head *)base;
	arena->ring = (struct rec_record *)(base + ktau_arena_ring_offset(arena));
	arena->mapped_bytes = bytes;
	arena->segments[0] = (struct arena_segment){ base + offset, bytes - offset };
	arena->nr_segments = 1;
}

static bool is_valid(const struct ktau_arena *arena)
{
	uint32_t units = arena->identity.ring_units;

	return units <= ARENA_RING_UNITS_MAX && !(units & (units - 1)) &&
	       arena->file_bytes >= ktau_arena_objects_offset(arena) &&
	       arena->file_bytes - ktau_arena_objects_offset(arena) <= ARENA_OBJECT_BYTES;
}

int ktau_arena_map(struct ktau_arena *arena, int fd)
{
	int seals = fcntl(fd, F_GET_SEALS);
	struct arena_head head;
	struct stat status;
	void *base;

	/* A file that could shrink would raise SIGBUS here. */
	if (seals < 0 || !(seals & F_SEAL_SHRINK) || fstat(fd, &status) ||
	    pread(fd, &head, sizeof(head), 0) != sizeof(head) || head.magic != ARENA_MAGIC)
		return -EPROTO;
	*arena = (struct ktau_arena){
		.identity = head.identity,
		.file_bytes = status.st_size,
		.foreign = true,
	};
	if (!is_valid(arena))
		return -EPROTO;

	base = mmap(NULL, ktau_arena_objects_offset(arena), PROT_READ | PROT_WRITE, MAP_SHARED,
		    fd, 0);
	if (base == MAP_FAILED)
		return -errno;
	point_into(arena, base, ktau_arena_objects_offset(arena));
	return 0;
}

void ktau_arena_unmap(struct ktau_arena *arena)
{
	for (unsigned int i = 1; i < arena->nr_segments; i++)
		munmap(arena->segments[i].base, arena->segments[i].bytes);
	if (arena->head)
		munmap(arena->head, arena->mapped_bytes);
	ktau_buffer_free(&arena->profile);
	memset(arena, 0, sizeof(*arena));
}

/* A collector has a single mapping, which it extends as the owner adds segments. */
static int map_all_objects(struct ktau_arena *arena)
{
	size_t offset = ktau_arena_objects_offset(arena);
	uint64_t used = load_acquire(&arena->head->used);
	void *base;

	if (used > arena->file_bytes - offset)
		used = arena->file_bytes - offset;
	if (offset + used <= arena->mapped_bytes)
		return 0;
	base = mremap(arena->head, arena->mapped_bytes, offset + used, MREMAP_MAYMOVE);
	if (base == MAP_FAILED)
		return -errno;
	point_into(arena, base, offset + used);
	return 0;
}

struct arena_walk ktau_arena_walk(const struct ktau_arena *arena, enum object_type type,
				  size_t min_size)
{
	return (struct arena_walk){
		.arena = arena,
		.type = type,
		.min_size = min_size,
		.left = load_acquire(&arena->head->used),
	};
}

/* An arena's file is sparse, so a stray store could otherwise claim gigabytes of its zeros. */
#define MAX_WRITTEN_OBJECT	(sizeof(struct obj_blob) + KTAU_BLOB_MAX)

void *ktau_arena_next(struct arena_walk *walk)
{
	while (walk->left && walk->segment < load_acquire(&walk->arena->nr_segments)) {
		const struct arena_segment *segment = &walk->arena->segments[walk->segment];
		struct object *object = (struct object *)(segment->base + walk->offset);
		size_t room = segment->bytes - walk->offset;

		if (room < sizeof(*object)) {
			walk->segment++;
			walk->offset = 0;
			continue;
		}
		walk->size = uatomic_read(&object->size);
		if (!walk->size || walk->size % 8 || walk->size > room || walk->size > walk->left)
			break;
		walk->offset += walk->size;
		walk->position += walk->size;
		walk->left -= walk->size;
		if (load_acquire(&object->type) == walk->type && walk->size >= walk->min_size &&
		    walk->size <= MAX_WRITTEN_OBJECT)
			return object;
	}
	return NULL;
}

void ktau_arena_seek(struct arena_walk *walk, uint64_t position)
{
	unsigned int nr_segments = load_acquire(&walk->arena->nr_segments);
	const struct arena_segment *segments = walk->arena->segments;

	walk->left = walk->left > position ? walk->left - position : 0;
	walk->position = position;
	for (; walk->segment < nr_segments && position > segments[walk->segment].bytes;
	     walk->segment++)
		position -= segments[walk->segment].bytes;
	walk->offset = position;
}

int ktau_arena_write(struct ktau_arena *arena, struct rec_writer *writer)
{
	uint64_t now = ktau_clock_now(&arena->identity.clock);
	int err = arena->foreign ? map_all_objects(arena) : 0;

	if (err)
		return err;
	/*
	 * Serials are time stamps, so that what an owner writes after its collector has died takes
	 * precedence.
	 */
	arena->serial = now > arena->serial ? now : arena->serial + 1;
	if (ktau_arena_is_process(arena))
		return ktau_arena_write_process(arena, writer);
	return ktau_arena_write_profile(arena, writer);
}

bool ktau_arena_ended(const struct ktau_arena *arena)
{
	return load_acquire(&arena->head->ended);
}

void ktau_arena_confirm(struct ktau_arena *process)
{
	uatomic_inc(&process->head->confirmed);
}

void ktau_arena_owner_gone(struct ktau_arena *process, bool execed)
{
	if (!uatomic_read(&process->head->writes_itself))
		uatomic_cmpxchg(&process->head->state, REC_PROCESS_RUNNING,
				execed ? REC_PROCESS_EXECED : REC_PROCESS_GONE);
}

bool ktau_arena_control(struct ktau_arena *arena, bool on)
{
	struct arena_head *head = arena->head;
	uint32_t old;

	do {
		old = uatomic_read(&head->off);
	} while (uatomic_cmpxchg(&head->off, old, on ? old & ~ARENA_OFF : old | ARENA_OFF) != old);
	if (!on && !(old & ARENA_OFF))
		uatomic_inc(&head->switched_off);
	return !(old & ARENA_OFF);
}

int ktau_arena_rank(const struct ktau_arena *arena)
{
	int rank = uatomic_read(&arena->head->rank);

	return rank < 0 ? -1 : rank;
}

void ktau_arena_close(struct ktau_arena *arena)
{
	cmm_smp_mb__before_uatomic_or();
	uatomic_or(&arena->head->off, ARENA_CLOSED);
	cmm_smp_mb__after_uatomic_or();
}
