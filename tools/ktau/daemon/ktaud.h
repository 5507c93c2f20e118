/* SPDX-License-Identifier: MIT */
/* Both ends of ktaud: the recordings that it keeps, and the client that sends it requests. */
#ifndef KTAU_KTAUD_H
#define KTAU_KTAUD_H

#include "collect/daemon.h"
#include "collector/collector.h"
#include "collector/msg_server.h"
#include "daemon/ended.h"
#include "util/json_writer.h"

/* recordings.c: the recordings that ktaud is collecting, and those that it has finished. */

/*
 * The daemon has one, and uses it only from the main loop, so it has no lock. Each running
 * recording's writer points to @budget. A collector cannot be finished from its own callback, so
 * @finish_source does that later.
 */
struct recordings {
	GPtrArray *held;	/* struct recording, oldest first: those that are not in @ended */
	struct ended ended;
	uint64_t cap;
	int64_t budget;		/* what is left of @cap; the writers count it down */
	int64_t recount_us;	/* a new recording causes no recount of the files before then */
	bool off;		/* programs that start later have their regions off */
	unsigned int finish_source;
};

/* @directory is the daemon's own, and must outlast @recordings. */
void recordings_init(struct recordings *recordings, const char *directory, uint64_t cap);

/*
 * Start to collect for the sender of @message. On failure it prints an error, and the program
 * writes its recording itself.
 */
void recordings_add(struct recordings *recordings, struct client_message *message);

/* These act on the recordings that @request selects. */
void recordings_switch(struct recordings *recordings, const struct ktaud_request *request, bool on);
void recordings_flush(struct recordings *recordings, const struct ktaud_request *request);
/* Write the member "recordings". */
void recordings_describe(struct recordings *recordings, const struct ktaud_request *request,
			 struct json_writer *w);
/* Delete the files of those that have ended. */
void recordings_clear(struct recordings *recordings, const struct ktaud_request *request);

/* End the recordings that are still running. Their files stay. */
void recordings_free(struct recordings *recordings);

/* client.c: send a request to ktaud, and wait until it is done. */

#define DAEMON_TIMEOUT_S	60
#define DAEMON_RETRY_US		20000

/* Returns 0 and the daemon's @status as JSON text for g_free(), or a negative errno value. */
int daemon_request(const struct ktaud_request *request, int timeout_s, char **status);

/*
 * If a daemon runs, have it write the recordings that have ended, or with @all every one. If it is
 * stopping, wait until it has written them all.
 */
void daemon_sync(bool all);

#endif /* KTAU_KTAUD_H */
