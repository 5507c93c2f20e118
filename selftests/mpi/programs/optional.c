// SPDX-License-Identifier: GPL-2.0
/*
 * Rank 1 sends 12 bytes to rank 0, by MPI_Send_c() if the MPI has it, and prints the name of the
 * call. It finds that out as mpi4py does, from a weak reference.
 */
#include <stdio.h>

#include <mpi.h>

int MPI_Send_c(const void *buffer, MPI_Count count, MPI_Datatype type, int peer, int tag,
	       MPI_Comm comm) __attribute__((weak));

int main(void)
{
	int rank, words[3] = {};

	MPI_Init(NULL, NULL);
	MPI_Comm_rank(MPI_COMM_WORLD, &rank);
	if (rank == 0) {
		MPI_Recv(words, 3, MPI_INT, 1, 5, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
	} else if (MPI_Send_c) {
		MPI_Send_c(words, 3, MPI_INT, 0, 5, MPI_COMM_WORLD);
		puts("MPI_Send_c");
	} else {
		MPI_Send(words, 3, MPI_INT, 0, 5, MPI_COMM_WORLD);
		puts("MPI_Send");
	}
	return MPI_Finalize();
}
