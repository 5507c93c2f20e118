/* SPDX-License-Identifier: GPL-2.0 */
/* One thread's place in one watch, from its start to its last snapshot. */
#ifndef KTAU_COVER_H
#define KTAU_COVER_H

#include <linux/poll.h>

#include "watch.h"

struct ktau_program {
	char name[sizeof_field(struct ktau_thread, program)];
};

/* How the thread appears in its snapshots. */
struct ktau_identity {
	char comm[TASK_COMM_LEN];
	struct ktau_program program;
	u32 state;		/* enum ktau_thread_state */
	u32 status;
};

/**
 * struct ktau_cover - an account, and whose it is
 * @refs: one while it is in the watch's tree, and one for each mapping
 * @node: in that tree, under the watch's mutex like @snapshot_sent and @task
 * @ended: on the watch's list, from its end until it is reaped
 * @task: the thread's state, of which it is a user until it is reaped
 * @pid: the process
 * @tid: the thread
 * @hints: the control page, or NULL
 * @snapshot_sent: read() has given a snapshot of it
 * @launch: the next exec does not end it. Like the rest, under the rules of @task.
 * @execing: the thread has the name of its next program, so @identity keeps the old one
 * @identity: as of its end, or of the latest snapshot
 * @account: must be last
 */
struct ktau_cover {
	struct kref refs;
	struct rb_node node;
	struct llist_node ended;
	struct ktau_task *task;
	struct pid *pid;
	struct pid *tid;
	struct ktau_hints *hints;
	bool snapshot_sent;
	bool launch;
	bool execing;
	struct ktau_identity identity;
	struct ktau_account account;
};

enum ktau_cover_reason {
	KTAU_COVER_ATTACH,
	KTAU_COVER_LAUNCH,
	KTAU_COVER_FORK,
	KTAU_COVER_EXEC,	/* in place of the cover that the thread has */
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
		   const struct ktau_program *program, enum ktau_cover_reason reason);
void ktau_cover_put(struct ktau_cover *cover);
struct ktau_cover *ktau_cover_own(const struct ktau_watch *watch);

/* For hooks, and within ktau_task_call(). */
struct ktau_account *ktau_cover_find(const struct ktau_task *t, const struct ktau_watch *watch);
void ktau_cover_refresh(struct ktau_cover *cover);

/* Under the watch's mutex. */
struct ktau_cover *ktau_cover_after(struct ktau_watch *watch, u64 id);
void ktau_cover_detach(struct ktau_cover *cover);
void ktau_covers_reap(struct ktau_watch *watch);

/* snapshot.c: KTAU_MSG_THREAD: a thread's counters at one instant. */
/* What a message is written from: a finished account, and whose it is. */
struct ktau_view {
	const struct ktau_cover *cover;
	const struct ktau_account *account;
	struct ktau_identity identity;
};

u32 ktau_snapshot_max_bytes(const struct ktau_layout *layout);
void ktau_snapshot_view(struct ktau_view *view, struct ktau_cover *cover,
			struct ktau_account *spare);
u32 ktau_snapshot_write(const struct ktau_view *view, struct pid_namespace *ns, void *buf);
int ktau_snapshot_read(struct ktau_watch *watch, struct ktau_snapshot *req);

/* stream.c: the messages that read() takes out of a watch. */
/* Keep what a cover that has ended still has to say. Under the watch's mutex. */
void ktau_stream_add_last(struct ktau_cover *cover);
void ktau_stream_close(struct ktau_watch *watch);
ssize_t ktau_stream_read(struct ktau_watch *watch, char __user *buf, size_t room);
__poll_t ktau_stream_poll(struct ktau_watch *watch, struct file *file, poll_table *wait);

#endif /* KTAU_COVER_H */
