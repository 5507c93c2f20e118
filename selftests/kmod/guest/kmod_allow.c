// SPDX-License-Identifier: GPL-2.0
/*
 * The allow list, and the file from which the module takes it.
 *
 * runs: once
 */

#include "expect.h"

/* A bit for each of these that a member may select. */
static const char *const functions[] = {
	"ktau_fx_leaf", "ktau_fx_tail_to", "ktau_twin_clone.isra.0", "ktau_twin_a:ktau_twin_common",
	"ktau_twin_b:ktau_twin_common", "vfs_write",
};

enum { LEAF = 1, TAIL = 2, CLONE = 4, IN_A = 8, IN_B = 16, WRITE = 32, ALL = 63 };

static long job_allowed(long unused)
{
	long allowed = 0;

	for (size_t i = 0; i < COUNT_OF(functions); i++) {
		g_autoptr(GArray) ids = raw_functions(functions[i]);
		const char *colon = strchr(functions[i], ':');
		int fd = raw_open();
		GPtrArray *events = raw_query(fd, KTAU_QUERY_PREFIX, colon ? colon + 1 : functions[i]);

		for (unsigned int e = 0; e < events->len; e++) {
			const struct ktau_event_desc *event = events->pdata[e];

			if (event->id == g_array_index(ids, uint32_t, 0))
				allowed |= !(event->flags & KTAU_EVENT_FORBIDDEN) << i;
		}
		close(fd);
	}
	return allowed;
}

static long job_create(long patterns)
{
	return raw_try_create((struct ktau_create){}, (const char *)patterns, NULL);
}

TEST(nothing_is_allowed_at_first)
{
	struct actor *member = actor_fork_as(UID_FIRST);

	EXPECT_STREQ("", raw_get_allow());
	EXPECT_EQ(0, actor_do(member, job_allowed, 0));
	EXPECT_EQ(-EACCES, actor_do(member, job_create, (long)"vfs_write"));
	EXPECT_EQ(ALL, job_allowed(0));
}

TEST(patterns_mean_what_the_interface_says)
{
	static const struct { const char *list; long allowed; } lists[] = {
		{ "ktau_fx_leaf", LEAF },
		{ "ktau_fx_lea,tau_fx_leaf", 0 },
		{ "ktau_fx_*", LEAF | TAIL },
		{ "ktau_fx_[l]ea? vfs_write", LEAF | WRITE },
		{ "ktau_twin_clone", CLONE },
		{ "ktau_twin_common", IN_A | IN_B },
		{ "ktau_twin_b:ktau_twin_common", IN_B },
		{ "ktau_twin_a:*", CLONE | IN_A },
		{ "vmlinux:*", WRITE },
		{ "# vfs_write\nktau_fx_leaf#,ktau_fx_tail_to\n", LEAF },
		{ " ,,\tktau_fx_leaf\r\n\r\nvfs_write,\r\n", LEAF | WRITE },
		{ "all-functions", ALL },
		{ "ktau-[s-u]win-a:*", CLONE | IN_A },
		{ "ktau_fx_leaf\u00a0vfs_write\u00a0", LEAF | WRITE },
		{ "", 0 },
	};
	struct actor *member = actor_fork_as(UID_FIRST);

	for (size_t i = 0; i < COUNT_OF(lists); i++) {
		MUST(raw_set_allow(lists[i].list));
		EXPECT_STREQ(lists[i].list, raw_get_allow());
		EXPECT_EQ(lists[i].allowed, actor_do(member, job_allowed, 0))
			TH_LOG("with the list \"%s\"", lists[i].list);
	}
}

static const char *const bad_lists[] = {
	"/*\n * disk\n */\nvfs_write\n", "vfs_write\n*", "**", "*:*", "?*", "[a-z_]*", "vfs_ *",
	"\"vfs_write\"", "vfs_write;", "; vfs_write", "!vfs_write", "ktau_twin_a: *", "vfs_[a",
};

TEST(a_list_with_a_bad_line_changes_nothing)
{
	struct actor *member = actor_fork_as(UID_FIRST);

	MUST(raw_set_allow("ktau_fx_leaf"));
	for (size_t i = 0; i < COUNT_OF(bad_lists); i++) {
		EXPECT_EQ(-EINVAL, raw_set_allow(bad_lists[i]))
			TH_LOG("with the list \"%s\"", bad_lists[i]);
	}
	EXPECT_STREQ("ktau_fx_leaf", raw_get_allow());
	EXPECT_EQ(LEAF, actor_do(member, job_allowed, 0));
	MUST(raw_set_allow(""));
}

static long job_set_allow(long list)
{
	return raw_set_allow((const char *)list);
}

TEST(a_new_list_binds_only_later_watches)
{
	struct ktau_create create = { .size = sizeof(create), .nr_functions = 2 };
	struct actor *root = actor_fork();
	struct raw_watch *watch;

	MUST(raw_set_allow("ktau_fx_leaf"));
	become_user(UID_FIRST, true);
	EXPECT_EQ(-EPERM, raw_set_allow("*"));
	EXPECT_STREQ("ktau_fx_leaf", raw_get_allow());
	create.functions = (uintptr_t)raw_functions("ktau_fx_leaf vfs_write")->data;
	EXPECT_EQ(-EACCES, raw_ioctl(raw_open(), KTAU_IOC_CREATE, &create));
	EXPECT_EQ(1, create.refused);

	watch = raw_watch_self(0, "ktau_fx_leaf");
	MUST(actor_do(root, job_set_allow, (long)""));
	fixture(FIXTURE_LEAF, 3);
	EXPECT_CALLS(3, watch, raw_snapshot(watch, 0), "ktau_fx_leaf");
	EXPECT_EQ(-EACCES, job_create((long)"ktau_fx_leaf"));
}

TEST(a_list_that_is_too_long_is_refused_whole)
{
	char *longest = g_strnfill(KTAU_ALLOW_MAX, ' ');

	MUST(raw_set_allow(longest));
	EXPECT_EQ(-E2BIG, raw_set_allow(g_strnfill(KTAU_ALLOW_MAX + 1, '*')));
	EXPECT_EQ(KTAU_ALLOW_MAX, strlen(raw_get_allow()));
	MUST(raw_set_allow(""));
}

static long allowed_after_loading(const char *text)
{
	g_autofree char *parameter = g_strdup_printf("allow_file=%s/allow", g_get_current_dir());
	struct actor *member;
	long allowed;

	WAIT_UNTIL(!module_unload("ktau"));
	unlink("allow");
	if (text)
		MUST(write_text("allow", text));
	MUST(module_load("ktau", parameter));
	member = actor_fork_as(UID_FIRST);
	allowed = actor_do(member, job_allowed, 0);
	actor_end(member);
	return allowed;
}

TEST(the_file_is_read_at_load_as_an_editor_saved_it)
{
	EXPECT_EQ(LEAF | WRITE,
		  allowed_after_loading("\xef\xbb\xbfktau_fx_leaf\r\n# for all\r\nvfs_write"));
	EXPECT_STREQ("ktau_fx_leaf\nvfs_write", raw_get_allow());
}

TEST(a_missing_bad_or_oversized_file_allows_nothing)
{
	char *oversized = g_strnfill(2 * KTAU_ALLOW_MAX, '\n');

	EXPECT_EQ(0, allowed_after_loading("vfs_write\n/*\n * disk\n */\n"));
	EXPECT_EQ(0, allowed_after_loading(g_strconcat("vfs_write", oversized, NULL)));
	EXPECT_EQ(0, allowed_after_loading(NULL));
}

TEST_HARNESS_MAIN
