/* SPDX-License-Identifier: GPL-2.0 */
/*
 * What tests in C need from the system. A helper that cannot do its job says why and aborts, which
 * fails the case; unlike the harness's ASSERT, that works in any function, thread or child.
 */
#ifndef SELFTESTS_SUPPORT_H
#define SELFTESTS_SUPPORT_H

#include <errno.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

#define US		1000ULL
#define MS		(1000 * US)
#define SECOND		(1000 * MS)
#define HANG_NS		(200 * SECOND)

#define COUNT_OF(array)	(sizeof(array) / sizeof((array)[0]))

/* Users and a group that exist only as numbers. */
#define GID_KTAU	4000
#define UID_FIRST	4001
#define UID_SECOND	4002

/* The kernel function that serves a system call. */
#ifdef __x86_64__
#define SYSCALL_FUNCTION(name)	"__x64_sys_" name
#else
#define SYSCALL_FUNCTION(name)	"__arm64_sys_" name
#endif

#define KTAU_PARAMETER(name)	"/sys/module/ktau/parameters/" name

_Noreturn void give_up_at(const char *file, int line, const char *format, ...)
	__attribute__((format(printf, 3, 4)));

#define give_up(...) give_up_at(__FILE__, __LINE__, __VA_ARGS__)

#define REQUIRE(condition) ((condition) ? (void)0 : give_up("not true: %s", #condition))

/* The value of @call, which must not be negative. */
#define MUST(call) ({							\
	__auto_type must_result = (call);				\
									\
	if (must_result < 0)						\
		give_up("%s: %m", #call);				\
	must_result;							\
})

#define WAIT_UNTIL(condition) do {					\
	uint64_t wait_deadline = now_ns() + HANG_NS;			\
									\
	while (!(condition)) {						\
		if (now_ns() > wait_deadline)				\
			give_up("never came true: %s", #condition);	\
		sleep_ns(5 * MS);					\
	}								\
} while (0)

/* A system call's result, with -errno for its -1. */
static inline long or_errno(long result)
{
	return result == -1 ? -errno : result;
}

uint64_t now_ns(void);
void sleep_ns(uint64_t ns);
void spin_ns(uint64_t ns);

/* @full if $KTAU_TORTURE is set, else @quick. */
long scaled(long quick, long full);

/* A small seeded generator; @state may start at any value. */
uint64_t next_random(uint64_t *state);

/* A file's text, to be freed with g_free(), or NULL with errno set. */
char *read_text(const char *format, ...) __attribute__((format(printf, 1, 2)));
bool file_has(const char *path, const char *text);
long read_number(const char *path);
/* Both return 0 or -errno. */
int write_text(const char *path, const char *text);
int write_number(const char *path, long number);

void pin_to(int cpu);

/* Put @tid, or the caller if that is 0, under SCHED_FIFO. */
void set_real_time(pid_t tid, int priority);

/* Whether the running kernel is older. The guests' kernels have no features backported. */
bool kernel_before(int major, int minor);

/* Turn into an ordinary, dumpable process of @uid, which may open the device if it is a @member. */
void become_user(uid_t uid, bool member);

/* Whether thread @tid sleeps in system call @nr. */
bool asleep_in(pid_t tid, long nr);
/* The kernel's count of a thread's context switches, of the @kind "voluntary" or "nonvoluntary". */
long switches_of(pid_t tid, const char *kind);

/* fork(), for a child that does not outlive the caller. */
pid_t fork_child(void);
/* Wait for a child, and return its wait status. */
int reap(pid_t pid);
void kill_and_reap(pid_t pid);

/* A static program that does nothing: its path, and a copy of it that the caller owns. */
const char *nothing_program(void);
void copy_nothing_program(const char *path, mode_t mode);

/* Load or unload a module of $KTAU_MODULES, such as "ktau_twin_a". Both return 0 or -errno. */
int module_load(const char *name, const char *parameters);
int module_unload(const char *name);
/* Load ktau.ko with $KTAU_ENGINE and @parameters, having waited to unload it if it is loaded. */
void reload_ktau(const char *parameters);

#endif /* SELFTESTS_SUPPORT_H */
