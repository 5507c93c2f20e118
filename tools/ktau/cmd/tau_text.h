/* SPDX-License-Identifier: MIT */
#ifndef KTAU_TAU_FILES_H
#define KTAU_TAU_FILES_H

#include <stdbool.h>

/*
 * Write the files that TAU's variables ask for, if any, from the recording that @paths name. If
 * @careful, files that were written since its start are kept: the program may hold TAU itself.
 * Returns an exit status.
 */
int tau_files_write(char *const *paths, bool careful);

#endif /* KTAU_TAU_FILES_H */
