/* SPDX-License-Identifier: MIT */
/* How the regions of compiled functions are named in a recording. */
#ifndef KTAU_FORMAT_FUNCTIONS_H
#define KTAU_FORMAT_FUNCTIONS_H

/*
 * A region of this group is named "SYMBOL", or "SYMBOL [SOURCE]" if several functions have that
 * name.
 */
#define FN_GROUP		"function"
#define FN_SOURCE_PREFIX	" ["

/* gfortran names the procedure P of module M "__M_MOD_P". */
#define FN_FORTRAN_PREFIX	"__"
#define FN_FORTRAN_INFIX	"_MOD_"

#endif /* KTAU_FORMAT_FUNCTIONS_H */
