/* SPDX-License-Identifier: MIT */
/*
 * The list of the recordings that have ended. It is kept in a file without a name, so the daemon's
 * memory does not grow with its runs.
 */
#ifndef KTAU_ENDED_H
#define KTAU_ENDED_H

#include <stdbool.h>
#include <sys/types.h>

#include "writer/writer.h"

/* What the daemon tells of a recording. */
struct listing {
	char *run;
	char *path;
	char *program;
	pid_t pid;
	struct rec_loss lost[REC_WRITER_CAUSES];	/* those in use come first */
};

struct ended {
	const char *directory;	/* where the file is made */
	int fd;			/* -1 while the list is empty */
	off_t size;
};

/* Returns false, and leaves the list as it was, if the file cannot be written. */
bool ended_add(struct ended *ended, const struct listing *listing);

/* The listing lasts for the call. */
typedef void ended_visitor(const struct listing *listing, void *context);

/* Visit the listings in the order in which they were added. */
void ended_for_each(const struct ended *ended, ended_visitor *visit, void *context);

/* Forget those whose files are gone, and return the bytes of the others' files. */
uint64_t ended_recount(struct ended *ended);

void ended_clear(struct ended *ended);

#endif /* KTAU_ENDED_H */
