/* SPDX-License-Identifier: MIT */
/* How the regions of compiled functions are named in a recording. */
#ifndef KTAU_FORMAT_FUNCTIONS_H
#define KTAU_FORMAT_FUNCTIONS_H

/*
 * A region of this group is named "SYMBOL @BINARY", or "SYMBOL [ORIGIN] @BINARY" if several
 * functions of its program or library have that name. SYMBOL lacks the suffixes with which
 * compilers make a name unique. ORIGIN is "SOURCE", "SOURCE #N" or "#N". BINARY is a hash of the
 * file's build id, or else of its path. Older recordings have no " @BINARY".
 */
#define FN_GROUP		"function"
#define FN_SOURCE_PREFIX	" ["
#define FN_BINARY_PREFIX	" @"
#define FN_BINARY_DIGITS	12

/* This and BINARY are a key of the process's metadata, whose text is the file's path. */
#define FN_BINARY_KEY		"Binary "

/* gfortran names the procedure P of module M "__M_MOD_P". */
#define FN_FORTRAN_PREFIX	"__"
#define FN_FORTRAN_INFIX	"_MOD_"

#endif /* KTAU_FORMAT_FUNCTIONS_H */
