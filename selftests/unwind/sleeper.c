// SPDX-License-Identifier: GPL-2.0
/* Prints a line, and then sleeps for ever in the way that its argument names. Tests find lines by their labels. */
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

#define OWN_FRAME	__attribute__((noinline))
/* Keeps the call before it from becoming a jump. */
#define COME_BACK()	__asm__ volatile("")

static pthread_mutex_t cache_lock = PTHREAD_MUTEX_INITIALIZER;
pthread_mutex_t *on_heap;

static struct {
	long count[5];
	struct {
		long length;
		pthread_mutex_t lock;
	} queues[3];
} pool;

static inline __attribute__((always_inline)) void lock_twice(pthread_mutex_t *lock)
{
	pthread_mutex_lock(lock);
	pthread_mutex_lock(lock);			/* label: lock */
	COME_BACK();
}

static OWN_FRAME void lookup(pthread_mutex_t *lock)
{
	lock_twice(lock);				/* label: inlined */
	COME_BACK();
}

static OWN_FRAME void on_fault(int number)
{
	pause();					/* label: handler */
	COME_BACK();
}

/* The vdso faults as it stores the time. */
static OWN_FRAME void read_clock(void)
{
	struct timespec *volatile nowhere = (void *)8;

	signal(SIGSEGV, on_fault);
	clock_gettime(CLOCK_MONOTONIC_COARSE, nowhere);	/* label: clock */
	COME_BACK();
}

static OWN_FRAME void recurse(int depth, int bytes)
{
	volatile char room[bytes];

	room[0] = 0;
	if (depth)
		recurse(depth - 1, bytes);
	else
		pause();
	room[0]++;
}

static OWN_FRAME void called_back(void)
{
	pause();
	COME_BACK();
}

/* Code that keeps a frame pointer, and calls its argument. */
static OWN_FRAME void run_generated(void)
{
#ifdef __x86_64__
	static const char code[] = "\x55\x48\x89\xe5\xff\xd7\x5d\xc3";
#else
	static const unsigned int code[] = { 0xa9bf7bfd, 0x910003fd, 0xd63f0000, 0xa8c17bfd, 0xd65f03c0 };
#endif
	char *page = mmap((void *)0x20000000, 4096, PROT_READ | PROT_WRITE | PROT_EXEC,
			  MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0);

	memcpy(page, code, sizeof(code));
	__builtin___clear_cache(page, page + sizeof(code));
	((void (*)(void (*)(void)))page)(called_back);
	COME_BACK();
}

int main(int argc, char **argv)
{
	const char *way = argc > 1 ? argv[1] : "";

	on_heap = calloc(1, sizeof(*on_heap));
	puts("ready");
	fflush(stdout);
	if (!strcmp(way, "member"))
		lookup(&pool.queues[2].lock);
	else if (!strcmp(way, "heap"))
		lookup(on_heap);
	else if (!strcmp(way, "signal"))
		read_clock();
	else if (!strcmp(way, "recurse"))
		recurse(atoi(argv[2]), atoi(argv[3]));
	else if (!strcmp(way, "jit"))
		run_generated();
	else
		lookup(&cache_lock);			/* label: main */
	return 0;
}
