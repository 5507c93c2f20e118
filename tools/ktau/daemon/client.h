/* SPDX-License-Identifier: MIT */
/* Asking ktaud for something, and waiting until it is done. */
#ifndef KTAU_DAEMON_CLIENT_H
#define KTAU_DAEMON_CLIENT_H

#include "collect/daemon.h"

#define DAEMON_PATIENCE_S	60

/* Returns 0 and the daemon's @status as JSON text for g_free(), or a negative errno value. */
int daemon_ask(const struct ktaud_request *request, int patience_s, char **status);

/* If there is a daemon, have it write what it has of the programs that have ended, or @all. */
void daemon_catch_up(bool all);

#endif /* KTAU_DAEMON_CLIENT_H */
