/* SPDX-License-Identifier: MIT */
/* How the regions of Python's functions are named in a recording. */
#ifndef KTAU_FORMAT_PYTHON_H
#define KTAU_FORMAT_PYTHON_H

/*
 * A region of these groups is named "MODULE.QUALIFIED-NAME:LINE", and has that line as its source.
 * The second group is for the standard library and installed packages.
 */
#define PYTHON_GROUP		"python"
#define PYTHON_LIBRARY_GROUP	"python-library"

/* The library whose frames may lie between those of the interpreter. */
#define PYTHON_HOOKS_FILE	"python-hooks.so"

#endif /* KTAU_FORMAT_PYTHON_H */
