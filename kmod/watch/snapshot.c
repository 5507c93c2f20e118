// SPDX-License-Identifier: GPL-2.0

#include <linux/slab.h>
#include <linux/uaccess.h>

#include "writer.h"

struct ktau_capture {
	struct ktau_view *view;
	struct ktau_cover *cover;
	struct ktau_account *spare;
	u32 flags;		/* KTAU_SNAPSHOT_* */
};

u32 ktau_snapshot_max_bytes(const struct ktau_layout *l)
{
	return sizeof(struct ktau_thread) + l->nr_events * sizeof(struct ktau_event_row) +
	       (l->first_wait - l->nr_events) * sizeof(struct ktau_culprit_row) +
	       (l->waits_bytes ? ktau_waits_max_bytes() : 0) +
	       (l->nr_cells - l->first_path) * sizeof(struct ktau_path_row) +
	       (KTAU_COVER_CGROUPS + 1) * sizeof(struct ktau_cgroup_row) +
	       KTAU_DEPTH * sizeof(struct ktau_frame_row) +
	       KTAU_SLOW_CALLS * sizeof(struct ktau_slow_row);
}

static void ktau_snapshot_capture(struct ktau_task *t, void *arg)
{
	struct ktau_capture *capture = arg;
	struct ktau_cover *cover = capture->cover;

	if (cover->identity.state == KTAU_THREAD_LIVE) {
		u64 now = ktau_clock_now();

		ktau_cover_refresh(cover);
		ktau_sched_catch_up(t, &cover->account, now);
		if (capture->flags & KTAU_SNAPSHOT_CHANGED)
			ktau_changed_report(t, cover);
		ktau_account_copy(capture->spare, &cover->account, now);
		ktau_account_finish(capture->spare, in_hardirq(), now);
		capture->view->account = capture->spare;
	}
	capture->view->identity = cover->identity;
}

/* Under the watch's mutex. A thread that has not ended is copied to @spare. */
void ktau_snapshot_view(struct ktau_view *view, struct ktau_cover *cover,
			struct ktau_account *spare, u32 flags)
{
	struct ktau_capture capture = { view, cover, spare, flags };

	*view = (struct ktau_view){ cover, &cover->account };
	if (cover->task) {
		ktau_cover_find_cgroup(cover);
		ktau_task_call(cover->task, ktau_snapshot_capture, &capture);
	} else {
		view->identity = cover->identity;
	}
}

static void ktau_write_events(struct ktau_writer *out, const struct ktau_account *a)
{
	const struct ktau_shared *s = a->shared;
	u64 user = s->head.end_ns - s->head.user_base_ns;
	u32 i;

	if (user)
		ktau_writer_row(out, &(struct ktau_event_row){ .incl_ns = user, .excl_ns = user });
	for (i = KTAU_EV_USER + 1; i < a->plan->layout.nr_events; i++) {
		const struct ktau_cell *c = &s->cells[i];

		if (c->calls || c->incl_ns || c->excl_ns)
			ktau_writer_row(out, &(struct ktau_event_row){
				.cell = i, .calls = c->calls, .incl_ns = c->incl_ns,
				.excl_ns = c->excl_ns });
	}
}

/* The paths that every account starts with are left out until they mean something. */
static bool ktau_path_is_idle(const struct ktau_account *a, u32 path)
{
	const struct ktau_cell *cells = a->shared->cells;
	u32 event = lower_32_bits(cells[path].incl_ns);

	if (event == KTAU_CELL_NONE)
		return !a->lost[KTAU_LOST_PATHS];
	return (event == KTAU_EV_IRQ || event == KTAU_EV_SOFTIRQ) &&
	       !upper_32_bits(cells[path].incl_ns) && !cells[event].calls && !cells[event].incl_ns;
}

static void ktau_write_paths(struct ktau_writer *out, const struct ktau_account *a)
{
	u32 i;

	for (i = a->plan->layout.first_path; i < a->profile.next_path; i++) {
		const struct ktau_cell *c = &a->shared->cells[i];

		if (!ktau_path_is_idle(a, i))
			ktau_writer_row(out, &(struct ktau_path_row){
				.cell = i, .parent = upper_32_bits(c->incl_ns) ?: KTAU_CELL_NONE,
				.event = lower_32_bits(c->incl_ns), .calls = c->calls,
				.excl_ns = c->excl_ns });
	}
}

static void ktau_write_culprits(struct ktau_writer *out, const struct ktau_account *a)
{
	u32 i;

	for (i = 0; i < a->profile.culprits.count; i++) {
		const struct ktau_culprit *who = &a->profile.culprits.list[i];
		u32 cell = a->plan->layout.nr_events + i;
		struct ktau_culprit_row row = {
			.cell = cell, .event = who->event, .kind = who->kind, .id = who->shown_id,
			.calls = a->shared->cells[cell].calls,
			.excl_ns = a->shared->cells[cell].excl_ns,
		};

		strscpy(row.name, who->name.text, sizeof(row.name));
		if (who->event <= KTAU_EV_SOFTIRQ &&
		    (row.calls || row.excl_ns || who->kind != KTAU_CULPRIT_UNKNOWN))
			ktau_writer_row(out, &row);
	}
}

static noinline_for_stack void ktau_write_cgroups(struct ktau_writer *out, const struct ktau_view *view)
{
	const struct ktau_account *a = view->account;
	u32 i;

	for (i = 0; i < a->profile.culprits.count; i++) {
		const struct ktau_culprit *who = &a->profile.culprits.list[i];
		u32 cell = a->plan->layout.nr_events + i;
		const struct ktau_cell *share = &a->shared->cells[cell];

		if (who->event > KTAU_EV_SOFTIRQ && share->calls) {
			struct ktau_cgroup_row row = { cell, 0, share->calls, share->excl_ns };

			if (out->buf)
				ktau_cgroup_path(view->cover, who->shown_id, row.path,
						 sizeof(row.path));
			ktau_writer_row(out, &row);
		}
	}
}

static noinline_for_stack void ktau_write_slow(struct ktau_writer *out, const struct ktau_slowest *slowest)
{
	u32 i, first = 0;

	for (i = 0; i < slowest->count; i++) {
		struct ktau_slow_row row = slowest->rows[i];

		row.first_part = first;
		first += row.nr_parts;
		ktau_writer_row(out, &row);
	}
}

static void ktau_write_tables(struct ktau_writer *out, struct ktau_thread *head,
			      const struct ktau_view *view)
{
	const struct ktau_account *a = view->account;
	bool profile = ktau_account_profiles(a);
	u32 i;

	ktau_writer_table(out, &head->events, sizeof(struct ktau_event_row));
	ktau_write_events(out, a);
	ktau_writer_table(out, &head->paths, sizeof(struct ktau_path_row));
	if (profile)
		ktau_write_paths(out, a);
	ktau_writer_table(out, &head->culprits, sizeof(struct ktau_culprit_row));
	if (profile)
		ktau_write_culprits(out, a);
	ktau_writer_table(out, &head->frames, sizeof(struct ktau_frame_row));
	for (i = 1; i <= a->nr_open; i++)
		ktau_writer_row(out, &(struct ktau_frame_row){ .cell = a->frames[i].cell,
							    .start_ns = a->frames[i].start_ns });
	ktau_writer_table(out, &head->slow, sizeof(struct ktau_slow_row));
	if (profile)
		ktau_write_slow(out, &a->profile.slowest);
	ktau_writer_table(out, &head->cgroups, sizeof(struct ktau_cgroup_row));
	if (profile)
		ktau_write_cgroups(out, view);
	if (a->waits)
		ktau_write_wait_tables(out, head, view);
}

/* Returns the size of the message. @buf may be NULL. */
u32 ktau_snapshot_write(const struct ktau_view *view, struct pid_namespace *ns, void *buf)
{
	const struct ktau_account *a = view->account;
	const struct ktau_container *c = &a->shared->head;
	struct ktau_thread head = {
		.msg = { .type = KTAU_MSG_THREAD, .container = c->id },
		.watch = ktau_watch_of(a)->id,
		.start_ns = c->start_ns,
		.end_ns = c->end_ns,
		.last_ns = c->last_ns,
		.pid = pid_nr_ns(view->cover->pid, ns),
		.tid = pid_nr_ns(view->cover->tid, ns),
		.state = view->identity.state,
		.status = view->identity.status,
		.setup_ns = view->identity.setup_ns,
	};
	struct ktau_writer out = { .buf = buf, .size = sizeof(head) };

	strscpy(head.comm, view->identity.comm, sizeof(head.comm));
	strscpy(head.program, view->identity.program.name, sizeof(head.program));
	memcpy(head.lost, a->lost, sizeof(head.lost));
	ktau_write_tables(&out, &head, view);
	if (ktau_account_profiles(a)) {
		head.user_ticks = a->profile.ticks.user;
		head.entry_ticks = a->profile.ticks.entry;
	}
	head.msg.size = out.size;
	if (buf)
		memcpy(buf, &head, sizeof(head));
	return out.size;
}

/* Write the next thread after *@cursor that the caller wants and may see. Returns 0 at the end. */
static u32 ktau_snapshot_next(struct ktau_watch *watch, const struct ktau_snapshot *req, u64 *cursor,
			      struct ktau_account *spare, void *buf)
{
	struct pid_namespace *ns = task_active_pid_ns(current);
	bool privileged = ktau_access_privileged();
	struct ktau_cover *cover;
	struct ktau_view view;
	u32 size = 0;

	mutex_lock(&watch->mutex);
	while (!size && (cover = req->flags & KTAU_SNAPSHOT_CHANGED ? ktau_changed_next(watch) :
								      ktau_cover_after(watch, *cursor))) {
		pid_t nr = pid_nr_ns(cover->pid, ns);

		*cursor = ktau_cover_id(cover);
		if (!nr || (req->pid && nr != req->pid))
			continue;
		if (!privileged && !ktau_access_may_watch(cover->task->task))
			continue;
		ktau_snapshot_view(&view, cover, spare, req->flags);
		if (view.identity.state == KTAU_THREAD_LIVE)
			size = ktau_snapshot_write(&view, ns, buf);
	}
	mutex_unlock(&watch->mutex);
	return size;
}

static int ktau_snapshot_fill(struct ktau_watch *watch, struct ktau_snapshot *req,
			      struct ktau_account *spare, void *message)
{
	/* A changed thread is given only once, so there must be room before it is taken. */
	u32 least = req->flags & KTAU_SNAPSHOT_CHANGED ? watch->max_message : 0;
	u64 cursor = req->cursor;
	u32 size, used = 0;

	while (req->len - used >= least &&
	       (size = ktau_snapshot_next(watch, req, &cursor, spare, message)) &&
	       size <= req->len - used) {
		if (copy_to_user(u64_to_user_ptr(req->buf) + used, message, size))
			return -EFAULT;
		used += size;
		req->cursor = cursor;
		cond_resched();
	}
	req->len = used;
	return 0;
}

static void ktau_snapshot_describe(struct ktau_watch *watch, u32 nr)
{
	struct pid *pid = nr ? find_get_pid(nr) : NULL;

	if (pid || !nr)
		ktau_describe_sleepers(watch, pid);
	put_pid(pid);
}

/* KTAU_IOC_SNAPSHOT. One reader at a time bounds the memory that it borrows. */
int ktau_snapshot_read(struct ktau_watch *watch, struct ktau_snapshot *req)
{
	struct ktau_account *spare;
	int err = -ENOMEM;
	void *message;

	if (req->pad || req->reserved || req->flags & ~KTAU_SNAPSHOT_CHANGED || (req->flags && req->pid))
		return -EINVAL;
	if (req->len < watch->max_message)
		return -EMSGSIZE;
	if (!req->cursor && req->flags & KTAU_SNAPSHOT_CHANGED)
		ktau_changed_begin(watch);
	else if (!req->cursor)
		ktau_snapshot_describe(watch, req->pid);
	if (mutex_lock_killable(&watch->reader))
		return -EINTR;
	spare = ktau_account_alloc(&watch->plan);
	message = kvmalloc(watch->max_message, KTAU_GFP);
	if (spare && message)
		err = ktau_snapshot_fill(watch, req, spare, message);
	kvfree(message);
	ktau_account_free(spare);
	mutex_unlock(&watch->reader);
	return err;
}
