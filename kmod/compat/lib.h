/* SPDX-License-Identifier: GPL-2.0 */
/* Small helpers that older kernels lack. */
#ifndef KTAU_COMPAT_LIB_H
#define KTAU_COMPAT_LIB_H

#include <linux/ktime.h>
#include <linux/rbtree.h>
#include <linux/string.h>
#include <linux/syscore_ops.h>
#include <linux/workqueue.h>

#ifndef HAVE_RB_ADD
static inline void rb_add(struct rb_node *node, struct rb_root *tree,
			  bool (*less)(struct rb_node *a, const struct rb_node *b))
{
	struct rb_node *parent = NULL, **link = &tree->rb_node;

	for (; *link; link = less(node, parent) ? &parent->rb_left : &parent->rb_right)
		parent = *link;
	rb_link_node(node, parent, link);
	rb_insert_color(node, tree);
}
#endif

#ifndef unsafe_memcpy
#define unsafe_memcpy(to, from, bytes, reason) __builtin_memcpy(to, from, bytes)
#endif

#ifndef HAVE_KTIME_GET_SNAPSHOT_ID
#define ktime_get_snapshot_id(clock, snapshot) ktime_get_snapshot(snapshot)
#endif

#ifndef HAVE_DFL_WQ
#define system_dfl_wq system_unbound_wq
#endif

#ifdef HAVE_SYSCORE
#define KTAU_SYSCORE_PARAMETERS void *unused
#define KTAU_DEFINE_SYSCORE(name, on_suspend, on_resume)					\
	static const struct syscore_ops name##_ops = { .suspend = on_suspend, .resume = on_resume }; \
	static struct syscore name = { .ops = &name##_ops }
#else
#define KTAU_SYSCORE_PARAMETERS void
#define KTAU_DEFINE_SYSCORE(name, on_suspend, on_resume) \
	static struct syscore_ops name = { .suspend = on_suspend, .resume = on_resume }
#define register_syscore register_syscore_ops
#define unregister_syscore unregister_syscore_ops
#endif

#endif /* KTAU_COMPAT_LIB_H */
