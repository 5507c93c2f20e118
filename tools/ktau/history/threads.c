// SPDX-License-Identifier: MIT
/*
 * From a thread's snapshots to its pieces.
 *
 * A sleep that is under way is left out of the thread's counters, since its waker is not yet known.
 * When it has ended, the part that lay in earlier intervals becomes a piece of its own.
 */
#include "base/hash.h"
#include "internal.h"
#include "reader/snapshot.h"

struct sleep {
	GArray *rates;		/* what each nanosecond adds; empty unless the thread sleeps */
	uint32_t wait;		/* its cell among those, or KTAU_CELL_NONE */
	uint32_t place;		/* of that wait, plus one */
	bool idle;
};

struct thread {
	uint64_t container;
	GArray *counters;	/* what its pieces add up to */
	uint64_t until_ns;	/* where they end, and where any sleep starts */
	struct sleep sleep;
	uint64_t signature;
	uint64_t bytes;		/* of its latest snapshot */
};

static void thread_free(void *data)
{
	struct thread *t = data;

	g_array_unref(t->counters);
	g_array_unref(t->sleep.rates);
	g_free(t);
}

GHashTable *history_threads_new(void)
{
	return g_hash_table_new_full(g_int64_hash, g_int64_equal, thread_free, NULL);
}

static struct thread *get_thread(struct history *h, const struct ktau_thread *c)
{
	struct thread *t = g_hash_table_lookup(h->threads, &c->msg.container);

	if (t)
		return t;
	t = g_new(struct thread, 1);
	*t = (struct thread){
		.container = c->msg.container, .counters = rd_rows_new(), .until_ns = c->start_ns,
		.sleep.rates = rd_rows_new(),
	};
	g_hash_table_add(h->threads, t);
	return t;
}

/* It changes with all that a reader needs a snapshot for. The tables only ever gain rows. */
static uint64_t signature_of(const struct ktau_thread *c)
{
	uint64_t facts[] = {
		c->events.count, c->paths.count, c->culprits.count, c->cgroups.count, c->waits.count,
		c->strings.count, c->arguments.count, hash_string(c->comm), 0, 0,
	};
	const struct ktau_stall_row *stall;
	const struct ktau_slow_row *slow;
	uint64_t *calls = &facts[G_N_ELEMENTS(facts) - 2], *losses = calls + 1;

	rd_each_row(slow, c, c->slow)
		*calls += slow->incl_ns;
	rd_each_row(stall, c, c->stalls)
		*calls += stall->incl_ns;
	for (size_t i = 0; i < KTAU_LOST_MAX; i++)
		*losses += c->lost[i] ? g_bit_storage(c->lost[i]) : 0;
	return hash_bytes(0, (const char *)facts, sizeof(facts));
}

static const struct ktau_frame_row *frame_at(const struct ktau_thread *c, size_t depth)
{
	return rd_row_at(c, &c->frames, depth);
}

/* The cell of the path of the open frames. A parent comes before its children. */
static uint32_t open_path(const struct ktau_thread *c)
{
	uint32_t found = KTAU_CELL_NONE, overflow = KTAU_CELL_NONE, depth = 0;
	const struct ktau_path_row *path;

	rd_each_row(path, c, c->paths) {
		if (path->event == KTAU_CELL_NONE) {
			overflow = path->cell;
		} else if (path->parent == found && path->event == frame_at(c, depth)->cell) {
			found = path->cell;
			if (++depth == c->frames.count)
				return found;
		}
	}
	return overflow;
}

static void add_rate(GArray *rates, uint32_t cell, bool inclusive, bool exclusive)
{
	struct rec_row row = { .cell = cell, .incl_ns = inclusive, .excl_ns = exclusive };

	if (cell != KTAU_CELL_NONE)
		g_array_append_val(rates, row);
}

/* Fill in @sleep. Returns when it began, or the end of the snapshot if the thread is not asleep. */
static uint64_t find_sleep(const struct history *h, const struct ktau_thread *c, struct sleep *sleep)
{
	const struct ktau_frame_row *frame;
	GArray *rates = sleep->rates;
	struct rd_open_sleep open;

	*sleep = (struct sleep){ .rates = g_array_set_size(rates, 0), .wait = KTAU_CELL_NONE };
	if (!rd_find_open_sleep(h->watch, c, &open))
		return c->end_ns;

	rd_each_row(frame, c, c->frames)
		add_rate(rates, frame->cell, true, frame->cell == KTAU_EV_BLOCKED);
	if (open.call)
		add_rate(rates, KTAU_EV_SUM_SYSCALL, true, false);
	add_rate(rates, KTAU_EV_SUM_SCHEDULE, true, true);
	if (c->frames.count > 1)
		add_rate(rates, KTAU_EV_SUM_KERNEL, true, false);
	add_rate(rates, open_path(c), false, true);
	if (open.wait)
		*sleep = (struct sleep){ rates, open.wait->cell, open.wait->place + 1,
					 open.wait->flags & KTAU_WAIT_IDLE };
	add_rate(rates, sleep->wait, false, true);

	/* A function that has called itself is open twice, and gains only once. */
	rd_rows_sort(rates);
	for (unsigned int i = 0; i < rates->len; i++)
		rd_rows_at(rates, i)->incl_ns = !!rd_rows_at(rates, i)->incl_ns;
	return open.frame->start_ns;
}

static const struct rec_row *gain_of(const GArray *gains, uint32_t cell)
{
	static const struct rec_row zeros;

	return rd_rows_find(gains, cell) ?: &zeros;
}

/*
 * The wait that a sleep of @ns was charged to at its end. It is at the same place, unless the tables
 * were nearly full.
 */
static const struct ktau_wait_row *final_wait(const struct ktau_thread *c, const GArray *gains,
					      const struct sleep *sleep, uint64_t ns)
{
	const struct ktau_wait_row *wait, *best = NULL;
	uint64_t best_score = 0;

	rd_each_row(wait, c, c->waits) {
		uint64_t gain = gain_of(gains, wait->cell)->excl_ns;
		uint64_t score = gain + ((uint64_t)(gain >= ns && wait->place + 1 == sleep->place) << 62);

		if (score > best_score) {
			best = wait;
			best_score = score;
		}
	}
	return best;
}

/*
 * Likewise its culprit. A sleep that the end of the cover has cut short has none. Any other must get
 * one, or that row would be left with more time than the thread's next piece holds.
 */
static uint32_t final_waker(const struct ktau_thread *c, const GArray *gains,
			    const struct ktau_wait_row *wait, uint64_t ns)
{
	const struct ktau_culprit_row *culprit;
	uint32_t best = KTAU_CELL_NONE;

	if (wait && c->state != KTAU_THREAD_LIVE && (wait->flags & KTAU_WAIT_OPEN))
		return KTAU_CELL_NONE;
	if (wait && gain_of(gains, wait->waker)->excl_ns >= ns)
		return wait->waker;
	rd_each_row(culprit, c, c->culprits) {
		if (culprit->event == KTAU_EV_BLOCKED &&
		    gain_of(gains, culprit->cell)->excl_ns > gain_of(gains, best)->excl_ns)
			best = culprit->cell;
	}
	return best;
}

static void add_piece(struct history *h, const struct thread *t, struct rd_piece piece,
		      const GArray *rows)
{
	struct rec_interval head = history_head(h, &h->open);

	piece.container = t->container;
	piece.from_ns = t->until_ns;
	piece.length_ns = piece.to_ns - piece.from_ns;
	rd_piece_write(h->pieces, &head, &piece, rows);
}

/* The thread's sleep has ended. Take what of it lay before the open interval out of @gains. */
static void end_sleep(struct history *h, struct thread *t, const struct ktau_thread *c, GArray *gains,
		      uint64_t until_ns)
{
	uint64_t ns = rd_minus(MIN(h->open.start_ns, until_ns), t->until_ns);
	const struct ktau_wait_row *wait = final_wait(c, gains, &t->sleep, ns);
	GArray *rates = t->sleep.rates;
	struct rec_row *provisional = rd_rows_find(rates, t->sleep.wait);

	if (provisional && wait)
		provisional->cell = wait->cell;
	/* The interval in which the thread was last seen asleep may have ended after it was woken. */
	ns = rd_rows_count_in(rates, gains, ns);
	add_rate(rates, final_waker(c, gains, wait, ns), false, true);
	rd_rows_sort(rates);
	/* The waker's own row may have gained still less. */
	ns = rd_rows_count_in(rates, gains, ns);
	if (!ns)
		return;
	rd_rows_subtract(gains, rates, ns);
	add_piece(h, t, (struct rd_piece){ .kind = REC_PIECE_SLEEP, .to_ns = t->until_ns + ns }, rates);
	t->until_ns += ns;
}

static void count_states(struct history *h, const struct ktau_thread *c, const GArray *gains)
{
	uint32_t throttled = rd_extra_cell(h->watch, KTAU_EXTRA_THROTTLED);
	uint64_t syscalls_ns = gain_of(gains, KTAU_EV_SUM_SYSCALL)->excl_ns;
	uint64_t interrupts_ns = gain_of(gains, KTAU_EV_IRQ)->excl_ns +
				 gain_of(gains, KTAU_EV_SOFTIRQ)->excl_ns;
	const struct ktau_wait_row *wait;
	int64_t *ns = h->open.ns;

	ns[HISTORY_USER] += gain_of(gains, KTAU_EV_USER)->excl_ns;
	ns[HISTORY_SYSCALLS] += syscalls_ns;
	ns[HISTORY_INTERRUPTS] += interrupts_ns;
	ns[HISTORY_OTHER_KERNEL] += rd_minus(gain_of(gains, KTAU_EV_SUM_KERNEL)->excl_ns,
					  syscalls_ns + interrupts_ns);
	ns[HISTORY_QUEUED] += gain_of(gains, KTAU_EV_RUNNABLE)->excl_ns +
			      gain_of(gains, KTAU_EV_PREEMPTED)->excl_ns;
	ns[HISTORY_THROTTLED] += gain_of(gains, throttled)->excl_ns;
	rd_each_row(wait, c, c->waits)
		ns[HISTORY_WAITING] += wait->flags & KTAU_WAIT_IDLE ? 0 : gain_of(gains, wait->cell)->excl_ns;
}

static void add_gains(struct history *h, struct thread *t, const struct ktau_thread *c,
		      const GArray *gains, uint64_t until_ns)
{
	struct rd_piece piece = {
		.kind = REC_PIECE_GAINS,
		.to_ns = until_ns,
		.user_ns = MIN(gain_of(gains, KTAU_EV_USER)->excl_ns, until_ns - t->until_ns),
		.entries = gain_of(gains, KTAU_EV_SUM_SYSCALL)->calls +
			   gain_of(gains, KTAU_EV_FAULT)->calls + gain_of(gains, KTAU_EV_IRQ)->calls,
	};

	add_piece(h, t, piece, gains);
	count_states(h, c, gains);
	t->until_ns = until_ns;
}

static void add_open_sleep(struct history *h, const struct thread *t)
{
	if (t->sleep.rates->len)
		add_piece(h, t, (struct rd_piece){ .kind = REC_PIECE_OPEN_SLEEP, .to_ns = t->until_ns },
			  t->sleep.rates);
}

static bool is_waiting(const struct thread *t)
{
	return t->sleep.rates->len && !t->sleep.idle;
}

bool history_add(struct history *h, const struct ktau_thread *c)
{
	struct thread *t = get_thread(h, c);
	struct sleep sleep = { .rates = h->rows[1] };
	uint64_t asleep_from_ns = find_sleep(h, c, &sleep);
	uint64_t until_ns = MAX(asleep_from_ns, t->until_ns), signature = signature_of(c);
	bool same_sleep = t->sleep.rates->len && sleep.rates->len && until_ns == t->until_ns;
	bool is_new = signature != t->signature;
	GArray *gains = h->rows[0];

	t->signature = signature;
	h->living_bytes += c->msg.size - t->bytes;
	t->bytes = c->msg.size;
	if (same_sleep && sleep.wait == t->sleep.wait)
		return is_new;

	h->nr_waiting -= is_waiting(t);
	if (!same_sleep) {
		rd_rows_of_snapshot(gains, c);
		rd_rows_subtract(gains, sleep.rates, rd_minus(c->end_ns, until_ns));
		rd_rows_subtract(gains, t->counters, 1);
		rd_rows_add(t->counters, gains, 1);
		if (t->sleep.rates->len)
			end_sleep(h, t, c, gains, until_ns);
		add_gains(h, t, c, gains, until_ns);
	}
	h->rows[1] = t->sleep.rates;
	t->sleep = sleep;
	add_open_sleep(h, t);
	if (is_waiting(t)) {
		h->nr_waiting++;
		h->open.ns[HISTORY_WAITING] -= rd_minus(until_ns, h->open.start_ns);
	}
	if (c->state != KTAU_THREAD_LIVE) {
		h->nr_ended++;
		h->living_bytes -= t->bytes;
		g_hash_table_remove(h->threads, t);
	}
	return is_new;
}

void history_miss_snapshot(struct history *h, const struct ktau_thread *c)
{
	get_thread(h, c)->signature = 0;
}

void history_repeat_sleeps(struct history *h)
{
	GHashTableIter iter;
	void *t;

	for (g_hash_table_iter_init(&iter, h->threads); g_hash_table_iter_next(&iter, &t, NULL); )
		add_open_sleep(h, t);
}
