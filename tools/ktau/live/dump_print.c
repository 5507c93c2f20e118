// SPDX-License-Identifier: MIT
#include <inttypes.h>

#include "format/losses.h"
#include "live.h"
#include "util/text.h"

static void print_position(const struct dump_entry *entry)
{
	for (uint32_t level = 0; level < inspect_depth(entry->thread); level++) {
		struct ktau_frame_row frame = inspect_frame(entry->thread, level);
		g_autofree char *name = text_safe(entry->events->names[frame.cell]);

		printf("  %-7s%s for %s\n", level ? "     >" : "now in", name,
		       text_duration(entry->thread->end_ns - frame.start_ns).s);
	}
}

static void print_entry(const struct dump_entry *entry, bool other_watch)
{
	g_autoptr(GArray) rows = g_array_new(FALSE, FALSE, sizeof(struct ktau_event_row));
	const struct ktau_thread *thread = entry->thread;
	uint64_t measured_ns = thread->end_ns - thread->start_ns;
	g_autofree char *comm = text_safe(thread->comm);

	printf("%s: pid %u, thread %u, measured for %s%s\n", comm, thread->pid, thread->tid,
	       text_duration(measured_ns).s, other_watch ? " by another watch" : "");
	print_position(entry);
	for (uint32_t i = 0; i < thread->events.count; i++) {
		const struct ktau_event_row *row = rd_row_at(thread, &thread->events, i);

		if (!inspect_is_sum(row->cell))
			g_array_append_vals(rows, row, 1);
	}
	g_array_sort(rows, inspect_by_time);
	inspect_print_events(rows, rows->len, entry->events, measured_ns);
}

static const struct dump_entry *entry_at(const struct dump *dump, unsigned int index)
{
	return &g_array_index(dump->entries, struct dump_entry, index);
}

/* Threads outside the caller's pid namespace all have the id 0. */
static bool is_other_watch(const struct dump *dump, unsigned int index)
{
	uint32_t tid = entry_at(dump, index)->thread->tid;

	return index && tid && tid == entry_at(dump, index - 1)->thread->tid;
}

void dump_print_text(const struct dump *dump)
{
	if (!dump->entries->len)
		puts("No process that you may read is being measured.");
	for (unsigned int i = 0; i < dump->entries->len; i++) {
		if (i)
			putchar('\n');
		print_entry(entry_at(dump, i), is_other_watch(dump, i));
	}
	inspect_print_lost(dump->lost);
}

void dump_put_lost(struct json_writer *w, const uint64_t *lost)
{
	json_put_open(w, "lost", '{');
	for (unsigned int cause = 0; cause < KTAU_LOST_MAX; cause++) {
		if (lost[cause])
			json_put_number(w, ktau_loss_name(cause), lost[cause]);
	}
	json_put_close(w, '}');
}

void dump_put_position(struct json_writer *w, const struct dump_entry *entry)
{
	json_put_open(w, "now", '[');
	for (uint32_t level = 0; level < inspect_depth(entry->thread); level++) {
		struct ktau_frame_row frame = inspect_frame(entry->thread, level);

		json_put_open(w, NULL, '{');
		json_put_string(w, "event", entry->events->names[frame.cell]);
		json_put_number(w, "for_ns", entry->thread->end_ns - frame.start_ns);
		json_put_close(w, '}');
	}
	json_put_close(w, ']');
}

static void put_readings(struct json_writer *w, const struct dump_entry *entry, bool sums)
{
	const struct ktau_thread *thread = entry->thread;

	json_put_open(w, sums ? "sums" : "events", '{');
	for (uint32_t i = 0; i < thread->events.count; i++) {
		const struct ktau_event_row *row = rd_row_at(thread, &thread->events, i);

		if (inspect_is_sum(row->cell) == sums)
			json_put_reading(w, entry->events->names[row->cell], row->calls,
					 row->incl_ns, row->excl_ns);
	}
	json_put_close(w, '}');
}

static void put_counters(struct json_writer *w, const struct dump_entry *entry)
{
	json_put_number(w, "watch", entry->thread->watch);
	json_put_number(w, "measured_ns", entry->thread->end_ns - entry->thread->start_ns);
	dump_put_position(w, entry);
	put_readings(w, entry, false);
	put_readings(w, entry, true);
}

/* Write the thread whose main entry is at @index. Returns the index of the next thread's. */
static unsigned int put_thread(struct json_writer *w, const struct dump *dump, unsigned int index,
			       unsigned int id)
{
	const struct dump_entry *entry = entry_at(dump, index);

	json_put_open(w, NULL, '{');
	json_put_number(w, "id", id);
	json_put_string(w, "host", g_get_host_name());
	json_put_null(w, "rank");
	json_put_number(w, "pid", entry->thread->pid);
	json_put_number(w, "tid", entry->thread->tid);
	json_put_string(w, "comm", entry->thread->comm);
	put_counters(w, entry);
	json_put_open(w, "other_watches", '[');
	for (index++; index < dump->entries->len && is_other_watch(dump, index); index++) {
		json_put_open(w, NULL, '{');
		put_counters(w, entry_at(dump, index));
		json_put_close(w, '}');
	}
	json_put_close(w, ']');
	json_put_close(w, '}');
	return index;
}

void dump_print_json(const struct dump *dump)
{
	struct json_writer *w = json_begin(stdout);

	/* The threads have not ended. */
	json_put_boolean(w, "complete", false);
	dump_put_lost(w, dump->lost);
	json_put_open(w, "threads", '[');
	for (unsigned int index = 0, id = 0; index < dump->entries->len; id++)
		index = put_thread(w, dump, index, id);
	json_put_close(w, ']');
	json_end(w);
}
