/* SPDX-License-Identifier: GPL-2.0 */
/*
 * What an account knows of its sleeps under KTAU_WATCH_WAITS.
 *
 * A *place* is all that can be told about a sleep when it begins. A *wait* is a place and
 * a waker, and has a cell. Whatever is costly, such as a name or the program's stack, is
 * only asked for here. watch/describe.c fetches it later, where it may sleep.
 */
#ifndef KTAU_WAITS_H
#define KTAU_WAITS_H

#include "culprits.h"

#define KTAU_PLACES		192
#define KTAU_WAITS		255
#define KTAU_PLACE_BITS		8
#define KTAU_HISTOGRAMS		128
#define KTAU_STALLS		KTAU_SLOW_CALLS
#define KTAU_STALL_EVENTS	10
#define KTAU_STALL_PARTS	24
#define KTAU_FIRST_SAMPLE_NS	((u64)1000000)

union ktau_place_key {
	struct {
		u64 object;	/* a futex's address; else equal for one object; 0 for none */
		u16 stack;	/* a hash of the program's instruction and stack pointers */
		u16 site;	/* see event/sites.c */
		u16 call;	/* the cell of the outermost built-in event, or KTAU_EV_USER */
		u8 reason;
		u8 flags;	/* KTAU_WAIT_* */
	};
	u64 words[2];
};

/* Where the name of an object can be had, until the thread runs its own code again. */
enum ktau_source {
	KTAU_SOURCE_NONE,
	KTAU_SOURCE_FD,
	KTAU_SOURCE_PATH,	/* at @address, from the directory @fd */
	KTAU_SOURCE_MAPPING,	/* the file that is mapped at @address */
	KTAU_SOURCE_MEMCG,
};

struct ktau_sleep {
	union ktau_place_key key;
	u64 address;
	int fd;
	u8 source;		/* enum ktau_source */
	u8 place;		/* an index plus one, or 0 if the table does not have it yet */
};

/* Time that is sampled less often as it grows. */
struct ktau_sampled {
	u64 ns;			/* as of the last sample */
	u64 due_ns;
};

struct ktau_place {
	union ktau_place_key key;
	u64 total_ns;
	struct ktau_sampled sampled;
	const char *name;	/* the cover frees it */
	u8 next;		/* in its bucket. These links are an index plus one, or 0. */
	u8 waits;		/* the first of its list */
	bool unnamed;		/* its name has yet to be asked for */
};

struct ktau_wait {
	u64 max_ns;
	u8 place;		/* an index */
	u8 waker;		/* an index among the culprits */
	u8 next;		/* of the same place */
};

/* What the thread is to fetch before it runs its own code again. */
struct ktau_requests {
	u32 nr_names;
	u32 nr_weights;
	bool arguments;
	u64 wake;		/* as in struct ktau_sample */
	u64 ip, sp;		/* of the program, for which the weights and @wake stand */
	struct ktau_sleep names[4];
	struct ktau_weight weights[6];
};

/* The times of one system call, and its cell as of the stall @epoch. */
struct ktau_histogram {
	u64 max_ns;
	u64 epoch;
	u64 calls_before;
	u64 ns_before;
	u32 counts[KTAU_NR_BUCKETS];
};

struct ktau_stall {
	struct ktau_stall_row row;
	struct ktau_part parts[KTAU_STALL_PARTS];
};

struct ktau_stalls {
	u64 epoch;		/* idle waits so far */
	u64 start_ns;		/* of the stretch since the last one */
	u64 kernel_ns;		/* then, and likewise: */
	struct ktau_part before[KTAU_STALL_EVENTS];
	struct ktau_tally waits;
	struct ktau_tally culprits;
	u32 count;
	struct ktau_stall longest[KTAU_STALLS];
};

struct ktau_waits {
	struct ktau_sleep open;		/* the latest sleep */
	u32 nr_places;
	u32 nr_waits;
	u32 nr_histograms;
	u32 unfinished;			/* in a finished account, the wait of its open sleep; or 0 */
	struct ktau_sampled user;
	struct ktau_sampled kernel;
	struct ktau_sampled crowded;	/* short sleeps that found the tables nearly full */
	struct ktau_requests requests;
	struct ktau_stalls stalls;
	u8 buckets[1 << KTAU_PLACE_BITS];
	struct ktau_place places[KTAU_PLACES];
	struct ktau_wait list[KTAU_WAITS];
	struct ktau_histogram *histograms[];	/* by cell, for the fixed events */
};

/* waits.c */
u64 ktau_waits_begin(struct ktau_account *a);
bool ktau_waits_end(struct ktau_account *a, u32 waker, u64 waker_sample, bool counts, u64 ns);
u32 ktau_waits_find_open(struct ktau_account *a, u64 ns);
bool ktau_waits_request_open(struct ktau_account *a, u64 ns);
bool ktau_waits_request_running(struct ktau_account *a, u64 now);

/* stalls.c */
void ktau_stall_begin(struct ktau_account *a, u64 now);
void ktau_stall_end(struct ktau_account *a);

#endif /* KTAU_WAITS_H */
