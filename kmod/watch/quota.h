/* SPDX-License-Identifier: GPL-2.0 */
/* The limits on each user's watches and kernel memory. */
#ifndef KTAU_QUOTA_H
#define KTAU_QUOTA_H

#include "watch.h"

u32 ktau_quota_max_watches(void);
u64 ktau_quota_max_bytes(void);

int ktau_quota_open(struct ktau_watch *watch);
void ktau_quota_close(struct ktau_watch *watch);
int ktau_quota_charge(struct ktau_watch *watch, size_t bytes);
void ktau_quota_force(struct ktau_watch *watch, size_t bytes);
void ktau_quota_refund(struct ktau_watch *watch, size_t bytes);

#endif /* KTAU_QUOTA_H */
