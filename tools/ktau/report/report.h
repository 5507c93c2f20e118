/* SPDX-License-Identifier: MIT */
#ifndef KTAU_REPORT_H
#define KTAU_REPORT_H

#include <stdio.h>

/*
 * Prints the default text report of the run in @directory to @out. Errors and warnings go to
 * standard error. Returns an exit status.
 */
int report_run(FILE *out, const char *directory);

#endif /* KTAU_REPORT_H */
