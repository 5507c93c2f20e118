/* SPDX-License-Identifier: GPL-2.0 */
/* The library's reader of ELF files. It is apart because the unwinder has types of the same names. */
#ifndef SELFTESTS_SYMBOL_VALUES_H
#define SELFTESTS_SYMBOL_VALUES_H

#include <glib.h>

/*
 * Look up every function of the file at @path, and abort if one is not found. Returns a uint64_t
 * address within each function and variable, but no more than @most.
 */
GArray *symbol_values(const char *path, unsigned int most);

#endif /* SELFTESTS_SYMBOL_VALUES_H */
