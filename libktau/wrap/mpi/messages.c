// SPDX-License-Identifier: MIT
/*
 * Transfers that one call describes in full.
 *
 * Arguments are looked at only once MPI has accepted them, so that a wrong one fails as it would
 * have. What leaves is then stamped with the start of the call.
 */
#include "backend.h"
#include "base/atomic.h"

static bool knows_status;

static uint64_t bytes_of(MPI_Count count, MPI_Datatype type)
{
	MPI_Count size = 0;

	if (count)
		pmpi.Type_size_x(type, &size);
	return (uint64_t)count * size;
}

/* Of the count in argument @i and the type after it. */
static uint64_t bytes_at(const struct mpi_invocation *in, int i)
{
	return bytes_of(in->call->large ? ARG(MPI_Count, i) : ARG(int, i),
			ARG(MPI_Datatype, i + 1));
}

static struct transfer outgoing(const struct mpi_invocation *in, MPI_Comm comm)
{
	return (struct transfer){
		.channel = channel_of_comm(comm),
		.peer = ARG(int, 3),
		.tag = ARG(int, 4),
		.bytes = bytes_at(in, 1),
	};
}

struct transfer transfer_of_send(const struct mpi_invocation *in)
{
	return outgoing(in, ARG(MPI_Comm, 5));
}

uint64_t transfer_next_order(void)
{
	static uint64_t posted;

	return world.threaded ? uatomic_add_return(&posted, 1) : ++posted;
}

struct transfer transfer_of_receive(MPI_Comm comm)
{
	return (struct transfer){ .channel = channel_of_comm(comm), .order = transfer_next_order() };
}

/* MPI_PROC_NULL is negative, as is the source in the status of an inactive request. */
static void record(unsigned int kind, const struct transfer *transfer)
{
	const struct group *group = transfer->channel.group;
	int peer = transfer->peer;

	if (!group || peer < 0 || peer >= group->nr_peers)
		return;
	if (group->peers[peer] == MPI_UNDEFINED)
		ktau_lose("mpi_messages", 1);
	else
		ktau_message_ordered(kind, group->peers[peer], transfer->tag, transfer->channel.id,
				     transfer->bytes, transfer->order);
}

void transfer_sent(const struct transfer *send)
{
	record(KTAU_SEND | KTAU_AT_ENTRY, send);
}

/*
 * The size as Open MPI or MPICH keeps it in the private part of a status. To ask MPI for it takes
 * divisions, which would delay the reply to every message.
 */
static uint64_t private_bytes(const MPI_Status *status)
{
#if defined(OPEN_MPI)
	return status->_ucount;
#elif defined(MPICH_NAME)
	return (uint64_t)((uint32_t)status->count_hi_and_cancelled >> 1) << 32 |
	       (uint32_t)status->count_lo;
#else
	return (uint64_t)((uint32_t)status->MPI_internal[1] >> 1) << 32 |
	       (uint32_t)status->MPI_internal[0];
#endif
}

/* The private part is read only if this MPI is seen to put a size there, all 64 bits of it. */
void transfers_start(void)
{
	const MPI_Count size = 0x123487654321;
	MPI_Status status = {};

	pmpi.Status_set_elements_x(&status, MPI_BYTE, size);
	knows_status = private_bytes(&status) == size;
}

static uint64_t bytes_in(const MPI_Status *status)
{
	MPI_Count bytes = 0;

	if (caa_likely(knows_status))
		return private_bytes(status);
	pmpi.Get_elements_x(status, MPI_BYTE, &bytes);
	return bytes;
}

void transfer_complete(struct transfer *receive, const MPI_Status *status)
{
	receive->peer = status->MPI_SOURCE;
	receive->tag = status->MPI_TAG;
	receive->bytes = bytes_in(status);
	record(KTAU_RECEIVE, receive);
}

/* A message that did not fit has been taken all the same. */
static bool was_taken(int result)
{
	if (result != MPI_SUCCESS)
		pmpi.Error_class(result, &result);
	return result == MPI_SUCCESS || result == MPI_ERR_TRUNCATE;
}

/* MPI_STATUSES_IGNORE has the same value. */
void transfer_supply_status(struct mpi_invocation *in, MPI_Status *own)
{
	if (LAST_ARG(MPI_Status *) == MPI_STATUS_IGNORE)
		in->args[in->call->nr_args - 1] = (mpi_word)own;
}

int transfer_await(struct mpi_invocation *in, struct transfer *receive)
{
	MPI_Status own = {};
	int result;

	transfer_supply_status(in, &own);
	result = mpi_proceed(in);
	if (was_taken(result))
		transfer_complete(receive, LAST_ARG(MPI_Status *));
	return result;
}

int handle_send(struct mpi_invocation *in)
{
	int result = mpi_proceed_short(in);
	struct transfer send;

	if (result == MPI_SUCCESS) {
		send = transfer_of_send(in);
		transfer_sent(&send);
	}
	return result;
}

int handle_recv(struct mpi_invocation *in)
{
	struct transfer receive = transfer_of_receive(ARG(MPI_Comm, 5));

	return transfer_await(in, &receive);
}

static int exchange(struct mpi_invocation *in, MPI_Comm comm)
{
	struct transfer send, receive = transfer_of_receive(comm);
	MPI_Status own = {};
	int result;

	transfer_supply_status(in, &own);
	result = mpi_proceed(in);
	if (was_taken(result)) {
		send = outgoing(in, comm);
		transfer_sent(&send);
		transfer_complete(&receive, LAST_ARG(MPI_Status *));
	}
	return result;
}

int handle_sendrecv(struct mpi_invocation *in)
{
	return exchange(in, ARG(MPI_Comm, 10));
}

int handle_sendrecv_replace(struct mpi_invocation *in)
{
	return exchange(in, ARG(MPI_Comm, 7));
}

/* Which argument of a one-sided call is which; 0 for those that it lacks. */
static const struct access {
	uint8_t window, target;
	uint8_t put, get;	/* a count and its type, or if @single just the type */
	uint8_t op;		/* if MPI_NO_OP is allowed */
	bool single;
} accesses[ROLE_MAX] = {
	[ROLE_PUT] = { .window = 7, .target = 3, .put = 1 },
	[ROLE_GET] = { .window = 7, .target = 3, .get = 1 },
	[ROLE_ACCUMULATE] = { .window = 8, .target = 3, .put = 1 },
	[ROLE_GET_ACCUMULATE] = { .window = 11, .target = 6, .put = 1, .get = 4, .op = 10 },
	[ROLE_FETCH_AND_OP] = {
		.window = 6, .target = 3, .put = 2, .get = 2, .op = 5, .single = true,
	},
	[ROLE_COMPARE_AND_SWAP] = { .window = 6, .target = 4, .put = 3, .get = 3, .single = true },
};

static void record_access(const struct mpi_invocation *in, enum ktau_message_kind kind, int data)
{
	const struct access *access = &accesses[in->call->role];
	struct transfer transfer = {
		.channel = channel_of_window(ARG(MPI_Win, access->window)),
		.peer = ARG(int, access->target),
		.bytes = access->single ? bytes_of(1, ARG(MPI_Datatype, data)) : bytes_at(in, data),
	};

	record(kind | KTAU_AT_ENTRY, &transfer);
}

int handle_one_sided(struct mpi_invocation *in)
{
	const struct access *access = &accesses[in->call->role];
	int result = mpi_proceed(in);

	if (result != MPI_SUCCESS)
		return result;
	if (access->put && (!access->op || ARG(MPI_Op, access->op) != MPI_NO_OP))
		record_access(in, KTAU_PUT, access->put);
	if (access->get)
		record_access(in, KTAU_GET, access->get);
	return result;
}
