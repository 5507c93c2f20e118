// SPDX-License-Identifier: GPL-2.0
/*
 * Every way to move data, on three ranks. It adds each message that it sends to transfers.log, as
 * "message FROM TO TAG BYTES" in ranks of the world, and each one-sided transfer likewise; a
 * launcher would mix the ranks' lines on standard output. No two messages of one sender have the
 * same size, so a wrong match shows.
 */
#include <assert.h>
#include <pthread.h>
#include <stdio.h>
#include <unistd.h>

#include <mpi.h>

/* To poll without a pause for a rank that has no CPU would fill the trace's ring. */
#define POLL_US	200

#define WORLD	MPI_COMM_WORLD
#define ROOM	4096
#define MANY	100
#define THREADS	2

static FILE *announced;
static int rank, next, previous;
static char out[ROOM], in[MANY][ROOM];

/* Announce a message to the world's rank @to, and return its size. */
static int size_for(int to, int tag)
{
	static int last;
	int bytes = __atomic_add_fetch(&last, 1, __ATOMIC_RELAXED);

	fprintf(announced, "message %d %d %d %d\n", rank, to, tag, bytes);
	return bytes;
}

static void send_next(int tag)
{
	MPI_Bsend(out, size_for(next, tag), MPI_BYTE, next, tag, WORLD);
}

static void post(int count, MPI_Request *requests, int tag)
{
	for (int i = 0; i < count; i++)
		MPI_Irecv(in[i], ROOM, MPI_BYTE, MPI_ANY_SOURCE, tag, WORLD, &requests[i]);
	for (int i = 0; i < count; i++)
		send_next(tag);
}

static void blocking(void)
{
	MPI_Request request;
	MPI_Status status;

	send_next(1);
	MPI_Recv(in, ROOM, MPI_BYTE, previous, 1, WORLD, MPI_STATUS_IGNORE);
	send_next(2);
	MPI_Recv(in, ROOM, MPI_BYTE, MPI_ANY_SOURCE, MPI_ANY_TAG, WORLD, &status);
	assert(status.MPI_SOURCE == previous && status.MPI_TAG == 2);

	MPI_Irecv(in, ROOM, MPI_BYTE, previous, 3, WORLD, &request);
	MPI_Ssend(out, size_for(next, 3), MPI_BYTE, next, 3, WORLD);
	MPI_Wait(&request, &status);
	assert(status.MPI_SOURCE == previous);

	MPI_Sendrecv(out, size_for(next, 4), MPI_BYTE, next, 4, in, ROOM, MPI_BYTE, previous, 4, WORLD,
		     MPI_STATUS_IGNORE);
	fprintf(announced, "message %d %d 5 %zu\n", rank, next, 300 * sizeof(int));
	MPI_Sendrecv_replace(in, 300, MPI_INT, next, 5, previous, 5, WORLD, MPI_STATUS_IGNORE);
#if MPI_VERSION >= 4
	MPI_Bsend_c(out, size_for(next, 6), MPI_BYTE, next, 6, WORLD);
	MPI_Recv_c(in, ROOM, MPI_BYTE, previous, 6, WORLD, MPI_STATUS_IGNORE);
#endif
}

static void completions(void)
{
	MPI_Request requests[MANY];
	int done, index, indices[3];

	post(2, requests, 10);
	MPI_Wait(&requests[1], MPI_STATUS_IGNORE);
	for (done = 0; !done; usleep(POLL_US))
		MPI_Test(&requests[0], &done, MPI_STATUS_IGNORE);

	post(MANY, requests, 11);
	MPI_Waitall(MANY, requests, MPI_STATUSES_IGNORE);
	post(3, requests, 12);
	for (done = 0; !done; usleep(POLL_US))
		MPI_Testall(3, requests, &done, MPI_STATUSES_IGNORE);

	post(3, requests, 13);
	for (index = 0; index != MPI_UNDEFINED; )
		MPI_Waitany(3, requests, &index, MPI_STATUS_IGNORE);
	post(3, requests, 14);
	for (done = 0; !done || index != MPI_UNDEFINED; usleep(POLL_US))
		MPI_Testany(3, requests, &index, &done, MPI_STATUS_IGNORE);

	post(3, requests, 15);
	for (done = 0; done != MPI_UNDEFINED; )
		MPI_Waitsome(3, requests, &done, indices, MPI_STATUSES_IGNORE);
	post(3, requests, 16);
	for (done = 0; done != MPI_UNDEFINED; usleep(POLL_US))
		MPI_Testsome(3, requests, &done, indices, MPI_STATUSES_IGNORE);
}

static void persistent(void)
{
	MPI_Request requests[2];

	MPI_Recv_init(in, ROOM, MPI_BYTE, MPI_ANY_SOURCE, 20, WORLD, &requests[0]);
	MPI_Send_init(out, 200, MPI_DOUBLE, next, 20, WORLD, &requests[1]);
	MPI_Startall(2, requests);
	MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
	MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);	/* Inactive: nothing arrives. */
	MPI_Start(&requests[0]);
	MPI_Start(&requests[1]);
	for (int i = 0; i < 2; i++) {
		MPI_Wait(&requests[i], MPI_STATUS_IGNORE);
		MPI_Request_free(&requests[i]);
		fprintf(announced, "message %d %d 20 %zu\n", rank, next, 200 * sizeof(double));
	}
}

static void matched_probes(void)
{
	MPI_Message first, second;
	MPI_Request request;

	send_next(30);
	send_next(30);
	MPI_Mprobe(MPI_ANY_SOURCE, 30, WORLD, &first, MPI_STATUS_IGNORE);
	for (int found = 0; !found; usleep(POLL_US))
		MPI_Improbe(previous, 30, WORLD, &found, &second, MPI_STATUS_IGNORE);
	MPI_Imrecv(in, ROOM, MPI_BYTE, &second, &request);
	MPI_Wait(&request, MPI_STATUS_IGNORE);
	MPI_Mrecv(in, ROOM, MPI_BYTE, &first, MPI_STATUS_IGNORE);
}

static void no_messages(void)
{
	MPI_Request request;
	MPI_Comm lenient;

	MPI_Send(out, 1, MPI_BYTE, MPI_PROC_NULL, 40, WORLD);
	MPI_Recv(in, 1, MPI_BYTE, MPI_PROC_NULL, 40, WORLD, MPI_STATUS_IGNORE);
	MPI_Irecv(in, 1, MPI_BYTE, MPI_PROC_NULL, 40, WORLD, &request);
	MPI_Wait(&request, MPI_STATUS_IGNORE);

	MPI_Irecv(in, 1, MPI_BYTE, previous, 41, WORLD, &request);
	MPI_Cancel(&request);
	MPI_Wait(&request, MPI_STATUS_IGNORE);

	MPI_Comm_dup(WORLD, &lenient);
	MPI_Comm_set_errhandler(lenient, MPI_ERRORS_RETURN);
	assert(MPI_Send(out, 1, MPI_DATATYPE_NULL, next, 42, lenient) != MPI_SUCCESS);
	assert(MPI_Send(out, 1, MPI_BYTE, 99, 42, lenient) != MPI_SUCCESS);
	MPI_Comm_free(&lenient);
}

/* One tag on several communicators, received in the opposite order. */
static void communicators(void)
{
	MPI_Comm comms[4];
	MPI_Request request;

	MPI_Comm_dup(WORLD, &comms[0]);
	MPI_Comm_idup(WORLD, &comms[1], &request);
	MPI_Wait(&request, MPI_STATUS_IGNORE);
	MPI_Comm_split(WORLD, 0, rank, &comms[2]);
	MPI_Comm_split(WORLD, 0, -rank, &comms[3]);
	for (int i = 0; i < 4; i++)
		MPI_Bsend(out, size_for(next, 50), MPI_BYTE, i == 3 ? 2 - next : next, 50, comms[i]);
	for (int i = 3; i >= 0; i--) {
		MPI_Irecv(in, ROOM, MPI_BYTE, MPI_ANY_SOURCE, 50, comms[i], &request);
		if (i == 3)
			MPI_Comm_free(&comms[i]);
		MPI_Wait(&request, MPI_STATUS_IGNORE);
	}
}

/* Between rank 0 and the ranks 1 and 2. */
static void intercommunicator(void)
{
	MPI_Comm side, inter;

	MPI_Comm_split(WORLD, rank > 0, rank, &side);
	MPI_Intercomm_create(side, 0, WORLD, !rank, 60, &inter);
	if (rank == 0)
		MPI_Send(out, size_for(2, 61), MPI_BYTE, 1, 61, inter);
	if (rank == 2)
		MPI_Recv(in, ROOM, MPI_BYTE, 0, 61, inter, MPI_STATUS_IGNORE);
	MPI_Barrier(inter);
	MPI_Barrier(side);
}

static void *converse(void *tag)
{
	MPI_Request requests[2];
	char buffer[ROOM];

	for (int i = 0; i < 10; i++) {
		MPI_Irecv(buffer, ROOM, MPI_BYTE, previous, (long)tag, WORLD, &requests[0]);
		MPI_Isend(out, size_for(next, (long)tag), MPI_BYTE, next, (long)tag, WORLD,
			  &requests[1]);
		MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
	}
	return NULL;
}

static void threads(void)
{
	pthread_t ids[THREADS];

	for (long i = 0; i < THREADS; i++)
		pthread_create(&ids[i], NULL, converse, (void *)(70 + i));
	for (int i = 0; i < THREADS; i++)
		pthread_join(ids[i], NULL);
}

static void one_sided(void)
{
	static const int put_bytes[] = { 8, 16, 20, 4 }, get_bytes[] = { 12, 20, 2, 4 };
	int *base, values[8] = {}, results[8];
	MPI_Comm reversed;
	MPI_Win window;
	int target = 2 - next;

	MPI_Comm_split(WORLD, 0, -rank, &reversed);
	MPI_Win_allocate(ROOM, 64, MPI_INFO_NULL, reversed, &base, &window);
	MPI_Win_fence(0, window);
	MPI_Put(values, 2, MPI_INT, target, 0, 2, MPI_INT, window);
	MPI_Get(in[0], 3, MPI_INT, target, 1, 3, MPI_INT, window);
	MPI_Accumulate(values, 4, MPI_INT, target, 2, 4, MPI_INT, MPI_SUM, window);
	MPI_Get_accumulate(values, 5, MPI_INT, results, 5, MPI_INT, target, 3, 5, MPI_INT, MPI_SUM,
			   window);
	MPI_Fetch_and_op(NULL, &results[6], MPI_SHORT, target, 4, MPI_NO_OP, window);
	MPI_Compare_and_swap(values, &values[1], &results[7], MPI_INT, target, 5, window);
	MPI_Win_fence(0, window);
	MPI_Win_free(&window);
	for (int i = 0; i < 4; i++)
		fprintf(announced, "put %d %d 0 %d\nget %d %d 0 %d\n", rank, next, put_bytes[i],
			rank, next, get_bytes[i]);
}

static void files(void)
{
	MPI_File file;
	int got;

	MPI_File_open(WORLD, "transfers.data", MPI_MODE_CREATE | MPI_MODE_RDWR, MPI_INFO_NULL, &file);
	MPI_File_write_at_all(file, rank * sizeof(int), &rank, 1, MPI_INT, MPI_STATUS_IGNORE);
	MPI_File_read_at_all(file, rank * sizeof(int), &got, 1, MPI_INT, MPI_STATUS_IGNORE);
	MPI_File_close(&file);
	assert(got == rank);
}

int main(void)
{
	static char buffered[1 << 20];
	int level;

	announced = fopen("transfers.log", "a");
	setvbuf(announced, NULL, _IOLBF, 0);
	MPI_Init_thread(NULL, NULL, MPI_THREAD_MULTIPLE, &level);
	MPI_Comm_rank(WORLD, &rank);
	MPI_Buffer_attach(buffered, sizeof(buffered));
	next = (rank + 1) % 3;
	previous = (rank + 2) % 3;

	blocking();
	completions();
	persistent();
	matched_probes();
	no_messages();
	communicators();
	intercommunicator();
	threads();
	one_sided();
	files();
	return MPI_Finalize();
}
