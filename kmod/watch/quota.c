// SPDX-License-Identifier: GPL-2.0

#include <linux/moduleparam.h>
#include <linux/slab.h>

#include "watch.h"

static uint max_user_mb = 1024;
module_param(max_user_mb, uint, 0644);
MODULE_PARM_DESC(max_user_mb, "MiB of kernel memory that one user's watches may hold");

static uint max_user_watches = 16384;
module_param(max_user_watches, uint, 0644);
MODULE_PARM_DESC(max_user_watches, "Watches that one user may have");

/* Exists while the user has a watch. All but @bytes is under the lock. */
struct ktau_user {
	struct list_head node;
	kuid_t uid;
	u32 nr_watches;
	atomic_long_t bytes;
};

static DEFINE_SPINLOCK(ktau_users_lock);
static LIST_HEAD(ktau_users);

u32 ktau_quota_max_watches(void)
{
	return READ_ONCE(max_user_watches);
}

u64 ktau_quota_max_bytes(void)
{
	return (u64)READ_ONCE(max_user_mb) << 20;
}

static struct ktau_user *ktau_user_find(kuid_t uid)
{
	struct ktau_user *user;

	list_for_each_entry(user, &ktau_users, node)
		if (uid_eq(user->uid, uid))
			return user;
	return NULL;
}

int ktau_quota_open(struct ktau_watch *watch)
{
	struct ktau_user *user, *fresh = kzalloc(sizeof(*fresh), KTAU_GFP);

	if (!fresh)
		return -ENOMEM;
	fresh->uid = watch->cred->euid;

	spin_lock(&ktau_users_lock);
	user = ktau_user_find(fresh->uid) ?: fresh;
	if (user->nr_watches < ktau_quota_max_watches()) {
		watch->user = user;
		if (!user->nr_watches++) {
			list_add(&user->node, &ktau_users);
			fresh = NULL;
		}
	}
	spin_unlock(&ktau_users_lock);

	kfree(fresh);
	return watch->user ? 0 : -EMFILE;
}

/* Give back all that @watch still holds, if it was ever admitted. */
void ktau_quota_close(struct ktau_watch *watch)
{
	struct ktau_user *user = watch->user;

	if (!user)
		return;
	ktau_quota_refund(watch, atomic_long_read(&watch->bytes));
	spin_lock(&ktau_users_lock);
	if (!--user->nr_watches) {
		list_del(&user->node);
		kfree(user);
	}
	spin_unlock(&ktau_users_lock);
}

int ktau_quota_charge(struct ktau_watch *watch, size_t bytes)
{
	long held = atomic_long_read(&watch->user->bytes);

	do {
		if (held + bytes > ktau_quota_max_bytes())
			return -EDQUOT;
	} while (!atomic_long_try_cmpxchg(&watch->user->bytes, &held, held + bytes));
	atomic_long_add(bytes, &watch->bytes);
	return 0;
}

static bool ktau_quota_within(const struct ktau_watch *watch, unsigned int parts)
{
	return atomic_long_read(&watch->bytes) >> PAGE_SHIFT < ktau_memcg_limit(watch->memcg) / parts;
}

/* In a small cgroup, a watch leaves half of the memory to the program. */
bool ktau_quota_allows_thread(const struct ktau_watch *watch)
{
	return ktau_quota_within(watch, 2);
}

/* Rings stop growing sooner, so that there is room for more threads. */
bool ktau_quota_allows_growth(const struct ktau_watch *watch)
{
	return ktau_quota_within(watch, 4);
}

/* For the little that it takes to read data out, which is how a user gets under the limit. */
void ktau_quota_force(struct ktau_watch *watch, size_t bytes)
{
	atomic_long_add(bytes, &watch->user->bytes);
	atomic_long_add(bytes, &watch->bytes);
}

void ktau_quota_refund(struct ktau_watch *watch, size_t bytes)
{
	atomic_long_sub(bytes, &watch->user->bytes);
	atomic_long_sub(bytes, &watch->bytes);
}
