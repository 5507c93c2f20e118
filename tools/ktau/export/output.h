/* SPDX-License-Identifier: MIT */
/* The files that exports write. */
#ifndef KTAU_EXPORT_OUTPUT_H
#define KTAU_EXPORT_OUTPUT_H

#include <stdbool.h>
#include <stdio.h>

#include <glib.h>

#include "util/replace.h"

/* A file that takes the place of @path only once it is whole. "-" is standard output. */
struct output {
	FILE *file;
	char *path;
	struct replacement replacement;
};

/* On failure these print an error and return false. */
bool output_open(struct output *output, const char *path);
bool output_open_in(struct output *output, const char *directory, const char *format, ...)
	G_GNUC_PRINTF(3, 4);
/* Unless @keep is true, the file is discarded. */
bool output_close(struct output *output, bool keep);
bool output_directory(const char *path);

#endif /* KTAU_EXPORT_OUTPUT_H */
