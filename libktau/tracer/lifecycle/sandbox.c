// SPDX-License-Identifier: MIT
#include <sys/socket.h>

#include "base/seccomp.h"
#include "base/sys.h"
#include "settings/preload.h"
#include "tracer/held.h"
#include "tracer/lifecycle/ending.h"
#include "tracer/lifecycle/sandbox.h"
#include "tracer/log.h"
#include "tracer/memory.h"
#include "tracer/output.h"

/* Address space for what is recorded after the arenas can no longer grow. */
#define RESERVE_BYTES	(4 << 20)

/* How long a filter for all threads waits for those that are in own work. */
#define WAIT_NS		1000000000

/* Stand-ins for arguments that are not known yet. */
#define FD		3
#define POINTER		0x10000

#define READ_WRITE	(PROT_READ | PROT_WRITE)

/*
 * The calls without which a step cannot work. They serve only to choose the best way to go on:
 * each call is checked again when it is made. A list ends with a negative number.
 */
struct call {
	long number;
	long arguments[6];
};

static const struct call to_start[] = {
	{ SYS_mmap, { 0, 4096, READ_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1 } },
	{ SYS_madvise, { POINTER, 4096, MADV_WIPEONFORK } },
	{ SYS_getpid, {} },
	{ -1, {} },
}, to_load[] = {
	{ SYS_brk, { POINTER } },
	{ SYS_getrandom, { POINTER, 8, GRND_NONBLOCK } },
	{ SYS_mkdirat, { AT_FDCWD, POINTER, 0777 } },
	{ -1, {} },
}, to_grow[] = {
	{ SYS_mmap, { 0, 4096, READ_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1 } },
	{ SYS_mremap, { POINTER, 0, 4096, MREMAP_MAYMOVE } },
	{ -1, {} },
}, to_hand_over[] = {
	{ SYS_memfd_create, { POINTER, MFD_CLOEXEC | MFD_ALLOW_SEALING } },
	{ SYS_ftruncate, { FD, 4096 } },
	{ SYS_fcntl, { FD, F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_SEAL } },
	{ SYS_mmap, { 0, 4096, READ_WRITE, MAP_SHARED, FD } },
	{ SYS_socket, { AF_UNIX, SOCK_SEQPACKET | SOCK_NONBLOCK | SOCK_CLOEXEC } },
	{ SYS_connect, { FD, POINTER, 24 } },
	{ SYS_sendmsg, { FD, POINTER, MSG_NOSIGNAL | MSG_DONTWAIT } },
	{ -1, {} },
}, to_write_own_file[] = {
	{ SYS_openat, { AT_FDCWD, POINTER, O_WRONLY | O_CLOEXEC | O_NOFOLLOW | O_CREAT | O_EXCL, 0666 } },
	{ SYS_pwritev, { FD, POINTER, 1 } },
	{ SYS_ftruncate, { FD, 4096 } },
	{ SYS_close, { FD } },
	{ -1, {} },
}, to_use_device[] = {
	{ SYS_openat, { AT_FDCWD, POINTER, O_RDWR | O_CLOEXEC } },
	{ SYS_ioctl, { FD, KTAU_IOC_JOIN, POINTER } },
	{ -1, {} },
}, to_read_clock[] = {
	{ SYS_clock_gettime, { CLOCK_MONOTONIC, POINTER } },
	{ -1, {} },
};

/* Nothing tells when access to the file and the device is lost, so they stay held. */
static bool holds_for_good;

/* Whether the filters so far allow all @calls, and so does @next unless it is NULL. */
static bool allows(const struct sock_fprog *next, const struct call *calls)
{
	for (; calls->number >= 0; calls++) {
		if (!ktau_may_call(calls->number, calls->arguments) ||
		    (next && !ktau_filter_allows(next, calls->number, calls->arguments)))
			return false;
	}
	return true;
}

static bool allows_held_file(const struct sock_fprog *next)
{
	const struct call calls[] = {
		{ SYS_write, { ktau_held_get(HELD_FILE), POINTER, 4096 } }, to_start[0], { -1, {} },
	};

	return calls->arguments[0] >= 0 && allows(next, calls);
}

static bool has_collector(void)
{
	return ktau_config.settings.collector && !uatomic_read(&ktau_process->standalone);
}

static bool allows_output(void)
{
	return (has_collector() && allows(NULL, to_hand_over)) || allows(NULL, to_write_own_file);
}

bool ktau_sandbox_lets_child_record(void)
{
	return allows(NULL, to_start) && (allows_output() || allows_held_file(NULL));
}

bool ktau_sandbox_lets_exec_record(void)
{
	const char *entry = ktau_filters_entry();

	return !entry || (*entry && allows(NULL, to_start) && allows(NULL, to_load) &&
			  allows_output() && (!ktau_config.watch.id || allows(NULL, to_use_device)));
}

/* False in a child of vfork(), whose descriptors are not those of the recording's process. */
static bool hold(bool append)
{
	struct work work;
	bool ours;

	if (!ktau_config.records || ktau_self.working)
		return false;
	ktau_work_begin(&work);
	ours = ktau_process_init();
	if (ours)
		ktau_output_hold(append);
	ktau_work_end(&work);
	return ours;
}

bool ktau_confining(void)
{
	return hold(false);
}

void ktau_confined(void)
{
	struct work work;

	if (uatomic_read(&holds_for_good))
		return;
	ktau_work_begin(&work);
	ktau_output_release();
	ktau_work_end(&work);
}

void ktau_confining_later(void)
{
	if (hold(false))
		uatomic_set(&holds_for_good, true);
}

void ktau_stop_for_sandbox(void)
{
	struct rec_program note;

	note = ktau_preload_note(NULL, ktau_config.program, REC_PROGRAM_STOPPED);
	ktau_blob(REC_BLOB_PROGRAM, &note, sizeof(note), 0);
	ktau_exiting(true);
	ktau_config.records = false;
	ktau_filters_refuse_all();
}

/* Start the thread's recorder while that is possible. */
static void prepare_memory(const struct sock_fprog *filter)
{
	struct recorder *t = ktau_claim();
	struct work work;

	if (!t)
		return;
	if (!allows(filter, to_grow)) {
		ktau_log_lock(&work);
		ktau_arena_reserve(&ktau_process->arena, RESERVE_BYTES);
		ktau_arena_reserve(&t->arena, RESERVE_BYTES);
		ktau_pages_reserve(RESERVE_BYTES);
		ktau_log_unlock(&work);
	}
	ktau_release(t);
}

/* Returns whether the recording can still be written under @filter. */
static bool prepare_output(const struct sock_fprog *filter)
{
	bool own_file = allows(filter, to_write_own_file);
	bool device = !ktau_config.watch.id || allows(filter, to_use_device);

	if (has_collector() || (own_file && device) || !hold(!own_file))
		return true;
	uatomic_set(&holds_for_good, true);
	ktau_flush();
	return own_file || allows_held_file(filter);
}

static bool can_read_clock(const struct sock_fprog *filter)
{
	struct work work;
	bool in_vdso;

	if (allows(filter, to_read_clock))
		return true;
	ktau_work_begin(&work);
	in_vdso = ktau_clock_is_in_vdso();
	ktau_work_end(&work);
	return in_vdso;
}

/* Another thread may have checked a call against the earlier filters, and not yet made it. */
static void wait_for_own_work(void)
{
	uint64_t start_ns = ktau_clock_now(&ktau_config.clock);

	cmm_smp_mb();
	while (uatomic_read(&ktau_process->in_own_work) > (int)!!ktau_self.own_depth &&
	       ktau_clock_now(&ktau_config.clock) - start_ns < WAIT_NS)
		caa_cpu_relax();
}

bool ktau_filtering(const struct sock_fprog *filter, bool all_threads)
{
	/* A library such as libseccomp tries invalid calls, to learn what the kernel supports. */
	if (!filter || !filter->filter || !filter->len || filter->len > BPF_MAXINSNS)
		return false;
	prepare_memory(filter);
	if (ktau_config.records && (!prepare_output(filter) || !can_read_clock(filter))) {
		ktau_stop_for_sandbox();
		return false;
	}
	pthread_mutex_lock(&ktau_process->filters_lock);
	ktau_filters_add(filter);
	if (all_threads && ktau_config.records)
		wait_for_own_work();
	return true;
}

void ktau_filtered(bool installed)
{
	int saved_errno = errno;

	ktau_filters_settle(installed);
	pthread_mutex_unlock(&ktau_process->filters_lock);
	errno = saved_errno;
}
