/* SPDX-License-Identifier: MIT */
/* Sockets at which each connection brings one message, as arena.h describes. */
#ifndef KTAU_CHANNEL_H
#define KTAU_CHANNEL_H

#include <stddef.h>

#define KTAU_CHANNEL_NAME	32
#define KTAU_CHANNEL_FDS	4

/*
 * Listen under a new abstract name, which needs no directory and leaves nothing behind. @name gets
 * the value for $KTAU_COLLECTOR. Returns a socket that does not block, or a negative errno value.
 */
int ktau_channel_listen(char name[KTAU_CHANNEL_NAME]);

/* Send with up to KTAU_CHANNEL_FDS descriptors. It neither waits nor raises a signal. */
int ktau_channel_send(int connection, const void *data, size_t size, const int *fds, int count);

#endif /* KTAU_CHANNEL_H */
