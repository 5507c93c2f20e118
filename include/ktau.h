/* SPDX-License-Identifier: MIT */
/*
 * libktau: what the kernel did to this thread, and to each region of its code.
 *
 * Errors are negative errno values. No call changes errno, none is a
 * cancellation point, and no descriptor stays open between calls.
 */
#ifndef KTAU_H
#define KTAU_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#pragma GCC visibility push(default)

/* Counters. They need ktau.ko, and work whether the program records or not. */

struct ktau_counters;

/**
 * struct ktau_reading - one event's totals, in nanoseconds of wall clock
 * @calls: completed exits
 * @incl_ns: from entry to exit; recursion counts once
 * @excl_ns: as the innermost event
 */
struct ktau_reading {
	uint64_t calls;
	uint64_t incl_ns;
	uint64_t excl_ns;
};

/**
 * ktau_counters_open() - start counting events of the calling thread, from zero
 * @events: an event list, or NULL for $KTAU_EVENT
 * @out: gets the counters
 *
 * Return: 0, or an error that ktau_last_error() explains.
 */
int ktau_counters_open(const char *events, struct ktau_counters **out);

/* The number of events, with globs expanded. */
size_t ktau_counters_size(const struct ktau_counters *c);

/* The name of event @i in list order, or NULL past the end. It lasts until the close. */
const char *ktau_counters_name(const struct ktau_counters *c, size_t i);

/**
 * ktau_counters_read() - take the first @n readings as one snapshot
 * @c: the counters
 * @out: room for @n readings
 * @n: how many
 *
 * It makes no system call, takes no lock, and is safe in a signal handler.
 *
 * Return: 0; -EINVAL if @n is above the size; -EPERM from another thread than
 * the one that opened @c; -ESTALE in a forked child.
 */
int ktau_counters_read(const struct ktau_counters *c, struct ktau_reading *out, size_t n);

/* The same with an @n of 1. A call that gives that constant is compiled as a call of this. */
int ktau_counters_read_one(const struct ktau_counters *c, struct ktau_reading *out);

/* Stop counting and free @c, which may be NULL. */
void ktau_counters_close(struct ktau_counters *c);

/* Why the calling thread's last failed open failed, as a sentence. Never NULL. */
const char *ktau_last_error(void);

/*
 * Regions. A program records them under "ktau run", or when KTAU_EVENT,
 * KTAU_TRACE or KTAU_RECORD asks for it; else an enter or leave costs a branch.
 * All calls from here on are safe in a signal handler.
 */

/* One name is one region in every thread. Region 0 does nothing. */
typedef uint32_t ktau_region_t;

#define KTAU_REGION_NAME_MAX	65535	/* bytes */

/**
 * ktau_region() - find or make the region of a name
 * @name: any text; it is copied
 *
 * Return: the region, or 0 if @name is NULL, empty or too long, or if memory
 * ran out. A recording counts the last two as lost.
 */
ktau_region_t ktau_region(const char *name);

/*
 * Start a call of @region in this thread. Calls nest, and may recurse. A call in
 * a signal handler that interrupted an enter or a leave is dropped and counted.
 */
void ktau_enter(ktau_region_t region);

/*
 * End the innermost call of @region. Calls that are still open within it are
 * closed first, and counted as forced. A region that is not open is ignored.
 */
void ktau_leave(ktau_region_t region);

/* ktau_leave() for a call that was abandoned, as by longjmp(): it counts as forced too. */
void ktau_unwind(ktau_region_t region);

/*
 * Put @region in @group, or in several joined by "|", the main one first. This
 * replaces its earlier groups. Returns 0, -EINVAL or -ENOMEM.
 */
int ktau_region_group(ktau_region_t region, const char *group);

/* Say where @region is in the source. Returns 0, -EINVAL or -ENOMEM. */
int ktau_region_source(ktau_region_t region, const char *file, int line);

/*
 * With @on 0, ignore enters, values, marks and messages in every thread until
 * it is called with 1. Open calls still end as usual, and time goes to the
 * innermost of them. Returns the setting that it replaced, or 0 if the program
 * does not record.
 */
int ktau_control(int on);

/*
 * Make what all threads have recorded so far outlast a crash of the process.
 * Returns 0, also if the program does not record, or why the write failed.
 */
int ktau_flush(void);

/*
 * From now on a thread stops measuring a region once it has completed more than
 * @calls calls of it that took less than @mean_ns on average. Later calls are
 * only counted. A @mean_ns of 0 throttles no further region.
 */
void ktau_throttle(uint64_t calls, uint64_t mean_ns);

/* Values. Each thread keeps the count, extremes, sum and deviation of a quantity. */

/* One name is one quantity in every thread. Quantity 0 does nothing. */
typedef uint32_t ktau_quantity_t;

#define KTAU_BY_REGION	(1U << 0)	/* also keep it for each path of open regions */
#define KTAU_MONOTONIC	(1U << 1)	/* its values are a running total */
#define KTAU_UNTRACED	(1U << 2)	/* leave it out of the timeline */

/* Like ktau_region(). The first call with a name settles its @flags; unknown ones give 0. */
ktau_quantity_t ktau_quantity(const char *name, unsigned int flags);

/* Record one value. One that is not finite is dropped and counted. */
void ktau_sample(ktau_quantity_t quantity, double value);

/* Record one value of each of @n quantities, at one instant. */
void ktau_sample_many(const ktau_quantity_t *quantities, const double *values, size_t n);

/* ktau_sample(ktau_quantity(@name, 0), @value). */
void ktau_value(const char *name, double value);

/* Marks and messages. */

#define KTAU_MARK_MAX	2047	/* bytes of a text, and of a file's name; more is cut and counted */

/* Record an instant. @text and @file are copied, and may be NULL; @line may be 0. */
void ktau_mark(const char *text, const char *file, int line);

#define KTAU_MARK(text)	ktau_mark((text), __FILE__, __LINE__)

enum ktau_message_kind {
	KTAU_SEND,	/* call it before the data leaves */
	KTAU_RECEIVE,	/* call it when the data is here */
	KTAU_PUT,	/* one-sided, to the peer, which records nothing */
	KTAU_GET,	/* one-sided, from the peer */
};

/* Stamp it as this thread's last record, such as its enter: for a send that has already left. */
#define KTAU_AT_ENTRY	(1U << 8)

/**
 * ktau_message() - record a transfer between this process and another
 * @kind: an enum ktau_message_kind, perhaps with KTAU_AT_ENTRY
 * @peer: the other's rank, as it gives it to ktau_set_rank()
 * @tag: any number
 * @communicator: any number that both sides agree on
 * @bytes: the size
 *
 * The Nth send from one rank to another with one tag and communicator matches
 * the Nth such receive.
 */
void ktau_message(unsigned int kind, int peer, int tag, uint64_t communicator, uint64_t bytes);

/*
 * The same for transfers that complete out of turn: N counts by rising @order,
 * and then by time. ktau_message() gives an @order of 0.
 */
void ktau_message_ordered(unsigned int kind, int peer, int tag, uint64_t communicator,
			  uint64_t bytes, uint64_t order);

/* Number this process within its job, for all that it has recorded and will. -1 is none. */
void ktau_set_rank(int rank);

/* Give the process a named text, in place of any of that @key. Returns 0, -EINVAL or -ENOMEM. */
int ktau_metadata(const char *key, const char *text);

/* For wrappers and other tools that record on a program's behalf. */

#define KTAU_STATUS_RECORDS	(1U << 0)	/* the program records */
#define KTAU_STATUS_TRACES	(1U << 1)	/* with a timeline */
#define KTAU_STATUS_KERNEL	(1U << 2)	/* with kernel data */
#define KTAU_STATUS_OFF		(1U << 3)	/* but is switched off now */
#define KTAU_STATUS_OWN_WORK	(1U << 4)	/* this thread works for libktau or a tool */

/*
 * KTAU_STATUS_*, at the cost of a few loads. It is 0 until libktau's constructor
 * has run, which is before those of whatever links it. libktau does its own I/O
 * through libc: pass a call on untouched under KTAU_STATUS_OWN_WORK.
 */
unsigned int ktau_status(void);

/* The recording's clock in nanoseconds, or 0 if the program does not record. */
uint64_t ktau_now(void);

/* The directory of the run, or NULL if the program does not record. */
const char *ktau_run_directory(void);

/*
 * Bracket a tool's own work; pairs nest. Its system calls and faults are not
 * charged to the program, and its time is reported as KTAU's cost.
 */
void ktau_own_begin(void);
void ktau_own_end(void);

/*
 * Whether the program's seccomp filters let a tool make system call @number with
 * these six @arguments. A call that they refuse may kill the program. Ask and call
 * within one bracket of own work.
 */
int ktau_may_call(long number, const long *arguments);

#define KTAU_WORD_MAX	31	/* bytes of a cause of loss, or of a blob's type */

/* Add @count to this thread's losses. @cause is a word such as "io_calls". */
void ktau_lose(const char *cause, uint64_t count);

#define KTAU_BLOB_MAX		(16 << 20)	/* bytes */
#define KTAU_BLOB_INHERIT	(1U << 0)	/* forked children record it too */

/**
 * ktau_blob() - add bytes to the recording, for a reader that knows their type
 * @type: a word such as "mpi.clock"
 * @data: copied
 * @size: how many bytes
 * @flags: KTAU_BLOB_*
 *
 * Blobs keep their order, and say which thread added them. A call costs a few
 * system calls, and the memory is held until the process ends.
 *
 * Return: 0, also if the program does not record; -EINVAL; -E2BIG; or -ENOMEM,
 * which the recording counts as lost.
 */
int ktau_blob(const char *type, const void *data, size_t size, unsigned int flags);

/**
 * struct ktau_share - what one cell of the thread's container gained
 * @cell: below KTAU_EV_FIRST_SYSCALL, an enum ktau_event_id of <linux/ktau.h>.
 *	Any other is an event, a culprit or a kernel call path, which the
 *	recording of this thread names. KTAU_EV_USER never appears.
 * @pad: zero
 * @gain: how much
 */
struct ktau_share {
	uint32_t cell;
	uint32_t pad;
	struct ktau_reading gain;
};

/**
 * ktau_call_shares() - what the kernel did so far in the innermost open call
 * @elapsed_ns: gets how long that call has lasted; 0 if none is open, or if the
 *	latest ktau_enter() was ignored, throttled or dropped
 * @out: gets the first @n cells that changed, those below KTAU_EV_FIRST_SYSCALL first
 * @n: the room there
 *
 * Return: how many cells changed, which may be more than @n; 0 without kernel data.
 */
size_t ktau_call_shares(uint64_t *elapsed_ns, struct ktau_share *out, size_t n);

/*
 * ktau_leave(), and the same for the call that it ends, from one reading of the
 * clock. If it ends none, @elapsed_ns and the result are 0.
 */
size_t ktau_leave_shares(ktau_region_t region, uint64_t *elapsed_ns, struct ktau_share *out,
			 size_t n);

/*
 * The same for the time since this thread last called ktau_lap_shares(), or else
 * started; @now_ns gets the time. Cells that find no room stay for the next lap.
 * Returns how many it stored. A thread has one lap, so one tool may use it.
 */
size_t ktau_lap_shares(uint64_t *now_ns, struct ktau_share *out, size_t n);

/*
 * ktau_leave(), for a call that turns out to have ended at @time_ns of ktau_now(). It ends
 * no sooner than this thread's last enter or leave. What the kernel did since then is shared
 * out by time, but a thread that slept is taken to have done so last.
 */
void ktau_leave_at(ktau_region_t region, uint64_t time_ns);

/**
 * struct ktau_delays - running totals of the time in which a thread's own work stood still
 * @blocked_ns: it slept
 * @stolen_ns: it waited for a CPU, or was interrupted
 */
struct ktau_delays {
	uint64_t blocked_ns;
	uint64_t stolen_ns;
};

/* ktau_now(), and this thread's delays up to then; those are 0 without kernel data. */
uint64_t ktau_now_delays(struct ktau_delays *out);

/*
 * For KTAU_SCOPE() alone: whether a program that records has that macro's @variable
 * outside the caller's stack frame, which ends at @frame_end. It counts such scopes.
 */
int ktau_scope_is_in_coroutine(uintptr_t variable, uintptr_t frame_end);

#pragma GCC visibility pop

/*
 * KTAU_SCOPE("name"); is a call of that region until the end of the block. The
 * name must be a constant, such as a literal or __func__.
 *
 * Nothing tells when a C++20 coroutine is suspended. So a scope that the compiler
 * keeps in a coroutine's frame starts no call, and is counted as lost.
 */
#define KTAU_SCOPE(name)	KTAU_SCOPE_EXPAND_(name, __COUNTER__)

/* The rest serves that macro, and makes the cheapest calls cheaper. */

/* GCC can call these without a jump through the procedure linkage table. */
#if __GNUC__ >= 6 && !defined(__clang__)
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wredundant-decls"
__attribute__((__noplt__)) __typeof__(ktau_counters_read) ktau_counters_read;
__attribute__((__noplt__)) __typeof__(ktau_counters_read_one) ktau_counters_read_one;
__attribute__((__noplt__)) __typeof__(ktau_enter) ktau_enter;
__attribute__((__noplt__)) __typeof__(ktau_leave) ktau_leave;
#pragma GCC diagnostic pop
#endif

#ifdef __cplusplus
#define KTAU_CONSTANT_		static constexpr const char *
#else
#define KTAU_CONSTANT_		static const char *const
#endif

#define KTAU_SCOPE_EXPAND_(name, n)	KTAU_SCOPE_DECLARE_(name, n)
#define KTAU_SCOPE_DECLARE_(name, n)						\
	KTAU_CONSTANT_ ktau_name_##n = (name);					\
	static ktau_region_t ktau_region_##n;					\
	__attribute__((__cleanup__(ktau_scope_leave_), __unused__))		\
	const ktau_region_t *const ktau_scope_##n =				\
		KTAU_SCOPE_ENTER_(&ktau_region_##n, ktau_name_##n, &ktau_scope_##n)

/* With -finstrument-functions, the end of their own calls would close the scope's. */
#define KTAU_HELPER_	__attribute__((__no_instrument_function__)) static inline

KTAU_HELPER_ int ktau_counters_read_(const struct ktau_counters *c, struct ktau_reading *out,
				     size_t n)
{
	return __builtin_constant_p(n) && n == 1 ? ktau_counters_read_one(c, out) :
						   ktau_counters_read(c, out, n);
}

#define ktau_counters_read(...)	ktau_counters_read_(__VA_ARGS__)

/* The region stays in its static variable, where longjmp() cannot clobber it. */
KTAU_HELPER_ const ktau_region_t *ktau_scope_enter_(ktau_region_t *region, const char *name)
{
	if (__builtin_expect(!__atomic_load_n(region, __ATOMIC_ACQUIRE), 0))
		__atomic_store_n(region, ktau_region(name), __ATOMIC_RELEASE);
	ktau_enter(__atomic_load_n(region, __ATOMIC_RELAXED));
	return region;
}

KTAU_HELPER_ void ktau_scope_leave_(const ktau_region_t *const *region)
{
	ktau_leave(__atomic_load_n(*region, __ATOMIC_RELAXED));
}

#if defined(__cpp_impl_coroutine) || defined(__cpp_coroutines)
#define KTAU_SCOPE_ENTER_(region, name, variable)				\
	(ktau_scope_is_in_coroutine((uintptr_t)(variable), (uintptr_t)__builtin_dwarf_cfa()) ? \
	 &ktau_no_region_ : ktau_scope_enter_(region, name))

static constexpr ktau_region_t ktau_no_region_{};
#else
#define KTAU_SCOPE_ENTER_(region, name, variable)	ktau_scope_enter_(region, name)
#endif

#ifdef __cplusplus
}
#endif

#endif /* KTAU_H */
