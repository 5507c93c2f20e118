// SPDX-License-Identifier: GPL-2.0
/*
 * The memory of a cover's ring. A hook may be anywhere, even within the allocator. So it
 * only raises an interrupt, which comes at the first place where pages can be had.
 */

#include <linux/slab.h>

#include "cover.h"

/* What a lazy ring starts with. It must hold all that is logged while interrupts are off. */
#define KTAU_RING_FIRST_BYTES		SZ_16K
#define KTAU_RING_FIRST_BYTES_PROBED	SZ_64K

/* A ring doubles, but by no more than this at a time. */
#define KTAU_RING_STEP_BYTES		SZ_256K

static u32 ktau_ring_max_pages(const struct ktau_watch *watch)
{
	return DIV_ROUND_UP(watch->ring_bytes, PAGE_SIZE);
}

static u32 ktau_ring_first_pages(const struct ktau_watch *watch)
{
	u32 bytes = watch->selection.nr_functions ? KTAU_RING_FIRST_BYTES_PROBED :
						    KTAU_RING_FIRST_BYTES;

	if (!(watch->plan.flags & KTAU_WATCH_LAZY_RING))
		return ktau_ring_max_pages(watch);
	return min(max(bytes >> PAGE_SHIFT, 2U), ktau_ring_max_pages(watch));
}

/* What a new cover's ring takes. */
size_t ktau_ring_first_bytes(const struct ktau_watch *watch)
{
	return ktau_ring_first_pages(watch) * PAGE_SIZE + ktau_ring_max_pages(watch) * sizeof(void *);
}

static bool ktau_ring_add_page(struct ktau_cover *cover, gfp_t gfp)
{
	struct ktau_watch *watch = ktau_watch_of(&cover->account);
	struct llist_node *page;

	if (!ktau_quota_allows_growth(watch) || ktau_quota_charge(watch, PAGE_SIZE))
		return false;
	page = (void *)__get_free_page(gfp);
	if (!page) {
		ktau_quota_refund(watch, PAGE_SIZE);
		return false;
	}
	llist_add(page, &cover->ring.spare);
	return true;
}

/* Returns whether the ring has got its next step of pages. If not, its reader must make room. */
static bool ktau_ring_add_pages(struct ktau_cover *cover, gfp_t gfp)
{
	struct ktau_watch *watch = ktau_watch_of(&cover->account);
	u32 step = min_t(u32, ktau_ring_first_pages(watch) + atomic_read(&cover->ring.added),
			 KTAU_RING_STEP_BYTES >> PAGE_SHIFT);
	u32 most = ktau_ring_max_pages(watch) - ktau_ring_first_pages(watch);
	struct mem_cgroup *own = ktau_set_active_memcg(watch->memcg);
	bool added = true;

	while (added && step-- && atomic_add_unless(&cover->ring.added, 1, most)) {
		added = ktau_ring_add_page(cover, gfp);
		if (!added)
			atomic_dec(&cover->ring.added);
	}
	ktau_set_active_memcg(own);
	return added;
}

/* A cgroup that is full of file pages has room only for those who can reclaim them. */
static void ktau_ring_grow_slowly(struct work_struct *work)
{
	ktau_ring_add_pages(container_of(work, struct ktau_cover, ring.work), KTAU_GFP);
}

static void ktau_ring_grow_now(struct irq_work *work)
{
	struct ktau_cover *cover = container_of(work, struct ktau_cover, ring.irq_work);
	struct ktau_watch *watch = ktau_watch_of(&cover->account);
	struct ktau_task *mine = ktau_task_hide();

	if (!ktau_ring_add_pages(cover, GFP_NOWAIT | __GFP_ACCOUNT | __GFP_NOWARN)) {
		if (ktau_quota_allows_growth(watch))
			queue_work(system_dfl_wq, &cover->ring.work);
		WRITE_ONCE(watch->filling, true);
		wake_up_interruptible(&watch->poll);
	}
	ktau_task_show(mine);
}

void ktau_ring_grow(struct ktau_account *a)
{
	struct ktau_task *mine = ktau_task_hide();

	irq_work_queue(&ktau_cover_of(a)->ring.irq_work);
	ktau_task_show(mine);
}

struct ktau_slice *ktau_ring_spare(struct ktau_account *a)
{
	struct ktau_ring_pages *ring = &ktau_cover_of(a)->ring;
	struct llist_node *page = ring->taken;

	if (!page && !llist_empty(&ring->spare))
		page = llist_del_all(&ring->spare);
	ring->taken = page ? page->next : NULL;
	return (void *)page;
}

/* Whether it fails or not, ktau_ring_destroy() frees what it has allocated. */
int ktau_ring_create(struct ktau_cover *cover)
{
	struct ktau_watch *watch = ktau_watch_of(&cover->account);
	u32 i, first = ktau_ring_first_pages(watch), most = ktau_ring_max_pages(watch);
	struct ktau_slice **pages = kvcalloc(most, sizeof(*pages), KTAU_GFP);

	if (!pages)
		return -ENOMEM;
	cover->account.ring.pages = pages;
	init_irq_work(&cover->ring.irq_work, ktau_ring_grow_now);
	INIT_WORK(&cover->ring.work, ktau_ring_grow_slowly);
	for (i = 0; i < first; i++) {
		pages[i] = (void *)get_zeroed_page(KTAU_GFP);
		if (!pages[i])
			return -ENOMEM;
		cond_resched();
	}
	ktau_ring_init(&cover->account, pages, first, most,
		       min_t(u32, watch->ring_bytes, PAGE_SIZE) / sizeof(**pages));
	if (!(watch->plan.flags & KTAU_WATCH_LAZY_RING))
		cover->account.shared->head.ring_offset = watch->plan.layout.shared_bytes;
	return 0;
}

/* Nothing writes to the ring any more. */
void ktau_ring_destroy(struct ktau_cover *cover)
{
	struct ktau_account *a = &cover->account;
	struct ktau_watch *watch = ktau_watch_of(a);
	struct ktau_slice *page;
	u32 i;

	if (!a->ring.pages)
		return;
	irq_work_sync(&cover->ring.irq_work);
	cancel_work_sync(&cover->ring.work);
	while ((page = ktau_ring_spare(a)))
		free_page((unsigned long)page);
	for (i = 0; i < ktau_ring_max_pages(watch); i++)
		free_page((unsigned long)a->ring.pages[i]);
	kvfree(a->ring.pages);
	ktau_quota_refund(watch, atomic_read(&cover->ring.added) * PAGE_SIZE);
}
