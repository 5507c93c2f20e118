/* SPDX-License-Identifier: MIT */
/* Places where ranks can leave each other short notices, unseen by the program. */
#ifndef KTAU_MPI_BOARD_H
#define KTAU_MPI_BOARD_H

#include "backend.h"

#define BOARD_TEXT_MAX	MPI_MAX_PORT_NAME

struct board {
	bool (*post)(const char *name, const char *text);
	bool (*read)(const char *name, char text[BOARD_TEXT_MAX]);
	void (*remove)(const char *name, const char *text);
};

/* The best first. */
#define NR_BOARDS	2
extern const struct board boards[NR_BOARDS];

/*
 * The error handler that must be in place while a board is used. MPI_ERRORS_RETURN will not do:
 * its value in the standard ABI makes the libmpi_abi.so of Intel MPI 2021.17 abort the job.
 */
void board_note_error(MPI_Comm *comm, int *code, ...);

#endif /* KTAU_MPI_BOARD_H */
