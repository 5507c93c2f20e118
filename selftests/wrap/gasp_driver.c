// SPDX-License-Identifier: GPL-2.0
/* A stand-in for a UPC runtime, with a process for each of two threads. It sends every event. */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "upc/gasp.h"
#include "upc/gasp_upc.h"
#include "upc/upc.h"
#include "upc/upc_collective.h"

#include "check.h"

int MYTHREAD, THREADS = 2;

static gasp_context_t context;
static pthread_barrier_t *barrier;

/* Pointers-to-shared. */
static uint64_t here = 0x10ULL << 30, there = 0x20ULL << 30 | 1 << 20 | 3;

#define LOCAL		((void *)0x1000)
#define HANDLE		((void *)0x1234)
#define N(number)	((size_t)(number))
#define FLAGS		(UPC_IN_MYSYNC | UPC_OUT_NOSYNC)

#define SEND(tag, type, ...)	gasp_event_notify(context, tag, type, "app.c", 15, 2, ##__VA_ARGS__)
#define ATOMIC(name, ...)	SEND(GASP_##name, GASP_ATOMIC, __VA_ARGS__)

/* The last of the arguments may be one that only an END has: a START must not look at it. */
#define PAIR(name, ...) \
	(SEND(GASP_##name, GASP_START, ##__VA_ARGS__), SEND(GASP_##name, GASP_END, ##__VA_ARGS__))

/* The tool must drop the events of its own barriers. */
void runtime_barrier(void)
{
	PAIR(UPC_NOTIFY, 0, 0);
	pthread_barrier_wait(barrier);
}

static void memory_events(void)
{
	PAIR(C_FUNC, "main");
	PAIR(C_MALLOC, N(10), LOCAL);
	PAIR(C_REALLOC, NULL, N(20), LOCAL);
	PAIR(C_FREE, LOCAL);
	PAIR(UPC_GLOBAL_ALLOC, N(2), N(16), &here);
	PAIR(UPC_ALL_ALLOC, N(3), N(16), &here);
	PAIR(UPC_ALLOC, N(1) << 33, &here);
	PAIR(UPC_FREE, &here);
}

static void sync_events(void)
{
	PAIR(UPC_NOTIFY, 1, -1);
	PAIR(UPC_WAIT, 1, -1);
	PAIR(UPC_GLOBAL_LOCK_ALLOC, &there);
	PAIR(UPC_ALL_LOCK_ALLOC, &there);
	PAIR(UPC_LOCK_FREE, &there);
	PAIR(UPC_LOCK, &there);
	PAIR(UPC_LOCK_ATTEMPT, &there, 1);
	PAIR(UPC_UNLOCK, &there);
}

static void transfer_events(void)
{
	PAIR(UPC_MEMCPY, &here, &there, N(1));
	PAIR(UPC_MEMGET, LOCAL, &there, N(2));
	PAIR(UPC_MEMPUT, &there, LOCAL, N(3));
	PAIR(UPC_MEMSET, &there, 'A', N(4));
	PAIR(UPC_GET, 1, LOCAL, &there, N(5));
	PAIR(UPC_PUT, 0, &there, LOCAL, N(6));
	PAIR(UPC_NB_GET_INIT, 1, LOCAL, &there, N(7), HANDLE);
	PAIR(UPC_NB_PUT_INIT, 0, &there, LOCAL, N(8), NULL);
	PAIR(UPC_NB_SYNC, HANDLE);
	PAIR(UPC_ALL_BROADCAST, &here, &there, N(11), FLAGS);
	PAIR(UPC_ALL_SCATTER, &here, &there, N(12), FLAGS);
	PAIR(UPC_ALL_GATHER, &here, &there, N(13), FLAGS);
	PAIR(UPC_ALL_GATHER_ALL, &here, &there, N(14), FLAGS);
	PAIR(UPC_ALL_EXCHANGE, &here, &there, N(15), FLAGS);
	PAIR(UPC_ALL_PERMUTE, &here, &there, &here, N(16), FLAGS);
	PAIR(UPC_ALL_REDUCE, &here, &there, UPC_ADD, N(10), N(2), NULL, FLAGS, 9);
	PAIR(UPC_ALL_PREFIX_REDUCE, &here, &there, UPC_FUNC, N(10), N(2), LOCAL, FLAGS, 3);
}

static void particular_events(void)
{
#ifdef BERKELEY_TAGS
	PAIR(BUPC_NB_TRYSYNC, HANDLE, 1);
	PAIR(BUPC_NB_MEMGET_INIT, LOCAL, &there, N(21), HANDLE);
	PAIR(BUPC_NB_MEMPUT_INIT, &there, LOCAL, N(22), HANDLE);
	PAIR(BUPC_NB_MEMCPY_INIT, &here, &there, N(23), HANDLE);
	ATOMIC(BUPC_STATIC_SHARED, N(2), N(40), &here, LOCAL, N(4), "grid", "int");
#else
	PAIR(UPC_BARRIER, 0, 0);
	PAIR(UPC_FENCE);
	PAIR(UPC_FORALL);
	PAIR(UPC_NB_GET_DATA, HANDLE);
	PAIR(UPC_NB_PUT_DATA, NULL);
	ATOMIC(UPC_CACHE_MISS, N(64), N(1));
	ATOMIC(UPC_CACHE_HIT, N(8));
	ATOMIC(UPC_CACHE_INVALIDATE, N(2));
#endif
}

static void all(void)
{
	unsigned int step = gasp_create_event(context, "step", "i=%d x=%.1f");

	CHECK(step == GASP_UPC_USEREVT_START);
	SEND(step, GASP_START, 3, 2.5);
	memory_events();
	sync_events();
	transfer_events();
	gasp_event_notify(context, step, GASP_END, NULL, 0, 0, 4, 0.5);
	SEND(gasp_create_event(context, NULL, NULL), GASP_ATOMIC);
	particular_events();

	CHECK(gasp_control(context, 7) == 1 && gasp_control(context, 0) == 1);
	PAIR(UPC_MEMGET, LOCAL, &there, N(1000));
	CHECK(gasp_control(context, 0) == 0 && gasp_control(context, 1) == 0);
	ATOMIC(UPC_NONCOLLECTIVE_EXIT, 3);
}

static void awkward(void)
{
	static char text[5000];
	unsigned int tag = gasp_create_event(context, "text", "%s"), count = 1;

	memset(text, 'x', sizeof(text) - 1);
	SEND(tag, GASP_ATOMIC, text);
	SEND(tag, GASP_ATOMIC, "two\nlines");
	gasp_event_notify(context, GASP_C_FUNC, GASP_START, text, 1, 0, text);
	SEND(GASP_C_FUNC, GASP_END, NULL);
	SEND(GASP_UPC_MEMSET, GASP_END, &here, 0, N(1));
	SEND(GASP_UPC_MEMSET, GASP_END, NULL, 0xff, N(1));
	SEND(GASP_UPC_ALL_REDUCE, GASP_END, NULL, NULL, 3, N(1), N(1), NULL, 0, 11);
	SEND(tag + 1, GASP_ATOMIC);
	SEND(GASP_C_FREE, 7, NULL);

	CHECK(gasp_control(context, 0) == 1);
	while ((tag = gasp_create_event(context, "more", "")))
		CHECK(tag == GASP_UPC_USEREVT_START + count++ && tag < GASP_UPC_USEREVT_END - 3);
	CHECK(count == GASP_UPC_USEREVT_END - GASP_UPC_USEREVT_START - 3);

	/* One thread ends with measurement off. */
	gasp_control(context, !MYTHREAD);
}

static void sleeps(void)
{
	SEND(GASP_UPC_WAIT, GASP_START, 0, 0);
	usleep(50000);
	SEND(GASP_UPC_WAIT, GASP_END, 0, 0);
}

static void dies(void)
{
	PAIR(C_FREE, NULL);
	_exit(0);
}

static void run_thread(int argc, char **argv)
{
	static const struct mode modes[] = { MODE(all), MODE(awkward), MODE(sleeps), MODE(dies) };

	context = gasp_init(GASP_MODEL_UPC, &argc, &argv);
	find_mode(modes, ARRAY_SIZE(modes), argv[1])->run();
	PAIR(UPC_COLLECTIVE_EXIT, 0);

	gasp_control(context, 1);
	SEND(GASP_C_FREE, GASP_END, NULL);
	printf("thread %d is done\n", MYTHREAD);
	exit(0);
}

int main(int argc, char **argv)
{
	pthread_barrierattr_t attributes;
	int status;

	barrier = mmap(NULL, sizeof(*barrier), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS,
		       -1, 0);
	pthread_barrierattr_init(&attributes);
	pthread_barrierattr_setpshared(&attributes, PTHREAD_PROCESS_SHARED);
	CHECK(barrier != MAP_FAILED && !pthread_barrier_init(barrier, &attributes, THREADS));

	for (MYTHREAD = 0; MYTHREAD < THREADS; MYTHREAD++)
		if (!fork())
			run_thread(argc, argv);
	for (int i = 0; i < THREADS; i++)
		CHECK(wait(&status) > 0 && !status);
	return 0;
}
