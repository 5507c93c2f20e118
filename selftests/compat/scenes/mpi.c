// SPDX-License-Identifier: GPL-2.0
/* Starts MPI and ends it. */
#include <mpi.h>
#include <stddef.h>

int main(void)
{
	MPI_Init(NULL, NULL);
	return MPI_Finalize();
}
