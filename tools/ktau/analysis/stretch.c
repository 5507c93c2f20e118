// SPDX-License-Identifier: MIT
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "stretch.h"

const char stretch_no_regions[] =
	"Regions, values and I/O by file are not kept by interval, so all time counts as the program's.";

int64_t boundary_offset_ns(struct rd_recording *rec, unsigned int boundary)
{
	const GArray *all = rd_intervals(rec);
	uint64_t ns = boundary < all->len ? rd_interval_at(all, boundary)->start_ns :
					    rd_interval_at(all, all->len - 1)->end_ns;

	return MIN(rd_minus(ns, rd_interval_at(all, 0)->start_ns), STRETCH_MAX_NS);
}

int64_t boundary_unix_ns(struct rd_recording *rec, unsigned int boundary)
{
	unsigned int interval = MIN(boundary, rd_intervals(rec)->len - 1);
	__int128 ns = rd_interval_at(rd_intervals(rec), interval)->unix_ns;

	ns += boundary_offset_ns(rec, boundary) - boundary_offset_ns(rec, interval);
	return CLAMP(ns, 0, 2 * STRETCH_MAX_NS);
}

unsigned int boundary_before(struct rd_recording *rec, int64_t offset_ns)
{
	return rd_interval_find(rec, rd_interval_at(rd_intervals(rec), 0)->start_ns + MAX(offset_ns, 0));
}

int boundary_near(struct rd_recording *rec, int64_t offset_ns, int64_t slack_ns)
{
	unsigned int before = boundary_before(rec, offset_ns);
	int64_t back_ns = llabs(offset_ns - boundary_offset_ns(rec, before));
	int64_t on_ns = llabs(boundary_offset_ns(rec, before + 1) - offset_ns);

	return MIN(back_ns, on_ns) > slack_ns ? -1 : (int)before + (on_ns < back_ns);
}

static int64_t rounded(int64_t ns, int64_t unit_ns)
{
	return (ns + unit_ns / 2) / unit_ns * unit_ns;
}

char *stretch_clock_text(int64_t unix_ns, const char *format)
{
	g_autoptr(GDateTime) time = g_date_time_new_from_unix_local(unix_ns / SECOND_NS);

	return g_date_time_format(time, format);
}

char *stretch_length_text(int64_t ns)
{
	static const struct {
		int64_t ms;
		char letter;
	} units[] = { { 86400000, 'd' }, { 3600000, 'h' }, { 60000, 'm' } };
	int64_t ms = rounded(ns, MILLISECOND_NS) / MILLISECOND_NS;
	GString *text = g_string_new(NULL);

	for (size_t i = 0; i < G_N_ELEMENTS(units); ms %= units[i++].ms) {
		if (ms >= units[i].ms)
			g_string_append_printf(text, "%" PRId64 "%c", ms / units[i].ms, units[i].letter);
	}
	if (ms % 1000)
		g_string_append_printf(text, "%d.%03ds", (int)ms / 1000, (int)ms % 1000);
	else if (ms || !text->len)
		g_string_append_printf(text, "%ds", (int)ms / 1000);
	return g_string_free(text, FALSE);
}

/* A time of day in whole seconds means an end of the recording if it can, and else what is nearest. */
static int64_t shown_unix_ns(struct rd_recording *rec, unsigned int boundary)
{
	unsigned int end = rd_intervals(rec)->len;
	int64_t ns = boundary_unix_ns(rec, boundary), whole_ns = rounded(ns, SECOND_NS);
	int64_t offset_ns = boundary_offset_ns(rec, boundary) + whole_ns - ns;
	bool inside = offset_ns > SECOND_NS / 2 && offset_ns < boundary_offset_ns(rec, end) - SECOND_NS / 2;

	if (!boundary || boundary == end ||
	    (inside && boundary_near(rec, offset_ns, SECOND_NS / 2) == (int)boundary))
		return whole_ns;
	/* The odd nanosecond makes even a whole second show its milliseconds. */
	return rounded(ns, MILLISECOND_NS) + 1;
}

char *boundary_time_text(struct rd_recording *rec, unsigned int boundary, bool with_date)
{
	int64_t ns = shown_unix_ns(rec, boundary);
	g_autofree char *whole = stretch_clock_text(ns, with_date ? "%F %T" : "%T");

	if (ns % SECOND_NS)
		return g_strdup_printf("%s.%03d", whole, (int)(ns % SECOND_NS / MILLISECOND_NS));
	return g_steal_pointer(&whole);
}

char *boundary_offset_text(struct rd_recording *rec, unsigned int boundary)
{
	int64_t ns = boundary_offset_ns(rec, boundary), whole_ns = rounded(ns, SECOND_NS);
	bool enough = boundary_near(rec, whole_ns, SECOND_NS / 2) == (int)boundary;

	return stretch_length_text(enough ? whole_ns : ns);
}

char *stretch_times_text(struct rd_recording *rec, struct rd_stretch stretch)
{
	unsigned int end = stretch.first + stretch.count;
	int64_t from_ns = shown_unix_ns(rec, stretch.first), to_ns = shown_unix_ns(rec, end);
	g_autofree char *from_day = stretch_clock_text(from_ns, "%F");
	g_autofree char *to_day = stretch_clock_text(to_ns, "%F");
	g_autofree char *from_zone = stretch_clock_text(from_ns, " %Z");
	g_autofree char *to_zone = stretch_clock_text(to_ns, " %Z");
	g_autofree char *from = boundary_time_text(rec, stretch.first, true);
	g_autofree char *to = boundary_time_text(rec, end, strcmp(from_day, to_day));

	return g_strconcat(from, strcmp(from_zone, to_zone) ? from_zone : "", " to ", to, to_zone, NULL);
}

char *stretch_chosen_text(struct rd_recording *rec)
{
	struct rd_stretch chosen = rd_chosen(rec);
	g_autofree char *times = stretch_times_text(rec, chosen);
	g_autofree char *from = boundary_offset_text(rec, chosen.first);
	g_autofree char *to = boundary_offset_text(rec, chosen.first + chosen.count);
	g_autofree char *all = boundary_offset_text(rec, rd_intervals(rec)->len);

	if (!rec->partial)
		return g_strdup_printf("%s, the whole run", times);
	return g_strdup_printf("%s, %s to %s of the run's %s", times, from, to, all);
}

bool stretch_lacks_regions(const struct rd_recording *rec)
{
	const struct rd_process *process;

	rd_for_each(process, rec->processes) {
		if (process->nr_regions || process->nr_quantities)
			return rec->partial;
	}
	return false;
}

char *stretch_why_wider(struct rd_recording *rec, const struct stretch_fit *fit)
{
	g_autofree char *length = NULL;

	if (!fit->wider)
		return NULL;
	if (rd_intervals(rec)->len == 1)
		return g_strdup("That is wider than asked: the recording has only one interval.");
	length = stretch_length_text(rounded(fit->cut_ns, fit->cut_ns < 0.95 * SECOND_NS ?
							  MILLISECOND_NS : SECOND_NS));
	return g_strdup_printf(fit->merged ?
			       "That is wider than asked: to stay within --keep, old intervals were merged into one of %s." :
			       "That is wider than asked: an interval of %s cannot be split.", length);
}

GPtrArray *stretch_threads(const struct rd_recording *rec)
{
	GPtrArray *threads = g_ptr_array_new();
	struct rd_thread *thread;

	rd_for_each(thread, rec->threads) {
		if (!thread->absent)
			g_ptr_array_add(threads, thread);
	}
	return threads;
}
