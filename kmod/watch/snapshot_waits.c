// SPDX-License-Identifier: GPL-2.0
/* The tables that KTAU_WATCH_WAITS adds to a snapshot. */

#include "writer.h"

u32 ktau_waits_max_bytes(void)
{
	return KTAU_WAITS * sizeof(struct ktau_wait_row) + KTAU_STALLS * sizeof(struct ktau_stall) +
	       sizeof_field(struct ktau_slowest, parts) +
	       KTAU_HISTOGRAMS * (sizeof(struct ktau_latency_row) +
				  KTAU_NR_BUCKETS * sizeof(struct ktau_bucket)) +
	       KTAU_MAX_ARGUMENT_BYTES + (KTAU_PLACES + 1) * (KTAU_OBJECT_BYTES + KTAU_SITE_BYTES);
}

static u32 ktau_text_bytes(const char *text)
{
	return text && *text ? strlen(text) + 1 : 0;
}

/* The strings are the empty one, the cgroup's path, and then each place's site and object. */
static void ktau_write_waits(struct ktau_writer *out, const struct ktau_account *a, u32 string)
{
	const struct ktau_layout *layout = &a->plan->layout;
	const struct ktau_waits *w = a->waits;
	u32 i, link;

	for (i = 0; i < w->nr_places; i++) {
		const struct ktau_place *place = &w->places[i];
		u32 site_bytes = ktau_text_bytes(ktau_site_name(place->key.site));
		struct ktau_wait_row row = {
			.place = i,
			.reason = place->key.reason,
			.call = place->key.call ?: KTAU_CELL_NONE,
			.site = site_bytes ? string : 0,
			.object = ktau_text_bytes(place->name) ? string + site_bytes : 0,
			.address = place->key.flags & KTAU_WAIT_FUTEX ? place->key.object : 0,
		};

		string += site_bytes + ktau_text_bytes(place->name);
		for (link = place->waits; link; link = w->list[link - 1].next) {
			row.cell = layout->first_wait + link - 1;
			row.flags = place->key.flags | (link == w->unfinished ? KTAU_WAIT_OPEN : 0);
			row.waker = layout->nr_events + w->list[link - 1].waker;
			row.calls = a->shared->cells[row.cell].calls;
			row.excl_ns = a->shared->cells[row.cell].excl_ns;
			row.max_ns = w->list[link - 1].max_ns;
			ktau_writer_row(out, &row);
		}
	}
}

static void ktau_write_text(struct ktau_writer *out, const char *text)
{
	ktau_writer_rows(out, text, ktau_text_bytes(text));
}

static void ktau_write_strings(struct ktau_writer *out, const struct ktau_view *view)
{
	const struct ktau_waits *w = view->account->waits;
	u32 i;

	ktau_writer_row(out, "");
	ktau_write_text(out, view->cover->cgroup);
	for (i = 0; i < w->nr_places; i++) {
		ktau_write_text(out, ktau_site_name(w->places[i].key.site));
		ktau_write_text(out, w->places[i].name);
	}
}

/* The parts of the slow calls come first. */
static void ktau_write_stalls(struct ktau_writer *out, struct ktau_thread *head,
			      const struct ktau_account *a)
{
	const struct ktau_slowest *slowest = &a->profile.slowest;
	const struct ktau_stalls *s = &a->waits->stalls;
	u32 i, first;

	ktau_writer_table(out, &head->parts, sizeof(struct ktau_part));
	for (i = 0; i < slowest->count; i++)
		ktau_writer_rows(out, slowest->parts[i], slowest->rows[i].nr_parts);
	first = head->parts.count;
	for (i = 0; i < s->count; i++)
		ktau_writer_rows(out, s->longest[i].parts, s->longest[i].row.nr_parts);

	ktau_writer_table(out, &head->stalls, sizeof(struct ktau_stall_row));
	for (i = 0; i < s->count; i++) {
		struct ktau_stall_row row = s->longest[i].row;

		row.first_part = first;
		first += row.nr_parts;
		ktau_writer_row(out, &row);
	}
}

/* Most counts are 0, and every thread's end comes here, so they are passed over eight at a time. */
static void ktau_write_buckets(struct ktau_writer *out, const struct ktau_histogram *h)
{
	const u32 *c = h->counts;
	u32 first, i;

	BUILD_BUG_ON(KTAU_NR_BUCKETS % 8);
	for (first = 0; first < KTAU_NR_BUCKETS; first += 8, c += 8) {
		/* A living thread may add to them. What is missed now is in the next snapshot. */
		if (!data_race(c[0] | c[1] | c[2] | c[3] | c[4] | c[5] | c[6] | c[7]))
			continue;
		for (i = 0; i < 8; i++) {
			/* Likewise. */
			struct ktau_bucket bucket = { first + i, data_race(READ_ONCE(c[i])) };

			if (bucket.count)
				ktau_writer_row(out, &bucket);
		}
	}
}

/* A living thread's histograms are read as they change, so each row is written after its buckets. */
static void ktau_write_latencies(struct ktau_writer *out, struct ktau_thread *head,
				 const struct ktau_account *a)
{
	struct ktau_latency_row *row = out->buf ? out->buf + out->size : NULL;
	u32 cell;

	ktau_writer_table(out, &head->latencies, sizeof(*row));
	head->latencies.count = a->waits->nr_histograms;
	out->size += a->waits->nr_histograms * sizeof(*row);

	ktau_writer_table(out, &head->buckets, sizeof(struct ktau_bucket));
	for (cell = KTAU_EV_FIRST_SYSCALL; cell < a->plan->first_extra; cell++) {
		const struct ktau_histogram *h = a->waits->histograms[cell];
		u32 first = head->buckets.count;

		if (h)
			ktau_write_buckets(out, h);
		if (!h || !row)
			continue;
		*row = (struct ktau_latency_row){ cell, first, head->buckets.count - first };
		/* The thread may be storing a new maximum. */
		row++->max_ns = data_race(READ_ONCE(h->max_ns));
	}
}

void ktau_write_wait_tables(struct ktau_writer *out, struct ktau_thread *head,
			    const struct ktau_view *view)
{
	const struct ktau_arguments *arguments = view->identity.arguments;
	const struct ktau_account *a = view->account;

	head->ppid = view->identity.program.ppid;
	head->cgroup = !!ktau_text_bytes(view->cover->cgroup);
	ktau_writer_table(out, &head->waits, sizeof(struct ktau_wait_row));
	ktau_write_waits(out, a, 1 + ktau_text_bytes(view->cover->cgroup));
	ktau_write_stalls(out, head, a);
	if (!view->without_latencies)
		ktau_write_latencies(out, head, a);
	ktau_writer_table(out, &head->arguments, 1);
	if (arguments)
		ktau_writer_rows(out, arguments->text, arguments->bytes);
	ktau_writer_table(out, &head->strings, 1);
	ktau_write_strings(out, view);
	ktau_writer_align(out);
}
