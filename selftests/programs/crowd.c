// SPDX-License-Identifier: GPL-2.0
/* crowd THREADS CALLS: that many threads, alive at once, each with that many calls of "work". */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>

#include <ktau.h>

static pthread_barrier_t all_done;
static int calls;

static void work(void)
{
	KTAU_SCOPE("work");
}

static void *thread_main(void *unused)
{
	for (int i = 0; i < calls; i++)
		work();
	pthread_barrier_wait(&all_done);
	return NULL;
}

/* It prints its peak of resident memory, in KiB. */
int main(int argc, char **argv)
{
	int count = atoi(argv[1]);
	pthread_t threads[count];
	struct rusage usage;

	calls = atoi(argv[2]);
	pthread_barrier_init(&all_done, NULL, count);
	for (int i = 0; i < count; i++) {
		if (pthread_create(&threads[i], NULL, thread_main, NULL))
			abort();
	}
	for (int i = 0; i < count; i++)
		pthread_join(threads[i], NULL);
	getrusage(RUSAGE_SELF, &usage);
	printf("%ld\n", usage.ru_maxrss);
	return 0;
}
