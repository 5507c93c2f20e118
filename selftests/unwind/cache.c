// SPDX-License-Identifier: GPL-2.0
/*
 * cache lock ROUNDS   one thread waits for a mutex that another holds for 20 ms a round
 * cache nap MS        sleeps, with $SECRET on its stack
 * cache signal MS     sleeps in a signal handler
 * cache spin MS       computes for that much CPU time
 */
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#define OWN_FRAME	__attribute__((noipa))
/* Keeps the call before it from becoming a jump. */
#define COME_BACK()	__asm__ volatile("")

static pthread_mutex_t cache_lock = PTHREAD_MUTEX_INITIALIZER;
static sem_t held, done;
static long amount;

static OWN_FRAME void lookup(void)
{
	pthread_mutex_lock(&cache_lock);	/* label: wait */
	pthread_mutex_unlock(&cache_lock);
	COME_BACK();
}

static OWN_FRAME void evict(void)
{
	pthread_mutex_lock(&cache_lock);
	sem_post(&held);
	usleep(20000);
	pthread_mutex_unlock(&cache_lock);	/* label: release */
	COME_BACK();
}

static void *keep_evicting(void *unused)
{
	for (long i = 0; i < amount; i++) {
		evict();
		sem_wait(&done);
	}
	return NULL;
}

static void contend(void)
{
	pthread_t other;

	sem_init(&held, 0, 0);
	sem_init(&done, 0, 0);
	pthread_create(&other, NULL, keep_evicting, NULL);
	for (long i = 0; i < amount; i++) {
		sem_wait(&held);
		lookup();
		sem_post(&done);
	}
	pthread_join(other, NULL);
}

static OWN_FRAME void nap(void)
{
	char secret[64];

	snprintf(secret, sizeof(secret), "%s", getenv("SECRET") ?: "");
	usleep(amount * 1000);			/* label: nap */
	__asm__ volatile("" : : "r"(secret) : "memory");
}

static void on_signal(int number)
{
	nap();
	COME_BACK();
}

static OWN_FRAME void interrupt_self(void)
{
	signal(SIGUSR1, on_signal);
	raise(SIGUSR1);
	COME_BACK();
}

static OWN_FRAME void spin(void)
{
	while (clock() < amount * (CLOCKS_PER_SEC / 1000)) {
		for (volatile int i = 0; i < 1000000; i++)
			;
	}
}

int main(int argc, char **argv)
{
	if (argc != 3)
		return 2;
	amount = atol(argv[2]);
	if (!strcmp(argv[1], "lock"))
		contend();
	else if (!strcmp(argv[1], "signal"))
		interrupt_self();
	else if (!strcmp(argv[1], "spin"))
		spin();
	else
		nap();
	return 0;
}
