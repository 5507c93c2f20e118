/* SPDX-License-Identifier: MIT */
/*
 * The classic KTAU API: counters of the calling thread.
 *
 * A function that returns an int gives 0 or a negative errno value. None changes
 * errno. One that cannot make a container or a counter says why on standard error.
 */
#ifndef KTAU_CLASSIC_CONT_DATA_H
#define KTAU_CLASSIC_CONT_DATA_H

#include <linux/ktau/ktau_datatype.h>

#ifdef __cplusplus
extern "C" {
#endif

#pragma GCC visibility push(default)

#define KTAU_SHCTR_TYPE_EXCL	5	/* exclusive time, in ticks of the cycle counter */
#define KTAU_SHCTR_TYPE_INCL	6	/* inclusive time, likewise */
#define KTAU_SHCTR_TYPE_NUM	7	/* completed calls */

typedef struct ktau_classic_container ktau_ushcont;
typedef struct ktau_classic_counter ktau_ush_ctr;

/* @type must be KTAU_TYPE_PROFILE and @self 1; the rest is ignored. NULL on failure. */
ktau_ushcont *ktau_add_container(int type, int self, pid_t *pid, unsigned int nopids,
				 unsigned int *flags, unsigned long size);

/* Free @cont, and those of its counters that were not put. A forked child frees only its copy. */
int ktau_del_container(int type, int self, pid_t *pid, unsigned int nopids, unsigned int *flags,
		       ktau_ushcont *cont);

/*
 * Start counting, from zero, in the calling thread. Each of @syms is a token from
 * "ktau list --tau-symbols" or a function's whole address; they may repeat.
 * @name is for messages.
 */
int ktau_get_counter(ktau_ushcont *cont, const char *name, int nsyms, unsigned long *syms,
		     ktau_ush_ctr **out);

/* Stop counting and free @ctr. A forked child frees only its copy. */
int ktau_put_counter(ktau_ush_ctr *ctr);

/*
 * Store in @values[i] the total of kind @types[i] for symbol i, for the first @n
 * symbols, as one snapshot and with no system call. Errors: -EINVAL, -EPERM from
 * another thread, -ESTALE in a forked child.
 */
int ktau_copy_counter_type(ktau_ush_ctr *ctr, unsigned long long *values, int n, int *types);

/* The same, with one kind for all. */
int ktau_copy_counter_excl(ktau_ush_ctr *ctr, unsigned long long *values, int n);
int ktau_copy_counter_incl(ktau_ush_ctr *ctr, unsigned long long *values, int n);
int ktau_copy_counter_count(ktau_ush_ctr *ctr, unsigned long long *values, int n);

#pragma GCC visibility pop

#ifdef __cplusplus
}
#endif

#endif /* KTAU_CLASSIC_CONT_DATA_H */
