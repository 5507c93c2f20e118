// SPDX-License-Identifier: GPL-2.0
/* Another tool's wrapper, to preload: it says "other saw a barrier" for each. */
#include <stdio.h>

/* A word holds the communicator of any MPI. */
int MPI_Barrier(long comm);
int PMPI_Barrier(long comm) __attribute__((weak));

int MPI_Barrier(long comm)
{
	puts("other saw a barrier");
	fflush(stdout);
	return PMPI_Barrier(comm);
}
