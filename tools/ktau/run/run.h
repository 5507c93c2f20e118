/* SPDX-License-Identifier: MIT */
/* What ktau run does for its program, apart from starting it (launch.h) and measuring it. */
#ifndef KTAU_RUN_H
#define KTAU_RUN_H

#include <stdbool.h>

#include <glib.h>

struct rec_writer;

/* run_mpi.c: ktau run as one rank of a job. */

/* --mpi, and what it does to the program's environment. Returns an exit status. */
extern const GOptionEntry run_mpi_options[];
int run_mpi_prepare(const char *program);

/* Count a loss if --mpi was given but the finished recording shows no sign of MPI. */
void run_mpi_check(struct rec_writer *writer);

/* A launcher started this process, so other ranks may be waiting for its program. */
bool run_is_rank(void);
/* Whether this is rank 0 or no rank. Only that process prints notes that all ranks would share. */
bool run_is_first(void);

enum run_finish_order {
	RUN_NOT_LAST,		/* other ranks still record in the run's directory */
	RUN_LAST,
	RUN_LAST_OF_PART,	/* but rank 0 recorded elsewhere, or not at all */
};

/* Count this process among those that record in @directory, before its program starts. */
void run_join(const char *directory);
/* Call this once the recording is written. It never waits. Outside a job it returns RUN_LAST. */
enum run_finish_order run_leave(void);

/* run_openmp.c: --openmp, in the same way. */

extern const GOptionEntry run_openmp_options[];
int run_openmp_prepare(const char *program);
void run_openmp_check(struct rec_writer *writer);

/* inherited_fds.c: the descriptors that ktau run inherited for its program. */

/*
 * Close this process's copies once the program has started. Then, when the program closes a pipe, a
 * socket or a flock()ed file, other processes see that. Standard error stays open.
 */
void inherited_fds_close(void);

/* preload.c */

/* The path of @file in KTAU's library directory, for g_free(); or NULL. */
char *find_library(const char *file);

/* Put @file, one of KTAU's libraries, first in LD_PRELOAD, by its stub. Returns an exit status. */
int preload_library(const char *file, const char *stub);

/* Take KTAU's libraries out again if they would harm @program. Call it after the last of them. */
void preload_check(const char *program);

/* Note in the recording if the program ran unwrapped. */
struct rec_writer;
void preload_write_note(struct rec_writer *writer);

/* instrumented.c: whether to preload libktau for the functions of the file @program. */
bool may_be_instrumented(const char *program);

/* python.c: ktau run --python. */

/* Returns an exit status. */
int python_prepare(void);

/* Count a loss if that was called, but the finished recording shows no sign of Python. */
void python_check(struct rec_writer *writer);

/* wrappers.c: the options of "ktau run" that give regions to a program that has none. */

extern const GOptionEntry wrappers_options[];

/* Set up the environment in which the file @program is to run. Returns an exit status. */
int wrappers_prepare(const char *program);

/* Count a loss if functions were asked for but the finished recording has none. */
void wrappers_check(struct rec_writer *writer);

/* Whether --io was given. */
bool wrappers_io(void);

#endif /* KTAU_RUN_H */
