// SPDX-License-Identifier: GPL-2.0
/* The memory of accounts. */

#include <linux/slab.h>
#include <linux/vmalloc.h>

#include "task.h"

/* Give @a, which is layout.account_bytes of zeros, the pages that its thread can map, and its waits. */
int ktau_account_create(struct ktau_account *a, struct ktau_plan *plan)
{
	const struct ktau_layout *layout = &plan->layout;
	struct ktau_shared *shared = __vmalloc(layout->shared_bytes + PAGE_ALIGN(layout->waits_bytes),
					       KTAU_GFP_ZERO);

	if (!shared)
		return -ENOMEM;
	ktau_account_init(a, plan, shared,
			  layout->waits_bytes ? (void *)shared + layout->shared_bytes : NULL);
	return 0;
}

void ktau_account_destroy(struct ktau_account *a)
{
	vfree(a->shared);
}

/* An account that belongs to no thread. */
struct ktau_account *ktau_account_alloc(struct ktau_plan *plan)
{
	struct ktau_account *a = kvmalloc(plan->layout.account_bytes, KTAU_GFP_ZERO);

	if (a && ktau_account_create(a, plan)) {
		kvfree(a);
		return NULL;
	}
	return a;
}

void ktau_account_free(struct ktau_account *a)
{
	if (a)
		ktau_account_destroy(a);
	kvfree(a);
}
