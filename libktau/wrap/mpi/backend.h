/* SPDX-License-Identifier: MIT */
/* What the files of a back end share. They are compiled once for each MPI. */
#ifndef KTAU_MPI_BACKEND_H
#define KTAU_MPI_BACKEND_H

#include "imports.h"

/* Argument @i of the invocation "in". */
#define ARG(type, i)	((type)in->args[i])
#define LAST_ARG(type)	ARG(type, in->call->nr_args - 1)

/* Constant from the end of MPI_Init() to MPI_Finalize(). */
extern struct world {
	int rank;
	int size;
	bool threaded;		/* several threads may call at once */
} world;

/* groups.c: communicators and windows, in terms of MPI_COMM_WORLD. */

/*
 * There is one for each list of ranks, and it is never freed. It is filled in under the lock of
 * groups.c. After that only @nr_comms changes, atomically.
 */
struct group {
	uint64_t key;		/* the same on all members */
	uint64_t peers_key;	/* differs from @key in an intercommunicator */
	uint64_t nr_comms;	/* made with it so far */
	struct rank_set *rank_set;	/* NULL in an intercommunicator */
	int nr_peers;
	int peers[];		/* their ranks in the world, or MPI_UNDEFINED */
};

/* A communicator or a window. */
struct channel {
	const struct group *group;
	uint64_t id;		/* the same on all members */
};

void groups_start(void);
/* Without a group if the handle is null or memory ran out. */
struct channel channel_of_comm(MPI_Comm comm);
struct channel channel_of_window(MPI_Win window);

/* messages.c: blocking and one-sided transfers. */

struct transfer {
	struct channel channel;
	int peer;		/* within the channel */
	int tag;
	uint64_t bytes;
	uint64_t order;		/* of a receive: when it was posted */
};

/* Once MPI is initialized. */
void transfers_start(void);
/* What the arguments of a successful MPI_Send() describe. */
struct transfer transfer_of_send(const struct mpi_invocation *in);
/* A receive that is posted now. */
struct transfer transfer_of_receive(MPI_Comm comm);
uint64_t transfer_next_order(void);
/* Record a send that the current call made. */
void transfer_sent(const struct transfer *send);
/* Fill in a receive from its @status, and record it. */
void transfer_complete(struct transfer *receive, const MPI_Status *status);
/* If the last argument asks for no status, put @own in its place. */
void transfer_supply_status(struct mpi_invocation *in, MPI_Status *own);
/* Proceed with a status as the last argument, and complete @receive if it has a group. */
int transfer_await(struct mpi_invocation *in, struct transfer *receive);

mpi_handler handle_send, handle_recv, handle_sendrecv, handle_sendrecv_replace;
mpi_handler handle_one_sided;

/* requests.c: transfers that begin in one call and end in another. */

/* Call this once MPI is initialized. */
void requests_start(void);

mpi_handler handle_irecv, handle_mprobe, handle_improbe, handle_mrecv, handle_imrecv;
mpi_handler handle_send_init, handle_recv_init, handle_start, handle_startall;
mpi_handler handle_wait, handle_waitany, handle_waitall, handle_waitsome;
mpi_handler handle_test, handle_testany, handle_testall, handle_request_free;

/* rendezvous.c */

/*
 * A copy of MPI_COMM_WORLD if every rank is here to make one, else MPI_COMM_NULL. All ranks that
 * call it get the same answer, and the others notice nothing.
 */
MPI_Comm rendezvous(void);

/* offsets.c */

/* Record how this rank's clock differs from rank 0's. It is collective over @everyone. */
void offsets_measure(MPI_Comm everyone);

#endif /* KTAU_MPI_BACKEND_H */
