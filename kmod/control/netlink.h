/* SPDX-License-Identifier: GPL-2.0 */
/* The control plane, on generic netlink. */
#ifndef KTAU_NETLINK_H
#define KTAU_NETLINK_H

int ktau_netlink_init(void);
void ktau_netlink_exit(void);

#endif /* KTAU_NETLINK_H */
