// SPDX-License-Identifier: GPL-2.0

#include <linux/slab.h>

#include "cover.h"
#include "probe/calls.h"

struct ktau_start {
	struct ktau_cover *cover;
	enum ktau_cover_reason reason;
	const struct ktau_birth *birth;		/* after a fork */
	int err;
};

static size_t ktau_cover_own_bytes(const struct ktau_watch *watch)
{
	return offsetof(struct ktau_cover, account) + watch->plan.layout.account_bytes;
}

/* All that a covered thread takes at first. Its state is counted in each of its watches. */
static size_t ktau_cover_bytes(const struct ktau_watch *watch)
{
	return kmalloc_size_roundup(ktau_cover_own_bytes(watch)) +
	       kmalloc_size_roundup(sizeof(struct ktau_task)) + watch->plan.layout.shared_bytes +
	       PAGE_ALIGN(watch->plan.layout.waits_bytes) + ktau_ring_first_bytes(watch) +
	       (watch->plan.flags & KTAU_WATCH_PROFILE ? PAGE_SIZE : 0);
}

/* It may dip into the reserves: a kilobyte, a few dozen times in a thread's life. */
struct ktau_histogram *ktau_histogram_alloc(struct ktau_account *a)
{
	struct ktau_task *mine = ktau_task_hide();
	struct ktau_histogram *h = kzalloc(sizeof(*h), GFP_ATOMIC | __GFP_ACCOUNT | __GFP_NOWARN);

	if (h)
		ktau_quota_force(ktau_watch_of(a), sizeof(*h));
	ktau_task_show(mine);
	return h;
}

static void ktau_cover_free_waits(struct ktau_cover *cover, struct ktau_watch *watch)
{
	struct ktau_waits *w = cover->account.waits;
	u32 i;

	if (!w)
		return;
	for (i = 0; i < w->nr_places; i++)
		ktau_text_free(watch, w->places[i].name);
	for (i = 0; i < watch->plan.nr_fixed; i++)
		kfree(w->histograms[i]);
	ktau_quota_refund(watch, w->nr_histograms * sizeof(struct ktau_histogram));
	ktau_arguments_free(watch, cover->identity.arguments);
	ktau_text_free(watch, cover->cgroup);
}

static void ktau_cover_free(struct kref *refs)
{
	struct ktau_cover *cover = container_of(refs, struct ktau_cover, refs);
	struct ktau_watch *watch = ktau_watch_of(&cover->account);

	ktau_ring_destroy(cover);
	ktau_cgroups_put(cover);
	ktau_cover_free_waits(cover, watch);
	free_page((unsigned long)cover->hints);
	ktau_account_destroy(&cover->account);
	put_pid(cover->tid);
	put_pid(cover->pid);
	kvfree(cover);
	ktau_quota_refund(watch, ktau_cover_bytes(watch));
}

void ktau_cover_put(struct ktau_cover *cover)
{
	kref_put(&cover->refs, ktau_cover_free);
}

static int ktau_cover_alloc_pages(struct ktau_cover *cover, struct ktau_watch *watch)
{
	struct ktau_account *a = &cover->account;

	if (ktau_account_create(a, &watch->plan))
		return -ENOMEM;
	if (!(watch->plan.flags & KTAU_WATCH_PROFILE))
		return 0;

	cover->hints = (void *)get_zeroed_page(KTAU_GFP);
	if (!cover->hints)
		return -ENOMEM;
	a->hints = cover->hints;
	return watch->ring_bytes ? ktau_ring_create(cover) : 0;
}

static struct ktau_cover *ktau_cover_alloc(struct ktau_watch *watch)
{
	struct ktau_cover *cover;

	if (!ktau_quota_allows_thread(watch) || ktau_quota_charge(watch, ktau_cover_bytes(watch)))
		return ERR_PTR(-EDQUOT);
	cover = kvmalloc(ktau_cover_own_bytes(watch), KTAU_GFP_ZERO);
	if (!cover) {
		ktau_quota_refund(watch, ktau_cover_bytes(watch));
		return ERR_PTR(-ENOMEM);
	}
	kref_init(&cover->refs);
	INIT_LIST_HEAD(&cover->changed);
	cover->account.plan = &watch->plan;
	if (ktau_cover_alloc_pages(cover, watch)) {
		ktau_cover_put(cover);
		return ERR_PTR(-ENOMEM);
	}
	return cover;
}

struct ktau_account *ktau_cover_find(const struct ktau_task *t, const struct ktau_watch *watch)
{
	struct ktau_account *a;

	ktau_for_each_account(a, t)
		if (a->plan == &watch->plan)
			return a;
	return NULL;
}

/* The cover of @task. It lasts only while the watch's mutex is held. */
struct ktau_cover *ktau_cover_of_task(const struct ktau_watch *watch, const struct task_struct *task)
{
	struct ktau_account *a = NULL;
	unsigned long flags;
	struct ktau_task *t;

	local_irq_save(flags);
	t = ktau_task_find(task);
	if (t) {
		raw_spin_lock(&t->lock);
		a = ktau_cover_find(t, watch);
		raw_spin_unlock(&t->lock);
	}
	local_irq_restore(flags);
	return a ? ktau_cover_of(a) : NULL;
}

struct ktau_cover *ktau_cover_own(const struct ktau_watch *watch)
{
	return ktau_cover_of_task(watch, current);
}

/* A thread may rename itself at any time. */
void ktau_cover_refresh(struct ktau_cover *cover)
{
	if (cover->execing)
		return;
	/* Another thread may be renaming it now. The last byte stays a NUL. */
	data_race(memcpy(cover->identity.comm, cover->task->task->comm, TASK_COMM_LEN - 1));
}

/* A hook cannot free the cover, so it is left for the reaper. */
void ktau_cover_end(struct ktau_task *t, struct ktau_account *a, u32 state, u64 now)
{
	struct ktau_cover *cover = ktau_cover_of(a);
	struct ktau_account **link = &t->accounts;

	while (*link != a)
		link = &(*link)->next;
	*link = a->next;
	ktau_shortcut_reset(t);

	ktau_sched_catch_up(t, a, now);
	ktau_account_finish(a, in_hardirq(), now);
	ktau_cover_refresh(cover);
	cover->identity.state = state;
	if (state == KTAU_THREAD_EXITED)
		cover->identity.status = t->task->exit_code;
	llist_add(&cover->ended, &ktau_watch_of(a)->ended);
	/* Whoever has asked for the end holds the watch's mutex, and reaps at once. */
	if (state != KTAU_THREAD_DETACHED)
		irq_work_queue(&ktau_watch_of(a)->kick);
}

/* A mapping holds a reference, and an exec needs the cover that saw it begin. */
static bool ktau_cover_is_busy(const struct ktau_cover *cover)
{
	return kref_read(&cover->refs) > 1 || cover->launch || cover->execing;
}

/* In its task work, a thread is on its way to user mode and has nothing under way. */
static bool ktau_cover_enters_itself(const struct ktau_task *t, const struct ktau_start *start)
{
	return start->reason == KTAU_COVER_ENTER && t->task == current && in_task() &&
	       !ktau_task_is_worker(current);
}

static void ktau_cover_start(struct ktau_task *t, void *arg)
{
	struct ktau_start *start = arg;
	struct ktau_account *a = &start->cover->account;
	struct ktau_account *other = ktau_cover_find(t, ktau_watch_of(a)), *before = other;
	u64 now = ktau_clock_now();
	int count = 0;

	/* A task that passes here has its last switch still to come. */
	if (ktau_task_flags(t->task) & PF_EXITING)
		start->err = -ESRCH;
	else if (!other == (start->reason >= KTAU_COVER_EXEC))
		start->err = -EEXIST;
	else if (start->reason == KTAU_COVER_RENEW && ktau_cover_is_busy(ktau_cover_of(other)))
		start->err = -EBUSY;
	if (start->err)
		return;
	if (start->reason == KTAU_COVER_RENEW) {
		start->cover->identity.program = ktau_cover_of(other)->identity.program;
		ktau_cover_end(t, other, KTAU_THREAD_RENEWED, now);
		now = other->shared->head.end_ns;
	} else if (other) {
		ktau_cover_end(t, other, KTAU_THREAD_EXECED, now);
	}

	ktau_for_each_account(other, t)
		count++;
	if (count == KTAU_THREAD_WATCHES) {
		start->err = -EBUSY;
		return;
	}
	if (start->reason == KTAU_COVER_FORK) {
		ktau_start_forked(t, a, start->birth, now);
		start->cover->identity.setup_ns = now - min(now, start->birth->run_ns);
	} else if (start->reason == KTAU_COVER_EXEC || ktau_cover_enters_itself(t, start)) {
		ktau_account_start(a, now);
	} else {
		ktau_start_attached(t, a, before, now);
	}
	a->next = t->accounts;
	t->accounts = a;
	ktau_shortcut_reset(t);
}

static bool ktau_cover_less(struct rb_node *a, const struct rb_node *b)
{
	return ktau_cover_id(rb_entry(a, struct ktau_cover, node)) <
	       ktau_cover_id(rb_entry(b, struct ktau_cover, node));
}

static int ktau_cover_insert(struct ktau_start start, struct task_struct *task)
{
	struct ktau_cover *cover = start.cover;
	struct ktau_watch *watch = ktau_watch_of(&cover->account);

	cover->account.shared->head.id = ktau_next_id();
	cover->account.shared->head.clock = ktau_clock;
	cover->task = ktau_task_get(task);
	if (!cover->task)
		return -ENOMEM;
	ktau_task_call(cover->task, ktau_cover_start, &start);
	if (start.err) {
		ktau_task_put(cover->task);
		return start.err;
	}
	rb_add(&cover->node, &watch->covers, ktau_cover_less);
	ktau_changed_add(cover);
	atomic_inc(&watch->nr_threads);
	if (watch->subtree)
		ktau_cover_find_cgroup(cover);
	return 0;
}

/*
 * Under the watch's mutex. A pending cover can outlive the watch's last file, and with it the hooks.
 * A thread that was found in the watch's cgroup may have left it since.
 */
static bool ktau_cover_is_wanted(const struct ktau_watch *watch, struct task_struct *task,
				 enum ktau_cover_reason reason)
{
	if (reason >= KTAU_COVER_FORK && watch->stopped)
		return false;
	return reason != KTAU_COVER_ENTER || ktau_subtree_has(watch->subtree, task);
}

static int ktau_cover_make(struct ktau_watch *watch, struct task_struct *task,
			   const struct ktau_program *program, enum ktau_cover_reason reason,
			   const struct ktau_birth *birth)
{
	bool replace = reason >= KTAU_COVER_EXEC;
	struct ktau_cover *cover;
	int err = -EEXIST;

	if (!ktau_cover_of_task(watch, task) == replace)
		return err;
	cover = ktau_cover_alloc(watch);
	if (IS_ERR(cover))
		return PTR_ERR(cover);
	cover->launch = reason == KTAU_COVER_LAUNCH;
	cover->identity.program = *program;
	if (cover->account.waits && !cover->launch && thread_group_leader(task))
		cover->identity.arguments = ktau_arguments_read(watch, task);
	cover->tid = get_task_pid(task, PIDTYPE_PID);
	cover->pid = get_task_pid(task, PIDTYPE_TGID);

	mutex_lock(&watch->mutex);
	if (ktau_cover_is_wanted(watch, task, reason))
		err = ktau_cover_insert((struct ktau_start){ cover, reason, birth }, task);
	mutex_unlock(&watch->mutex);
	if (err)
		ktau_cover_put(cover);
	return err;
}

/*
 * -EEXIST means that there was nothing to do. Only a fork has a @birth. Whoever follows a cgroup
 * pays for the containers, since that cgroup's limit on memory was not set with them in mind.
 */
int ktau_cover_add(struct ktau_watch *watch, struct task_struct *task,
		   const struct ktau_program *program, enum ktau_cover_reason reason,
		   const struct ktau_birth *birth)
{
	struct mem_cgroup *own;
	int err;

	if (!ktau_watch_subtree(watch))
		return ktau_cover_make(watch, task, program, reason, birth);
	own = ktau_set_active_memcg(watch->memcg);
	err = ktau_cover_make(watch, task, program, reason, birth);
	ktau_set_active_memcg(own);
	return err;
}

/* The first cover with a greater id, or NULL. */
struct ktau_cover *ktau_cover_after(struct ktau_watch *watch, u64 id)
{
	struct rb_node *node = watch->covers.rb_node;
	struct ktau_cover *found = NULL;

	while (node) {
		struct ktau_cover *cover = rb_entry(node, struct ktau_cover, node);

		if (ktau_cover_id(cover) > id) {
			found = cover;
			node = node->rb_left;
		} else {
			node = node->rb_right;
		}
	}
	return found;
}

/* A task has its exit code by the time that it gives up its memory. */
static void ktau_cover_stop(struct ktau_task *t, void *arg)
{
	struct ktau_cover *cover = arg;
	bool exited = ktau_task_flags(t->task) & PF_EXITING && !READ_ONCE(t->task->mm);
	u32 state = exited ? KTAU_THREAD_EXITED : KTAU_THREAD_DETACHED;

	if (cover->identity.state == KTAU_THREAD_LIVE)
		ktau_cover_end(t, &cover->account, state, ktau_clock_now());
}

/* End @cover, unless it has ended. The caller goes on to reap it. */
void ktau_cover_detach(struct ktau_cover *cover)
{
	ktau_task_call(cover->task, ktau_cover_stop, cover);
}

static void ktau_cover_reap(struct ktau_cover *cover)
{
	struct ktau_watch *watch = ktau_watch_of(&cover->account);
	int i;

	/* Whoever ended it may still be queueing the kick, which must not outlive the watch. */
	raw_spin_lock_irq(&cover->task->lock);
	raw_spin_unlock_irq(&cover->task->lock);
	ktau_cover_find_cgroup(cover);
	ktau_task_put(cover->task);
	cover->task = NULL;
	rb_erase(&cover->node, &watch->covers);
	ktau_changed_remove(cover);

	ktau_stream_add_last(cover);
	for (i = 0; i < KTAU_LOST_MAX; i++)
		ktau_watch_lose(watch, i, cover->account.lost[i]);
	ktau_cover_put(cover);
	atomic_dec(&watch->nr_threads);
}

void ktau_covers_reap(struct ktau_watch *watch)
{
	struct llist_node *ended = llist_reverse_order(llist_del_all(&watch->ended));
	struct ktau_cover *cover, *next;

	llist_for_each_entry_safe(cover, next, ended, ended) {
		ktau_cover_reap(cover);
		cond_resched();
	}
	if (ended)
		wake_up_interruptible(&watch->poll);
}
