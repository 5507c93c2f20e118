// SPDX-License-Identifier: MIT
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include <glib-unix.h>

#include "base/error.h"
#include "kernel/device.h"
#include "launch.h"
#include "run.h"
#include "util/util.h"

/* As in a shell. */
#define EXIT_CANNOT_RUN	126
#define EXIT_NOT_FOUND	127

struct launch_failure {
	int exec_error;
	char attach_error[KTAU_ERROR_MAX];
};

void launch_init(struct launch *launch)
{
	sigset_t from_writes;
	int fd;

	*launch = (struct launch){};
	while ((fd = open("/dev/null", O_RDWR | O_CLOEXEC)) >= 0 && fd <= STDERR_FILENO)
		;
	if (fd >= 0)
		close(fd);

	/* A message that cannot be printed must not end the recording. */
	sigemptyset(&from_writes);
	sigaddset(&from_writes, SIGPIPE);
	sigaddset(&from_writes, SIGXFSZ);
	sigprocmask(SIG_BLOCK, &from_writes, &launch->mask);
	sigaction(SIGCHLD, &(struct sigaction){ .sa_handler = SIG_DFL }, &launch->on_child);

	getrlimit(RLIMIT_NOFILE, &launch->files);
	setrlimit(RLIMIT_NOFILE,
		  &(struct rlimit){ launch->files.rlim_max, launch->files.rlim_max });
}

static int cannot_run(const struct launch *launch, int err)
{
	const char *name = launch->argv[0];

	if (err == ENOENT && !strchr(name, '/') && !launch->path)
		tool_error("cannot run %s: not found in PATH%s%s", name,
			   access(name, X_OK) ? "" : "; try ./", access(name, X_OK) ? "" : name);
	else if (err == ENOENT && launch->path)
		tool_error("cannot run %s: its interpreter is missing; check its #! line", name);
	else
		tool_error("cannot run %s: %s", name, strerror(err));
	return err == ENOENT ? EXIT_NOT_FOUND : EXIT_CANNOT_RUN;
}

static int why_not_runnable(const char *path)
{
	struct stat file;

	if (stat(path, &file) || eaccess(path, X_OK))
		return errno;
	return S_ISDIR(file.st_mode) ? EISDIR : 0;
}

/* Search PATH here, because in the child each failed execve() would count as the program's. */
int launch_find(struct launch *launch, char **argv)
{
	g_auto(GStrv) dirs = g_strsplit(getenv("PATH") ?: "/bin:/usr/bin", ":", -1);
	int err = ENOENT;

	launch->argv = argv;
	if (strchr(argv[0], '/')) {
		err = why_not_runnable(argv[0]);
		launch->path = err ? NULL : g_strdup(argv[0]);
		return err ? cannot_run(launch, err) : 0;
	}
	for (char **dir = dirs; *dir; dir++) {
		g_autofree char *path = g_strconcat(**dir ? *dir : ".", "/", argv[0], NULL);
		int why = why_not_runnable(path);

		if (!why) {
			launch->path = g_steal_pointer(&path);
			return 0;
		}
		if (why == EACCES && !access(path, F_OK))
			err = why;
	}
	return cannot_run(launch, err);
}

static void restore(const struct launch *launch)
{
	setrlimit(RLIMIT_NOFILE, &launch->files);
	sigaction(SIGCHLD, &launch->on_child, NULL);
	sigprocmask(SIG_SETMASK, &launch->mask, NULL);
}

int launch_replace(struct launch *launch)
{
	restore(launch);
	execvp(launch->path, launch->argv);
	return cannot_run(launch, errno);
}

/* The attach comes last, so that the first thing measured is the execve(). */
static _Noreturn void exec_child(const struct launch *launch, int device)
{
	restore(launch);
	if (device >= 0 && ktau_device_attach(device, KTAU_TARGET_THREAD, 0, KTAU_ATTACH_LAUNCH)) {
		g_strlcpy(launch->failure->attach_error, ktau_last_error(), KTAU_ERROR_MAX);
		_exit(EXIT_FAILURE);
	}
	execvp(launch->path, launch->argv);
	launch->failure->exec_error = errno;
	_exit(EXIT_FAILURE);
}

/* Job control is left alone: a terminal stops and continues both processes by itself. */
static void forwarded_signals(sigset_t *set)
{
	sigfillset(set);
	sigdelset(set, SIGTSTP);
	sigdelset(set, SIGTTIN);
	sigdelset(set, SIGTTOU);
	sigdelset(set, SIGCONT);
}

int launch_start(struct launch *launch, int device)
{
	sigset_t set;

	forwarded_signals(&set);
	sigprocmask(SIG_BLOCK, &set, NULL);
	launch->signals = signalfd(-1, &set, SFD_NONBLOCK | SFD_CLOEXEC);
	launch->failure = mmap(NULL, sizeof(*launch->failure), PROT_READ | PROT_WRITE,
			       MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	launch->pid = launch->signals < 0 || launch->failure == MAP_FAILED ? -1 : fork();
	if (launch->pid < 0)
		return tool_error("cannot start %s: %s", launch->argv[0], strerror(errno));
	if (!launch->pid)
		exec_child(launch, device);
	signal_group_start(&launch->signal_group, launch->argv);
	inherited_fds_close();
	return 0;
}

static bool is_for_program(const struct launch *launch, const struct signalfd_siginfo *info)
{
	int number = info->ssi_signo;

	if (info->ssi_code <= 0)
		return (pid_t)info->ssi_pid != getpid() && (pid_t)info->ssi_pid != launch->pid;

	/* From the kernel. A terminal signals a whole group, but hangs up on the leader only. */
	if (number == SIGHUP && getsid(0) == getpid())
		return true;
	if (number == SIGINT || number == SIGQUIT || number == SIGWINCH || number == SIGHUP)
		return getpgid(launch->pid) != getpgrp();

	/* An alarm that was set before this process's exec. */
	return number == SIGALRM;
}

static void forward(const struct launch *launch, const struct signalfd_siginfo *info)
{
	if (info->ssi_code == SI_QUEUE)
		sigqueue(launch->pid, info->ssi_signo,
			 (union sigval){ .sival_ptr = GSIZE_TO_POINTER(info->ssi_ptr) });
	else
		kill(launch->pid, info->ssi_signo);
}

static gboolean on_signal(int fd, GIOCondition condition, void *context)
{
	struct launch *launch = context;
	struct signalfd_siginfo info;

	while (read(fd, &info, sizeof(info)) > 0) {
		bool own = (int)info.ssi_signo == launch->own_signal;
		bool wanted = !own && is_for_program(launch, &info);
		/*
		 * Always ask, or the helper would keep this signal pending and confuse it with a
		 * later one.
		 */
		bool shared = signal_group_received(&launch->signal_group, &info, wanted);

		if (own)
			launch->on_own_signal(launch->context);
		else if (wanted && (!shared || getpgid(launch->pid) != getpgrp()))
			forward(launch, &info);
	}
	launch->ended = waitpid(launch->pid, &launch->status, WNOHANG) == launch->pid;
	return !launch->ended;
}

int launch_wait(struct launch *launch)
{
	g_unix_fd_add(launch->signals, G_IO_IN, on_signal, launch);
	while (!launch->ended)
		g_main_context_iteration(NULL, true);
	close(launch->signals);
	signal_group_stop(&launch->signal_group);

	if (launch->failure->attach_error[0])
		return tool_error("%s", launch->failure->attach_error);
	return launch->failure->exec_error ? cannot_run(launch, launch->failure->exec_error) : 0;
}

int launch_exit_as_program(struct launch *launch)
{
	int number = WTERMSIG(launch->status);
	sigset_t set;

	if (WIFEXITED(launch->status))
		return WEXITSTATUS(launch->status);

	/* A core of this process would take the place of the program's. */
	fflush(NULL);
	prctl(PR_SET_DUMPABLE, 0);
	signal(number, SIG_DFL);
	sigemptyset(&set);
	sigaddset(&set, number);
	sigprocmask(SIG_UNBLOCK, &set, NULL);
	kill(getpid(), number);

	/* The first process of a pid namespace cannot kill itself. */
	return 128 + number;
}
