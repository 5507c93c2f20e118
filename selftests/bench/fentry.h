/* SPDX-License-Identifier: GPL-2.0 */
#ifndef FENTRY_H
#define FENTRY_H

#include <linux/types.h>

/* The one element of the array that the BPF programs share with user space. */
struct fentry_counter {
	__u64 start_ns;
	__u64 calls;
	__u64 total_ns;
};

#endif
