// SPDX-License-Identifier: MIT
/* Follows each figure of a comparison through the intervals, to find its noise. */
#include "analysis/noise.h"
#include "internal.h"

/* Of one program, or of all. */
struct tracks {
	struct noise_series whole;
	GHashTable *events;	/* the key of a name -> struct noise_series */
};

struct tracker {
	struct differ *differ;
	int side;
	struct noise_slots slots[2];
	GHashTable *keys;	/* a string of either run -> its diff_key() */
	GHashTable *programs;	/* a key -> struct tracks */
	struct tracks *all;
	struct noise_series figures[DIFF_FIGURES];
	struct noise_series kinds[FINDING_NR_KINDS];
};

static struct tracks *tracks_new(void)
{
	struct tracks *tracks = g_new0(struct tracks, 1);

	tracks->events = g_hash_table_new_full(NULL, NULL, NULL, g_free);
	return tracks;
}

static void tracks_free(void *tracks)
{
	g_hash_table_unref(((struct tracks *)tracks)->events);
	g_free(tracks);
}

static void *key_of(const struct tracker *t, const char *name)
{
	void *key = g_hash_table_lookup(t->keys, name);

	if (!key) {
		key = (void *)diff_key(t->differ, name, false);
		g_hash_table_insert(t->keys, (void *)name, key);
	}
	return key;
}

static struct tracks *program_tracks(const struct tracker *t, const char *program)
{
	void *key = t->differ->pair_programs ? NULL : key_of(t, program);
	struct tracks *tracks = g_hash_table_lookup(t->programs, key);

	if (!tracks) {
		tracks = tracks_new();
		g_hash_table_insert(t->programs, key, tracks);
	}
	return tracks;
}

static struct noise_series *event_series(const struct tracker *t, struct tracks *tracks, const char *event)
{
	void *key = key_of(t, event);
	struct noise_series *series = g_hash_table_lookup(tracks->events, key);

	if (!series) {
		series = g_new0(struct noise_series, 1);
		g_hash_table_insert(tracks->events, key, series);
	}
	return series;
}

static void add_gain(void *context, const struct rd_gain *gain)
{
	struct tracker *t = context;
	struct tracks *program = program_tracks(t, gain->thread->process->program);
	unsigned int slot = noise_slot_of(&t->slots[t->side], gain->interval);
	double figures[DIFF_FIGURES] = {};

	for (const struct rd_row *row = gain->rows; row < gain->rows + gain->count; row++) {
		enum finding_kind kind = finding_family_of(row->cell);

		diff_weigh_row(t->differ, row, figures);
		if (kind < FINDING_NR_KINDS)
			t->kinds[kind].ns[t->side][slot] += row->excl_ns;
		if (!(RD_KIND(row->cell->kind) & RD_EVENTS))
			continue;
		program->whole.ns[t->side][slot] += row->excl_ns;
		event_series(t, program, row->cell->name)->ns[t->side][slot] += row->excl_ns;
		event_series(t, t->all, row->cell->name)->ns[t->side][slot] += row->excl_ns;
	}
	for (int figure = 0; figure < DIFF_FIGURES; figure++)
		t->figures[figure].ns[t->side][slot] += figures[figure];
}

static double noise_of(const struct tracker *t, const struct noise_series *series)
{
	if (!t->differ->diff->noise_known)
		return NAN;
	return t->differ->diff->by_rate ? noise_of_rates(t->slots, series) : noise_of_totals(t->slots, series);
}

/* Regions are not kept by interval. Each gets its part of the variance of what all threads had. */
static double noise_of_row(const struct tracker *t, const struct diff_row *row)
{
	const struct noise_series *series;
	double all_ns = 1;

	if (!t->differ->diff->noise_known)
		return NAN;
	if (row->root) {
		struct tracks *program = program_tracks(t, row->name);

		series = row->event ? event_series(t, program, row->event) : &program->whole;
	} else {
		series = row->event ? event_series(t, t->all, row->event) : &t->figures[DIFF_BUSY];
	}
	for (unsigned int slot = 0; slot < NOISE_SLOTS; slot++)
		all_ns += series->ns[0][slot] + series->ns[1][slot];
	return noise_of(t, series) * sqrt(CLAMP((1.0 + row->change.ns[0] + row->change.ns[1]) / all_ns, 0, 1));
}

void diff_find_noise(struct differ *d)
{
	g_autoptr(GHashTable) programs = g_hash_table_new_full(NULL, NULL, NULL, tracks_free);
	g_autoptr(GHashTable) keys = g_hash_table_new(NULL, NULL);
	struct tracker t = { .differ = d, .keys = keys, .programs = programs, .all = tracks_new() };
	struct change *elapsed = &d->diff->figures[DIFF_ELAPSED];
	struct diff_row *row;

	noise_slots_init(&t.slots[0], d->recs[0]);
	noise_slots_init(&t.slots[1], d->recs[1]);
	d->diff->noise_known = d->diff->by_event && noise_is_known(t.slots);
	for (; d->diff->noise_known && t.side < 2; t.side++)
		rd_intervals_visit(d->recs[t.side], d->recs[t.side]->threads, 0, add_gain, &t);

	for (int figure = 0; figure < DIFF_FIGURES; figure++)
		d->diff->figures[figure].noise = noise_of(&t, &t.figures[figure]);
	/* A run has only one length, so its intervals say nothing of that. */
	elapsed->noise = d->diff->noise_known ? NOISE_FLOOR * MAX(elapsed->ns[0], elapsed->ns[1]) : NAN;
	for (int kind = 0; kind < FINDING_NR_KINDS; kind++)
		d->basis.noise[kind] = noise_of(&t, &t.kinds[finding_family(kind)]);
	rd_for_each(row, d->diff->regions)
		row->change.noise = noise_of_row(&t, row);
	rd_for_each(row, d->diff->events)
		row->change.noise = noise_of_row(&t, row);
	tracks_free(t.all);
}
