/* SPDX-License-Identifier: MIT */
/*
 * The classic KTAU API: whole profiles of the measured threads that the caller may read.
 *
 * Errors are negative errno values, and errno is kept. @type must be
 * KTAU_TYPE_PROFILE; @tol and @flags are ignored. With @self not 0 a call means the
 * calling thread; else the @nopids threads in @pid, or all if @nopids is 0.
 */
#ifndef KTAU_CLASSIC_PROC_DATA_H
#define KTAU_CLASSIC_PROC_DATA_H

#include <linux/ktau/ktau_datatype.h>

#ifdef __cplusplus
extern "C" {
#endif

#pragma GCC visibility push(default)

/*
 * The bytes that read_data() needs now, and @ratio times as much again for what
 * comes in between; a negative @ratio picks 1. Always above 0 on success.
 */
long read_size(int type, int self, pid_t *pid, unsigned int nopids, unsigned long tol,
	       unsigned int *flags, float ratio);

/* Fill @buf with a packed form. Returns the bytes used, or -ENOSPC. */
long read_data(int type, int self, pid_t *pid, unsigned int nopids, char *buf,
	       unsigned long size, unsigned long tol, unsigned int *flags);

/*
 * Turn what read_data() gave into an array sorted by pid, and return its length.
 * @size may be more than was used. free() each ent_lst, and then the array.
 */
long unpack_bindata(int type, char *buf, unsigned long size, ktau_output **out);

/* Add @n profiles up in @out, whose ent_lst has room for @max_entries. Returns 0 or -ENOSPC. */
int aggr_many_profiles(const ktau_output *in, unsigned int n, unsigned int max_entries,
		       ktau_output *out);

/*
 * What each thread of @stop has gained since @start, as an array like that of
 * unpack_bindata(). Returns its length.
 */
int ktau_diff_profiles(ktau_output *start, int nstart, ktau_output *stop, int nstop,
		       ktau_output **out);

#pragma GCC visibility pop

#ifdef __cplusplus
}
#endif

#endif /* KTAU_CLASSIC_PROC_DATA_H */
