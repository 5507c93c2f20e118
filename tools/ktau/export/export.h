/* SPDX-License-Identifier: MIT */
/* The formats of ktau export, and what they share. */
#ifndef KTAU_EXPORT_H
#define KTAU_EXPORT_H

#include "export/output.h"
#include "reader/profile.h"
#include "reader/timeline.h"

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

/* The next step, with progress on a terminal. */
const struct rd_step *export_next(const struct export *e, struct rd_timeline *timeline);

/* Of more series than this, a timeline shows only those that occur. */
#define EXPORT_FEW_SERIES	32

/* "vfs_write", "INCL_vfs_write" or "NUM_vfs_write", for g_free(). */
char *export_series_name(const struct rd_series *series);
/* The value of @row that stands for @series. */
uint64_t export_series_value(const struct rd_series *series, const struct rd_row *row);

/* Safe for a terminal, and with the ASCII characters of @special as \xNN too. For g_free(). */
char *export_escape(const char *bytes, const char *special);

#endif /* KTAU_EXPORT_H */
