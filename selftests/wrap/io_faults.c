// SPDX-License-Identifier: GPL-2.0
/* I/O at awkward moments, and I/O that a wrapper cannot see. */
#include <aio.h>
#include <errno.h>
#include <fcntl.h>
#include <iconv.h>
#include <ifaddrs.h>
#include <linux/io_uring.h>
#include <locale.h>
#include <netdb.h>
#include <pthread.h>
#include <pwd.h>
#include <setjmp.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/eventfd.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <sys/uio.h>
#include <sys/wait.h>
#include <unistd.h>

#include "check.h"
#include "libc/libc.h"

static char data[4096];
static int handler_fd, ends[2];
static volatile sig_atomic_t handled;
static sigjmp_buf way_out;

static int create(const char *name)
{
	return open(name, O_RDWR | O_CREAT | O_APPEND, 0600);
}

static void put(int fd, int bytes)
{
	CHECK(write(fd, data, bytes) == bytes);
}

static void put_in(const char *name, int bytes)
{
	int fd = create(name);

	put(fd, bytes);
	close(fd);
}

static void every(long microseconds, void (*handler)(int))
{
	struct itimerval timer = { { 0, microseconds }, { 0, microseconds } };

	CHECK(signal(SIGALRM, handler) != SIG_ERR && !setitimer(ITIMER_REAL, &timer, NULL));
}

static void write_in_handler(int number)
{
	put(handler_fd, 1);
	handled++;
}

static void signals(void)
{
	handler_fd = create("handler");
	every(100, write_in_handler);
	for (int i = 0; handled < 2000 || i < 300; i++) {
		char name[16];

		/* A new name takes libktau through work of its own. */
		snprintf(name, sizeof(name), "s%d", i < 300 ? i : 0);
		put_in(name, 1);
		put_in("loop", 1);
	}
	every(0, SIG_IGN);
}

static void at_exit(void)
{
	put_in("atexit", 2);
}

static void at_thread_exit(void *unused)
{
	put_in("tls", 3);
}

static void *set_key(void *key)
{
	pthread_setspecific(*(pthread_key_t *)key, key);
	return NULL;
}

static void teardown(void)
{
	pthread_key_t key;
	pthread_t thread;

	CHECK(!atexit(at_exit) && !pthread_key_create(&key, at_thread_exit));
	CHECK(!pthread_create(&thread, NULL, set_key, &key) && !pthread_join(thread, NULL));
}

static void *open_many(void *name)
{
	for (int i = 0; i < 500; i++)
		put_in(name, 1);
	return NULL;
}

/* The threads take each other's descriptor numbers, while the process forks. */
static void threads(void)
{
	static char *const names[] = { "t0", "t1", "t2", "t3" };
	pthread_t all[ARRAY_SIZE(names)];

	for (size_t i = 0; i < ARRAY_SIZE(all); i++)
		CHECK(!pthread_create(&all[i], NULL, open_many, names[i]));
	for (int i = 0, status; i < 10; i++) {
		if (!fork()) {
			put_in("child", 1);
			_exit(0);
		}
		CHECK(wait(&status) > 0 && !status);
	}
	for (size_t i = 0; i < ARRAY_SIZE(all); i++)
		pthread_join(all[i], NULL);
}

static void jump_out(int number)
{
	siglongjmp(way_out, 1);
}

static void *wait_for_ever(void *unused)
{
	CHECK(read(ends[0], data, 1) < 0);
	return NULL;
}

/* The signal of a write to a closed pipe comes within that call, however slow the machine. */
static void jumps(void)
{
	pthread_t thread;
	void *result;

	CHECK(!pipe(ends) && !pthread_create(&thread, NULL, wait_for_ever, NULL));
	CHECK(!pthread_cancel(thread) && !pthread_join(thread, &result));
	CHECK(result == PTHREAD_CANCELED);

	close(ends[0]);
	signal(SIGPIPE, jump_out);
	if (!sigsetjmp(way_out, 1))
		CHECK(writev(ends[1], &(struct iovec){ data, 1 }, 1) > 0);
	put_in("after", 1);
}

static void errors(void)
{
	const char *volatile nowhere = (const char *)1;

	errno = EDOM;
	put_in("fine", 1);
	CHECK(errno == EDOM);
	CHECK(write(999, data, 1) == -1 && errno == EBADF);
	CHECK(read(-1, data, 1) == -1 && errno == EBADF);
	CHECK(open(nowhere, O_RDONLY) == -1 && errno == EFAULT);
	CHECK(!fopen("missing/file", "r") && errno == ENOENT);
	CHECK(close(1 << 30) == -1 && errno == EBADF);
}

/* Prints the descriptors that it gets. */
static void sweep(void)
{
	put_in("before", 1);
	for (int fd = 3; fd < 1024; fd++)
		close(fd);
	printf("%d\n", create("mine"));
	for (int fd = 4; fd < 256; fd++)
		dup2(3, fd);
	put(255, 5);
	closefrom(4);
	printf("%d\n", create("before"));
}

static void killed(void)
{
	for (int i = 0; i < 1000; i++)
		put_in("last", 1);
	raise(SIGKILL);
}

static void many_files(void)
{
	char name[32];

	for (int i = 0; i < (getenv("KTAU_TORTURE") ? 70000 : 3000); i++) {
		snprintf(name, sizeof(name), "f%d", i);
		put_in(name, 1);
	}
}

/* Each open of "out" is of the file that was opened before, or looks so. */
static void reopens(void)
{
	CHECK(!mkdir("a", 0700) && !mkdir("b", 0700) && !chdir("a"));
	put_in("out", 1);
	usleep(50000);
	for (int i = 0; i < 3; i++)
		put_in("out", 1);
	CHECK(!unlink("out") && !chdir("../b"));
	put_in("out", 10);
	CHECK(!rename("../b", "../c"));
	put_in("out", 10);
}

static void unseen(void)
{
	struct aiocb request = { .aio_fildes = create("aio"), .aio_buf = data, .aio_nbytes = 10 };
	int fd = create("mapped");

	CHECK(!ftruncate(fd, 8192));
	CHECK(mmap(NULL, 8192, PROT_WRITE, MAP_SHARED, fd, 0) != MAP_FAILED);
	CHECK(syscall(SYS_write, fd, data, 1) == 1);
	CHECK(!aio_write(&request));
	CHECK(!aio_suspend((const struct aiocb *[]){ &request }, 1, NULL));
}

/* Around libc altogether, as liburing and Go do. */
static long bare_call(long number, long a, long b, long c)
{
#ifdef __x86_64__
	register long zero_d __asm__("r10") = 0, zero_e __asm__("r8") = 0;

	__asm__ volatile("syscall" : "+a"(number) : "D"(a), "S"(b), "d"(c), "r"(zero_d), "r"(zero_e)
			 : "rcx", "r11", "memory");
	return number;
#else
	return syscall(number, a, b, c, 0, 0);
#endif
}

static void bare(void)
{
	struct io_uring_params parameters = { 0 };
	long ring = bare_call(SYS_io_uring_setup, 1, (long)&parameters, 0);
	int fd = create("bare");

	CHECK(ring >= 0 && !bare_call(SYS_io_uring_enter, ring, 0, 0));
	for (int i = 0; i < 3; i++)
		CHECK(bare_call(SYS_write, fd, (long)data, 1) == 1);
	CHECK(bare_call(SYS_read, fd, (long)data, 1) == 0);
}

static void *use_heap(void *unused)
{
	void *volatile blocks[64];

	for (size_t i = 0; i < ARRAY_SIZE(blocks); i++)
		blocks[i] = malloc(64 << 10);
	for (size_t i = ARRAY_SIZE(blocks); i--;)
		free(blocks[i]);
	return NULL;
}

/* libc and the loader read for themselves, with calls that no wrapper sees. */
static void lookups(void)
{
	struct addrinfo *address;
	struct ifaddrs *interfaces;
	int counter = eventfd(0, 0);
	pthread_t thread;
	eventfd_t count;
	char name[16];
	double load;

	CHECK(dlopen("libstdc++.so.6", RTLD_NOW) && !dlopen("/etc/passwd", RTLD_NOW));
	/* Not every libc has the files for these two. */
	CHECK(iconv_open("EUC-JP", "UTF-8") != (iconv_t)-1 || errno == EINVAL);
	setlocale(LC_ALL, "C.UTF-8");
	CHECK(getpwuid(0) && !getpwnam("no such user") && getloadavg(&load, 1) == 1);
	CHECK(!getaddrinfo("127.0.0.1", NULL, NULL, &address) && !getifaddrs(&interfaces));
	CHECK(sysconf(_SC_NPROCESSORS_ONLN) > 0 && sysconf(_SC_PAGESIZE) == getpagesize());
	CHECK(!pthread_getname_np(pthread_self(), name, sizeof(name)));
	CHECK(!eventfd_write(counter, 5) && !eventfd_read(counter, &count) && count == 5);
	CHECK(!pthread_create(&thread, NULL, use_heap, NULL) && !pthread_join(thread, NULL));
}

static void bare_after_load(void)
{
	CHECK(dlopen("libstdc++.so.6", RTLD_NOW) && setlocale(LC_ALL, "C.UTF-8"));
	CHECK(bare_call(SYS_read, create("empty"), (long)data, 1) == 0);
}

/* The read waits for 200 ms at least. */
static void waits(void)
{
	CHECK(!pipe(ends));
	put_in("quick", 100);
	if (!fork()) {
		char path[64], state = 0;

		snprintf(path, sizeof(path), "/proc/%d/stat", getppid());
		while (state != 'S') {
			FILE *file = fopen(path, "r");

			CHECK(file && fscanf(file, "%*d %*s %c", &state) == 1 && !fclose(file));
		}
		usleep(200000);
		put(ends[1], 1);
		exit(0);
	}
	CHECK(read(ends[0], data, 1) == 1 && wait(NULL) > 0);
}

int main(int argc, char **argv)
{
	static const struct mode modes[] = {
		MODE(signals), MODE(teardown), MODE(threads), MODE(jumps), MODE(errors), MODE(sweep),
		MODE(killed), MODE(many_files), MODE(unseen), MODE(bare), MODE(waits),
		MODE(lookups), MODE(bare_after_load), MODE(reopens),
	};

	find_mode(modes, ARRAY_SIZE(modes), argv[1])->run();
	return 0;
}
