// SPDX-License-Identifier: GPL-2.0
/* The classic API's sums and differences, and its tokens. */
#include <limits.h>

#include <kselftest_harness.h>
#include <ktau_proc_interface.h>

#include "events/token.h"
#include "support.h"

#define ENTRY(at, calls, time) \
	{ .index = (at), .entry = { .addr = (at), .data.timer = { (calls), 2 * (time), (time) } } }

static bool is(const o_ent *entry, unsigned int index, unsigned int calls, unsigned int time)
{
	const struct ktau_timer *timer = &entry->entry.data.timer;

	return entry->index == index && entry->entry.addr == index && timer->count == calls &&
	       timer->excl == time && timer->incl == 2 * time;
}

static o_ent early[] = { ENTRY(5, UINT_MAX, 10), ENTRY(7, 1, 1) };
static o_ent late[] = { ENTRY(3, 1, 4), ENTRY(5, 2, 25) };

TEST(a_difference_follows_threads_and_entries_that_come_and_go)
{
	ktau_output start[] = { { 2, 10, early }, { 2, 20, early } };
	ktau_output stop[] = { { 2, 15, late }, { 2, 20, late } }, *gain;

	ASSERT_EQ(2, ktau_diff_profiles(start, 2, stop, 2, &gain));
	EXPECT_EQ(15, gain[0].pid);
	EXPECT_TRUE(is(&gain[0].ent_lst[1], 5, 2, 25));
	ASSERT_EQ(2U, gain[1].size);
	EXPECT_TRUE(is(&gain[1].ent_lst[0], 3, 1, 4));
	EXPECT_TRUE(is(&gain[1].ent_lst[1], 5, 3, 15));
	free(gain[0].ent_lst);
	free(gain[1].ent_lst);
	free(gain);
}

TEST(a_sum_fits_or_is_refused)
{
	ktau_output in[] = { { 2, 1, early }, { 2, 2, late }, { 2, 3, late } };
	o_ent room[3];
	ktau_output sum = { .ent_lst = room };

	EXPECT_EQ(-ENOSPC, aggr_many_profiles(in, 3, 2, &sum));
	ASSERT_EQ(0, aggr_many_profiles(in, 3, 3, &sum));
	ASSERT_EQ(3U, sum.size);
	EXPECT_TRUE(is(&room[0], 3, 2, 8) && is(&room[1], 5, 3, 60) && is(&room[2], 7, 1, 1));
}

TEST(foreign_data_and_wrong_calls_are_refused)
{
	char junk[64] = "not a profile";
	ktau_output *out;

	EXPECT_EQ(-EINVAL, unpack_bindata(KTAU_TYPE_PROFILE, junk, sizeof(junk), &out));
	EXPECT_EQ(-EINVAL, read_size(KTAU_TYPE_TRACE, 1, NULL, 0, 0, NULL, -1));
	EXPECT_EQ(-EINVAL, read_data(KTAU_TYPE_PROFILE, 0, NULL, 1, junk, sizeof(junk), 0, NULL));
	EXPECT_EQ(-EINVAL, ktau_copy_counter_excl(NULL, NULL, 1));
	EXPECT_EQ(-EINVAL, ktau_put_counter(NULL));
}

static uint32_t token_of(const char *name, const char *module, uint32_t copy)
{
	uint32_t room[32] = {};
	struct ktau_event_desc *event = (void *)room;

	strcpy(stpcpy(event->text, name) + 1, module);
	event->copy = copy;
	return ktau_token(event);
}

/* Users' symbol files hold these. */
TEST(tokens_never_change)
{
	EXPECT_EQ(0x784cf53fU, token_of("schedule", "", 0));
	EXPECT_EQ(0xf65e2c53U, token_of("vfs_write", "vmlinux", 0));
}

TEST(a_copy_is_not_taken_for_a_name_that_is_one_letter_off)
{
	for (char name[] = "a_next"; *name <= 'z'; ++*name) {
		for (uint32_t copy = 2; copy < 9; copy++)
			EXPECT_NE(token_of("s_next", "vmlinux", 1), token_of(name, "vmlinux", copy));
	}
}

TEST_HARNESS_MAIN
