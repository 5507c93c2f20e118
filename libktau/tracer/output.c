// SPDX-License-Identifier: MIT
/*
 * Writing the data that no collector writes. That is everything if there is no collector or it has
 * gone, and otherwise the arenas that could not be handed over.
 */
#include <sched.h>
#include <sys/eventfd.h>
#include <sys/resource.h>

#include "base/sys.h"
#include "collect/watch.h"
#include "format/losses.h"
#include "kernel/device.h"
#include "tracer/clone.h"
#include "tracer/held.h"
#include "tracer/output.h"
#include "tracer/recorder.h"
#include "tracer/ring.h"
#include "tracer/watch_open.h"

/* Threads that refill the watch as fast as it is read must not hold up the others. */
#define WATCH_ROUNDS	16

/* Ended threads that may wait in memory for a descriptor to be free. */
#define MAX_EXITED	256

/*
 * The process's lock guards these. In a forked child they are stale until process.writing is set.
 */
static struct rec_writer writer;
static struct rec_drain drain;

/* Several processes may be appending to the held file. This does hold in a forked child. */
static bool file_is_shared;

static bool is_closed(void)
{
	return load_acquire(&ktau_process->arena.head->off) & ARENA_CLOSED;
}

/*
 * Writing needs one descriptor for the file and one for the device. It waits while the program
 * holds them all.
 */
static bool has_descriptors(void)
{
	int first = ktau_sys(eventfd2, 0, EFD_CLOEXEC);
	int second = ktau_config.watch.id ? ktau_sys(eventfd2, 0, EFD_CLOEXEC) : -ENOENT;

	ktau_device_close(first);
	ktau_device_close(second);
	return first != -EMFILE && second != -EMFILE;
}

static bool is_over(void)
{
	return is_closed() || ktau_process->ended;
}

/* The device, if the kernel's messages are this process's to write. */
static int open_kernel(void)
{
	return ktau_is_self_written(ktau_process->handed_over) ? ktau_watch_open() : -ENOENT;
}

static void describe_watch(int fd)
{
	if (fd < 0 || !ktau_config.made_watch)
		return;
	ktau_watch_write(fd, &ktau_config.list, &writer);
	ktau_clock_write(&ktau_config.clock, ktau_config.watch.id, &writer);
}

static int held_file(void)
{
	return ktau_held_get(HELD_FILE);
}

/* A file that cannot be opened leaves a writer that refuses everything, so rings still empty. */
static int open_file(void)
{
	struct rec_origin origin = {
		.run = &ktau_config.run,
		.settings = &ktau_config.settings,
		.command = ktau_config.command,
		.no_kernel = ktau_config.watch.id ? NULL : ktau_config.no_kernel,
	};
	int err = 0;

	if (file_is_shared && held_file() >= 0) {
		ktau_writer_join(&writer);
	} else {
		ktau_held_release(HELD_FILE);
		file_is_shared = false;
		err = ktau_writer_open(&writer, &origin);
	}
	writer.borrow = held_file;
	writer.leader = ktau_process->pid;
	ktau_drain_init(&drain, &writer, &ktau_config.settings);
	ktau_process->writing = true;
	return err;
}

/* Under a collector a failure needs no warning, because what it costs can be counted. */
static void need_file(void)
{
	if (!ktau_process->writing && open_file() && ktau_is_self_written(ktau_process->handed_over))
		ktau_warn(ktau_last_error());
}

static int write_thread(struct recorder *t, bool last)
{
	if (last && !writer.id)
		ktau_process_lose(LOST_PROFILES);
	return ktau_arena_write(&t->arena, &writer);
}

/* If the collector has gone, the arenas that it had not yet written are lost. */
static void count_unconfirmed(void)
{
	struct process *process = ktau_process;
	uint64_t confirmed = uatomic_read(&process->arena.head->confirmed);

	if (process->nr_left_to_collector > confirmed)
		ktau_arena_lose(&process->arena, LOST_PROFILES,
				process->nr_left_to_collector - confirmed);
	process->nr_left_to_collector = 0;
}

static int write_process(void)
{
	count_unconfirmed();
	return ktau_arena_write(&ktau_process->arena, &writer);
}

int ktau_output_start(void)
{
	int err, fd;

	pthread_mutex_lock(&ktau_process->lock);
	err = ktau_process->writing ? 0 : open_file();
	if (!err) {
		fd = open_kernel();
		describe_watch(fd);
		ktau_device_close(fd);
		write_process();
	}
	pthread_mutex_unlock(&ktau_process->lock);
	return err;
}

static void drain_kernel(int fd)
{
	for (int round = 0; fd >= 0 && round < WATCH_ROUNDS; round++) {
		if (ktau_drain_watch(&drain, fd) != -EAGAIN)
			return;
	}
}

static int drain_threads(void)
{
	struct recorder *t;
	int err = 0;

	cds_list_for_each_entry(t, &ktau_process->threads, link) {
		if (ktau_is_self_written(t->handed_over))
			err = ktau_drain_arena(&drain, &t->arena) ?: err;
	}
	return err;
}

static void drain_round(struct recorder *t, bool kernel)
{
	int fd = kernel ? open_kernel() : -ENOENT;

	drain_kernel(fd);
	ktau_device_close(fd);
	if (ktau_config.settings.slower_than_ns)
		drain_threads();
	else if (t && ktau_is_self_written(t->handed_over))
		ktau_drain_arena(&drain, &t->arena);
	ktau_drain_filter(&drain);
}

/* Without the names of its regions, what was just written could not be read after a crash. */
static void write_new_names(void)
{
	if (ktau_is_self_written(ktau_process->handed_over) &&
	    (ktau_process->nr_left_to_collector ||
	     ktau_arena_has_new_names(&ktau_process->arena)))
		write_process();
}

void ktau_output_traces(struct recorder *t)
{
	if (t && t->is_fork_copy)
		return;
	pthread_mutex_lock(&ktau_process->lock);
	if (!is_over() && has_descriptors()) {
		need_file();
		drain_round(t, !t || ktau_config.settings.trace == REC_TRACE_KERNEL);
		write_new_names();
	}
	pthread_mutex_unlock(&ktau_process->lock);
}

static void discard(struct recorder *t)
{
	cds_list_del(&t->link);
	ktau_process->nr_exited -= t->exited;
	ktau_ring_release(&t->arena);
	ktau_recorder_free(t);
}

static void write_exited(void)
{
	struct recorder *t, *next;

	need_file();
	drain_round(NULL, true);
	cds_list_for_each_entry_safe(t, next, &ktau_process->threads, link) {
		if (!ktau_process->nr_exited)
			break;
		if (!t->exited)
			continue;
		ktau_drain_arena(&drain, &t->arena);
		write_thread(t, true);
		discard(t);
	}
	write_new_names();
}

void ktau_output_thread(struct recorder *t)
{
	store_release(&t->arena.head->ended, 1);
	if (t->handed_over)
		ktau_handover(KTAU_HANDOVER_WAKE, -1);

	pthread_mutex_lock(&ktau_process->lock);
	t->exited = true;
	ktau_process->nr_exited++;
	if (!ktau_is_self_written(t->handed_over) || is_over()) {
		ktau_process->nr_left_to_collector++;
		discard(t);
	} else if (has_descriptors()) {
		write_exited();
	} else if (ktau_process->nr_exited > MAX_EXITED) {
		ktau_process_lose(LOST_PROFILES);
		discard(t);
	}
	pthread_mutex_unlock(&ktau_process->lock);
}

static bool has_output(void)
{
	const struct recorder *t;

	if (is_closed())
		return false;
	cds_list_for_each_entry(t, &ktau_process->threads, link) {
		if (ktau_is_self_written(t->handed_over))
			return true;
	}
	return ktau_process->writing || ktau_is_self_written(ktau_process->handed_over);
}

static int write_arenas(bool last)
{
	int err = drain_threads();
	struct recorder *t;

	cds_list_for_each_entry(t, &ktau_process->threads, link) {
		if (ktau_is_self_written(t->handed_over))
			err = write_thread(t, last) ?: err;
	}
	if (ktau_is_self_written(ktau_process->handed_over))
		err = write_process() ?: err;
	return err;
}

/*
 * Snapshots come after profiles, because the format requires a profile to be the older. A thread
 * that ends meanwhile is caught by one of the two drains. The process that made the watch takes
 * snapshots of all its threads, because descendants may not have libktau.
 */
static int write_everything(bool last)
{
	int fd = open_kernel(), err;

	need_file();
	drain_kernel(fd);
	err = write_arenas(last);
	if (fd >= 0)
		err = ktau_drain_snapshot(&drain, fd,
					  ktau_config.made_watch ? 0 : ktau_process->pid) ?: err;
	drain_kernel(fd);
	describe_watch(fd);
	ktau_device_close(fd);
	if (!last) {
		ktau_drain_filter(&drain);
		return err;
	}
	if (fd < 0 && ktau_config.watch.id && !ktau_config.settings.collector)
		ktau_writer_lose(&writer, ktau_loss_name(KTAU_LOST_TOTALS), 1);
	ktau_drain_finish(&drain);
	return ktau_writer_end(&writer, 0) ?: err;
}

/* This runs in a new thread, and closes that thread's copy of the program's descriptors. */
static int write_with_own_descriptors(void *err)
{
	struct ktau_hints *hints = NULL;
	int fd;

	ktau_sys(close_range, STDERR_FILENO + 1, ~0U, CLOSE_RANGE_UNSHARE);
	fd = ktau_watch_open();
	if (fd >= 0 && !ktau_device_map_hints(fd, &hints))
		uatomic_set(&hints->quiet, 1);
	ktau_device_close(fd);
	*(int *)err = write_everything(true);
	if (hints)
		ktau_sys(munmap, hints, getpagesize());
	return 0;
}

/*
 * The last write cannot wait for a free descriptor. So first raise the soft limit to the hard one,
 * and if that is not enough, write from a thread with its own descriptor table.
 */
static int write_last(void)
{
	const int thread = CLONE_THREAD | CLONE_SIGHAND | CLONE_FS | CLONE_FILES;
	struct rlimit old;
	int err;

	if (has_descriptors() || getrlimit(RLIMIT_NOFILE, &old))
		return write_everything(true);
	setrlimit(RLIMIT_NOFILE, &(struct rlimit){ old.rlim_max, old.rlim_max });
	if (has_descriptors() || ktau_run_in_clone(write_with_own_descriptors, &err, thread))
		err = write_everything(true);
	setrlimit(RLIMIT_NOFILE, &old);
	return err;
}

static int open_for_appending(void)
{
	return ktau_sys(openat, AT_FDCWD, writer.path, O_WRONLY | O_APPEND | O_CLOEXEC | O_NOFOLLOW);
}

/* Whether @fd is a descriptor, which is closed. */
static bool was_opened(int fd)
{
	ktau_device_close(fd);
	return fd >= 0;
}

static void share_file(void)
{
	file_is_shared = true;
	writer.appends = true;
}

void ktau_output_hold(bool append)
{
	bool has_file = uatomic_read(&ktau_process->standalone) && ktau_process_open();

	pthread_mutex_lock(&ktau_process->lock);
	if (has_file)
		need_file();
	if (has_file && writer.id && held_file() < 0)
		ktau_held_take(HELD_FILE, open_for_appending());
	if (has_file && append && held_file() >= 0)
		share_file();
	if (ktau_held_get(HELD_DEVICE) < 0)
		ktau_held_take(HELD_DEVICE, ktau_watch_open_anew());
	pthread_mutex_unlock(&ktau_process->lock);
}

void ktau_output_release(void)
{
	pthread_mutex_lock(&ktau_process->lock);
	if (held_file() >= 0 && !file_is_shared && was_opened(open_for_appending()))
		ktau_held_release(HELD_FILE);
	if (ktau_held_get(HELD_DEVICE) >= 0 && was_opened(ktau_watch_open_anew()))
		ktau_held_release(HELD_DEVICE);
	pthread_mutex_unlock(&ktau_process->lock);
}

void ktau_output_share(void)
{
	pthread_mutex_lock(&ktau_process->lock);
	if (ktau_process->writing && !file_is_shared && held_file() >= 0 &&
	    !was_opened(open_for_appending()))
		share_file();
	pthread_mutex_unlock(&ktau_process->lock);
}

int ktau_output_all(bool last)
{
	int err = 0;

	pthread_mutex_lock(&ktau_process->lock);
	ktau_process_note_clock();
	if (!ktau_process->ended && has_output()) {
		if (last)
			err = write_last();
		else
			err = has_descriptors() ? write_everything(false) : -EMFILE;
	}
	pthread_mutex_unlock(&ktau_process->lock);
	return err;
}
