// SPDX-License-Identifier: GPL-2.0
/*
 * usage: load local|global PLUG-IN [ARG...]
 *        load handle LIBRARY
 *
 * A program without MPI that runs the main() of a plug-in, as Python runs mpi4py. With "handle" it
 * starts and ends an MPI through dlsym() instead, as ctypes does.
 */
#include <dlfcn.h>
#include <err.h>
#include <string.h>

static int call(void *handle, const char *name, long first, char **second)
{
	int (*function)(long first, char **second);

	function = dlsym(handle, name);
	if (!function)
		errx(1, "%s", dlerror());
	return function(first, second);
}

int main(int argc, char **argv)
{
	void *handle = dlopen(argv[2], RTLD_NOW | (strcmp(argv[1], "global") ? 0 : RTLD_GLOBAL));

	if (!handle)
		errx(1, "%s", dlerror());
	if (!strcmp(argv[1], "handle"))
		return call(handle, "MPI_Init", 0, NULL) ?: call(handle, "MPI_Finalize", 0, NULL);
	return call(handle, "main", argc - 2, argv + 2);
}
