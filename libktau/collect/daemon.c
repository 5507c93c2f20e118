// SPDX-License-Identifier: MIT
#include <stdio.h>
#include <string.h>
#include <sys/socket.h>

#include "base/sys.h"
#include "daemon.h"
#include "settings/settings.h"

/*
 * $XDG_RUNTIME_DIR is not used, because a login has one and a batch job on the same node often does
 * not.
 */
int ktau_daemon_address(struct sockaddr_un *address, const char *file)
{
	const char *dir = ktau_getenv("KTAU_DAEMON");
	size_t length, room = sizeof(address->sun_path);
	char standard[32];

	snprintf(standard, sizeof(standard), "/tmp/ktaud-%u", geteuid());
	dir = ktau_trim(dir ?: standard, &length);
	if (length == 1 && *dir == '0')
		return -ECANCELED;

	*address = (struct sockaddr_un){ .sun_family = AF_UNIX };
	length = snprintf(address->sun_path, room, "%.*s/%s", (int)length, dir, file);
	return length < room ? 0 : -ENAMETOOLONG;
}

int ktau_daemon_connect(pid_t *pid)
{
	struct sockaddr_un address;
	struct ucred peer = {};
	socklen_t size = sizeof(peer);
	int fd, err = ktau_daemon_address(&address, KTAUD_SOCKET);

	if (err)
		return err;
	fd = ktau_sys(socket, AF_UNIX, SOCK_SEQPACKET | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
	if (fd < 0)
		return fd;

	err = ktau_sys(connect, fd, &address, sizeof(address)) ?:
	      ktau_sys(getsockopt, fd, SOL_SOCKET, SO_PEERCRED, &peer, &size);
	if (!err && peer.uid != geteuid())
		err = -EPERM;
	if (err)
		ktau_sys(close, fd);
	*pid = peer.pid;
	return err ?: fd;
}
