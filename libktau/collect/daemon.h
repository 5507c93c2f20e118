/* SPDX-License-Identifier: MIT */
/*
 * Talking to ktaud. Its socket is of type SOCK_SEQPACKET, in a directory that only its user can
 * enter. A connection carries one request, whose first descriptor is a memfd.
 *
 * A program registers by sending its strings in that memfd, then the socket that it has named in
 * $KTAU_COLLECTOR, then its watch if it has one. It does not wait for an answer. For every other
 * request the daemon does the work, puts its status in the memfd as JSON, and then sends one byte.
 */
#ifndef KTAU_DAEMON_H
#define KTAU_DAEMON_H

#include <limits.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>
#include <sys/un.h>

/* The number changes with this protocol and with the layout of arenas. */
#define KTAUD_SOCKET	"socket-1"
/* While this file is beside the socket, programs start with their regions off. */
#define KTAUD_OFF_FILE	"off"

enum ktaud_request_type {
	KTAUD_REGISTER = 1,
	KTAUD_STATUS,
	KTAUD_ON,
	KTAUD_OFF,
	KTAUD_FLUSH,
	KTAUD_CLEAR,
	KTAUD_STOP,
};

/* The strings in the memfd of a KTAUD_REGISTER. The program's arguments follow. */
enum ktaud_text {
	KTAUD_TEXT_DIR,		/* the run's */
	KTAUD_TEXT_EVENTS,
	KTAUD_TEXT_NO_KERNEL,
	KTAUD_TEXT_COMMAND,
};

struct ktaud_request {
	uint32_t type;
	uint32_t pid;			/* only what this process is in, unless it is 0 */
	char run[NAME_MAX + 1];		/* only this run, unless it is empty; or the new run */

	/* The settings of a program that registers. */
	uint64_t slower_than_ns;
	uint32_t trace;
	uint32_t ring_bytes;
};

/* The path of @file in the daemon's directory: $KTAU_DAEMON, or /tmp/ktaud-UID. See below. */
int ktau_daemon_address(struct sockaddr_un *address, const char *file);

/*
 * Connect, without blocking, to this user's daemon, and give its @pid. Errors, which set no
 * message: -ECANCELED, KTAU_DAEMON is 0; -ENAMETOOLONG; -EPERM, it is another user's; and those of
 * connect().
 */
int ktau_daemon_connect(pid_t *pid);

#endif /* KTAU_DAEMON_H */
