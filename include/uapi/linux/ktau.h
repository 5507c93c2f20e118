/* SPDX-License-Identifier: GPL-2.0 WITH Linux-syscall-note */
/*
 * The interface of ktau.ko, and its specification.
 *
 * A *watch* is a set of events and the threads that it covers. An open file of
 * /dev/ktau creates one watch or joins one; the watch lives until its last file
 * is released, and a mapping holds its file. Each covered thread has a
 * *container* of counters in each of its watches, which the thread may map.
 * Everyone else gets *messages*: snapshots of threads, and kernel slices.
 *
 * All structures have one layout for 32 and 64 bits, and grow only at the end.
 * A request starts with its size as the caller compiled it. A size below the
 * first published one is EINVAL, above a page or with unknown bytes that are
 * not zero E2BIG. Unknown flags and padding that is not zero are EINVAL, an
 * unknown ioctl ENOTTY, a bad pointer EFAULT. A call that needs a watch fails
 * with ENXIO on a file that has none. Times are nanoseconds on the clock of
 * struct ktau_clock. No kernel address is ever given out.
 *
 * "Privileged" means CAP_PERFMON or CAP_SYS_ADMIN in the first user namespace.
 */
#ifndef _UAPI_LINUX_KTAU_H
#define _UAPI_LINUX_KTAU_H

#include <linux/ioctl.h>
#include <linux/types.h>

/* Changes only if an old program would misread the module. */
#define KTAU_ABI_VERSION	1

#define KTAU_DEVICE		"/dev/ktau"
#define KTAU_THREAD_WATCHES	4	/* watches that one thread can be in */
#define KTAU_USER_CGROUPS	32	/* that one user may follow without privilege */
#define KTAU_MAX_FUNCTIONS	131072	/* in one watch */
#define KTAU_MAX_PATHS		262144	/* in one container */
#define KTAU_MAX_RING_BYTES	(256 << 20)
#define KTAU_NAME_MAX		512	/* of an event, with the NUL */
#define KTAU_SLOW_CALLS		10
#define KTAU_MAX_SAMPLE_HZ	1000
#define KTAU_MAX_STACK_BYTES	32768	/* in one sample */
#define KTAU_MAX_ARGUMENT_BYTES	4096

/*
 * Events. Those below ktau_info.nr_fixed are always measured: first these, then
 * the system calls sorted by name, sys_unknown among them, and then the extra
 * events. Only the ids named here are the same on every kernel. Ids of functions
 * start at KTAU_EV_FIRST_FUNCTION and stay valid until ktau.ko is unloaded.
 */
enum ktau_event_id {
	KTAU_EV_USER,
	KTAU_EV_BLOCKED,
	KTAU_EV_RUNNABLE,
	KTAU_EV_PREEMPTED,
	KTAU_EV_IRQ,
	KTAU_EV_SOFTIRQ,
	KTAU_EV_FAULT,
	KTAU_EV_SUM_SYSCALL,
	KTAU_EV_SUM_SCHEDULE,
	KTAU_EV_SUM_KERNEL,
	KTAU_EV_FIRST_SYSCALL,
	KTAU_EV_FIRST_FUNCTION = 0x10000,
};

/* An initializer: the names of the events below KTAU_EV_FIRST_SYSCALL, by id. */
#define KTAU_EV_NAMES { "user", "blocked", "runnable", "preempted", "irq", "softirq", "fault", \
			"syscall", "schedule", "kernel" }

/*
 * The fixed events after the system calls, whose names all begin with "sys_". Their
 * ids are that of the first plus these numbers. Later modules may add more.
 */
enum ktau_extra_event {
	KTAU_EXTRA_THROTTLED,	/* a wait, and part of KTAU_EV_SUM_SCHEDULE */
	KTAU_EXTRA_TASK_WORK,	/* this and the rest are part of KTAU_EV_SUM_KERNEL */
	KTAU_EXTRA_SIGNAL,
	KTAU_EXTRA_RECLAIM,
	KTAU_EXTRA_WORKER,
	KTAU_NR_EXTRA,
};

#define KTAU_EXTRA_NAMES { "throttled", "task_work", "signal", "reclaim", "worker" }

enum ktau_clock_kind {
	KTAU_CLOCK_CYCLES,	/* RDTSC on x86-64, CNTVCT_EL0 on arm64 */
	KTAU_CLOCK_MONOTONIC,	/* the cycle counter is not fit for use */
};

/**
 * struct ktau_clock - how to tell the time that the kernel's stamps use
 * @kind: an enum ktau_clock_kind
 * @pad: zero
 * @mult: for cycles, ns = (cycles * @mult >> 32) + @offset, in 128 bits
 * @offset: for the monotonic clock, ns = CLOCK_MONOTONIC + @offset, which
 *	undoes the time namespace of the thread that is told
 *
 * All watches that live at one time have the same clock. It is set to
 * CLOCK_MONOTONIC whenever the first of them is created, and then runs free. If a
 * suspend resets the cycle counter, @offset rises so that the clock goes on, in
 * every container too.
 */
struct ktau_clock {
	__u32 kind;
	__u32 pad;
	__aligned_u64 mult;
	__aligned_u64 offset;
};

enum ktau_engine_kind {
	KTAU_ENGINE_FTRACE,
	KTAU_ENGINE_KRETPROBE,
};

#define KTAU_INFO_PRIVILEGED	(1U << 0)	/* the caller is */
#define KTAU_INFO_LOCKDOWN	(1U << 1)	/* lockdown refuses functions */

/**
 * struct ktau_info - KTAU_IOC_INFO: what this module is; needs no watch
 * @size: in: sizeof() this struct. Every other field is output.
 * @abi: KTAU_ABI_VERSION. This field and the ioctl's number never move.
 * @engine: an enum ktau_engine_kind
 * @flags: KTAU_INFO_*
 * @nr_fixed: the number of events that are always measured
 * @max_functions: in one watch, on this engine
 * @max_watches: that one user may have
 * @clock_kind: an enum ktau_clock_kind
 * @max_bytes: of kernel memory that the caller's watches may hold
 */
struct ktau_info {
	__u32 size;
	__u32 abi;
	__u32 engine;
	__u32 flags;
	__u32 nr_fixed;
	__u32 max_functions;
	__u32 max_watches;
	__u32 clock_kind;
	__aligned_u64 max_bytes;
};

#define KTAU_EVENT_UNSAFE	(1U << 0)	/* probing it would break KTAU */
#define KTAU_EVENT_FORBIDDEN	(1U << 1)	/* not on the allow list */
#define KTAU_EVENT_GONE		(1U << 2)	/* its module was unloaded */
#define KTAU_EVENT_NAMESAKE	(1U << 3)	/* another module has that name too */

/**
 * struct ktau_event_desc - one event in the answer to KTAU_IOC_EVENTS
 * @size: bytes up to the next one, a multiple of 4
 * @flags: KTAU_EVENT_*
 * @id: what to put in ktau_create.functions
 * @copy: 0 if its module has one function of that name, else 1, 2... by address
 * @text: the name and a NUL, then the module and a NUL. The module is "vmlinux"
 *	for the kernel proper, and empty for an event that is not a function.
 */
struct ktau_event_desc {
	__u16 size;
	__u16 flags;
	__u32 id;
	__u32 copy;
	char text[];
};

enum ktau_events_query {
	KTAU_QUERY_FIXED,	/* the fixed events, by id */
	KTAU_QUERY_PREFIX,	/* traceable functions that start with @key, by name */
	KTAU_QUERY_ALIAS,	/* the function of which @key ("[MODULE:]name") is an alias */
	KTAU_QUERY_ADDRESS,	/* the function that starts at address @key */
	KTAU_QUERY_WATCH,	/* the events of this file's watch, by cell */
};

/**
 * struct ktau_events - KTAU_IOC_EVENTS: name events
 * @size: sizeof() this struct
 * @query: an enum ktau_events_query
 * @key: a pointer to a string, an address, or 0, as @query says
 * @buf: where to put a run of struct ktau_event_desc
 * @len: in: the room there. Out: the bytes that the whole answer takes.
 * @count: out: the events in the whole answer
 *
 * No match is an empty answer. If the answer does not fit, the call fails with
 * ENOSPC and still sets @len. An address needs privilege and CAP_SYSLOG (EPERM).
 */
struct ktau_events {
	__u32 size;
	__u32 query;
	__aligned_u64 key;
	__aligned_u64 buf;
	__u32 len;
	__u32 count;
};

#define KTAU_WATCH_THREADS	(1U << 0)	/* cover the new threads of covered ones */
#define KTAU_WATCH_CHILDREN	(1U << 1)	/* and their new processes */
/* Keep call paths, culprits, slow calls and the change list. */
#define KTAU_WATCH_PROFILE	(1U << 2)
/* Keep the last snapshot of each thread that ends, until read() takes it. */
#define KTAU_WATCH_COLLECT	(1U << 3)
/* Any covered thread may join, if only to map its own container. */
#define KTAU_WATCH_SHARED	(1U << 4)
/* A ring takes only the memory that its unread slices need, and is in no mapping. */
#define KTAU_WATCH_LAZY_RING	(1U << 5)
/* Keep waits, stalls, the latencies of system calls, and arguments. Needs KTAU_WATCH_PROFILE. */
#define KTAU_WATCH_WAITS	(1U << 6)
/* Send samples of the program's stack. Needs KTAU_WATCH_WAITS and KTAU_WATCH_COLLECT. */
#define KTAU_WATCH_STACKS	(1U << 7)

/**
 * struct ktau_create - KTAU_IOC_CREATE: make this file's watch, covering nobody
 * @size: sizeof() this struct
 * @flags: KTAU_WATCH_*
 * @functions: a pointer to ids of functions (__u32), each at most once
 * @nr_functions: how many
 * @nr_paths: call paths that a thread can hold; 0 picks by @nr_functions.
 *	Needs KTAU_WATCH_PROFILE.
 * @ring_bytes: of each thread's ring of slices: 0 for none, or a power of two
 *	from 16 KiB. Needs KTAU_WATCH_PROFILE and KTAU_WATCH_COLLECT.
 * @refused: out: the index in @functions that was refused, else ~0
 * @sample_hz: samples for each second in KTAU_EV_USER, up to KTAU_MAX_SAMPLE_HZ; or 0.
 *	Only an interrupt takes one, so the scheduler's tick limits the rate. Needs
 *	KTAU_WATCH_STACKS.
 * @pad: zero
 *
 * Errors: EEXIST, the file has a watch; EINVAL, an unknown or repeated id;
 * ENOENT, the function is gone; EOPNOTSUPP, it cannot be probed; EACCES, it is
 * not allowed; EPERM, lockdown; E2BIG, too many; EMFILE, too many watches;
 * EDQUOT, past the memory limit; EBUSY, ftrace or kprobes are switched off.
 */
struct ktau_create {
	__u32 size;
	__u32 flags;
	__aligned_u64 functions;
	__u32 nr_functions;
	__u32 nr_paths;
	__u32 ring_bytes;
	__u32 refused;
	__u32 sample_hz;
	__u32 pad;
};

/**
 * struct ktau_join - KTAU_IOC_JOIN: give this file an existing watch
 * @size: sizeof() this struct
 * @flags: none yet
 * @watch: its id
 *
 * The watch's owner and privileged callers may then do all that its creator
 * may. A covered thread that joins through KTAU_WATCH_SHARED may only describe
 * the watch and map its container; all else is EPERM. Errors: EEXIST, the file
 * has a watch; ENOENT, no such watch, or none that the caller may join.
 */
struct ktau_join {
	__u32 size;
	__u32 flags;
	__aligned_u64 watch;
};

/* What was dropped. The first three are counted for a watch, the rest for a thread. */
enum ktau_loss {
	KTAU_LOST_THREADS,	/* threads that could not be covered */
	KTAU_LOST_TOTALS,	/* last snapshots that could not be kept */
	KTAU_LOST_PROBES,	/* calls, by any task, that found no free kretprobe */
	KTAU_LOST_DEPTH,	/* calls nested too deep: their time is their caller's */
	KTAU_LOST_EXITS,	/* calls whose exit was not seen: closed late, not counted */
	KTAU_LOST_PATHS,	/* calls whose path found no room */
	KTAU_LOST_CULPRITS,	/* waits and interrupts whose culprit found no room */
	KTAU_LOST_SLICES,	/* slice records that found no room in the ring */
	KTAU_LOST_WAITS,	/* waits that found no room for their place, object or waker */
	KTAU_LOST_STACKS,	/* samples that found no memory, or too many still unread */
	KTAU_LOST_LATENCIES,	/* system calls whose time is in no histogram */
	KTAU_LOST_MAX = 12,
};

/**
 * struct ktau_watch_info - KTAU_IOC_WATCH: describe this file's watch
 * @size: in: sizeof() this struct. Every other field is output.
 * @flags: KTAU_WATCH_*
 * @id: below 2^53; watches and containers draw theirs from one sequence, which
 *	starts at random when the module is loaded
 * @clock: the clock
 * @nr_fixed: cells [0, @nr_fixed) are the fixed events, by id
 * @nr_events: cells up to here are the functions, in ktau_create's order
 * @nr_cells: cells up to here are a thread's own culprits, waits and call paths
 * @nr_threads: that are covered now
 * @map_bytes: the size of a container
 * @max_message: no message is longer
 * @cost_ps: what measuring one call adds to it, in picoseconds, as timed here
 * @lost: by enum ktau_loss; a thread's losses are added when it ends
 */
struct ktau_watch_info {
	__u32 size;
	__u32 flags;
	__aligned_u64 id;
	struct ktau_clock clock;
	__u32 nr_fixed;
	__u32 nr_events;
	__u32 nr_cells;
	__u32 nr_threads;
	__u32 map_bytes;
	__u32 max_message;
	__aligned_u64 cost_ps;
	__aligned_u64 lost[KTAU_LOST_MAX];
};

enum ktau_target_scope {
	KTAU_TARGET_THREAD,	/* thread @pid, or the caller if that is 0 */
	KTAU_TARGET_PROCESS,	/* every thread of process @pid, or of the caller's */
	KTAU_TARGET_ALL,		/* @pid is 0. To attach needs privilege. */
};

/* The thread is about to exec the program of interest: that exec keeps its container. */
#define KTAU_ATTACH_LAUNCH	(1U << 0)
/*
 * At one instant, end the container of a covered thread and give it an empty one. It needs
 * KTAU_TARGET_THREAD. Errors: ESRCH, the thread is not covered; EBUSY, its container is in use,
 * as by a mapping.
 */
#define KTAU_ATTACH_RENEW	(1U << 1)

/**
 * struct ktau_target - KTAU_IOC_ATTACH and KTAU_IOC_DETACH: start or end cover
 * @size: sizeof() this struct
 * @flags: KTAU_ATTACH_*; none to detach
 * @scope: an enum ktau_target_scope
 * @pid: in the caller's namespace
 *
 * Counters start at zero. A system call that another thread has under way counts
 * from then on; a function that is under way is not seen. A thread that is covered
 * already is left as it is. The workers of io_uring and vhost are threads of their
 * process. When a detach returns, the last snapshots can be read, also of threads
 * that were dying. To detach all also stops the watch from covering new threads,
 * for good.
 *
 * Errors: ESRCH, no such thread; EPERM, it is not the caller's to watch, or is a
 * kernel thread; EBUSY, it is in KTAU_THREAD_WATCHES watches; EDQUOT, past the
 * memory limit. Under KTAU_TARGET_ALL such threads count as lost instead.
 */
struct ktau_target {
	__u32 size;
	__u32 flags;
	__u32 scope;
	__u32 pid;
};

/*
 * Leave out the threads that have slept since the last two snapshots with this flag, at no cost for
 * each. The watch remembers which those are, so only one caller should use it. @pid must be 0.
 */
#define KTAU_SNAPSHOT_CHANGED	(1U << 0)

/**
 * struct ktau_snapshot - KTAU_IOC_SNAPSHOT: a KTAU_MSG_THREAD for living threads
 * @size: sizeof() this struct
 * @pid: only threads of this process, in the caller's namespace; 0 for all
 * @cursor: 0 at first. The kernel advances it; call again until @len is 0.
 * @buf: where to put whole messages
 * @len: in: the room there, at least max_message (EMSGSIZE). Out: the bytes used.
 * @pad: zero
 * @flags: KTAU_SNAPSHOT_*
 * @reserved: zero
 *
 * Nothing is consumed. A running thread takes one interrupt. Threads that the
 * caller may not watch are left out, and ids are in the caller's namespace.
 */
struct ktau_snapshot {
	__u32 size;
	__u32 pid;
	__aligned_u64 cursor;
	__aligned_u64 buf;
	__u32 len;
	__u32 pad;
	__u32 flags;
	__u32 reserved;
};

/* Leave out the children that the caller's process starts from now on, as its helpers. */
#define KTAU_CGROUP_NO_CHILDREN	(1U << 0)

/**
 * struct ktau_cgroup - KTAU_IOC_CGROUP: cover the threads of a cgroup, now and later
 * @size: sizeof() this struct
 * @flags: KTAU_CGROUP_*
 * @fd: an open directory of the unified hierarchy; O_PATH will do
 * @pad: zero
 * @path: 0, or a pointer to a string: names below @fd, with single slashes between them
 *
 * The watch follows the path, so the cgroup need not exist yet, and may be removed and made
 * anew. From now on the watch covers the threads that are in that cgroup or below it, and no
 * others; KTAU_WATCH_THREADS and KTAU_WATCH_CHILDREN no longer matter. Kernel threads and the
 * caller's own process are left out. Containers are charged to the memory cgroup of the
 * watch's creator. To detach all ends this.
 *
 * Those that are there are covered when the call returns. A thread that is born there or moved
 * in is covered before it runs more of its code, and likewise one that is moved out is detached.
 * If it sleeps, or its process has over 256 threads, that happens a moment after the move.
 *
 * Each thread must be one that the caller, with the rights that it has now, could attach. One
 * that is refused or finds no room counts once as KTAU_LOST_THREADS, and is tried again at each
 * exec and move. One that was refused is also tried each second.
 *
 * Errors: EBADF, @fd is no such directory; ENOENT, it has been removed; EINVAL, a name is empty,
 * "." or ".."; ENAMETOOLONG; EEXIST, the watch follows a cgroup already; ESHUTDOWN, all were
 * detached; EMFILE, past KTAU_USER_CGROUPS.
 */
struct ktau_cgroup {
	__u32 size;
	__u32 flags;
	__s32 fd;
	__u32 pad;
	__aligned_u64 path;
};

/* The numbers carry no size, since the requests do. */
#define KTAU_IOC_MAGIC		0xBB
#define KTAU_IOC_INFO		_IO(KTAU_IOC_MAGIC, 0x40)
#define KTAU_IOC_EVENTS		_IO(KTAU_IOC_MAGIC, 0x41)
#define KTAU_IOC_CREATE		_IO(KTAU_IOC_MAGIC, 0x42)
#define KTAU_IOC_JOIN		_IO(KTAU_IOC_MAGIC, 0x43)
#define KTAU_IOC_WATCH		_IO(KTAU_IOC_MAGIC, 0x44)
#define KTAU_IOC_ATTACH		_IO(KTAU_IOC_MAGIC, 0x45)
#define KTAU_IOC_DETACH		_IO(KTAU_IOC_MAGIC, 0x46)
#define KTAU_IOC_SNAPSHOT	_IO(KTAU_IOC_MAGIC, 0x47)
#define KTAU_IOC_CGROUP		_IO(KTAU_IOC_MAGIC, 0x48)

/*
 * mmap() with MAP_SHARED gives the calling thread its own container (map_bytes
 * long, never writable: EPERM) or, in a KTAU_WATCH_PROFILE watch, its control
 * page. A thread that is not covered gets ESRCH; any other offset, length or
 * kind of mapping EINVAL. All pages are present at once. A forked child does
 * not inherit the mappings.
 */
#define KTAU_OFF_CONTAINER	0
#define KTAU_OFF_CONTROL	0x40000000

#define KTAU_CELL_NONE		0xffffffffU

/**
 * struct ktau_cell - one counter
 * @calls: completed exits
 * @incl_ns: of an event, its inclusive time. Of a wait, the longest one since the cell
 *	came onto the change list. Ignore it in other cells.
 * @excl_ns: exclusive time
 * @next: the next cell of the change list, or KTAU_CELL_NONE at its end
 * @own: the kernel's own
 *
 * The cell of KTAU_EV_USER stays zero. The cells of events other than the sums
 * add up to the time outside user; so do those of paths. The cells of culprits
 * add up to the exclusive time of the events that they explain, and those of waits
 * to KTAU_EV_BLOCKED.
 */
struct ktau_cell {
	__aligned_u64 calls;
	__aligned_u64 incl_ns;
	__aligned_u64 excl_ns;
	__u32 next;
	__u32 own;
};

/**
 * struct ktau_container - the start of a container
 * @seq: rises each time that the thread comes back to KTAU_EV_USER
 * @user_base_ns: the time in KTAU_EV_USER is now - @user_base_ns
 * @last_ns: the stamp of the last transition
 * @start_ns: when cover began
 * @end_ns: when it ended, or 0. Nothing changes after that.
 * @clock: the clock
 * @id: the container's id, as in its messages
 * @changed: the first cell of the change list, or KTAU_CELL_NONE
 * @cells_offset: of nr_cells struct ktau_cell
 * @ring_offset: of the ring of struct ktau_slice; 0 under KTAU_WATCH_LAZY_RING
 * @ring_slices: its capacity, a power of two, or 0
 * @ring_head: slices written; number N is at index N % @ring_slices
 * @ring_tail: slices that read() has taken
 * @first_wait: the first cell of a wait
 * @nr_waits: how many such cells there are
 *
 * Only the thread itself may rely on the mapping. The kernel writes it only
 * while that thread is not running user code, and has no event open when it
 * is, so compiler barriers are all that this loop needs:
 *
 *	do {
 *		seq = c->seq;
 *		barrier();
 *		copy the cells;
 *		user = max(now(), c->last_ns) - c->user_base_ns;
 *		barrier();
 *	} while (c->seq != seq);
 *
 * Read KTAU_CLOCK_MONOTONIC before the loop instead: clock_gettime() may be a
 * system call, and the loop would never end.
 *
 * The change list holds each cell that changed since the thread last stored
 * the current @seq in ktau_hints.ack, and perhaps a few more. It only grows
 * at its head until then, so it can be walked inside the loop.
 */
struct ktau_container {
	__aligned_u64 seq;
	__aligned_u64 user_base_ns;
	__aligned_u64 last_ns;
	__aligned_u64 start_ns;
	__aligned_u64 end_ns;
	struct ktau_clock clock;
	__aligned_u64 id;
	__u32 changed;
	__u32 cells_offset;
	__u32 ring_offset;
	__u32 ring_slices;
	__aligned_u64 ring_head;
	__aligned_u64 ring_tail;
	__u32 first_wait;
	__u32 nr_waits;
};

/**
 * struct ktau_hints - the control page: hints from the thread. Any value is harmless.
 * @ack: the @seq at which it has seen every cell of the change list
 * @quiet: not zero while it does the tool's own work. System calls, faults and
 *	functions that start then count as KTAU_EV_USER in this container.
 * @pad: zero
 * @context: 0, or the address of a __u32 that each sample is to carry
 */
struct ktau_hints {
	__aligned_u64 ack;
	__u32 quiet;
	__u32 pad;
	__aligned_u64 context;
};

/*
 * read() takes whole messages out of a KTAU_WATCH_COLLECT watch, and needs room
 * for max_message bytes (EMSGSIZE). It never waits: 0 means that there is none
 * now. After ENOMEM nothing is lost, and it may be tried again. poll() reports
 * POLLIN when a thread has ended, a ring is half full or cannot grow, a sample has new
 * mappings, or samples have reached a megabyte.
 * A thread's slices come in order, after a snapshot that introduces the thread
 * and before its last one. Pids are in the namespace of the watch's creator.
 */
enum ktau_msg_type {
	KTAU_MSG_THREAD = 1,	/* struct ktau_thread */
	KTAU_MSG_SLICES,	/* the header, then a run of struct ktau_slice */
	KTAU_MSG_SAMPLE,	/* struct ktau_sample */
};

/**
 * struct ktau_msg - the start of each message; skip one of an unknown type
 * @type: an enum ktau_msg_type
 * @size: of the whole message, a multiple of 8
 * @container: the id of the container that it is about
 */
struct ktau_msg {
	__u32 type;
	__u32 size;
	__aligned_u64 container;
};

enum ktau_slice_type {
	KTAU_SLICE_ENTER,	/* @arg is the CPU: for a wait, the one that it left */
	KTAU_SLICE_LEAVE,	/* @arg is the cell of the main culprit, or KTAU_CELL_NONE */
	KTAU_SLICE_GAP,		/* the ring has no room: end all open slices here */
	KTAU_SLICE_RESUME,	/* @arg records were lost; open events are entered again */
};

#define KTAU_SLICE_TYPE(what)	((what) >> 28)
#define KTAU_SLICE_CELL(what)	((what) & 0x0fffffffU)

/**
 * struct ktau_slice - one transition. They nest, and stamps never fall.
 * @time_ns: when
 * @what: an enum ktau_slice_type and the event's cell
 * @arg: depends on the type
 *
 * KTAU_EV_BLOCKED is left at the moment of the wake-up, where KTAU_EV_RUNNABLE
 * is entered with the CPU that the thread then got. A stretch in which it is
 * throttled takes the place of that part of a wait for a CPU. Slices that are open
 * when cover ends are left then, if there is room.
 */
struct ktau_slice {
	__aligned_u64 time_ns;
	__u32 what;
	__u32 arg;
};

/**
 * struct ktau_array - a table within a message
 * @offset: from the start of the message, a multiple of 8
 * @count: rows
 * @stride: bytes from one row to the next. Fields past it are not there.
 * @pad: zero
 */
struct ktau_array {
	__u32 offset;
	__u32 count;
	__u32 stride;
	__u32 pad;
};

/* An event's totals, with user, the sums and open calls. Rows of zeros are left out. */
struct ktau_event_row {
	__u32 cell;
	__u32 pad;
	__aligned_u64 calls;
	__aligned_u64 incl_ns;
	__aligned_u64 excl_ns;
};

/**
 * struct ktau_path_row - a kernel call path; a parent comes before its children
 * @cell: its own
 * @parent: the cell of the caller's path, or KTAU_CELL_NONE straight from user
 * @event: the cell of its last event. KTAU_CELL_NONE marks the one row that
 *	stands for all paths that found no room.
 * @pad: zero
 * @calls: completed exits
 * @excl_ns: exclusive time
 *
 * An interrupt hangs under the path that it hit. The functions that it calls
 * hang under the irq or softirq that has no parent, or they would multiply.
 */
struct ktau_path_row {
	__u32 cell;
	__u32 parent;
	__u32 event;
	__u32 pad;
	__aligned_u64 calls;
	__aligned_u64 excl_ns;
};

enum ktau_culprit_kind {
	KTAU_CULPRIT_UNKNOWN,	/* not seen, or no room to tell them apart */
	KTAU_CULPRIT_TASK,	/* @id is its tid, or 0: see below */
	KTAU_CULPRIT_HIDDEN,	/* another user's task: no id, no name */
	KTAU_CULPRIT_IDLE,	/* the CPU was waking from idle */
	KTAU_CULPRIT_IRQ,	/* @id is the line's number; @name its first handler's */
	KTAU_CULPRIT_VECTOR,	/* an interrupt of the CPU itself, such as local_timer */
	KTAU_CULPRIT_SOFTIRQ,	/* @name is as in /proc/softirqs */
	KTAU_CULPRIT_CGROUP,	/* only in a struct ktau_cgroup_row */
};

/**
 * struct ktau_culprit_row - who had the CPU, woke the thread, or interrupted it
 * @cell: its own
 * @event: from KTAU_EV_BLOCKED to KTAU_EV_SOFTIRQ
 * @kind: an enum ktau_culprit_kind
 * @id: depends on @kind
 * @calls: the times that it was to blame
 * @excl_ns: its share of the event's exclusive time
 * @name: ends with a NUL; any other bytes may occur
 *
 * A task's @id is 0 if it is outside the watch's namespace. Once a thread has
 * many culprits, it is also 0 in a row that all further tasks of one name share.
 */
struct ktau_culprit_row {
	__u32 cell;
	__u32 event;
	__u32 kind;
	__u32 id;
	__aligned_u64 calls;
	__aligned_u64 excl_ns;
	char name[24];
};

/**
 * struct ktau_cgroup_row - a culprit of the event throttled: a cgroup whose CPU quota was spent
 * @cell: its own
 * @pad: zero
 * @calls: the times that it was to blame
 * @excl_ns: its share of the event's time
 * @path: in the cgroup namespace of the watch's creator, with a NUL. One that is too
 *	long begins with "...". It is empty if the thread has had too many.
 */
struct ktau_cgroup_row {
	__u32 cell;
	__u32 pad;
	__aligned_u64 calls;
	__aligned_u64 excl_ns;
	char path[256];
};

enum ktau_wait_reason {
	KTAU_WAIT_OTHER,
	KTAU_WAIT_DISK,
	KTAU_WAIT_NETWORK,
	KTAU_WAIT_PIPE,
	KTAU_WAIT_TERMINAL,
	KTAU_WAIT_LOCK,
	KTAU_WAIT_CONDITION,
	KTAU_WAIT_KERNEL_LOCK,
	KTAU_WAIT_MEMORY,
	KTAU_WAIT_CHILD,
	KTAU_WAIT_SLEEP,
	KTAU_WAIT_POLL,
	KTAU_WAIT_STOPPED,
	KTAU_NR_WAIT_REASONS,
};

#define KTAU_WAIT_REASON_NAMES { "other", "disk", "network", "pipe", "terminal", "lock", \
				 "condition", "kernel-lock", "memory", "child", "sleep", "poll", \
				 "stopped" }

/* The thread polled, accepted, slept, or waited for a condition, a child or a terminal. */
#define KTAU_WAIT_IDLE		(1U << 0)
/* The reason was told from the arguments of futex(). The program's stack may know better. */
#define KTAU_WAIT_FUTEX		(1U << 1)
/* The row has the sleep that is under way. That moves to the row of its waker when it ends. */
#define KTAU_WAIT_OPEN		(1U << 2)

/**
 * struct ktau_wait_row - the sleeps of one place, object and waker
 * @cell: its own
 * @place: rows of one thread with the same number differ only in @waker. They have the
 *	same instruction and stack pointers, so mostly the same stack.
 * @reason: an enum ktau_wait_reason
 * @flags: KTAU_WAIT_*
 * @call: the cell of the system call or other built-in event around it, or KTAU_CELL_NONE
 * @waker: the cell of a culprit of KTAU_EV_BLOCKED; that of the unknown one has no row
 *	until it is blamed
 * @site: a string: the kernel function that slept, as /proc/PID/wchan names it
 * @object: a string: a path as the thread sees it, a socket's peer, or a cgroup's path
 * @address: of a futex, else 0
 * @calls: completed sleeps
 * @excl_ns: their time, with that of a sleep that is under way
 * @max_ns: the longest
 *
 * The rows add up to KTAU_EV_BLOCKED. When room runs short, new rows lose their object
 * and place, and at last all but their reason. A string is empty if it is not known.
 */
struct ktau_wait_row {
	__u32 cell;
	__u32 place;
	__u32 reason;
	__u32 flags;
	__u32 call;
	__u32 waker;
	__u32 site;
	__u32 object;
	__aligned_u64 address;
	__aligned_u64 calls;
	__aligned_u64 excl_ns;
	__aligned_u64 max_ns;
};

/* What one cell gained within a slow call or a stall. */
struct ktau_part {
	__u32 cell;
	__u32 calls;
	__aligned_u64 excl_ns;
};

/**
 * struct ktau_stall_row - one of the longest stretches between two idle waits, longest first
 * @index: stretches before this one
 * @start_ns: when the first of the two waits ended
 * @incl_ns: how long
 * @first_part: in the table of parts
 * @nr_parts: the built-in events and the sum KTAU_EV_SUM_KERNEL, and of the system calls,
 *	the waits and the culprits those with most time. KTAU_EV_USER is the remainder.
 */
struct ktau_stall_row {
	__aligned_u64 index;
	__aligned_u64 start_ns;
	__aligned_u64 incl_ns;
	__u32 first_part;
	__u32 nr_parts;
};

/* Bucket number N holds the calls that took from this time on, up to that of the next. */
#define KTAU_BUCKET_FROM_NS(n)	((4ULL + (n) % 4) << ((n) / 4))
#define KTAU_NR_BUCKETS		248

struct ktau_bucket {
	__u32 number;
	__u32 count;	/* all of one system call are halved when one would overflow */
};

/* The inclusive times of one system call. Its buckets are in order. */
struct ktau_latency_row {
	__u32 cell;
	__u32 first_bucket;
	__u32 nr_buckets;
	__u32 pad;
	__aligned_u64 max_ns;
};

/* An event that is open at the snapshot; the outermost comes first. */
struct ktau_frame_row {
	__u32 cell;
	__u32 pad;
	__aligned_u64 start_ns;
};

/**
 * struct ktau_slow_row - one of the longest system calls, longest first
 * @cell: which call
 * @culprit: the cell of the culprit with most time in it, or KTAU_CELL_NONE
 * @index: completed calls of that system call before this one
 * @start_ns: when
 * @incl_ns: how long
 * @faults: page faults within it
 * @excl_ns: exclusive time within it, by id up to KTAU_EV_FAULT; user is 0
 * @throttled_ns: likewise of the event throttled
 * @reclaim_ns: likewise of the event reclaim
 * @culprit_ns: the share of @culprit
 * @first_part: in the table of parts
 * @nr_parts: the waits with most time in it
 *
 * Under KTAU_WATCH_WAITS, calls that mostly wait idly give up all but three rows to other calls
 * that take more than a millisecond.
 */
struct ktau_slow_row {
	__u32 cell;
	__u32 culprit;
	__aligned_u64 index;
	__aligned_u64 start_ns;
	__aligned_u64 incl_ns;
	__aligned_u64 faults;
	__aligned_u64 excl_ns[KTAU_EV_FAULT + 1];
	__aligned_u64 throttled_ns;
	__aligned_u64 reclaim_ns;
	__aligned_u64 culprit_ns;
	__u32 first_part;
	__u32 nr_parts;
};

enum ktau_thread_state {
	KTAU_THREAD_LIVE,	/* every other state marks the last snapshot */
	KTAU_THREAD_EXITED,	/* see @status */
	KTAU_THREAD_EXECED,	/* goes on in a new container, once execve() has returned */
	KTAU_THREAD_DETACHED,
	KTAU_THREAD_PRIVILEGED,	/* an exec gained privilege, which ended cover */
	KTAU_THREAD_RENEWED,	/* goes on in a new container: see KTAU_ATTACH_RENEW */
};

/**
 * struct ktau_thread - a snapshot of one container, true at one instant
 * @msg: the header
 * @watch: the watch's id
 * @start_ns: when cover began
 * @end_ns: the instant. Exclusive times add up to @end_ns - @start_ns exactly.
 * @last_ns: the stamp of the last transition
 * @pid: the process
 * @tid: the thread
 * @state: an enum ktau_thread_state
 * @status: once it has exited, as wait() would give it
 * @comm: the thread's name, with a NUL
 * @program: the base name of the file that it runs, with a NUL
 * @lost: by enum ktau_loss
 * @events: struct ktau_event_row, by cell
 * @paths: struct ktau_path_row
 * @culprits: struct ktau_culprit_row; a sleep that is under way has none yet
 * @frames: struct ktau_frame_row
 * @slow: struct ktau_slow_row
 * @setup_ns: what it took the thread to allocate its container, and to take samples
 * @user_ticks: ticks of the scheduler that found it in KTAU_EV_USER, and in user mode
 * @entry_ticks: those that found it in KTAU_EV_USER, but in the kernel: on its way to
 *	the first hook or from the last, or in a trap. Only a profile counts ticks.
 * @cgroups: struct ktau_cgroup_row
 * @ppid: the parent of its process when cover began. This and the rest need KTAU_WATCH_WAITS.
 * @cgroup: a string: the path of its cgroup in the unified hierarchy
 * @waits: struct ktau_wait_row
 * @stalls: struct ktau_stall_row
 * @parts: struct ktau_part
 * @latencies: struct ktau_latency_row
 * @buckets: struct ktau_bucket
 * @arguments: bytes: in a main thread, those of its program when cover began, each with a NUL;
 *	cut after KTAU_MAX_ARGUMENT_BYTES
 * @strings: bytes: texts with a NUL each, which the fields above give by offset. The first is
 *	empty, and any other bytes may occur.
 *
 * The first table follows this structure at once, so @events.offset is the size
 * that the structure had for the module that wrote it.
 */
struct ktau_thread {
	struct ktau_msg msg;
	__aligned_u64 watch;
	__aligned_u64 start_ns;
	__aligned_u64 end_ns;
	__aligned_u64 last_ns;
	__u32 pid;
	__u32 tid;
	__u32 state;
	__u32 status;
	char comm[16];
	char program[64];
	__aligned_u64 lost[KTAU_LOST_MAX];
	struct ktau_array events;
	struct ktau_array paths;
	struct ktau_array culprits;
	struct ktau_array frames;
	struct ktau_array slow;
	__aligned_u64 setup_ns;
	__u32 user_ticks;
	__u32 entry_ticks;
	struct ktau_array cgroups;
	__u32 ppid;
	__u32 cgroup;
	struct ktau_array waits;
	struct ktau_array stalls;
	struct ktau_array parts;
	struct ktau_array latencies;
	struct ktau_array buckets;
	struct ktau_array arguments;
	struct ktau_array strings;
};

/**
 * struct ktau_weight - time for which a sample stands
 * @cell: of a wait; or of the event in which the thread was running: KTAU_EV_USER, a
 *	system call, or another built-in event
 * @pad: zero
 * @ns: the time of that wait's place since its last sample; else the thread's time in
 *	KTAU_EV_USER, or in the kernel, since its last such sample
 * @waker: the @wake of the waker's sample, which may come before or after this one; or 0
 * @address: of a futex, else 0
 */
struct ktau_weight {
	__u32 cell;
	__u32 pad;
	__aligned_u64 ns;
	__aligned_u64 waker;
	__aligned_u64 address;
};

/* An executable mapping. @path is a string: as the thread sees it, "[vdso]", or empty. */
struct ktau_map_row {
	__aligned_u64 start;
	__aligned_u64 end;
	__aligned_u64 offset;
	__aligned_u64 inode;
	__aligned_u64 file_bytes;
	__aligned_u64 mtime_ns;
	__u32 path;
	__u32 pad;
};

#define KTAU_SAMPLE_REGS	33
#define KTAU_SAMPLE_MAPS	(1U << 0)	/* @maps replaces those of the thread's last sample */

/**
 * struct ktau_sample - a thread's registers and the top of its stack, to be unwound
 * @msg: the header
 * @pid: the process
 * @tid: the thread
 * @own_pid: the process in its own namespace
 * @flags: KTAU_SAMPLE_*
 * @context: see struct ktau_hints; KTAU_CELL_NONE without one
 * @pad: zero
 * @wake: not 0 if the thread woke others from here, by a system call
 * @regs: by DWARF number, and then the instruction pointer: 16 on x86-64, 32 on arm64
 * @weights: struct ktau_weight
 * @maps: struct ktau_map_row, by address; as many as fit a message
 * @strings: as in struct ktau_thread
 * @stack: bytes, from the stack pointer up. Pages that are not in memory are zeros.
 *
 * A place is first sampled when its waits reach a millisecond, and then whenever their
 * time has grown by a sixteenth, or by half if they are idle. Time in the kernel is sampled
 * likewise. A sleep that is under way is sampled at a snapshot or a detach. There are no
 * samples of 32-bit programs, nor, without privilege, of a thread that is not dumpable.
 * A thread's samples come in order, but not in order with its other messages.
 */
struct ktau_sample {
	struct ktau_msg msg;
	__u32 pid;
	__u32 tid;
	__u32 own_pid;
	__u32 flags;
	__u32 context;
	__u32 pad;
	__aligned_u64 wake;
	__aligned_u64 regs[KTAU_SAMPLE_REGS];
	struct ktau_array weights;
	struct ktau_array maps;
	struct ktau_array strings;
	struct ktau_array stack;
};

/*
 * Generic netlink. The family is in every network namespace, and has no header
 * of its own. A caller sees the watches that it could join as their owner.
 *
 * KTAU_CMD_GET_WATCHES	dump, a message for each watch:
 *	WATCH, UID, PID (its creator), FLAGS, NR_THREADS, NR_FUNCTIONS, BYTES, LOST
 * KTAU_CMD_GET_PROBES	dump, a message for each function that a watch selects:
 *	WATCH, NAME, MODULE, FLAGS (KTAU_EVENT_*)
 * KTAU_CMD_GET_STATS	do, for the whole module:
 *	NR_WATCHES, NR_THREADS (tasks with any state in the module), NR_FUNCTIONS
 *	(probed now), BYTES, LOST (of all watches since the module was loaded)
 * KTAU_CMD_GET_ALLOW	do: ALLOW
 * KTAU_CMD_SET_ALLOW	do, with ALLOW; needs CAP_SYS_ADMIN in the first user
 *	namespace. It replaces the list, and binds watches created from then on.
 *
 * The allow list is text: patterns apart by commas or white space, where #
 * starts a comment. A pattern is a glob for "name", which takes in its clones
 * ("name.*"), or for "MODULE:name", and has two letters or digits outside
 * brackets. The word all-functions allows every function. A list with any other
 * word is EINVAL and changes nothing; the kernel's log names its line. The module
 * reads the first list from the file that its parameter allow_file names.
 */
#define KTAU_GENL_NAME		"ktau"
#define KTAU_GENL_VERSION	1
#define KTAU_ALLOW_FILE		"/etc/ktau/allow"
#define KTAU_ALLOW_MAX		16384	/* bytes */

enum ktau_cmd {
	KTAU_CMD_UNSPEC,
	KTAU_CMD_GET_WATCHES,
	KTAU_CMD_GET_PROBES,
	KTAU_CMD_GET_STATS,
	KTAU_CMD_GET_ALLOW,
	KTAU_CMD_SET_ALLOW,
};

enum ktau_attr {
	KTAU_A_UNSPEC,
	KTAU_A_PAD,
	KTAU_A_WATCH,		/* u64 */
	KTAU_A_UID,		/* u32 */
	KTAU_A_PID,		/* u32; 0 outside the caller's namespace */
	KTAU_A_FLAGS,		/* u32 */
	KTAU_A_NR_WATCHES,	/* u32 */
	KTAU_A_NR_THREADS,	/* u32 */
	KTAU_A_NR_FUNCTIONS,	/* u32 */
	KTAU_A_BYTES,		/* u64: kernel memory */
	KTAU_A_LOST,		/* __u64[KTAU_LOST_MAX], perhaps not aligned */
	KTAU_A_NAME,		/* string */
	KTAU_A_MODULE,		/* string */
	KTAU_A_ALLOW,		/* string */
	__KTAU_A_END,
};

#define KTAU_A_MAX (__KTAU_A_END - 1)

#endif /* _UAPI_LINUX_KTAU_H */
