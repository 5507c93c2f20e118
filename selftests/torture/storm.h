/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The storm is a series of rounds, in each of which workers make random moves against the module
 * and against each other. Any call may fail. No answer may break the rules of the interface, the
 * kernel may not complain, and afterwards the module must be empty and fit to unload.
 *
 * A move returns whether it succeeded. A trial is a move whose right answer is known. It gets a new
 * watch that no other process knows of, and succeeds if it sees all of that answer. Under a failed
 * allocation or another worker's signal it may see less, but never anything else.
 */
#ifndef STORM_H
#define STORM_H

#include <pthread.h>
#include <stdatomic.h>

#include "raw.h"

#define PUBLISHED	16
#define MAX_MOVES	64
#define CGROUP_ROOT	"/sys/fs/cgroup"
#define KCSAN		"/sys/kernel/debug/kcsan"

/* A worker's name is this and its user's id. */
#define WORKER_PREFIX	"user-"

enum tally {
	TALLY_SNAPSHOTS,
	TALLY_ENDINGS,
	TALLY_WAITS,
	TALLY_SAMPLES,
	TALLY_THROTTLES,
	TALLY_HIDDEN,
	TALLY_VISITS,
	TALLY_EXECS,
	TALLY_LOADS,
	TALLY_INJECTED,
	TALLIES,
};

/* Memory that all processes of the storm share. */
struct board {
	atomic_bool failed;
	atomic_ulong tallies[TALLIES];
	struct { atomic_ulong made, succeeded; } moves[MAX_MOVES];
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
bool make_trial(bool (*trial)(struct raw_watch *watch));
/* The name of a move that has not succeeded yet, or NULL. */
const char *missing_move(void);
void print_moves(void);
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

/* rules.c: what must hold beyond the rules of raw_check.c. */
void check_thread(const struct ktau_watch_info *info, const struct ktau_thread *thread);
void check_sample(const struct ktau_sample *sample);
/* For what KTAU_IOC_SNAPSHOT gave the caller. @earlier has the snapshots before @later, or none. */
void check_snapshots(const struct ktau_watch_info *info, const GPtrArray *earlier,
		     const GPtrArray *later);
/* Check what raw_drain() has read, and close the watch. */
void check_and_close(struct raw_watch *watch);

#define sample_rows(sample, table) ((const void *)((const char *)(sample) + (sample)->table.offset))

/* trial.c: what trials share. */
struct helper {
	pthread_t thread;
	pid_t tid;
	struct raw_watch *watch;
	void (*run)(void *argument);
	void *argument;
	uint64_t seed;
	atomic_int attached;	/* 1, or -1 if it could not */
};

/* Start a thread that attaches itself and calls @run. If that succeeds, the caller must join it. */
bool start_helper(struct helper *helper, struct raw_watch *watch, void (*run)(void *), void *argument);
/* End all cover, and read the watch's messages. */
void finish_trial(struct raw_watch *watch);
/* The last snapshot of the @nth container (from 0) that thread @tid has had, or NULL. */
const struct ktau_thread *last_snapshot(struct raw_watch *watch, pid_t tid, unsigned int nth);
/* Whether a snapshot soon shows thread @tid in a sleep for @reason. */
bool see_asleep(struct raw_watch *watch, pid_t tid, enum ktau_wait_reason reason);

/* watches.c */
void disown_watches(void);
struct ktau_create any_recording(void);
bool move_create(void);
bool move_join(void);
bool move_close(void);
bool move_attach(void);
bool move_renew(void);
bool move_follow(void);
bool move_detach(void);
bool move_snapshot(void);
bool move_changed(void);
bool move_drain(void);
bool move_map(void);
bool move_list(void);

/* mapping.c: check the caller's container. Returns whether its cover lasted throughout. */
bool check_container(struct raw_watch *watch, const struct ktau_container *container,
		     bool count_leaves);

/* processes.c */
bool move_work(void);
bool move_thread(void);
bool move_fork(void);
bool move_stop(void);
bool move_kill(void);
bool move_namespaces(void);
bool trial_launch(struct raw_watch *watch);
bool trial_io_uring(struct raw_watch *watch);

/* waits.c */
bool trial_pipe(struct raw_watch *watch);
bool trial_poll(struct raw_watch *watch);
bool trial_unix_socket(struct raw_watch *watch);
bool trial_tcp(struct raw_watch *watch);
bool trial_terminal(struct raw_watch *watch);
bool trial_path(struct raw_watch *watch);
bool trial_file_lock(struct raw_watch *watch);
bool trial_futex(struct raw_watch *watch);

/* samples.c */
/* Whether @sample has the value of @mark, a variable that was on the stack when it was taken. */
bool sample_has_mark(const struct ktau_sample *sample, uintptr_t mark, uint64_t value);
bool trial_samples(struct raw_watch *watch);

/* intervals.c */
bool trial_changed(struct raw_watch *watch);
bool trial_renewals(struct raw_watch *watch);

/* cgroups.c */
int follow_any_cgroup(struct raw_watch *watch);
bool move_between_cgroups(void);
bool move_remake_cgroups(void);
bool move_quota(void);

/* own_cgroup.c */
void remove_own_cgroups(void);
bool trial_cgroup_moves(struct raw_watch *watch);
bool trial_cgroup_birth(struct raw_watch *watch);
bool trial_throttle(struct raw_watch *watch);
bool trial_memory_limit(struct raw_watch *watch);

/* garbage.c */
bool move_ioctl(void);
bool move_netlink(void);

/* rounds.c: each runs until @end_ns on a loaded module, and may leave processes behind. */
void round_of_workers(uint64_t end_ns);
void round_of_stress(uint64_t end_ns);
void round_of_reloads(uint64_t end_ns);
void load_ktau(void);

#endif /* STORM_H */
