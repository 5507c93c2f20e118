/* SPDX-License-Identifier: MIT */
/* The collector's queue of requests, and the server that works through it. */
#ifndef KTAU_UNWIND_CLIENT_H
#define KTAU_UNWIND_CLIENT_H

#include <sys/types.h>

#include "guard.h"
#include "protocol.h"
#include "unwinder.h"

/* Called once for each request, in order. @reply has its size, but is otherwise unchecked; or NULL. */
typedef void unwind_handler(void *context, void *job, const struct unwind_reply *reply);

/*
 * Point @texts at the strings of @reply: three for each frame, and then @nr_symbols more. Returns
 * false if one is missing. A handler may read the frames only after this has succeeded.
 */
bool unwind_reply_split(const struct unwind_reply *reply, size_t nr_symbols, GPtrArray *texts);

/* Its owner fills in the first two, and zeros. It must not move. */
struct unwind_client {
	unwind_handler *handler;
	void *context;

	GQueue requests;		/* struct queued: without a reply yet */
	size_t queued_bytes;
	GList *unsent;			/* the first that has not been sent whole, or NULL */
	size_t sent_bytes;		/* of that one */
	GByteArray *input;

	pid_t server;			/* or 0: it is started when there is work */
	int socket;
	unsigned int source;
	GIOCondition condition;		/* that @source waits for */
	bool has_replied;		/* this server has */
	struct guard guard;
	unsigned int nr_bans;
	uint64_t progress;		/* as of the last tick */
	unsigned int idle_ticks;
	uint64_t cpu_ns;		/* of the servers that have ended */
};

bool unwind_client_has_room(struct unwind_client *client);
/* Takes over @request. */
void unwind_client_add(struct unwind_client *client, GByteArray *request, void *job);
/* Send and receive what can be without waiting. The main loop then does the rest. */
void unwind_client_pump(struct unwind_client *client);
void unwind_client_tick(struct unwind_client *client);
/* The CPU time of all its servers so far. */
uint64_t unwind_client_cpu_ns(const struct unwind_client *client);
/* Wait for all replies, and end the server. */
void unwind_client_settle(struct unwind_client *client);
/* Only after that. */
void unwind_client_free(struct unwind_client *client);

#endif /* KTAU_UNWIND_CLIENT_H */
