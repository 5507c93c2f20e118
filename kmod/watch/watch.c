// SPDX-License-Identifier: GPL-2.0

#include <linux/cgroup.h>
#include <linux/memcontrol.h>
#include <linux/random.h>
#include <linux/sched/mm.h>
#include <linux/slab.h>
#include <linux/uaccess.h>

#include "cover.h"
#include "probe/engine.h"

#define KTAU_WATCH_FLAGS	(KTAU_WATCH_THREADS | KTAU_WATCH_CHILDREN | KTAU_WATCH_PROFILE | \
				 KTAU_WATCH_COLLECT | KTAU_WATCH_SHARED | KTAU_WATCH_LAZY_RING | \
				 KTAU_WATCH_WAITS | KTAU_WATCH_STACKS)
#define KTAU_STACKS_NEED	(KTAU_WATCH_WAITS | KTAU_WATCH_COLLECT)
#define KTAU_RING_NEEDS		(KTAU_WATCH_PROFILE | KTAU_WATCH_COLLECT)
#define KTAU_MIN_RING_BYTES	SZ_16K

/* A ring that resumes is half empty, and must hold all open frames. */
static_assert(KTAU_MIN_RING_BYTES / sizeof(struct ktau_slice) / 2 > KTAU_DEPTH + 2);

LIST_HEAD(ktau_watches);

static atomic64_t ktau_last_id;
static u64 ktau_lost_before[KTAU_LOST_MAX];	/* by watches that are gone; under ktau_mutex */

u64 ktau_next_id(void)
{
	return atomic64_inc_return(&ktau_last_id);
}

static void ktau_watch_kicked(struct irq_work *kick)
{
	struct ktau_watch *watch = container_of(kick, struct ktau_watch, kick);

	if (!llist_empty(&watch->ended))
		queue_work(system_dfl_wq, &watch->reaper);
	if (READ_ONCE(watch->filling))
		wake_up_interruptible(&watch->poll);
}

/* What a worker allocates would be charged to no cgroup. */
static void ktau_watch_reap(struct work_struct *work)
{
	struct ktau_watch *watch = container_of(work, struct ktau_watch, reaper);
	struct mem_cgroup *own = ktau_set_active_memcg(watch->memcg);

	mutex_lock(&watch->mutex);
	ktau_covers_reap(watch);
	mutex_unlock(&watch->mutex);
	ktau_set_active_memcg(own);
}

static int ktau_create_check(const struct ktau_create *req)
{
	if (req->flags & ~KTAU_WATCH_FLAGS || req->pad || req->sample_hz > KTAU_MAX_SAMPLE_HZ)
		return -EINVAL;
	if ((req->flags & KTAU_WATCH_WAITS && !(req->flags & KTAU_WATCH_PROFILE)) ||
	    (req->flags & KTAU_WATCH_STACKS && ~req->flags & KTAU_STACKS_NEED) ||
	    (req->sample_hz && !(req->flags & KTAU_WATCH_STACKS)))
		return -EINVAL;
	if (req->nr_functions > ktau_engine->max_functions)
		return -E2BIG;
	if (!req->ring_bytes)
		return 0;
	if ((req->flags & KTAU_RING_NEEDS) != KTAU_RING_NEEDS || !is_power_of_2(req->ring_bytes) ||
	    req->ring_bytes < KTAU_MIN_RING_BYTES)
		return -EINVAL;
	return req->ring_bytes > KTAU_MAX_RING_BYTES ? -E2BIG : 0;
}

static void ktau_watch_free(struct kref *refs)
{
	struct ktau_watch *watch = container_of(refs, struct ktau_watch, refs);

	ktau_stream_drop_samples(watch);
	ktau_subtree_free(watch->subtree);
	ktau_quota_close(watch);
	kvfree(rcu_access_pointer(watch->plan.table));
	kvfree(watch->selection.functions);
	mem_cgroup_put(watch->memcg);
	put_cgroup_ns(watch->cgroup_ns);
	put_pid_ns(watch->pid_ns);
	put_pid(watch->creator);
	put_cred(watch->cred);
	kfree(watch);
}

void ktau_watch_put(struct ktau_watch *watch)
{
	kref_put(&watch->refs, ktau_watch_free);
}

static struct ktau_watch *ktau_watch_alloc(const struct ktau_create *req)
{
	struct ktau_watch *watch = kzalloc(sizeof(*watch), KTAU_GFP);

	if (!watch)
		return NULL;
	watch->nr_files = 1;
	watch->plan = (struct ktau_plan){
		.flags = req->flags,
		.nr_fixed = ktau_nr_fixed,
		.sample_ns = req->sample_hz ? NSEC_PER_SEC / req->sample_hz : 0,
		.uid = __kuid_val(current_euid()),
		.privileged = ktau_access_privileged(),
	};
	watch->ring_bytes = req->ring_bytes;
	watch->selection.plan = &watch->plan;
	watch->selection.nr_functions = req->nr_functions;
	watch->undumpable = !ktau_access_dumpable(current);
	watch->cred = get_current_cred();
	watch->creator = get_pid(task_tgid(current));
	watch->pid_ns = get_pid_ns(task_active_pid_ns(current));
	watch->cgroup_ns = current->nsproxy->cgroup_ns;
	get_cgroup_ns(watch->cgroup_ns);
	watch->memcg = get_mem_cgroup_from_mm(current->mm);
	kref_init(&watch->refs);
	mutex_init(&watch->mutex);
	mutex_init(&watch->reader);
	INIT_LIST_HEAD(&watch->messages);
	INIT_LIST_HEAD(&watch->unsent);
	raw_spin_lock_init(&watch->changed_lock);
	INIT_LIST_HEAD(&watch->changed);
	INIT_LIST_HEAD(&watch->due);
	init_irq_work(&watch->kick, ktau_watch_kicked);
	INIT_WORK(&watch->reaper, ktau_watch_reap);
	init_waitqueue_head(&watch->poll);
	return watch;
}

static int ktau_watch_alloc_tables(struct ktau_watch *watch, u32 nr_paths)
{
	u32 n = watch->selection.nr_functions;
	int err;

	err = ktau_account_lay_out(&watch->plan, n, nr_paths) ?:
	      ktau_quota_open(watch) ?:
	      ktau_quota_charge(watch, sizeof(*watch) + n * sizeof(*watch->selection.functions) +
				       ktau_probes_bytes(n));
	if (err)
		return err;
	watch->map_bytes = watch->plan.layout.shared_bytes;
	if (!(watch->plan.flags & KTAU_WATCH_LAZY_RING))
		watch->map_bytes += PAGE_ALIGN(watch->ring_bytes);
	watch->max_message = ktau_snapshot_max_bytes(&watch->plan.layout);
	if (watch->plan.flags & KTAU_WATCH_STACKS)
		watch->max_message = max_t(u32, watch->max_message, KTAU_SAMPLE_MAX_BYTES);
	watch->selection.functions = kvcalloc(n, sizeof(*watch->selection.functions), KTAU_GFP);
	RCU_INIT_POINTER(watch->plan.table, ktau_table_alloc(n, KTAU_GFP));
	return watch->selection.functions && rcu_access_pointer(watch->plan.table) ? 0 : -ENOMEM;
}

static int ktau_watch_check_function(const struct ktau_watch *watch, struct ktau_symbol *s)
{
	if (!s || s->marked)
		return -EINVAL;
	if (!s->ip)
		return -ENOENT;
	if (s->unsafe)
		return -EOPNOTSUPP;
	return watch->plan.privileged || ktau_allow_has(s) ? 0 : -EACCES;
}

static int ktau_watch_select(struct ktau_watch *watch, const u32 *ids, u32 *refused)
{
	int err = 0;
	u32 i;

	for (i = 0; i < watch->selection.nr_functions; i++) {
		struct ktau_symbol *s = ktau_symbol_by_id(ids[i]);

		err = ktau_watch_check_function(watch, s);
		if (err) {
			*refused = i;
			break;
		}
		s->marked = true;
		watch->selection.functions[i] = s;
	}
	while (i--)
		watch->selection.functions[i]->marked = false;
	return err;
}

/* Under ktau_mutex. */
static int ktau_watch_arm(struct ktau_watch *watch, const u32 *ids, u32 *refused,
			  struct ktau_task *scratch)
{
	int err = ktau_watch_select(watch, ids, refused) ?:
		  ktau_probes_get(&watch->selection, refused);

	if (err)
		return err;
	watch->cost_ps = ktau_cost_measure(scratch);
	if (!watch->cost_ps) {
		ktau_probes_put(&watch->selection);
		return -EBUSY;
	}
	watch->missed_before = ktau_probes_missed(&watch->selection);
	watch->id = ktau_next_id();
	list_add_tail(&watch->node, &ktau_watches);
	return 0;
}

static int ktau_watch_open(struct ktau_watch *watch, const u32 *ids, u32 *refused)
{
	struct ktau_task *scratch = ktau_scratch_task_alloc(&watch->plan);
	int err = scratch ? ktau_tracepoints_get() : -ENOMEM;

	if (err)
		goto out_free;
	err = mutex_lock_killable(&ktau_mutex);
	if (!err) {
		err = ktau_watch_arm(watch, ids, refused, scratch);
		mutex_unlock(&ktau_mutex);
	}
	if (err)
		ktau_tracepoints_put();
out_free:
	ktau_scratch_task_free(scratch);
	return err;
}

/* The result counts one file. It sets only @req->refused. */
struct ktau_watch *ktau_watch_create(struct ktau_create *req)
{
	struct ktau_watch *watch;
	u32 *ids;
	int err;

	err = ktau_create_check(req);
	if (err)
		return ERR_PTR(err);
	if (req->nr_functions && ktau_access_locked_down())
		return ERR_PTR(-EPERM);
	ids = vmemdup_user(u64_to_user_ptr(req->functions), req->nr_functions * sizeof(*ids));
	if (IS_ERR(ids))
		return ERR_CAST(ids);

	watch = ktau_watch_alloc(req);
	err = watch ? ktau_watch_alloc_tables(watch, req->nr_paths) : -ENOMEM;
	err = err ?: ktau_watch_open(watch, ids, &req->refused);
	kvfree(ids);
	if (err && watch)
		ktau_watch_put(watch);
	return err ? ERR_PTR(err) : watch;
}

struct ktau_watch *ktau_watch_join(u64 id, bool *owner)
{
	struct ktau_watch *watch, *joined = ERR_PTR(-ENOENT);
	bool privileged = ktau_access_privileged();

	if (mutex_lock_killable(&ktau_mutex))
		return ERR_PTR(-EINTR);
	list_for_each_entry(watch, &ktau_watches, node) {
		if (watch->id != id)
			continue;
		*owner = privileged || ktau_access_owns(watch);
		if (*owner || (watch->plan.flags & KTAU_WATCH_SHARED && ktau_cover_own(watch))) {
			watch->nr_files++;
			joined = watch;
		}
		break;
	}
	mutex_unlock(&ktau_mutex);
	return joined;
}

/* A file is released. After the last one, all that the watch hooked is soon gone. */
void ktau_watch_close(struct ktau_watch *watch)
{
	u64 lost[KTAU_LOST_MAX];
	bool last;
	int i;

	mutex_lock(&ktau_mutex);
	last = !--watch->nr_files;
	if (last)
		list_del(&watch->node);
	mutex_unlock(&ktau_mutex);
	if (!last)
		return;

	ktau_stream_close(watch);
	ktau_detach_all(watch);
	irq_work_sync(&watch->kick);
	cancel_work_sync(&watch->reaper);

	mutex_lock(&ktau_mutex);
	ktau_watch_lost(watch, lost);
	for (i = 0; i < KTAU_LOST_MAX; i++)
		ktau_lost_before[i] += lost[i];
	ktau_probes_put(&watch->selection);
	mutex_unlock(&ktau_mutex);

	ktau_tracepoints_put();
	ktau_watch_put(watch);
}

/* Under ktau_mutex. */
void ktau_watch_lost(struct ktau_watch *watch, u64 lost[KTAU_LOST_MAX])
{
	int i;

	for (i = 0; i < KTAU_LOST_MAX; i++)
		lost[i] = atomic64_read(&watch->lost[i]);
	lost[KTAU_LOST_PROBES] += ktau_probes_missed(&watch->selection) - watch->missed_before;
}

void ktau_watch_describe(struct ktau_watch *watch, struct ktau_watch_info *info)
{
	mutex_lock(&watch->mutex);
	ktau_covers_reap(watch);
	mutex_unlock(&watch->mutex);

	*info = (struct ktau_watch_info){
		.size = info->size,
		.flags = watch->plan.flags,
		.id = watch->id,
		.nr_fixed = ktau_nr_fixed,
		.nr_events = watch->plan.layout.nr_events,
		.nr_cells = watch->plan.layout.nr_cells,
		.nr_threads = atomic_read(&watch->nr_threads),
		.map_bytes = watch->map_bytes,
		.max_message = watch->max_message,
		.cost_ps = watch->cost_ps,
	};
	ktau_clock_describe(&info->clock);

	mutex_lock(&ktau_mutex);
	ktau_watch_lost(watch, info->lost);
	mutex_unlock(&ktau_mutex);
}

/* Of all watches since the module was loaded. Under ktau_mutex. */
void ktau_watches_lost(u64 lost[KTAU_LOST_MAX])
{
	struct ktau_watch *watch;
	u64 one[KTAU_LOST_MAX];
	int i;

	memcpy(lost, ktau_lost_before, sizeof(ktau_lost_before));
	list_for_each_entry(watch, &ktau_watches, node) {
		ktau_watch_lost(watch, one);
		for (i = 0; i < KTAU_LOST_MAX; i++)
			lost[i] += one[i];
	}
}

/* Recordings of two loads within one boot must not share ids. */
void __init ktau_watches_init(void)
{
	atomic64_set(&ktau_last_id, get_random_u64() >> 12);
}
