// SPDX-License-Identifier: MIT
/*
 * Functions of libc that leave functions, switch stacks, or load and unload code, without calling
 * the hooks.
 */
#include <dlfcn.h>
#include <ucontext.h>

#include "libc/frameless.h"
#include "libc/libc.h"
#include "tracer/fibers.h"
#include "wrap/functions/functions.h"

static void *next_function(void **cache, const char *symbol)
{
	if (!uatomic_read(cache))
		uatomic_set(cache, libc_next(symbol));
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

/* The constructor is there since jumps are made from signal handlers, where dlsym() is unsafe. */
#define DECLARE_NEXT(function)							\
	static void *next_##function;						\
	__attribute__((constructor)) static void find_##function(void)		\
	{									\
		next_function(&next_##function, #function);			\
	}

#define NEXT(function)	next_function(&next_##function, #function)

DECLARE_NEXT(dlmopen)
LIBC_FRAMELESS(dlmopen);

/* Another namespace has a libc of its own, and nothing is preloaded there. */
static __attribute__((used)) void *before_dlmopen(Lmid_t namespace, const char *path, int flags)
{
	if (namespace != LM_ID_BASE && !(flags & RTLD_NOLOAD))
		ktau_lose("dlmopen_calls", 1);
	return NEXT(dlmopen);
}

#ifdef __x86_64__
/* glibc keeps it in the seventh word, combined with the thread's pointer guard and rotated. */
static uintptr_t target_sp(const uintptr_t *env)
{
	uintptr_t guard;

	__asm__("mov %%fs:0x30, %0" : "=r"(guard));
	return (env[6] >> 17 | env[6] << 47) ^ guard;
}

/* Inlined, it would leave the marks of AddressSanitizer on the stack that the jump abandons. */
static __attribute__((noinline)) void jump(uintptr_t from_sp, uintptr_t to_sp)
{
	ktau_fiber_switch(&(struct fiber_switch){ .from_sp = from_sp, .to_sp = to_sp });
	ktau_fn_jump(to_sp);
}

#define WRAP_JUMP(function)								\
	DECLARE_NEXT(function)								\
	WRAP_EXPORT void wrap_##function(void *env, int value) __asm__(#function);	\
	void wrap_##function(void *env, int value)					\
	{										\
		void (*next)(void *env, int value) = NEXT(function);			\
											\
		jump((uintptr_t)__builtin_dwarf_cfa(), target_sp(env));			\
		next(env, value);							\
	}

WRAP_JUMP(longjmp)
WRAP_JUMP(_longjmp)
WRAP_JUMP(siglongjmp)
WRAP_JUMP(__longjmp_chk)

/*
 * A fiber from makecontext() returns to code in libc that goes on to uc_link, with no call that can
 * be wrapped. It is made to return here first. %rbx points to where libc has put the link.
 */
extern const char fiber_return[] WRAP_HIDDEN;

__asm__(".pushsection .text\n"
	"	.cfi_startproc\n	.cfi_undefined rip\n	nop\n"
	"fiber_return:\n"
	"	mov (%rbx), %rdi\n	mov %rsp, %rsi\n	call before_link\n	jmp *%rax\n"
	"	.cfi_endproc\n.popsection");

/* Where libc has a fiber return to; NULL if return addresses cannot be changed. */
static const void *libc_return;

static uintptr_t context_sp(const ucontext_t *context)
{
	return context->uc_mcontext.gregs[REG_RSP];
}

__attribute__((constructor)) static void find_libc_return(void)
{
	static const void *stack[32];
	static ucontext_t context;
	uintptr_t shadow_stack = 0;

	/* rdsspq %rax, which does nothing without a shadow stack. */
	__asm__ volatile(".byte 0xf3, 0x48, 0x0f, 0x1e, 0xc8" : "+a"(shadow_stack));
	if (shadow_stack || !(ktau_status() & KTAU_STATUS_RECORDS))
		return;
	context.uc_stack = (stack_t){ .ss_sp = stack, .ss_size = sizeof(stack) };
	makecontext(&context, find_libc_return, 0);
	libc_return = *(const void **)context_sp(&context);
}

/* uc_stack means something only in a context that makecontext() has just filled in. */
__attribute__((no_sanitize_address))
static void go_to(const ucontext_t *context, struct fiber_switch *to)
{
	struct stack_span given = { (uintptr_t)context->uc_stack.ss_sp, context->uc_stack.ss_size };
	const void **top = (const void **)context_sp(context);

	to->to_sp = (uintptr_t)top;
	if (libc_return && span_holds(&given, to->to_sp) &&
	    (*top == libc_return || *top == fiber_return)) {
		*top = fiber_return;
		to->new_stack = given;
	}
	ktau_fiber_switch(to);
}

static __attribute__((used)) const void *before_link(const ucontext_t *link, uintptr_t sp)
{
	if (link)
		go_to(link, &(struct fiber_switch){ .from_sp = sp, .has_ended = true });
	return libc_return;
}

DECLARE_NEXT(swapcontext)
DECLARE_NEXT(setcontext)
LIBC_FRAMELESS(swapcontext);
LIBC_FRAMELESS(setcontext);

static __attribute__((used)) void *before_swapcontext(const ucontext_t *from, const ucontext_t *to,
						      long unused, uintptr_t sp)
{
	/* libc saves before it loads, so a context that is swapped with itself just goes on. */
	if (from && to && from != to)
		go_to(to, &(struct fiber_switch){
			.from_sp = sp, .from_context = from, .to_context = to
		});
	return NEXT(swapcontext);
}

static __attribute__((used)) void *before_setcontext(const ucontext_t *to, long unused,
						     long unused_too, uintptr_t sp)
{
	if (to) {
		go_to(to, &(struct fiber_switch){ .from_sp = sp });
		/* Functions that are inlined where the context was saved may still be running. */
		ktau_fn_jump(context_sp(to) - 1);
	}
	return NEXT(setcontext);
}
#endif
