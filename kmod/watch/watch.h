/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Watches.
 *
 * Locks, outermost first: a file's mutex, a watch's reader, a task's
 * exec_update_lock or mmap_lock, ktau_mutex, a watch's mutex, the table of tasks,
 * the list of subtrees, a subtree's missed threads, a queue of the scheduler, a task's
 * state, a watch's lists of changed covers. User memory is touched under the first two
 * only, so a user who stalls a fault stalls nobody else. Nor does one whose cgroup is
 * throttled: nothing is charged to it under ktau_mutex. No grace period is waited for
 * under any of them but the first, or when a file is closed.
 */
#ifndef KTAU_WATCH_H
#define KTAU_WATCH_H

#include <linux/binfmts.h>
#include <linux/cred.h>
#include <linux/irq_work.h>
#include <linux/kref.h>
#include <linux/ktau.h>
#include <linux/mutex.h>
#include <linux/pid_namespace.h>
#include <linux/rbtree.h>
#include <linux/wait.h>
#include <linux/workqueue.h>

#include "probe/probes.h"
#include "task/upcalls.h"

extern struct list_head ktau_watches;	/* by id; under ktau_mutex */

/*
 * The files that have created or joined a watch own it together, through @refs. Each
 * group of fields names its lock; those under a mutex of the watch follow that mutex.
 */
struct ktau_watch {
	struct ktau_plan plan;
	struct ktau_selection selection;

	/* Under ktau_mutex. */
	struct list_head node;
	unsigned int nr_files;
	u64 missed_before;		/* by its probes, when it was created */

	/* These never change. */
	u64 id;
	bool undumpable;		/* as its creator was */
	u32 ring_bytes;
	u32 map_bytes;			/* of a container, with its ring unless that is lazy */
	u32 max_message;
	u64 cost_ps;
	const struct cred *cred;
	struct pid *creator;
	struct pid_namespace *pid_ns;
	struct cgroup_namespace *cgroup_ns;
	struct mem_cgroup *memcg;	/* its creator's */
	struct ktau_user *user;

	struct kref refs;		/* one for all files, and one for each pending cover */
	atomic_t nr_threads;		/* covers, and new tasks that are about to get one */
	atomic_long_t bytes;
	atomic64_t lost[KTAU_LOST_MAX];

	struct mutex mutex;
	struct rb_root covers;		/* by id */
	struct ktau_subtree *subtree;	/* the cgroup that it follows; set at most once */
	bool stopped;			/* new threads are no longer covered */
	bool closed;			/* it has no file left */
	struct list_head messages;	/* that read() has yet to take */
	struct list_head unsent;	/* covers that have ended, and found no memory for theirs */
	u64 drained_id;			/* the cover whose ring was read last */

	/* See changed.c. */
	raw_spinlock_t changed_lock;
	struct list_head changed;	/* covers for the next KTAU_SNAPSHOT_CHANGED */
	struct list_head due;		/* those that the current one has yet to give */

	/* Threads add samples with no lock. The reader takes them over, oldest first. */
	struct llist_head samples;
	struct llist_node *taken_samples;	/* under @reader */
	atomic_long_t sample_bytes;

	struct mutex reader;		/* of read() and snapshots */

	/* A hook cannot wake anyone, so it sets these and queues @kick. */
	struct llist_head ended;
	u32 filling;			/* there is something to read that should not wait */
	struct irq_work kick;
	struct work_struct reaper;
	wait_queue_head_t poll;
};

static inline struct ktau_watch *ktau_watch_of(const struct ktau_account *a)
{
	return container_of(a->plan, struct ktau_watch, plan);
}

static inline struct ktau_subtree *ktau_watch_subtree(const struct ktau_watch *watch)
{
	/* Pairs with the release in ktau_subtree_publish(). */
	return smp_load_acquire(&watch->subtree);
}

/* watch.c */
void ktau_watches_init(void);
void ktau_watches_lost(u64 lost[KTAU_LOST_MAX]);
u64 ktau_next_id(void);

struct ktau_watch *ktau_watch_create(struct ktau_create *req);
struct ktau_watch *ktau_watch_join(u64 id, bool *owner);
void ktau_watch_close(struct ktau_watch *watch);
void ktau_watch_put(struct ktau_watch *watch);
void ktau_watch_describe(struct ktau_watch *watch, struct ktau_watch_info *info);
void ktau_watch_lost(struct ktau_watch *watch, u64 lost[KTAU_LOST_MAX]);

static inline void ktau_watch_lose(struct ktau_watch *watch, enum ktau_loss cause, u64 count)
{
	atomic64_add(count, &watch->lost[cause]);
}

/* access.c: who may see what. The watcher is the current task, unless its rights are given. */
bool ktau_access_privileged(void);
bool ktau_access_addresses(void);
bool ktau_access_locked_down(void);
bool ktau_access_dumpable(struct task_struct *task);

/* These two leave privilege to the caller, which may have more to ask about it. */
bool ktau_access_may_watch(struct task_struct *task);
bool ktau_access_owns(const struct ktau_watch *watch);

/* For the rights @own, or with NULL the caller's. The first leaves out dumpability, and takes no lock. */
bool ktau_access_same_user(const struct cred *own, struct task_struct *task);
bool ktau_access_is_peer(const struct cred *own, struct task_struct *task);

/* allow.c: the functions that users without privilege may select. */
void ktau_allow_init(void);
void ktau_allow_exit(void);

/* Under ktau_mutex. */
int ktau_allow_set(const char *text, size_t length);
const char *ktau_allow_text(void);
bool ktau_allow_has(struct ktau_symbol *symbol);

/* attach.c: starting and ending cover on request. */
int ktau_attach(struct ktau_watch *watch, const struct ktau_target *target);
int ktau_detach(struct ktau_watch *watch, const struct ktau_target *target);
void ktau_detach_all(struct ktau_watch *watch);

/* Holds a reference to each. Start with zeros, but for @wanted and @arg, which may choose among them. */
struct ktau_task_list {
	bool (*wanted)(struct task_struct *task, void *arg);
	void *arg;
	struct task_struct **tasks;
	size_t count;
	size_t room;
};

int ktau_task_list_fill(struct ktau_task_list *list, struct task_struct *process);
void ktau_task_list_free(struct ktau_task_list *list);

/* subtree_members.c: what belongs to the cgroup that a watch follows. */
bool ktau_subtree_spans(const struct ktau_subtree *s, struct cgroup *cgroup);
bool ktau_subtree_has(const struct ktau_subtree *s, struct task_struct *task);

/* subtree.c: cover for whatever is in a cgroup. These two take NULL. */
void ktau_subtree_stop(struct ktau_subtree *s);
void ktau_subtree_free(struct ktau_subtree *s);

int ktau_subtree_attach(struct ktau_watch *watch, const struct ktau_cgroup *req);
void ktau_subtrees_on_birth(struct task_struct *child);
void ktau_subtrees_on_exec(bool gains_privilege);
void ktau_on_cgroup_attach_task(void *data, struct cgroup *cgroup, const char *path,
				struct task_struct *leader, bool threadgroup);

/* inherit.c: cover that passes to new threads, children and programs. */
void ktau_workers_init(void);
void ktau_on_task_newtask(void *data, struct task_struct *task, KTAU_CLONE_FLAGS flags);
void ktau_on_sched_process_fork(void *data, struct task_struct *parent, struct task_struct *child);
void ktau_on_sched_process_exec(void *data, struct task_struct *task, pid_t old_pid,
				struct linux_binprm *bprm);
void ktau_on_task_rename(void *data, struct task_struct *task, const char *name);

/* quota.c: the limits on each user's watches and kernel memory. */
u32 ktau_quota_max_watches(void);
u64 ktau_quota_max_bytes(void);

int ktau_quota_open(struct ktau_watch *watch);
void ktau_quota_close(struct ktau_watch *watch);
int ktau_quota_charge(struct ktau_watch *watch, size_t bytes);
bool ktau_quota_allows_thread(const struct ktau_watch *watch);
bool ktau_quota_allows_growth(const struct ktau_watch *watch);
void ktau_quota_force(struct ktau_watch *watch, size_t bytes);
void ktau_quota_refund(struct ktau_watch *watch, size_t bytes);

/* tracepoints.c: the tracepoints are hooked only while a watch, or an orphaned task, holds them. */
int ktau_tracepoints_init(void);
void ktau_tracepoints_exit(void);
int ktau_tracepoints_get(void);

#endif /* KTAU_WATCH_H */
