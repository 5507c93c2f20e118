/* SPDX-License-Identifier: MIT */
/*
 * Arenas: the memory in which a program records, as whoever writes it out sees it.
 *
 * A process that uses regions has one arena for its region names and its state,
 * and each of its threads that does has one for its profile and trace ring.
 * Under a collector they are memfds, handed over as below. The collector trusts
 * nothing in them: every function here is safe, and takes time in proportion to
 * the arena's size, whatever the program has stored or is storing there.
 */
#ifndef KTAU_ARENA_H
#define KTAU_ARENA_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "format/format.h"
#include "writer/writer.h"

/*
 * $KTAU_COLLECTOR names a listening AF_UNIX socket of type SOCK_SEQPACKET: a
 * path, or with a leading @ an abstract name. For each message the program
 * connects without blocking, sends it and closes; no answer comes. So listen
 * with a large backlog, take the sender from SO_PEERCRED, and expect that the
 * message may come a moment after the connection, or never.
 *
 * A process's arena comes before those of its threads. An exec shows as a new
 * process arena from the same pid, if the new program uses regions.
 */
enum ktau_handover_type {
	KTAU_HANDOVER_ARENA = 1,	/* with one memfd in SCM_RIGHTS */
	KTAU_HANDOVER_WAKE,		/* a trace ring is filling up: drain now */
	KTAU_HANDOVER_FLUSH,		/* ktau_flush(): write this process's arenas out */
	KTAU_HANDOVER_FORKING,		/* without a watch: a child is about to be forked */
	KTAU_HANDOVER_FORKED,		/* and this is the child, which may send arenas later */
};

struct ktau_handover {
	uint32_t type;		/* enum ktau_handover_type; ignore an unknown one */
	uint32_t pad;
	uint64_t key;		/* $KTAU_COLLECTOR_KEY, which only descendants know; or 0 */
};

#define KTAU_ARENA_SEGMENTS	40

/* What an arena's owner says of it when it makes it. */
struct ktau_arena_identity {
	uint64_t id;		/* of its REC_PROCESS or REC_PROFILE */
	uint64_t process;	/* equal to @id in the arena of a process */
	uint64_t watch;		/* or 0 */
	uint64_t container;	/* of a thread, or 0 */
	uint64_t start_ns;
	uint32_t pid;		/* in the owner's namespace */
	uint32_t tid;
	uint32_t ring_units;	/* a power of two, or 0 */
	uint32_t pad;
	struct ktau_clock clock;
};

/*
 * One process's mapping of an arena. The owner and the collector each have their own. Callers read
 * @identity, and leave the rest alone.
 *
 * There is no lock. Only the owner adds segments, and it releases @nr_segments after each. The
 * fields from @serial to @profile_writer belong to whoever writes the arena out, one thread at a time.
 */
struct ktau_arena {
	struct ktau_arena_identity identity;
	struct arena_head *head;
	struct rec_record *ring;
	size_t file_bytes;	/* of the memfd, or 0 for private memory */
	size_t mapped_bytes;
	uint64_t last_start;	/* the owner's: bytes in all segments but the last */
	uint64_t objects_ready;	/* the owner's: bytes of objects that are faulted in */
	uint64_t ring_ready;	/* the owner's: units of the ring that are */
	uint64_t ring_placed;	/* the owner's: positions below this have a place in the ring */
	uint32_t ring_cap;	/* the owner's: 0, or the lower size to which the ring may grow */
	unsigned int refusals;	/* the owner's: objects that found no memory */
	bool foreign;		/* this is a collector's view */
	uint64_t serial;	/* of the last write */
	uint64_t written_bytes;	/* of a process's objects */
	uint64_t written_names;
	uint64_t written_blobs;
	uint64_t names_end;	/* where the last of those names ends among the objects */
	uint64_t blobs_end;	/* likewise */
	uint64_t written_clock_ns;
	struct rec_buffer profile;	/* the last one written, if large: its tables, then its head */
	uint64_t profile_writer;	/* the id of the writer that has it */
	unsigned int nr_segments;
	struct arena_segment {
		char *base;
		size_t bytes;
	} segments[KTAU_ARENA_SEGMENTS];
};

/*
 * Map the arena in @fd, which the caller may then close. Returns 0, -EPROTO if
 * it is not an arena of this release, or mmap()'s error.
 */
int ktau_arena_map(struct ktau_arena *arena, int fd);
void ktau_arena_unmap(struct ktau_arena *arena);

static inline bool ktau_arena_is_process(const struct ktau_arena *arena)
{
	return arena->identity.id == arena->identity.process;
}

/* Sees each run of drained units. They may change under it, and hold anything. */
typedef void ktau_arena_observer(void *context, const struct rec_record *units, size_t count);

/*
 * Move what is in a thread's trace ring into REC_TRACE chunks; it is cheap if
 * there is nothing. @observer may be NULL. Records that cannot be written are
 * still taken, and counted in the profile. Returns 0 or the writer's error.
 */
int ktau_arena_drain(struct ktau_arena *arena, struct rec_writer *writer,
		     ktau_arena_observer *observer, void *context);

/*
 * Write the arena's REC_PROFILE or REC_PROCESS as of now, as often as wanted. Names,
 * blobs and the unchanged rows of a large profile are not repeated.
 *
 * Write a process after its threads, so that it names all of their regions, and
 * take kernel snapshots after profiles. Returns 0 or a negative errno value.
 */
int ktau_arena_write(struct ktau_arena *arena, struct rec_writer *writer);

/* Whether the process has names or blobs that are not yet written. */
bool ktau_arena_has_new_names(const struct ktau_arena *arena);

/*
 * The owner has ended in good order and stores nothing more: drain, write and
 * unmap. This stays false if it was killed, and for a process's other threads
 * at an exit or exec.
 */
bool ktau_arena_ended(const struct ktau_arena *arena);

/*
 * Tell @process that the arena of one of its ended threads has been written. The process has
 * already freed those arenas. If it outlives the collector, it counts the unconfirmed ones as lost.
 */
void ktau_arena_confirm(struct ktau_arena *process);

/* The owner of @process is gone, by an exec if @execed. Store that, unless it has said so itself. */
void ktau_arena_owner_gone(struct ktau_arena *process, bool execed);

/* ktau_control() from outside, on the arena of a process. Returns the setting that it replaced. */
bool ktau_arena_control(struct ktau_arena *arena, bool on);

/* The rank in the arena of a process, or -1. */
int ktau_arena_rank(const struct ktau_arena *arena);

/* Tell the owner that the recording is over, so that it does not write for itself. */
void ktau_arena_close(struct ktau_arena *arena);

#endif /* KTAU_ARENA_H */
