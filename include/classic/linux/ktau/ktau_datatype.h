/* SPDX-License-Identifier: MIT */
/* The classic KTAU API: its types. TAU's source fixes their names and those of their members. */
#ifndef KTAU_CLASSIC_DATATYPE_H
#define KTAU_CLASSIC_DATATYPE_H

#include <sys/types.h>

/* TAU's KTAU code needs this, and TAU no longer defines it by default. */
#ifndef TAU_MAX_THREADS
#define TAU_MAX_THREADS		128
#endif

/* The "type" argument. Only profiles are served. */
#define KTAU_TYPE_PROFILE	0
#define KTAU_TYPE_TRACE		1

/* Kinds of entry. All are timers. */
#define KTAU_TIMER		0
#define KTAU_EVENT		1

/* Times are ticks of the CPU's cycle counter. */
struct ktau_timer {
	unsigned int count;		/* completed calls, modulo 2^32 */
	unsigned long long incl;
	unsigned long long excl;
};

/**
 * struct ktau_entry - one event of one task
 * @index: orders the entries; never from 300 to 399
 * @entry: its @addr is the event's token in "ktau list --tau-symbols"
 */
typedef struct ktau_entry {
	unsigned int index;
	struct {
		unsigned int addr;
		unsigned int type;
		union {
			struct ktau_timer timer;
		} data;
	} entry;
} o_ent;

/**
 * struct ktau_task - the profile of one thread
 * @size: entries
 * @pid: the thread's id
 * @ent_lst: sorted by index
 */
typedef struct ktau_task {
	unsigned int size;
	pid_t pid;
	o_ent *ent_lst;
} ktau_output;

/* TAU names this type in a prototype. No function takes it. */
#define merge_max_grp		10

typedef struct ktau_merge_state {
	int active_index;
	struct {
		unsigned long long ktime[merge_max_grp];
		unsigned long long kexcl[merge_max_grp];
		unsigned long long knumcalls[merge_max_grp];
	} state[2];
} ktau_state;

#endif /* KTAU_CLASSIC_DATATYPE_H */
