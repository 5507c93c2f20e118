// SPDX-License-Identifier: GPL-2.0
/*
 * load [lazy|now|global|deep|close|keep|PLUGIN]...: load each plug-in in the way named before it,
 * then run all, and print their results. With "close" it is run and unloaded at once, and with
 * "keep" it is only loaded. The first number says whether OpenMP could be found before that.
 */
#include <dlfcn.h>
#include <err.h>
#include <stdio.h>
#include <string.h>

#define MAX_PLUGINS	8

#pragma weak GOMP_barrier
void GOMP_barrier(void);

static void run(void *handle)
{
	printf(" %d", ((int (*)(void))dlsym(handle, "plugin_run"))());
}

int main(int argc, char **argv)
{
	void *handles[MAX_PLUGINS];
	const char *way = "now";
	int count = 0;

	printf("%d", GOMP_barrier || dlsym(RTLD_DEFAULT, "GOMP_parallel") ||
	       dlsym(RTLD_DEFAULT, "omp_set_lock"));
	for (int i = 1; i < argc && count < MAX_PLUGINS; i++) {
		if (!strchr(argv[i], '.')) {
			way = argv[i];
			continue;
		}
		handles[count] = dlopen(argv[i], (strcmp(way, "lazy") ? RTLD_NOW : RTLD_LAZY) |
						 (strcmp(way, "global") ? 0 : RTLD_GLOBAL) |
						 (strcmp(way, "deep") ? 0 : RTLD_DEEPBIND));
		if (!handles[count])
			errx(1, "%s", dlerror());
		if (!strcmp(way, "close")) {
			run(handles[count]);
			dlclose(handles[count]);
		} else if (strcmp(way, "keep")) {
			count++;
		}
	}
	for (int i = 0; i < count; i++)
		run(handles[i]);
	putchar('\n');
	return 0;
}
