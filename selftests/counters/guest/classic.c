// SPDX-License-Identifier: GPL-2.0
/*
 * The classic API, called as TAU calls it, by an ordinary user with that user's own symbol file.
 * runs: once
 */
#include <glib.h>
#include <sys/syscall.h>

#include <kselftest_harness.h>
#include <ktau_proc_interface.h>

#include "base/clock.h"
#include "fixture.h"
#include "raw_netlink.h"

static char *symbols;

/* As TAU looks a name up. */
static unsigned long token(const char *name)
{
	g_autofree char *line = g_strdup_printf(" T %s\n", name);
	const char *found = strstr(symbols, line);

	REQUIRE(found);
	return strtoul(found - 8, NULL, 16);
}

static ktau_ush_ctr *must_get(ktau_ushcont **cont, int count, unsigned long *syms)
{
	ktau_ush_ctr *ctr;

	*cont = ktau_add_container(KTAU_TYPE_PROFILE, 1, NULL, 0, NULL, 2000);
	REQUIRE(*cont && !ktau_get_counter(*cont, "KTAU_MULTICTR", count, syms, &ctr));
	return ctr;
}

static void call_getppid(int times)
{
	while (times--)
		syscall(SYS_getppid);
}

TEST(values_are_calls_and_ticks)
{
	unsigned long sleep = token("ktau_fx_sleep");
	unsigned long syms[] = { sleep, sleep, sleep, token("schedule_vol"), token("schedule_pre"),
				 token("preempted"), token("schedule") };
	int types[] = { KTAU_SHCTR_TYPE_NUM, KTAU_SHCTR_TYPE_INCL, KTAU_SHCTR_TYPE_EXCL };
	unsigned long long v[7], excl[7], ticks, ns;
	struct fixture_run run;
	ktau_ushcont *cont;
	ktau_ush_ctr *ctr;

	become_user(UID_FIRST, true);
	ctr = must_get(&cont, 7, syms);
	ns = now_ns();
	ticks = ktau_cycles();
	run = fixture(FIXTURE_SLEEP, 3, .sleep_ns = 100 * MS);
	ticks = ktau_cycles() - ticks;
	ns = now_ns() - ns;
	ASSERT_EQ(0, ktau_copy_counter_type(ctr, v, 3, types));
	ASSERT_EQ(0, ktau_copy_counter_excl(ctr, excl, 7));

	EXPECT_EQ(3U, v[0]);
	EXPECT_LE(v[1], ticks + ticks / 100);
	EXPECT_GE(v[1], 0.99 * run.times[FX_SLEEP].inside_ns * ticks / ns);
	EXPECT_EQ(v[2], excl[0]);
	EXPECT_GT(excl[3], v[2]);
	/* Each of the three was rounded down. */
	EXPECT_LE(excl[6] - (excl[3] + excl[4] + excl[5]), 2U);
	EXPECT_EQ(token("blocked"), syms[3]);
	EXPECT_EQ(token("runnable"), syms[4]);

	EXPECT_EQ(0, ktau_copy_counter_incl(ctr, excl, 1));
	EXPECT_EQ(v[1], excl[0]);
	EXPECT_EQ(-EINVAL, ktau_copy_counter_count(ctr, v, 8));
	EXPECT_EQ(-EINVAL, ktau_copy_counter_count(ctr, v, -1));
	EXPECT_EQ(-EINVAL, ktau_copy_counter_type(ctr, v, 1, &(int){ 3 }));
	EXPECT_EQ(0, ktau_put_counter(ctr));
	EXPECT_EQ(0, ktau_del_container(KTAU_TYPE_PROFILE, 1, NULL, 0, NULL, cont));
}

TEST(a_symbol_that_cannot_be_measured_is_an_error)
{
	ktau_ushcont *cont = ktau_add_container(KTAU_TYPE_PROFILE, 1, NULL, 0, NULL, 2000);
	unsigned long syms[] = { 0, 0x81001000, token("vfs_read"), 0xffffffff81001000 };
	static const int errors[] = { -ENOENT, -ENOENT, -EACCES, -EPERM };
	ktau_ush_ctr *ctr;

	become_user(UID_FIRST, true);
	for (size_t i = 0; i < COUNT_OF(syms); i++)
		EXPECT_EQ(errors[i], ktau_get_counter(cont, "expected", 1, &syms[i], &ctr));
}

TEST(a_childs_put_and_delete_leave_the_parent_alone)
{
	unsigned long sym = token("sys_getppid");
	unsigned long long calls;
	ktau_ushcont *cont;
	ktau_ush_ctr *ctr = must_get(&cont, 1, &sym);
	pid_t child = MUST(fork());

	if (!child) {
		REQUIRE(ktau_copy_counter_count(ctr, &calls, 1) == -ESTALE && !ktau_put_counter(ctr));
		REQUIRE(!ktau_del_container(KTAU_TYPE_PROFILE, 1, NULL, 0, NULL, cont));
		ctr = must_get(&cont, 1, &sym);
		call_getppid(7);
		_exit(ktau_copy_counter_count(ctr, &calls, 1) || calls != 7);
	}
	EXPECT_EQ(0, reap(child));
	call_getppid(100);
	EXPECT_EQ(0, ktau_copy_counter_count(ctr, &calls, 1));
	EXPECT_EQ(100U, calls);
	EXPECT_EQ(0, ktau_del_container(KTAU_TYPE_PROFILE, 1, NULL, 0, NULL, cont));
	EXPECT_FALSE(file_has("/proc/self/maps", KTAU_DEVICE));
}

static long read_profiles(int self, ktau_output **out)
{
	long size = read_size(KTAU_TYPE_PROFILE, self, NULL, 0, 0, NULL, -1), used;
	g_autofree char *buf = g_malloc(MAX(size, 1));

	used = read_data(KTAU_TYPE_PROFILE, self, NULL, 0, buf, size, 0, NULL);
	REQUIRE(size > 0 && used > 0 && unpack_bindata(KTAU_TYPE_PROFILE, buf, used - 1, out) == -EINVAL);
	return unpack_bindata(KTAU_TYPE_PROFILE, buf, size, out);
}

static unsigned int calls_of(const ktau_output *task, const char *name)
{
	unsigned long wanted = token(name);

	for (unsigned int i = 0; i < task->size; i++) {
		if (task->ent_lst[i].entry.addr == wanted)
			return task->ent_lst[i].entry.data.timer.count;
	}
	return 0;
}

static pid_t start_measured_child(void)
{
	unsigned long sym = token("fault");
	pid_t child = fork_child();
	ktau_ushcont *cont;

	if (!child) {
		must_get(&cont, 1, &sym);
		call_getppid(9);
		syscall(SYS_ppoll, NULL, 0, NULL, NULL, 0);
	}
	WAIT_UNTIL(asleep_in(child, SYS_ppoll));
	return child;
}

TEST(whole_profiles_have_the_callers_threads_and_only_grow)
{
	unsigned long sym = token("ktau_fx_sleep");
	ktau_output *start, *stop, *gain;
	ktau_ushcont *cont;
	char small[8];
	pid_t child;

	become_user(UID_FIRST, true);
	child = start_measured_child();
	must_get(&cont, 1, &sym);
	call_getppid(5);
	fixture(FIXTURE_SLEEP, 2, .sleep_ns = MS);
	ASSERT_EQ(2, read_profiles(0, &start));
	EXPECT_EQ(getpid(), start[0].pid);
	EXPECT_EQ(5U, calls_of(&start[0], "sys_getppid"));
	EXPECT_EQ(9U, calls_of(&start[1], "sys_getppid"));
	EXPECT_EQ(-ENOSPC, read_data(KTAU_TYPE_PROFILE, 0, &child, 1, small, sizeof(small), 0, NULL));

	kill_and_reap(child);
	ktau_del_container(KTAU_TYPE_PROFILE, 1, NULL, 0, NULL, cont);
	sym = token("fault");
	must_get(&cont, 1, &sym);
	call_getppid(30);
	ASSERT_EQ(2, read_profiles(0, &stop));
	EXPECT_EQ(2U, calls_of(&stop[0], "ktau_fx_sleep"));
	ASSERT_EQ(2, ktau_diff_profiles(start, 2, stop, 2, &gain));
	EXPECT_EQ(30U, calls_of(&gain[0], "sys_getppid"));
	EXPECT_EQ(0U, calls_of(&gain[1], "sys_getppid"));
	EXPECT_EQ(1, read_profiles(1, &stop));
}

static void drop_privilege(void *unused)
{
	become_user(UID_FIRST, true);
}

int main(int argc, char **argv)
{
	g_autofree char *tool = g_strconcat(getenv("KTAU_BUILD"), "/bin/ktau", NULL);
	pid_t roots;
	int status;

	REQUIRE(!raw_set_allow("ktau_fx_sleep"));
	REQUIRE(g_spawn_sync(NULL, (char *[]){ tool, "list", "--tau-symbols", NULL }, NULL, 0,
			     drop_privilege, NULL, &symbols, NULL, NULL, NULL));
	REQUIRE(g_str_has_suffix(symbols, "\n00000000 D _etext\n"));
	/* No case may see this one, which is root's. */
	roots = start_measured_child();
	status = test_harness_run(argc, argv);
	kill_and_reap(roots);
	return status;
}
