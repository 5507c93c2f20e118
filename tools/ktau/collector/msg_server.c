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
/* More than a backlog holds, yet a flood cannot keep the collector from its other work. */
#define ACCEPTS_A_ROUND	8192
#define PATIENCE_MS	100

struct intake {
	int listener;
	unsigned int source;
	GArray *waiting;	/* struct waiting */
	intake_handler *handler;
	void (*on_input)(void *context);
	void *context;
};

/* A connection whose message has not come yet. */
struct waiting {
	int connection;
	unsigned int source;
};

bool intake_can_spare(int fd)
{
	return fd < sysconf(_SC_OPEN_MAX) - RESERVED_FDS;
}

static gboolean on_readable(int fd, GIOCondition condition, void *data)
{
	struct intake *intake = data;

	intake->on_input(intake->context);
	return G_SOURCE_CONTINUE;
}

struct intake *intake_open(int listener, intake_handler *handler, void (*on_input)(void *context),
			   void *context)
{
	struct intake *intake = g_new(struct intake, 1);

	*intake = (struct intake){
		.listener = listener,
		.source = g_unix_fd_add(listener, G_IO_IN, on_readable, intake),
		.waiting = g_array_new(false, false, sizeof(struct waiting)),
		.handler = handler,
		.on_input = on_input,
		.context = context,
	};
	return intake;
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

/* False if the message is still to come. Otherwise the connection is done with. */
static bool receive(struct intake *intake, int connection)
{
	_Alignas(struct cmsghdr) char control[CMSG_SPACE(KTAU_CHANNEL_FDS * sizeof(int))];
	_Alignas(uint64_t) char data[MAX_MESSAGE];
	struct intake_message message = { .data = data, .connection = connection };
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
		intake->handler(intake->context, &message);
	}
	for (int i = 0; i < KTAU_CHANNEL_FDS; i++) {
		if (message.fds[i] >= 0)
			close(message.fds[i]);
	}
	if (message.connection >= 0)
		close(message.connection);
	return true;
}

static void last_chance(struct intake *intake, int connection)
{
	poll(&(struct pollfd){ .fd = connection, .events = POLLIN }, 1, PATIENCE_MS);
	if (!receive(intake, connection))
		close(connection);
}

static void take_new(struct intake *intake, int connection)
{
	struct waiting waiting = { .connection = connection };

	if (receive(intake, connection))
		return;
	if (!intake_can_spare(connection)) {
		last_chance(intake, connection);
		return;
	}
	waiting.source = g_unix_fd_add(connection, G_IO_IN, on_readable, intake);
	g_array_append_val(intake->waiting, waiting);
}

void intake_take(struct intake *intake)
{
	unsigned int kept = 0;

	for (unsigned int i = 0; i < intake->waiting->len; i++) {
		struct waiting waiting = g_array_index(intake->waiting, struct waiting, i);

		if (receive(intake, waiting.connection))
			g_source_remove(waiting.source);
		else
			g_array_index(intake->waiting, struct waiting, kept++) = waiting;
	}
	g_array_set_size(intake->waiting, kept);

	for (int i = 0; i < ACCEPTS_A_ROUND; i++) {
		int connection = accept4(intake->listener, NULL, NULL, SOCK_CLOEXEC);

		if (connection < 0) {
			/* The listener stays readable, and the main loop would spin. */
			if (errno == EMFILE || errno == ENFILE || errno == ENOMEM)
				poll(NULL, 0, PATIENCE_MS);
			return;
		}
		take_new(intake, connection);
	}
}

void intake_close(struct intake *intake)
{
	if (!intake)
		return;

	shutdown(intake->listener, SHUT_RD);
	intake_take(intake);
	for (unsigned int i = 0; i < intake->waiting->len; i++) {
		struct waiting waiting = g_array_index(intake->waiting, struct waiting, i);

		/* From here on the sender's send fails, and so it keeps its data. */
		shutdown(waiting.connection, SHUT_RD);
		last_chance(intake, waiting.connection);
		g_source_remove(waiting.source);
	}
	g_array_free(intake->waiting, true);
	g_source_remove(intake->source);
	close(intake->listener);
	g_free(intake);
}
