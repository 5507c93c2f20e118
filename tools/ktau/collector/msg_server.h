/* SPDX-License-Identifier: MIT */
/* A server on a Unix socket. Each connection brings one message, and perhaps descriptors. */
#ifndef KTAU_COLLECTOR_MSG_SERVER_H
#define KTAU_COLLECTOR_MSG_SERVER_H

#include <stdbool.h>
#include <stddef.h>
#include <sys/socket.h>

#include "collect/channel.h"

/* The server closes the descriptors after the handler. A handler keeps one by setting it to -1. */
struct client_message {
	struct ucred sender;
	const void *data;
	size_t size;
	int connection;
	int fds[KTAU_CHANNEL_FDS];	/* -1 where there is none */
};

typedef void msg_handler(void *context, struct client_message *message);

/* Takes over @listener, which must not block. The main loop calls @on_input when input is ready. */
struct msg_server *msg_server_open(int listener, msg_handler *handler,
				   void (*on_input)(void *context), void *context);

/* Pass each message that has arrived to the handler. It never waits for long. */
void msg_server_receive(struct msg_server *server);

/* Refuse new connections, handle the pending messages, and free @server, which may be NULL. */
void msg_server_close(struct msg_server *server);

/* Whether @fd may stay open: enough others are left to go on taking messages and writing. */
bool fd_can_stay_open(int fd);

#endif /* KTAU_COLLECTOR_MSG_SERVER_H */
