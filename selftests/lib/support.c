// SPDX-License-Identifier: GPL-2.0

#include <fcntl.h>
#include <glib.h>
#include <grp.h>
#include <linux/ktau.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/utsname.h>
#include <sys/wait.h>
#include <unistd.h>

#include "support.h"

void give_up_at(const char *file, int line, const char *format, ...)
{
	va_list arguments;
	char text[1024];

	va_start(arguments, format);
	vsnprintf(text, sizeof(text), format, arguments);
	va_end(arguments);
	dprintf(STDERR_FILENO, "# %s:%d: %s\n", file, line, text);
	abort();
}

uint64_t now_ns(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * SECOND + now.tv_nsec;
}

void sleep_ns(uint64_t ns)
{
	struct timespec left = { .tv_sec = ns / SECOND, .tv_nsec = ns % SECOND };

	while (nanosleep(&left, &left))
		;
}

void spin_ns(uint64_t ns)
{
	uint64_t end = now_ns() + ns;

	while (now_ns() < end)
		;
}

long scaled(long quick, long full)
{
	const char *torture = getenv("KTAU_TORTURE");

	return torture && *torture ? full : quick;
}

/* A linear congruential step, whose weak low bits are mixed with the high ones. */
uint64_t next_random(uint64_t *state)
{
	uint64_t value = *state = *state * 6364136223846793005ULL + 1442695040888963407ULL;

	value = (value ^ value >> 32) * 0x9e3779b97f4a7c15ULL;
	return value ^ value >> 32;
}

char *read_text(const char *format, ...)
{
	char path[PATH_MAX], *text = NULL;
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(path, sizeof(path), format, arguments);
	va_end(arguments);
	g_file_get_contents(path, &text, NULL, NULL);
	return text;
}

bool file_has(const char *path, const char *text)
{
	g_autofree char *content = read_text("%s", path);

	return content && strstr(content, text);
}

long read_number(const char *path)
{
	g_autofree char *text = read_text("%s", path);

	if (!text)
		give_up("%s: %m", path);
	return strtol(text, NULL, 0);
}

int write_text(const char *path, const char *text)
{
	int fd = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0644);
	int err;

	if (fd < 0)
		return -errno;
	err = write(fd, text, strlen(text)) < 0 ? -errno : 0;
	close(fd);
	return err;
}

int write_number(const char *path, long number)
{
	char text[24];

	snprintf(text, sizeof(text), "%ld", number);
	return write_text(path, text);
}

bool kernel_before(int major, int minor)
{
	struct utsname names;
	int running[2];

	MUST(uname(&names));
	REQUIRE(sscanf(names.release, "%d.%d", &running[0], &running[1]) == 2);
	return running[0] < major || (running[0] == major && running[1] < minor);
}

void pin_to(int cpu)
{
	cpu_set_t set;

	CPU_ZERO(&set);
	CPU_SET(cpu, &set);
	MUST(sched_setaffinity(0, sizeof(set), &set));
}

void set_real_time(pid_t tid, int priority)
{
	MUST(sched_setscheduler(tid, SCHED_FIFO, &(struct sched_param){ .sched_priority = priority }));
}

void become_user(uid_t uid, bool member)
{
	gid_t group = GID_KTAU;

	MUST(chown(KTAU_DEVICE, 0, GID_KTAU));
	MUST(setgroups(member, &group));
	MUST(setresgid(uid, uid, uid));
	MUST(setresuid(uid, uid, uid));
	/* The change of ids has cleared both. */
	MUST(prctl(PR_SET_DUMPABLE, 1));
	MUST(prctl(PR_SET_PDEATHSIG, SIGKILL));
}

bool asleep_in(pid_t tid, long nr)
{
	g_autofree char *call = read_text("/proc/%d/syscall", tid);

	return call && g_ascii_isdigit(*call) && strtol(call, NULL, 10) == nr;
}

long switches_of(pid_t tid, const char *kind)
{
	g_autofree char *status = read_text("/proc/%d/status", tid);
	g_autofree char *key = g_strdup_printf("\n%s_ctxt_switches:", kind);

	REQUIRE(status && strstr(status, key));
	return strtol(strstr(status, key) + strlen(key), NULL, 10);
}

pid_t fork_child(void)
{
	pid_t pid = MUST(fork());

	if (!pid)
		MUST(prctl(PR_SET_PDEATHSIG, SIGKILL));
	return pid;
}

int reap(pid_t pid)
{
	int status;

	MUST(TEMP_FAILURE_RETRY(waitpid(pid, &status, __WALL)));
	return status;
}

void kill_and_reap(pid_t pid)
{
	MUST(kill(pid, SIGKILL));
	reap(pid);
}

const char *nothing_program(void)
{
	static __thread char path[PATH_MAX];

	snprintf(path, sizeof(path), "%s/selftests/programs/nothing-static", getenv("KTAU_BUILD"));
	return path;
}

void copy_nothing_program(const char *path, mode_t mode)
{
	g_autofree char *bytes = NULL;
	gsize size;

	REQUIRE(g_file_get_contents(nothing_program(), &bytes, &size, NULL));
	REQUIRE(g_file_set_contents(path, bytes, size, NULL));
	MUST(chmod(path, mode));
}

int module_load(const char *name, const char *parameters)
{
	g_autofree char *path = g_strdup_printf("%s/%s.ko", getenv("KTAU_MODULES"), name);
	int fd = MUST(open(path, O_RDONLY | O_CLOEXEC));
	int err = or_errno(syscall(SYS_finit_module, fd, parameters, 0));

	close(fd);
	return err;
}

int module_unload(const char *name)
{
	return or_errno(syscall(SYS_delete_module, name, O_NONBLOCK));
}

void reload_ktau(const char *parameters)
{
	g_autofree char *all = g_strdup_printf("engine=%s %s", getenv("KTAU_ENGINE"), parameters);

	WAIT_UNTIL(access("/sys/module/ktau", F_OK) || !module_unload("ktau"));
	MUST(module_load("ktau", all));
}
