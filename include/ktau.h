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

/*
 * With @on 0, ignore ktau_enter() in every thread until it is called with 1.
 * Open calls still end as usual, and time goes to the innermost of them.
 * Returns the setting that it replaced, or 0 if the program does not record.
 */
int ktau_control(int on);

/*
 * Make what all threads have recorded so far outlast a crash of the process.
 * Returns 0, also if the program does not record, or why the write failed.
 */
int ktau_flush(void);

#pragma GCC visibility pop

/*
 * KTAU_SCOPE("name"); is a call of that region until the end of the block. The
 * name must be a constant, such as a literal or __func__.
 */
#define KTAU_SCOPE(name)	KTAU_SCOPE_EXPAND_(name, __COUNTER__)

/* The rest serves that macro. */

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
	ktau_region_t ktau_scope_##n = ktau_scope_enter_(&ktau_region_##n, ktau_name_##n)

static inline ktau_region_t ktau_scope_enter_(ktau_region_t *cache, const char *name)
{
	ktau_region_t region = __atomic_load_n(cache, __ATOMIC_ACQUIRE);

	if (__builtin_expect(!region, 0)) {
		region = ktau_region(name);
		__atomic_store_n(cache, region, __ATOMIC_RELEASE);
	}
	ktau_enter(region);
	return region;
}

static inline void ktau_scope_leave_(const ktau_region_t *region)
{
	ktau_leave(*region);
}

#ifdef __cplusplus
}
#endif

#endif /* KTAU_H */
