// SPDX-License-Identifier: MIT
/*
 * Descendants that outlive the program, such as a daemon. ktau run must return when the program
 * does, so a copy of it stays in the background and goes on collecting.
 */
#include <fcntl.h>
#include <signal.h>
#include <sys/signalfd.h>
#include <unistd.h>

#include <glib-unix.h>

#include "libc/libc.h"
#include "measure.h"
#include "run.h"

/* Helpers such as Open MPI's end a moment after their program, and belong in its report. */
#define GRACE_US	1000000
#define POLL_MS		10

struct background {
	struct measure *measure;
	bool stopped;
};

static gboolean poll_collector(void *collector)
{
	collector_round(collector);
	return G_SOURCE_CONTINUE;
}

static bool all_ended(const struct collector *collector)
{
	return collector_is_idle(collector) && collector->forks_under_way <= 0;
}

bool descendants_wait(struct collector *collector)
{
	int64_t deadline = g_get_monotonic_time() + GRACE_US;
	unsigned int timer = g_timeout_add(POLL_MS, poll_collector, collector);

	collector_round(collector);
	while (!all_ended(collector) && g_get_monotonic_time() < deadline)
		g_main_context_iteration(NULL, true);
	g_source_remove(timer);
	collector_round(collector);
	return collector_is_idle(collector);
}

void run_finish(struct collector *collector, uint32_t end_flags)
{
	sandboxed_finish(&collector->writer);
	collector_finish(collector, end_flags);
	wrappers_check(&collector->writer);
	python_check(&collector->writer);
	run_mpi_check(&collector->writer);
	run_openmp_check(&collector->writer);
}

static gboolean on_signal(int fd, GIOCondition condition, void *context)
{
	struct background *background = context;
	struct signalfd_siginfo info;

	while (read(fd, &info, sizeof(info)) > 0) {
		if ((int)info.ssi_signo == background->measure->settings.flush_signal)
			collector_flush(&background->measure->collector);
		else
			background->stopped = true;
	}
	return G_SOURCE_CONTINUE;
}

/* Hold nothing that the caller may be waiting for: a terminal, a pipe, a lock or a mount. */
static void detach(void)
{
	int null = open("/dev/null", O_RDWR | O_CLOEXEC);

	setsid();
	for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++) {
		if (dup2(null, fd) < 0)
			close(fd);
	}
	close(null);
	if (getenv("PMI_FD") && !fcntl(atoi(getenv("PMI_FD")), F_GETFD))
		close(atoi(getenv("PMI_FD")));
	if (chdir("/"))
		return;
}

/* The signals are still blocked from the launch. */
static _Noreturn void collect_to_end(struct measure *measure, uint32_t end_flags)
{
	struct background background = { .measure = measure };
	sigset_t set;

	detach();
	sigemptyset(&set);
	sigaddset(&set, SIGTERM);
	sigaddset(&set, SIGINT);
	sigaddset(&set, SIGHUP);
	if (measure->settings.flush_signal)
		sigaddset(&set, measure->settings.flush_signal);
	g_unix_fd_add(signalfd(-1, &set, SFD_NONBLOCK | SFD_CLOEXEC), G_IO_IN, on_signal, &background);

	while (!background.stopped &&
	       !(collector_is_idle(&measure->collector) && descendants_wait(&measure->collector)))
		g_main_context_iteration(NULL, true);
	run_finish(&measure->collector, end_flags);
	_exit(0);
}

pid_t descendants_follow(struct measure *measure, uint32_t end_flags)
{
	pid_t pid;

	collector_settle(&measure->collector);
	pid = fork();
	if (!pid)
		collect_to_end(measure, end_flags);
	return MAX(pid, 0);
}
