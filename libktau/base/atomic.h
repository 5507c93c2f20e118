/* SPDX-License-Identifier: MIT */
/*
 * Atomic operations and barriers. They come from liburcu's headers, and need none of its libraries.
 *
 * cmm_barrier() is enough to order a thread against its own signal handlers, and against the kernel
 * running in that thread. uatomic_read(), uatomic_set(), uatomic_add() and uatomic_or() order
 * nothing between threads. uatomic_xchg(), uatomic_cmpxchg() and uatomic_add_return() are full
 * barriers.
 */
#ifndef KTAU_ATOMIC_H
#define KTAU_ATOMIC_H

#if !__has_include("urcu/uatomic.h")
#error "liburcu's headers are missing. On Debian, run: tools/bootstrap build-deps"
#endif

/* Without this, rcu_dereference() and rcu_assign_pointer() would be calls into liburcu. */
#define URCU_INLINE_SMALL_FUNCTIONS

#include <urcu-pointer.h>
#include <urcu/arch.h>
#include <urcu/compiler.h>
#include <urcu/system.h>
#include <urcu/uatomic.h>

/* liburcu has these only from 0.15 on. A release pairs with the acquires of the same field. */
#define load_acquire(p)		__atomic_load_n((p), __ATOMIC_ACQUIRE)
#define store_release(p, v)	__atomic_store_n((p), (v), __ATOMIC_RELEASE)

#ifdef __has_feature
#if __has_feature(thread_sanitizer) && !defined(__SANITIZE_THREAD__)
#define __SANITIZE_THREAD__ 1
#endif
#endif

/*
 * ThreadSanitizer takes liburcu's volatile accesses for races, and cannot see its assembly code.
 * So it gets the compiler's atomics, with the same ordering.
 */
#ifdef __SANITIZE_THREAD__
#undef uatomic_read
#undef uatomic_set
#undef uatomic_xchg
#undef uatomic_cmpxchg
#undef rcu_dereference
#undef rcu_assign_pointer
#define uatomic_read(p)			__atomic_load_n((p), __ATOMIC_RELAXED)
#define uatomic_set(p, v)		__atomic_store_n((p), (v), __ATOMIC_RELAXED)
#define uatomic_xchg(p, v)		__atomic_exchange_n((p), (v), __ATOMIC_SEQ_CST)
#define uatomic_cmpxchg(p, old, new)	__sync_val_compare_and_swap((p), (old), (new))
#define rcu_dereference(p)		load_acquire(&(p))
#define rcu_assign_pointer(p, v)	store_release(&(p), (v))
#endif

#endif /* KTAU_ATOMIC_H */
