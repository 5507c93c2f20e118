// SPDX-License-Identifier: MIT
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>

#include "base/sys.h"
#include "channel.h"
#include "settings/settings.h"

int ktau_channel_listen(char name[KTAU_CHANNEL_NAME])
{
	int length = snprintf(name, KTAU_CHANNEL_NAME, "@ktau-%016" PRIx64, ktau_random_id());
	int fd = ktau_sys(socket, AF_UNIX, SOCK_SEQPACKET | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
	struct sockaddr_un address = { .sun_family = AF_UNIX };
	int err;

	if (fd < 0)
		return fd;
	memcpy(address.sun_path + 1, name + 1, length - 1);
	err = ktau_sys(bind, fd, &address, offsetof(struct sockaddr_un, sun_path) + length);
	if (!err)
		err = ktau_sys(listen, fd, INT_MAX);
	if (err)
		ktau_sys(close, fd);
	return err ?: fd;
}

int ktau_channel_send(int connection, const void *data, size_t size, const int *fds, int count)
{
	struct iovec part = { (void *)data, size };
	struct msghdr message = { .msg_iov = &part, .msg_iovlen = 1 };
	union {
		struct cmsghdr header;
		char bytes[CMSG_SPACE(KTAU_CHANNEL_FDS * sizeof(*fds))];
	} control = { .bytes = {} };
	long sent;

	if (count) {
		control.header.cmsg_len = CMSG_LEN(count * sizeof(*fds));
		control.header.cmsg_level = SOL_SOCKET;
		control.header.cmsg_type = SCM_RIGHTS;
		memcpy(CMSG_DATA(&control.header), fds, count * sizeof(*fds));
		message.msg_control = &control;
		message.msg_controllen = CMSG_SPACE(count * sizeof(*fds));
	}
	sent = ktau_sys(sendmsg, connection, &message, MSG_NOSIGNAL | MSG_DONTWAIT);
	return sent < 0 ? sent : 0;
}
