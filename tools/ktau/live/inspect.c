// SPDX-License-Identifier: MIT
#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/error.h"
#include "format/losses.h"
#include "inspect.h"
#include "kernel/device.h"
#include "reader/usage.h"
#include "settings/settings.h"
#include "util/shorten.h"
#include "util/text.h"
#include "util/util.h"

#define BATCH_BYTES	(256 << 10)
#define NAME_COLUMNS	38

static int take_thread(void *threads, const struct ktau_msg *message)
{
	if (message->type == KTAU_MSG_THREAD)
		g_ptr_array_add(threads, g_memdup(message, message->size));
	return 0;
}

int inspect_live_threads(GPtrArray *threads, int fd, const struct ktau_watch_info *info,
			 uint32_t pid)
{
	size_t room = MAX(info->max_message, BATCH_BYTES);
	g_autofree char *messages = g_malloc(room);
	const struct ktau_receiver receiver = { messages, room, take_thread, threads };
	int err = ktau_device_snapshots(fd, pid, &receiver);

	if (err && err != -ESRCH)
		return ktau_fail(err, "cannot take a snapshot: %s", ktau_strerror(err));
	return 0;
}

int inspect_ended_threads(GPtrArray *threads, int fd, const struct ktau_watch_info *info)
{
	size_t room = MAX(info->max_message, BATCH_BYTES);
	g_autofree char *messages = g_malloc(room);
	const struct ktau_receiver receiver = { messages, room, take_thread, threads };
	long bytes;

	do {
		bytes = ktau_device_read(fd, &receiver);
	} while (bytes > 0);
	return bytes ? ktau_fail(bytes, "cannot read the watch: %s", ktau_strerror(bytes)) : 0;
}

uint32_t inspect_depth(const struct ktau_thread *thread)
{
	return MAX(thread->frames.count, 1);
}

struct ktau_frame_row inspect_frame(const struct ktau_thread *thread, uint32_t level)
{
	if (!thread->frames.count)
		return (struct ktau_frame_row){ .cell = KTAU_EV_USER, .start_ns = thread->last_ns };
	return *(const struct ktau_frame_row *)rd_row_at(thread, &thread->frames, level);
}

int inspect_by_time(const void *a, const void *b)
{
	const struct ktau_event_row *x = a, *y = b;

	return rd_descending(x->excl_ns, y->excl_ns) ?: rd_ascending(x->cell, y->cell);
}

void inspect_print_events(const GArray *rows, unsigned int limit,
			  const struct ktau_eventlist *events, uint64_t whole_ns)
{
	unsigned int count = MIN(rows->len, limit);
	g_autofree struct short_name *names = g_new0(struct short_name, count);

	for (unsigned int i = 0; i < count; i++) {
		names[i].whole = events->names[g_array_index(rows, struct ktau_event_row, i).cell];
		names[i].columns = NAME_COLUMNS;
	}
	shorten_apart(names, count);

	printf("  %-*s %8s %10s %10s %7s\n", NAME_COLUMNS, "event", "calls", "inclusive",
	       "exclusive", "share");
	for (unsigned int i = 0; i < count; i++) {
		const struct ktau_event_row *row = &g_array_index(rows, struct ktau_event_row, i);
		g_autofree char *name = text_fit(names[i].text, NAME_COLUMNS);

		g_free(names[i].text);
		printf("  %s %8s %10s %10s %7s\n", name,
		       row->cell == KTAU_EV_USER ? "-" : text_count(row->calls).s,
		       text_duration(row->incl_ns).s, text_duration(row->excl_ns).s,
		       text_percent(row->excl_ns, whole_ns).s);
	}
}

void inspect_print_lost(const uint64_t *lost)
{
	bool any = false;

	for (unsigned int cause = 0; cause < KTAU_LOST_MAX; cause++) {
		if (!lost[cause])
			continue;
		printf("%s%s %" PRIu64, any ? ", " : "  lost: ", ktau_loss_name(cause),
		       lost[cause]);
		any = true;
	}
	if (any)
		putchar('\n');
}

uint64_t inspect_parse_interval(const char *text)
{
	g_autofree char *trimmed = g_strstrip(g_strdup(text));
	bool unitless = *trimmed && !trimmed[strspn(trimmed, "0123456789.")];
	g_autofree char *timed = g_strconcat(trimmed, unitless ? "s" : "", NULL);
	uint64_t ns;

	if (ktau_parse_duration("--interval", timed, &ns))
		exit(tool_usage("%s", ktau_last_error()));
	return ns;
}

static void add_pid(GArray *pids, const char *text)
{
	guint64 number;
	uint32_t pid;

	if (!g_ascii_string_to_unsigned(text, 10, 1, INT32_MAX, &number, NULL))
		exit(tool_usage("'%s' is not a process id; pgrep finds those of a name", text));
	pid = number;
	for (unsigned int i = 0; i < pids->len; i++) {
		if (g_array_index(pids, uint32_t, i) == pid)
			return;
	}
	g_array_append_val(pids, pid);
}

GArray *inspect_parse_pids(int count, char **argv)
{
	GArray *pids = g_array_new(FALSE, FALSE, sizeof(uint32_t));

	for (int i = 1; i <= count; i++) {
		/* As pgrep and pidof print them, even in quotes. */
		g_auto(GStrv) words = g_strsplit_set(argv[i], ", \t\r\n", -1);

		for (char **word = words; *word; word++) {
			if (**word)
				add_pid(pids, *word);
		}
	}
	if (count && !pids->len)
		exit(tool_usage("the process id is empty"));
	return pids;
}
