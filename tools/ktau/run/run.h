/* SPDX-License-Identifier: MIT */
/* ktau run as one rank of a job. */
#ifndef KTAU_RUN_MPI_H
#define KTAU_RUN_MPI_H

#include <stdbool.h>

#include <glib.h>

/* --mpi, and what it does to the program's environment. Returns an exit status. */
extern const GOptionEntry run_mpi_options[];
int run_mpi_prepare(const char *program);

/* Say so if --mpi was given but the recording in @file shows no sign of MPI. */
void run_mpi_check(const char *file);

/* A launcher started this process, so other ranks may be waiting for its program. */
bool run_is_rank(void);
/* This process is rank 0, or no rank at all: it says what all ranks would say alike. */
bool run_is_first(void);

enum run_turn {
	RUN_NOT_LAST,		/* other ranks still record in the run's directory */
	RUN_LAST,
	RUN_LAST_OF_PART,	/* but rank 0 recorded elsewhere, or not at all */
};

/* Count this process among those that record in @directory, before its program starts. */
void run_join(const char *directory);
/* Once its recording is written. Nobody waits, and outside a job each process is the last. */
enum run_turn run_leave(void);

#endif /* KTAU_RUN_MPI_H */
