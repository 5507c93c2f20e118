/* SPDX-License-Identifier: GPL-2.0 */
/* The places from which ftrace can call. */
#ifndef KTAU_FTRACE_FILTER_H
#define KTAU_FTRACE_FILTER_H

#include <linux/types.h>

unsigned long *ktau_ftrace_call_sites(size_t *count);

#endif /* KTAU_FTRACE_FILTER_H */
