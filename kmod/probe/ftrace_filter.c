// SPDX-License-Identifier: GPL-2.0
/*
 * No export lists the functions that ftrace can trace, but a filter for "*" holds
 * them all. Its layout is private to the kernel. So it is only ever read in a way
 * that cannot fault, and first on a filter whose contents are known.
 */

#include <linux/uaccess.h>

#include "probes.h"

/* Far more than any kernel has. */
#define KTAU_FILTER_MAX_BITS	24

/* How struct ftrace_hash begins. */
struct ktau_ftrace_hash {
	unsigned long size_bits;
	struct hlist_head *buckets;
	unsigned long count;
};

#define ktau_peek(to, from) (!copy_from_kernel_nofault(to, from, sizeof(*(to))))

/* Returns whether the hash has exactly as many entries as it says. */
static bool __init ktau_filter_walk(const struct ktau_ftrace_hash *hash, unsigned long *sites)
{
	struct ftrace_func_entry entry;
	unsigned long i, count = 0;
	struct hlist_head bucket;
	struct hlist_node *node;

	for (i = 0; i < 1UL << hash->size_bits; i++) {
		if (!ktau_peek(&bucket, hash->buckets + i))
			return false;
		for (node = bucket.first; node; node = entry.hlist.next) {
			if (count == hash->count ||
			    !ktau_peek(&entry, hlist_entry(node, struct ftrace_func_entry, hlist)))
				return false;
			sites[count++] = entry.ip;
		}
	}
	return count == hash->count;
}

/* A new array of the addresses in the filter of @ops; -EOPNOTSUPP if it makes no sense. */
static unsigned long * __init ktau_filter_read(const struct ftrace_ops *ops, size_t *count)
{
	struct ktau_ftrace_hash hash;
	unsigned long *sites;

	if (!ktau_peek(&hash, (void __force *)ops->func_hash->filter_hash) ||
	    hash.size_bits > KTAU_FILTER_MAX_BITS || hash.count >> KTAU_FILTER_MAX_BITS)
		return ERR_PTR(-EOPNOTSUPP);
	sites = kvmalloc_array(hash.count, sizeof(*sites), GFP_KERNEL);
	if (!sites)
		return ERR_PTR(-ENOMEM);
	if (!ktau_filter_walk(&hash, sites)) {
		kvfree(sites);
		return ERR_PTR(-EOPNOTSUPP);
	}
	*count = hash.count;
	return sites;
}

/* Older kernels want the exact call site, which may lie an instruction or two into @function. */
static int __init ktau_filter_add(struct ftrace_ops *ops, unsigned long function)
{
	unsigned long offset;
	int err = -EINVAL;

	for (offset = 0; offset <= KTAU_CALL_SITE_MAX_OFFSET && err == -EINVAL; offset += 4)
		err = ftrace_set_filter_ip(ops, function + offset, 0, 0);
	return err;
}

static bool __init ktau_is_site_of(unsigned long site, unsigned long function)
{
	return site - function <= KTAU_CALL_SITE_MAX_OFFSET;
}

static int __init ktau_filter_check(struct ftrace_ops *ops)
{
	unsigned long a = (unsigned long)ktau_cost_target, b = (unsigned long)ktau_spare_target;
	int err = ktau_filter_add(ops, a) ?: ktau_filter_add(ops, b);
	unsigned long *sites;
	size_t count;

	if (err)
		return err;
	sites = ktau_filter_read(ops, &count);
	if (IS_ERR(sites))
		return PTR_ERR(sites);
	if (count != 2 || !ktau_is_site_of(min(sites[0], sites[1]), min(a, b)) ||
	    !ktau_is_site_of(max(sites[0], sites[1]), max(a, b)))
		err = -EOPNOTSUPP;
	kvfree(sites);
	return err;
}

/* A new array for kvfree(), or an error. The filter is never armed. */
unsigned long * __init ktau_ftrace_call_sites(size_t *count)
{
	static struct ftrace_ops ops;
	unsigned char all[] = "*";
	unsigned long *sites;
	int err;

	err = ktau_filter_check(&ops) ?: ftrace_set_filter(&ops, all, 1, 1);
	sites = err ? ERR_PTR(err) : ktau_filter_read(&ops, count);
	ftrace_free_filter(&ops);
	if (sites == ERR_PTR(-EOPNOTSUPP))
		pr_err("this kernel lays out ftrace's filters in a way that KTAU does not know; install a newer KTAU\n");
	else if (IS_ERR(sites))
		pr_err("ftrace does not list its functions: error %ld\n", PTR_ERR(sites));
	return sites;
}
