// SPDX-License-Identifier: GPL-2.0
/* In a build without libFuzzer, this gives a target the files that are named, each once. */
#include <stdio.h>

#include "fuzz.h"

int main(int argc, char **argv)
{
	g_autofree char *start = g_get_current_dir();

	for (int i = 1; i < argc; i++) {
		g_autofree char *path = g_canonicalize_filename(argv[i], start), *data = NULL;
		size_t size;

		if (!g_file_get_contents(path, &data, &size, NULL))
			g_error("cannot read %s", path);
		fprintf(stderr, "Running: %s\n", argv[i]);
		LLVMFuzzerTestOneInput((const uint8_t *)data, size);
	}
	return 0;
}
