// SPDX-License-Identifier: MIT
/*
 * Finds out whether every rank is traced.
 *
 * Until that is known no message may be sent: an untraced rank would take it for the program's, or
 * never answer. So the ranks use the launcher's name service. Rank 0 opens the call. A rank that
 * sees this waits for those below it in a tree, reports them and itself present, and from then on
 * is bound by rank 0's verdict. One that gives up earlier never reports, so the verdict is no.
 */
#include <ctype.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <time.h>

#include "backend.h"
#include "hash.h"

#define SECOND		1000000000ULL
#define FAN_OUT		16
#define DEFAULT_WAIT_S	5
#define MAX_WAIT_S	3600
/* Rank 0 decides within one wait; this only bounds the harm of a name service that fails. */
#define VERDICT_GRACE	(120 * SECOND)
#define TRUST		UINT64_MAX

struct roll {
	uint64_t prefix;	/* of all names */
	uint64_t deadline_ns;
	struct {
		char name[48];
		char value[24];
	} published[2];
	int nr_published;
};

/* KTAU_MPI_SYNC: how long to wait for the other ranks, or TRUST. */
static uint64_t patience_ns(void)
{
	const char *text = secure_getenv("KTAU_MPI_SYNC") ?: "";
	char word[16], extra, *end;
	int words = sscanf(text, "%15s %c", word, &extra);

	if (words == 1) {
		unsigned long seconds = strtoul(word, &end, 10);

		if (!strcasecmp(word, "all"))
			return TRUST;
		if (isdigit(word[0]) && (!*end || !strcasecmp(end, "s")) && seconds <= MAX_WAIT_S)
			return seconds * SECOND;
	}
	if (words > 0 && world.rank == 0)
		fprintf(stderr, "ktau: ignoring KTAU_MPI_SYNC: give whole seconds up to %d, or \"all\"\n",
			MAX_WAIT_S);
	return DEFAULT_WAIT_S * SECOND + world.size * (SECOND / 500);
}

static uint64_t hash_text(const char *text)
{
	uint64_t hash = 0;

	while (*text)
		hash = hash_mix(hash + *text++);
	return hash;
}

static void format_name(char *name, size_t size, const struct roll *roll, const char *what, int rank)
{
	snprintf(name, size, "ktau-%" PRIx64 "-%s%d", roll->prefix, what, rank);
}

static bool publish(struct roll *roll, const char *what, const char *value)
{
	typeof(roll->published[0]) *entry = &roll->published[roll->nr_published++];

	format_name(entry->name, sizeof(entry->name), roll, what, world.rank);
	snprintf(entry->value, sizeof(entry->value), "%s", value);
	return PMPI_Publish_name(entry->name, MPI_INFO_NULL, entry->value) == MPI_SUCCESS;
}

/* Wait for what @rank publishes. @value has room for a port's name. */
static bool await(const struct roll *roll, const char *what, int rank, char *value)
{
	struct timespec pause = { .tv_nsec = SECOND / 2000 };
	char name[sizeof(roll->published[0].name)];

	format_name(name, sizeof(name), roll, what, rank);
	while (PMPI_Lookup_name(name, MPI_INFO_NULL, value) != MPI_SUCCESS) {
		if (ktau_now() > roll->deadline_ns)
			return false;
		nanosleep(&pause, NULL);
		if (pause.tv_nsec < (long)SECOND / 10)
			pause.tv_nsec += pause.tv_nsec / 2;
	}
	return true;
}

static bool await_children(const struct roll *roll)
{
	long first = (long)world.rank * FAN_OUT + 1;
	char value[MPI_MAX_PORT_NAME];

	for (long child = first; child < first + FAN_OUT && child < world.size; child++)
		if (!await(roll, "present", child, value))
			return false;
	return true;
}

/* A name service may outlive jobs, so the opening brings a fresh prefix for the other names. */
static bool call_the_roll(struct roll *roll)
{
	char opening[24];
	bool all;

	snprintf(opening, sizeof(opening), "%" PRIx64, hash_mix(ktau_now()));
	if (!publish(roll, "open", opening))
		return false;
	roll->prefix = hash_text(opening);
	all = await_children(roll);
	return publish(roll, "verdict", all ? "yes" : "no") && all;
}

static bool answer_the_roll(struct roll *roll, uint64_t patience)
{
	char value[MPI_MAX_PORT_NAME];

	if (!await(roll, "open", 0, value))
		return false;
	roll->prefix = hash_text(value);
	if (!await_children(roll))
		return false;
	publish(roll, "present", "yes");
	roll->deadline_ns += patience + VERDICT_GRACE;
	return await(roll, "verdict", 0, value) && !strcmp(value, "yes");
}

/* The name service raises its errors on the world up to MPI 3, and on the caller itself since. */
static void swap_error_handlers(MPI_Errhandler handlers[2])
{
	MPI_Comm comms[] = { MPI_COMM_WORLD, MPI_COMM_SELF };

	for (int i = 0; i < 2; i++) {
		MPI_Errhandler old;

		PMPI_Comm_get_errhandler(comms[i], &old);
		PMPI_Comm_set_errhandler(comms[i], handlers[i]);
		handlers[i] = old;
	}
}

MPI_Comm roll_call(void)
{
	MPI_Errhandler handlers[] = { MPI_ERRORS_RETURN, MPI_ERRORS_RETURN };
	MPI_Comm parent, everyone = MPI_COMM_NULL;
	uint64_t patience = patience_ns();
	struct roll roll = {
		.prefix = hash_text(basename(ktau_run_directory() ?: "")),
		.deadline_ns = ktau_now() + patience,
	};

	/* A spawned world would answer in its parent's place. */
	PMPI_Comm_get_parent(&parent);
	if (!patience || parent != MPI_COMM_NULL)
		return MPI_COMM_NULL;

	swap_error_handlers(handlers);
	if (patience == TRUST || world.size == 1 ||
	    (world.rank ? answer_the_roll(&roll, patience) : call_the_roll(&roll))) {
		PMPI_Comm_dup(MPI_COMM_WORLD, &everyone);
		PMPI_Comm_set_errhandler(everyone, MPI_ERRORS_ARE_FATAL);
		PMPI_Barrier(everyone);
		for (int i = 0; i < roll.nr_published; i++)
			PMPI_Unpublish_name(roll.published[i].name, MPI_INFO_NULL,
					    roll.published[i].value);
	}
	swap_error_handlers(handlers);
	return everyone;
}
