// SPDX-License-Identifier: MIT
/*
 * Functions of libc that leave functions, or unload them, without calling the hooks. dlopen() is
 * not wrapped, because it searches the paths of whoever calls it.
 */
#include <dlfcn.h>

#include "wrap/functions/functions.h"

static void *next_function(void **cache, const char *symbol)
{
	if (!uatomic_read(cache))
		uatomic_set(cache, dlsym(RTLD_NEXT, symbol));
	return uatomic_read(cache);
}

WRAP_EXPORT int dlclose(void *handle)
{
	static void *cache;
	int (*next)(void *handle) = next_function(&cache, "dlclose");
	int result;

	if (!(ktau_status() & KTAU_STATUS_RECORDS))
		return next(handle);

	ktau_fn_unload_begin();
	result = next(handle);
	ktau_fn_unload_end();
	return result;
}

#ifdef __x86_64__
/* glibc keeps it in the seventh word, combined with the thread's pointer guard and rotated. */
static uintptr_t target_sp(const uintptr_t *env)
{
	uintptr_t guard;

	__asm__("mov %%fs:0x30, %0" : "=r"(guard));
	return (env[6] >> 17 | env[6] << 47) ^ guard;
}

/* The constructor is there since jumps are made from signal handlers, where dlsym() is unsafe. */
#define WRAP_JUMP(function)								\
	static void *next_##function;							\
	__attribute__((constructor)) static void find_##function(void)			\
	{										\
		next_function(&next_##function, #function);				\
	}										\
	WRAP_EXPORT void wrap_##function(void *env, int value) __asm__(#function);	\
	void wrap_##function(void *env, int value)					\
	{										\
		void (*next)(void *env, int value) = next_function(&next_##function, #function); \
											\
		ktau_fn_jump(target_sp(env));						\
		next(env, value);							\
	}

WRAP_JUMP(longjmp)
WRAP_JUMP(_longjmp)
WRAP_JUMP(siglongjmp)
WRAP_JUMP(__longjmp_chk)
#endif
