// SPDX-License-Identifier: MIT
/*
 * Finds out whether every rank is traced.
 *
 * Until that is known no message may be sent: an untraced rank would take it for the program's, or
 * never answer. So rank 0 opens the call on the first board that takes its notice. A rank that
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

#include "base/hash.h"
#include "kvs.h"

#define SECOND		1000000000ULL
#define FAN_OUT		16
#define DEFAULT_WAIT_S	5
#define MAX_WAIT_S	3600
/* Rank 0 decides within one wait; this only bounds the harm of a board that fails. */
#define VERDICT_GRACE	(120 * SECOND)

struct notice {
	char name[48];
	char text[24];
};

struct roll {
	const struct board *board;	/* NULL until the call is open */
	uint64_t prefix;		/* of all names */
	uint64_t deadline_ns;
	struct notice posted;		/* by this rank, last */
};

/* KTAU_MPI_SYNC: how long to wait for the other ranks. */
static uint64_t patience_ns(void)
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

static struct notice notice_of(const struct roll *roll, const char *what, int rank,
			       const char *text)
{
	struct notice notice;

	snprintf(notice.name, sizeof(notice.name), ".ktau-%" PRIx64 "-%s%d", roll->prefix, what,
		 rank);
	snprintf(notice.text, sizeof(notice.text), "%s", text);
	return notice;
}

static bool post(struct roll *roll, const char *what, const char *text)
{
	roll->posted = notice_of(roll, what, world.rank, text);
	return roll->board->post(roll->posted.name, roll->posted.text);
}

static void take_down(const struct roll *roll)
{
	roll->board->remove(roll->posted.name, roll->posted.text);
}

static bool find(struct roll *roll, const char *name, char *text)
{
	if (roll->board)
		return roll->board->read(name, text);
	for (int i = 0; i < NR_BOARDS && !roll->board; i++)
		if (boards[i].read(name, text))
			roll->board = &boards[i];
	return roll->board;
}

/* Wait for what @rank posts. */
static bool await(struct roll *roll, const char *what, int rank, char text[BOARD_TEXT_MAX])
{
	const struct notice notice = notice_of(roll, what, rank, "");
	struct timespec pause = { .tv_nsec = SECOND / 2000 };

	while (!find(roll, notice.name, text)) {
		if (ktau_now() > roll->deadline_ns)
			return false;
		nanosleep(&pause, NULL);
		if (pause.tv_nsec < (long)SECOND / 10)
			pause.tv_nsec += pause.tv_nsec / 2;
	}
	return true;
}

static bool await_children(struct roll *roll)
{
	long first = (long)world.rank * FAN_OUT + 1;
	char text[BOARD_TEXT_MAX];

	for (long child = first; child < first + FAN_OUT && child < world.size; child++)
		if (!await(roll, "present", child, text))
			return false;
	return true;
}

static bool open_the_call(struct roll *roll, const char *opening)
{
	for (roll->board = boards; roll->board < boards + NR_BOARDS; roll->board++)
		if (post(roll, "open", opening))
			return true;
	return false;
}

/*
 * A board may outlive jobs. So the opening brings a fresh prefix for the other names, and is gone
 * before the verdict comes: one that a killed job left behind leads to no verdict.
 */
static bool call_the_roll(struct roll *roll)
{
	char opening[sizeof(roll->posted.text)];
	bool all;

	snprintf(opening, sizeof(opening), "%" PRIx64, hash_mix(ktau_now()));
	if (!open_the_call(roll, opening))
		return false;
	roll->prefix = hash_string(opening);
	all = await_children(roll);
	take_down(roll);
	return post(roll, "verdict", all ? "yes" : "no") && all;
}

static bool answer_the_roll(struct roll *roll, uint64_t patience)
{
	char text[BOARD_TEXT_MAX];
	bool all;

	if (!await(roll, "open", 0, text))
		return false;
	roll->prefix = hash_string(text);
	if (!await_children(roll))
		return false;
	post(roll, "present", "yes");
	roll->deadline_ns += patience + VERDICT_GRACE;
	all = await(roll, "verdict", 0, text) && !strcmp(text, "yes");
	take_down(roll);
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

MPI_Comm roll_call(void)
{
	MPI_Errhandler lenient, handlers[2];
	MPI_Comm parent, everyone = MPI_COMM_NULL;
	uint64_t patience = patience_ns();
	struct roll roll = {
		.prefix = hash_string(basename(ktau_run_directory() ?: "")),
		.deadline_ns = ktau_now() + patience,
	};

	/* A spawned world would answer in its parent's place. */
	pmpi.Comm_get_parent(&parent);
	if (!patience || parent != MPI_COMM_NULL)
		return MPI_COMM_NULL;

	pmpi.Comm_create_errhandler(board_note_error, &lenient);
	handlers[0] = lenient;
	handlers[1] = lenient;
	swap_error_handlers(handlers);
	if (world.size == 1 || (world.rank ? answer_the_roll(&roll,
							     patience) : call_the_roll(&roll))) {
		pmpi.Comm_dup(MPI_COMM_WORLD, &everyone);
		pmpi.Comm_set_errhandler(everyone, MPI_ERRORS_ARE_FATAL);
		pmpi.Barrier(everyone);
		if (roll.board && world.rank == 0)
			take_down(&roll);
	}
	swap_error_handlers(handlers);
	return everyone;
}
