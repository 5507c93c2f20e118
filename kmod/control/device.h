/* SPDX-License-Identifier: GPL-2.0 */
/* /dev/ktau */
#ifndef KTAU_DEVICE_H
#define KTAU_DEVICE_H

int ktau_device_init(void);
void ktau_device_exit(void);

#endif /* KTAU_DEVICE_H */
