// SPDX-License-Identifier: MIT
/* A back end's entry, and the start and end of the job. */
#include "arrivals.h"
#include "backend.h"

struct world world;

static struct mpi_hooks *hooks;
static const struct mpi_hooks idle, running;

static int copy_nothing(MPI_Comm comm, int key, void *state, void *old, void *copy, int *copied)
{
	*copied = 0;
	return MPI_SUCCESS;
}

/*
 * MPI_Finalize() deletes the attributes of MPI_COMM_SELF, the oldest last. To wait for other ranks
 * any earlier could keep the program's own callbacks from answering them.
 */
static int sync_clocks_at_finalize(MPI_Comm self, int key, void *value, void *state)
{
	MPI_Comm *everyone = value;

	pmpi.Barrier(*everyone);
	offsets_measure(*everyone);
	pmpi.Comm_free(everyone);
	return MPI_SUCCESS;
}

static void sync_clocks(void)
{
	static MPI_Comm everyone;
	int key;

	ktau_own_begin();
	everyone = rendezvous();
	ktau_own_end();
	if (everyone == MPI_COMM_NULL)
		return;

	offsets_measure(everyone);
	pmpi.Comm_create_keyval(copy_nothing, sync_clocks_at_finalize, &key, NULL);
	pmpi.Comm_set_attr(MPI_COMM_SELF, key, &everyone);
	pmpi.Barrier(everyone);
}

static int handle_init(struct mpi_invocation *in)
{
	int result = mpi_proceed(in);
	int level;

	if (result != MPI_SUCCESS)
		return result;

	pmpi.Comm_rank(MPI_COMM_WORLD, &world.rank);
	pmpi.Comm_size(MPI_COMM_WORLD, &world.size);
	pmpi.Query_thread(&level);
	world.threaded = level == MPI_THREAD_MULTIPLE;
	ktau_set_rank(world.rank);
	sync_clocks();
	arrivals_start(world.size);
	groups_start();
	transfers_start();
	requests_start();
	*hooks = running;
	return result;
}

static void arrive(const struct mpi_invocation *in, MPI_Comm comm, bool synchronizes)
{
	const struct group *group = channel_of_comm(comm).group;

	if (group && group->rank_set)
		arrivals_collective(group->rank_set, in->call->name, synchronizes);
	else
		arrivals_waited();
}

static int handle_finalize(struct mpi_invocation *in)
{
	arrive(in, MPI_COMM_WORLD, true);
	arrivals_save();
	*hooks = idle;
	return mpi_proceed(in);
}

static int handle_abort(struct mpi_invocation *in)
{
	arrivals_save();
	ktau_flush();
	return mpi_proceed(in);
}

/* The three levels to which the standard gives a meaning. */
static int handle_pcontrol(struct mpi_invocation *in)
{
	int level = ARG(int, 0);

	if (level == 0 || level == 1) {
		ktau_control(level);
	} else if (level == 2) {
		arrivals_save();
		ktau_flush();
	}
	return mpi_proceed(in);
}

static int handle_collective(struct mpi_invocation *in)
{
	int result = mpi_proceed(in);

	if (result == MPI_SUCCESS)
		arrive(in, LAST_ARG(MPI_Comm), in->call->role == ROLE_BARRIER);
	return result;
}

/* Members agree on the order in which they make communicators, not in which they first use them. */
static int handle_new_comm(struct mpi_invocation *in)
{
	int result = mpi_proceed(in);

	if (result == MPI_SUCCESS)
		channel_of_comm(*LAST_ARG(MPI_Comm *));
	return result;
}

static const struct mpi_hooks running = { .leave_waited = arrivals_leave, .handlers = {
	[ROLE_FINALIZE] = handle_finalize,
	[ROLE_ABORT] = handle_abort,
	[ROLE_PCONTROL] = handle_pcontrol,
	[ROLE_SEND] = handle_send,
	[ROLE_RECV] = handle_recv,
	[ROLE_IRECV] = handle_irecv,
	[ROLE_SENDRECV] = handle_sendrecv,
	[ROLE_SENDRECV_REPLACE] = handle_sendrecv_replace,
	[ROLE_MPROBE] = handle_mprobe,
	[ROLE_IMPROBE] = handle_improbe,
	[ROLE_MRECV] = handle_mrecv,
	[ROLE_IMRECV] = handle_imrecv,
	[ROLE_SEND_INIT] = handle_send_init,
	[ROLE_RECV_INIT] = handle_recv_init,
	[ROLE_START] = handle_start,
	[ROLE_STARTALL] = handle_startall,
	[ROLE_WAIT] = handle_wait,
	[ROLE_WAITANY] = handle_waitany,
	[ROLE_WAITALL] = handle_waitall,
	[ROLE_WAITSOME] = handle_waitsome,
	[ROLE_TEST] = handle_test,
	[ROLE_TESTANY] = handle_testany,
	[ROLE_TESTALL] = handle_testall,
	[ROLE_REQUEST_FREE] = handle_request_free,
	[ROLE_BARRIER] = handle_collective,
	[ROLE_COLLECTIVE] = handle_collective,
	[ROLE_NEW_COMM] = handle_new_comm,
	[ROLE_PUT] = handle_one_sided,
	[ROLE_GET] = handle_one_sided,
	[ROLE_ACCUMULATE] = handle_one_sided,
	[ROLE_GET_ACCUMULATE] = handle_one_sided,
	[ROLE_FETCH_AND_OP] = handle_one_sided,
	[ROLE_COMPARE_AND_SWAP] = handle_one_sided,
} };

/* Outside MPI_Init() and MPI_Finalize(), calls are only regions. */
static const struct mpi_hooks idle = {
	.leave_waited = ktau_leave,
	.handlers[ROLE_INIT] = handle_init,
};

bool ktau_mpi_attach(struct mpi_hooks *front, mpi_finder *find)
{
	if (!imports_find(find))
		return false;
	hooks = front;
	*hooks = idle;
	return true;
}
