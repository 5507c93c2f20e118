/* SPDX-License-Identifier: GPL-2.0 */
/* For programs that are called as: PROGRAM SCENARIO [ARGUMENT] */
#ifndef SELFTESTS_SCENARIO_H
#define SELFTESTS_SCENARIO_H

#include <err.h>
#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include <ktau.h>

struct scenario {
	const char *name;
	void (*run)(void);
};

#define SCENARIO(function)	{ #function, function }

#define must(condition)								\
do {										\
	if (!(condition))							\
		errx(99, "%s:%d: not true: %s", __FILE__, __LINE__, #condition);	\
} while (0)

static const char *argument = "";
static const char *program;

static inline void enter(const char *name)
{
	ktau_enter(ktau_region(name));
}

static inline void leave(const char *name)
{
	ktau_leave(ktau_region(name));
}

static inline void calls(const char *name, long count)
{
	ktau_region_t region = ktau_region(name);

	while (count--) {
		ktau_enter(region);
		ktau_leave(region);
	}
}

static inline void sleep_ms(long ms)
{
	must(!nanosleep(&(struct timespec){ ms / 1000, ms % 1000 * 1000000 }, NULL));
}

static inline void in_thread(void *(*function)(void *))
{
	pthread_t thread;

	must(!pthread_create(&thread, NULL, function, NULL));
	must(!pthread_join(thread, NULL));
}

static inline void reap(pid_t child)
{
	int status;

	must(child > 0 && waitpid(child, &status, __WALL) == child && !status);
}

/* @scenarios ends with a row of zeros. */
static inline int run_scenario(const struct scenario *scenarios, int argc, char **argv)
{
	program = argv[0];
	if (argc > 2)
		argument = argv[2];
	for (; argc > 1 && scenarios->name; scenarios++) {
		if (!strcmp(scenarios->name, argv[1])) {
			scenarios->run();
			return 0;
		}
	}
	errx(2, "no such scenario");
}

#endif /* SELFTESTS_SCENARIO_H */
