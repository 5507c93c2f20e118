/* SPDX-License-Identifier: MIT */
/*
 * Between libktau-mpi and its back ends.
 *
 * libktau-mpi knows no MPI's types, so it can be loaded into anything. Every argument of an MPI
 * call is an integer or a pointer, and has a register or a stack slot to itself: it is passed on
 * as a word. The first call loads the back end that was built for the program's MPI, which reads
 * the words.
 */
#ifndef KTAU_MPI_CALL_H
#define KTAU_MPI_CALL_H

#include <stdbool.h>
#include <stdint.h>

#include <ktau.h>

#include "wrap/wrap.h"

#define MPI_WORDS_MAX	13

typedef uintptr_t mpi_word;
typedef int (*mpi_target)(mpi_word, mpi_word, mpi_word, mpi_word, mpi_word, mpi_word, mpi_word,
			  mpi_word, mpi_word, mpi_word, mpi_word, mpi_word, mpi_word);

/* A role is named for a call. Those that share it have the arguments that matter in its places. */
enum mpi_role {
	ROLE_NONE,
	ROLE_INIT,
	ROLE_FINALIZE,
	ROLE_ABORT,
	ROLE_PCONTROL,
	ROLE_SEND,
	ROLE_RECV,
	ROLE_IRECV,
	ROLE_SENDRECV,
	ROLE_SENDRECV_REPLACE,
	ROLE_MPROBE,
	ROLE_IMPROBE,
	ROLE_MRECV,
	ROLE_IMRECV,
	ROLE_SEND_INIT,
	ROLE_RECV_INIT,
	ROLE_START,
	ROLE_STARTALL,
	ROLE_WAIT,
	ROLE_WAITANY,
	ROLE_WAITALL,
	ROLE_WAITSOME,
	ROLE_TEST,
	ROLE_TESTANY,
	ROLE_TESTALL,
	ROLE_REQUEST_FREE,
	ROLE_BARRIER,		/* a collective that synchronizes; the communicator is last */
	ROLE_COLLECTIVE,	/* one that need not */
	ROLE_NEW_COMM,		/* the new communicator is last */
	ROLE_PUT,
	ROLE_GET,
	ROLE_ACCUMULATE,
	ROLE_GET_ACCUMULATE,
	ROLE_FETCH_AND_OP,
	ROLE_COMPARE_AND_SWAP,
	ROLE_MAX,
};

/* The name by which a call came, and by which it goes on. */
enum mpi_layer {
	LAYER_MPI,
	LAYER_PMPI,
	LAYER_MAX,
};

/*
 * A row of calls.tbl. Any thread fills in the last three members at its first use, without a lock.
 * It releases @next last.
 */
struct mpi_call {
	const char *name;
	uint8_t nr_args;
	bool large;		/* counts are MPI_Count */
	enum mpi_role role;
	ktau_region_t region;
	mpi_target next[LAYER_MAX];
	mpi_target unwrapped[LAYER_MAX];	/* in place of @next, if the MPI is not wrapped */
};

struct mpi_invocation {
	struct mpi_call *call;
	mpi_target next;
	mpi_word args[MPI_WORDS_MAX];	/* anything, past the call's own */
};

/* Make the call, with the arguments as they are now. */
static inline int mpi_proceed(const struct mpi_invocation *in)
{
	const mpi_word *a = in->args;

	return in->next(a[0], a[1], a[2], a[3], a[4], a[5], a[6], a[7], a[8], a[9], a[10], a[11],
			a[12]);
}

/* The same for a call that has at most seven. */
static inline int mpi_proceed_short(const struct mpi_invocation *in)
{
	int (*next)(mpi_word, mpi_word, mpi_word, mpi_word, mpi_word, mpi_word, mpi_word) =
		(void *)in->next;
	const mpi_word *a = in->args;

	return next(a[0], a[1], a[2], a[3], a[4], a[5], a[6]);
}

/* It runs inside the call's region, and proceeds exactly once. */
typedef int mpi_handler(struct mpi_invocation *in);

/* What a back end does with calls. It changes them in MPI_Init() and MPI_Finalize(). */
struct mpi_hooks {
	mpi_handler *handlers[ROLE_MAX];	/* NULL if the call is only a region */
	/* ktau_leave() for a call that may have waited for other ranks, but is no collective. */
	void (*leave_waited)(ktau_region_t region);
};

/* The address of a symbol of the program's MPI, or NULL. */
typedef void *mpi_finder(const char *name);

/* A back end's one export. It keeps @hooks. False if the MPI is not of the kind that it serves. */
WRAP_EXPORT bool ktau_mpi_attach(struct mpi_hooks *hooks, mpi_finder *find);

#endif /* KTAU_MPI_CALL_H */
