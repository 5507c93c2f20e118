/* SPDX-License-Identifier: MIT */
/* A socket at which each connection brings one message, and perhaps descriptors. */
#ifndef KTAU_COLLECTOR_INTAKE_H
#define KTAU_COLLECTOR_INTAKE_H

#include <stdbool.h>
#include <stddef.h>
#include <sys/socket.h>

#include "collect/channel.h"

/* The descriptors are closed after the handler, but for those that it sets to -1. */
struct intake_message {
	struct ucred sender;
	const void *data;
	size_t size;
	int connection;
	int fds[KTAU_CHANNEL_FDS];	/* -1 where there is none */
};

typedef void intake_handler(void *context, struct intake_message *message);

/* Takes @listener, which must not block. The main loop calls @on_input when there is some. */
struct intake *intake_open(int listener, intake_handler *handler, void (*on_input)(void *context),
			   void *context);

/* Hand the messages that have come to the handler. It never waits for long. */
void intake_take(struct intake *intake);

/* Refuse new connections, take what has come, and free @intake, which may be NULL. */
void intake_close(struct intake *intake);

/* Whether @fd may stay open: enough others are left to go on taking messages and writing. */
bool intake_can_spare(int fd);

#endif /* KTAU_COLLECTOR_INTAKE_H */
