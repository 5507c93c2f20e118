// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <stdarg.h>
#include <stdio.h>

#include "madeup.h"

int MPI_Init(int *argc, char ***argv)
{
	printf("init, errno %d\n", errno);
	return 0;
}

int MPI_Barrier(short comm)
{
	printf("barrier %d\n", comm);
	return comm + 1;
}

int MPI_Pcontrol(int level, ...)
{
	va_list more;

	va_start(more, level);
	printf("pcontrol %d %s\n", level, va_arg(more, const char *));
	va_end(more);
	return 0;
}

int MPI_Rget_accumulate(int a, int b, int c, int d, int e, int f, int g, int h, int i, int j, int k,
			int l, const char *last)
{
	printf("%d %d %d %d %d %d %d %d %d %d %d %d %s\n", a, b, c, d, e, f, g, h, i, j, k, l, last);
	return 0;
}

int MPI_Finalize(void)
{
	puts("finalize");
	return 0;
}
