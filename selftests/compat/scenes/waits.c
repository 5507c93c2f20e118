// SPDX-License-Identifier: GPL-2.0
/*
 * A server that waits once for a mutex, a pipe, a peer and the file that its argument names. Its
 * event loop has one slow turn.
 */
#include <arpa/inet.h>
#include <err.h>
#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <unistd.h>

static pthread_mutex_t table_lock = PTHREAD_MUTEX_INITIALIZER;
static const char *const byte = "x";
static int ends[2], listener;

static void compute(void)
{
	for (volatile long i = 0; i < 5000000; i++)
		;
}

static void say_later(int fd)
{
	usleep(20000);
	write(fd, byte, 1);
}

static void hear(int fd)
{
	char heard;

	read(fd, &heard, 1);
}

static void *hold_table(void *unused)
{
	pthread_setname_np(pthread_self(), "holder");
	pthread_mutex_lock(&table_lock);
	write(ends[1], byte, 1);
	usleep(120000);
	pthread_mutex_unlock(&table_lock);
	say_later(ends[1]);
	say_later(accept(listener, NULL, NULL));
	return NULL;
}

static void look_up(void)
{
	pthread_mutex_lock(&table_lock);
	pthread_mutex_unlock(&table_lock);
}

static void serve(void)
{
	for (int turn = 0; turn < 12; turn++) {
		poll(NULL, 0, 2);
		if (turn == 6)
			compute();
	}
}

static void on_signal(int number)
{
}

int main(int argc, char **argv)
{
	struct sockaddr_in address = { AF_INET, htons(7000), { htonl(INADDR_LOOPBACK) } };
	int peer = socket(AF_INET, SOCK_STREAM, 0), log = creat(argv[1], 0600);
	pthread_t holder;

	listener = socket(AF_INET, SOCK_STREAM, 0);
	if (log < 0 || pipe(ends) || bind(listener, (void *)&address, sizeof(address)) ||
	    listen(listener, 1) || connect(peer, (void *)&address, sizeof(address)) ||
	    pthread_create(&holder, NULL, hold_table, NULL))
		err(1, "cannot start");
	hear(ends[0]);
	look_up();
	hear(ends[0]);
	hear(peer);
	pthread_join(holder, NULL);
	serve();
	write(log, byte, 1);
	fsync(log);
	signal(SIGUSR1, on_signal);
	raise(SIGUSR1);
	return 0;
}
