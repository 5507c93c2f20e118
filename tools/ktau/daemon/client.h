/* SPDX-License-Identifier: MIT */
/* Asking ktaud for something, and waiting until it is done. */
#ifndef KTAU_DAEMON_CLIENT_H
#define KTAU_DAEMON_CLIENT_H

#include "daemon.h"
#include "json_out.h"

/* Returns 0 and the daemon's @status, or a negative errno value. */
int daemon_ask(const struct ktaud_request *request, int patience_s, struct json_object **status);

/* If there is a daemon, have it write what it has of the programs that have just ended. */
void daemon_catch_up(void);

#endif /* KTAU_DAEMON_CLIENT_H */
