// SPDX-License-Identifier: MIT
#include <errno.h>
#include <poll.h>
#include <stdint.h>
#include <string.h>
#include <unistd.h>

#include <glib-unix.h>

#include "collector/msg_server.h"

#define MAX_MESSAGE	4096
#define RESERVED_FDS	8
/* This is more than a backlog holds, but keeps a flood from starving the collector's other work. */
#define MAX_ACCEPTS	8192
#define TIMEOUT_MS	100

/* The caller of msg_server_open() owns it. It has no lock: only the main loop uses it. */
struct msg_server {
	int listener;
	unsigned int source;
	GArray *pending;	/* struct pending */
	msg_handler *handler;
	void (*on_input)(void *context);
	void *context;
};

/* A connection whose message has not come yet. */
struct pending {
	int connection;
	unsigned int source;
};

bool fd_can_stay_open(int fd)
{
	return fd < sysconf(_SC_OPEN_MAX) - RESERVED_FDS;
}

static gboolean on_readable(int fd, GIOCondition condition, void *data)
{
	struct msg_server *server = data;

	server->on_input(server->context);
	return G_SOURCE_CONTINUE;
}

struct msg_server *msg_server_open(int listener, msg_handler *handler,
				   void (*on_input)(void *context), void *context)
{
	struct msg_server *server = g_new(struct msg_server, 1);

	*server = (struct msg_server){
		.listener = listener,
		.source = g_unix_fd_add(listener, G_IO_IN, on_readable, server),
		.pending = g_array_new(false, false, sizeof(struct pending)),
		.handler = handler,
		.on_input = on_input,
		.context = context,
	};
	return server;
}

/* Linux looks for a message first and for the close second, so one may have come in between. */
static ssize_t receive_whole(int connection, struct msghdr *header)
{
	const struct msghdr empty = *header;
	ssize_t got = recvmsg(connection, header, MSG_DONTWAIT | MSG_CMSG_CLOEXEC);

	if (got || CMSG_FIRSTHDR(header))
		return got;
	*header = empty;
	return recvmsg(connection, header, MSG_DONTWAIT | MSG_CMSG_CLOEXEC);
}

/* Returns false if the message has not arrived. Otherwise the connection is closed or handed on. */
static bool receive(struct msg_server *server, int connection)
{
	_Alignas(struct cmsghdr) char control[CMSG_SPACE(KTAU_CHANNEL_FDS * sizeof(int))];
	_Alignas(uint64_t) char data[MAX_MESSAGE];
	struct client_message message = { .data = data, .connection = connection };
	struct msghdr header = {
		.msg_iov = &(struct iovec){ data, sizeof(data) },
		.msg_iovlen = 1,
		.msg_control = control,
		.msg_controllen = sizeof(control),
	};
	socklen_t size = sizeof(message.sender);
	ssize_t got = receive_whole(connection, &header);
	const struct cmsghdr *rights = got < 0 ? NULL : CMSG_FIRSTHDR(&header);

	if (got < 0 && errno == EAGAIN)
		return false;

	memset(message.fds, -1, sizeof(message.fds));
	if (rights && rights->cmsg_type == SCM_RIGHTS)
		memcpy(message.fds, CMSG_DATA(rights), rights->cmsg_len - CMSG_LEN(0));
	if (got > 0 && !getsockopt(connection, SOL_SOCKET, SO_PEERCRED, &message.sender, &size)) {
		message.size = got;
		server->handler(server->context, &message);
	}
	for (int i = 0; i < KTAU_CHANNEL_FDS; i++) {
		if (message.fds[i] >= 0)
			close(message.fds[i]);
	}
	if (message.connection >= 0)
		close(message.connection);
	return true;
}

static void receive_or_close(struct msg_server *server, int connection)
{
	poll(&(struct pollfd){ .fd = connection, .events = POLLIN }, 1, TIMEOUT_MS);
	if (!receive(server, connection))
		close(connection);
}

static void handle_connection(struct msg_server *server, int connection)
{
	struct pending pending = { .connection = connection };

	if (receive(server, connection))
		return;
	if (!fd_can_stay_open(connection)) {
		receive_or_close(server, connection);
		return;
	}
	pending.source = g_unix_fd_add(connection, G_IO_IN, on_readable, server);
	g_array_append_val(server->pending, pending);
}

void msg_server_receive(struct msg_server *server)
{
	unsigned int kept = 0;

	for (unsigned int i = 0; i < server->pending->len; i++) {
		struct pending pending = g_array_index(server->pending, struct pending, i);

		if (receive(server, pending.connection))
			g_source_remove(pending.source);
		else
			g_array_index(server->pending, struct pending, kept++) = pending;
	}
	g_array_set_size(server->pending, kept);

	for (int i = 0; i < MAX_ACCEPTS; i++) {
		int connection = accept4(server->listener, NULL, NULL, SOCK_CLOEXEC);

		if (connection < 0) {
			/* The listener stays readable, and the main loop would spin. */
			if (errno == EMFILE || errno == ENFILE || errno == ENOMEM)
				poll(NULL, 0, TIMEOUT_MS);
			return;
		}
		handle_connection(server, connection);
	}
}

void msg_server_close(struct msg_server *server)
{
	if (!server)
		return;

	shutdown(server->listener, SHUT_RD);
	msg_server_receive(server);
	for (unsigned int i = 0; i < server->pending->len; i++) {
		struct pending pending = g_array_index(server->pending, struct pending, i);

		/* From here on the sender's send fails, and so it keeps its data. */
		shutdown(pending.connection, SHUT_RD);
		receive_or_close(server, pending.connection);
		g_source_remove(pending.source);
	}
	g_array_free(server->pending, true);
	g_source_remove(server->source);
	close(server->listener);
	g_free(server);
}
