// SPDX-License-Identifier: GPL-2.0
/*
 * A preloaded allocator that uses regions under its lock, and at its first call opens a file there.
 * It aborts where a real one would deadlock. It prints how many calls should have a region.
 */
#include <fcntl.h>
#include <pthread.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include <ktau.h>

void *__libc_malloc(size_t size);
void *__libc_calloc(size_t count, size_t size);
void *__libc_realloc(void *old, size_t size);

static pthread_mutex_t lock = PTHREAD_ERRORCHECK_MUTEX_INITIALIZER_NP;
static bool started;
static long recordable;

static void allocate(void)
{
	if (pthread_mutex_lock(&lock))
		abort();
	if (!started && close(open("/dev/zero", O_RDONLY)))
		abort();
	started = true;
	if ((ktau_status() & (KTAU_STATUS_RECORDS | KTAU_STATUS_OWN_WORK)) == KTAU_STATUS_RECORDS)
		recordable++;
	{
		KTAU_SCOPE("allocate");
	}
	pthread_mutex_unlock(&lock);
}

void *malloc(size_t size)
{
	allocate();
	return __libc_malloc(size);
}

void *calloc(size_t count, size_t size)
{
	allocate();
	return __libc_calloc(count, size);
}

void *realloc(void *old, size_t size)
{
	allocate();
	return __libc_realloc(old, size);
}

__attribute__((destructor)) static void end(void)
{
	char line[32];

	if (write(STDOUT_FILENO, line, sprintf(line, "%ld\n", recordable)) < 0)
		abort();
}
