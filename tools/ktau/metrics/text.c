// SPDX-License-Identifier: MIT
/*
 * Prometheus's text format. node_exporter refuses a family whose help differs between two files, and
 * files outlast an upgrade. So a help text that has been released must never change.
 */
#include <inttypes.h>
#include <string.h>

#include "internal.h"
#include "util/text.h"

/* A counter of these is there from the start, since Prometheus sees no rise in a first value. */
#define BUSY_REASONS	(1U << KTAU_WAIT_OTHER | 1U << KTAU_WAIT_DISK | 1U << KTAU_WAIT_NETWORK | \
			 1U << KTAU_WAIT_PIPE | 1U << KTAU_WAIT_LOCK | 1U << KTAU_WAIT_KERNEL_LOCK | \
			 1U << KTAU_WAIT_MEMORY | 1U << KTAU_WAIT_STOPPED)

struct printer {
	struct metrics *m;
	GString *out;
	const char *family;
	bool seconds;			/* its values are nanoseconds */
	const struct program *program;	/* or NULL, for a family of the watcher */
	unsigned int counter;		/* which one of each struct detail */
};

const char *text_state_name(unsigned int state)
{
	static const char *const events[] = KTAU_EV_NAMES, *const extras[] = KTAU_EXTRA_NAMES;

	if (state < STATE_FIRST_EXTRA)
		return events[state];
	return state < STATE_FUNCTION ? extras[state - STATE_FIRST_EXTRA] : "function";
}

char *text_label(const char *key, const char *bytes)
{
	g_autoptr(GString) text = g_string_new(bytes);
	g_autofree char *valid = NULL;

	/* text_valid() writes a bad byte as \xNN, so a name that looks like that must differ. */
	text_replace(text, "\\x", "\\x5cx");
	if (!strcmp(bytes, OTHER))
		text_replace(text, "(", "\\x28");
	valid = text_valid(text->str);
	g_string_assign(text, valid);
	text_replace(text, "\\", "\\\\");
	text_replace(text, "\"", "\\\"");
	text_replace(text, "\n", "\\n");
	return g_strconcat(key, "=\"", text->str, "\"", NULL);
}

static void begin_family(struct printer *to, const char *name, const char *help)
{
	to->family = name;
	to->seconds = strstr(name, "_seconds");
	g_string_append_printf(to->out, "# HELP %s %s\n# TYPE %s %s\n", name, help, name,
			       g_str_has_suffix(name, "_total") ? "counter" : "gauge");
}

/* @labels may be empty. */
static void print_series(const struct printer *to, const char *labels, __int128 value)
{
	const char *first = to->program ? to->program->label : "";
	const char *last = to->program ? to->program->watcher : to->m->file_labels + !*labels;

	g_string_append_printf(to->out, "%s{%s%s%s%s} ", to->family, first, *first && *labels ? "," : "",
			       labels, last);
	if (to->seconds)
		g_string_append_printf(to->out, "%" PRIu64 ".%09" PRIu64 "\n",
				       (uint64_t)(value / NS_PER_SECOND), (uint64_t)(value % NS_PER_SECOND));
	else
		g_string_append_printf(to->out, "%" PRIu64 "\n", (uint64_t)value);
}

/* A thread that fell asleep just after the interval's end makes the sum a little too small. */
static void print_counter(const struct printer *to, const char *labels, struct counter *counter)
{
	__int128 value = counter->base + (__int128)counter->sleepers * to->m->now.time_ns;

	counter->shown = MAX(counter->shown, value);
	print_series(to, labels, counter->shown);
}

static gboolean print_detail(void *labels, void *data, void *context)
{
	struct printer *to = context;
	struct detail *detail = data;

	print_counter(to, labels, &detail->counters[to->counter]);
	return FALSE;
}

static void print_threads(struct printer *to, struct program *p)
{
	print_series(to, "", p->nr_threads);
}

static void print_states(struct printer *to, struct program *p)
{
	const struct ktau_watch_info *watch = to->m->source.watch;
	unsigned int count = watch->nr_events > watch->nr_fixed ? NR_STATES : STATE_FUNCTION;
	char label[32];

	for (unsigned int state = 0; state < count; state++) {
		g_snprintf(label, sizeof(label), "state=\"%s\"", text_state_name(state));
		print_counter(to, label, &p->states[state]);
	}
}

static void print_waits(struct printer *to, struct program *p)
{
	static const char *const reasons[] = KTAU_WAIT_REASON_NAMES;
	char labels[48];

	for (unsigned int i = 0; i < NR_WAITS; i++) {
		struct counter *wait = &p->waits[i];
		unsigned int reason = i / 2, idle = i % 2;

		if (!wait->base && !wait->sleepers && (idle || !(BUSY_REASONS & 1U << reason)))
			continue;
		g_snprintf(labels, sizeof(labels), "reason=\"%s\",idle=\"%s\"", reasons[reason],
			   idle ? "true" : "false");
		print_counter(to, labels, wait);
	}
}

static void print_syscalls(struct printer *to, struct program *p)
{
	g_tree_foreach(p->syscalls, print_detail, to);
}

static void print_culprits(struct printer *to, struct program *p)
{
	g_tree_foreach(p->culprits, print_detail, to);
}

static const struct family {
	const char *name;
	const char *help;
	void (*print)(struct printer *to, struct program *p);
	unsigned int counter;
} program_families[] = {
	{ TEXT_PROGRAM_FAMILY, "Threads that are being measured.", print_threads, 0 },
	{ "ktau_thread_seconds_total", "Wall time of the threads, by what they were doing.", print_states, 0 },
	{ "ktau_wait_seconds_total", "Time in the state blocked, by its reason.", print_waits, 0 },
	{ "ktau_culprit_seconds_total", "Time without a CPU or in interrupts, by who took it.",
	  print_culprits, 0 },
	{ "ktau_syscalls_total", "System calls that have returned.", print_syscalls, SYSCALL_CALLS },
	{ "ktau_syscall_seconds_total", "Time in system calls, with their waits.", print_syscalls,
	  SYSCALL_INCL },
	{ "ktau_syscall_cpu_seconds_total", "Time in the state syscall, by system call.", print_syscalls,
	  SYSCALL_EXCL },
};

static void print_gauge(struct printer *to, const char *name, const char *help, uint64_t value)
{
	begin_family(to, name, help);
	print_series(to, "", value);
}

GString *text_of_metrics(struct metrics *m)
{
	struct printer to = { .m = m, .out = g_string_new(NULL) };

	print_gauge(&to, "ktau_running", "1 until the watcher has ended.", m->running);
	print_gauge(&to, "ktau_kernel_data", "0 if the module could not be used.", !!m->source.watch->id);
	print_gauge(&to, "ktau_last_update_timestamp_seconds", "When these figures were true.",
		    m->now.realtime_ns);
	print_gauge(&to, "ktau_interval_seconds", "The length of an interval.", m->source.interval_ns);
	begin_family(&to, "ktau_lost_total", "What could not be measured or recorded, by cause.");
	g_tree_foreach(m->losses, print_detail, &to);

	for (size_t f = 0; m->in_order->len && f < G_N_ELEMENTS(program_families); f++) {
		begin_family(&to, program_families[f].name, program_families[f].help);
		to.counter = program_families[f].counter;
		for (unsigned int i = 0; i < m->in_order->len; i++) {
			to.program = m->in_order->pdata[i];
			program_families[f].print(&to, m->in_order->pdata[i]);
		}
	}
	return to.out;
}
