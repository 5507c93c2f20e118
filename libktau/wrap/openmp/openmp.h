/* SPDX-License-Identifier: MIT */
/*
 * Regions for the constructs of OpenMP.
 *
 *	ompt.c, gomp.c	hear of constructs: through OMPT, and by wrapping GCC's runtime
 *	threads.c	keeps each thread's open constructs
 *	teams.c		compares the threads of a team at each barrier
 *	sites.c		gives each construct its region
 *
 * No runtime tells a worker when a parallel region has ended. It waits at the last barrier, and
 * goes straight on to wait for more work. So the primary thread leaves it the time, and the worker
 * ends its two calls after the fact.
 */
#ifndef KTAU_OPENMP_H
#define KTAU_OPENMP_H

#include <link.h>

#include "format/openmp.h"
#include "libc/own_calls.h"
#include "wrap/wrap.h"

#define CACHE_LINE	64

/* sites.c */

/* One kind of region at one place in the program. It is never freed. */
struct site {
	struct site *next;		/* in its bucket */
	const char *code;		/* within a call of the runtime, or the start of a body */
	enum omp_kind kind;
	bool is_body;
	bool is_internal;		/* the code is KTAU's, or that of a runtime with OMPT */
	ktau_region_t region;
	unsigned int generation;	/* of the libraries for which the rest holds */
	struct gomp_runtime *runtime;	/* gomp.c sets these two when it needs them */
	void (*task)(void *data);
};

/* Never NULL. The site of OMP_NONE has no region, and nor has an internal one. */
struct site *site_find(enum omp_kind kind, const void *code, bool is_body);

static inline struct site *site_as(const struct site *site, enum omp_kind kind)
{
	return site_find(kind, site->code, site->is_body);
}

/* libraries.c */

bool library_is_own(const struct dl_phdr_info *object);
/* Whether it is LLVM's runtime or one of that family, such as Intel's. */
bool library_has_ompt(const struct dl_phdr_info *object);
/* Note in the recording how the runtime that holds @code is used. */
void library_note(const void *code, enum omp_use use);

/* teams.c */

/* What one thread did from one barrier to the next. */
struct phase {
	uint64_t number;	/* from 1 within the parallel region; 0 until the thread arrives */
	uint64_t start_ns;
	uint64_t work_ns;
	uint64_t blocked_ns;	/* of @work_ns */
	uint64_t stolen_ns;
	uint64_t stolen_before_ns;	/* in the wait before it */
} __attribute__((aligned(CACHE_LINE)));

/*
 * A thread's place in a team. The primary thread reads the phases after each barrier, while the
 * owner may be writing the next.
 */
struct seat {
	struct phase phases[2];
	uint64_t released_ns;		/* of a worker: a time, or SEAT_* */
	ktau_quantity_t released;
	uint32_t tid;

	/* Only the owner uses the rest. */
	uint64_t phase_number __attribute__((aligned(CACHE_LINE)));
	uint64_t since_ns;		/* when it last started or stopped waiting */
	struct ktau_delays delays;	/* as of then */
	bool waits;
	struct seat *outer;		/* the thread's seat in the team around this one, or NULL */
	struct team *team;		/* NULL for a worker */
};

#define SEAT_TAKEN	0	/* the primary thread has yet to release it */
#define SEAT_ABANDONED	1	/* likewise, and must then free it, since its thread has ended */

/* It belongs to its primary thread. */
struct team {
	struct seat seat;		/* the primary thread's */

	/* Workers read these as they join, so they are written only if they change. */
	const struct site *site;
	struct seat **seats;		/* by thread number; NULL until that thread joins */
	unsigned int room;

	unsigned int size __attribute__((aligned(CACHE_LINE)));	/* 0 until the primary joins */
	unsigned int nr_cpus;		/* that the process may use */
	uint64_t fork_ns;
	const void *return_address;	/* that OMPT gave for it */
	struct team *next_spare;
};

void seat_start(struct seat *seat);
/* The thread starts or stops to wait. */
void seat_set_waiting(struct seat *seat, bool waits);
/* The thread reaches a barrier, and leaves one that is not the last. */
void seat_arrive(struct seat *seat);
void seat_depart(struct seat *seat);

/* Sample the phase that has just ended. Call it within the region of the barrier. */
void team_compare(const struct team *team);
/* Fetch what team_release() will write, while the primary thread has to wait anyway. */
void team_prefetch(const struct team *team);
/* Tell the workers that the parallel region has ended. */
void team_release(struct team *team);

/* A quantity of format/openmp.h. @number is ignored unless the figure has one. */
ktau_quantity_t figure_quantity(enum omp_figure figure, unsigned int number);

/* delays.c: ktau_now_delays(), which without the module asks the kernel now and then. */
uint64_t delays_read(struct ktau_delays *delays);
void delays_reset(void);

/* threads.c. If there is no memory for a thread, these do nothing but count the loss. */

/* An open construct. */
struct construct {
	const struct site *site;
	const void *key;		/* under OMPT, what tells which task or wait has ended */
	const void *resumes;		/* of such a task: the key of the one that it interrupted */
	bool is_combined;		/* a loop that ends only with its parallel region */
};

/* The result lasts until the thread's next call of these functions, and may be NULL. */
struct construct *thread_enter(const struct site *site);
/* The innermost construct of @kinds within the current task, or that task itself; or NULL. */
struct construct *thread_find(unsigned int kinds);
/* End @construct, which may be NULL, and all within it. */
void thread_leave(const struct construct *construct);
/* Likewise for the construct with this @key, if the current parallel region has it. */
void thread_leave_keyed(const void *key);

/* The site of the current parallel region or task, or NULL. */
const struct site *thread_outer_site(void);

/* The primary thread starts a parallel region of at most @most threads. It may get NULL. */
struct team *thread_fork(const struct site *site, unsigned int most, unsigned int nr_cpus);
/* The team of the current parallel region if this is its primary thread, else NULL. */
struct team *thread_team(void);
/* A thread starts its work in @team, and reaches the barrier after it. */
void thread_join(struct team *team, unsigned int number, unsigned int nr_threads);
void thread_arrive(void);
/* Whether this is a worker in its parallel region, and not in one nested within that. */
bool thread_is_worker(void);
/* The primary thread leaves that barrier, and then the region. */
void thread_release_team(void);
void thread_end_team(void);

/* The seat of a worker that has ended. */
void thread_free_seat(struct seat *seat);

/* ompt.c: whether the thread is within omp_test_lock() or the like, which never wait. */
extern WRAP_TLS bool omp_only_tests;

#endif /* KTAU_OPENMP_H */
