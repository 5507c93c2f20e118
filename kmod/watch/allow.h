/* SPDX-License-Identifier: GPL-2.0 */
/* The functions that users without privilege may select. */
#ifndef KTAU_ALLOW_H
#define KTAU_ALLOW_H

#include "probe/symbols.h"

void ktau_allow_init(void);
void ktau_allow_exit(void);

/* Under ktau_mutex. */
int ktau_allow_set(const char *text, size_t length);
const char *ktau_allow_text(void);
bool ktau_allow_has(struct ktau_symbol *symbol);

#endif /* KTAU_ALLOW_H */
