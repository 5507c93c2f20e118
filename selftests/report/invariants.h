/* SPDX-License-Identifier: GPL-2.0 */
#ifndef SELFTESTS_INVARIANTS_H
#define SELFTESTS_INVARIANTS_H

#include "reader/profile.h"

/* Read all of @rec, and abort unless it keeps the promises that hold whatever the files say. */
void check_recording(struct rd_recording *rec);

#endif /* SELFTESTS_INVARIANTS_H */
