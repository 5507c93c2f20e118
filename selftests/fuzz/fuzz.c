// SPDX-License-Identifier: GPL-2.0
/*
 * The entry point of every target. Its limits count CPU time, where those of libFuzzer count wall
 * time and so depend on what else the machine does. It ends after $FUZZ_SECONDS, if that is set.
 */
#include <fcntl.h>
#include <setjmp.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/time.h>
#include <time.h>
#include <unistd.h>

#include <ktau.h>

#include "fuzz.h"
#include "util/util.h"

#define SECONDS_FOR_AN_INPUT	10

/* These are there only under the sanitizer. */
void __lsan_do_leak_check(void);
void __lsan_disable(void);
void __lsan_enable(void);
#pragma weak __lsan_do_leak_check
#pragma weak __lsan_disable
#pragma weak __lsan_enable

_Noreturn void __real_exit(int status);

static long max_seconds;
static jmp_buf on_exit_call;
static bool in_tool;

/* libFuzzer saves the input at SIGABRT. GLib ends with SIGTRAP where a function is misused. */
static void on_failure(int number)
{
	abort();
}

static void set_up(void)
{
	g_autofree char *directory = g_dir_make_tmp("ktau-fuzz-XXXXXX", NULL);

	g_assert(directory && !chdir(directory));
	cleanup_register(directory);
	max_seconds = atol(getenv("FUZZ_SECONDS") ?: "0");
	signal(SIGPROF, on_failure);
	signal(SIGTRAP, on_failure);
	g_set_prgname("ktau");
	g_log_set_always_fatal(G_LOG_LEVEL_CRITICAL);
	setenv("KTAU_DAEMON", "0", 1);
}

/* At SIGUSR1 libFuzzer prints its figures and ends, but without looking for leaks. */
static void stop(void)
{
	if (__lsan_do_leak_check)
		__lsan_do_leak_check();
	raise(SIGUSR1);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	char *copy = memcpy(g_malloc0(size + 1), data, size);
	static bool ready;

	/* Not earlier: libFuzzer reads its own files first. */
	if (!ready)
		set_up();
	ready = true;
	setitimer(ITIMER_PROF, &(struct itimerval){ .it_value.tv_sec = SECONDS_FOR_AN_INPUT }, NULL);
	fuzz_one(copy, size);
	setitimer(ITIMER_PROF, &(struct itimerval){}, NULL);
	g_free(copy);
	if (max_seconds && clock() / CLOCKS_PER_SEC >= max_seconds)
		stop();
	return 0;
}

void fuzz_write_file(const char *path, const void *data, size_t size)
{
	int fd;

	unlink(path);
	fd = open(path, O_WRONLY | O_CREAT | O_EXCL, 0755);
	g_assert(write(fd, data, size) == (ssize_t)size);
	close(fd);
}

void fuzz_check_text(const char *text, const char *allowed)
{
	g_assert(g_utf8_validate(text, -1, NULL));
	for (; *text; text++)
		g_assert(!g_ascii_iscntrl(*text) || strchr(allowed, *text));
}

void fuzz_check_error(const char *subject)
{
	const char *message = ktau_last_error();

	g_assert(strstr(message, subject));
	for (; *message; message++)
		g_assert(!g_ascii_iscntrl(*message));
}

_Noreturn void __wrap_exit(int status)
{
	g_assert(status || !in_tool);
	if (in_tool)
		longjmp(on_exit_call, status);
	__real_exit(status);
}

/* What exits need not free its memory first, so leaks are not looked for here. */
static int call_until_exit(int (*function)(void *context), void *context)
{
	int status;

	if (__lsan_disable)
		__lsan_disable();
	in_tool = true;
	status = setjmp(on_exit_call);
	if (!status)
		status = function(context);
	in_tool = false;
	if (__lsan_enable)
		__lsan_enable();
	return status;
}

int fuzz_call_tool(int (*function)(void *context), void *context)
{
	FILE *real_out = stdout, *real_err = stderr;
	char *printed;
	size_t size;
	int status;

	stdout = open_memstream(&printed, &size);
	stderr = stdout;
	status = call_until_exit(function, context);
	fclose(stdout);
	stdout = real_out;
	stderr = real_err;

	g_assert(!status || size);
	fuzz_check_text(printed, "\n");
	free(printed);
	return status;
}
