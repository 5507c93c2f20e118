// SPDX-License-Identifier: MIT
/*
 * Finds out whether every rank is traced.
 *
 * Until that is known no message may be sent, because an untraced rank would take it for the
 * program's, or never answer. So rank 0 publishes an opening entry in the first key-value store
 * that accepts it. A rank that sees the entry waits for its children in a tree, reports itself and
 * them as present, and then follows rank 0's decision. A rank that times out earlier never reports,
 * so the decision is no.
 */
#include <ctype.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <time.h>

#include "base/hash.h"
#include "kvs.h"

#define SECOND		1000000000ULL
#define FAN_OUT		16
#define DEFAULT_WAIT_S	5
#define MAX_WAIT_S	3600
/* Rank 0 decides within one timeout. This only limits the wait if the store fails. */
#define DECISION_GRACE	(120 * SECOND)

struct kvs_entry {
	char name[48];
	char text[24];
};

struct rendezvous {
	const struct kvs *kvs;	/* NULL until the opening entry is found */
	uint64_t prefix;	/* of all names */
	uint64_t deadline_ns;
	struct kvs_entry published;	/* this rank's latest entry */
};

/* KTAU_MPI_SYNC: how long to wait for the other ranks. */
static uint64_t sync_timeout_ns(void)
{
	const char *text = secure_getenv("KTAU_MPI_SYNC") ?: "";
	char word[16], extra, *end;
	int words = sscanf(text, "%15s %c", word, &extra);

	if (words == 1) {
		unsigned long seconds = strtoul(word, &end, 10);

		if (isdigit(word[0]) && (!*end || !strcasecmp(end, "s")) && seconds <= MAX_WAIT_S)
			return seconds * SECOND;
	}
	if (words > 0 && world.rank == 0)
		fprintf(stderr, "ktau: ignoring KTAU_MPI_SYNC: give whole seconds up to %d\n",
			MAX_WAIT_S);
	return DEFAULT_WAIT_S * SECOND + world.size * (SECOND / 500);
}

static struct kvs_entry entry_of(const struct rendezvous *rv, const char *what, int rank,
				 const char *text)
{
	struct kvs_entry entry;

	snprintf(entry.name, sizeof(entry.name), ".ktau-%" PRIx64 "-%s%d", rv->prefix, what, rank);
	snprintf(entry.text, sizeof(entry.text), "%s", text);
	return entry;
}

static bool publish(struct rendezvous *rv, const char *what, const char *text)
{
	rv->published = entry_of(rv, what, world.rank, text);
	return rv->kvs->put(rv->published.name, rv->published.text);
}

static void remove_entry(const struct rendezvous *rv)
{
	rv->kvs->remove(rv->published.name, rv->published.text);
}

static bool find(struct rendezvous *rv, const char *name, char *text)
{
	if (rv->kvs)
		return rv->kvs->get(name, text);
	for (int i = 0; i < NR_KVS && !rv->kvs; i++)
		if (kvs_kinds[i].get(name, text))
			rv->kvs = &kvs_kinds[i];
	return rv->kvs;
}

/* Wait for the entry that @rank publishes. */
static bool await(struct rendezvous *rv, const char *what, int rank, char text[KVS_VALUE_MAX])
{
	const struct kvs_entry entry = entry_of(rv, what, rank, "");
	struct timespec pause = { .tv_nsec = SECOND / 2000 };

	while (!find(rv, entry.name, text)) {
		if (ktau_now() > rv->deadline_ns)
			return false;
		nanosleep(&pause, NULL);
		if (pause.tv_nsec < (long)SECOND / 10)
			pause.tv_nsec += pause.tv_nsec / 2;
	}
	return true;
}

static bool await_children(struct rendezvous *rv)
{
	long first = (long)world.rank * FAN_OUT + 1;
	char text[KVS_VALUE_MAX];

	for (long child = first; child < first + FAN_OUT && child < world.size; child++)
		if (!await(rv, "present", child, text))
			return false;
	return true;
}

static bool open_rendezvous(struct rendezvous *rv, const char *opening)
{
	for (rv->kvs = kvs_kinds; rv->kvs < kvs_kinds + NR_KVS; rv->kvs++)
		if (publish(rv, "open", opening))
			return true;
	return false;
}

/*
 * A store may outlive a job. So the opening entry carries a fresh prefix for the other names, and
 * is removed before the decision is published. An opening entry that a killed job left behind then
 * leads to no decision.
 */
static bool rendezvous_root(struct rendezvous *rv)
{
	char opening[sizeof(rv->published.text)];
	bool all;

	snprintf(opening, sizeof(opening), "%" PRIx64, hash_mix(ktau_now()));
	if (!open_rendezvous(rv, opening))
		return false;
	rv->prefix = hash_string(opening);
	all = await_children(rv);
	remove_entry(rv);
	return publish(rv, "verdict", all ? "yes" : "no") && all;
}

static bool rendezvous_member(struct rendezvous *rv, uint64_t timeout_ns)
{
	char text[KVS_VALUE_MAX];
	bool all;

	if (!await(rv, "open", 0, text))
		return false;
	rv->prefix = hash_string(text);
	if (!await_children(rv))
		return false;
	publish(rv, "present", "yes");
	rv->deadline_ns += timeout_ns + DECISION_GRACE;
	all = await(rv, "verdict", 0, text) && !strcmp(text, "yes");
	remove_entry(rv);
	return all;
}

/* The name service raises its errors on the world up to MPI 3, and on the caller itself since. */
static void swap_error_handlers(MPI_Errhandler handlers[2])
{
	MPI_Comm comms[] = { MPI_COMM_WORLD, MPI_COMM_SELF };

	for (int i = 0; i < 2; i++) {
		MPI_Errhandler old;

		pmpi.Comm_get_errhandler(comms[i], &old);
		pmpi.Comm_set_errhandler(comms[i], handlers[i]);
		handlers[i] = old;
	}
}

MPI_Comm rendezvous(void)
{
	MPI_Errhandler lenient, handlers[2];
	MPI_Comm parent, everyone = MPI_COMM_NULL;
	uint64_t timeout_ns = sync_timeout_ns();
	struct rendezvous rv = {
		.prefix = hash_string(basename(ktau_run_directory() ?: "")),
		.deadline_ns = ktau_now() + timeout_ns,
	};

	/* A spawned world would answer in its parent's place. */
	pmpi.Comm_get_parent(&parent);
	if (!timeout_ns || parent != MPI_COMM_NULL)
		return MPI_COMM_NULL;

	pmpi.Comm_create_errhandler(kvs_note_error, &lenient);
	handlers[0] = lenient;
	handlers[1] = lenient;
	swap_error_handlers(handlers);
	if (world.size == 1 ||
	    (world.rank ? rendezvous_member(&rv, timeout_ns) : rendezvous_root(&rv))) {
		pmpi.Comm_dup(MPI_COMM_WORLD, &everyone);
		pmpi.Comm_set_errhandler(everyone, MPI_ERRORS_ARE_FATAL);
		pmpi.Barrier(everyone);
		if (rv.kvs && world.rank == 0)
			remove_entry(&rv);
	}
	swap_error_handlers(handlers);
	return everyone;
}
