// SPDX-License-Identifier: MIT
/* Sockets. They are named for the address that they were bound or connected to. */
#include <arpa/inet.h>
#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>

#include "wrap/io/call.h"

#define NAME_BYTES	128

union address {
	sa_family_t family;
	struct sockaddr_in in;
	struct sockaddr_in6 in6;
	struct sockaddr_un un;
};

static void name_internet(char *name, int family, const void *host, in_port_t port)
{
	char *at;

	inet_ntop(family, host, name, INET6_ADDRSTRLEN);

	/* As TAU does, whose tools split names at colons. */
	for (at = name; *at; at++)
		if (*at == ':')
			*at = '.';
	snprintf(at, NAME_BYTES - INET6_ADDRSTRLEN, ",port=%u", ntohs(port));
}

static void name_address(char *name, const void *given, socklen_t size)
{
	union address address = { 0 };

	memcpy(&address, given, size < sizeof(address) ? size : sizeof(address));
	strcpy(name, "socket");
	if (address.family == AF_INET) {
		name_internet(name, AF_INET, &address.in.sin_addr, address.in.sin_port);
	} else if (address.family == AF_INET6) {
		name_internet(name, AF_INET6, &address.in6.sin6_addr, address.in6.sin6_port);
	} else if (address.family == AF_UNIX && size > sizeof(address.family)) {
		if (!address.un.sun_path[0])
			address.un.sun_path[0] = '@';
		*(char *)mempcpy(name, address.un.sun_path, sizeof(address.un.sun_path)) = '\0';
	}
}

/* After other errors the address may be one that cannot be read. */
static void addressed(const struct io_call *call, int result, int fd, const void *address,
		      socklen_t size)
{
	struct io_file *file = NULL;
	char name[NAME_BYTES];

	if (result && errno != EINPROGRESS) {
		io_charge(call, call->file, IO_OTHER, 0);
		return;
	}
	name_address(name, address, size);
	if (size > sizeof(sa_family_t) && ((const struct sockaddr *)address)->sa_family == AF_UNIX &&
	    ((const struct sockaddr_un *)address)->sun_path[0])
		file = io_file_at(AT_FDCWD, name, false);
	io_opened_file(call, fd, file ?: io_file(name));
}

static void accepted(const struct io_call *call, int listener, int fd)
{
	io_charge(call, call->file, IO_OTHER, 0);
	io_fd_copy(listener, fd);
}

IO_WRAP(int, socket, "socket", (int domain, int type, int protocol), (domain, type, protocol),
	IO_NO_FD, io_opened(&call, result, "socket"))
IO_WRAP(int, bind, "bind", (int fd, const void *address, socklen_t size), (fd, address, size),
	fd, addressed(&call, result, fd, address, size))
IO_WRAP(int, connect, "connect", (int fd, const void *address, socklen_t size),
	(fd, address, size), fd, addressed(&call, result, fd, address, size))
IO_WRAP(int, accept, "accept", (int fd, void *address, socklen_t *size), (fd, address, size),
	fd, accepted(&call, fd, result))
IO_WRAP(int, accept4, "accept", (int fd, void *address, socklen_t *size, int flags),
	(fd, address, size, flags), fd, accepted(&call, fd, result))

/* What was only peeked at is counted when it is taken. */
#define RECEIVED(bytes)	io_charge(&call, call.file, IO_READ, flags & MSG_PEEK ? 0 : (bytes))

static ssize_t messages_bytes(const struct mmsghdr *messages, int count)
{
	ssize_t bytes = 0;

	for (int i = 0; i < count; i++)
		bytes += messages[i].msg_len;
	return bytes;
}

IO_WRAP(ssize_t, recv, "recv", (int fd, void *data, size_t size, int flags),
	(fd, data, size, flags), fd, RECEIVED(result))
IO_WRAP(ssize_t, __recv_chk, "recv", (int fd, void *data, size_t size, size_t room, int flags),
	(fd, data, size, room, flags), fd, RECEIVED(result))
IO_WRAP(ssize_t, recvfrom, "recvfrom",
	(int fd, void *data, size_t size, int flags, void *peer, socklen_t *peer_size),
	(fd, data, size, flags, peer, peer_size), fd, RECEIVED(result))
IO_WRAP(ssize_t, __recvfrom_chk, "recvfrom",
	(int fd, void *data, size_t size, size_t room, int flags, void *peer, socklen_t *peer_size),
	(fd, data, size, room, flags, peer, peer_size), fd, RECEIVED(result))
IO_WRAP(ssize_t, recvmsg, "recvmsg", (int fd, struct msghdr *message, int flags),
	(fd, message, flags), fd, RECEIVED(result))
IO_WRAP(int, recvmmsg, "recvmmsg",
	(int fd, struct mmsghdr *messages, unsigned int count, int flags, struct timespec *timeout),
	(fd, messages, count, flags, timeout), fd, RECEIVED(messages_bytes(messages, result)))

IO_WRAP(ssize_t, send, "send", (int fd, const void *data, size_t size, int flags),
	(fd, data, size, flags), fd, IO_WAS_WRITE)
IO_WRAP(ssize_t, sendto, "sendto",
	(int fd, const void *data, size_t size, int flags, const void *peer, socklen_t peer_size),
	(fd, data, size, flags, peer, peer_size), fd, IO_WAS_WRITE)
IO_WRAP(ssize_t, sendmsg, "sendmsg", (int fd, const struct msghdr *message, int flags),
	(fd, message, flags), fd, IO_WAS_WRITE)
IO_WRAP(int, sendmmsg, "sendmmsg",
	(int fd, struct mmsghdr *messages, unsigned int count, int flags),
	(fd, messages, count, flags), fd,
	io_charge(&call, call.file, IO_WRITE, messages_bytes(messages, result)))
