/* SPDX-License-Identifier: MIT */
/* From symbols to the names that programmers know, and which code is not the program's own. */
#ifndef KTAU_UNWIND_NAMES_H
#define KTAU_UNWIND_NAMES_H

#include <stdbool.h>

/* For g_free(): @symbol without a version, and without the suffix of a compiler's clone. */
char *plain_symbol(const char *symbol);
/* For g_free(): the name of a symbol of C++, Rust or a Fortran module; else NULL. */
char *demangled_symbol(const char *symbol);

bool is_library_module(const char *module);
/* @path is a source file's. */
bool is_library_file(const char *path);
/* @symbol is the mangled form of @function, or NULL. */
bool is_library_function(const char *function, const char *symbol);
bool is_go_library_function(const char *function);
/* Only a guess, for code that is linked statically and has no debug data. */
bool is_reserved_symbol(const char *symbol);

#endif /* KTAU_UNWIND_NAMES_H */
