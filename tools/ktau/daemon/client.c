// SPDX-License-Identifier: MIT
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#include "collect/channel.h"
#include "ktaud.h"
#include "util/util.h"

#define SYNC_TIMEOUT_S	5

static int exchange(int connection, const struct ktaud_request *request, int answer, int timeout_s)
{
	int err = ktau_channel_send(connection, request, sizeof(*request), &answer, 1);
	struct pollfd reply = { .fd = connection, .events = POLLIN };
	char done;

	if (err)
		return err;
	if (poll(&reply, 1, timeout_s * 1000) < 1)
		return -ETIMEDOUT;
	return recv(connection, &done, 1, 0) == 1 ? 0 : -ECONNRESET;
}

static int read_status(int fd, char **status)
{
	g_autoptr(GMappedFile) file = g_mapped_file_new_from_fd(fd, FALSE, NULL);

	if (file)
		*status = g_strndup(g_mapped_file_get_contents(file),
				    g_mapped_file_get_length(file));
	return *status ? 0 : -EPROTO;
}

int daemon_request(const struct ktaud_request *request, int timeout_s, char **status)
{
	pid_t daemon;
	int connection = ktau_daemon_connect(&daemon), answer, err;

	*status = NULL;
	if (connection < 0)
		return connection;
	answer = memfd_create("ktau-answer", MFD_CLOEXEC);
	err = answer < 0 ? -errno : exchange(connection, request, answer, timeout_s);
	err = err ?: read_status(answer, status);
	if (answer >= 0)
		close(answer);
	close(connection);
	return err;
}

/* A daemon locks its directory from before it listens until it has finished its files. */
static bool daemon_lives(void)
{
	g_autofree char *directory = NULL;
	struct sockaddr_un address;
	struct stat status;
	bool locked;
	int fd;

	if (ktau_daemon_address(&address, KTAUD_SOCKET))
		return false;
	directory = g_path_get_dirname(address.sun_path);
	fd = open(directory, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
	if (fd < 0)
		return false;
	locked = !fstat(fd, &status) && status.st_uid == geteuid() &&
		 flock(fd, LOCK_SH | LOCK_NB) && errno == EWOULDBLOCK;
	close(fd);
	return locked;
}

void daemon_sync(bool all)
{
	const struct ktaud_request request = { .type = all ? KTAUD_FLUSH : KTAUD_STATUS };
	int timeout_s = all ? DAEMON_TIMEOUT_S : SYNC_TIMEOUT_S;
	int64_t deadline_us = g_get_monotonic_time() + (int64_t)timeout_s * G_USEC_PER_SEC;
	g_autofree char *status = NULL;

	while (daemon_request(&request, timeout_s, &status) && daemon_lives()) {
		if (g_get_monotonic_time() > deadline_us) {
			tool_note("ktaud on %s does not answer; what it holds may be missing",
				  g_get_host_name());
			return;
		}
		g_usleep(DAEMON_RETRY_US);
	}
}
