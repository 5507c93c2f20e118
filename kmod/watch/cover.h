/* SPDX-License-Identifier: GPL-2.0 */
/* One thread's place in one watch, from its start to its last snapshot. */
#ifndef KTAU_COVER_H
#define KTAU_COVER_H

#include <linux/poll.h>

#include "event/event.h"
#include "watch.h"

#define KTAU_COVER_CGROUPS	8
#define KTAU_OBJECT_BYTES	512
#define KTAU_SAMPLE_MAX_BYTES	(132 << 10)

struct ktau_program {
	char name[sizeof_field(struct ktau_thread, program)];
	u32 ppid;		/* in the watch's namespace */
};

struct ktau_arguments {
	u32 bytes;
	char text[];
};

/* How the thread appears in its snapshots. */
struct ktau_identity {
	char comm[TASK_COMM_LEN];
	struct ktau_program program;
	const struct ktau_arguments *arguments;	/* set at most once; the cover frees them */
	u32 state;		/* enum ktau_thread_state */
	u32 status;
	u64 setup_ns;		/* as in struct ktau_thread */
};

/* Pages that a lazy ring has asked for. Until they are used, they are linked through their start. */
struct ktau_ring_pages {
	struct irq_work irq_work;
	struct work_struct work;
	atomic_t added;			/* since the start */
	struct llist_head spare;
	struct llist_node *taken;	/* off @spare, under the rules of the account */
};

/**
 * struct ktau_cover - an account, and whose it is
 * @refs: one while it is in the watch's tree, and one for each mapping
 * @node: in that tree, under the watch's mutex like @snapshot_sent and @task
 * @ended: on the watch's list, from its end until it is reaped
 * @unsent: on the watch's list, with a reference, while its last messages lack memory
 * @changed: on a list of changed covers, unless the thread is dormant
 * @reported_ns: its last transition as of the last KTAU_SNAPSHOT_CHANGED
 * @task: the thread's state, of which it is a user until it is reaped
 * @pid: the process
 * @tid: the thread
 * @hints: the control page, or NULL
 * @snapshot_sent: read() has given a snapshot of it
 * @launch: the next exec does not end it. Like the rest, under the rules of @task.
 * @execing: the thread has the name of its next program, so @identity keeps the old one
 * @identity: as of its end, or of the latest snapshot
 * @describing: someone is serving its requests, and owns @maps_hash
 * @maps_hash: of the mappings that its samples have told of, or 0
 * @cgroup: the path of the thread's cgroup, or NULL; under the watch's mutex like @cgroup_id
 * @cgroup_id: which that is
 * @nr_cgroups: how many of @cgroups it holds
 * @cgroups: those that are its culprits
 * @ring: more memory for the account's ring
 * @account: must be last
 */
struct ktau_cover {
	struct kref refs;
	struct rb_node node;
	struct llist_node ended;
	struct list_head unsent;
	struct list_head changed;
	u64 reported_ns;
	struct ktau_task *task;
	struct pid *pid;
	struct pid *tid;
	struct ktau_hints *hints;
	bool snapshot_sent;
	bool launch;
	bool execing;
	struct ktau_identity identity;
	bool describing;
	u64 maps_hash;
	const char *cgroup;
	u64 cgroup_id;
	u32 nr_cgroups;
	struct cgroup_subsys_state *cgroups[KTAU_COVER_CGROUPS];
	struct ktau_ring_pages ring;
	struct ktau_account account;
};

enum ktau_cover_reason {
	KTAU_COVER_ATTACH,
	KTAU_COVER_LAUNCH,
	KTAU_COVER_FORK,
	KTAU_COVER_ENTER,	/* it is found in the watch's cgroup, by a worker or in its task work */
	KTAU_COVER_EXEC,	/* in place of the cover that the thread has */
	KTAU_COVER_RENEW,	/* likewise */
};

static inline struct ktau_cover *ktau_cover_of(struct ktau_account *a)
{
	return container_of(a, struct ktau_cover, account);
}

static inline u64 ktau_cover_id(const struct ktau_cover *cover)
{
	return cover->account.shared->head.id;
}

/* cover.c */
int ktau_cover_add(struct ktau_watch *watch, struct task_struct *task,
		   const struct ktau_program *program, enum ktau_cover_reason reason,
		   const struct ktau_birth *birth);
void ktau_cover_put(struct ktau_cover *cover);
struct ktau_cover *ktau_cover_of_task(const struct ktau_watch *watch, const struct task_struct *task);
struct ktau_cover *ktau_cover_own(const struct ktau_watch *watch);

/* For hooks, and within ktau_task_call(). */
struct ktau_account *ktau_cover_find(const struct ktau_task *t, const struct ktau_watch *watch);
void ktau_cover_refresh(struct ktau_cover *cover);

/* Under the watch's mutex. */
struct ktau_cover *ktau_cover_after(struct ktau_watch *watch, u64 id);
void ktau_cover_detach(struct ktau_cover *cover);
void ktau_covers_reap(struct ktau_watch *watch);

/* changed.c: the covers that KTAU_SNAPSHOT_CHANGED gives. */
void ktau_changed_begin(struct ktau_watch *watch);

/* Under the watch's mutex. */
void ktau_changed_add(struct ktau_cover *cover);
void ktau_changed_remove(struct ktau_cover *cover);
struct ktau_cover *ktau_changed_next(struct ktau_watch *watch);

/* Within ktau_task_call(), as the snapshot is taken. */
void ktau_changed_report(struct ktau_task *t, struct ktau_cover *cover);

/* describe.c */
/* The caller holds the watch's mutex, which this drops for a while. */
void ktau_describe_sleeper(struct ktau_watch *watch, struct ktau_cover *cover);
void ktau_describe_sleepers(struct ktau_watch *watch, struct pid *pid);

/* names.c */
const char *ktau_text_copy(struct ktau_watch *watch, const char *text, size_t size);
void ktau_text_free(struct ktau_watch *watch, const char *text);
char *ktau_file_path(struct file *file, char *buf);
const char *ktau_object_name(struct ktau_watch *watch, struct task_struct *task,
			     const struct ktau_sleep *s);

/* sample.c */
struct ktau_queued_sample {
	struct llist_node node;
	size_t bytes;
	u64 maps_hash;
	struct ktau_sample message;	/* its tables follow */
};

struct ktau_queued_sample *ktau_sample_take(struct ktau_cover *cover, struct task_struct *task,
					    struct pt_regs *regs, const struct ktau_requests *r);
void ktau_sample_send(struct ktau_cover *cover, struct ktau_queued_sample *sample, bool wanted);
void ktau_sample_free(struct ktau_watch *watch, struct ktau_queued_sample *sample);

/* ids.c */
char *ktau_cgroup_name(const struct ktau_watch *watch, struct cgroup *cgroup, char *buf);
void ktau_cover_find_cgroup(struct ktau_cover *cover);
void ktau_cgroups_put(struct ktau_cover *cover);
void ktau_cgroup_path(const struct ktau_cover *cover, u32 id, char *path, size_t size);

/* ring_pages.c */
size_t ktau_ring_first_bytes(const struct ktau_watch *watch);
int ktau_ring_create(struct ktau_cover *cover);
void ktau_ring_destroy(struct ktau_cover *cover);

/* snapshot.c: KTAU_MSG_THREAD: a thread's counters at one instant. */
/* What a message is written from: a finished account, and whose it is. */
struct ktau_view {
	const struct ktau_cover *cover;
	const struct ktau_account *account;
	struct ktau_identity identity;
	bool without_latencies;		/* they may change between two writes */
};

u32 ktau_snapshot_max_bytes(const struct ktau_layout *layout);
void ktau_snapshot_view(struct ktau_view *view, struct ktau_cover *cover,
			struct ktau_account *spare, u32 flags);
u32 ktau_snapshot_write(const struct ktau_view *view, struct pid_namespace *ns, void *buf);
int ktau_snapshot_read(struct ktau_watch *watch, struct ktau_snapshot *req);

/* stream.c: the messages that read() takes out of a watch. */
/* Keep what a cover that has ended still has to say. Under the watch's mutex. */
void ktau_stream_add_last(struct ktau_cover *cover);
void ktau_stream_drop_samples(struct ktau_watch *watch);
void ktau_stream_close(struct ktau_watch *watch);
ssize_t ktau_stream_read(struct ktau_watch *watch, char __user *buf, size_t room);
__poll_t ktau_stream_poll(struct ktau_watch *watch, struct file *file, poll_table *wait);

/* program.c: name the program of a task that runs already, as its exec would have. */
int ktau_program_of(struct task_struct *task, struct ktau_program *program);
const struct ktau_arguments *ktau_arguments_read(struct ktau_watch *watch, struct task_struct *task);
void ktau_arguments_free(struct ktau_watch *watch, const struct ktau_arguments *arguments);

#endif /* KTAU_COVER_H */
