/* SPDX-License-Identifier: MIT */
/*
 * libktau-mpi: makes each call a region, and passes it on.
 *
 * It stands in for both MPI_X and PMPI_X, and measures only the outermost of nested calls. Fortran
 * bindings and other wrappers end in one of the two, so each call is seen once, in any order of
 * loading.
 */
#ifndef KTAU_MPI_DISPATCH_H
#define KTAU_MPI_DISPATCH_H

#include <stdio.h>

#include "base/atomic.h"
#include "wrap/mpi/call.h"

#define MPI_NAME_MAX	64

#pragma GCC visibility push(hidden)

extern struct mpi_hooks mpi_hooks;
extern WRAP_TLS bool mpi_inside;

/* All rows of calls.tbl. */
extern struct mpi_call *const mpi_calls[];
extern const size_t mpi_nr_calls;

/* Find where a call goes on, and at its first use name its region. False if it is not wrapped. */
__attribute__((cold)) bool mpi_prepare(struct mpi_invocation *in, enum mpi_layer layer,
				       const void *caller);

/* Make it look as if libktau-mpi had no wrappers for the calls that the program's MPI lacks. */
void mpi_unexport_absent(void);

/* mpi_proceed(), out of line. */
mpi_handler mpi_pass;

#pragma GCC visibility pop

static inline void mpi_name(char name[MPI_NAME_MAX], const struct mpi_call *call,
			    enum mpi_layer layer)
{
	snprintf(name, MPI_NAME_MAX, "%s%s", layer == LAYER_PMPI ? "P" : "", call->name);
}

/*
 * Each wrapper has its own copy, in which every branch always goes one way. After a wait the
 * processor's history is that of MPI's polling loop, and cannot tell a send from a receive.
 */
static inline __attribute__((always_inline)) int
mpi_dispatch(struct mpi_invocation *in, enum mpi_layer layer, enum mpi_role role, bool waits)
{
	struct mpi_call *call = in->call;
	int result;

	in->next = load_acquire(&call->next[layer]);
	if ((!in->next && !mpi_prepare(in, layer, __builtin_return_address(0))) ||
	    caa_unlikely(mpi_inside))
		return mpi_pass(in);

	mpi_inside = true;
	ktau_enter(call->region);
	result = (mpi_hooks.handlers[role] ?: mpi_pass)(in);
	if (waits && role != ROLE_BARRIER && role != ROLE_COLLECTIVE)
		mpi_hooks.leave_waited(call->region);
	else
		ktau_leave(call->region);
	mpi_inside = false;
	return result;
}

#endif /* KTAU_MPI_DISPATCH_H */
