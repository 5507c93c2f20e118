/* SPDX-License-Identifier: MIT */
/* Putting a copy of a recording's file in a directory of runs: whole, or not at all. */
#ifndef KTAU_DEPOSIT_H
#define KTAU_DEPOSIT_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct deposit {
	char *path;
	char *temporary;
	int fd;
	int error;	/* the first errno */
};

/*
 * Start the file @dir/@run/@name of @bytes. False if it is there already: a recording's files have
 * names of their own and only grow. Otherwise go on to deposit_end(), which tells of any failure.
 */
bool deposit_begin(struct deposit *deposit, const char *dir, const char *run, const char *name,
		   uint64_t bytes);
void deposit_add(struct deposit *deposit, const void *data, size_t bytes);
/* Prints an error, and returns an exit status. */
int deposit_end(struct deposit *deposit);

#endif /* KTAU_DEPOSIT_H */
