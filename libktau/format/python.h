/* SPDX-License-Identifier: MIT */
/* What a recording holds of a Python program. */
#ifndef KTAU_FORMAT_PYTHON_H
#define KTAU_FORMAT_PYTHON_H

#include <stdint.h>

/*
 * A region of these groups is named "MODULE.QUALIFIED-NAME:LINE", and has that line as its source.
 * The second group is for the standard library and installed packages.
 */
#define PYTHON_GROUP		"python"
#define PYTHON_LIBRARY_GROUP	"python-library"

/* The library whose frames may lie between those of the interpreter. */
#define PYTHON_HOOKS_FILE	"python-hooks.so"

#define REC_BLOB_PYTHON		"python.runtime"

/* Where the variable _PyRuntime is. Its only futexes are those of the GIL. */
struct rec_python {
	uint64_t start;
	uint64_t bytes;
};

#endif /* KTAU_FORMAT_PYTHON_H */
