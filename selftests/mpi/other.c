// SPDX-License-Identifier: GPL-2.0
/* Another tool's wrapper, to preload: it adds a line to other.log for each barrier. */
#include <stdio.h>

/* A word holds the communicator of any MPI. */
int MPI_Barrier(long comm);
int PMPI_Barrier(long comm) __attribute__((weak));

int MPI_Barrier(long comm)
{
	FILE *log = fopen("other.log", "a");

	fputs("barrier\n", log);
	fclose(log);
	return PMPI_Barrier(comm);
}
