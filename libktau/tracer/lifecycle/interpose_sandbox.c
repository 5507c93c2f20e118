// SPDX-License-Identifier: MIT
/* libc's functions by which a program confines itself. */
#include <linux/seccomp.h>
#include <stdarg.h>
#include <sys/prctl.h>

#include "tracer/lifecycle/descriptors.h"
#include "tracer/lifecycle/ending.h"
#include "tracer/lifecycle/interpose.h"
#include "tracer/lifecycle/sandbox.h"
#include "tracer/recorder.h"

#undef prctl

#ifndef SYS_landlock_restrict_self
#define SYS_landlock_restrict_self	446
#endif
#ifndef SECCOMP_FILTER_FLAG_NEW_LISTENER
#define SECCOMP_FILTER_FLAG_NEW_LISTENER	(1UL << 3)
#endif

#ifdef KTAU_STATIC

static long next_syscall(long number, const long *a)
{
#ifdef __x86_64__
	register long r10 asm("r10") = a[3], r8 asm("r8") = a[4], r9 asm("r9") = a[5];
	long result = number;

	asm volatile("syscall" : "+a"(result)
		     : "D"(a[0]), "S"(a[1]), "d"(a[2]), "r"(r10), "r"(r8), "r"(r9)
		     : "rcx", "r11", "memory");
#else
	register long result asm("x0") = a[0], x1 asm("x1") = a[1], x2 asm("x2") = a[2];
	register long x3 asm("x3") = a[3], x4 asm("x4") = a[4], x5 asm("x5") = a[5];
	register long x8 asm("x8") = number;

	asm volatile("svc 0" : "+r"(result) : "r"(x1), "r"(x2), "r"(x3), "r"(x4), "r"(x5), "r"(x8)
		     : "memory");
#endif
	number = result;
	if (number >= 0 || number < -4095)
		return number;
	errno = -number;
	return -1;
}

static long next_prctl(long number, const long *a)
{
	return next_syscall(number, a);
}

#else

HAS_NEXT(syscall);
HAS_NEXT(prctl);

static long next_syscall(long number, const long *a)
{
	return NEXT(syscall)(number, a[0], a[1], a[2], a[3], a[4], a[5]);
}

static long next_prctl(long number, const long *a)
{
	return NEXT(prctl)(a[0], a[1], a[2], a[3], a[4]);
}

#endif

/* With TSYNC a positive result names a thread that prevented it, unless it is a descriptor. */
static long install_filter(typeof(next_syscall) *next, long number, const long *a, uint32_t flags)
{
	bool followed = ktau_filtering((const struct sock_fprog *)a[2],
				       flags & SECCOMP_FILTER_FLAG_TSYNC);
	long result = next(number, a);

	if (followed)
		ktau_filtered(!result || (result > 0 && (flags & SECCOMP_FILTER_FLAG_NEW_LISTENER)));
	return result;
}

/* Strict mode turns the cycle counter off too, which the vDSO's clocks also read. */
static long follow_prctl(typeof(next_syscall) *next, const long *a)
{
	int option = a[0];

	if (option == PR_SET_SECCOMP && a[1] == SECCOMP_MODE_FILTER)
		return install_filter(next, SYS_prctl, a, 0);
	if (option == PR_SET_SECCOMP && a[1] == SECCOMP_MODE_STRICT)
		ktau_stop_for_sandbox();
#ifdef __x86_64__
	if (option == PR_SET_TSC && (int)a[1] == PR_TSC_SIGSEGV)
		ktau_stop_for_sandbox();
#endif
	return next(SYS_prctl, a);
}

static long follow_seccomp(const long *a)
{
	uint32_t operation = a[0], flags = a[1];

	if (operation == SECCOMP_SET_MODE_FILTER)
		return install_filter(next_syscall, SYS_seccomp, a, flags);
	if (operation == SECCOMP_SET_MODE_STRICT && !flags && !a[2])
		ktau_stop_for_sandbox();
	return next_syscall(SYS_seccomp, a);
}

/* The value of @call, which may take the process's access to files away. */
#define CONFINING(call)				\
({						\
	bool held_ = ktau_confining();		\
	long result_ = call;			\
						\
	if (held_)				\
		ktau_confined();		\
	result_;				\
})

static int close_piece(unsigned int first, unsigned int last, int flags)
{
	const long arguments[6] = { first, last, flags };

	return next_syscall(SYS_close_range, arguments);
}

static long follow_syscall(long number, const long *a)
{
	switch (number) {
	case SYS_prctl:
		return follow_prctl(next_syscall, a);
	case SYS_seccomp:
		return follow_seccomp(a);
	case SYS_setuid:
	case SYS_setreuid:
	case SYS_setresuid:
	case SYS_chroot:
		return CONFINING(next_syscall(number, a));
	case SYS_unshare:
		if (a[0] & CLONE_NEWNS)
			ktau_confining_later();
		break;
	case SYS_setns:
	case SYS_pivot_root:
	case SYS_landlock_restrict_self:
		ktau_confining_later();
		break;
	case SYS_close:
		if (ktau_keeps_descriptor(a[0]))
			return -1;
		break;
	case SYS_close_range:
		return ktau_close_around(close_piece, a[0], a[1], a[2]);
	case SYS_exit_group:
		ktau_exiting(false);
		break;
	}
	return next_syscall(number, a);
}

/* As in libc, the arguments are taken however many were given. */
static __attribute__((no_sanitize_address)) void take_arguments(long *a, int count, va_list rest)
{
	for (int i = 0; i < count; i++)
		a[i] = va_arg(rest, long);
}

INTERPOSED long syscall(long number, ...)
{
	va_list rest;
	long a[6];

	va_start(rest, number);
	take_arguments(a, 6, rest);
	va_end(rest);
	return ktau_self.working ? next_syscall(number, a) : follow_syscall(number, a);
}

INTERPOSED int prctl(int option, ...)
{
	long a[6] = { option };
	va_list rest;

	va_start(rest, option);
	take_arguments(a + 1, 4, rest);
	va_end(rest);
	return follow_prctl(next_prctl, a);
}

#ifdef KTAU_STATIC

INTERPOSED int chroot(const char *path)
{
	return syscall(SYS_chroot, path);
}

#else

#define DEFINE_CONFINING(name, parameters, ...)		\
HAS_NEXT(name);						\
INTERPOSED int name parameters				\
{							\
	return CONFINING(NEXT(name)(__VA_ARGS__));	\
}

DEFINE_CONFINING(chroot, (const char *path), path)
DEFINE_CONFINING(setuid, (uid_t user), user)
DEFINE_CONFINING(seteuid, (uid_t effective), effective)
DEFINE_CONFINING(setreuid, (uid_t real, uid_t effective), real, effective)
DEFINE_CONFINING(setresuid, (uid_t real, uid_t effective, uid_t saved), real, effective, saved)

HAS_NEXT(unshare);
HAS_NEXT(setns);

INTERPOSED int unshare(int flags)
{
	if (flags & CLONE_NEWNS)
		ktau_confining_later();
	return NEXT(unshare)(flags);
}

INTERPOSED int setns(int fd, int kind)
{
	ktau_confining_later();
	return NEXT(setns)(fd, kind);
}

#endif
