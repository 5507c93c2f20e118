/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A program that confines itself, by the steps that its arguments name, in order:
 *
 *	work N		N calls of the region "work", each of which writes a byte to /dev/null
 *	files N		write a byte to each of N new files
 *	thread N	a thread with N such calls
 *	busy N		N threads that open and write files, until the program ends
 *	fork N		a child with N such calls
 *	rules NAME	choose the seccomp filter, from rules[]
 *	install HOW	install it, by prctl, seccomp, tsync or an instruction that no library sees
 *	strict 0	enter seccomp's strict mode, write "done" and exit
 *	setuid N, chroot DIRECTORY, chdir DIRECTORY
 *	close HOW	close all descriptors but its own: by loop, closefrom or dup2
 *	descriptors 0	print how many are open
 *	system COMMAND, popen COMMAND, spawn PROGRAM, vfork PROGRAM, fexecve PROGRAM
 *	exec PROGRAM ARGUMENT...
 *
 * At the end it writes "done".
 */
#include <err.h>
#include <fcntl.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <pthread.h>
#include <spawn.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "libc/libc.h"

#define KILL	SECCOMP_RET_KILL_PROCESS
#define ALLOW	SECCOMP_RET_ALLOW
#define FDS	2048

/* The verdict on the listed calls, up to a -1, and that on all others. */
static const struct rules {
	const char *name;
	unsigned int listed, others;
	int calls[16];
} rules[] = {
	{ "bare", ALLOW, KILL, { SYS_write, SYS_exit_group, -1 } },
	{ "files", ALLOW, KILL, { SYS_write, SYS_exit_group, SYS_openat, SYS_close, -1 } },
	{ "usual", ALLOW, SECCOMP_RET_TRAP, {
		SYS_read, SYS_write, SYS_exit_group, SYS_brk, SYS_mmap, SYS_munmap, SYS_close,
		SYS_rt_sigprocmask, SYS_futex, SYS_getpid, -1 } },
	{ "mute", KILL, ALLOW, { SYS_pwritev, SYS_mmap, -1 } },
	{ "harmless", KILL, ALLOW, { SYS_ptrace, SYS_rt_sigpending, SYS_eventfd2, -1 } },
	{ "offline", KILL, ALLOW, { SYS_socket, -1 } },
	{ "isolated", KILL, ALLOW, { SYS_socket, SYS_pwritev, SYS_memfd_create, -1 } },
	{ "refusing", SECCOMP_RET_ERRNO | ENOSYS, ALLOW, { SYS_socket, SYS_pwritev, -1 } },
	{ "refusing_rare", SECCOMP_RET_ERRNO | EPERM, ALLOW, {
		SYS_name_to_handle_at, SYS_ptrace, SYS_io_uring_setup, SYS_perf_event_open, -1 } },
}, *chosen;

static int sink;

static void must(int succeeded, const char *what)
{
	if (!succeeded)
		err(99, "%s", what);
}

static __attribute__((noinline)) void work(void)
{
	WORK_REGION;
	must(write(sink, "x", 1) == 1, "write");
}

static void *repeat(void *count)
{
	for (int i = atoi(count); i > 0; i--)
		work();
	return NULL;
}

static void write_file(const char *name)
{
	int fd = open(name, O_WRONLY | O_CREAT, 0666);

	must(write(fd, "x", 1) == 1 && !close(fd), name);
}

static void *stay_busy(void *unused)
{
	for (;;)
		write_file("/dev/null");
	return NULL;
}

static long raw_seccomp(const struct sock_fprog *filter)
{
#ifdef __x86_64__
	long result = SYS_seccomp;

	asm volatile("syscall" : "+a"(result) : "D"(SECCOMP_SET_MODE_FILTER), "S"(0), "d"(filter)
		     : "rcx", "r11", "memory");
#else
	register long result asm("x0") = SECCOMP_SET_MODE_FILTER, flags asm("x1") = 0;
	register long address asm("x2") = (long)filter, number asm("x8") = SYS_seccomp;

	asm volatile("svc 0" : "+r"(result) : "r"(flags), "r"(address), "r"(number) : "memory");
#endif
	return result;
}

static void install(const char *how)
{
	struct sock_filter code[40] = {
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
	};
	struct sock_fprog filter = { 1, code };

	for (const int *call = chosen->calls; *call >= 0; call++) {
		code[filter.len++] = (struct sock_filter)BPF_JUMP(BPF_JMP | BPF_JEQ, *call, 0, 1);
		code[filter.len++] = (struct sock_filter)BPF_STMT(BPF_RET, chosen->listed);
	}
	code[filter.len++] = (struct sock_filter)BPF_STMT(BPF_RET, chosen->others);

	/* libseccomp makes these two calls, to learn what the kernel supports. */
	must(syscall(SYS_seccomp, SECCOMP_SET_MODE_STRICT, 1, NULL) && errno == EINVAL, "probe");
	must(syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, 0, NULL) && errno == EFAULT, "probe");
	must(!prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0), "no_new_privs");
	if (!strcmp(how, "prctl"))
		must(!prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter), how);
	else if (!strcmp(how, "instruction"))
		must(!raw_seccomp(&filter), how);
	else
		must(!syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER,
			      strcmp(how, "tsync") ? 0 : SECCOMP_FILTER_FLAG_TSYNC, &filter), how);
}

static void close_all(const char *how)
{
	if (!strcmp(how, "closefrom"))
		closefrom(sink + 1);
	for (int fd = sink + 1; !strcmp(how, "dup2") && fd < FDS; fd++) {
		dup2(sink, fd);
		close(fd);
	}
	for (int fd = sink + 1; !strcmp(how, "loop") && fd < FDS; fd++)
		close(fd);
}

static void print_descriptors(void)
{
	int count = 0;

	for (int fd = sink; fd < FDS; fd++)
		count += fcntl(fd, F_GETFD) == FD_CLOEXEC;
	dprintf(STDOUT_FILENO, "%d ", count);
}

static void reap(void)
{
	int status;

	must(wait(&status) > 0 && !status, "the child");
}

static void start_program(const char *how, char *program)
{
	char *argv[2] = { program };
	pid_t child;

	if (!strcmp(how, "spawn")) {
		must(!posix_spawnp(&child, program, NULL, NULL, argv, environ), program);
	} else if (!strcmp(how, "vfork")) {
		if (!vfork()) { /* NOLINT(clang-analyzer-security.insecureAPI.vfork) */
			execv(program, argv);
			_exit(99);
		}
	} else if (!strcmp(how, "fexecve")) {
		if (!fork())
			must(!fexecve(open(program, O_PATH), argv, environ), program);
	} else {
		errx(99, "'%s' is not a step", how);
	}
	reap();
}

static bool confine(const char *step, const char *argument)
{
	if (!strcmp(step, "rules")) {
		for (chosen = rules; strcmp(chosen->name, argument); chosen++)
			;
	} else if (!strcmp(step, "install")) {
		install(argument);
	} else if (!strcmp(step, "strict")) {
		must(!prctl(PR_SET_SECCOMP, SECCOMP_MODE_STRICT), step);
		work();
		syscall(SYS_exit, write(STDOUT_FILENO, "done\n", 5) != 5);
	} else if (!strcmp(step, "setuid")) {
		must(!setgid(atoi(argument)) && !setuid(atoi(argument)), step);
	} else if (!strcmp(step, "chroot")) {
		must(!chroot(argument) && !chdir("/"), step);
	} else if (!strcmp(step, "chdir")) {
		must(!chdir(argument), step);
	} else if (!strcmp(step, "close")) {
		close_all(argument);
	} else {
		return false;
	}
	return true;
}

static void run_step(const char *step, char **rest)
{
	pthread_t thread;
	char name[32];

	if (!strcmp(step, "work")) {
		repeat(*rest);
	} else if (!strcmp(step, "files")) {
		for (int i = atoi(*rest); i > 0 && sprintf(name, "file%d", i); i--)
			write_file(name);
	} else if (!strcmp(step, "thread")) {
		must(!pthread_create(&thread, NULL, repeat, *rest) && !pthread_join(thread, NULL), step);
	} else if (!strcmp(step, "busy")) {
		for (int i = atoi(*rest); i > 0; i--)
			must(!pthread_create(&thread, NULL, stay_busy, NULL), step);
		usleep(100000);
	} else if (!strcmp(step, "fork")) {
		if (!fork())
			exit(!!repeat(*rest));
		reap();
	} else if (!strcmp(step, "descriptors")) {
		print_descriptors();
	} else if (!strcmp(step, "system")) {
		must(!system(*rest), *rest);
	} else if (!strcmp(step, "popen")) {
		must(!pclose(popen(*rest, "w")), *rest);
	} else if (!strcmp(step, "exec")) {
		must(!execvp(*rest, rest), *rest);
	} else if (!confine(step, *rest)) {
		start_program(step, *rest);
	}
}

int main(int argc, char **argv)
{
	sink = open("/dev/null", O_WRONLY | O_CLOEXEC);
	for (int i = 1; i + 1 < argc; i += 2)
		run_step(argv[i], argv + i + 1);
	return write(STDOUT_FILENO, "done\n", 5) != 5;
}
