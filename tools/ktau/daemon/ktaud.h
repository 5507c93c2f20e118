/* SPDX-License-Identifier: MIT */
/* Both ends of ktaud: the recordings that it keeps, and the client that sends it requests. */
#ifndef KTAU_KTAUD_H
#define KTAU_KTAUD_H

#include "collect/daemon.h"
#include "collector/collector.h"
#include "collector/msg_server.h"
#include "util/json_writer.h"

/* recordings.c: the recordings that ktaud is collecting, and those that it has finished. */

struct holdings {
	GPtrArray *all;		/* struct holding, oldest first */
	uint64_t cap;
	int64_t budget;		/* what is left of @cap; the writers count it down */
	bool off;		/* for programs that come later */
	unsigned int sweeper;
};

void holdings_init(struct holdings *holdings, uint64_t cap);

/* Take a KTAUD_REGISTER. A failure is printed, and leaves the program to write for itself. */
void holdings_enlist(struct holdings *holdings, struct intake_message *message);

/* These act on the recordings that @request selects. */
void holdings_switch(struct holdings *holdings, const struct ktaud_request *request, bool on);
void holdings_flush(struct holdings *holdings, const struct ktaud_request *request);
/* Write the member "recordings". */
void holdings_describe(struct holdings *holdings, const struct ktaud_request *request,
		       struct json_writer *w);
/* Delete the files of those that have ended. */
void holdings_clear(struct holdings *holdings, const struct ktaud_request *request);

/* End the recordings that are still running. Their files stay. */
void holdings_free(struct holdings *holdings);

/* client.c: asking ktaud for something, and waiting until it is done. */

#define DAEMON_PATIENCE_S	60

/* Returns 0 and the daemon's @status as JSON text for g_free(), or a negative errno value. */
int daemon_ask(const struct ktaud_request *request, int patience_s, char **status);

/* If there is a daemon, have it write what it has of the programs that have ended, or @all. */
void daemon_catch_up(bool all);

#endif /* KTAU_KTAUD_H */
