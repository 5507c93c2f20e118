/* SPDX-License-Identifier: GPL-2.0 */
#ifndef BENCH_H
#define BENCH_H

#include <stdint.h>

/* CLOCK_MONOTONIC. Under QEMU's -icount a nanosecond is an instruction. */
uint64_t now_ns(void);

/* The same, less, under -icount, the time that the guest was idle and ran no instructions. */
uint64_t busy_ns(void);

/* An empty function compiled with -pg, for uftrace. */
void traced_call(void);

#endif
