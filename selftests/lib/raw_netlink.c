// SPDX-License-Identifier: GPL-2.0

#include <netlink/genl/ctrl.h>
#include <netlink/genl/genl.h>

#include "raw_netlink.h"

struct exchange {
	GArray *replies;
	int err;	/* libnl's own codes lose the exact errno */
};

static void take_attribute(struct raw_reply *reply, const struct nlattr *attribute)
{
	int type = nla_type(attribute);

	REQUIRE(type <= KTAU_A_MAX);
	if (type == KTAU_A_LOST) {
		REQUIRE(nla_len(attribute) == sizeof(reply->lost));
		nla_memcpy(reply->lost, attribute, sizeof(reply->lost));
	} else if (type == KTAU_A_NAME) {
		nla_strlcpy(reply->name, attribute, sizeof(reply->name));
	} else if (type == KTAU_A_MODULE) {
		nla_strlcpy(reply->module, attribute, sizeof(reply->module));
	} else if (type == KTAU_A_ALLOW) {
		reply->allow = g_strndup(nla_data(attribute), nla_len(attribute));
	} else if (type == KTAU_A_WATCH || type == KTAU_A_BYTES) {
		REQUIRE(nla_len(attribute) == sizeof(uint64_t));
		reply->number[type] = nla_get_u64(attribute);
	} else if (type != KTAU_A_PAD) {
		REQUIRE(nla_len(attribute) == sizeof(uint32_t));
		reply->number[type] = nla_get_u32(attribute);
	}
}

static int take_reply(struct nl_msg *message, void *argument)
{
	struct exchange *exchange = argument;
	struct raw_reply reply = {};
	struct nlattr *attribute;
	int left;

	nlmsg_for_each_attr(attribute, nlmsg_hdr(message), GENL_HDRLEN, left)
		take_attribute(&reply, attribute);
	if (exchange->replies)
		g_array_append_val(exchange->replies, reply);
	else
		g_free(reply.allow);
	return NL_OK;
}

static int take_error(struct sockaddr_nl *sender, struct nlmsgerr *error, void *argument)
{
	struct exchange *exchange = argument;

	exchange->err = error->error;
	return NL_STOP;
}

static int converse(struct nl_sock *socket, struct nl_msg *request, GArray *replies)
{
	struct exchange exchange = { .replies = replies };
	int err;

	nl_socket_modify_cb(socket, NL_CB_VALID, NL_CB_CUSTOM, take_reply, &exchange);
	nl_socket_modify_err_cb(socket, NL_CB_CUSTOM, take_error, &exchange);
	err = nl_send_auto(socket, request);
	if (err >= 0)
		err = nl_wait_for_ack(socket);
	return exchange.err ?: err < 0 ? -EIO : 0;
}

int raw_netlink(int command, int flags, const void *attributes, size_t bytes, GArray *replies)
{
	struct nl_msg *request = nlmsg_alloc_size(bytes + 64);
	struct nl_sock *socket = nl_socket_alloc();
	int family = genl_connect(socket) ?: genl_ctrl_resolve(socket, KTAU_GENL_NAME);
	int err = -ENOENT;

	if (family >= 0) {
		nl_socket_set_buffer_size(socket, 1 << 17, 1 << 17);
		genlmsg_put(request, NL_AUTO_PORT, NL_AUTO_SEQ, family, 0, flags, command,
			    KTAU_GENL_VERSION);
		if (bytes)
			REQUIRE(!nlmsg_append(request, (void *)attributes, bytes, 0));
		err = converse(socket, request, replies);
	}
	nl_socket_free(socket);
	nlmsg_free(request);
	errno = -err;
	return err;
}

GArray *raw_dump(enum ktau_cmd command)
{
	GArray *replies = g_array_new(false, false, sizeof(struct raw_reply));

	MUST(raw_netlink(command, NLM_F_DUMP, NULL, 0, replies));
	return replies;
}

static struct raw_reply ask(enum ktau_cmd command)
{
	g_autoptr(GArray) replies = g_array_new(false, false, sizeof(struct raw_reply));

	MUST(raw_netlink(command, 0, NULL, 0, replies));
	REQUIRE(replies->len == 1);
	return g_array_index(replies, struct raw_reply, 0);
}

struct raw_reply raw_stats(void)
{
	return ask(KTAU_CMD_GET_STATS);
}

char *raw_get_allow(void)
{
	return ask(KTAU_CMD_GET_ALLOW).allow;
}

int raw_set_allow(const char *list)
{
	size_t bytes = NLA_HDRLEN + strlen(list) + 1;
	struct nlattr *attribute = g_malloc0(NLA_ALIGN(bytes));
	int err;

	attribute->nla_len = bytes;
	attribute->nla_type = KTAU_A_ALLOW;
	memcpy(nla_data(attribute), list, strlen(list) + 1);
	err = raw_netlink(KTAU_CMD_SET_ALLOW, 0, attribute, NLA_ALIGN(bytes), NULL);
	g_free(attribute);
	return err;
}

static bool module_is_idle(void)
{
	struct raw_reply stats = raw_stats();

	return !stats.number[KTAU_A_NR_WATCHES] && !stats.number[KTAU_A_NR_THREADS] &&
	       !stats.number[KTAU_A_NR_FUNCTIONS] && !stats.number[KTAU_A_BYTES];
}

void raw_wait_idle(void)
{
	WAIT_UNTIL(module_is_idle());
}
