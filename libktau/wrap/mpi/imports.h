/* SPDX-License-Identifier: MIT */
/*
 * What a back end uses of its MPI.
 *
 * A back end is linked with no MPI, so it serves every library of one ABI and never brings a second
 * one into the program. It calls PMPI_X() as pmpi.X().
 */
#ifndef KTAU_MPI_IMPORTS_H
#define KTAU_MPI_IMPORTS_H

#include <mpi.h>

#include "call.h"

/* Open MPI's constants are the addresses of variables. */
#ifdef OPEN_MPI
#undef OMPI_PREDEFINED_GLOBAL
#define OMPI_PREDEFINED_GLOBAL(type, name)	((type)pmpi.name)
#endif

extern __attribute__((visibility("hidden"))) struct imports {
#define CALL(name)	typeof(PMPI_##name) *(name)
#define VARIABLE(name)	void *(name)
#include "import_list.h"
} pmpi;

/* False if the MPI lacks any of them. */
bool imports_find(mpi_finder *find);

#endif /* KTAU_MPI_IMPORTS_H */
