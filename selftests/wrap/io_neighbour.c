// SPDX-License-Identifier: GPL-2.0
/*
 * Another preloaded library. It is an allocator that opens a file under its
 * start-up lock, and it counts calls of write(), which its destructor prints.
 */
#include <dlfcn.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdio.h>
#include <unistd.h>

void *__libc_malloc(size_t size);
void *__libc_calloc(size_t count, size_t size);

static int writes;

static void start(void)
{
	static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
	static int started;
	char byte;

	pthread_mutex_lock(&lock);
	if (!started) {
		int fd = open("/dev/zero", O_RDONLY);

		started = read(fd, &byte, 1) == 1 && !close(fd);
	}
	pthread_mutex_unlock(&lock);
}

void *malloc(size_t size)
{
	start();
	return __libc_malloc(size);
}

void *calloc(size_t count, size_t size)
{
	start();
	return __libc_calloc(count, size);
}

ssize_t write(int fd, const void *data, size_t size)
{
	__typeof__(&write) next = dlsym(RTLD_NEXT, "write");

	writes += size == 2 || size == 3;
	return next(fd, data, size);
}

__attribute__((constructor)) static void begin(void)
{
	start();
}

__attribute__((destructor)) static void end(void)
{
	printf("%d writes", writes);
}
