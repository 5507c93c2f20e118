/* SPDX-License-Identifier: MIT */
/*
 * Snapshots added up. Each thread numbers its culprits, waits and paths for itself, so a sum knows
 * them by what they mean. Its own cells are numbered in the order in which it met them.
 *
 * This is only for sum.c, sum_trim.c and sum_write.c. Others use what internal.h declares.
 */
#ifndef KTAU_HISTORY_SUM_H
#define KTAU_HISTORY_SUM_H

#include "base/hash.h"
#include "internal.h"

#define MAX_CALLS	64
#define MAX_PARTS	32

enum row_kind { CULPRIT, CGROUP, WAIT, PATH, ROW_KINDS };

/* It has no padding. */
struct key {
	uint32_t kind;
	uint32_t event;		/* a culprit's; a path's last; the call around a wait */
	uint32_t link;		/* the cell of a wait's waker, or of a path's parent */
	uint32_t type;		/* a culprit's kind; a wait's reason */
	uint64_t number;	/* a culprit's id; a wait's address */
	uint64_t flags;
	const char *name;	/* a culprit's, a cgroup's, or that of a wait's site */
	const char *object;
};

struct row {
	struct key key;
	uint32_t cell;
	uint64_t calls, excl_ns, max_ns;
	uint64_t weight_ns;	/* with the paths below it */
};

struct call {
	uint64_t incl_ns;
	union {
		struct ktau_slow_row slow;
		struct ktau_stall_row stall;
	};
	uint32_t nr_parts;
	struct ktau_part parts[MAX_PARTS];
};

struct histogram {
	uint32_t cell;
	uint64_t max_ns;
	uint64_t counts[KTAU_NR_BUCKETS];
};

struct sum {
	const struct ktau_watch_info *watch;
	bool of_program;
	struct ktau_thread head;
	uint64_t ticks[2];		/* in user, and in entry */
	struct rec_sum about;
	GPtrArray *names;
	const char *cgroup;
	GByteArray *arguments;
	GStringChunk *strings;
	GArray *events;
	GPtrArray *rows;		/* by cell */
	GHashTable *by_key;
	GArray *moved;			/* uint32_t: where a trim has put each row; or NULL */
	GArray *slow, *stalls;		/* struct call, whose cells are as before any trim */
	GPtrArray *histograms;
	unsigned int limit;
};

static inline unsigned int key_hash(const void *key)
{
	return hash_bytes(0, key, sizeof(struct key));
}

static inline gboolean key_equal(const void *a, const void *b)
{
	return !memcmp(a, b, sizeof(struct key));
}

/* Give @sum empty @rows and @by_key. The caller frees any old ones. */
void sum_start_rows(struct sum *sum);
/* Add @more to the row of its key. Returns that row's cell. */
uint32_t sum_add_row(struct sum *sum, const struct row *more);
uint32_t sum_unknown_waker(struct sum *sum);
/* Where a trim has put @cell. @moved may be NULL. */
uint32_t sum_moved_cell(const struct sum *sum, const GArray *moved, uint32_t cell);
void sum_keep_longest(GArray *calls, unsigned int count);

#endif /* KTAU_HISTORY_SUM_H */
