// SPDX-License-Identifier: GPL-2.0

#include <net/genetlink.h>

#include "control.h"

/* Where a dump goes on. */
struct ktau_cursor {
	u64 watch;
	u32 function;
};

typedef int ktau_dump_fn(struct sk_buff *skb, struct netlink_callback *cb,
			 struct ktau_watch *watch);

static struct genl_family ktau_family;

static struct ktau_cursor *ktau_cursor(struct netlink_callback *cb)
{
	return (struct ktau_cursor *)cb->ctx;
}

/* Whoever opened the socket must be privileged too, or a set-id program could be made to ask. */
static bool ktau_netlink_privileged(const struct sk_buff *request)
{
	return ktau_access_privileged() &&
	       (netlink_capable(request, CAP_PERFMON) || netlink_capable(request, CAP_SYS_ADMIN));
}

static void *ktau_dump_begin(struct sk_buff *skb, struct netlink_callback *cb, u8 command)
{
	return genlmsg_put(skb, NETLINK_CB(cb->skb).portid, cb->nlh->nlmsg_seq, &ktau_family,
			   NLM_F_MULTI, command);
}

static int ktau_dump_end(struct sk_buff *skb, void *header, bool full)
{
	if (full)
		genlmsg_cancel(skb, header);
	else
		genlmsg_end(skb, header);
	return full ? -EMSGSIZE : 0;
}

static int ktau_dump_watch(struct sk_buff *skb, struct netlink_callback *cb,
			   struct ktau_watch *watch)
{
	void *header = ktau_dump_begin(skb, cb, KTAU_CMD_GET_WATCHES);
	uid_t uid = from_kuid_munged(current_user_ns(), watch->cred->euid);
	u64 lost[KTAU_LOST_MAX];

	ktau_watch_lost(watch, lost);
	return ktau_dump_end(skb, header, !header ||
			     nla_put_u64_64bit(skb, KTAU_A_WATCH, watch->id, KTAU_A_PAD) ||
			     nla_put_u32(skb, KTAU_A_UID, uid) ||
			     nla_put_u32(skb, KTAU_A_PID, pid_vnr(watch->creator)) ||
			     nla_put_u32(skb, KTAU_A_FLAGS, watch->plan.flags) ||
			     nla_put_u32(skb, KTAU_A_NR_THREADS, atomic_read(&watch->nr_threads)) ||
			     nla_put_u32(skb, KTAU_A_NR_FUNCTIONS, watch->selection.nr_functions) ||
			     nla_put_u64_64bit(skb, KTAU_A_BYTES, atomic_long_read(&watch->bytes),
					       KTAU_A_PAD) ||
			     nla_put(skb, KTAU_A_LOST, sizeof(lost), lost));
}

static int ktau_dump_functions(struct sk_buff *skb, struct netlink_callback *cb,
			       struct ktau_watch *watch)
{
	struct ktau_cursor *cursor = ktau_cursor(cb);

	for (; cursor->function < watch->selection.nr_functions; cursor->function++) {
		struct ktau_symbol *s = watch->selection.functions[cursor->function];
		void *header = ktau_dump_begin(skb, cb, KTAU_CMD_GET_PROBES);

		if (ktau_dump_end(skb, header, !header ||
				  nla_put_u64_64bit(skb, KTAU_A_WATCH, watch->id, KTAU_A_PAD) ||
				  nla_put_string(skb, KTAU_A_NAME, s->name) ||
				  nla_put_string(skb, KTAU_A_MODULE, s->module) ||
				  nla_put_u32(skb, KTAU_A_FLAGS, ktau_query_flags(s, true))))
			return -EMSGSIZE;
	}
	return 0;
}

static int ktau_dump(struct sk_buff *skb, struct netlink_callback *cb, ktau_dump_fn *dump)
{
	bool privileged = ktau_netlink_privileged(cb->skb);
	struct ktau_cursor *cursor = ktau_cursor(cb);
	struct ktau_watch *watch;

	if (mutex_lock_killable(&ktau_mutex))
		return -EINTR;
	list_for_each_entry(watch, &ktau_watches, node) {
		if (watch->id < cursor->watch || !(privileged || ktau_access_owns(watch)))
			continue;
		if (watch->id > cursor->watch)
			*cursor = (struct ktau_cursor){ .watch = watch->id };
		if (dump(skb, cb, watch))
			break;
		*cursor = (struct ktau_cursor){ .watch = watch->id + 1 };
	}
	mutex_unlock(&ktau_mutex);
	return skb->len;
}

static int ktau_get_watches(struct sk_buff *skb, struct netlink_callback *cb)
{
	return ktau_dump(skb, cb, ktau_dump_watch);
}

static int ktau_get_probes(struct sk_buff *skb, struct netlink_callback *cb)
{
	return ktau_dump(skb, cb, ktau_dump_functions);
}

static bool ktau_put_stats(struct sk_buff *skb)
{
	u64 lost[KTAU_LOST_MAX], bytes = 0;
	struct ktau_watch *watch;
	u32 nr_watches = 0;

	list_for_each_entry(watch, &ktau_watches, node) {
		nr_watches++;
		bytes += atomic_long_read(&watch->bytes);
	}
	ktau_watches_lost(lost);
	return nla_put_u32(skb, KTAU_A_NR_WATCHES, nr_watches) ||
	       nla_put_u32(skb, KTAU_A_NR_THREADS, ktau_tasks_count()) ||
	       nla_put_u32(skb, KTAU_A_NR_FUNCTIONS, ktau_probes_count()) ||
	       nla_put_u64_64bit(skb, KTAU_A_BYTES, bytes, KTAU_A_PAD) ||
	       nla_put(skb, KTAU_A_LOST, sizeof(lost), lost);
}

static bool ktau_put_allow(struct sk_buff *skb)
{
	return nla_put_string(skb, KTAU_A_ALLOW, ktau_allow_text());
}

static int ktau_reply(struct genl_info *info, size_t room, bool (*put)(struct sk_buff *skb))
{
	struct sk_buff *skb = genlmsg_new(room, GFP_KERNEL);
	void *header;
	int err;

	if (!skb)
		return -ENOMEM;
	header = genlmsg_put_reply(skb, info, &ktau_family, 0, info->genlhdr->cmd);
	err = mutex_lock_killable(&ktau_mutex);
	if (!err) {
		err = ktau_dump_end(skb, header, !header || put(skb));
		mutex_unlock(&ktau_mutex);
	}
	if (!err)
		return genlmsg_reply(skb, info);
	nlmsg_free(skb);
	return err;
}

static int ktau_get_stats(struct sk_buff *request, struct genl_info *info)
{
	return ktau_reply(info, NLMSG_DEFAULT_SIZE, ktau_put_stats);
}

static int ktau_get_allow(struct sk_buff *request, struct genl_info *info)
{
	return ktau_reply(info, nla_total_size(KTAU_ALLOW_MAX + 1), ktau_put_allow);
}

static int ktau_set_allow(struct sk_buff *request, struct genl_info *info)
{
	const struct nlattr *text = info->attrs[KTAU_A_ALLOW];
	int err;

	if (!netlink_capable(request, CAP_SYS_ADMIN))
		return -EPERM;
	if (!text)
		return -EINVAL;
	if (mutex_lock_killable(&ktau_mutex))
		return -EINTR;
	err = ktau_allow_set(nla_data(text), strnlen(nla_data(text), nla_len(text)));
	mutex_unlock(&ktau_mutex);
	return err;
}

static const struct nla_policy ktau_allow_policy[KTAU_A_ALLOW + 1] = {
	[KTAU_A_ALLOW] = { .type = NLA_NUL_STRING },
};

static const struct genl_ops ktau_ops[] = {
	{ .cmd = KTAU_CMD_GET_WATCHES, .dumpit = ktau_get_watches },
	{ .cmd = KTAU_CMD_GET_PROBES, .dumpit = ktau_get_probes },
	{ .cmd = KTAU_CMD_GET_STATS, .doit = ktau_get_stats },
	{ .cmd = KTAU_CMD_GET_ALLOW, .doit = ktau_get_allow },
	{ .cmd = KTAU_CMD_SET_ALLOW, .doit = ktau_set_allow, .policy = ktau_allow_policy,
	  .maxattr = KTAU_A_ALLOW },
};

static struct genl_family ktau_family __ro_after_init = {
	.name = KTAU_GENL_NAME,
	.version = KTAU_GENL_VERSION,
	.module = THIS_MODULE,
	.netnsok = true,
	.parallel_ops = true,
	.ops = ktau_ops,
	.n_ops = ARRAY_SIZE(ktau_ops),
};

int __init ktau_netlink_init(void)
{
	BUILD_BUG_ON(sizeof(struct ktau_cursor) > sizeof_field(struct netlink_callback, ctx));
	return genl_register_family(&ktau_family);
}

void ktau_netlink_exit(void)
{
	genl_unregister_family(&ktau_family);
}
