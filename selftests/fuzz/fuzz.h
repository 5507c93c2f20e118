/* SPDX-License-Identifier: GPL-2.0 */
/* What the fuzz targets share. The script "run" lists them. */
#ifndef SELFTESTS_FUZZ_H
#define SELFTESTS_FUZZ_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include <glib.h>

/*
 * Each target defines this, and aborts if a parser breaks an invariant. It runs in an empty
 * directory of its own. A NUL follows the @size bytes, so @data is also a string.
 */
void fuzz_one(const char *data, size_t size);

/* An input that is made of struct rec_chunk starts with this many bytes of choices. */
#define FUZZ_CHOICE_BYTES	8

/* fuzz.c */

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* Make a new file at @path, in place of any that is there. Anyone may run it. */
void fuzz_write_file(const char *path, const void *data, size_t size);

/* Abort unless @text is UTF-8 without control characters, apart from those in @allowed. */
void fuzz_check_text(const char *text, const char *allowed);

/* Abort unless ktau_last_error() is one line that mentions @subject. */
void fuzz_check_error(const char *subject);

/*
 * Call a part of the tool, which may print and may exit(). Returns its result or its exit status.
 * Aborts if it fails without a message, or prints what is not safe for a terminal.
 */
int fuzz_call_tool(int (*function)(void *context), void *context);

/*
 * mock_files.c: a stand-in for /proc, /sys and the kernel's configuration. It also keeps the library
 * from making directories.
 */

/*
 * In @input a form feed, a name and a newline start a file, which lasts until the next form feed.
 * From now on, that is the file of every path that ends in the name.
 */
void mock_files_set(const char *input, size_t size);

/* A copy of the file of @path, for g_free(); or NULL. @size may be NULL. */
char *mock_file(const char *path, size_t *size);

/* Likewise a descriptor, or -1. */
int mock_file_open(const char *path);

/* wrapper_settings.c: have the wrappers of MPI and GASP read their variables. */
void check_wrapper_settings(void);

/*
 * symbol_values.c: look up every function of the file at @path, and abort if one is not found.
 * Returns a uint64_t address within each function and variable, but no more than @most.
 */
GArray *symbol_values(const char *path, unsigned int most);

#endif /* SELFTESTS_FUZZ_H */
