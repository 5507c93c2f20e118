// SPDX-License-Identifier: MIT
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>

#include "listen.h"
#include "settings.h"
#include "sys.h"

int ktau_listen(char name[KTAU_LISTEN_NAME])
{
	int length = snprintf(name, KTAU_LISTEN_NAME, "@ktau-%016" PRIx64, ktau_random_id());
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
