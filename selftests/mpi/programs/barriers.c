// SPDX-License-Identifier: GPL-2.0
/*
 * usage: barriers [thread|switch]
 *
 * Rank 0 first takes any message that there is, which must be the one from rank 1. Three barriers
 * follow; with "switch", profiling is off for the second. barriers.F90 does the same without it.
 */
#include <assert.h>
#include <string.h>

#include <mpi.h>

int main(int argc, char **argv)
{
	int rank, level, word = 42;

	if (argc > 1)
		MPI_Init_thread(NULL, NULL, MPI_THREAD_FUNNELED, &level);
	else
		MPI_Init(NULL, NULL);
	MPI_Comm_rank(MPI_COMM_WORLD, &rank);
	if (rank == 0) {
		word = 0;
		MPI_Recv(&word, 1, MPI_INT, MPI_ANY_SOURCE, MPI_ANY_TAG, MPI_COMM_WORLD,
			 MPI_STATUS_IGNORE);
	} else if (rank == 1) {
		MPI_Send(&word, 1, MPI_INT, 0, 7, MPI_COMM_WORLD);
	}
	assert(word == 42);
	for (int i = 0; i < 3; i++) {
		if (argc > 1 && !strcmp(argv[1], "switch"))
			MPI_Pcontrol(i != 1);
		MPI_Barrier(MPI_COMM_WORLD);
	}
	return MPI_Finalize();
}
