/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The storm is a series of rounds, in each of which workers make random moves against the module
 * and against each other. Any call may fail. No answer may break the rules of the interface, the
 * kernel may not complain, and afterwards the module must be empty and fit to unload.
 */
#ifndef STORM_H
#define STORM_H

#include <stdatomic.h>

#include "raw.h"

#define PUBLISHED	16

enum tally {
	TALLY_MOVES,
	TALLY_WATCHES,
	TALLY_ATTACHES,
	TALLY_SNAPSHOTS,
	TALLY_ENDINGS,
	TALLY_EXACT_COUNTS,
	TALLY_FORKS,
	TALLY_EXECS,
	TALLY_KILLS,
	TALLY_CGROUP_MOVES,
	TALLY_FOLLOWS,
	TALLY_REQUESTS,
	TALLY_INJECTED,
	TALLY_LOADS,
	TALLIES,
};

/* Memory that all processes of the storm share. */
struct board {
	atomic_bool failed;
	atomic_ulong tallies[TALLIES];
	atomic_int victims[PUBLISHED];
	atomic_ulong watches[PUBLISHED];
	atomic_ulong unread_watch;		/* whose messages anyone may take */
};

extern struct board *board;

/* These are set for each round, before the workers are forked. */
extern GArray *function_pool;
extern bool functions_are_exact;	/* no exit is dropped and no pool runs out */
extern bool engine_is_ftrace;

/* storm.c */
void seed_thread(uint64_t seed);
uint64_t any_number(void);
#define below(limit)	(any_number() % (limit))
#define one_in(count)	(!below(count))
#define one_of(array)	((array)[below(COUNT_OF(array))])
#define tally(which)	(board->tallies[TALLY_##which]++)

/* worker.c */
_Noreturn void worker_run(void);
void make_move(void);
/* Between these two, an allocation or a copy of the calling thread may fail. */
void risk_begin(void);
void risk_end(void);

#define AT_RISK(call) ({			\
	__typeof__(call) risk_result;		\
						\
	risk_begin();				\
	risk_result = (call);			\
	risk_end();				\
	risk_result;				\
})

/* watches.c */
void disown_watches(void);
void move_create(void);
void move_join(void);
void move_close(void);
void move_attach(void);
void move_follow(void);
void move_detach(void);
void move_snapshot(void);
void move_drain(void);
void move_map(void);

/* processes.c */
void move_work(void);
void move_thread(void);
void move_fork(void);
void move_kill(void);

/* cgroups.c */
int follow_any_cgroup(struct raw_watch *watch);
void move_between_cgroups(void);
void move_remake_cgroups(void);

/* garbage.c */
void move_ioctl(void);
void move_netlink(void);

/* rounds.c: each runs until @end_ns on a loaded module, and may leave processes behind. */
void round_of_workers(uint64_t end_ns);
void round_of_stress(uint64_t end_ns);
void round_of_reloads(uint64_t end_ns);
void load_ktau(void);

#endif /* STORM_H */
