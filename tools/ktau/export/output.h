/* SPDX-License-Identifier: MIT */
/* The files that exports write. */
#ifndef KTAU_EXPORT_OUTPUT_H
#define KTAU_EXPORT_OUTPUT_H

#include <stdbool.h>
#include <stdio.h>

#include <glib.h>

/* A file that takes the place of @path only once it is whole. "-" is standard output. */
struct output {
	FILE *file;
	char *path;
	char *temporary;	/* NULL if @path is written in place, as a pipe is */
};

/* On failure these print an error and return false. */
bool output_open(struct output *output, const char *path);
bool output_open_in(struct output *output, const char *directory, const char *format, ...)
	G_GNUC_PRINTF(3, 4);
/* Unless @keep is true, the file is discarded. */
bool output_close(struct output *output, bool keep);
bool output_directory(const char *path);
/* Warn if @directory has more than @written files that match @glob. */
void output_check_stale(const char *directory, const char *glob, unsigned int written);

#endif /* KTAU_EXPORT_OUTPUT_H */
