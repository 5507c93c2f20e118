// SPDX-License-Identifier: GPL-2.0
/* Calls with known counts and nesting, for -finstrument-functions. */
#include <dlfcn.h>
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/time.h>
#include <unistd.h>

#include "check.h"

void call_namesake(void);

static sigjmp_buf way_out;
static void (*bail_out)(void);
static volatile int handled;

static void leaf(void)
{
}

static void helper(void)
{
	leaf();
}

static int fibonacci(int n)
{
	return n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2);
}

static void nested(void)
{
	for (int i = 0; i < 3; i++)
		helper();
	call_namesake();
	printf("%d\n", fibonacci(10));
}

static int descend(int levels)
{
	return levels ? 1 + descend(levels - 1) : 0;
}

static void deep(void)
{
	printf("%d\n", descend(9999));
}

static void inner(void)
{
	bail_out();
}

static void middle(void)
{
	inner();
}

static void outer(void)
{
	middle();
}

/* Its frame is larger than all that were jumped over. */
static __attribute__((noinline)) void afterwards(void)
{
	char text[4096];

	snprintf(text, sizeof(text), "%d", handled);
	puts(text);
}

__attribute__((no_instrument_function)) static void jump_back(void)
{
	siglongjmp(way_out, 1);
}

static void jump(void)
{
	bail_out = jump_back;
	if (!sigsetjmp(way_out, 0))
		outer();
	afterwards();
}

__attribute__((no_instrument_function)) static void end_thread(void)
{
	pthread_exit(NULL);
}

__attribute__((no_instrument_function)) static void *thread_main(void *unused)
{
	outer();
	return NULL;
}

static void thread_exit(void)
{
	pthread_t thread;

	bail_out = end_thread;
	CHECK(!pthread_create(&thread, NULL, thread_main, NULL) && !pthread_join(thread, NULL));
	afterwards();
}

static void handler(int number)
{
	handled++;
}

/* Prints the calls of handler() and of leaf(). */
static void signals(void)
{
	struct itimerval timer = { { 0, 100 }, { 0, 100 } };
	long calls;

	CHECK(signal(SIGALRM, handler) != SIG_ERR && !setitimer(ITIMER_REAL, &timer, NULL));
	for (calls = 0; handled < 1000; calls++)
		leaf();
	signal(SIGALRM, SIG_IGN);
	printf("%d %ld\n", handled, calls);
}

static void killed(void)
{
	helper();
	raise(SIGKILL);
}

static void sleeper(void)
{
	usleep(50000);
	for (int i = 0; i < 5; i++)
		getppid();
}

#ifndef NO_PLUGINS
__attribute__((no_instrument_function)) static void *plugin_open(const char *name)
{
	void *plugin = dlopen(name, RTLD_NOW);

	CHECK(plugin);
	return plugin;
}

__attribute__((no_instrument_function)) static void plugin_call(void *plugin, int times)
{
	void (*entry)(int times) = dlsym(plugin, "plugin_entry");

	entry(times);
	CHECK(!dlclose(plugin));
}

static void plugins(void)
{
	plugin_call(plugin_open("plugin_a.so"), 1);
	plugin_call(plugin_open("plugin_b.so"), 2);
	plugin_call(plugin_open("plugin_a.so"), 4);
}

/* Before their first calls, one library is rebuilt and the other's path stops being valid. */
static void replaced(void)
{
	void *rebuilt = plugin_open("./old.so"), *relative = plugin_open("./relative.so");

	CHECK(!rename("new.so", "old.so") && !chdir("/"));
	plugin_call(rebuilt, 1);
	plugin_call(relative, 2);
}
#endif

int main(int argc, char **argv)
{
	static const struct mode modes[] = {
		MODE(nested), MODE(deep), MODE(jump), MODE(thread_exit), MODE(signals), MODE(killed),
		MODE(sleeper),
#ifndef NO_PLUGINS
		MODE(plugins), MODE(replaced),
#endif
	};

	find_mode(modes, ARRAY_SIZE(modes), argv[1])->run();
	return 0;
}
