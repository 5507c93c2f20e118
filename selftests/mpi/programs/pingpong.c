// SPDX-License-Identifier: GPL-2.0
/*
 * usage: pingpong BATCHES ROUNDS [PAUSE-MS]
 *
 * Two ranks pass 8 bytes to and fro; one passes them to itself, if its MPI buffers them as Open MPI
 * does. Batches take turns with those that call MPI's library past any wrapper. Prints the one-way
 * latency in the median batch of each kind, as "cost NS" and "plain NS".
 */
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include <mpi.h>

struct kind {
	const char *name;
	typeof(MPI_Send) *send;
	typeof(MPI_Recv) *recv;
	double *costs;
};

static int rank, size;

static int ascending(const void *left, const void *right)
{
	const double *a = left, *b = right;

	return (*a > *b) - (*a < *b);
}

static double batch(const struct kind *kind, int rounds)
{
	double start = MPI_Wtime(), ball = 0;
	int peer = (rank + 1) % size;

	for (int i = 0; i < 2 * rounds; i++) {
		if (i % size == rank)
			kind->send(&ball, 1, MPI_DOUBLE, peer, 0, MPI_COMM_WORLD);
		if (i % size == peer)
			kind->recv(&ball, 1, MPI_DOUBLE, peer, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
	}
	return (MPI_Wtime() - start) * 1e9 / (2 * rounds);
}

static void *unwrapped(const char *name)
{
	Dl_info library;

	dladdr(dlsym(RTLD_DEFAULT, "PMPI_Comm_rank"), &library);
	return dlsym(dlopen(library.dli_fname, RTLD_LAZY), name);
}

int main(int argc, char **argv)
{
	int batches = atoi(argv[1]);
	struct kind kinds[] = {
		{ "cost", MPI_Send, MPI_Recv, calloc(batches, sizeof(double)) },
		{ "plain", unwrapped("PMPI_Send"), unwrapped("PMPI_Recv"),
		  calloc(batches, sizeof(double)) },
	};

	MPI_Init(NULL, NULL);
	MPI_Comm_rank(MPI_COMM_WORLD, &rank);
	MPI_Comm_size(MPI_COMM_WORLD, &size);
	for (int i = 0; i < 2 * batches; i++) {
		kinds[i % 2].costs[i / 2] = batch(&kinds[i % 2], atoi(argv[2]));
		if (argc > 3)
			usleep(1000 * atoi(argv[3]));
	}
	for (int i = 0; i < 2; i++) {
		qsort(kinds[i].costs, batches, sizeof(double), ascending);
		if (rank == 0)
			printf("%s %.1f\n", kinds[i].name, kinds[i].costs[batches / 2]);
		free(kinds[i].costs);
	}
	return MPI_Finalize();
}
