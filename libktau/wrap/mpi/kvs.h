/* SPDX-License-Identifier: MIT */
/* Key-value stores through which ranks can exchange short texts, without MPI messages. */
#ifndef KTAU_MPI_KVS_H
#define KTAU_MPI_KVS_H

#include "backend.h"

#define KVS_VALUE_MAX	MPI_MAX_PORT_NAME

struct kvs {
	bool (*put)(const char *name, const char *text);
	bool (*get)(const char *name, char text[KVS_VALUE_MAX]);
	void (*remove)(const char *name, const char *text);
};

/* The stores, in order of preference. */
#define NR_KVS	2
extern const struct kvs kvs_kinds[NR_KVS];

/*
 * The error handler that must be in place while a store is used. MPI_ERRORS_RETURN will not do: its
 * value in the standard ABI makes the libmpi_abi.so of Intel MPI 2021.17 abort the job.
 */
void kvs_note_error(MPI_Comm *comm, int *code, ...);

#endif /* KTAU_MPI_KVS_H */
