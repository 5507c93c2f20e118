// SPDX-License-Identifier: GPL-2.0
/*
 * All that read() gives passes through one queue, which keeps each thread's
 * messages in order. A thread that ends is turned into messages at once, so
 * it holds only as much memory as it has data. If there is no memory for them,
 * its cover waits for the reader instead.
 */

#include <linux/slab.h>
#include <linux/uaccess.h>

#include "cover.h"

/* The watch's queue owns it, under the watch's mutex. */
struct ktau_message {
	struct list_head node;
	size_t size;
	u64 data[];
};

/* A @forced message passes the quota, as must the two that a reader is waiting for. */
static void *ktau_stream_append(struct ktau_watch *watch, size_t size, bool forced)
{
	struct ktau_message *m;

	if (forced)
		ktau_quota_force(watch, sizeof(*m) + size);
	else if (ktau_quota_charge(watch, sizeof(*m) + size))
		return NULL;
	m = kvmalloc(sizeof(*m) + size, KTAU_GFP);
	if (!m) {
		ktau_quota_refund(watch, sizeof(*m) + size);
		return NULL;
	}
	m->size = size;
	list_add_tail(&m->node, &watch->messages);
	return m->data;
}

static void ktau_stream_remove(struct ktau_watch *watch, struct ktau_message *m)
{
	list_del(&m->node);
	ktau_quota_refund(watch, sizeof(*m) + m->size);
	kvfree(m);
}

static bool ktau_stream_add_view(const struct ktau_view *view, bool forced)
{
	struct ktau_watch *watch = ktau_watch_of(view->account);
	u32 size = ktau_snapshot_write(view, watch->pid_ns, NULL);
	void *buf = ktau_stream_append(watch, size, forced);

	if (buf)
		ktau_snapshot_write(view, watch->pid_ns, buf);
	return buf;
}

static bool ktau_stream_add_first(struct ktau_cover *cover, struct ktau_account *spare, bool forced)
{
	struct ktau_view view;

	ktau_snapshot_view(&view, cover, spare, 0);
	view.identity.state = KTAU_THREAD_LIVE;
	view.identity.status = 0;
	view.without_latencies = true;
	cover->snapshot_sent = ktau_stream_add_view(&view, forced);
	return cover->snapshot_sent;
}

/* One message of slices. */
static bool ktau_stream_add_slices(struct ktau_cover *cover, bool forced)
{
	struct ktau_account *a = &cover->account;
	struct ktau_msg *msg;
	u32 count, size;

	count = min_t(u64, ktau_ring_unread(a),
		      (ktau_watch_of(a)->max_message - sizeof(*msg)) / sizeof(struct ktau_slice));
	size = sizeof(*msg) + count * sizeof(struct ktau_slice);
	msg = ktau_stream_append(ktau_watch_of(a), size, forced);
	if (!msg)
		return false;
	*msg = (struct ktau_msg){ KTAU_MSG_SLICES, size, ktau_cover_id(cover) };
	ktau_ring_take(a, (struct ktau_slice *)(msg + 1), count);
	return true;
}

/* Returns whether all that the cover has left to say is in the queue. */
static bool ktau_stream_add_rest(struct ktau_cover *cover, bool forced)
{
	struct ktau_view view;

	while (ktau_ring_unread(&cover->account)) {
		if (!cover->snapshot_sent && !ktau_stream_add_first(cover, NULL, forced))
			return false;
		if (!ktau_stream_add_slices(cover, forced))
			return false;
	}
	ktau_snapshot_view(&view, cover, NULL, 0);
	return ktau_stream_add_view(&view, forced);
}

/*
 * Unless it is mapped, the cover is about to give back as much as its messages
 * take, so they pass the quota. It is the next cover that finds no room.
 */
void ktau_stream_add_last(struct ktau_cover *cover)
{
	struct ktau_watch *watch = ktau_watch_of(&cover->account);

	if (!(watch->plan.flags & KTAU_WATCH_COLLECT) || watch->closed ||
	    ktau_stream_add_rest(cover, kref_read(&cover->refs) == 1))
		return;
	kref_get(&cover->refs);
	list_add_tail(&cover->unsent, &watch->unsent);
}

static void ktau_stream_drop_unsent(struct ktau_cover *cover)
{
	list_del(&cover->unsent);
	ktau_cover_put(cover);
}

static int ktau_stream_retry(struct ktau_watch *watch)
{
	struct ktau_cover *cover = list_first_entry(&watch->unsent, struct ktau_cover, unsent);

	if (!ktau_stream_add_rest(cover, true))
		return -ENOMEM;
	ktau_stream_drop_unsent(cover);
	return 0;
}

void ktau_ring_wake(struct ktau_account *a)
{
	struct ktau_task *mine = ktau_task_hide();

	a->ring.wake = false;
	/* Pairs with the smp_store_mb() in ktau_stream_refill(). */
	if (a->ring.slices && !xchg(&ktau_watch_of(a)->filling, true))
		irq_work_queue(&ktau_watch_of(a)->kick);
	ktau_task_show(mine);
}

/* Rings take turns, so a busy one cannot starve the rest. */
static struct ktau_cover *ktau_stream_next_ring(struct ktau_watch *watch)
{
	struct ktau_cover *first = ktau_cover_after(watch, watch->drained_id) ?:
				   ktau_cover_after(watch, 0);
	struct ktau_cover *cover = first;

	if (!first || !watch->ring_bytes)
		return NULL;
	do {
		if (ktau_ring_unread(&cover->account))
			return cover;
		cover = rb_entry(rb_next(&cover->node) ?: rb_first(&watch->covers),
				 struct ktau_cover, node);
	} while (cover != first);
	return NULL;
}

static int ktau_stream_refill(struct ktau_watch *watch)
{
	struct ktau_account *spare;
	struct ktau_cover *cover;

	/* Pairs with the xchg() in ktau_ring_wake(): a ring that fills after this says so. */
	smp_store_mb(watch->filling, false);
	cover = ktau_stream_next_ring(watch);
	if (!cover)
		return 0;
	WRITE_ONCE(watch->filling, true);
	watch->drained_id = ktau_cover_id(cover);

	if (!cover->snapshot_sent) {
		spare = ktau_account_alloc(&watch->plan);
		if (spare)
			ktau_stream_add_first(cover, spare, true);
		ktau_account_free(spare);
	}
	return cover->snapshot_sent && ktau_stream_add_slices(cover, true) ? 0 : -ENOMEM;
}

/* The next message, NULL or an error. It stays queued, and only the reader removes any. */
static struct ktau_message *ktau_stream_peek(struct ktau_watch *watch, struct ktau_message *taken)
{
	struct ktau_message *m;
	int err = 0;

	mutex_lock(&watch->mutex);
	if (taken)
		ktau_stream_remove(watch, taken);
	ktau_covers_reap(watch);
	if (list_empty(&watch->messages))
		err = list_empty(&watch->unsent) ? ktau_stream_refill(watch) :
						   ktau_stream_retry(watch);
	m = list_first_entry_or_null(&watch->messages, struct ktau_message, node);
	mutex_unlock(&watch->mutex);
	return m ?: ERR_PTR(err);
}

/* The oldest sample, which stays queued; or NULL. */
static struct ktau_queued_sample *ktau_stream_first_sample(struct ktau_watch *watch)
{
	if (!watch->taken_samples)
		WRITE_ONCE(watch->taken_samples, llist_reverse_order(llist_del_all(&watch->samples)));
	return watch->taken_samples ?
	       llist_entry(watch->taken_samples, struct ktau_queued_sample, node) : NULL;
}

static void ktau_stream_remove_sample(struct ktau_watch *watch, struct ktau_queued_sample *sample)
{
	WRITE_ONCE(watch->taken_samples, sample->node.next);
	ktau_sample_free(watch, sample);
}

/* Nobody reads or adds any more. */
void ktau_stream_drop_samples(struct ktau_watch *watch)
{
	struct ktau_queued_sample *sample;

	while ((sample = ktau_stream_first_sample(watch)))
		ktau_stream_remove_sample(watch, sample);
}

/* Returns the bytes that it has copied, or an error if none. */
static ssize_t ktau_stream_read_samples(struct ktau_watch *watch, char __user *buf, size_t room)
{
	struct ktau_queued_sample *sample;
	size_t used = 0;

	while ((sample = ktau_stream_first_sample(watch)) && sample->message.msg.size <= room - used) {
		const void *message = (void *)sample + offsetof(struct ktau_queued_sample, message);

		if (copy_to_user(buf + used, message, sample->message.msg.size))
			return used ?: -EFAULT;
		used += sample->message.msg.size;
		ktau_stream_remove_sample(watch, sample);
		cond_resched();
	}
	return used;
}

ssize_t ktau_stream_read(struct ktau_watch *watch, char __user *buf, size_t room)
{
	struct ktau_message *m = NULL;
	ssize_t used = 0, sampled;

	if (!(watch->plan.flags & KTAU_WATCH_COLLECT))
		return -EINVAL;
	if (room < watch->max_message)
		return -EMSGSIZE;
	if (mutex_lock_killable(&watch->reader))
		return -EINTR;
	for (;;) {
		m = ktau_stream_peek(watch, m);
		if (IS_ERR_OR_NULL(m) || m->size > room - used)
			break;
		if (copy_to_user(buf + used, m->data, m->size)) {
			m = ERR_PTR(-EFAULT);
			break;
		}
		used += m->size;
		cond_resched();
	}
	sampled = IS_ERR(m) ? PTR_ERR(m) : ktau_stream_read_samples(watch, buf + used, room - used);
	mutex_unlock(&watch->reader);
	return sampled < 0 ? used ?: sampled : used + sampled;
}

__poll_t ktau_stream_poll(struct ktau_watch *watch, struct file *file, poll_table *wait)
{
	poll_wait(file, &watch->poll, wait);
	if (READ_ONCE(watch->filling) || !list_empty(&watch->messages) ||
	    !list_empty(&watch->unsent) || READ_ONCE(watch->taken_samples))
		return EPOLLIN | EPOLLRDNORM;
	return 0;
}

/* The last file is gone, so nothing will be read any more. */
void ktau_stream_close(struct ktau_watch *watch)
{
	struct ktau_cover *cover, *after;
	struct ktau_message *m, *next;

	mutex_lock(&watch->mutex);
	watch->closed = true;
	list_for_each_entry_safe(cover, after, &watch->unsent, unsent)
		ktau_stream_drop_unsent(cover);
	list_for_each_entry_safe(m, next, &watch->messages, node)
		ktau_stream_remove(watch, m);
	mutex_unlock(&watch->mutex);
}
