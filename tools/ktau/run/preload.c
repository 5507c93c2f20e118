// SPDX-License-Identifier: MIT
/* Finding KTAU's libraries, and having a program load them. */
#include <stdlib.h>
#include <string.h>

#include "run.h"
#include "util/util.h"

/* The compiler's name for its directory of libraries, on systems that have one. */
#ifndef MULTIARCH
#define MULTIARCH ""
#endif

static void prepend(const char *variable, const char *item)
{
	const char *old = g_getenv(variable);
	g_autofree char *both = g_strjoin(":", item, old && *old ? old : NULL, NULL);

	g_setenv(variable, both, true);
}

/* Relative to this program, so that an installed tree can be moved. */
char *find_library(const char *file)
{
	static const char *const places[] = { "lib", "lib64", "lib/" MULTIARCH };
	g_autofree char *self = g_file_read_link("/proc/self/exe", NULL);
	g_autofree char *prefix = self ? g_canonicalize_filename("../..", self) : NULL;

	for (size_t i = 0; prefix && i < G_N_ELEMENTS(places); i++) {
		char *path = g_build_filename(prefix, places[i], file, NULL);

		if (g_file_test(path, G_FILE_TEST_IS_REGULAR))
			return path;
		g_free(path);
	}
	return NULL;
}

int preload_library(const char *file)
{
	g_autofree char *path = find_library(file);
	g_autofree char *directory = path ? g_path_get_dirname(path) : NULL;

	if (!path)
		return tool_error("%s is not installed beside this program; preload it with LD_PRELOAD",
				  file);
	if (strpbrk(path, ":;"))
		return tool_error("cannot preload %s: the loader splits it at : and ; so move KTAU",
				  path);

	/* The loader also splits LD_PRELOAD at spaces, but not its search path. */
	if (strchr(path, ' '))
		prepend("LD_LIBRARY_PATH", directory);
	prepend("LD_PRELOAD", strchr(path, ' ') ? file : path);

	/* Else a program built with AddressSanitizer would refuse to start. */
	prepend("ASAN_OPTIONS", "verify_asan_link_order=0");
	return 0;
}
