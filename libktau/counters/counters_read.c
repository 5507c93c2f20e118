// SPDX-License-Identifier: MIT
/* Reading counters: the loop of struct ktau_container. */
#include <errno.h>

#include "base/atomic.h"
#include "base/clock.h"
#include "counters.h"
#include "kernel/container.h"

#define PLAIN_TRIES	3
#define BLOCKS		8192

/* Two fields in one instruction. */
typedef uint64_t pair __attribute__((vector_size(16), aligned(8), may_alias));

static inline void load(struct ktau_reading *out, const struct ktau_counter *place)
{
	const struct ktau_cell *cell = place->cell;

	*(pair *)out = *(const pair *)cell - *(const pair *)__builtin_assume_aligned(&place->base, 16);
	out->excl_ns = cell->excl_ns - place->base.excl_ns;
}

static inline void load_range(const struct ktau_counters *c, struct ktau_reading *out, size_t from,
			      size_t to)
{
	for (size_t i = from; i < to; i++)
		load(&out[i], &c->places[i]);
}

/* If the time is needed and reading it may take a system call, read it before the retry loop. */
static inline uint64_t early_time(const struct ktau_counters *c, size_t n)
{
	return c->first_user < n && c->clock.kind != KTAU_CLOCK_CYCLES ? ktau_clock_now(&c->clock) : 0;
}

/* Call this inside the retry loop. A suspend can change the offset of the clock. */
static inline uint64_t user_time(const struct ktau_counters *c, uint64_t early)
{
	uint64_t now = early ?: ktau_clock_cycles_ns(&c->container->clock);
	uint64_t last = c->container->last_ns;

	return (now > last ? now : last) - c->container->user_base_ns;
}

/*
 * Call this after the retry loop. The kernel leaves the cell of user at zero, so its time is added
 * here.
 */
static int finish(const struct ktau_counters *c, struct ktau_reading *out, size_t n, uint64_t user)
{
	for (size_t i = c->first_user; i < n; i++) {
		if (c->places[i].cell == c->user) {
			out[i].incl_ns += user;
			out[i].excl_ns += user;
		}
	}
	return c->container->end_ns ? -ESTALE : 0;
}

/* Blocks of places that were seen to change. */
struct busy {
	size_t width;
	uint64_t bits[BLOCKS / 64];
};

static void load_busy(const struct ktau_counters *c, struct ktau_reading *out, size_t n,
		      const struct busy *busy)
{
	for (size_t word = 0; word < BLOCKS / 64; word++) {
		for (uint64_t bits = busy->bits[word]; bits; bits &= bits - 1) {
			size_t from = (word * 64 + __builtin_ctzll(bits)) * busy->width;

			load_range(c, out, from, from + busy->width < n ? from + busy->width : n);
		}
	}
}

/* Returns whether a place outside the busy blocks is no longer as in @out. */
static bool find_busy(const struct ktau_counters *c, const struct ktau_reading *out, size_t n,
		      struct busy *busy)
{
	bool found = false;

	for (size_t i = 0; i < n; i++) {
		struct ktau_reading now;
		size_t block;

		load(&now, &c->places[i]);
		if (now.calls == out[i].calls && now.incl_ns == out[i].incl_ns &&
		    now.excl_ns == out[i].excl_ns)
			continue;
		block = i / busy->width;
		found |= !(busy->bits[block / 64] >> block % 64 & 1);
		busy->bits[block / 64] |= 1ULL << block % 64;
	}
	return found;
}

/*
 * Interrupts come faster than all places can be copied, so the plain retry loop might never end.
 * But they change few places, and totals only rise. A total that is the same before and after an
 * instant had that value at the instant, so only the others need to be copied inside the loop. On
 * entry @out holds an earlier copy.
 */
static __attribute__((noinline)) int read_contended(const struct ktau_counters *c,
						    struct ktau_reading *out, size_t n)
{
	struct busy busy = { .width = n / BLOCKS + 1 };
	uint64_t early, seq, user;

	do {
		early = early_time(c, n);
		do {
			seq = ktau_read_begin(c->container);
			load_busy(c, out, n, &busy);
			user = c->first_user < n ? user_time(c, early) : 0;
		} while (ktau_read_retry(c->container, seq));
	} while (find_busy(c, out, n, &busy));
	return finish(c, out, n, user);
}

static __attribute__((noinline)) int read_many(const struct ktau_counters *c,
					       struct ktau_reading *out, size_t n)
{
	uint64_t early, seq, user;

	if (n > c->size)
		return -EINVAL;
	early = early_time(c, n);
	for (int i = 0; i < PLAIN_TRIES; i++) {
		seq = ktau_read_begin(c->container);
		load_range(c, out, 0, n);
		user = c->first_user < n ? user_time(c, early) : 0;
		if (!ktau_read_retry(c->container, seq))
			return finish(c, out, n, user);
	}
	return read_contended(c, out, n);
}

static inline int read_user(const struct ktau_counters *c, struct ktau_reading *out)
{
	uint64_t seq, user;

	do {
		seq = ktau_read_begin(c->container);
		user = user_time(c, 0) - c->places->base.excl_ns;
	} while (caa_unlikely(ktau_read_retry(c->container, seq)));
	*out = (struct ktau_reading){ .incl_ns = user, .excl_ns = user };
	return c->container->end_ns ? -ESTALE : 0;
}

static __attribute__((noinline)) int read_any(const struct ktau_counters *c,
					      struct ktau_reading *out, size_t n)
{
	if (caa_unlikely(!c))
		return -EINVAL;
	if (caa_unlikely(c->owner.serial != ktau_thread_serial))
		return c->owner.serial ? -EPERM : -ESTALE;
	if (n == 1 && !c->first_user && c->clock.kind == KTAU_CLOCK_CYCLES)
		return read_user(c, out);
	return read_many(c, out, n);
}

/* Reading one counter is the hot path, so every other case is handled out of line. */
static inline int read_one(const struct ktau_counters *c, struct ktau_reading *out)
{
	const struct ktau_container *container;
	int64_t failed;
	uint64_t seq;

	if (caa_unlikely(!c || c->owner.fast_serial != ktau_thread_serial))
		return read_any(c, out, 1);

	container = c->container;
	seq = ktau_read_begin(container);
	load(out, c->places);
	failed = ktau_read_retry(container, seq) | container->end_ns;
	/* @failed is never negative. To return it as the 0 of success saves an instruction. */
	return caa_unlikely(failed > 0) ? read_any(c, out, 1) : failed;
}

int ktau_counters_read_one(const struct ktau_counters *c, struct ktau_reading *out)
{
	return read_one(c, out);
}

/* The parentheses keep the name from <ktau.h>'s macro. */
int (ktau_counters_read)(const struct ktau_counters *c, struct ktau_reading *out, size_t n)
{
	return n == 1 ? read_one(c, out) : read_any(c, out, n);
}
