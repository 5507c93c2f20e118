// SPDX-License-Identifier: GPL-2.0
/* Event lists and the device's errors, against the events of ../catalog.c. */
#include <fcntl.h>
#include <glib.h>
#include <pthread.h>
#include <sys/stat.h>

#include <kselftest_harness.h>

#include "base/error.h"
#include "counters/catalog.h"
#include "kernel/device.h"
#include "support.h"

static const char *error_name(int error)
{
	static const char *const names[256] = {
		[E2BIG] = "E2BIG", [EACCES] = "EACCES", [EINVAL] = "EINVAL", [EISDIR] = "EISDIR",
		[ENOENT] = "ENOENT", [EOPNOTSUPP] = "EOPNOTSUPP", [EPERM] = "EPERM",
	};

	return names[error] ?: ktau_strerror(error);
}

/* The places of a list, as in "a INCL_b", or the name of its error and the sentence. */
static const char *places(const char *text, unsigned int flags)
{
	static const char *const prefixes[] = { "", "INCL_", "NUM_" };
	static char result[1024];
	struct ktau_eventlist list;
	char *at = result;
	int err;

	errno = EDOM;
	err = ktau_eventlist_resolve(&list, MOCK_FD, text, flags);
	REQUIRE(errno == EDOM);
	*at = '\0';
	if (err)
		sprintf(result, "%s: %s", error_name(-err), ktau_last_error());
	for (uint32_t i = 0; i < list.nr_selected; i++)
		at += sprintf(at, "%s%s%s", i ? " " : "", prefixes[list.selected[i].value],
			      list.names[list.selected[i].cell]);
	if (!err && !(flags & KTAU_LIST_JOINED))
		mock_check_list(&list, flags);
	ktau_eventlist_free(&list);
	return result;
}

static bool is_like(const char *got, const char *pattern)
{
	if (g_pattern_match_simple(pattern, got))
		return true;
	fprintf(stderr, "#      got: %s\n# expected: %s\n", got, pattern);
	return false;
}

#define GIVES(text, pattern)	EXPECT_TRUE(is_like(places(text, 0), pattern))
#define COUNTS(text, pattern)	EXPECT_TRUE(is_like(places(text, KTAU_LIST_ONE_PLACE), pattern))
#define SAVE(path, literal)	REQUIRE(g_file_set_contents(path, literal, sizeof(literal) - 1, NULL))

TEST(commas_and_blanks_separate_and_duplicates_keep_their_places)
{
	GIVES(" vfs_write,,user\tvfs_write\r\n\u00a0sys_read, ", "vfs_write user vfs_write sys_read");
	GIVES(NULL, "");
	GIVES(" , # nothing", "");
}

TEST(prefixes_choose_the_value)
{
	GIVES("INCL_vfs_write NUM_fault EXCL_irq KTAU_user KTAU_NUM_sys_read* KTAU_INCL_mod_a:twin",
	      "INCL_vfs_write NUM_fault irq user NUM_sys_read NUM_sys_readv INCL_mod_a:twin");
	GIVES("incl_vfs_write", "ENOENT: *are upper case*");
}

TEST(globs_take_functions_unless_they_begin_with_sys)
{
	GIVES("sys_*", "sys_read sys_readv sys_unknown sys_write");
	GIVES("sched*", "vmlinux:schedule");
	GIVES("*:sys_*", "fb:sys_fillrect");
	GIVES("vfs_?ead vfs_[w]*", "vfs_read vfs_read.part.0 vfs_write");
	GIVES("mod-b:*", "mod_b:twin");
	GIVES("nothing_*", "ENOENT: the glob 'nothing_*' matches no traceable function*");
	GIVES("sys_fill*", "ENOENT: *matches no system call*");
}

TEST(a_module_always_means_a_function)
{
	GIVES("schedule vmlinux:schedule vmlinux:vfs_write", "schedule vmlinux:schedule vfs_write");
	GIVES("mod_a:vfs_write", "ENOENT: *did you mean vmlinux:vfs_write?");
}

TEST(recordings_take_all_clones_and_copies)
{
	GIVES("vfs_read finish", "vfs_read vfs_read.part.0 finish.isra.0");
	GIVES("s_next twin s_next~2", "s_next~1 s_next~2 mod_a:twin mod_b:twin s_next~2");
	GIVES("s_next~3", "ENOENT: *did you mean s_next~1 or s_next~2?");
}

TEST(counters_give_a_name_one_place)
{
	COUNTS("vfs_read finish s_next~1 mod_b:twin", "vfs_read finish.isra.0 s_next~1 mod_b:twin");
	COUNTS("s_next", "EINVAL: 's_next' is ambiguous*: s_next~1 s_next~2");
	COUNTS("twin", "EINVAL: *: mod_a:twin mod_b:twin");
	COUNTS("twi[n]", "mod_a:twin mod_b:twin");
}

TEST(aliases_and_addresses_share_the_cell_of_their_function)
{
	GIVES("__x64_sys_getppid __do_sys_getppid", "__x64_sys_getppid __x64_sys_getppid");
	GIVES("NUM_" MOCK_VFS_WRITE " vfs_write", "NUM_vfs_write vfs_write");
	GIVES("0x1234", "ENOENT: no traceable function starts at 0x1234*");
	mock.unprivileged = true;
	GIVES(MOCK_VFS_WRITE, "EPERM: *not permitted*CAP_SYSLOG*");
}

TEST(what_cannot_be_measured_says_why)
{
	GIVES("vfs_wirte", "ENOENT: no such symbol 'vfs_wirte'*did you mean vfs_write?*");
	GIVES("VFS_WRITE", "ENOENT: *did you mean vfs_write?*");
	GIVES("write", "ENOENT: *did you mean sys_write?*");
	GIVES("old", "ENOENT: no such symbol 'old' in this kernel or its loaded modules. *");
	GIVES("__schedule", "EOPNOTSUPP: '__schedule' is not traceable: *no ftrace hook*");
	GIVES("mod_a:quiet", "EOPNOTSUPP: *no ftrace hook*");
	GIVES("mod_b:quiet", "ENOENT: *");
	GIVES("vfs_read.cold", "EOPNOTSUPP: *not traceable: it is a piece of a function*");
	GIVES("jiffies", "EOPNOTSUPP: *it is data*");
	GIVES("__traceiter_x", "EOPNOTSUPP: *would not be safe*");
	GIVES("secret", "EACCES: 'secret' is not permitted: *ktau allow add 'secret'");
	GIVES("secr*", "EACCES: *not permitted*");
}

TEST(a_glob_says_what_it_left_out)
{
	struct ktau_eventlist list;

	ASSERT_EQ(0, ktau_eventlist_resolve(&list, MOCK_FD, "*", 0));
	EXPECT_EQ(12U, list.nr_selected);
	EXPECT_TRUE(is_like(list.note, "*1 not safe*__traceiter_x*1 not permitted*secret*"));
	ktau_eventlist_free(&list);
}

TEST(bad_syntax_is_named)
{
	GIVES("a;b", "EINVAL: bad event 'a;b': unexpected ';'*");
	GIVES("vfs_write()", "EINVAL: *unexpected '('*");
	GIVES("\u201cuser\u201d", "EINVAL: *outside ASCII*");
	GIVES("a\033[2J", "EINVAL: bad event 'a\\x1b[2J'*");
	GIVES("ext4: read", "EINVAL: *a name is missing*");
	GIVES("INCL_", "EINVAL: *a name is missing*");
	GIVES("a:b:c", "EINVAL: *unexpected ':'*");
	GIVES("s_next~0", "EINVAL: *number of a copy*");
	GIVES("0x", "EINVAL: *hexadecimal*");
	GIVES("0x1ffffffff81001000", "EINVAL: *hexadecimal*");
	GIVES("@ f", "EINVAL: *write @FILE*");
}

TEST(files_read_as_editors_save_them)
{
	MUST(mkdir("lists", 0700));
	SAVE("lists/outer", "\ufeffuser # irq, @none\r\n\r\n@inner\rfault#x\nvfs_write");
	SAVE("lists/inner", "NUM_irq\n");
	GIVES("kernel,@lists/outer,kernel", "kernel user NUM_irq fault vfs_write kernel");

	SAVE("lists/inner", "irq\r\n\r\nvfs_wirte\r\n");
	GIVES("@lists/outer", "ENOENT: lists/inner:3: no such symbol*");
	SAVE("wide", "\xff\xfeu\0s\0e\0r\0");
	GIVES("@wide", "EINVAL: *is in UTF-16: save it as UTF-8");
	SAVE("a b, c", "irq");
	GIVES("@a b, c", "irq");
	GIVES("@missing", "ENOENT: cannot read the event list 'missing': No such file*");
	GIVES("@lists", "EISDIR: *Is a directory");
}

static char *repeated(const char *text, size_t times)
{
	GString *all = g_string_new(NULL);

	while (times--)
		g_string_append(all, text);
	return g_string_free(all, FALSE);
}

TEST(limits_are_refused)
{
	g_autofree char *files = repeated("@empty ", 1025), *globs = repeated("sys_w* ", 1025);
	g_autofree char *name = repeated("x", 5000);

	SAVE("loop", "@loop @loop");
	SAVE("empty", "");
	GIVES("@loop", "E2BIG: *does it name itself?");
	GIVES(files, "E2BIG: *at most 1024 files");
	GIVES(globs, "E2BIG: *at most 1024 globs");
	GIVES(name, "EINVAL: *no name is 5000 bytes long");
	MUST(truncate("empty", 1L << 32));
	GIVES("@empty", "EINVAL: *NUL bytes*");
	mock.max_functions = 2;
	GIVES("twin twin", "mod_a:twin mod_b:twin mod_a:twin mod_b:twin");
	GIVES("twin vfs_write", "E2BIG: 'vfs_write' takes the event list past 2 functions*");
}

TEST(a_whole_kernel_fits)
{
	g_autofree char *many = repeated("* ", 24);
	struct ktau_eventlist list;

	mock.nr_generated = 45000;
	ASSERT_EQ(0, ktau_eventlist_resolve(&list, MOCK_FD, "* zz_44999", 0));
	EXPECT_EQ(45012U, list.nr_events - list.nr_fixed);
	EXPECT_EQ(list.nr_events - 1, list.selected[45012].cell);
	ktau_eventlist_free(&list);
	GIVES(many, "E2BIG: *places*");
}

TEST(a_joiner_gets_the_cells_of_its_watch)
{
	struct ktau_eventlist made, joined;

	ASSERT_EQ(0, ktau_eventlist_resolve(&made, MOCK_FD, "vfs_write twin", 0));
	mock.watch = &made;
	EXPECT_STREQ("mod_b:twin vfs_write irq", places("mod_b:twin none vfs_* irq", KTAU_LIST_JOINED));
	ASSERT_EQ(0, ktau_eventlist_of_watch(&joined, MOCK_FD));
	ASSERT_EQ(made.nr_events, joined.nr_events);
	EXPECT_EQ(made.nr_fixed, joined.nr_fixed);
	for (uint32_t cell = 0; cell < made.nr_events; cell++)
		EXPECT_STREQ(made.names[cell], joined.names[cell]);
	ktau_eventlist_free(&made);
	ktau_eventlist_free(&joined);
}

TEST(each_failure_to_open_has_its_own_fix)
{
	struct ktau_counters *counters;

	errno = EDOM;
	mock.open_error = ENOENT;
	EXPECT_EQ(-ENOENT, ktau_counters_open("user", &counters));
	EXPECT_TRUE(is_like(ktau_last_error(), "cannot open /dev/ktau: No such file*the module is*"));
	mock.open_error = EACCES;
	EXPECT_EQ(-EACCES, ktau_counters_open("user", &counters));
	EXPECT_TRUE(is_like(ktau_last_error(), "*Permission denied*usermod -aG ktau*"));
	mock.open_error = 0;
	mock.abi = 99;
	EXPECT_EQ(-EPROTO, ktau_counters_open("user", &counters));
	EXPECT_TRUE(is_like(ktau_last_error(), "*ABI version 99, *needs version 1: *rmmod*"));
	EXPECT_EQ(NULL, counters);
	EXPECT_EQ(-EINVAL, ktau_counters_read(counters, NULL, 0));
}

static void *fail_elsewhere(void *unused)
{
	ktau_fail(-EINVAL, "theirs");
	return NULL;
}

TEST(the_last_error_is_the_threads_own)
{
	pthread_t thread;

	ktau_fail(-EINVAL, "mine");
	ASSERT_EQ(0, pthread_create(&thread, NULL, fail_elsewhere, NULL));
	pthread_join(thread, NULL);
	EXPECT_STREQ("mine", ktau_last_error());
}

TEST_HARNESS_MAIN
