// SPDX-License-Identifier: MIT
/*
 * Transfers that begin in one call and end in another. A send is recorded when it starts, and a
 * receive when it is found complete: only then are a wildcard's source and tag known.
 */
#include <stdlib.h>

#include "pending.h"

#define FEW_REQUESTS	16

/* A lookup gets slower once a rank has had several times this many handles at once. */
#define REQUEST_BUCKETS	16384
#define PROBED_BUCKETS	1024

/* These are set in MPI_Init(), and pending.h says who owns their entries. */
static struct pending_table *requests, *probed;

void requests_start(void)
{
	/* liburcu reads the number of CPUs from /sys, which is not the program's I/O. */
	ktau_own_begin();
	requests = pending_table_new(REQUEST_BUCKETS);
	probed = pending_table_new(PROBED_BUCKETS);
	ktau_own_end();
}

/* If the call succeeded, keep @transfer under the request in its last argument. */
static int keep(const struct mpi_invocation *in, int result, enum pending_kind kind,
		struct transfer transfer)
{
	struct pending entry = { .kind = kind, .transfer = transfer };

	if (result == MPI_SUCCESS && transfer.channel.group) {
		entry.handle = (mpi_word)*LAST_ARG(MPI_Request *);
		pending_put(requests, &entry);
	}
	return result;
}

/* Receives from nobody may all have one handle, and MPICH gives them no valid status. */
static int post(struct mpi_invocation *in, enum pending_kind kind)
{
	int result = mpi_proceed(in);

	if (result != MPI_SUCCESS || ARG(int, 3) == MPI_PROC_NULL)
		return result;
	return keep(in, result, kind, transfer_of_receive(ARG(MPI_Comm, 5)));
}

int handle_irecv(struct mpi_invocation *in)
{
	return post(in, PENDING_RECEIVE);
}

int handle_recv_init(struct mpi_invocation *in)
{
	return post(in, PENDING_PERSISTENT_RECEIVE);
}

int handle_send_init(struct mpi_invocation *in)
{
	int result = mpi_proceed(in);

	if (result != MPI_SUCCESS)
		return result;
	return keep(in, result, PENDING_PERSISTENT_SEND, transfer_of_send(in));
}

static int start(struct mpi_invocation *in, int count, const MPI_Request *handles)
{
	int result = mpi_proceed(in);

	for (int i = 0; result == MPI_SUCCESS && i < count; i++) {
		struct pending entry = pending_get(requests, (mpi_word)handles[i]);

		if (entry.kind == PENDING_PERSISTENT_SEND) {
			transfer_sent(&entry.transfer);
		} else if (entry.kind == PENDING_PERSISTENT_RECEIVE) {
			entry.transfer.order = transfer_next_order();
			pending_put(requests, &entry);
		}
	}
	return result;
}

int handle_start(struct mpi_invocation *in)
{
	return start(in, 1, ARG(MPI_Request *, 0));
}

int handle_startall(struct mpi_invocation *in)
{
	return start(in, ARG(int, 0), ARG(MPI_Request *, 1));
}

int handle_request_free(struct mpi_invocation *in)
{
	const MPI_Request *handle = ARG(MPI_Request *, 0);
	struct pending entry = pending_get(requests, handle ? (mpi_word)*handle : 0);

	if (entry.kind == PENDING_RECEIVE)
		ktau_lose("mpi_messages", 1);
	pending_drop(&entry);
	return mpi_proceed(in);
}

/* Matched probes: the message is taken from the queue here, and received later. */

static void keep_probed(MPI_Comm comm, MPI_Message message)
{
	struct pending entry = {
		.handle = (mpi_word)message,
		.kind = PENDING_RECEIVE,
		.transfer = transfer_of_receive(comm),
	};

	if (message != MPI_MESSAGE_NO_PROC)
		pending_put(probed, &entry);
}

static struct transfer take_probed(const MPI_Message *message)
{
	struct pending entry = pending_get(probed, message ? (mpi_word)*message : 0);

	pending_drop(&entry);
	return entry.kind == PENDING_NONE ? (struct transfer){} : entry.transfer;
}

int handle_mprobe(struct mpi_invocation *in)
{
	int result = mpi_proceed(in);

	if (result == MPI_SUCCESS)
		keep_probed(ARG(MPI_Comm, 2), *ARG(MPI_Message *, 3));
	return result;
}

int handle_improbe(struct mpi_invocation *in)
{
	int result = mpi_proceed(in);

	if (result == MPI_SUCCESS && *ARG(int *, 3))
		keep_probed(ARG(MPI_Comm, 2), *ARG(MPI_Message *, 4));
	return result;
}

int handle_mrecv(struct mpi_invocation *in)
{
	struct transfer receive = take_probed(ARG(MPI_Message *, 3));

	return transfer_await(in, &receive);
}

int handle_imrecv(struct mpi_invocation *in)
{
	struct transfer receive = take_probed(ARG(MPI_Message *, 3));

	return keep(in, mpi_proceed(in), PENDING_RECEIVE, receive);
}

/* The arguments of a wait or test. Its statuses come last. */
struct completion {
	int count;
	const MPI_Request *handles;
	bool one_status;	/* rather than @count */
	const int *flag;	/* out: whether any is done; NULL if the call waits */
	const int *nr_done;	/* out: NULL if there is one for each status */
	const int *indices;	/* out: of the request of each status; NULL if they are in order */
};

static bool is_receive(const struct pending *entry)
{
	return entry->kind == PENDING_RECEIVE || entry->kind == PENDING_PERSISTENT_RECEIVE;
}

static void finish(struct pending *entry, const MPI_Status *status)
{
	int cancelled;

	if (!is_receive(entry))
		return;
	pmpi.Test_cancelled(status, &cancelled);
	if (!cancelled)
		transfer_complete(&entry->transfer, status);
	if (entry->kind == PENDING_RECEIVE)
		pending_drop(entry);
}

/* MPI_UNDEFINED, as an index or a count, is negative. */
static void finish_done(const struct completion *c, struct pending *entries,
			const MPI_Status *statuses)
{
	int nr_done = c->one_status ? 1 : c->count;

	if (c->flag && !*c->flag)
		return;
	if (c->nr_done)
		nr_done = *c->nr_done;
	for (int i = 0; i < nr_done; i++) {
		int index = c->indices ? c->indices[i] : i;

		if (index >= 0)
			finish(&entries[index], &statuses[i]);
	}
}

/* After an error, all that can be trusted is which requests are gone. */
static void abandon_freed(const struct completion *c, const struct pending *entries)
{
	for (int i = 0; i < c->count; i++) {
		if (entries[i].kind == PENDING_RECEIVE && c->handles[i] == MPI_REQUEST_NULL) {
			pending_drop(&entries[i]);
			ktau_lose("mpi_messages", 1);
		}
	}
}

/* Entries are copied first: once MPI frees a request, another thread may be given its handle. */
static int observe(struct mpi_invocation *in, const struct completion *c, struct pending *entries,
		   MPI_Status *statuses)
{
	bool receives = false;
	int result;

	for (int i = 0; i < c->count; i++) {
		entries[i] = pending_get(requests, (mpi_word)c->handles[i]);
		receives |= is_receive(&entries[i]);
	}
	if (!receives)
		return mpi_proceed(in);

	transfer_supply_status(in, statuses);
	result = mpi_proceed(in);
	if (result == MPI_SUCCESS)
		finish_done(c, entries, LAST_ARG(MPI_Status *));
	else
		abandon_freed(c, entries);
	return result;
}

static int observe_many(struct mpi_invocation *in, const struct completion *c)
{
	struct pending *entries = malloc(c->count * (sizeof(*entries) + sizeof(MPI_Status)));
	int result;

	if (!entries) {
		ktau_lose("mpi_messages", c->count);
		return mpi_proceed(in);
	}
	result = observe(in, c, entries, (MPI_Status *)(entries + c->count));
	free(entries);
	return result;
}

static int complete(struct mpi_invocation *in, struct completion c)
{
	struct pending entries[FEW_REQUESTS];
	MPI_Status statuses[FEW_REQUESTS];

	if (!c.handles)
		return mpi_proceed(in);
	return c.count > FEW_REQUESTS ? observe_many(in, &c) : observe(in, &c, entries, statuses);
}

static struct completion of_one(const struct mpi_invocation *in, const int *flag)
{
	return (struct completion){ .count = 1, .handles = ARG(MPI_Request *, 0), .flag = flag };
}

static struct completion of_all(const struct mpi_invocation *in, const int *flag)
{
	return (struct completion){
		.count = ARG(int, 0),
		.handles = ARG(MPI_Request *, 1),
		.flag = flag,
	};
}

static struct completion of_any(const struct mpi_invocation *in, const int *flag)
{
	struct completion c = of_all(in, flag);

	c.one_status = true;
	c.indices = ARG(int *, 2);
	return c;
}

int handle_wait(struct mpi_invocation *in)
{
	return complete(in, of_one(in, NULL));
}

int handle_test(struct mpi_invocation *in)
{
	return complete(in, of_one(in, ARG(int *, 1)));
}

int handle_waitall(struct mpi_invocation *in)
{
	return complete(in, of_all(in, NULL));
}

int handle_testall(struct mpi_invocation *in)
{
	return complete(in, of_all(in, ARG(int *, 2)));
}

int handle_waitany(struct mpi_invocation *in)
{
	return complete(in, of_any(in, NULL));
}

int handle_testany(struct mpi_invocation *in)
{
	return complete(in, of_any(in, ARG(int *, 3)));
}

int handle_waitsome(struct mpi_invocation *in)
{
	struct completion c = of_all(in, NULL);

	c.nr_done = ARG(int *, 2);
	c.indices = ARG(int *, 3);
	return complete(in, c);
}
