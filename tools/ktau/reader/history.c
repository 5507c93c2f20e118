// SPDX-License-Identifier: MIT
/*
 * Walking the pieces of all threads. Where a thread's pieces fall short of its totals, the rest is one
 * more piece. Where they go beyond its latest snapshot, as in a file that was cut, they are its totals.
 */
#include "history.h"

/* Gains belong to the interval in which they were written, unless they are far longer than that. */
#define SKEW_NS		50000000

struct stored_piece {
	struct rd_thread_priv *priv;
	struct rd_past *past;
	const struct rec_interval *chunk;
	const struct rd_chunk *place;	/* of that */
	uint64_t last_end_ns;		/* of the watch's last interval */
	struct rd_piece piece;
};

struct walk {
	struct rd_reader *r;
	bool (*visit)(void *context, const struct rd_placed *placed);
	void (*take)(void *context, const struct rd_placed *placed, const GArray *rows);
	void *context;
	GArray *rows;
};

uint64_t rd_thread_length(const struct rd_thread_priv *priv)
{
	if (priv->past && priv->past->chosen)
		return priv->past->chosen_ns;
	return priv->length_ns ?: priv->thread.end_ns - priv->thread.start_ns;
}

struct rd_past *rd_past_of(struct rd_reader *r, struct rd_thread_priv *priv)
{
	if (!priv->past) {
		priv->past = g_new0(struct rd_past, 1);
		priv->past->whole_start_ns = priv->thread.start_ns;
		priv->past->whole_end_ns = priv->thread.end_ns;
		g_ptr_array_add(r->pasts, priv->past);
	}
	return priv->past;
}

void rd_past_free(void *data)
{
	struct rd_past *past = data;

	g_clear_pointer(&past->open_rates, g_array_unref);
	g_clear_pointer(&past->sum, g_array_unref);
	g_clear_pointer(&past->meanings, g_array_unref);
	g_clear_pointer(&past->chosen, g_array_unref);
	g_clear_pointer(&past->earlier, g_array_unref);
	g_free(past);
}

/* Regions are written less often than intervals, and a thread that has them ends where they do. */
static bool counts(const struct stored_piece *s)
{
	return s->piece.kind < REC_PIECE_KINDS &&
	       (!s->priv->profile.size || s->piece.to_ns <= s->past->whole_end_ns);
}

static void walk_chunk(struct walk *w, struct stored_piece s,
		       void (*step)(struct walk *w, const struct stored_piece *s))
{
	g_autofree struct rec_interval *chunk = rd_chunk_load(w->r, s.place);

	s.chunk = chunk;
	while (chunk && rd_piece_next(chunk, &s.piece)) {
		const struct rd_chunk_group *container =
			rd_group_find(w->r, RD_CONTAINERS, s.place->source, s.piece.container);

		s.priv = container ? container->joined : NULL;
		if (!s.priv || !s.priv->snapshot.size || !s.priv->thread.watch)
			continue;
		s.past = rd_past_of(w->r, s.priv);
		if (counts(&s))
			step(w, &s);
	}
	if (chunk && !rd_pieces_ended(chunk, &s.piece))
		rd_damaged(w->r, s.place->source, s.place->offset);
}

static void walk_stored(struct walk *w, void (*step)(struct walk *w, const struct stored_piece *s))
{
	const struct rd_chunk_group *group;

	rd_for_each(group, w->r->groups[RD_INTERVALS].list) {
		const struct rd_interval_part *parts = (const void *)group->parts->data;

		for (unsigned int i = 0; i < group->parts->len; i++)
			walk_chunk(w, (struct stored_piece){
				.place = &parts[i].chunk,
				.last_end_ns = parts[group->parts->len - 1].end_ns,
			}, step);
	}
}

static void multiply(GArray *rows, uint64_t times)
{
	for (unsigned int i = 0; i < rows->len; i++) {
		rd_rows_at(rows, i)->calls = 0;
		rd_rows_at(rows, i)->incl_ns *= times;
		rd_rows_at(rows, i)->excl_ns *= times;
	}
}

static void load_rows(struct walk *w, const struct stored_piece *s, GArray *rows)
{
	if (!rd_piece_rows(&s->piece, rows))
		rd_damaged(w->r, s->place->source, s->place->offset);
	if (s->piece.kind == REC_PIECE_SLEEP)
		multiply(rows, s->piece.length_ns);
}

static void survey_piece(struct walk *w, const struct stored_piece *s)
{
	struct rd_past *past = s->past;

	past->open.length_ns = 0;
	if (s->piece.kind != REC_PIECE_OPEN_SLEEP) {
		past->held_ns = MIN(past->held_ns + s->piece.length_ns, RD_MAX_NS);
		past->until_ns = MAX(past->until_ns, s->piece.to_ns);
	} else if (s->last_end_ns > s->piece.from_ns) {
		past->open = (struct rd_piece){
			REC_PIECE_SLEEP, .from_ns = s->piece.from_ns, .to_ns = s->last_end_ns,
			.length_ns = s->last_end_ns - s->piece.from_ns,
		};
		past->open_rates = past->open_rates ?: rd_rows_new();
		load_rows(w, s, past->open_rates);
	}
}

static void add_user(GArray *rows, uint64_t ns)
{
	struct rec_row *user = rd_rows_find(rows, KTAU_EV_USER);

	if (!user)
		user = rd_rows_at(g_array_prepend_vals(rows, &(struct rec_row){}, 1), 0);
	user->incl_ns += ns;
	user->excl_ns += ns;
}

static void sum_piece(struct walk *w, const struct stored_piece *s)
{
	if (!s->past->sum || s->piece.kind == REC_PIECE_OPEN_SLEEP)
		return;
	load_rows(w, s, w->rows);
	rd_rows_add(s->past->sum, w->rows, 1);
	add_user(s->past->sum, s->piece.user_ns);
}

/* Returns whether the pieces differ from the thread's totals, and so have to be added up. */
static bool judge(struct rd_thread_priv *priv)
{
	struct rd_thread *thread = &priv->thread;
	struct rd_past *past = priv->past;
	uint64_t until_ns;

	if (!past)
		return false;
	until_ns = MAX(past->until_ns, thread->start_ns);
	if (past->open.from_ns != until_ns)
		past->open.length_ns = 0;
	past->extends = priv->state == KTAU_THREAD_LIVE && !priv->profile.size && !priv->length_ns &&
			past->held_ns == until_ns - thread->start_ns &&
			until_ns + past->open.length_ns > thread->end_ns;
	if (past->extends) {
		thread->end_ns = until_ns + past->open.length_ns;
		past->whole_end_ns = thread->end_ns;
	}
	if (past->extends || (past->held_ns && past->held_ns < rd_thread_length(priv)))
		past->sum = rd_rows_new();
	return past->sum;
}

static void survey(struct rd_reader *r)
{
	g_autoptr(GArray) rows = rd_rows_new();
	struct walk w = { r, .rows = rows };
	struct rd_thread_priv *priv;
	bool any = false;

	if (r->surveyed)
		return;
	r->surveyed = true;
	walk_stored(&w, survey_piece);
	rd_for_each(priv, r->rec.threads)
		any |= judge(priv);
	if (any)
		walk_stored(&w, sum_piece);
	rd_for_each(priv, r->rec.threads) {
		if (priv->past && priv->past->extends && priv->past->open.length_ns) {
			multiply(priv->past->open_rates, priv->past->open.length_ns);
			rd_rows_add(priv->past->sum, priv->past->open_rates, 1);
		}
	}
}

void rd_extend_threads(struct rd_reader *r)
{
	const struct rd_thread_priv *priv;

	rd_for_each(priv, r->rec.threads) {
		if (priv->snapshot.size && priv->state == KTAU_THREAD_LIVE)
			survey(r);
	}
}

/*
 * A thread's time in entry is known only for the whole run. Pieces get it by how often they entered
 * the kernel, as far as they have the user time for it, and the last ones make up for what is missing.
 */
static uint64_t share_entry(struct rd_past *past, const struct rd_piece *piece)
{
	uint64_t left_ns = past->entry_ns - past->met.entry_ns, due_ns, least_ns, ns;

	past->met.entries = MIN(past->met.entries + piece->entries, past->entries);
	past->met.user_ns = MIN(past->met.user_ns + piece->user_ns, past->user_ns);
	due_ns = rd_minus(rd_share(past->entry_ns, past->met.entries, past->entries), past->met.entry_ns);
	least_ns = rd_minus(left_ns, past->user_ns - past->met.user_ns);
	ns = MIN(MAX(due_ns, least_ns), piece->user_ns);
	past->met.entry_ns += ns;
	return ns;
}

static struct rd_placed place(struct walk *w, struct rd_thread_priv *priv, const struct rd_piece *piece,
			      const struct rec_interval *written_in)
{
	const struct rd_process *process = priv->thread.process;
	struct rd_recording *rec = &w->r->rec;
	struct rd_placed placed = {
		priv, piece, priv->past->entry_ns ? share_entry(priv->past, piece) : 0,
		.from_ns = rd_time(process, piece->from_ns), .to_ns = rd_time(process, piece->to_ns),
	};

	if (written_in) {
		uint64_t middle_ns = written_in->start_ns + (written_in->end_ns - written_in->start_ns) / 2;
		const struct rd_interval *interval;

		placed.first = rd_interval_find(rec, rd_time(process, middle_ns));
		placed.last = placed.first;
		interval = rd_interval_at(w->r->intervals, placed.first);
		if (placed.to_ns - placed.from_ns <=
		    (interval->end_ns - interval->start_ns) / 2 * 3 + SKEW_NS)
			return placed;
	}
	placed.first = rd_interval_find(rec, placed.from_ns);
	placed.last = rd_interval_find(rec, MAX(placed.to_ns, placed.from_ns + 1) - 1);
	return placed;
}

/* The part of @total that lies before @interval. */
static uint64_t share_before(struct rd_reader *r, const struct rd_placed *placed, uint64_t total,
			     unsigned int interval)
{
	uint64_t length_ns = placed->to_ns - placed->from_ns, ns;

	if (interval <= placed->first)
		return 0;
	if (interval > placed->last)
		return total;
	ns = rd_interval_at(r->intervals, interval)->start_ns - placed->from_ns;
	return total == length_ns ? ns : rd_share(total, ns, length_ns);
}

uint64_t rd_placed_share(struct rd_reader *r, const struct rd_placed *placed, uint64_t total,
			 unsigned int first, unsigned int last)
{
	return total ? share_before(r, placed, total, last + 1) - share_before(r, placed, total, first) : 0;
}

static void visit_stored(struct walk *w, const struct stored_piece *s)
{
	struct rd_placed placed;

	if (s->piece.kind == REC_PIECE_OPEN_SLEEP)
		return;
	placed = place(w, s->priv, &s->piece, s->piece.kind == REC_PIECE_GAINS ? s->chunk : NULL);
	if (!w->visit(w->context, &placed))
		return;
	load_rows(w, s, w->rows);
	w->take(w->context, &placed, w->rows);
}

static void load_rest(struct walk *w, const struct rd_thread_priv *priv)
{
	g_autofree struct ktau_thread *c = rd_chunk_load(w->r, &priv->snapshot);

	g_array_set_size(w->rows, 0);
	if (c)
		rd_rows_of_snapshot(w->rows, c);
	if (rd_rows_find(w->rows, KTAU_EV_USER))
		g_array_remove_index(w->rows, 0);
	if (priv->past->sum)
		rd_rows_subtract(w->rows, priv->past->sum, 1);
}

/* Whether @cell may be what the sleep in the wait @open was charged to when it ended. */
static bool follows(const struct rd_cell *cell, const struct rd_cell *open)
{
	return cell->wait && cell->wait->reason == open->wait->reason &&
	       cell->wait->call == open->wait->call && cell->wait->site == open->wait->site &&
	       cell->wait->object == open->wait->object;
}

/* Move the wait of @rates to the likeliest row of @rest. Returns the row of its waker, or NULL. */
static const struct rec_row *find_end(const struct rd_thread_priv *priv, GArray *rates, const GArray *rest)
{
	const struct rd_cell *open = NULL, *cell;
	const struct rec_row *most = NULL;
	struct rec_row *rate = NULL;

	for (unsigned int i = 0; i < rates->len && !(open && open->wait); i++) {
		rate = rd_rows_at(rates, i);
		open = rd_meaning_of(priv, rate->cell);
	}
	for (unsigned int i = 0; open && open->wait && i < rest->len; i++) {
		cell = rd_meaning_of(priv, rd_rows_at(rest, i)->cell);
		if (cell && follows(cell, open) && (!most || rd_rows_at(rest, i)->excl_ns > most->excl_ns))
			most = rd_rows_at(rest, i);
	}
	if (!most)
		return NULL;
	rate->cell = most->cell;
	rd_rows_sort(rates);
	cell = rd_meaning_of(priv, most->cell)->wait->waker;
	for (unsigned int i = 0; i < rest->len; i++) {
		if (rd_meaning_of(priv, rd_rows_at(rest, i)->cell) == cell)
			return rd_rows_at(rest, i);
	}
	return NULL;
}

/* The rest starts with the sleep that the last interval left open. The snapshot tells how it ended. */
static void visit_last_sleep(struct walk *w, struct rd_thread_priv *priv, struct rd_piece *rest)
{
	g_autoptr(GArray) rates = g_array_copy(priv->past->open_rates);
	const struct rec_row *waker = find_end(priv, rates, w->rows);
	struct rd_piece sleep = priv->past->open;
	struct rd_placed placed;

	sleep.length_ns = rd_rows_count_in(rates, w->rows, MIN(sleep.length_ns, rest->to_ns - rest->from_ns));
	sleep.length_ns = MIN(sleep.length_ns, rest->length_ns - rest->user_ns);
	sleep.to_ns = sleep.from_ns + sleep.length_ns;
	if (waker && waker->excl_ns >= sleep.length_ns)
		g_array_append_vals(rates, (&(struct rec_row){ .cell = waker->cell, .excl_ns = 1 }), 1);
	rd_rows_sort(rates);
	multiply(rates, sleep.length_ns);
	rd_rows_subtract(w->rows, rates, 1);
	rest->from_ns = sleep.to_ns;
	rest->length_ns -= sleep.length_ns;
	placed = place(w, priv, &sleep, NULL);
	if (w->visit(w->context, &placed))
		w->take(w->context, &placed, rates);
}

static void visit_rest(struct walk *w, struct rd_thread_priv *priv)
{
	const struct rd_past *past = priv->past;
	const struct rec_row *user = past->sum ? rd_rows_find(past->sum, KTAU_EV_USER) : NULL;
	struct rd_piece rest = {
		.from_ns = MAX(past->until_ns, past->whole_start_ns),
		.to_ns = past->whole_end_ns,
		.length_ns = rd_minus(past->length_ns, past->held_ns),
		.entries = past->entries - past->met.entries,
	};
	struct rd_placed placed;

	if (past->extends) {
		placed = place(w, priv, &past->open, NULL);
		if (past->open.length_ns && w->visit(w->context, &placed))
			w->take(w->context, &placed, past->open_rates);
		return;
	}
	if (!rest.length_ns || (past->held_ns && !past->sum))
		return;
	/* Some interval in between is missing. */
	if (rest.from_ns >= rest.to_ns)
		rest.from_ns = past->whole_start_ns;
	rest.user_ns = MIN(rd_minus(past->user_ns, user ? user->excl_ns : 0), rest.length_ns);
	load_rest(w, priv);
	if (past->open.length_ns && past->open.from_ns == rest.from_ns)
		visit_last_sleep(w, priv, &rest);
	placed = place(w, priv, &rest, NULL);
	if (w->visit(w->context, &placed))
		w->take(w->context, &placed, w->rows);
}

void rd_history_prepare(struct rd_reader *r)
{
	struct rd_thread_priv *priv;

	rd_intervals(&r->rec);
	survey(r);
	rd_for_each(priv, r->rec.threads) {
		if (!rd_past_of(r, priv)->meanings && priv->thread.watch)
			rd_profile_free(rd_profile_load_totals(&r->rec, &priv->thread));
	}
}

void rd_history_walk(struct rd_reader *r, bool (*visit)(void *context, const struct rd_placed *placed),
		     void (*take)(void *context, const struct rd_placed *placed, const GArray *rows),
		     void *context)
{
	g_autoptr(GArray) rows = rd_rows_new();
	struct walk w = { r, visit, take, context, rows };
	struct rd_thread_priv *priv;

	rd_history_prepare(r);
	rd_for_each(priv, r->rec.threads)
		priv->past->met = (typeof(priv->past->met)){};
	walk_stored(&w, visit_stored);
	rd_for_each(priv, r->rec.threads) {
		if (priv->thread.watch)
			visit_rest(&w, priv);
	}
}
