// SPDX-License-Identifier: GPL-2.0
/* Naming functions: clones, copies, aliases, addresses, and modules that come and go. */

#include "expect.h"

/* On arm64 a kprobe is a breakpoint, and does not use ftrace. */
#ifdef __x86_64__
#define HOOKED_FUNCTIONS	"/sys/kernel/tracing/enabled_functions"
#define WITHOUT_FTRACE		(-EBUSY)
#else
#define HOOKED_FUNCTIONS	"/sys/kernel/debug/kprobes/list"
#define WITHOUT_FTRACE		0
#endif

/* The answer's names as "MODULE:name~COPY", apart by blanks. */
static char *listed(enum ktau_events_query query, const void *key)
{
	GPtrArray *events = raw_query(raw_open(), query, key);
	GString *text = g_string_new(NULL);

	for (unsigned int i = 0; i < events->len; i++) {
		const struct ktau_event_desc *event = events->pdata[i];

		g_string_append_printf(text, "%s%s:%s~%u", i ? " " : "", raw_module_of(event),
				       event->text, event->copy);
	}
	return text->str;
}

static const struct ktau_event_desc *first(const char *prefix)
{
	GPtrArray *events = raw_query(raw_open(), KTAU_QUERY_PREFIX, prefix);

	REQUIRE(events->len);
	return events->pdata[0];
}

static int create_by_id(uint32_t id)
{
	struct ktau_create create = { .functions = (uintptr_t)&id, .nr_functions = 1 };

	return raw_try_create(create, NULL, NULL);
}

static uint64_t calls_in_cell(struct raw_watch *watch, const char *name, uint32_t later)
{
	return raw_totals(raw_snapshot(watch, 0), raw_cell(watch, name) + later).calls;
}

TEST(clones_are_listed_and_inlined_functions_are_not)
{
	struct raw_watch *watch = raw_watch_self(0, "ktau_twin_clone*");

	EXPECT_STREQ("ktau_twin_a:ktau_twin_clone.isra.0~0",
		     listed(KTAU_QUERY_PREFIX, "ktau_twin_clone"));
	EXPECT_TRUE(g_str_has_prefix(first("finish_task_switch")->text, "finish_task_switch"));
	EXPECT_STREQ("", listed(KTAU_QUERY_PREFIX, "ktau_twin_inlined"));
	EXPECT_STREQ("", listed(KTAU_QUERY_ALIAS, "ktau_twin_inlined"));
	MUST(write_number(TWIN_CALL("a"), 3));
	EXPECT_EQ(3, calls_in_cell(watch, "ktau_twin_clone.isra.0", 0));
}

TEST(the_whole_list_is_sorted_and_holds_only_entries_of_functions)
{
	GPtrArray *events = raw_query(raw_open(), KTAU_QUERY_PREFIX, "");
	const char *previous = "";

	EXPECT_GT(events->len, 10000);
	for (unsigned int i = 0; i < events->len; i++) {
		const struct ktau_event_desc *event = events->pdata[i];
		const char *name = event->text;

		if (strcmp(previous, name) > 0 || event->id < KTAU_EV_FIRST_FUNCTION ||
		    strstr(name, ".cold") || !strncmp(name, "__pfx_", 6) || strpbrk(name, "+ ") ||
		    !strncmp(name, "0x", 2) || !strncmp(name, "__ftrace_invalid_address", 24))
			give_up("%s follows %s", name, previous);
		previous = name;
	}
}

TEST(namesakes_in_two_modules_are_told_apart)
{
	struct raw_watch *watch = raw_watch_self(0, "ktau_twin_common");

	EXPECT_EQ(2, watch->info.nr_events - watch->info.nr_fixed);
	EXPECT_EQ(KTAU_EVENT_NAMESAKE, first("ktau_twin_common")->flags);
	EXPECT_EQ(0, first("ktau_twin_only_a")->flags);
	MUST(write_number(TWIN_CALL("a"), 3));
	MUST(write_number(TWIN_CALL("b"), 5));
	EXPECT_EQ(3, calls_in_cell(watch, "ktau_twin_a:ktau_twin_common", 0));
	EXPECT_EQ(5, calls_in_cell(watch, "ktau_twin_b:ktau_twin_common", 0));
}

TEST(copies_in_one_module_are_told_apart)
{
	struct raw_watch *watch = raw_watch_self(0, "ktau_twin_copied");

	EXPECT_STREQ("ktau_twin_a:ktau_twin_copied~1 ktau_twin_a:ktau_twin_copied~2",
		     listed(KTAU_QUERY_PREFIX, "ktau_twin_copied"));
	EXPECT_NE(NULL, strstr(listed(KTAU_QUERY_PREFIX, "type_show"), "vmlinux:type_show~2"));
	MUST(write_number(TWIN_CALL("a"), 4));
	EXPECT_EQ(4, calls_in_cell(watch, "ktau_twin_copied", 0));
	EXPECT_EQ(8, calls_in_cell(watch, "ktau_twin_copied", 1));
}

#ifdef __x86_64__
TEST(an_alias_leads_to_its_function)
{
	const char *expected = "vmlinux:__do_sys_getppid~0";

	EXPECT_STREQ(expected, listed(KTAU_QUERY_ALIAS, "__x64_sys_getppid"));
	EXPECT_STREQ(expected, listed(KTAU_QUERY_ALIAS, "vmlinux:__x64_sys_getppid"));
	EXPECT_STREQ("", listed(KTAU_QUERY_ALIAS, "ktau_twin_a:__x64_sys_getppid"));
	EXPECT_STREQ("", listed(KTAU_QUERY_ALIAS, "jiffies"));
}
#endif

/* With IBT only one of the two starts with endbr64, since only its address is taken. */
TEST(an_address_names_the_function_that_starts_there)
{
	static const char *const names[] = { "ktau_fx_leaf", "ktau_fx_irq_first" };
	FILE *symbols = popen("grep -E ' ktau_fx_(leaf|irq_first)\\s' /proc/kallsyms", "r");
	char name[64], *address;

	REQUIRE(symbols);
	for (size_t i = 0; i < COUNT_OF(names); i++) {
		ASSERT_EQ(2, fscanf(symbols, "%p %*c %63s %*s", &address, name));
		EXPECT_STREQ(listed(KTAU_QUERY_PREFIX, name), listed(KTAU_QUERY_ADDRESS, address));
		EXPECT_STREQ("", listed(KTAU_QUERY_ADDRESS, address + 16));
	}
	EXPECT_STREQ("", listed(KTAU_QUERY_ADDRESS, NULL));
	EXPECT_STREQ("", listed(KTAU_QUERY_ADDRESS, name));
	EXPECT_STREQ("", listed(KTAU_QUERY_ADDRESS, (void *)-1));
}

TEST(an_unsafe_function_is_marked_and_refused)
{
	const struct ktau_event_desc *event = first("__traceiter_sched_switch");

	EXPECT_EQ(KTAU_EVENT_UNSAFE, event->flags);
	EXPECT_EQ(-EOPNOTSUPP, create_by_id(event->id));
}

/* With no watch, the module's ftrace callbacks rest on a spare function and its kprobes are disabled. */
static unsigned int hooked_functions(void)
{
	g_autofree char *text = read_text(HOOKED_FUNCTIONS);
	unsigned int count = 0;

	for (char *line = strtok(text, "\n"); line; line = strtok(NULL, "\n"))
		count += line[0] != '\t' && !g_str_has_prefix(line, "ktau_spare_target ") &&
			 !strstr(line, "[DISABLED]");
	return count;
}

static bool probe_is_gone(struct raw_watch *watch, const char *name)
{
	GPtrArray *events = raw_query(watch->fd, KTAU_QUERY_WATCH, NULL);

	return ((struct ktau_event_desc *)events->pdata[raw_cell(watch, name)])->flags & KTAU_EVENT_GONE;
}

/* The second module is likely to get the addresses that the first had. */
TEST(a_module_that_goes_keeps_its_counts_and_gives_none_to_the_next)
{
	uint32_t id = first("ktau_twin_only_a")->id;
	struct raw_watch *watch, *later;

	MUST(module_unload("ktau_twin_b"));
	watch = raw_watch_self(0, "ktau_twin_only_a ktau_twin_common");
	MUST(write_number(TWIN_CALL("a"), 3));
	MUST(module_unload("ktau_twin_a"));
	EXPECT_TRUE(probe_is_gone(watch, "ktau_twin_only_a"));
	EXPECT_EQ(-ENOENT, create_by_id(id));

	MUST(module_load("ktau_twin_b", ""));
	MUST(write_number(TWIN_CALL("b"), 5));
	EXPECT_EQ(3, calls_in_cell(watch, "ktau_twin_a:ktau_twin_only_a", 0));
	EXPECT_EQ(3, calls_in_cell(watch, "ktau_twin_a:ktau_twin_common", 0));

	MUST(module_load("ktau_twin_a", ""));
	later = raw_watch_self(0, "ktau_twin_only_a ktau_twin_only_b");
	MUST(write_number(TWIN_CALL("a"), 7));
	MUST(write_number(TWIN_CALL("b"), 1));
	EXPECT_EQ(probe_is_gone(watch, "ktau_twin_only_a") ? 3 : 10,
		  calls_in_cell(watch, "ktau_twin_only_a", 0));
	EXPECT_EQ(7, calls_in_cell(later, "ktau_twin_only_a", 0));
	EXPECT_EQ(1, calls_in_cell(later, "ktau_twin_only_b", 0));

	/* No hook of the first module has passed to the function that has its address now. */
	raw_close(watch);
	raw_close(later);
	WAIT_UNTIL(!hooked_functions());
}

/* To ftrace, a filter that has become empty means every function. */
TEST(probes_stay_while_any_watch_needs_them_and_no_longer)
{
	struct raw_watch *plain, *one, *two;
	unsigned int built_in;

	/* A worker takes away the probes of the earlier cases, in no fixed order. */
	WAIT_UNTIL(!hooked_functions());
	plain = raw_watch_self(0, NULL);
	built_in = hooked_functions();
	EXPECT_GT(built_in, 0);
	EXPECT_LE(built_in, 10);

	one = raw_watch_self(0, "ktau_fx_leaf");
	two = raw_watch_self(0, "ktau_fx_leaf");
	EXPECT_EQ(built_in + 1, hooked_functions());
	raw_close(one);
	fixture(FIXTURE_LEAF, 4);
	EXPECT_EQ(4, calls_in_cell(two, "ktau_fx_leaf", 0));
	raw_close(two);
	WAIT_UNTIL(hooked_functions() == built_in);
	raw_close(plain);
	WAIT_UNTIL(!hooked_functions());
}

TEST(turning_ftrace_off_never_stops_the_count_in_silence)
{
	const char *knob = "/proc/sys/kernel/ftrace_enabled";
	struct raw_watch *watch = raw_watch_self(0, "ktau_fx_leaf");
	int err = write_number(knob, 0);

	fixture(FIXTURE_LEAF, 4);
	MUST(write_number(knob, 1));
	EXPECT_EQ(4, calls_in_cell(watch, "ktau_fx_leaf", 0))
		TH_LOG("the write gave %d", err);
	raw_close(watch);
	raw_wait_idle();

	/* Later kernels no longer let anyone turn it off. */
	WAIT_UNTIL((err = write_number(knob, 0)) != -EBUSY);
	if (err == -EOPNOTSUPP)
		return;
	ASSERT_EQ(0, err);
	EXPECT_EQ(WITHOUT_FTRACE, raw_try_create((struct ktau_create){}, "ktau_fx_leaf", NULL));
	MUST(write_number(knob, 1));
}

TEST_HARNESS_MAIN
