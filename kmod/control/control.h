/* SPDX-License-Identifier: GPL-2.0 */
/* What user space calls. */
#ifndef KTAU_CONTROL_H
#define KTAU_CONTROL_H

#include "watch/watch.h"

/* device.c: /dev/ktau */
int ktau_device_init(void);
void ktau_device_exit(void);

/* mapping.c: a thread's mappings of its own container and control page. */
int ktau_mapping_make(struct ktau_watch *watch, struct vm_area_struct *vma);

/* query.c: KTAU_IOC_EVENTS: the names of events. */
/* @watch is the file's, or NULL. */
int ktau_query(const struct ktau_watch *watch, struct ktau_events *req);

/* KTAU_EVENT_*, under ktau_mutex. */
u32 ktau_query_flags(struct ktau_symbol *symbol, bool privileged);

/* netlink.c: the control plane, on generic netlink. */
int ktau_netlink_init(void);
void ktau_netlink_exit(void);

#endif /* KTAU_CONTROL_H */
