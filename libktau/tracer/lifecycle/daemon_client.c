// SPDX-License-Identifier: MIT
/* Giving a new recording to ktaud, which then collects it as ktau run would. */
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>

#include "base/sys.h"
#include "collect/channel.h"
#include "collect/daemon.h"
#include "tracer/lifecycle/internal.h"
#include "tracer/process.h"
#include "tracer/watch_open.h"

/* The run's path must mean to the daemon what it means here. */
static bool shares_files_with(pid_t daemon)
{
	struct stat ours, theirs;
	char path[32];

	snprintf(path, sizeof(path), "/proc/%d/ns/mnt", daemon);
	return !ktau_sys(newfstatat, AT_FDCWD, "/proc/self/ns/mnt", &ours, 0) &&
	       !ktau_sys(newfstatat, AT_FDCWD, path, &theirs, 0) && ours.st_ino == theirs.st_ino;
}

static bool add_text(int fd, const char *text)
{
	long size = strlen(text) + 1;

	return ktau_sys(write, fd, text, size) == size;
}

static int make_text(void)
{
	int fd = ktau_sys(memfd_create, "ktau-register", MFD_CLOEXEC);
	bool whole = fd >= 0 && add_text(fd, ktau_config.run.dir) &&
		     add_text(fd, ktau_config.list.text ?: "") &&
		     add_text(fd, ktau_config.watch.id ? "" : ktau_config.no_kernel);

	for (char *const *argument = ktau_config.command; argument && *argument; argument++)
		whole = whole && add_text(fd, *argument);
	if (whole || fd < 0)
		return fd;
	ktau_sys(close, fd);
	return -EIO;
}

static bool send_recording(int connection, char *collector)
{
	struct ktaud_request request = {
		.type = KTAUD_REGISTER,
		.slower_than_ns = ktau_config.settings.slower_than_ns,
		.trace = ktau_config.settings.trace,
		.ring_bytes = ktau_config.settings.ring_bytes,
	};
	const int fds[] = { make_text(), ktau_channel_listen(collector), ktau_watch_open() };
	int count = ktau_config.watch.id ? 3 : 2, err;

	/* A descriptor that is missing fails the send. */
	strcpy(request.run, ktau_config.run.name);
	err = ktau_channel_send(connection, &request, sizeof(request), fds, count);
	for (int i = 0; i < count; i++) {
		if (fds[i] >= 0)
			ktau_sys(close, fds[i]);
	}
	return !err;
}

/* Under a file size limit, even writing to a memfd can raise a signal. */
static bool may_register(pid_t daemon)
{
	struct rlimit limit = {};

	ktau_sys(prlimit64, 0, RLIMIT_FSIZE, NULL, &limit);
	return limit.rlim_cur == RLIM_INFINITY && shares_files_with(daemon) &&
	       !ktau_sys(faccessat, AT_FDCWD, ktau_config.run.dir, W_OK);
}

bool ktau_daemon_register(void)
{
	static char collector[KTAU_CHANNEL_NAME];
	struct sockaddr_un off;
	bool registered;
	pid_t daemon;
	int connection = ktau_daemon_connect(&daemon);

	if (connection < 0)
		return false;
	registered = may_register(daemon) && send_recording(connection, collector);
	ktau_sys(close, connection);
	if (!registered)
		return false;

	ktau_config.settings.collector = collector;
	ktau_process->standalone = false;
	setenv("KTAU_COLLECTOR", collector, 1);
	if (!ktau_daemon_address(&off, KTAUD_OFF_FILE) &&
	    !ktau_sys(faccessat, AT_FDCWD, off.sun_path, F_OK))
		ktau_config.off = true;
	return true;
}
