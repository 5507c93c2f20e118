// SPDX-License-Identifier: GPL-2.0
/* A program for the MPI of madeup.h. It prints all that a wrapper might change, and exits with 3. */
#include <dlfcn.h>
#include <errno.h>
#include <stdio.h>

#include "madeup.h"

int MPI_Send(void) __attribute__((weak));

int main(int argc, char **argv)
{
	errno = EDOM;
	MPI_Init(&argc, &argv);
	printf("dlerror: %s\n", dlerror() ?: "none");
	printf("MPI_Send: %s\n", MPI_Send ? "bound" : "absent");
	printf("MPI_Recv: %s\n", dlsym(RTLD_DEFAULT, "MPI_Recv") ? "found" : "absent");
	for (short comm = 0; comm < 2; comm++)
		printf("result %d\n", MPI_Barrier(comm));
	MPI_Pcontrol(1, "a label");
	MPI_Rget_accumulate(1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, "thirteen");
	MPI_Finalize();
	return 3;
}
