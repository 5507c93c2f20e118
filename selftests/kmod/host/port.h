/* SPDX-License-Identifier: GPL-2.0 */
/* What kmod/core/port.h takes from the kernel, for a test with one thread and a made-up clock. */
#ifndef SELFTESTS_PORT_H
#define SELFTESTS_PORT_H

#include <assert.h>
#include <errno.h>
#include <linux/types.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

typedef __u8 u8;
typedef __u16 u16;
typedef __u32 u32;
typedef __u64 u64;

#define U8_MAX		UINT8_MAX
#define U16_MAX		UINT16_MAX
#define U32_MAX		UINT32_MAX
#define U64_MAX		UINT64_MAX
#define GOLDEN_RATIO_64	0x9e3779b97f4a7c15ULL

#define __rcu
#define __packed	__attribute__((packed))
#define __aligned(n)	__attribute__((aligned(n)))
#define noinline

#define likely(x)			(x)
#define unlikely(x)			(x)
#define READ_ONCE(x)			(x)
#define OPTIMIZER_HIDE_VAR(x)		((void)(x))
/* One thread needs no barrier. */
#define smp_load_acquire(p)		(*(p))
/* Nor here. */
#define smp_store_release(p, value)	(*(p) = (value))
#define raw_smp_processor_id()		3

#define min(a, b)			((a) < (b) ? (a) : (b))
#define max(a, b)			((a) > (b) ? (a) : (b))
#define sizeof_field(type, field)	sizeof(((type *)0)->field)
#ifndef ARRAY_SIZE
#define ARRAY_SIZE(array)		(sizeof(array) / sizeof((array)[0]))
#endif
#define __fls(n)			(63 - __builtin_clzl(n))
#define lower_32_bits(n)		((u32)(n))
#define order_base_2(n)			(32 - __builtin_clz((n) - 1))
#define hash_64(n, bits)		((n) * GOLDEN_RATIO_64 >> (64 - (bits)))
#define PAGE_ALIGN(n)			(((n) + 4095) & ~4095UL)
#define unsafe_memcpy(to, from, n, why)	memcpy(to, from, n)

extern u64 made_up_time;

#define ktau_clock_from_cycles()	made_up_time

#endif /* SELFTESTS_PORT_H */
