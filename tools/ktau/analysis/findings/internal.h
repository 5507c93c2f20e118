/* SPDX-License-Identifier: MIT */
/*
 * How findings are made.
 *
 * threads.c cuts each thread's time into rows that do not overlap. The rules, one file to a family
 * of causes, are offered each row in turn, and the first that takes it makes it a charge. length.c
 * and stalls.c then weigh the charges by what they mean for the run. findings.c groups and ranks
 * them, and the family puts each group into words.
 */
#ifndef KTAU_FINDINGS_INTERNAL_H
#define KTAU_FINDINGS_INTERNAL_H

#include "analysis/findings.h"
#include "analysis/openmp.h"
#include "analysis/processes.h"
#include "util/text.h"

/* With fewer requests a server is idle. */
#define FEW_REQUESTS	10
/* After a slow turn, a loop finds work waiting and takes a few more before it sleeps. */
#define FEW_TURNS	3

/* Whether @name, which may be NULL, is one of the strings that follow. */
#define is_one_of(name, ...) \
	g_strv_contains((const char *const[]){ __VA_ARGS__, NULL }, (name) ?: "")

#define for_each_charge(c, search) \
	for ((c) = (void *)(search)->charges->data; \
	     (c) && (c) < (struct charge *)(search)->charges->data + (search)->charges->len; (c)++)

struct process_facts {
	const struct process_node *node;
	struct process_facts *parent;	/* or NULL */
	struct thread_facts *main;	/* or NULL */
	bool listens;			/* it or an ancestor listened for connections */
	bool connects;
	bool serves;			/* it is a server */
	bool helps;			/* it does not, but an ancestor does */
	uint64_t busy_ns;
	uint64_t serving_ns;		/* of that, in threads that serve */
};

/* A thread, through all its execs. */
struct thread_facts {
	const struct rd_thread *thread;	/* its last entry */
	GPtrArray *entries;		/* that, and those that it continues */
	struct process_facts *process;
	uint64_t start_ns, end_ns;	/* on the time line */
	struct rd_usage usage;		/* see findings_flatten() */
	struct rd_usage in_mpi;		/* likewise: what it did within MPI calls */
	GHashTable *regions;		/* cell -> the region that has most of it; or NULL */
	uint64_t cpu_ns;
	uint64_t queued_ns;
	uint64_t passed_ns;		/* waiting for other chosen threads */
	uint64_t sleep_ns;		/* in sleeps and timeouts */
	const char *releaser;		/* the function in which it ended most waits for locks */
	uint64_t released_ns;		/* the longest row of those waits */
	bool interrupted;		/* a task ended one of those */
	uint64_t busy_ns;		/* in its charges */

	double needed;			/* from 0 to 1: how much of it the run's end waited for */
	double worked_ns;		/* the time within its life in which any thread worked */
	double work_ns;			/* the work of all threads within its life */
	double awaiters_ns;		/* of that, wrongly given to threads that waited for it */
	double awaited;			/* the share of its sleeps that set the run's length */
	double weight;			/* of its time in the ranking */
	bool serves;			/* it runs an event loop, fed from outside the run */
	const struct rd_cell *poll;	/* the system call in which that loop waits */
	uint64_t poll_ns;
	uint64_t requests;		/* such waits that no timer ended */
};

/* Time that has one cause. A rule gets @thread, @cell, @stack and the figures. */
struct charge {
	enum finding_kind kind;
	const void *group;		/* with @kind, the finding that it belongs to */
	const char *object;
	struct thread_facts *thread;
	const struct process_node *process;
	const struct rd_cell *cell;	/* a wait, a culprit, or an event on the CPU */
	const struct rd_cell *call;	/* of a wait, the event around it; else @cell */
	const struct rd_stack *stack;
	const char *place;		/* the own first frame, in words */
	const char *region;
	uint64_t ns;			/* 0 for a sample or a part of a stall, which repeat time */
	uint64_t calls;
	uint64_t sample_ns;
	bool routine;			/* every program has some of it; @group must be NULL */
	bool if_awaited;		/* it counts only as far as it set the run's length */
	bool cut;			/* and that was only a part of it */

	uint64_t stall_ns;		/* for a part of a stall: how long it held the loop up */
	double stall_score;		/* and what it adds to the score of its finding */
	const struct job_delay *delay;	/* if it made its rank hold up a job */
	double delay_weight;		/* what it then weighs */
	const struct openmp_wait *openmp;	/* if it is all that threads lost at a construct */
};

/* The charges of one finding. */
struct group {
	enum finding_kind kind;
	const void *key;
	bool routine;
	GPtrArray *charges;
	uint64_t ns;
	uint64_t calls;
	double weighted_ns;
	double score;			/* that, and what its stalls add */
	const struct charge *stall;	/* the one with the highest score, or NULL */
	const struct openmp_wait *openmp;	/* as in its charge */

	/* These are set before it is described, and the family may change them. */
	const char *object;		/* the one with most time, or NULL */
	uint64_t object_ns;
	const struct charge *placed;	/* of that object, one at the main place; or NULL */
};

struct search {
	struct rd_recording *rec;
	const struct job *job;		/* NULL unless there are several ranks */
	struct openmp *openmp;		/* or NULL */
	struct processes *processes;
	struct process_facts *process_facts;	/* by the index of the node */
	GPtrArray *threads;		/* struct thread_facts */
	GHashTable *tids;		/* see threads.c */
	GHashTable *names;		/* of all measured threads */
	GHashTable *summed_names;	/* of those that were summed by program */
	GHashTable *places;		/* struct rd_stack -> its words */
	GHashTable *locks;		/* see locks.c */
	GArray *charges;
	uint64_t span_ns;
	bool open_ended;		/* the measuring ended before the program did */
	const struct thread_facts *idle_server;	/* the main loop if all got next to no requests */
	bool process_is_known;		/* the reader need not be told which process had the time */
	const struct process_facts *longest;	/* the one process that set the length, or NULL */

	uint64_t total_ns;		/* but for what is idle, another thread's or KTAU's */
	uint64_t mpi_ns;		/* of that, within MPI calls */
	uint64_t openmp_ns;		/* of that, in waits of OpenMP that no imbalance explains */
	uint64_t openmp_lead_ns;	/* of the job's imbalance, what that of threads explains */
	struct rd_usage unexplained;	/* of that, the waits that no rule took */
};

/* findings.c */

struct search *findings_search(struct rd_recording *rec, const GPtrArray *threads,
			       const struct job *job);
void findings_search_free(struct search *s);
/* Offer a row of @thread to the rules. Returns whether one took it, and so filled in *@c. */
bool findings_judge(struct search *s, struct thread_facts *thread, const struct rd_row *row,
		    struct charge *c);
GPtrArray *findings_new(void);
/* Whether every program has some time of that kind. */
bool findings_is_ordinary(enum finding_kind kind);
/* Set the object and the place of @g. After that, its family can append what follows its time. */
void findings_choose_object(struct group *g);
void findings_describe(struct search *s, struct group *g, GString *text);

/* changes.c: "waiting for the disk", "in page faults"... */
const char *findings_kind_words(enum finding_kind kind);

/* threads.c */

void findings_load_threads(struct search *s, const GPtrArray *threads);
void findings_free_threads(struct search *s);
/*
 * Add the rows of @from to @to so that, but for samples, none overlaps another: waits and culprits
 * take the place of their events, and the time of entry goes to the events that entered the kernel.
 */
void findings_flatten(struct rd_usage *to, const struct rd_usage *from);
/* The chosen thread that is this culprit of @thread, or NULL. */
struct thread_facts *findings_thread_of(const struct search *s, const struct thread_facts *thread,
					const struct rd_cell *culprit);
/* Whether it is any thread of the recording. */
bool findings_is_measured(const struct search *s, const struct thread_facts *thread,
			  const struct rd_cell *culprit);
/* Whether another chosen thread ended the wait, so that the time is that thread's. */
bool findings_is_passed(const struct search *s, const struct thread_facts *thread,
			const struct rd_wait *wait);
bool findings_timed_out(const struct rd_wait *wait);

static inline uint64_t findings_life_ns(const struct thread_facts *thread)
{
	return MAX(rd_minus(thread->end_ns, thread->start_ns), 1);
}

/* The wait of a charge, if it has that reason; else NULL. */
static inline const struct rd_wait *wait_for(const struct charge *c, enum ktau_wait_reason reason)
{
	return c->cell->kind == RD_WAIT && c->cell->wait->reason == reason ? c->cell->wait : NULL;
}

/* For a rule to return. */
static inline bool charge_as(struct charge *c, enum finding_kind kind, const char *object)
{
	c->kind = kind;
	c->object = object;
	return true;
}

/* length.c */

/* Cut the charges that count only if awaited down to what set the length of the run. */
void findings_keep_awaited(struct search *s);
/* Set the weight of each thread, and @s->longest. */
void findings_weigh_threads(struct search *s);

/* stalls.c */

void findings_find_servers(struct search *s);
void findings_charge_stalls(struct search *s);
const struct thread_facts *findings_idle_server(const struct search *s);

/* words.c */

/* "lookup (app.c:7)" for the own first frame of @stack; NULL without one. */
const char *findings_place(struct search *s, const struct rd_stack *stack);
/* The name of a system call without "sys_". */
const char *findings_call_name(const struct rd_cell *event);
/*
 * Add up the charges of @g by a pointer among their fields. Returns one of those that weigh most,
 * or NULL if that field is NULL in all, and sets *@ns, unless that is NULL, to their time.
 */
#define group_top(g, field, ns)	findings_top(g, offsetof(struct charge, field), NULL, ns)
const struct charge *findings_top(const struct group *g, size_t field, const char *object,
				  uint64_t *ns);
/* Append " on NAME", ", mostly on NAME" or the like for the object of @g, if it has one. */
void findings_say_object(const struct group *g, const char *preposition, GString *text);
/* Append ", in PLACE" if that is known, and end the sentence. Then tell of processes and stalls. */
void findings_say_where(const struct search *s, const struct group *g, GString *text);
/* Append what took much time, and is in no finding. */
void findings_say_the_rest(const struct search *s, GString *text);

/*
 * The families. A rule returns whether it takes the charge. A description follows "4.0 s (38%) ".
 */

bool findings_cpu_rule(struct search *s, struct charge *c);
void findings_describe_quota(struct search *s, struct group *g, GString *text);
void findings_describe_neighbour(struct search *s, struct group *g, GString *text);
void findings_describe_oversubscribed(struct search *s, struct group *g, GString *text);
void findings_describe_interrupts(struct search *s, struct group *g, GString *text);

bool findings_memory_rule(struct search *s, struct charge *c);
void findings_describe_memory(struct search *s, struct group *g, GString *text);
void findings_describe_faults(struct search *s, struct group *g, GString *text);

bool findings_io_rule(struct search *s, struct charge *c);
void findings_describe_disk(struct search *s, struct group *g, GString *text);
void findings_describe_network(struct search *s, struct group *g, GString *text);
void findings_describe_pipe(struct search *s, struct group *g, GString *text);

void findings_list_locks(struct search *s);
bool findings_lock_rule(struct search *s, struct charge *c);
/* Take out the waits for a lock whose holders had nothing to do. */
void findings_drop_idle_locks(struct search *s);
/* Take out the sleeps that the finding of a lock tells of, as what its holder did. */
void findings_drop_holders_sleeps(struct search *s);
void findings_describe_lock(struct search *s, struct group *g, GString *text);
void findings_describe_kernel_lock(struct search *s, struct group *g, GString *text);

void findings_find_sleepers(struct search *s);
bool findings_sleep_rule(struct search *s, struct charge *c);
void findings_describe_sleep(struct search *s, struct group *g, GString *text);

/* Whether the event of that name starts a process or a thread. */
bool findings_is_fork(const char *name);
bool findings_syscall_rule(struct search *s, struct charge *c);
void findings_describe_syscalls(struct search *s, struct group *g, GString *text);

void findings_charge_imbalance(struct search *s);
/* What holds up one rank holds up all, and so weighs that much more. */
void findings_weigh_stragglers(struct search *s);
void findings_describe_imbalance(struct search *s, struct group *g, GString *text);

/* For a node of which rd_node_waits() holds. */
void findings_add_openmp_wait(struct thread_facts *t, const struct rd_node *node);
void findings_charge_openmp(struct search *s, const GPtrArray *threads);
void findings_describe_openmp(struct search *s, struct group *g, GString *text);

bool findings_compute_rule(struct search *s, struct charge *c);
void findings_describe_compute(struct search *s, struct group *g, GString *text);

#endif /* KTAU_FINDINGS_INTERNAL_H */
