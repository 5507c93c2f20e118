// SPDX-License-Identifier: MIT
/*
 * Measures clocks against rank 0's: down a binomial tree of nodes, then of each node's ranks.
 *
 * A child asks its parent for the time. The answer was read between the question and its return,
 * which bounds the offset from both sides whatever the network did. The error is what the
 * tightest bounds leave open, plus the parent's own.
 */
#include <sched.h>
#include <stdlib.h>
#include <sys/param.h>

#include "backend.h"
#include "format/job.h"

#define MAX_QUESTIONS	64
#define MIN_QUESTIONS	8
#define ENOUGH_NS	50000000
/* While they are being compared, two clocks drift by at most one nanosecond in this many. */
#define NS_PER_DRIFT_NS		5000
#define SPINS		256

enum tag {
	TAG_QUESTION,
	TAG_ANSWER,
	TAG_DONE,
};

struct answer {
	uint64_t now_ns;
	uint64_t kernel;		/* its clock is the module's */
	struct rec_offset offset;	/* the parent's own */
};

static uint64_t has_kernel_clock(void)
{
	return ktau_status() & KTAU_STATUS_KERNEL;
}

/* Returns the tag. The peer may need this very CPU in order to send. */
static int receive(void *buffer, int bytes, int peer, MPI_Comm comm)
{
	MPI_Request request;
	MPI_Status status;
	int done = 0;

	pmpi.Irecv(buffer, bytes, MPI_BYTE, peer, MPI_ANY_TAG, comm, &request);
	for (unsigned int spins = 0; !done; spins++) {
		if (spins >= SPINS)
			sched_yield();
		pmpi.Test(&request, &done, &status);
	}
	return status.MPI_TAG;
}

static void serve(MPI_Comm comm, int child, const struct rec_offset *offset)
{
	struct answer answer = { .kernel = has_kernel_clock(), .offset = *offset };

	while (receive(NULL, 0, child, comm) == TAG_QUESTION) {
		answer.now_ns = ktau_now();
		pmpi.Send(&answer, sizeof(answer), MPI_BYTE, child, TAG_ANSWER, comm);
	}
}

static struct rec_offset ask(MPI_Comm comm, int parent, bool same_node)
{
	int64_t low = INT64_MIN / 2, high = INT64_MAX / 2;
	uint64_t first_ns = 0, asked_ns, now_ns = 0;
	struct answer answer;

	for (int i = 0; i < MIN_QUESTIONS || (i < MAX_QUESTIONS && now_ns - first_ns < ENOUGH_NS);
	     i++) {
		int64_t drift;

		asked_ns = ktau_now();
		pmpi.Send(NULL, 0, MPI_BYTE, parent, TAG_QUESTION, comm);
		receive(&answer, sizeof(answer), parent, comm);
		drift = i ? (ktau_now() - now_ns) / NS_PER_DRIFT_NS + 1 : 0;
		now_ns = ktau_now();
		first_ns = first_ns ?: now_ns;
		low = MAX(low - drift, (int64_t)(answer.now_ns - now_ns));
		high = MIN(high + drift, (int64_t)(answer.now_ns - asked_ns));
	}
	pmpi.Send(NULL, 0, MPI_BYTE, parent, TAG_DONE, comm);

	/* The module has one clock for its node; without it each process keeps its own time. */
	if (same_node && answer.kernel && has_kernel_clock() && low <= 0 && high >= 0)
		return answer.offset;
	return (struct rec_offset){
		.time_ns = now_ns,
		.offset_ns = answer.offset.offset_ns + low + (high - low) / 2,
		.error_ns = answer.offset.error_ns + (llabs(high - low) + 1) / 2 +
			    (answer.offset.error_ns ? answer.now_ns - answer.offset.time_ns : 0) /
			    NS_PER_DRIFT_NS,
	};
}

/* Pass on the @offset of the first rank of @comm, which it then frees. */
static void propagate(MPI_Comm comm, struct rec_offset *offset, bool same_node)
{
	int rank, size;

	pmpi.Comm_rank(comm, &rank);
	pmpi.Comm_size(comm, &size);
	for (long known = 1; known < size; known *= 2) {
		if (rank < known && rank + known < size)
			serve(comm, rank + known, offset);
		else if (rank >= known && rank < 2 * known)
			*offset = ask(comm, rank - known, same_node);
	}
	pmpi.Comm_free(&comm);
}

void offsets_measure(MPI_Comm everyone)
{
	struct rec_offset offset = {};
	MPI_Comm node, leaders;
	int place;

	ktau_own_begin();
	pmpi.Comm_split_type(everyone, MPI_COMM_TYPE_SHARED, world.rank, MPI_INFO_NULL, &node);
	pmpi.Comm_rank(node, &place);
	pmpi.Comm_split(everyone, place ? MPI_UNDEFINED : 0, world.rank, &leaders);
	offset.time_ns = ktau_now();
	if (leaders != MPI_COMM_NULL)
		propagate(leaders, &offset, false);
	propagate(node, &offset, true);
	ktau_blob(REC_BLOB_OFFSET, &offset, sizeof(offset), 0);
	ktau_own_end();
}
