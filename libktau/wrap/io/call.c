// SPDX-License-Identifier: MIT
/* Recording one call, and the wrapper's start and end. */
#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>

#include "wrap/io/call.h"

/* glibc runs the handlers of these when a longjmp() or a cancellation leaves their frame. */
void _pthread_cleanup_push(struct _pthread_cleanup_buffer *buffer, void (*handler)(void *),
			   void *argument);
void _pthread_cleanup_pop(struct _pthread_cleanup_buffer *buffer, int execute);

static bool ready;

/* Within io_own_begin() and io_own_end(), where only a signal handler can call a wrapper. */
static WRAP_TLS unsigned int own_depth;

void *io_resolve(struct io_site *site)
{
	int saved_errno = errno;
	void *next = libc_next_without_malloc(site->symbol) ?: site->substitute;

	uatomic_set(&site->next, next);
	errno = saved_errno;
	return next;
}

int io_own_begin(void)
{
	own_depth++;
	cmm_barrier();
	ktau_own_begin();
	return errno;
}

void io_own_end(int saved_errno)
{
	errno = saved_errno;
	ktau_own_end();
	cmm_barrier();
	own_depth--;
}

/* ktau_status(), or 0 for a call that is to be passed on untouched. */
static inline unsigned int call_status(void)
{
	unsigned int status = load_acquire(&ready) ? ktau_status() : 0;

	if (!(status & KTAU_STATUS_OWN_WORK))
		return status;
	if (!own_depth)
		return 0;

	/* The call is not measured, but its descriptors can still be followed. */
	ktau_lose("io_calls", 1);
	return status | KTAU_STATUS_OFF;
}

bool io_is_recorded(void)
{
	return call_status() & KTAU_STATUS_RECORDS;
}

static ktau_region_t site_region(struct io_site *site)
{
	ktau_region_t region = load_acquire(&site->region);

	if (!region) {
		region = ktau_region(site->label);
		ktau_region_group(region, IO_GROUP);
		store_release(&site->region, region);
	}
	return region;
}

static void call_jumped(void *argument)
{
	struct io_call *call = argument;

	ktau_unwind(call->region);
	call->region = 0;
}

void io_begin(struct io_call *call, struct io_site *site, int fd)
{
	unsigned int status = call_status();

	call->recorded = status & KTAU_STATUS_RECORDS;
	call->measured = false;
	call->region = 0;
	call->file = NULL;
	if (!call->recorded || (status & KTAU_STATUS_OFF))
		return;

	/* Now, since another thread may close the descriptor while this call waits. */
	if (fd >= 0)
		call->file = io_fd_file(fd);
	call->region = site_region(site);
	if (call->region) {
		call->measured = true;
		ktau_enter(call->region);
		_pthread_cleanup_push(&call->on_jump, call_jumped, call);
	}
}

void io_end(struct io_call *call)
{
	if (call->region) {
		_pthread_cleanup_pop(&call->on_jump, 0);
		call->nr_shares = ktau_leave_shares(call->region, &call->elapsed_ns, call->shares,
						    WRAP_SHARES);
		call->region = 0;
	}
}

void io_unwind(void *call)
{
	_pthread_cleanup_pop(&((struct io_call *)call)->on_jump, 1);
}

static __attribute__((noinline)) void charge_causes(const struct io_call *call,
						    struct io_file *file)
{
	ktau_quantity_t quantities[WRAP_NR_CAUSES];
	uint64_t cause_ns[WRAP_NR_CAUSES];
	double values[WRAP_NR_CAUSES];
	size_t count = 0;

	wrap_causes(call->shares, call->nr_shares, cause_ns);
	for (int cause = 0; cause < WRAP_NR_CAUSES; cause++) {
		if (!cause_ns[cause])
			continue;
		quantities[count] = io_quantity(file, IO_CAUSE + cause);
		values[count++] = (int64_t)cause_ns[cause];
	}
	ktau_sample_many(quantities, values, count);
}

/* A throttled call has no time, and so no bandwidth. */
static void charge_bytes(struct io_file *file, enum io_direction direction, double bytes, double ns)
{
	double bandwidth = ns ? 1e3 * bytes / ns : 0;
	const double values[] = { ns, bandwidth, bandwidth, bytes, bytes };
	const ktau_quantity_t quantities[] = {
		io_quantity(file, IO_TIME + direction),
		ns ? io_quantity(file, IO_BANDWIDTH + direction) : 0,
		ns ? io_quantity(&io_all_files, IO_BANDWIDTH + direction) : 0,
		io_quantity(file, IO_BYTES + direction),
		io_quantity(&io_all_files, IO_BYTES + direction),
	};

	ktau_sample_many(quantities, values, CAA_ARRAY_SIZE(values));
}

void io_charge(const struct io_call *call, struct io_file *file, enum io_direction direction,
	       ssize_t bytes)
{
	if (!call->measured || !file)
		return;
	if (call->nr_shares)
		charge_causes(call, file);
	if (bytes > 0)
		charge_bytes(file, direction, bytes, (int64_t)call->elapsed_ns);
	else
		ktau_sample(io_quantity(file, IO_TIME + direction), (int64_t)call->elapsed_ns);
}

void io_opened_file(const struct io_call *call, int fd, struct io_file *file)
{
	io_charge(call, file, IO_OTHER, 0);
	io_fd_set(fd, file);
}

void io_opened(const struct io_call *call, int fd, const char *word)
{
	if (fd >= 0)
		io_opened_file(call, fd, io_file(word));
}

void io_opened_at(const struct io_call *call, int fd, int directory, const char *path)
{
	if (fd >= 0)
		io_opened_file(call, fd, io_identify(fd, directory, path));
}

void io_closing(struct io_call *call, int fd)
{
	if (call->recorded) {
		call->file = io_fd_peek(fd);
		io_fds_forget(fd, fd);
	}
}

/*
 * Record the system calls made so far, so that a report does not take the dynamic loader's reads
 * for missed I/O.
 */
static void note_earlier_calls(void)
{
	struct ktau_share shares[64];
	size_t count, kept;
	uint64_t now_ns;

	do {
		count = ktau_lap_shares(&now_ns, shares, 64);
		kept = 0;
		for (size_t i = 0; i < count; i++)
			if (shares[i].gain.calls && shares[i].gain.incl_ns)
				shares[kept++] = shares[i];
		if (kept)
			ktau_blob(IO_BLOB_START, shares, kept * sizeof(*shares), 0);
	} while (count == 64);
}

/*
 * exit() flushes the streams last of all, when the recording has ended. glibc's
 * fcloseall() is that very step, and closes nothing. As a handler that was
 * registered before main(), this runs after every destructor.
 */
static void flush_streams(int status, void *unused)
{
	if (io_is_recorded())
		fcloseall();
}

/* Reports give paths relative to it. */
static void note_directory(void)
{
	static char path[PATH_MAX];

	if (getcwd(path, sizeof(path)))
		ktau_metadata(IO_DIRECTORY, path);
}

__attribute__((constructor)) static void io_start(void)
{
	int saved_errno = errno;

	ktau_own_begin();

	/*
	 * Look every function up now, because dlsym() is not safe in a signal handler or in a child
	 * of vfork().
	 */
	for (struct io_site **site = __start_io_sites; site < __stop_io_sites; site++)
		io_next(*site);

	if (ktau_status() & KTAU_STATUS_RECORDS) {
		io_fds_start();
		io_inherit();
		if (!io_streams_start())
			ktau_lose(IO_UNSEEN "stdio", 1);
		note_earlier_calls();
		ktau_metadata(IO_METADATA, "libktau-io " KTAU_RELEASE);
		note_directory();
		on_exit(flush_streams, NULL);
		store_release(&ready, true);
	}
	ktau_own_end();
	errno = saved_errno;
}
