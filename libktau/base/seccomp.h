/* SPDX-License-Identifier: MIT */
/*
 * Copies of the program's seccomp filters, against which ktau_may_call() tries each system call of
 * the library. The filter of one thread is taken to hold for all.
 *
 * Any thread may ask at any time. The caller keeps changes from overlapping each other.
 */
#ifndef KTAU_SECCOMP_H
#define KTAU_SECCOMP_H

#include <linux/filter.h>
#include <stdbool.h>
#include <stddef.h>

#define KTAU_FILTERS_VARIABLE	"KTAU_SECCOMP"

/* Whether @filter, which may be invalid, lets this call through. */
bool ktau_filter_allows(const struct sock_fprog *filter, long number, const long *arguments);

/* Obey @filter from now on. The program is about to install it; say next whether it has. */
void ktau_filters_add(const struct sock_fprog *filter);
void ktau_filters_settle(bool installed);

/* From now on, make no system call at all. */
void ktau_filters_refuse_all(void);

/*
 * A new program cannot read the filters that it inherits, so they are passed on in a variable.
 * That holds the number of the filters that are accounted for, and then those that are known.
 */

/* The variable as an entry of the environment. NULL if no filter is known, or "" if too many are. */
const char *ktau_filters_entry(void);

/* Adopt the variable's @text. False if the process has further filters, which are unknown. */
bool ktau_filters_inherit(const char *text);

/*
 * Under an unknown filter a process may only open and read files, as its loader has done. It tells
 * ktau run that it does not record by taking a byte from a FIFO in the run's directory.
 */
void ktau_filters_tally(void);

/* The FIFO's path, from the run's variables. False if there is none, or it does not fit. */
bool ktau_filters_tally_path(char *path, size_t size);

/* Account for all filters that this process has, since it works under them, and set the variable. */
int ktau_filters_export(void);

#endif /* KTAU_SECCOMP_H */
