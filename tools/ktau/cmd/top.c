// SPDX-License-Identifier: MIT
/* ktau top: a watch of its own, shown interval by interval. */
#include <errno.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/error.h"
#include "commands.h"
#include "kernel/device.h"
#include "live/cgroups.h"
#include "live/live.h"
#include "live/processes.h"
#include "util/util.h"

#define CLEAR_SCREEN	"\033[H\033[2J"
#define LINE_COLUMNS	80

/* What the command line asks for. */
struct request {
	const char *events;
	const char *cgroup;	/* its directory, or NULL */
	GArray *pids;
	uint64_t interval_ns;
	int count;
	gboolean json;
};

struct top {
	const struct request *request;
	int fd;
	struct ktau_eventlist events;
	struct ktau_watch_info info;
	GHashTable *shown;	/* the snapshot at the last screen, by container */
	GPtrArray *ended;	/* last snapshots, since then */
	uint64_t shown_ns;
	struct attached attached;
};

static int make_watch(struct top *top, const char *events)
{
	struct ktau_create request = {
		.flags = KTAU_WATCH_THREADS | KTAU_WATCH_CHILDREN | KTAU_WATCH_COLLECT,
	};
	int err;

	top->fd = ktau_device_open(NULL);
	if (top->fd < 0)
		return top->fd;
	err = ktau_eventlist_resolve(&top->events, top->fd, events, 0) ?:
	      ktau_eventlist_create(&top->events, top->fd, &request);
	if (!err && top->events.note)
		tool_note("%s", top->events.note);
	return err ?: ktau_device_describe(top->fd, &top->info);
}

/* Returns an exit status. */
static int start(struct top *top)
{
	const struct request *request = top->request;
	int err = make_watch(top, request->events);

	top->shown_ns = ktau_gettime_ns(CLOCK_MONOTONIC);
	if (!err && request->cgroup)
		return cgroups_attach(top->fd, request->cgroup);
	if (!err && request->pids->len)
		return processes_attach(top->fd, request->pids, &top->attached);
	err = err ?: ktau_device_attach(top->fd, KTAU_TARGET_ALL, 0, 0);
	return err ? tool_error("%s", ktau_last_error()) : 0;
}

/* Threads that end hold kernel memory until they are read, so that does not wait for the screen. */
static int wait_until(struct top *top, uint64_t deadline_ns)
{
	struct pollfd watch = { .fd = top->fd, .events = POLLIN };
	uint64_t now_ns;
	int err = 0;

	while (!err && (now_ns = ktau_gettime_ns(CLOCK_MONOTONIC)) < deadline_ns) {
		if (poll(&watch, 1, MIN((deadline_ns - now_ns) / 1000000 + 1, INT_MAX)) > 0)
			err = inspect_ended_threads(top->ended, top->fd, &top->info);
	}
	return err;
}

/* The newest snapshot of each container, since a thread may end just after it was seen alive. */
static GHashTable *newest(GPtrArray *live, GPtrArray *ended)
{
	GHashTable *threads = g_hash_table_new_full(g_int64_hash, g_int64_equal, NULL, g_free);

	g_ptr_array_extend(live, ended, NULL, NULL);
	g_ptr_array_set_size(ended, 0);
	for (unsigned int i = 0; i < live->len; i++) {
		struct ktau_thread *thread = live->pdata[i];

		g_hash_table_replace(threads, &thread->msg.container, thread);
	}
	return threads;
}

/* How many lines fit the terminal, on which long ones wrap; 0 if the output goes elsewhere. */
static unsigned int screen_lines(void)
{
	struct winsize screen;

	if (!g_strcmp0(getenv("TERM"), "dumb") || ioctl(STDOUT_FILENO, TIOCGWINSZ, &screen) ||
	    !screen.ws_row || !screen.ws_col)
		return 0;
	return MAX(screen.ws_row / ((LINE_COLUMNS - 1) / screen.ws_col + 1), 1);
}

static void print_screen(struct top_view *view, uint64_t interval_ns, const uint64_t *lost)
{
	unsigned int lines = screen_lines();

	if (lines)
		fputs(CLEAR_SCREEN, stdout);
	top_view_print(view, interval_ns, lost, lines);
	if (!lines)
		putchar('\n');
}

static void print(struct top *top, GHashTable *threads, uint64_t interval_ns)
{
	uint64_t lost[KTAU_LOST_MAX];
	struct ktau_thread *thread;
	struct top_view view;
	GHashTableIter iter;

	memcpy(lost, top->info.lost, sizeof(lost));
	lost[KTAU_LOST_THREADS] += top->attached.lost_threads;
	top_view_init(&view, &top->events);
	g_hash_table_iter_init(&iter, threads);
	while (g_hash_table_iter_next(&iter, NULL, (void **)&thread)) {
		top_view_add(&view, g_hash_table_lookup(top->shown, &thread->msg.container),
			     thread);
		for (int cause = 0; cause < KTAU_LOST_MAX &&
		     thread->state == KTAU_THREAD_LIVE; cause++)
			lost[cause] += thread->lost[cause];
	}

	if (top->request->json)
		top_view_print_json(&view, interval_ns, lost);
	else
		print_screen(&view, interval_ns, lost);
	top_view_clear(&view);
}

/* A dying thread may be in neither list for a moment, so its snapshot stays until its last comes. */
static void keep_snapshots(struct top *top, GHashTable *threads)
{
	struct ktau_thread *thread;
	GHashTableIter iter;

	g_hash_table_iter_init(&iter, threads);
	while (g_hash_table_iter_next(&iter, NULL, (void **)&thread)) {
		if (thread->state == KTAU_THREAD_LIVE) {
			g_hash_table_iter_steal(&iter);
			g_hash_table_replace(top->shown, &thread->msg.container, thread);
		} else {
			g_hash_table_remove(top->shown, &thread->msg.container);
		}
	}
}

static int show(struct top *top)
{
	uint64_t now_ns = ktau_gettime_ns(CLOCK_MONOTONIC);
	g_autoptr(GPtrArray) live = g_ptr_array_new();
	g_autoptr(GHashTable) threads = NULL;
	int err;

	/*
	 * Count the threads first. If there are none, the read below cannot miss a last snapshot.
	 */
	err = ktau_device_describe(top->fd, &top->info) ?:
	      inspect_live_threads(live, top->fd, &top->info, 0) ?:
	      inspect_ended_threads(top->ended, top->fd, &top->info);
	threads = newest(live, top->ended);
	if (err)
		return err;
	print(top, threads, now_ns - top->shown_ns);
	keep_snapshots(top, threads);
	top->shown_ns = now_ns;
	return 0;
}

static int run(const struct request *request)
{
	g_autoptr(GHashTable) shown = g_hash_table_new_full(g_int64_hash, g_int64_equal, NULL, g_free);
	g_autoptr(GPtrArray) ended = g_ptr_array_new();
	struct top top = { .request = request, .shown = shown, .ended = ended };
	int status = start(&top), err = 0;

	for (long round = 1; !status && !err; round++) {
		err = wait_until(&top, top.shown_ns + request->interval_ns) ?: show(&top);
		if (fflush(stdout) || round == request->count ||
		    (!top.info.nr_threads && !request->cgroup))
			break;
	}
	ktau_eventlist_free(&top.events);
	ktau_device_close(top.fd);
	return err ? tool_error("%s", ktau_last_error()) : status;
}

int cmd_top(int argc, char **argv)
{
	g_autofree char *interval = NULL, *events = NULL;
	g_auto(GStrv) lists = NULL, cgroups = NULL;
	struct request request = {};
	const GOptionEntry options[] = {
		{ "event", 'e', 0, G_OPTION_ARG_FILENAME_ARRAY, &lists,
		  "Also measure these kernel functions", "LIST" },
		{ "interval", 'i', 0, G_OPTION_ARG_FILENAME, &interval,
		  "Time between screens (default 1s)", "TIME" },
		{ "count", 'n', 0, G_OPTION_ARG_INT, &request.count, "Stop after N screens", "N" },
		{ "cgroup", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &cgroups,
		  "Show this cgroup or systemd unit instead", "PATH" },
		{ "json", 0, 0, G_OPTION_ARG_NONE, &request.json,
		  "Print a line of JSON for each screen", NULL },
		{}
	};
	const struct tool_syntax syntax = {
		.operands = "[PID...]",
		.summary = "Shows, live, where the time of processes and their descendants goes. With no PID\n"
			   "it shows the whole node, which needs CAP_PERFMON. Ctrl-C ends it.",
		.example = "  ktau top -e 'ext4_*' $(pidof postgres)\n  sudo ktau top\n"
			   "  sudo ktau top --cgroup redis-server.service --json",
		.options = options,
	};
	g_autoptr(GArray) pids = inspect_parse_pids(tool_parse(&syntax, argc, argv), argv);
	g_autofree char *cgroup = cgroups_parse(cgroups, pids, false);

	if (request.count < 0)
		return tool_usage("--count must not be negative");
	events = lists ? g_strjoinv("\n", lists) : g_strdup(getenv("KTAU_EVENT"));
	request.events = events;
	request.cgroup = cgroup;
	request.pids = pids;
	request.interval_ns = inspect_parse_interval(interval ?: "1s");
	return run(&request);
}
