// SPDX-License-Identifier: GPL-2.0
/* Trials in which a thread sleeps on a known object, until the caller wakes it. */

#include <linux/futex.h>
#include <netinet/in.h>
#include <poll.h>
#include <pty.h>
#include <sys/file.h>
#include <sys/socket.h>
#include <sys/stat.h>

#include "libc/libc.h"
#include "storm.h"

#define REPLACEMENT "/dev/null"

struct sleep {
	long (*block)(struct sleep *sleep);
	long (*wake)(struct sleep *sleep);
	int fd, peer;			/* the sleeper's and the waker's; both are closed afterwards */
	uint32_t futex;

	/* The right answer */
	const char *call;
	enum ktau_wait_reason reason;
	char object[64];
	uint64_t address;
	bool indirect;			/* the kernel wakes the sleeper on the waker's behalf */
	bool replaced;			/* @fd became another file during the sleep */
	uintptr_t mark;			/* where the sleeper's stack holds its own seed */

	struct helper sleeper;
};

static void run_sleeper(void *argument)
{
	struct sleep *sleep = argument;
	volatile uint64_t mark = sleep->sleeper.seed;

	sleep->mark = (uintptr_t)&mark;
	AT_RISK(sleep->block(sleep));
}

static bool is_the_sleep(struct raw_watch *watch, const struct sleep *sleep,
			 const struct ktau_wait_row *wait)
{
	return wait->call == raw_cell(watch, sleep->call) && wait->reason == sleep->reason;
}

static bool has_right_object(const struct sleep *sleep, const struct ktau_thread *thread,
			     const struct ktau_wait_row *wait)
{
	const char *object = raw_string(thread, wait->object);

	REQUIRE(wait->address == sleep->address);
	if (!strcmp(object, sleep->object))
		return true;
	if (*object && !(sleep->replaced && !strcmp(object, REPLACEMENT)))
		give_up("a sleep in %s on \"%s\" names \"%s\"", sleep->call, sleep->object, object);
	return false;
}

static bool has_right_waker(const struct sleep *sleep, const struct ktau_thread *thread,
			    const struct ktau_wait_row *wait)
{
	const struct ktau_culprit_row *culprit;

	for_each_row(culprit, thread, culprits) {
		if (culprit->cell != wait->waker || sleep->indirect)
			continue;
		if (culprit->kind != KTAU_CULPRIT_TASK || culprit->id != (uint32_t)gettid())
			give_up("%d woke a sleep in %s, but %s[%u] of kind %u is named", gettid(),
				sleep->call, culprit->name, culprit->id, culprit->kind);
		return true;
	}
	return sleep->indirect;
}

/* The time for which the samples of @wait stand. *@marked is set if one has the sleeper's stack. */
static uint64_t sampled_ns(struct raw_watch *watch, const struct sleep *sleep,
			   const struct ktau_thread *thread, const struct ktau_wait_row *wait,
			   bool *marked)
{
	uint64_t ns = 0;

	for (unsigned int i = 0; i < watch->samples->len; i++) {
		const struct ktau_sample *sample = watch->samples->pdata[i];
		const struct ktau_weight *weights = sample_rows(sample, weights);

		for (uint32_t j = 0; j < sample->weights.count; j++) {
			if (sample->msg.container != thread->msg.container || weights[j].cell != wait->cell)
				continue;
			REQUIRE(sample->tid == thread->tid && weights[j].address == sleep->address);
			*marked |= sample_has_mark(sample, sleep->mark, sleep->sleeper.seed);
			ns += weights[j].ns;
		}
	}
	return ns;
}

/*
 * A signal wakes the sleeper too, and its sender is then rightly named. Besides SIGSTOP, that can be
 * the SIGCHLD of a child whose parent thread has blocked its signals, as pthread_create() does.
 */
static bool was_signalled(struct raw_watch *watch, const struct ktau_thread *thread)
{
	return raw_totals(thread, raw_cell(watch, "signal")).calls;
}

static bool check_sleep(struct raw_watch *watch, const struct sleep *sleep)
{
	const struct ktau_thread *thread = last_snapshot(watch, sleep->sleeper.tid, 0);
	bool named = false, woken = false, marked = false;
	uint64_t slept_ns = 0, weights_ns = 0;
	const struct ktau_wait_row *wait;

	REQUIRE(thread);
	for_each_row(wait, thread, waits) {
		if (!is_the_sleep(watch, sleep, wait))
			continue;
		named |= has_right_object(sleep, thread, wait);
		if (wait->calls && !was_signalled(watch, thread))
			woken |= has_right_waker(sleep, thread, wait);
		weights_ns += sampled_ns(watch, sleep, thread, wait, &marked);
		slept_ns += wait->excl_ns;
	}
	if (weights_ns > slept_ns)
		give_up("the samples of a sleep of %lu ns in %s stand for %lu ns", slept_ns, sleep->call,
			weights_ns);
	return named && woken && marked;
}

/* The module names an object after the sleep, by when its descriptor may be another file's. */
static void replace_object(struct sleep *sleep)
{
	int fd = MUST(open(REPLACEMENT, O_RDONLY));

	sleep->replaced = true;
	MUST(dup2(fd, sleep->fd));
	close(fd);
}

static long block_in_read(struct sleep *sleep)
{
	char byte;

	return read(sleep->fd, &byte, 1);
}

/* The caller is covered too, so that it is sampled as a waker. */
static bool sleep_and_wake(struct raw_watch *watch, struct sleep *sleep)
{
	if (!start_helper(&sleep->sleeper, watch, run_sleeper, sleep))
		return false;
	raw_attach(watch, KTAU_TARGET_THREAD, 0);
	if (one_in(2))
		see_asleep(watch, sleep->sleeper.tid, sleep->reason);
	else
		sleep_ns(below(60 * MS));
	if (sleep->block == block_in_read && one_in(5))
		replace_object(sleep);
	sleep->wake(sleep);
	/* This may find the sleeper woken, and still waiting for a CPU. */
	if (one_in(2))
		g_free(raw_snapshot(watch, sleep->sleeper.tid));
	pthread_join(sleep->sleeper.thread, NULL);
	finish_trial(watch);
	return check_sleep(watch, sleep);
}

static bool try_sleep(struct raw_watch *watch, struct sleep *sleep)
{
	bool succeeded = sleep_and_wake(watch, sleep);

	close(sleep->fd);
	close(sleep->peer);
	return succeeded;
}

static long wake_by_write(struct sleep *sleep)
{
	return write(sleep->peer, "\n", 1);
}

static struct sleep read_of(int fd, int peer, enum ktau_wait_reason reason)
{
	return (struct sleep){ block_in_read, wake_by_write, fd, peer, .call = "sys_read",
			       .reason = reason };
}

/* A file without a path is named as /proc names it. */
static void name_by_inode(struct sleep *sleep, const char *kind)
{
	struct stat status;

	MUST(fstat(sleep->fd, &status));
	snprintf(sleep->object, sizeof(sleep->object), "%s:[%lu]", kind, status.st_ino);
}

static struct sleep read_of_pipe(void)
{
	struct sleep sleep;
	int ends[2];

	MUST(pipe(ends));
	sleep = read_of(ends[0], ends[1], KTAU_WAIT_PIPE);
	name_by_inode(&sleep, "pipe");
	return sleep;
}

bool trial_pipe(struct raw_watch *watch)
{
	struct sleep sleep = read_of_pipe();

	return try_sleep(watch, &sleep);
}

static long block_in_poll(struct sleep *sleep)
{
	return ppoll(&(struct pollfd){ .fd = sleep->fd, .events = POLLIN }, 1, NULL, NULL);
}

bool trial_poll(struct raw_watch *watch)
{
	struct sleep sleep = read_of_pipe();

	sleep.block = block_in_poll;
	sleep.call = "sys_ppoll";
	sleep.reason = KTAU_WAIT_POLL;
	return try_sleep(watch, &sleep);
}

bool trial_unix_socket(struct raw_watch *watch)
{
	struct sleep sleep;
	int ends[2];

	MUST(socketpair(AF_UNIX, SOCK_STREAM, 0, ends));
	sleep = read_of(ends[0], ends[1], KTAU_WAIT_NETWORK);
	name_by_inode(&sleep, "socket");
	return try_sleep(watch, &sleep);
}

bool trial_tcp(struct raw_watch *watch)
{
	struct sockaddr_in address = { .sin_family = AF_INET, .sin_addr = { htonl(INADDR_LOOPBACK) } };
	int listener = MUST(socket(AF_INET, SOCK_STREAM, 0)), fd = MUST(socket(AF_INET, SOCK_STREAM, 0));
	socklen_t size = sizeof(address);
	struct sleep sleep;

	MUST(bind(listener, (void *)&address, size));
	MUST(listen(listener, 1));
	MUST(getsockname(listener, (void *)&address, &size));
	MUST(connect(fd, (void *)&address, size));
	sleep = read_of(fd, MUST(accept(listener, NULL, NULL)), KTAU_WAIT_NETWORK);
	close(listener);
	snprintf(sleep.object, sizeof(sleep.object), "127.0.0.1:%u", ntohs(address.sin_port));
	sleep.indirect = true;
	return try_sleep(watch, &sleep);
}

bool trial_terminal(struct raw_watch *watch)
{
	struct sleep sleep = read_of(-1, -1, KTAU_WAIT_TERMINAL);

	MUST(openpty(&sleep.peer, &sleep.fd, sleep.object, NULL, NULL));
	sleep.indirect = true;
	return try_sleep(watch, &sleep);
}

/* Try a sleep on a new file of the type @mode, which is in the working directory. */
static bool try_sleep_on_file(struct raw_watch *watch, struct sleep *sleep, mode_t mode,
			      void (*prepare)(struct sleep *sleep))
{
	bool succeeded;

	snprintf(sleep->object, sizeof(sleep->object), "%s/object-%d-%lx", g_get_tmp_dir(), getpid(),
		 now_ns());
	MUST(mknod(sleep->object, mode | 0600, 0));
	prepare(sleep);
	succeeded = try_sleep(watch, sleep);
	unlink(sleep->object);
	return succeeded;
}

static long block_in_open(struct sleep *sleep)
{
	return sleep->fd = openat(AT_FDCWD, basename(sleep->object), O_RDONLY);
}

static long wake_by_open(struct sleep *sleep)
{
	return sleep->peer = MUST(open(sleep->object, O_RDWR));
}

static void open_nothing(struct sleep *sleep)
{
	sleep->fd = -1;
	sleep->peer = -1;
}

bool trial_path(struct raw_watch *watch)
{
	struct sleep sleep = { block_in_open, wake_by_open, .call = "sys_openat",
			       .reason = KTAU_WAIT_PIPE };

	return try_sleep_on_file(watch, &sleep, S_IFIFO, open_nothing);
}

static long block_in_flock(struct sleep *sleep)
{
	return flock(sleep->fd, LOCK_EX);
}

static long wake_by_unlock(struct sleep *sleep)
{
	return MUST(flock(sleep->peer, LOCK_UN));
}

static void open_and_lock(struct sleep *sleep)
{
	sleep->fd = MUST(open(sleep->object, O_RDWR));
	sleep->peer = MUST(open(sleep->object, O_RDWR));
	MUST(flock(sleep->peer, LOCK_EX));
}

bool trial_file_lock(struct raw_watch *watch)
{
	struct sleep sleep = { block_in_flock, wake_by_unlock, .call = "sys_flock",
			       .reason = KTAU_WAIT_LOCK };

	return try_sleep_on_file(watch, &sleep, S_IFREG, open_and_lock);
}

/* The C library's own locks sleep on the value 2, and so have another reason. */
static long block_in_futex(struct sleep *sleep)
{
	return syscall(SYS_futex, &sleep->futex, FUTEX_WAIT_PRIVATE, 0, NULL, NULL, 0);
}

static long wake_futex(struct sleep *sleep)
{
	sleep->futex = 1;
	return MUST(syscall(SYS_futex, &sleep->futex, FUTEX_WAKE_PRIVATE, 1, NULL, NULL, 0));
}

bool trial_futex(struct raw_watch *watch)
{
	struct sleep sleep = { block_in_futex, wake_futex, .call = "sys_futex",
			       .reason = KTAU_WAIT_CONDITION, .address = (uintptr_t)&sleep.futex };

	return sleep_and_wake(watch, &sleep);
}
