// SPDX-License-Identifier: MIT
#include <inttypes.h>

#include "dump.h"
#include "format/losses.h"
#include "util/json_out.h"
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

static void print_entry(const struct dump_entry *entry, bool further)
{
	g_autoptr(GArray) rows = g_array_new(FALSE, FALSE, sizeof(struct ktau_event_row));
	const struct ktau_thread *thread = entry->thread;
	uint64_t measured_ns = thread->end_ns - thread->start_ns;
	g_autofree char *comm = text_safe(thread->comm);

	printf("%s: pid %u, thread %u, measured for %s%s\n", comm, thread->pid, thread->tid,
	       text_duration(measured_ns).s, further ? " by another watch" : "");
	print_position(entry);
	for (uint32_t i = 0; i < thread->events.count; i++) {
		const struct ktau_event_row *row = inspect_row(thread, &thread->events, i);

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
static bool is_further(const struct dump *dump, unsigned int index)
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
		print_entry(entry_at(dump, i), is_further(dump, i));
	}
	inspect_print_lost(dump->lost);
}

struct json_object *dump_json_lost(const uint64_t *lost)
{
	struct json_object *object = json_object_new_object();

	for (unsigned int cause = 0; cause < KTAU_LOST_MAX; cause++) {
		if (lost[cause])
			json_out_add_number(object, ktau_loss_name(cause), lost[cause]);
	}
	return object;
}

static struct json_object *json_position(const struct dump_entry *entry)
{
	struct json_object *frames = json_object_new_array();

	for (uint32_t level = 0; level < inspect_depth(entry->thread); level++) {
		struct ktau_frame_row frame = inspect_frame(entry->thread, level);
		struct json_object *object = json_object_new_object();

		json_out_add_string(object, "event", entry->events->names[frame.cell]);
		json_out_add_number(object, "for_ns", entry->thread->end_ns - frame.start_ns);
		json_object_array_add(frames, object);
	}
	return frames;
}

static struct json_object *add_counters(struct json_object *object, const struct dump_entry *entry)
{
	struct json_object *events = json_object_new_object(), *sums = json_object_new_object();
	const struct ktau_thread *thread = entry->thread;

	for (uint32_t i = 0; i < thread->events.count; i++) {
		const struct ktau_event_row *row = inspect_row(thread, &thread->events, i);

		json_out_add(inspect_is_sum(row->cell) ? sums : events, entry->events->names[row->cell],
			     json_out_reading(row->calls, row->incl_ns, row->excl_ns));
	}
	json_out_add_number(object, "watch", thread->watch);
	json_out_add_number(object, "measured_ns", thread->end_ns - thread->start_ns);
	json_out_add(object, "now", json_position(entry));
	json_out_add(object, "events", events);
	json_out_add(object, "sums", sums);
	return object;
}

static struct json_object *json_thread(const struct dump_entry *entry, size_t id)
{
	struct json_object *object = json_object_new_object();

	json_out_add_number(object, "id", id);
	json_out_add_string(object, "host", g_get_host_name());
	json_out_add(object, "rank", NULL);
	json_out_add_number(object, "pid", entry->thread->pid);
	json_out_add_number(object, "tid", entry->thread->tid);
	json_out_add_string(object, "comm", entry->thread->comm);
	return add_counters(object, entry);
}

void dump_print_json(const struct dump *dump)
{
	struct json_object *root = json_object_new_object(), *threads = json_object_new_array();
	struct json_object *others = NULL, *thread;

	for (unsigned int i = 0; i < dump->entries->len; i++) {
		if (is_further(dump, i)) {
			json_object_array_add(others,
					      add_counters(json_object_new_object(), entry_at(dump, i)));
			continue;
		}
		thread = json_thread(entry_at(dump, i), json_object_array_length(threads));
		others = json_object_new_array();
		json_out_add(thread, "other_watches", others);
		json_object_array_add(threads, thread);
	}
	json_out_add_number(root, "version", JSON_OUT_VERSION);
	/* The threads have not ended. */
	json_out_add(root, "complete", json_object_new_boolean(false));
	json_out_add(root, "lost", dump_json_lost(dump->lost));
	json_out_add(root, "threads", threads);
	json_out_print(stdout, root);
	putchar('\n');
}
