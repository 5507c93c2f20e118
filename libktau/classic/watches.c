// SPDX-License-Identifier: MIT
/* The list of watches, from generic netlink. TAU links no library for KTAU but this one. */
#include <linux/genetlink.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>

#include "base/sys.h"
#include "classic.h"

/* The kernel makes no part of a dump longer than 32 KiB. */
#define REPLY_BYTES	32768

struct session {
	int fd;
	uint16_t family;
	int (*visit)(void *context, uint64_t watch);
	void *context;
	struct nlmsghdr reply[REPLY_BYTES / sizeof(struct nlmsghdr)];
};

/* Copy the attribute @type of @message to @value, if it is there and has that @size. */
static void get_attribute(const struct nlmsghdr *message, int type, void *value, size_t size)
{
	for (size_t at = NLMSG_HDRLEN + GENL_HDRLEN; at + NLA_HDRLEN <= message->nlmsg_len;) {
		const struct nlattr *attribute = (const void *)((const char *)message + at);

		if (attribute->nla_type == type && attribute->nla_len == NLA_HDRLEN + size)
			memcpy(value, attribute + 1, size);
		at += NLA_ALIGN(attribute->nla_len ?: 1);
	}
}

static int parse_reply(struct session *s, const struct nlmsghdr *message)
{
	uint32_t threads = 0;
	uint64_t watch = 0;

	if (message->nlmsg_type == GENL_ID_CTRL) {
		get_attribute(message, CTRL_ATTR_FAMILY_ID, &s->family, sizeof(s->family));
		return 0;
	}
	get_attribute(message, KTAU_A_WATCH, &watch, sizeof(watch));
	get_attribute(message, KTAU_A_NR_THREADS, &threads, sizeof(threads));
	return threads ? s->visit(s->context, watch) : 0;
}

/* A dump and an acknowledgment both end with an error code. */
static int exchange(struct session *s, const struct nlmsghdr *request)
{
	long bytes = ktau_sys(sendto, s->fd, request, (size_t)request->nlmsg_len, 0, NULL, 0);

	while (bytes >= 0 || bytes == -EINTR) {
		bytes = ktau_sys(recvfrom, s->fd, s->reply, sizeof(s->reply), 0, NULL, NULL);
		for (const struct nlmsghdr *m = s->reply; NLMSG_OK(m, bytes); m = NLMSG_NEXT(m, bytes)) {
			int err;

			if (m->nlmsg_type == NLMSG_DONE || m->nlmsg_type == NLMSG_ERROR)
				return *(const int *)NLMSG_DATA(m);
			err = parse_reply(s, m);
			if (err)
				return err;
		}
	}
	return bytes;
}

static int dump_watches(struct session *s)
{
	struct {
		struct nlmsghdr head;
		struct genlmsghdr generic;
		struct nlattr attribute;
		char name[NLA_ALIGN(sizeof(KTAU_GENL_NAME))];
	} request = {
		.head = { sizeof(request), GENL_ID_CTRL, NLM_F_REQUEST | NLM_F_ACK, 0, 0 },
		.generic = { .cmd = CTRL_CMD_GETFAMILY, .version = 1 },
		.attribute = { NLA_HDRLEN + sizeof(KTAU_GENL_NAME), CTRL_ATTR_FAMILY_NAME },
		.name = KTAU_GENL_NAME,
	};
	int err = exchange(s, &request.head);

	request.head = (struct nlmsghdr){
		NLMSG_LENGTH(GENL_HDRLEN), s->family, NLM_F_REQUEST | NLM_F_DUMP, 0, 0,
	};
	request.generic = (struct genlmsghdr){
		.cmd = KTAU_CMD_GET_WATCHES, .version = KTAU_GENL_VERSION,
	};
	return err ?: exchange(s, &request.head);
}

int ktau_each_watch(int (*visit)(void *context, uint64_t watch), void *context)
{
	struct session *s = calloc(1, sizeof(*s));
	int err;

	if (!s)
		return -ENOMEM;
	s->visit = visit;
	s->context = context;
	s->fd = ktau_sys(socket, AF_NETLINK, SOCK_RAW | SOCK_CLOEXEC, NETLINK_GENERIC);
	err = s->fd < 0 ? s->fd : dump_watches(s);
	if (s->fd >= 0)
		ktau_sys(close, s->fd);
	free(s);
	return err;
}
