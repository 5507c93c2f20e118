/* SPDX-License-Identifier: MIT */
/* The program's MPI library, whether it was linked or came with a plug-in as it does in Python. */
#ifndef KTAU_MPI_LIBRARY_H
#define KTAU_MPI_LIBRARY_H

#include "libc/objects.h"

/* Find the @library that defines @name, in any scope and without running any of its code. */
bool library_defining(const char *name, struct dl_phdr_info *library);

/*
 * The definition of @name that code at @caller would have reached without libktau-mpi, or NULL.
 * The library that has it stays loaded from then on.
 */
void *library_next(const char *name, const void *caller);

/* Take as the program's MPI the @library to which @caller's call of @name belongs. */
bool library_choose(const char *name, const void *caller, struct dl_phdr_info *library);

/* That MPI, or something in front of it other than libktau-mpi, defines @name. */
bool library_has(const char *name);

/* What @name would be to code that was linked with that MPI, or NULL. */
void *library_import(const char *name);

#endif /* KTAU_MPI_LIBRARY_H */
