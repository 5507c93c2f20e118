/* SPDX-License-Identifier: MIT */
#ifndef KTAU_DEMANGLE_H
#define KTAU_DEMANGLE_H

#include "reader/reader.h"

/* Give the regions of compiled functions the names that their source has. */
void demangle_regions(struct rd_recording *rec);

#endif /* KTAU_DEMANGLE_H */
