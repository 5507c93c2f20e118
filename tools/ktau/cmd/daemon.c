// SPDX-License-Identifier: MIT
/* ktaud: one user's collector for all programs that record on a node. */
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/resource.h>
#include <sys/signalfd.h>
#include <sys/stat.h>
#include <unistd.h>

#include <glib-unix.h>

#include "base/error.h"
#include "commands.h"
#include "daemon/ktaud.h"
#include "libc/libc.h"
#include "settings/settings.h"
#include "util/util.h"

#define LOG_FILE	"log"

static char *cap_text = "1G", *signal_text = "USR1";
static gboolean detach, start_off;

static const GOptionEntry options[] = {
	{ "cap", 0, 0, G_OPTION_ARG_FILENAME, &cap_text,
	  "Drop trace data when its files hold this much (1G)", "SIZE" },
	{ "off", 0, 0, G_OPTION_ARG_NONE, &start_off,
	  "Programs start with regions off, until ktau ctl on", NULL },
	{ "flush-signal", 0, 0, G_OPTION_ARG_FILENAME, &signal_text,
	  "Write everything out at this signal (USR1)", "SIGNAL" },
	{ "detach", 'd', 0, G_OPTION_ARG_NONE, &detach,
	  "Go on in the background, once programs can connect", NULL },
	{}
};

static const struct tool_syntax syntax = {
	.summary = "Collects for all of your programs that record on this node, so that they do\n"
		   "no writing and a crash loses nothing. Also known as ktaud. See ktau ctl.",
	.example = "  ktaud --detach --cap 200M\n"
		   "  mpirun --pernode ktaud --detach",
	.options = options,
};

/* The daemon's state. Requests and signals both arrive through the main loop, so it has no lock. */
static struct {
	struct recordings recordings;
	struct msg_server *msg_server;
	int directory;		/* locked while this daemon runs */
	int flush_signal;
	int signals;		/* a signalfd */
	bool flush_wanted;
	int stop_connection;		/* the connection that asked for the stop, or -1 */
	bool stopping;
} ktaud = { .stop_connection = -1 };

static void set_off(bool off)
{
	ktaud.recordings.off = off;
	if (off)
		mknodat(ktaud.directory, KTAUD_OFF_FILE, S_IFREG | 0600, 0);
	else
		unlinkat(ktaud.directory, KTAUD_OFF_FILE, 0);
}

/* A clear lists the recordings that it deletes, but counts only the bytes that remain. */
static void list_and_clear(const struct ktaud_request *request, FILE *out)
{
	struct recordings *recordings = &ktaud.recordings;
	struct json_writer *w = json_begin(out);

	json_put_string(w, "host", g_get_host_name());
	json_put_number(w, "pid", getpid());
	json_put_boolean(w, "on", !recordings->off);
	json_put_number(w, "cap_bytes", recordings->cap);
	recordings_describe(recordings, request, w);
	if (request->type == KTAUD_CLEAR)
		recordings_clear(recordings, request);
	json_put_number(w, "bytes", recordings->cap - recordings->budget);
	json_end(w);
}

/* Returns whether the whole status was written to @fd. It is as long as the runs are many. */
static bool answer(const struct ktaud_request *request, int *fd)
{
	struct stat file;
	bool failed;
	FILE *out;

	/* Anything but a regular file could keep the daemon waiting. */
	out = !fstat(*fd, &file) && S_ISREG(file.st_mode) ? fdopen(*fd, "w") : NULL;
	if (!out)
		return false;
	*fd = -1;
	list_and_clear(request, out);
	failed = ferror(out);
	return !fclose(out) && !failed;
}

static void acknowledge(int connection)
{
	send(connection, "", 1, MSG_DONTWAIT | MSG_NOSIGNAL);
}

static void serve(const struct ktaud_request *request, struct client_message *message)
{
	struct recordings *recordings = &ktaud.recordings;

	if (request->type == KTAUD_ON || request->type == KTAUD_OFF) {
		if (!request->pid && !*request->run)
			set_off(request->type == KTAUD_OFF);
		recordings_switch(recordings, request, request->type == KTAUD_ON);
	} else if (request->type == KTAUD_FLUSH) {
		recordings_flush(recordings, request);
	}
	if (!answer(request, &message->fds[0]))
		return;

	if (request->type == KTAUD_STOP && !ktaud.stopping) {
		ktaud.stopping = true;
		ktaud.stop_connection = message->connection;
		message->connection = -1;
	} else {
		acknowledge(message->connection);
	}
}

static gboolean on_signal(int fd, GIOCondition condition, void *context)
{
	struct signalfd_siginfo info;

	while (read(fd, &info, sizeof(info)) > 0) {
		if ((int)info.ssi_signo == ktaud.flush_signal)
			ktaud.flush_wanted = true;
		else
			ktaud.stopping = true;
	}
	return G_SOURCE_CONTINUE;
}

/* A daemon that has been told to stop must not pass for one that runs. */
static bool is_stopping(void)
{
	on_signal(ktaud.signals, G_IO_IN, NULL);
	return ktaud.stopping;
}

static void on_message(void *context, struct client_message *message)
{
	const struct ktaud_request *request = message->data;

	if (message->sender.uid != geteuid() || message->size != sizeof(*request) ||
	    request->run[NAME_MAX])
		return;
	if (request->type == KTAUD_STATUS && is_stopping())
		return;
	if (request->type == KTAUD_REGISTER)
		recordings_add(&ktaud.recordings, message);
	else if (request->type >= KTAUD_STATUS && request->type <= KTAUD_STOP)
		serve(request, message);
}

static void on_input(void *context)
{
	msg_server_receive(ktaud.msg_server);
}

static void flush_if_wanted(void)
{
	if (!ktaud.flush_wanted)
		return;
	ktaud.flush_wanted = false;
	msg_server_receive(ktaud.msg_server);
	recordings_flush(&ktaud.recordings, &(struct ktaud_request){});
}

static void watch_signals(void)
{
	sigset_t set;

	signal(SIGPIPE, SIG_IGN);
	signal(SIGXFSZ, SIG_IGN);
	sigemptyset(&set);
	sigaddset(&set, SIGINT);
	sigaddset(&set, SIGTERM);
	sigaddset(&set, SIGHUP);
	sigaddset(&set, ktaud.flush_signal);
	sigprocmask(SIG_BLOCK, &set, NULL);
	ktaud.signals = signalfd(-1, &set, SFD_NONBLOCK | SFD_CLOEXEC);
	g_unix_fd_add(ktaud.signals, G_IO_IN, on_signal, NULL);
}

/* The directory must be private: anyone who can write in it could replace the socket. */
static int open_directory(const char *path)
{
	struct stat status;

	mkdir(path, 0700);
	ktaud.directory = open(path, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
	if (ktaud.directory < 0 || fstat(ktaud.directory, &status))
		return tool_error("cannot use %s: %s; set KTAU_DAEMON to another directory", path,
				  strerror(errno));
	if (status.st_uid != geteuid() || status.st_mode & 077)
		return tool_error("%s is not yours alone; chmod it to 700, or set KTAU_DAEMON to another directory",
				  path);
	return 0;
}

static int open_socket(const struct sockaddr_un *address)
{
	int fd = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);

	unlinkat(ktaud.directory, KTAUD_SOCKET, 0);
	if (fd < 0 || bind(fd, (void *)address, sizeof(*address)) || listen(fd, INT_MAX)) {
		tool_error("cannot listen at %s: %s", address->sun_path, strerror(errno));
		return -1;
	}
	return fd;
}

/*
 * The child must be the one to listen, since programs ask the socket who is behind it. The parent
 * waits for that, so that a program started next finds the daemon.
 */
static int fork_child(void)
{
	int ready[2];
	pid_t child = pipe2(ready, O_CLOEXEC) ? -1 : fork();

	if (child < 0)
		exit(tool_error("cannot detach: %s", strerror(errno)));
	close(ready[child ? 1 : 0]);
	if (child)
		_exit(read(ready[0], &(char){ 0 }, 1) == 1 ? EXIT_SUCCESS : EXIT_FAILURE);
	return ready[1];
}

/* A launcher waits until all descriptors that it gave out are closed. */
static void detach_from_parent(int ready)
{
	int log = openat(ktaud.directory, LOG_FILE, O_WRONLY | O_CREAT | O_APPEND, 0600);
	int null = open("/dev/null", O_RDWR);

	setsid();
	dup2(null, STDIN_FILENO);
	dup2(null, STDOUT_FILENO);
	dup2(log < 0 ? null : log, STDERR_FILENO);
	close(null);
	if (log >= 0)
		close(log);
	if (chdir("/") || write(ready, "", 1) != 1)
		exit(EXIT_FAILURE);
	close(ready);
}

static void remove_empty_log(void)
{
	struct stat log;

	if (!fstatat(ktaud.directory, LOG_FILE, &log, 0) && !log.st_size)
		unlinkat(ktaud.directory, LOG_FILE, 0);
}

static int run_daemon(const char *directory, const struct sockaddr_un *address, uint64_t cap)
{
	int ready = detach ? fork_child() : -1, listener;
	struct rlimit files;

	recordings_init(&ktaud.recordings, directory, cap);
	set_off(start_off);
	watch_signals();
	listener = open_socket(address);
	if (listener < 0)
		return EXIT_FAILURE;
	if (detach)
		detach_from_parent(ready);
	getrlimit(RLIMIT_NOFILE, &files);
	setrlimit(RLIMIT_NOFILE, &(struct rlimit){ files.rlim_max, files.rlim_max });

	ktaud.msg_server = msg_server_open(listener, on_message, on_input, NULL);
	while (!ktaud.stopping) {
		g_main_context_iteration(NULL, !ktaud.flush_wanted);
		flush_if_wanted();
	}

	unlinkat(ktaud.directory, KTAUD_SOCKET, 0);
	msg_server_close(ktaud.msg_server);
	recordings_free(&ktaud.recordings);
	set_off(false);
	remove_empty_log();
	close(ktaud.directory);
	acknowledge(ktaud.stop_connection);
	return 0;
}

/*
 * Returns 0 with the lock, EEXIST if another daemon answers, or ETIMEDOUT. One that holds the lock
 * and does not answer is starting or stopping, and a program that came next would not find it.
 */
static int lock_directory(void)
{
	int64_t deadline_us = g_get_monotonic_time() + (int64_t)DAEMON_TIMEOUT_S * G_USEC_PER_SEC;
	const struct ktaud_request request = { .type = KTAUD_STATUS };

	while (flock(ktaud.directory, LOCK_EX | LOCK_NB) && errno == EWOULDBLOCK) {
		g_autofree char *status = NULL;

		if (!daemon_request(&request, DAEMON_TIMEOUT_S, &status))
			return EEXIST;
		if (g_get_monotonic_time() > deadline_us)
			return ETIMEDOUT;
		g_usleep(DAEMON_RETRY_US);
	}
	return 0;
}

int cmd_daemon(int argc, char **argv)
{
	g_autofree char *directory = NULL, *absolute = NULL;
	struct sockaddr_un address;
	uint64_t cap;
	int err;

	tool_parse(&syntax, argc, argv);
	if (ktau_parse_size("--cap", cap_text, &cap) ||
	    ktau_parse_signal("--flush-signal", signal_text, &ktaud.flush_signal))
		return tool_usage("%s", ktau_last_error());
	err = ktau_daemon_address(&address, KTAUD_SOCKET);
	if (err)
		return tool_error("KTAU_DAEMON is %s; unset it, or name a short directory",
				  err == -ECANCELED ? "0" : "too long for a socket");

	closefrom(STDERR_FILENO + 1);
	directory = g_path_get_dirname(address.sun_path);
	if (open_directory(directory))
		return EXIT_FAILURE;

	err = lock_directory();
	if (err == ETIMEDOUT)
		return tool_error("another ktaud holds %s, and has not answered in %d s; is it stopped?",
				  directory, DAEMON_TIMEOUT_S);
	/* This is not an error, since a launcher may start one daemon for each rank. */
	if (err) {
		tool_note("ktaud is running already on %s", g_get_host_name());
		return 0;
	}
	absolute = g_canonicalize_filename(directory, NULL);
	return run_daemon(absolute, &address, cap);
}
