/* SPDX-License-Identifier: MIT */
/*
 * An export of several files, which other tools read as one by listing their directory. It is made
 * in a staging directory. The files of an earlier export then move aside, and the new ones move in.
 * So a directory never holds a mixture of two runs, and an export that fails changes nothing.
 */
#ifndef KTAU_EXPORT_FILESET_H
#define KTAU_EXPORT_FILESET_H

#include <stdbool.h>
#include <stdint.h>

/* Which files belong together, besides those whose names the new export takes. */
struct fileset {
	const char *name;		/* earlier ones go to earlier-NAME.N */
	const char *files;		/* a regular expression for their relative paths */
	const char *subdirectories;	/* a glob for those to look in, or NULL */
};

extern const struct fileset fileset_profiles, fileset_traces, fileset_thread_traces;
/* A trace under a name of the user's choice. */
extern const struct fileset fileset_named_trace;

/* Make a staging directory in @directory. Returns NULL after printing an error. */
char *fileset_stage(const char *directory);
/* Remove and free @stage, which must be the latest. */
void fileset_unstage(char *stage);

/*
 * Move all that is in @from, which may be NULL, to @directory. Returns false after printing an
 * error. @own may be NULL. Otherwise it gets the fingerprint of the result, and files that have
 * the fingerprint which it held before are an older export of the same run, and are not kept.
 */
bool fileset_publish(const struct fileset *set, const char *from, const char *directory,
		     uint64_t *own);

/* A number that changes when a file of @set in @directory does. It is 0 if there is none. */
uint64_t fileset_fingerprint(const struct fileset *set, const char *directory);

#endif /* KTAU_EXPORT_FILESET_H */
