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

#include "call.h"

#pragma GCC visibility push(hidden)

extern struct mpi_hooks mpi_hooks;
extern __thread bool mpi_inside FAST_TLS;

/* At a call's first use: name its region, and find where it goes on. */
__attribute__((cold)) mpi_target mpi_prepare(struct mpi_call *call, enum mpi_layer layer);

/* mpi_proceed(), out of line. */
mpi_handler mpi_pass;

#pragma GCC visibility pop

/*
 * Each wrapper has its own copy, in which every branch always goes one way. After a wait the
 * processor's history is that of MPI's polling loop, and cannot tell a send from a receive.
 */
static inline __attribute__((always_inline)) int
mpi_dispatch(struct mpi_invocation *in, enum mpi_layer layer, enum mpi_role role, bool waits)
{
	struct mpi_call *call = in->call;
	int result;

	in->next = __atomic_load_n(&call->next[layer], __ATOMIC_ACQUIRE) ?: mpi_prepare(call, layer);
	if (__builtin_expect(mpi_inside, 0))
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
