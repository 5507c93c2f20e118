// SPDX-License-Identifier: GPL-2.0
/*
 * A program that writes its profile twice, and whose children inherit a long text. One child quits,
 * one is killed, and one runs the program that the argument names.
 */
#include <ktau.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

static void take_step(int number)
{
	char name[16];

	snprintf(name, sizeof(name), "step %d", number);
	ktau_enter(ktau_region(name));
	getppid();
	ktau_leave(ktau_region(name));
}

static bool in_child(int number)
{
	if (fork()) {
		wait(NULL);
		return false;
	}
	take_step(number);
	return true;
}

int main(int argc, char **argv)
{
	char text[1000] = "", key[16];

	memset(text, 'x', sizeof(text) - 1);
	for (int i = 0; i < 6; i++) {
		snprintf(key, sizeof(key), "deck %d", i);
		ktau_metadata(key, text);
		take_step(i);
	}
	ktau_flush();
	take_step(0);
	ktau_flush();
	if (in_child(1))
		_exit(0);
	if (in_child(2))
		raise(SIGKILL);
	if (in_child(3))
		return execv(argv[1], argv + 1);
	return 0;
}
