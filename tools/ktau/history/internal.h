/* SPDX-License-Identifier: MIT */
#ifndef KTAU_HISTORY_INTERNAL_H
#define KTAU_HISTORY_INTERNAL_H

#include "history.h"
#include "reader/intervals.h"
#include "reader/pieces.h"
#include "reader/reader.h"

#define interval_at(intervals, i)	(&g_array_index(intervals, struct history_interval, i))

/* rd_interval_search() needs this. */
G_STATIC_ASSERT(offsetof(struct history_interval, start_ns) == 0);

/* history.c */

struct rec_interval history_head(const struct history *h, const struct history_interval *interval);
int history_write(struct rec_writer *writer, struct rec_interval head, const GByteArray *pieces);
unsigned int history_max_intervals(const struct history *h);
unsigned int history_max_ended(const struct history *h);

/* threads.c */

GHashTable *history_threads_new(void);
/* Add a piece for each sleep that is under way. */
void history_repeat_sleeps(struct history *h);

/* sum*.c: snapshots added up by what their cells mean. */

struct sum;
/* From the cells of one snapshot to those of a sum; for g_free(). */
struct cell_map;

/* The sum of a @program's threads knows tasks only by name. With NULL, it is of one thread. */
struct sum *sum_new(const struct ktau_watch_info *watch, const char *program);
void sum_free(struct sum *sum);
uint64_t sum_id(const struct sum *sum);
/* @about is NULL unless @thread is itself a program's sum. */
struct cell_map *sum_add(struct sum *sum, const struct ktau_thread *thread, const struct rec_sum *about);
/* Keep about @limit rows in each table. The rest give their time to rows that say less. */
void sum_trim(struct sum *sum, unsigned int limit);
/* KTAU_CELL_NONE for a cell that the snapshot did not have. */
uint32_t sum_cell(const struct sum *sum, const struct cell_map *map, uint32_t cell);
/* Returns its size. @writer may be NULL. */
size_t sum_write(const struct sum *sum, struct rec_writer *writer);

/* contents.c: what a file holds. */

struct stored {
	uint64_t offset;
	uint64_t id;
	uint32_t size;
	uint32_t type;
	uint64_t time_ns;	/* of an interval's start, or of weights */
	bool stale;		/* a later chunk has replaced it, or it is being summed */
};

/* Threads that are kept or summed together: those of one process that have ended. */
struct family {
	uint64_t bytes;
	uint64_t start_ns;
	uint64_t end_ns;
	unsigned int nr_threads;
	bool pinned;		/* more of it may yet be written */
	bool summed;
};

struct container {
	uint64_t id;
	unsigned int number;		/* small, and the same for all that go into one sum */
	struct stored *snapshot;	/* the latest, or NULL */
	struct stored *about;		/* its REC_SUM, or NULL */
	uint64_t slice_bytes;
	uint32_t state, pid, tid;
	uint64_t start_ns, end_ns;
	const char *program;
	struct container *last;		/* the latest one of the same thread, through renewals */
	struct family *family;		/* NULL while the thread lives */
	struct sum *sum;		/* that it goes into, or NULL */
	struct cell_map *map;
};

/* A REC_PROFILE or a REC_PROCESS, with all chunks of its id. */
struct owner {
	uint64_t id;
	uint64_t process;		/* of a profile; 0 in a process */
	uint64_t container;
	uint64_t whole_offset;		/* of the latest chunk that needs none before it */
	uint64_t bytes;
	bool ended;			/* of a process */
	bool needed;			/* of a process: one of its profiles stays */
	struct family *family;
};

struct contents {
	int fd;
	GPtrArray *chunks;		/* struct stored, in order */
	GHashTable *containers;		/* by id */
	GPtrArray *in_order;		/* the containers that have a snapshot, by their start */
	GHashTable *owners;		/* by id */
	GStringChunk *strings;
	GByteArray *buffer;
	int error;			/* the first errno value */
};

/* Check @c->error after this and each contents_load(). Call contents_free() in any case. */
void contents_list(struct contents *c, const struct rec_writer *writer);
void contents_free(struct contents *c);
/* The chunk, until the next call; or NULL. */
void *contents_load(struct contents *c, const struct stored *chunk);
/* NULL unless it has a snapshot. */
struct container *contents_container(const struct contents *c, uint64_t id);

/* One rewriting of the file. */
struct compaction {
	struct history *history;
	struct contents contents;
	struct rec_writer out;
	uint64_t now_ns;
	GPtrArray *families;
	GPtrArray *sums;
	GArray *merged;			/* struct history_interval: those of the new file */
	/* What the file loses if it is replaced. */
	uint64_t lost_regions, lost_timelines, lost_programs, lost_stacks;
	GArray *losses;			/* struct rec_loss: the counts that dropped chunks had */
};

/* The id under which the new file has the container. */
static inline uint64_t container_new_id(const struct container *container)
{
	return container->sum ? sum_id(container->sum) : container->id;
}

static inline uint32_t container_new_cell(const struct container *container, uint32_t cell)
{
	return container->sum ? sum_cell(container->sum, container->map, cell) : cell;
}

/* ended.c */

/* Group the threads that have ended. Returns the bytes that summing them could free. */
uint64_t ended_list(struct compaction *k);
/* Keep those that fit @bytes. Make sums of about @sum_bytes of the rest, whose chunks are then stale. */
void ended_sum(struct compaction *k, uint64_t bytes, uint64_t sum_bytes);

/* merge.c: write the intervals in about @bytes, and set @k->merged. */
void merge_intervals(struct compaction *k, uint64_t bytes);

/* stacks.c: write the frames and weights in at most @bytes. */
void stacks_rewrite(struct compaction *k, uint64_t bytes);

#endif /* KTAU_HISTORY_INTERNAL_H */
