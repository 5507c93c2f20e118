// SPDX-License-Identifier: MIT
#include <errno.h>
#include <signal.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "collector/msg_server.h"
#include "libc/libc.h"
#include "signal_group.h"

#define NAME		"(signals)"
#define TIMEOUT_NS	10000000

struct query {
	int number;
	pid_t sender;
	long timeout_ns;
};

static bool take_signal(int number, siginfo_t *info, long timeout_ns)
{
	sigset_t set;
	int got;

	sigemptyset(&set);
	sigaddset(&set, number);
	do {
		got = sigtimedwait(&set, info, &(struct timespec){ .tv_nsec = timeout_ns });
	} while (got < 0 && errno == EINTR);
	return got > 0;
}

/*
 * A pkill or pidof meant for ktau must not match the helper, or the signal would not be forwarded.
 */
static void change_name(char *const *argv)
{
	char *start = program_invocation_name;

	while (argv[1])
		argv++;
	strncpy(start, NAME, strchr(*argv, '\0') - start);
	prctl(PR_SET_NAME, NAME);
	prctl(PR_SET_DUMPABLE, 0);
}

static _Noreturn void run_helper(int socket, char *const *argv)
{
	struct query query;
	siginfo_t info;

	dup2(socket, 0);
	closefrom(1);
	change_name(argv);
	while (recv(0, &query, sizeof(query), 0) == sizeof(query)) {
		bool received = false;

		while (!received && take_signal(query.number, &info, query.timeout_ns))
			received = info.si_pid == query.sender;
		send(0, &received, sizeof(received), MSG_NOSIGNAL);
	}
	_exit(0);
}

void signal_group_start(struct signal_group *group, char *const *argv)
{
	int ends[2];
	pid_t pid;

	if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends))
		return;
	pid = fd_can_stay_open(ends[0]) ? fork() : -1;
	if (!pid)
		run_helper(ends[1], argv);
	close(ends[1]);
	if (pid > 0)
		*group = (struct signal_group){ pid, ends[0] };
	else
		close(ends[0]);
}

/* The kernel signals the newest process of a group first, so the helper has the signal by now. */
static bool query_helper(const struct signal_group *group, struct query query)
{
	bool received = false;

	/* It may have been stopped with the group, and this process continued alone. */
	kill(group->pid, SIGCONT);
	if (send(group->socket, &query, sizeof(query), MSG_NOSIGNAL) > 0)
		recv(group->socket, &received, sizeof(received), 0);
	return received;
}

bool signal_group_received(const struct signal_group *group, const struct signalfd_siginfo *info,
			   bool may_wait)
{
	struct query query = { info->ssi_signo, info->ssi_pid, may_wait ? TIMEOUT_NS : 0 };
	siginfo_t repeat;

	if (!group->pid || !query_helper(group, query))
		return false;

	/*
	 * The helper saw repeats that came before the query as one signal, so drop them here too.
	 */
	while (query.number < SIGRTMIN && take_signal(query.number, &repeat, 0))
		query_helper(group, (struct query){ query.number, repeat.si_pid, 0 });
	return true;
}

void signal_group_stop(struct signal_group *group)
{
	if (!group->pid)
		return;
	close(group->socket);
	kill(group->pid, SIGCONT);
	waitpid(group->pid, NULL, 0);
	group->pid = 0;
}
