// SPDX-License-Identifier: MIT
/* ktau dump: the counters of threads that someone is measuring. Reading does not reset them. */
#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/clock.h"
#include "base/error.h"
#include "commands.h"
#include "kernel/device.h"
#include "live/live.h"
#include "live/netlink.h"
#include "util/util.h"

struct request {
	GArray *pids;		/* empty for all */
	uint64_t interval_ns;	/* 0 for once */
	int count;		/* 0 for no limit */
	gboolean json;
	gboolean watches;
};

static void free_list(void *list)
{
	ktau_eventlist_free(list);
	g_free(list);
}

static void clear_entry(void *entry)
{
	g_free(((struct dump_entry *)entry)->thread);
}

static void clear_dump(struct dump *dump)
{
	g_array_unref(dump->entries);
	g_ptr_array_unref(dump->lists);
}

/* A thread's main entry is the one with most functions, or else the oldest. */
static int by_thread(const void *a, const void *b)
{
	const struct dump_entry *x = a, *y = b;

	if (x->thread->pid != y->thread->pid)
		return x->thread->pid < y->thread->pid ? -1 : 1;
	if (x->thread->tid != y->thread->tid)
		return x->thread->tid < y->thread->tid ? -1 : 1;
	if (x->events->nr_events != y->events->nr_events)
		return x->events->nr_events > y->events->nr_events ? -1 : 1;
	return (x->thread->start_ns > y->thread->start_ns) - (x->thread->start_ns < y->thread->start_ns);
}

static void add_entries(struct dump *dump, const struct ktau_watch_info *info, GPtrArray *threads,
			const struct ktau_eventlist *events)
{
	for (int cause = 0; cause <= KTAU_LOST_PROBES; cause++)
		dump->lost[cause] += info->lost[cause];
	for (unsigned int i = 0; i < threads->len; i++) {
		struct dump_entry entry = { g_steal_pointer(&threads->pdata[i]), events };

		for (int cause = KTAU_LOST_PROBES + 1; cause < KTAU_LOST_MAX; cause++)
			dump->lost[cause] += entry.thread->lost[cause];
		g_array_append_val(dump->entries, entry);
	}
}

static int gather_joined(struct dump *dump, int fd, const GArray *pids)
{
	g_autoptr(GPtrArray) threads = g_ptr_array_new_with_free_func(g_free);
	struct ktau_eventlist *events;
	struct ktau_watch_info info;
	int err = ktau_device_describe(fd, &info);

	for (unsigned int i = 0; !err && i < MAX(pids->len, 1); i++)
		err = inspect_live_threads(threads, fd, &info,
					   pids->len ? g_array_index(pids, uint32_t, i) : 0);
	if (err || !threads->len)
		return err;

	events = g_new0(struct ktau_eventlist, 1);
	g_ptr_array_add(dump->lists, events);
	err = ktau_eventlist_of_watch(events, fd);
	if (!err)
		add_entries(dump, &info, threads, events);
	return err;
}

/* A joined watch cannot end, so it is held only for the snapshot. */
static int gather_watch(struct dump *dump, uint64_t watch, const GArray *pids)
{
	int fd = ktau_device_open(NULL);
	int err;

	if (fd < 0)
		return fd;
	err = ktau_device_join(fd, watch);
	if (!err)
		err = gather_joined(dump, fd, pids);
	ktau_device_close(fd);
	/* It has ended since it was listed. */
	return err == -ENOENT ? 0 : err;
}

static int gather(struct dump *dump, const GArray *pids)
{
	g_autoptr(GArray) watches = NULL;
	int err = netlink_get(KTAU_CMD_GET_WATCHES, &watches);

	if (err)
		return netlink_error(err);
	for (unsigned int i = 0; i < watches->len; i++) {
		const uint64_t *number = g_array_index(watches, struct netlink_reply, i).number;

		if (number[KTAU_A_NR_THREADS] && gather_watch(dump, number[KTAU_A_WATCH], pids))
			return tool_error("%s", ktau_last_error());
	}
	g_array_sort(dump->entries, by_thread);
	return 0;
}

static bool has_process(const struct dump *dump, uint32_t pid)
{
	for (unsigned int i = 0; i < dump->entries->len; i++) {
		if (g_array_index(dump->entries, struct dump_entry, i).thread->pid == pid)
			return true;
	}
	return false;
}

/* A process that has ended is a failure only if no other is left. */
static int check_found(const struct dump *dump, const GArray *pids)
{
	int status = pids->len && !dump->entries->len ? EXIT_FAILURE : 0;

	for (unsigned int i = 0; i < pids->len; i++) {
		uint32_t pid = g_array_index(pids, uint32_t, i);

		if (has_process(dump, pid))
			continue;
		if (process_has_ended(pid))
			tool_note("process %u: no such process", pid);
		else if (kill(pid, 0) && errno == EPERM)
			status = tool_error("process %u is another user's: not permitted; try sudo",
					    pid);
		else
			status = tool_error("process %u is not being measured by a watch that you may read; try: ktau top %u",
					    pid, pid);
	}
	return status;
}

/* Returns an exit status, and sets @over when the processes that were asked for are gone. */
static int dump_once(const struct request *request, bool first, bool *over)
{
	__attribute__((cleanup(clear_dump))) struct dump dump = {
		.entries = g_array_new(FALSE, FALSE, sizeof(struct dump_entry)),
		.lists = g_ptr_array_new_with_free_func(free_list),
	};
	int status;

	g_array_set_clear_func(dump.entries, clear_entry);
	if (gather(&dump, request->pids))
		return EXIT_FAILURE;
	status = first ? check_found(&dump, request->pids) : 0;
	*over = request->pids->len && !dump.entries->len;
	if (*over)
		return status;

	if (!first && !request->json)
		putchar('\n');
	(request->json ? dump_print_json : dump_print_text)(&dump);
	return status;
}

static int dump_repeatedly(const struct request *request)
{
	uint64_t next_ns = ktau_gettime_ns(CLOCK_MONOTONIC), now_ns;
	bool over = false;
	int status;

	for (long round = 1;; round++) {
		status = request->watches ? dump_watches(request->json) :
					    dump_once(request, round == 1, &over);
		if (status || over || round == request->count || fflush(stdout))
			return status;
		now_ns = ktau_gettime_ns(CLOCK_MONOTONIC);
		next_ns = MAX(next_ns + request->interval_ns, now_ns);
		g_usleep((next_ns - now_ns) / 1000);
	}
}

int cmd_dump(int argc, char **argv)
{
	struct request request = {};
	g_autofree char *interval = NULL;
	const GOptionEntry options[] = {
		{ "json", 'j', 0, G_OPTION_ARG_NONE, &request.json,
		  "Print JSON, one line each time", NULL },
		{ "interval", 'i', 0, G_OPTION_ARG_FILENAME, &interval,
		  "Repeat, every TIME (2, 500ms)", "TIME" },
		{ "count", 'n', 0, G_OPTION_ARG_INT, &request.count, "Stop after N times", "N" },
		{ "watches", 'w', 0, G_OPTION_ARG_NONE, &request.watches,
		  "List watches, their probes and losses instead", NULL },
		{}
	};
	const struct tool_syntax syntax = {
		.operands = "[PID...]",
		.summary = "Shows the live counters of processes that are being measured, or of all that you\n"
			   "may read, and where each thread is now.",
		.example = "  ktau dump 4711\n  ktau dump --json --interval 500ms",
		.options = options,
	};
	g_autoptr(GArray) pids = inspect_parse_pids(tool_parse(&syntax, argc, argv), argv);
	int fd;

	if (request.count < 0)
		return tool_usage("--count must not be negative");
	if (request.watches && pids->len)
		return tool_usage("--watches takes no process ids");
	request.pids = pids;
	request.interval_ns = inspect_parse_interval(interval ?: "1s");
	if (!interval && !request.count)
		request.count = 1;

	/*
	 * Open the device first: to a user without permission, netlink shows nothing and no reason.
	 */
	fd = ktau_device_open(NULL);
	if (fd < 0)
		return tool_error("%s", ktau_last_error());
	ktau_device_close(fd);
	return dump_repeatedly(&request);
}
