// SPDX-License-Identifier: MIT
#include <errno.h>
#include <string.h>

#include <netlink/genl/ctrl.h>
#include <netlink/genl/genl.h>

#include "netlink.h"
#include "util/util.h"

/* g_autoptr() takes types of one word. */
typedef struct nl_sock GenlSocket;
typedef struct nl_msg GenlMessage;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(GenlSocket, nl_socket_free)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(GenlMessage, nlmsg_free)

/* It is not const, because libnl 3.4 would not take that. */
static struct nla_policy policy[KTAU_A_MAX + 1] = {
	[KTAU_A_WATCH] = { .type = NLA_U64 },
	[KTAU_A_UID] = { .type = NLA_U32 },
	[KTAU_A_PID] = { .type = NLA_U32 },
	[KTAU_A_FLAGS] = { .type = NLA_U32 },
	[KTAU_A_NR_WATCHES] = { .type = NLA_U32 },
	[KTAU_A_NR_THREADS] = { .type = NLA_U32 },
	[KTAU_A_NR_FUNCTIONS] = { .type = NLA_U32 },
	[KTAU_A_BYTES] = { .type = NLA_U64 },
	[KTAU_A_NAME] = { .type = NLA_STRING },
	[KTAU_A_MODULE] = { .type = NLA_STRING },
	[KTAU_A_ALLOW] = { .type = NLA_STRING },
};

static void clear_reply(void *data)
{
	struct netlink_reply *reply = data;

	for (int i = 0; i <= KTAU_A_MAX; i++)
		g_free(reply->text[i]);
}

static int on_reply(struct nl_msg *message, void *replies)
{
	struct nlattr *attributes[KTAU_A_MAX + 1];
	struct netlink_reply reply = {};
	int err = genlmsg_parse(nlmsg_hdr(message), 0, attributes, KTAU_A_MAX, policy);

	if (err)
		return err;
	for (int i = 0; i <= KTAU_A_MAX; i++) {
		if (!attributes[i])
			continue;
		if (policy[i].type == NLA_U32)
			reply.number[i] = nla_get_u32(attributes[i]);
		else if (policy[i].type == NLA_U64)
			reply.number[i] = nla_get_u64(attributes[i]);
		else if (policy[i].type == NLA_STRING)
			reply.text[i] = g_strdup(nla_get_string(attributes[i]));
	}
	nla_memcpy(reply.lost, attributes[KTAU_A_LOST], sizeof(reply.lost));
	g_array_append_val(replies, reply);
	return NL_OK;
}

/* libnl turns errno values into fewer codes of its own. */
static int on_error(struct sockaddr_nl *peer, struct nlmsgerr *error, void *result)
{
	*(int *)result = error->error;
	return NL_STOP;
}

static int exchange(enum ktau_cmd command, const char *allow, GArray *replies)
{
	bool dump = command == KTAU_CMD_GET_WATCHES || command == KTAU_CMD_GET_PROBES;
	g_autoptr(GenlMessage) message = nlmsg_alloc_size(2 * KTAU_ALLOW_MAX);
	g_autoptr(GenlSocket) socket = nl_socket_alloc();
	int family, err = -ECOMM;

	if (!message || !socket || genl_connect(socket))
		return -ECOMM;
	family = genl_ctrl_resolve(socket, KTAU_GENL_NAME);
	if (family < 0)
		return family == -NLE_OBJ_NOTFOUND ? -ENOENT : -ECOMM;

	nl_socket_enable_msg_peek(socket);
	nl_socket_modify_cb(socket, NL_CB_VALID, NL_CB_CUSTOM, on_reply, replies);
	nl_socket_modify_err_cb(socket, NL_CB_CUSTOM, on_error, &err);
	if (!genlmsg_put(message, NL_AUTO_PORT, NL_AUTO_SEQ, family, 0, dump ? NLM_F_DUMP : 0,
			 command, KTAU_GENL_VERSION) ||
	    (allow && nla_put_string(message, KTAU_A_ALLOW, allow)))
		return -EMSGSIZE;
	/* One round takes a reply, a whole dump, or an acknowledgment. */
	if (nl_send_auto(socket, message) < 0 || nl_recvmsgs_default(socket) < 0)
		return err;
	return 0;
}

int netlink_get(enum ktau_cmd command, GArray **replies)
{
	*replies = g_array_new(FALSE, FALSE, sizeof(struct netlink_reply));
	g_array_set_clear_func(*replies, clear_reply);
	return exchange(command, NULL, *replies);
}

int netlink_set_allow(const char *list)
{
	g_autoptr(GArray) none = g_array_new(FALSE, FALSE, sizeof(struct netlink_reply));

	return exchange(KTAU_CMD_SET_ALLOW, list, none);
}

int netlink_error(int err)
{
	if (err == -ENOENT)
		return tool_error("the module is not loaded; try: sudo modprobe ktau");
	return tool_error("cannot ask the module over netlink: %s; run: ktau doctor",
			  strerror(-err));
}
