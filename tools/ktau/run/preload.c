// SPDX-License-Identifier: MIT
/* Finding KTAU's libraries, and having a program load them. */
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>

#include "run.h"
#include "settings/preload.h"
#include "util/util.h"
#include "writer/writer.h"

/* The compiler's name for its directory of libraries, on systems that have one. */
#ifndef MULTIARCH
#define MULTIARCH ""
#endif

static struct rec_program note;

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

int preload_library(const char *library, const char *stub)
{
	g_autofree char *file = g_strconcat(KTAU_STUB_PREFIX, stub, ".so", NULL);
	g_autofree char *below = g_build_filename("ktau", file, NULL);
	g_autofree char *real = find_library(library);
	g_autofree char *path = real ? find_library(below) : NULL;
	g_autofree char *directory = path ? g_path_get_dirname(path) : NULL;

	if (!path)
		return tool_error("%s is not installed beside this program; preload it with LD_PRELOAD",
				  real ? below : library);
	if (strpbrk(path, ":;"))
		return tool_error("cannot preload %s: the loader splits it at : and ; so move KTAU",
				  path);

	/* A site may have built the libraries for an older glibc than this tool's. */
	ktau_preload_read_stub(path);

	/* The loader also splits LD_PRELOAD at spaces, but not its search path. */
	if (strchr(path, ' '))
		prepend("LD_LIBRARY_PATH", directory);
	prepend("LD_PRELOAD", strchr(path, ' ') ? file : path);

	/* Else a program built with AddressSanitizer would refuse to start. */
	prepend("ASAN_OPTIONS", "verify_asan_link_order=0");
	return 0;
}

void preload_check(const char *program)
{
	const char *list = g_getenv("LD_PRELOAD");
	g_autofree char *rest = g_strdup(list);

	if (!ktau_preload_has_ours(list))
		return;
	ktau_preload_init();
	note = ktau_preload_note(list, program, ktau_program_inspect(AT_FDCWD, program));
	if (!ktau_preload_strip(rest, list, note.reason))
		return;
	if (*rest)
		g_setenv("LD_PRELOAD", rest, true);
	else
		g_unsetenv("LD_PRELOAD");
}

void preload_write_note(struct rec_writer *writer)
{
	struct rec_blob blob = { .chunk = { .type = REC_BLOB, .id = writer->id }, .type = REC_BLOB_PROGRAM };
	struct rec_builder b;

	if (!note.reason)
		return;
	ktau_build_begin(&b, &blob.chunk, sizeof(blob));
	ktau_build_table(&b, &blob.data, 1);
	ktau_build_rows(&b, &note, sizeof(note));
	ktau_build_end(&b, writer);
}
