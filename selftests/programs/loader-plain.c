// SPDX-License-Identifier: GPL-2.0
/* usage: loader-plain LIBKTAU. Loads the library, uses it in a thread, and unloads it first. */
#include <dlfcn.h>

#include "scenario.h"

static void *library;

static void *use_and_unload(void *unused)
{
	typeof(ktau_region) *find = dlsym(library, "ktau_region");
	typeof(ktau_enter) *begin = dlsym(library, "ktau_enter");
	typeof(ktau_leave) *end = dlsym(library, "ktau_leave");

	begin(find("loaded"));
	end(find("loaded"));
	must(!dlclose(library));
	return NULL;
}

int main(int argc, char **argv)
{
	library = dlopen(argv[1], RTLD_NOW);
	if (!library)
		errx(1, "%s", dlerror());
	in_thread(use_and_unload);
	return 0;
}
