// SPDX-License-Identifier: MIT
/*
 * Two threads read a table, and a third saves it now and then. Why are the readers slow?
 * With the argument "copy", the program saves a copy of the table, and the trouble is gone.
 */
#include <err.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <string.h>
#include <unistd.h>

#define ROWS	4096
#define LOOKUPS	2000

static pthread_mutex_t table_lock = PTHREAD_MUTEX_INITIALIZER;
static int table[ROWS];
static bool use_copy;
static atomic_bool done;

static void *look_up(void *unused)
{
	for (int key = 0; key < LOOKUPS; key++) {
		pthread_mutex_lock(&table_lock);
		table[key % ROWS]++;
		pthread_mutex_unlock(&table_lock);
		for (volatile int work = 0; work < 2000; work++)
			;
	}
	return NULL;
}

static void save(int fd)
{
	int copy[ROWS];

	pthread_mutex_lock(&table_lock);
	memcpy(copy, table, sizeof(copy));
	if (use_copy)
		pthread_mutex_unlock(&table_lock);
	if (pwrite(fd, copy, sizeof(copy), 0) != sizeof(copy) || fsync(fd))
		err(1, "table.bin");
	if (!use_copy)
		pthread_mutex_unlock(&table_lock);
}

static void *keep_saving(void *unused)
{
	int fd = open("table.bin", O_WRONLY | O_CREAT, 0666);

	do {
		save(fd);
		usleep(1000);
	} while (!done);
	close(fd);
	return NULL;
}

int main(int argc, char **argv)
{
	pthread_t saver, reader;

	use_copy = argc > 1 && !strcmp(argv[1], "copy");
	if (pthread_create(&saver, NULL, keep_saving, NULL) ||
	    pthread_create(&reader, NULL, look_up, NULL))
		errx(1, "cannot start a thread");
	look_up(NULL);
	pthread_join(reader, NULL);
	done = true;
	pthread_join(saver, NULL);
	return 0;
}
