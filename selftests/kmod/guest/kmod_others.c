// SPDX-License-Identifier: GPL-2.0
/* What others are owed: no stall behind a stranger's long system call, and whole stack traces. */

#include <signal.h>

#include "expect.h"
#include "libc/libc.h"

#define TRACING "/sys/kernel/tracing/"

static long job_stay_in_kernel(long ns)
{
	fixture(FIXTURE_LEAF, ns / (200 * US), .spin_ns = 200 * US);
	return 0;
}

/* A grace period of RCU Tasks cannot end before the stranger's call, after which it sleeps. */
TEST(a_strangers_long_system_call_holds_up_no_watch_and_no_modprobe)
{
	struct actor *stranger = actor_fork();
	long switches;

	actor_do(stranger, job_nest, 1);
	actor_settle(stranger);
	actor_begin(stranger, job_stay_in_kernel, HANG_NS / 8);
	sleep_ns(200 * MS);
	switches = switches_of(stranger->tid, "voluntary");

	for (int i = 0; i < 2; i++) {
		raw_close(raw_watch_self(WATCH_RECORD, i ? "vfs_fsync" : NULL));
		raw_wait_idle();
	}
	MUST(module_unload("ktau_twin_b"));
	MUST(module_load("ktau_twin_b", ""));
	EXPECT_EQ(switches, switches_of(stranger->tid, "voluntary"));
	kill_and_reap(stranger->tid);
}

static void on_signal(int number)
{
}

static void do_builtin_events(void)
{
	char *page = mmap(NULL, getpagesize(), PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	int fd = MUST(memfd_create("file", 0));
	void *mapping = mmap(NULL, 1, PROT_READ, MAP_SHARED, fd, 0);

	*(volatile char *)page = 1;
	MUST(write(fd, page, 1));
	close(fd);
	munmap(mapping, 1);
	raise(SIGUSR1);
}

/* The stack traces that kprobes get within each built-in event, without KTAU's frames. */
static char *stack_traces(void)
{
	GString *all = g_string_new(NULL);
	g_autofree char *trace = NULL;

	MUST(write_text(TRACING "trace", "\n"));
	MUST(write_text(TRACING "events/kprobes/enable", "1"));
	do_builtin_events();
	MUST(write_text(TRACING "events/kprobes/enable", "0"));
	trace = read_text(TRACING "trace");
	for (char *line = strtok(trace, "\n"); line; line = strtok(NULL, "\n")) {
		if (strstr(line, "<stack trace>"))
			g_string_append_c(all, '\n');
		else if (g_str_has_prefix(line, " => ") && !strstr(line, "ktau_"))
			g_string_append(all, line);
	}
	return g_string_free(g_string_append_c(all, '\n'), FALSE);
}

TEST(other_tracers_get_the_same_stacks_as_without_ktau)
{
	static const char *const inner[] = { "vfs_write", "page_add_new_anon_rmap",
					     "folio_add_new_anon_rmap", "____fput", "get_signal" };
	g_autoptr(GString) probes = g_string_new(NULL);
	g_autofree char *alone = NULL, *measured = NULL;
	int fd = raw_open();

	if (access(TRACING "kprobe_events", F_OK) || kernel_before(5, 16))
		SKIP(return, "missing kernel feature: kprobe events that see through kretprobes");
	/* Frame pointers lose the caller of a function at its first instruction, with or without KTAU. */
	if (!file_has("/proc/kallsyms", " unwind_module_init\n"))
		SKIP(return, "missing kernel feature: the ORC unwinder");
	for (size_t i = 0; i < COUNT_OF(inner); i++) {
		if (raw_query(fd, KTAU_QUERY_ALIAS, inner[i])->len)
			g_string_append_printf(probes, "p:inner%zu %s\n", i, inner[i]);
	}
	signal(SIGUSR1, on_signal);
	MUST(write_text(TRACING "kprobe_events", probes->str));
	MUST(write_number(TRACING "set_event_pid", getpid()));
	MUST(write_text(TRACING "options/stacktrace", "1"));
	alone = stack_traces();
	raw_watch_self(WATCH_RECORD, NULL);
	measured = stack_traces();
	MUST(write_text(TRACING "options/stacktrace", "0"));
	MUST(write_text(TRACING "set_event_pid", "\n"));
	MUST(write_text(TRACING "kprobe_events", "\n"));

	/* Each probe's first stack is compared from the function that KTAU has hooked. */
	for (const char *const *hooked = (const char *const[]){ "=> vfs_write", "=> handle_mm_fault",
			"=> task_work_run", "=> get_signal", NULL }; *hooked; hooked++) {
		const char *first = strstr(alone, *hooked);
		g_autofree char *expected = first ? g_strndup(first, strcspn(first, "\n") + 1) : NULL;

		ASSERT_NE(NULL, expected)
			TH_LOG("no %s in %s", *hooked, alone);
		EXPECT_NE(NULL, strstr(measured, expected))
			TH_LOG("%s is not in %s", expected, measured);
	}
}

TEST_HARNESS_MAIN
