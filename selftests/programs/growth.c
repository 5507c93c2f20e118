// SPDX-License-Identifier: GPL-2.0
/*
 * usage: growth SCENARIO TURNS
 *
 * Jobs whose work is in proportion to TURNS, for the tests and benchmarks of what KTAU makes of
 * them. Each turn is one call of "work", or one byte written to a new file.
 */
#include <fcntl.h>

#include "scenario.h"

#define STACK_BYTES	(256 << 10)

static long turns(void)
{
	return strtol(argument, NULL, 10);
}

static const char *numbered(const char *what, long turn)
{
	static __thread char name[64];

	snprintf(name, sizeof(name), "%s %06ld", what, turn);
	return name;
}

static void work(long turn)
{
	calls("work", 1);
}

static void use_names(long turn)
{
	calls(numbered("region", turn), 1);
	ktau_value(numbered("value", turn), turn);
}

static void define_names(long turn)
{
	ktau_region_t region = ktau_region(numbered("region", turn));

	must(!ktau_region_group(region, numbered("group", turn)));
	use_names(turn);
}

static void work_on_new_names(long turn)
{
	define_names(turn);
	work(turn);
}

static void work_on_old_names(long turn)
{
	use_names(turn);
	work(turn);
}

static void write_file(long turn, int flags)
{
	int fd = open(numbered("file", turn), O_WRONLY | flags, 0600);

	must(fd >= 0 && write(fd, "x", 1) == 1 && !close(fd));
}

static void write_new_file(long turn)
{
	write_file(turn, O_CREAT);
	must(!unlink(numbered("file", turn)));
}

static void in_child(void (*job)(long), long turn)
{
	pid_t child = fork();

	if (!child) {
		job(turn);
		exit(0);
	}
	reap(child);
}

static void forks(void)
{
	for (long i = 0; i < turns(); i++)
		in_child(work, i);
}

static void files(void)
{
	for (long i = 0; i < turns(); i++)
		write_new_file(i);
}

static void names(void)
{
	for (long i = 0; i < turns(); i++)
		work_on_new_names(i);
}

static void write_old_file(long turn)
{
	write_file(turn, 0);
}

static void forks_and_files(void)
{
	for (long i = 0; i < turns(); i++) {
		write_file(i, O_CREAT);
		in_child(write_old_file, i);
		must(!unlink(numbered("file", i)));
	}
}

static void forks_and_names(void)
{
	for (long i = 0; i < turns(); i++) {
		define_names(i);
		KTAU_MARK(numbered("mark", i));
		in_child(work_on_old_names, i);
	}
}

static void forks_and_metadata(void)
{
	static const char bytes[256];

	for (long i = 0; i < turns(); i++) {
		must(!ktau_metadata("turn", numbered("turn", i)));
		must(!ktau_metadata(numbered("key", i), "text"));
		must(!ktau_blob("bytes", bytes, sizeof(bytes), KTAU_BLOB_INHERIT));
		work(i);
		in_child(use_names, i);
	}
}

/* Each process adds names and metadata, and forks the next. */
static void generations(void)
{
	for (long i = 0; i < turns(); i++) {
		pid_t child;

		must(!ktau_metadata(numbered("key", i), "text"));
		work_on_new_names(i);
		child = fork();
		if (child) {
			reap(child);
			return;
		}
	}
}

static void flushes_and_names(void)
{
	for (long i = 0; i < turns(); i++) {
		work_on_new_names(i);
		must(!ktau_flush());
	}
}

static pthread_barrier_t all_started;

static void *work_in_thread(void *turn)
{
	work_on_new_names(*(long *)turn);
	return NULL;
}

static void *work_and_wait(void *unused)
{
	work(0);
	pthread_barrier_wait(&all_started);
	return NULL;
}

/* They all live at once. */
static void threads(void)
{
	pthread_t *all = calloc(turns(), sizeof(*all));
	pthread_attr_t small;

	must(all && !pthread_barrier_init(&all_started, NULL, turns()));
	must(!pthread_attr_init(&small) && !pthread_attr_setstacksize(&small, STACK_BYTES));
	for (long i = 0; i < turns(); i++)
		must(!pthread_create(&all[i], &small, work_and_wait, NULL));
	for (long i = 0; i < turns(); i++)
		must(!pthread_join(all[i], NULL));
	free(all);
}

static void threads_and_names(void)
{
	pthread_t thread;

	for (long i = 0; i < turns(); i++)
		must(!pthread_create(&thread, NULL, work_in_thread, &i) &&
		     !pthread_join(thread, NULL));
}

/* The parent dies with its names unwritten, and its child uses the last of them. */
static void orphan(void)
{
	int ends[2];
	char byte;

	for (long i = 0; i < turns(); i++) {
		define_names(i);
		must(!ktau_metadata(numbered("key", i), "text"));
	}
	must(!pipe(ends));
	if (fork())
		raise(SIGKILL);
	must(!close(ends[1]) && !read(ends[0], &byte, 1));
	use_names(turns() - 1);
}

/*
 * Random calls, values and marks between flushes, so that rows change and appear anywhere in a
 * profile. It prints how often it used each name.
 */
static void shuffle(void)
{
	long counts[200] = {};
	unsigned int seed = 1;

	for (long i = 0; i < turns(); i++) {
		long outer = rand_r(&seed) % (1 + i % 200), inner = rand_r(&seed) % 200;

		enter(numbered("region", outer));
		for (volatile int spin = 1 << rand_r(&seed) % 12; spin; spin--)
			;
		use_names(inner);
		KTAU_MARK(numbered("mark", inner));
		if (rand_r(&seed) % 16 == 0)
			must(!ktau_flush());
		leave(numbered("region", outer));
		counts[outer]++;
		counts[inner]++;
	}
	for (long i = 0; i < 200; i++) {
		if (counts[i])
			printf("%s %ld\n", numbered("region", i), counts[i]);
	}
}

int main(int argc, char **argv)
{
	static const struct scenario scenarios[] = {
		SCENARIO(forks), SCENARIO(files), SCENARIO(names), SCENARIO(threads),
		SCENARIO(forks_and_files), SCENARIO(forks_and_names), SCENARIO(forks_and_metadata),
		SCENARIO(threads_and_names), SCENARIO(flushes_and_names), SCENARIO(generations),
		SCENARIO(orphan), SCENARIO(shuffle), {}
	};

	return run_scenario(scenarios, argc, argv);
}
