/* SPDX-License-Identifier: GPL-2.0 */
#ifndef SELFTESTS_INVARIANTS_H
#define SELFTESTS_INVARIANTS_H

#include "reader/profile.h"

/* Read all of @rec, and abort if it breaks an invariant that must hold for any input. */
void check_recording(struct rd_recording *rec);

#endif /* SELFTESTS_INVARIANTS_H */
