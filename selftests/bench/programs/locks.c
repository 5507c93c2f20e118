// SPDX-License-Identifier: GPL-2.0
/* locks ROUNDS: four threads take one mutex in turn. Prints how often they slept, as "sleeps N". */
#include <pthread.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>

#define THREADS	4

static pthread_mutex_t table_lock = PTHREAD_MUTEX_INITIALIZER;
static long rounds;

/* The yields make the threads collide on one CPU too. */
static __attribute__((noinline)) void update(void)
{
	pthread_mutex_lock(&table_lock);
	for (volatile int i = 0; i < 1000; i++)
		;
	sched_yield();
	pthread_mutex_unlock(&table_lock);
	sched_yield();
}

static void *work(void *unused)
{
	for (long i = 0; i < rounds; i++)
		update();
	return NULL;
}

int main(int argc, char **argv)
{
	pthread_t threads[THREADS];
	struct rusage usage;

	rounds = argc > 1 ? atol(argv[1]) : 0;
	for (int i = 0; i < THREADS; i++)
		pthread_create(&threads[i], NULL, work, NULL);
	for (int i = 0; i < THREADS; i++)
		pthread_join(threads[i], NULL);
	getrusage(RUSAGE_SELF, &usage);
	printf("sleeps %ld\n", usage.ru_nvcsw);
	return 0;
}
