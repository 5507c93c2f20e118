// SPDX-License-Identifier: GPL-2.0
/* Waits for a while on one object of each kind. The directory must have a FIFO named "fifo". */
#include <fcntl.h>
#include <pthread.h>
#include <semaphore.h>
#include <stdbool.h>
#include <sys/file.h>
#include <unistd.h>

#define WHILE_US	100000

#define noinline	__attribute__((noinline))

static pthread_mutex_t table_lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_mutex_t queue_lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t queue_filled = PTHREAD_COND_INITIALIZER;
static pthread_rwlock_t index_lock = PTHREAD_RWLOCK_INITIALIZER;
static pthread_barrier_t all_ready;
static sem_t free_slots;
static bool filled;

static noinline bool look_up(void)
{
	return !pthread_mutex_lock(&table_lock);
}

static noinline bool release_table(void)
{
	return !pthread_mutex_unlock(&table_lock);
}

/* Holds everything, and gives one thing after another away. */
static void *holder(void *unused)
{
	int file = open("locked", O_CREAT | O_RDWR, 0600), fifo = open("fifo", O_RDWR);
	bool ok = !flock(file, LOCK_EX);

	pthread_mutex_lock(&table_lock);
	pthread_rwlock_wrlock(&index_lock);
	usleep(WHILE_US);
	pthread_barrier_wait(&all_ready);
	usleep(WHILE_US);
	ok &= release_table();
	usleep(WHILE_US);
	pthread_rwlock_unlock(&index_lock);
	usleep(WHILE_US);
	sem_post(&free_slots);
	usleep(WHILE_US);
	pthread_mutex_lock(&queue_lock);
	filled = true;
	pthread_mutex_unlock(&queue_lock);
	pthread_cond_signal(&queue_filled);
	usleep(WHILE_US);
	close(file);
	usleep(WHILE_US);
	ok &= write(fifo, "", 1) == 1;
	usleep(WHILE_US);
	return ok ? &filled : NULL;
}

int main(void)
{
	int file = open("locked", O_CREAT | O_RDWR, 0600), fifo = open("fifo", O_RDWR);
	pthread_t thread;
	void *result;
	char byte;

	pthread_barrier_init(&all_ready, NULL, 2);
	sem_init(&free_slots, 0, 0);
	if (pthread_create(&thread, NULL, holder, NULL))
		return 1;
	pthread_barrier_wait(&all_ready);
	if (!look_up() || pthread_rwlock_rdlock(&index_lock) || sem_wait(&free_slots))
		return 1;
	pthread_mutex_lock(&queue_lock);
	while (!filled)
		pthread_cond_wait(&queue_filled, &queue_lock);
	if (flock(file, LOCK_EX) || read(fifo, &byte, 1) != 1 || pthread_join(thread, &result))
		return 1;
	return !result;
}
