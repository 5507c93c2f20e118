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
#define PATIENCE_NS	10000000

struct question {
	int number;
	pid_t sender;
	long patience_ns;
};

static bool take_signal(int number, siginfo_t *info, long patience_ns)
{
	sigset_t set;
	int got;

	sigemptyset(&set);
	sigaddset(&set, number);
	do {
		got = sigtimedwait(&set, info, &(struct timespec){ .tv_nsec = patience_ns });
	} while (got < 0 && errno == EINTR);
	return got > 0;
}

/* A pkill or pidof that is meant for ktau must not find it, or the program would get nothing. */
static void change_name(char *const *argv)
{
	char *start = program_invocation_name;

	while (argv[1])
		argv++;
	strncpy(start, NAME, strchr(*argv, '\0') - start);
	prctl(PR_SET_NAME, NAME);
	prctl(PR_SET_DUMPABLE, 0);
}

static _Noreturn void be_witness(int socket, char *const *argv)
{
	struct question question;
	siginfo_t info;

	dup2(socket, 0);
	closefrom(1);
	change_name(argv);
	while (recv(0, &question, sizeof(question), 0) == sizeof(question)) {
		bool saw = false;

		while (!saw && take_signal(question.number, &info, question.patience_ns))
			saw = info.si_pid == question.sender;
		send(0, &saw, sizeof(saw), MSG_NOSIGNAL);
	}
	_exit(0);
}

void witness_start(struct witness *witness, char *const *argv)
{
	int ends[2];
	pid_t pid;

	if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends))
		return;
	pid = intake_can_spare(ends[0]) ? fork() : -1;
	if (!pid)
		be_witness(ends[1], argv);
	close(ends[1]);
	if (pid > 0)
		*witness = (struct witness){ pid, ends[0] };
	else
		close(ends[0]);
}

/* The kernel signals the youngest of a group first, so the witness has it by now. */
static bool ask(const struct witness *witness, struct question question)
{
	bool saw = false;

	/* It may have been stopped with the group, and this process continued alone. */
	kill(witness->pid, SIGCONT);
	if (send(witness->socket, &question, sizeof(question), MSG_NOSIGNAL) > 0)
		recv(witness->socket, &saw, sizeof(saw), 0);
	return saw;
}

bool witness_saw(const struct witness *witness, const struct signalfd_siginfo *info, bool patient)
{
	struct question question = { info->ssi_signo, info->ssi_pid, patient ? PATIENCE_NS : 0 };
	siginfo_t repeat;

	if (!witness->pid || !ask(witness, question))
		return false;

	/* Repeats that came before the question were one signal to the witness. */
	while (question.number < SIGRTMIN && take_signal(question.number, &repeat, 0))
		ask(witness, (struct question){ question.number, repeat.si_pid, 0 });
	return true;
}

void witness_stop(struct witness *witness)
{
	if (!witness->pid)
		return;
	close(witness->socket);
	kill(witness->pid, SIGCONT);
	waitpid(witness->pid, NULL, 0);
	witness->pid = 0;
}
