/* SPDX-License-Identifier: MIT */
/* The formats of ktau export, and what they share. */
#ifndef KTAU_EXPORT_H
#define KTAU_EXPORT_H

#include <stdio.h>

#include "recording/read/profile.h"
#include "recording/read/timeline.h"

struct export {
	struct rd_recording *rec;
	const char *path;	/* of the output */
	FILE *out;		/* open, for a format that is one file */
	bool merge;		/* tau-trace: into one file */
	int callpath;		/* tau-profile: timers in a path; 0 for no paths */
};

/* Each returns an exit status, and has said why if that is not 0. */
int export_perfetto(const struct export *e);
int export_folded(const struct export *e);
int export_csv(const struct export *e);
int export_tau_trace(const struct export *e);
int export_tau_profile(const struct export *e);
int export_otf2(const struct export *e);

/* A file that takes the place of @path only once it is whole. "-" is standard output. */
struct output {
	FILE *file;
	char *path;
	char *temporary;	/* NULL if @path is written in place, as a pipe is */
};

/* These say what went wrong, and return false. */
bool output_open(struct output *output, const char *path);
bool output_open_in(struct output *output, const char *directory, const char *format, ...)
	G_GNUC_PRINTF(3, 4);
/* Without @keep, it is thrown away. */
bool output_close(struct output *output, bool keep);
bool output_directory(const char *path);
/* Warn if @directory has more than @written files that match @glob. */
void output_check_strays(const char *directory, const char *glob, unsigned int written);

/* The next step, with progress on a terminal. */
const struct rd_step *export_next(const struct export *e, struct rd_timeline *timeline);

/* "vfs_write", "INCL_vfs_write" or "NUM_vfs_write", for g_free(). */
char *export_series_name(const struct rd_series *series);
/* The value of @row that stands for @series. */
uint64_t export_series_value(const struct rd_series *series, const struct rd_row *row);

/* Safe for a terminal, and with the ASCII characters of @special as \xNN too. For g_free(). */
char *export_escape(const char *bytes, const char *special);

#endif /* KTAU_EXPORT_H */
