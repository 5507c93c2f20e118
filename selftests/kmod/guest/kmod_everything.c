// SPDX-License-Identifier: GPL-2.0
/*
 * No choice of functions changes the counts of the built-in events. The ftrace engine selects
 * every function. Kretprobes cannot, so they take every function that the job calls, in batches.
 */

#include <signal.h>
#include <sys/resource.h>

#include "expect.h"

#define TRACING	"/sys/kernel/tracing/"
#define ROUNDS	5

static void on_signal(int signal)
{
	syscall(SYS_getpgid, 0);
}

/* One of each kind of event. After the first round it takes one fault, on a page that it drops. */
static void rd_round(volatile char *page, int null)
{
	syscall(SYS_getppid);
	MUST(write(null, "", 1));
	MUST(madvise((void *)page, getpagesize(), MADV_DONTNEED));
	*page = 1;
	raise(SIGUSR1);
	fixture(FIXTURE_IRQ, 1);
	fixture(FIXTURE_SLEEP, 1, .sleep_ns = 50 * MS);
}

static long voluntary_switches(void)
{
	struct rusage usage;

	MUST(getrusage(RUSAGE_THREAD, &usage));
	return usage.ru_nvcsw;
}

static void job(int rounds)
{
	static char *page;
	static int null;

	if (!page) {
		page = mmap(NULL, getpagesize(), PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
		null = MUST(open("/dev/null", O_WRONLY));
		signal(SIGUSR1, on_signal);
	}
	while (rounds--)
		rd_round(page, null);
}

/*
 * The job's counts as text. Of those that depend on timing, the sleeps are checked here against
 * the kernel's count. The tick adds task works at will.
 */
static char *count_job(struct __test_metadata *_metadata, struct raw_watch *watch)
{
	uint32_t count = watch->info.nr_fixed;
	struct ktau_cell *before = g_new0(struct ktau_cell, 2 * count), *after = before + count;
	const struct ktau_culprit_row *culprit;
	const struct ktau_container *container;
	GString *text = g_string_new(NULL);
	const struct ktau_thread *thread;
	long switches;

	MUST(raw_attach(watch, KTAU_TARGET_THREAD, 0));
	container = raw_map(watch);
	raw_read(container, after, count);
	raw_read(container, before, count);
	job(1);
	switches = voluntary_switches();
	raw_read(container, before, count);
	job(ROUNDS);
	raw_read(container, after, count);
	EXPECT_EQ(voluntary_switches() - switches,
		  after[KTAU_EV_BLOCKED].calls - before[KTAU_EV_BLOCKED].calls);
	thread = raw_finish(watch, 0)->thread;

	for (uint32_t cell = KTAU_EV_FAULT; cell < count; cell++) {
		if (cell != KTAU_EV_SUM_KERNEL && cell != KTAU_EV_SUM_SCHEDULE &&
		    cell != raw_extra(&watch->info, KTAU_EXTRA_TASK_WORK) &&
		    after[cell].calls != before[cell].calls)
			g_string_append_printf(text, "%s=%llu ", raw_name(watch, cell),
					       after[cell].calls - before[cell].calls);
	}
	for_each_row(culprit, thread, culprits) {
		if (culprit->event == KTAU_EV_IRQ && !strcmp(culprit->name, FIXTURE_IRQ_NAME))
			g_string_append_printf(text, "irq=%llu ", culprit->calls);
	}
	EXPECT_EQ(0, thread->lost[KTAU_LOST_EXITS]);
	munmap((void *)container, watch->info.map_bytes);
	raw_close(watch);
	return text->str;
}

/* The names of the functions that ftrace's own tracer sees in one round of the job. */
static GHashTable *functions_of_job(void)
{
	GHashTable *names = g_hash_table_new(g_str_hash, g_str_equal);
	char *trace;

	MUST(write_text(TRACING "trace_options", "nocontext-info"));
	MUST(write_text(TRACING "trace_options", "noprint-parent"));
	MUST(write_text(TRACING "tracing_on", "0"));
	MUST(write_number(TRACING "set_ftrace_pid", getpid()));
	MUST(write_text(TRACING "current_tracer", "function"));
	MUST(write_text(TRACING "tracing_on", "1"));
	job(1);
	MUST(write_text(TRACING "tracing_on", "0"));
	trace = read_text(TRACING "trace");
	MUST(write_text(TRACING "current_tracer", "nop"));
	MUST(write_text(TRACING "set_ftrace_pid", "\n"));
	MUST(write_text(TRACING "trace_options", "context-info"));
	MUST(write_text(TRACING "trace_options", "print-parent"));
	MUST(write_text(TRACING "tracing_on", "1"));

	for (char *line = strtok(trace, "\n"); line; line = strtok(NULL, "\n"))
		g_hash_table_add(names, line);
	return names;
}

/* A watch that kprobes refuse costs as long as one that works, so their blacklist is read first. */
static void remove_blacklisted(GHashTable *names)
{
	g_autofree char *list = read_text("/sys/kernel/debug/kprobes/blacklist");
	char name[KTAU_NAME_MAX];

	REQUIRE(list);
	for (char *line = strtok(list, "\n"); line; line = strtok(NULL, "\n")) {
		REQUIRE(sscanf(line, "%*s %511s", name) == 1);
		g_hash_table_remove(names, name);
	}
}

/* The ids of the functions that are in @names and can be selected. */
static GArray *selectable(GHashTable *names)
{
	GArray *ids = g_array_new(false, false, sizeof(uint32_t));
	GPtrArray *events = raw_query(raw_open(), KTAU_QUERY_PREFIX, "");

	for (unsigned int i = 0; i < events->len; i++) {
		const struct ktau_event_desc *event = events->pdata[i];

		if (!(event->flags & (KTAU_EVENT_UNSAFE | KTAU_EVENT_GONE)) &&
		    g_hash_table_contains(names, event->text))
			g_array_append_val(ids, event->id);
	}
	return ids;
}

static void expect_same_on_kretprobes(struct __test_metadata *_metadata, const char *expected)
{
	uint32_t done = 0, batch = raw_info().max_functions;
	GHashTable *names;
	GArray *ids;

	/* A watch is open, so the functions that run only for its tracepoints are found too. */
	raw_create(0, NULL);
	names = functions_of_job();
	remove_blacklisted(names);
	ids = selectable(names);
	EXPECT_GT(ids->len, 100);
	while (done < ids->len) {
		struct ktau_create create = {
			.flags = WATCH_RECORD,
			.functions = (uintptr_t)&g_array_index(ids, uint32_t, done),
			.nr_functions = MIN(batch, ids->len - done),
		};
		struct raw_watch *watch;
		int err = raw_try_create(create, NULL, &watch);

		/* The module has now learnt which of these kprobes refuse. */
		if (err == -EOPNOTSUPP) {
			TH_LOG("kprobes refuse some, beyond their blacklist");
			ids = selectable(names);
			continue;
		}
		ASSERT_EQ(0, err);
		EXPECT_STREQ(expected, count_job(_metadata, watch));
		done += create.nr_functions;
	}
	TH_LOG("%u functions", done);
}

FIXTURE(everything) {};
FIXTURE_SETUP(everything) {}
FIXTURE_TEARDOWN(everything) {}

/* On x86, arming each kretprobe walks all of ftrace's records, which a busy emulator does slowly. */
TEST_F_TIMEOUT(everything, built_in_counts_are_the_same_with_every_function_selected, 1200)
{
	char *alone;

	mlockall(MCL_CURRENT);
	alone = count_job(_metadata, raw_create(WATCH_RECORD, NULL));
	EXPECT_NE(NULL, strstr(alone, "fault=5 "));
	EXPECT_NE(NULL, strstr(alone, "sys_rt_sigreturn=5 "));
	EXPECT_NE(NULL, strstr(alone, "sys_write=5 signal=5 irq=6 "));

	if (on_kretprobes())
		expect_same_on_kretprobes(_metadata, alone);
	else
		EXPECT_STREQ(alone, count_job(_metadata, raw_create(WATCH_RECORD, "*")));
}

TEST_HARNESS_MAIN
