// SPDX-License-Identifier: GPL-2.0
/* 10,000 calls of the region "iter", of which five are made slow, each in a way of its own. */
#include <err.h>
#include <fcntl.h>
#include <pthread.h>
#include <sched.h>
#include <semaphore.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/random.h>
#include <time.h>
#include <unistd.h>

#include <ktau.h>

#include "fixtures/kmod/ktau_fixture.h"
#include "libc/libc.h"

/* Long, since an emulator on a busy host stalls by itself. */
#define SLOW_NS		300000000L
#define AREA		(8 << 20)

static sem_t hog_go, waker_go, woken;
static char *area;
static int fixture;

static long now_ns(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * 1000000000L + now.tv_nsec;
}

static void *hog(void *unused)
{
	sem_wait(&hog_go);
	for (long end = now_ns() + SLOW_NS; now_ns() < end; )
		;
	return NULL;
}

static void *waker(void *unused)
{
	sem_wait(&waker_go);
	usleep(SLOW_NS / 1000);
	sem_post(&woken);
	return NULL;
}

static void start(void *(*run)(void *), const char *name, int priority)
{
	pthread_t id;

	if (pthread_create(&id, NULL, run, NULL) || pthread_setname_np(id, name) ||
	    pthread_setschedparam(id, SCHED_FIFO, &(struct sched_param){ priority }))
		errx(1, "cannot make the %s", name);
}

static void fault(void)
{
	for (long end = now_ns() + SLOW_NS; now_ns() < end; ) {
		if (mmap(area, AREA, PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED | MAP_POPULATE,
			 -1, 0) == MAP_FAILED)
			err(1, "mmap");
	}
}

/* Later versions of glibc answer getrandom() without a system call. */
static void compute_in_kernel(void)
{
	for (long end = now_ns() + SLOW_NS; now_ns() < end; ) {
		if (syscall(SYS_getrandom, area + AREA, 1 << 18, GRND_INSECURE) < 0)
			err(1, "getrandom");
	}
}

static void take_softirqs(void)
{
	struct fixture_run run = { .op = FIXTURE_SOFTIRQ, .count = 300, .spin_ns = SLOW_NS / 300 };

	if (ioctl(fixture, FIXTURE_IOC_RUN, &run))
		err(1, FIXTURE_DEVICE);
}

static void iterate(int i)
{
	KTAU_SCOPE("iter");

	switch (i) {
	case 1234:
		fault();
		break;
	case 4321:
		sem_post(&waker_go);
		sem_wait(&woken);
		break;
	case 5230:
		sem_post(&hog_go);
		break;
	case 7000:
		take_softirqs();
		break;
	case 9999:
		compute_in_kernel();
		break;
	default:
		getppid();
	}
}

int main(void)
{
	cpu_set_t cpus;

	CPU_ZERO(&cpus);
	CPU_SET(0, &cpus);
	sched_setaffinity(0, sizeof(cpus), &cpus);
	sem_init(&hog_go, 0, 0);
	sem_init(&waker_go, 0, 0);
	sem_init(&woken, 0, 0);
	area = mmap(NULL, 2 * AREA, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	fixture = open(FIXTURE_DEVICE, O_RDONLY);

	/* Only the hog may take the CPU from this thread. */
	start(hog, "hog", 2);
	start(waker, "waker", 1);
	sched_setscheduler(0, SCHED_FIFO, &(struct sched_param){ 1 });

	for (int i = 0; i < 10000; i++)
		iterate(i);
	return 0;
}
