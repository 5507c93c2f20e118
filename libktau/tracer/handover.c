// SPDX-License-Identifier: MIT
/* Messages to the collector. None of them waits, and none can raise a signal. */
#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>

#include "base/sys.h"
#include "collect/channel.h"
#include "tracer/process.h"

static int connect_to(int sock, const char *name)
{
	struct sockaddr_un address = { .sun_family = AF_UNIX };
	size_t length = strlen(name);

	if (length >= sizeof(address.sun_path))
		return -ENOENT;
	memcpy(address.sun_path, name, length);
	if (*name == '@')
		address.sun_path[0] = '\0';
	return ktau_sys(connect, sock, &address, offsetof(struct sockaddr_un, sun_path) + length);
}

static int send_message(int sock, enum ktau_handover_type type, int fd)
{
	struct ktau_handover handover = { .type = type, .key = ktau_config.settings.collector_key };

	return ktau_channel_send(sock, &handover, sizeof(handover), &fd, fd >= 0);
}

static int deliver(enum ktau_handover_type type, int fd)
{
	int sock = ktau_sys(socket, AF_UNIX, SOCK_SEQPACKET | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
	int err;

	if (sock < 0)
		return sock;
	err = connect_to(sock, ktau_config.settings.collector) ?: send_message(sock, type, fd);
	ktau_sys(close, sock);
	return err;
}

void ktau_handover_missed(void)
{
	if (load_acquire(&ktau_process->has_arena))
		uatomic_set(&ktau_process->arena.head->writes_itself, 1);
}

bool ktau_handover(enum ktau_handover_type type, int fd)
{
	int err = uatomic_read(&ktau_process->standalone) ? -ENOENT : deliver(type, fd);

	/*
	 * Any other failure may be temporary, and the collector then still holds the arenas that it
	 * was given.
	 */
	if (err == -ECONNREFUSED || err == -ENOENT)
		uatomic_set(&ktau_process->standalone, true);
	if (err && type == KTAU_HANDOVER_ARENA)
		ktau_handover_missed();
	if (fd >= 0)
		ktau_sys(close, fd);
	return !err;
}
