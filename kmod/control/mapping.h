/* SPDX-License-Identifier: GPL-2.0 */
/* A thread's mappings of its own container and control page. */
#ifndef KTAU_MAPPING_H
#define KTAU_MAPPING_H

#include "watch/watch.h"

int ktau_mapping_make(struct ktau_watch *watch, struct vm_area_struct *vma);

#endif /* KTAU_MAPPING_H */
