// SPDX-License-Identifier: MIT
#include <stdio.h>
#include <string.h>

#include "live.h"
#include "reader/usage.h"
#include "util/shorten.h"
#include "util/text.h"

#define OTHER_LINES	9	/* headings, blank lines, notes and the cursor's */
#define NAME_COLUMNS	15

/* The columns, which add up to the time measured. */
enum share { USER, KERNEL, IRQ, WAITING, BLOCKED, SHARES };

struct row {
	const struct ktau_thread *thread;
	uint64_t measured_ns;
	uint64_t ns[SHARES];
};

static enum share share_of(const struct top_view *view, uint32_t cell)
{
	switch (cell) {
	case KTAU_EV_USER:
		return USER;
	case KTAU_EV_BLOCKED:
		return BLOCKED;
	case KTAU_EV_RUNNABLE:
	case KTAU_EV_PREEMPTED:
		return WAITING;
	case KTAU_EV_IRQ:
	case KTAU_EV_SOFTIRQ:
		return IRQ;
	default:
		return strcmp(view->events->names[cell], "throttled") ? KERNEL : WAITING;
	}
}

void top_view_init(struct top_view *view, const struct ktau_eventlist *events)
{
	*view = (struct top_view){
		.events = events,
		.threads = g_array_new(FALSE, FALSE, sizeof(struct row)),
		.totals = g_new0(struct ktau_event_row, events->nr_events),
	};
}

void top_view_clear(struct top_view *view)
{
	g_array_unref(view->threads);
	g_free(view->totals);
}

/* With @sign -1 this subtracts, modulo 2^64. */
static void add_events(struct top_view *view, struct row *row, const struct ktau_thread *thread,
		       int64_t sign)
{
	for (uint32_t i = 0; i < thread->events.count; i++) {
		const struct ktau_event_row *event = rd_row_at(thread, &thread->events, i);
		struct ktau_event_row *total = &view->totals[event->cell];

		if (inspect_is_sum(event->cell))
			continue;
		total->calls += sign * event->calls;
		total->incl_ns += sign * event->incl_ns;
		total->excl_ns += sign * event->excl_ns;
		row->ns[share_of(view, event->cell)] += sign * event->excl_ns;
	}
}

void top_view_add(struct top_view *view, const struct ktau_thread *before,
		  const struct ktau_thread *now)
{
	struct row row = {
		.thread = now, .measured_ns = now->end_ns - (before ? before->end_ns : now->start_ns),
	};

	add_events(view, &row, now, 1);
	if (before)
		add_events(view, &row, before, -1);
	view->thread_ns += row.measured_ns;
	view->nr_execs += now->state == KTAU_THREAD_EXECED;
	view->nr_ended += now->state != KTAU_THREAD_LIVE && now->state != KTAU_THREAD_EXECED;
	g_array_append_val(view->threads, row);
}

/* Threads that ran, or waited for a CPU, come first. */
static int by_activity(const void *a, const void *b)
{
	const struct row *x = a, *y = b;
	uint64_t x_ns = x->measured_ns - x->ns[BLOCKED], y_ns = y->measured_ns - y->ns[BLOCKED];

	return rd_descending(x_ns, y_ns) ?: rd_ascending(x->thread->tid, y->thread->tid);
}

static char *position(const struct ktau_thread *thread, const char *event)
{
	g_autofree char *name = text_fit(event, NAME_COLUMNS);

	if (thread->state != KTAU_THREAD_LIVE)
		return g_strdup(thread->state == KTAU_THREAD_EXECED ? "(exec)" : "(ended)");
	return g_strdup_printf("%s %7s", name,
			       text_duration(thread->end_ns - inspect_frame(thread, 0).start_ns).s);
}

static void print_thread(const struct row *row, const char *name, const char *event,
			 uint64_t interval_ns)
{
	g_autofree char *comm = text_fit(name, NAME_COLUMNS);
	g_autofree char *now = position(row->thread, event);
	/* A thread that was there for part of the interval fills only that part. */
	uint64_t whole_ns = MAX(row->measured_ns, interval_ns);

	printf("%7u %s", row->thread->tid, comm);
	for (int share = 0; share < SHARES; share++)
		printf(" %5.1f", 100.0 * row->ns[share] / whole_ns);
	printf("  %s\n", now);
}

static void print_threads(const struct top_view *view, unsigned int count, uint64_t interval_ns)
{
	g_autofree struct short_name *comms = g_new0(struct short_name, count);
	g_autofree struct short_name *events = g_new0(struct short_name, count);

	for (unsigned int i = 0; i < count; i++) {
		const struct ktau_thread *thread = g_array_index(view->threads, struct row, i).thread;
		/* The outermost open event says most: the system call, and not the wait in it. */
		const char *event = view->events->names[inspect_frame(thread, 0).cell];

		comms[i] = (struct short_name){ thread->comm, NAME_COLUMNS, NULL };
		events[i] = (struct short_name){ event, NAME_COLUMNS, NULL };
	}
	shorten_apart(comms, count);
	shorten_apart(events, count);
	for (unsigned int i = 0; i < count; i++) {
		print_thread(&g_array_index(view->threads, struct row, i), comms[i].text, events[i].text,
			     interval_ns);
		g_free(comms[i].text);
		g_free(events[i].text);
	}
}

static void print_totals(const struct top_view *view, unsigned int limit)
{
	g_autoptr(GArray) rows = g_array_new(FALSE, FALSE, sizeof(struct ktau_event_row));

	for (uint32_t cell = 0; cell < view->events->nr_events; cell++) {
		struct ktau_event_row row = view->totals[cell];

		row.cell = cell;
		if (row.calls || row.incl_ns)
			g_array_append_val(rows, row);
	}
	g_array_sort(rows, inspect_by_time);
	inspect_print_events(rows, limit, view->events, view->thread_ns);
}

void top_view_print(struct top_view *view, uint64_t interval_ns, const uint64_t *lost,
		    unsigned int lines)
{
	unsigned int room = lines ? MAX(lines, OTHER_LINES + 2) - OTHER_LINES : UINT_MAX;
	unsigned int shown = MIN(view->threads->len, room - room / 3 - 1);

	g_array_sort(view->threads, by_activity);
	printf("%u threads in the last %s, of which %u ended. Percent of that time:\n\n",
	       view->threads->len - view->nr_execs, text_duration(interval_ns).s, view->nr_ended);
	printf("%7s %-15s %5s %5s %5s %5s %5s  %-15s %7s\n", "thread", "name", "user", "kern",
	       "irq", "wait", "sleep", "now in", "for");
	print_threads(view, shown, interval_ns);
	if (shown < view->threads->len)
		printf("%7s and %u more\n", "", view->threads->len - shown);
	putchar('\n');
	print_totals(view, room - shown);
	inspect_print_lost(lost);
}

static void put_thread(struct json_writer *w, const struct top_view *view, const struct row *row)
{
	static const char *const keys[SHARES] = { "user_ns", "kernel_ns", "irq_ns", "wait_ns", "sleep_ns" };
	const struct dump_entry entry = { (struct ktau_thread *)row->thread, view->events };
	const struct ktau_thread *thread = row->thread;

	json_put_open(w, NULL, '{');
	json_put_number(w, "pid", thread->pid);
	json_put_number(w, "tid", thread->tid);
	json_put_string(w, "comm", thread->comm);
	json_put_string(w, "program", thread->program);
	json_put_string(w, "state", thread->state == KTAU_THREAD_LIVE ? "live" :
				    thread->state == KTAU_THREAD_EXECED ? "exec" : "ended");
	json_put_number(w, "measured_ns", row->measured_ns);
	for (int share = 0; share < SHARES; share++)
		json_put_number(w, keys[share], row->ns[share]);
	if (thread->state == KTAU_THREAD_LIVE)
		dump_put_position(w, &entry);
	else
		json_put_null(w, "now");
	json_put_close(w, '}');
}

void top_view_print_json(struct top_view *view, uint64_t interval_ns, const uint64_t *lost)
{
	g_autoptr(GDateTime) now = g_date_time_new_now_utc();
	g_autofree char *time = g_date_time_format(now, "%FT%T.%fZ");
	struct json_writer *w = json_begin(stdout);

	g_array_sort(view->threads, by_activity);
	json_put_string(w, "time", time);
	json_put_number(w, "interval_ns", interval_ns);
	json_put_number(w, "measured_ns", view->thread_ns);
	dump_put_lost(w, lost);
	json_put_open(w, "threads", '[');
	for (unsigned int i = 0; i < view->threads->len; i++)
		put_thread(w, view, &g_array_index(view->threads, struct row, i));
	json_put_close(w, ']');
	json_put_open(w, "events", '{');
	for (uint32_t cell = 0; cell < view->events->nr_events; cell++) {
		const struct ktau_event_row *total = &view->totals[cell];

		if (total->calls || total->incl_ns || total->excl_ns)
			json_put_reading(w, view->events->names[cell], total->calls, total->incl_ns,
					 total->excl_ns);
	}
	json_put_close(w, '}');
	json_end(w);
}
