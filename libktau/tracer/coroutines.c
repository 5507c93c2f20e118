// SPDX-License-Identifier: MIT
/*
 * A C++20 coroutine is suspended by a plain return, which calls nothing. A region that stayed open
 * over it would get the time of whatever the thread did next. The variables that outlast such a
 * return are not on the stack, and that gives their scopes away.
 */
#include "tracer/recorder.h"

/* On arm64, Clang gives the frame pointer as a frame's end. Saved registers lie above it. */
#ifdef __aarch64__
#define FRAME_SLACK	256
#else
#define FRAME_SLACK	0
#endif

/* A sanitizer may have a tag in an address's top byte. */
#define ADDRESS_MASK	(UINTPTR_MAX >> 8)

/* AddressSanitizer moves the variables of ordinary functions off the stack too. */
void *__asan_get_current_fake_stack(void);
void *__asan_addr_is_in_fake_stack(void *stack, void *address, void **begin, void **end);
#pragma weak __asan_get_current_fake_stack
#pragma weak __asan_addr_is_in_fake_stack

static OUT_OF_LINE bool count_scope(uintptr_t variable)
{
	if (__asan_addr_is_in_fake_stack &&
	    __asan_addr_is_in_fake_stack(__asan_get_current_fake_stack(), (void *)variable, NULL, NULL))
		return false;
	if (!(ktau_status() & KTAU_STATUS_OFF))
		ktau_lose("coroutine_scopes", 1);
	return true;
}

int ktau_scope_is_in_coroutine(uintptr_t variable, uintptr_t frame_end)
{
	uintptr_t sp = ktau_stack_address();

	if (caa_likely(((variable - sp) & ADDRESS_MASK) < frame_end + FRAME_SLACK - sp))
		return false;
	return ktau_config.records && count_scope(variable);
}
