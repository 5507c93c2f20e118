/* SPDX-License-Identifier: MIT */
/* Where glibc has put a thread's stack. pthread_getattr_np() would allocate, and take a lock. */
#ifndef KTAU_LIBC_STACK_H
#define KTAU_LIBC_STACK_H

#include <pthread.h>
#include <stdbool.h>
#include <stdint.h>

/* No version of glibc has a smaller thread descriptor. */
#define LIBC_DESCRIPTOR_BYTES	1792

/* Near the top of the main thread's stack. */
extern void *__libc_stack_end;

/*
 * The stack of the calling thread, unless that is the main one. A thread's descriptor lies at the
 * top of its stack, and holds the stack's address followed by its size. Their place differs between
 * versions, but no other two words describe memory that ends just above the descriptor.
 */
__attribute__((no_sanitize("address", "thread")))
static inline bool libc_thread_stack(uintptr_t *low, uintptr_t *high)
{
	const uintptr_t self = pthread_self(), *words = (const uintptr_t *)self, slack = 64 << 10;

	for (size_t i = 0; i + 1 < LIBC_DESCRIPTOR_BYTES / sizeof(*words); i++) {
		if (words[i] >= slack && words[i] < self && words[i + 1] >= 16 << 10 &&
		    words[i] + words[i + 1] - self - LIBC_DESCRIPTOR_BYTES < slack) {
			*low = words[i];
			*high = self;
			return true;
		}
	}
	return false;
}

#endif /* KTAU_LIBC_STACK_H */
