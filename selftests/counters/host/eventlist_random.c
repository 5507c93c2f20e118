// SPDX-License-Identifier: GPL-2.0
/* Properties of event lists, on seeded random ones. */
#include <glib.h>

#include <kselftest_harness.h>

#include "counters/catalog.h"
#include "support.h"

#define PICK(array, seed)	((array)[next_random(seed) % COUNT_OF(array)])

static const char *const names[] = {
	"user", "schedule", "vmlinux:schedule", "sys_write", "vfs_write", "vfs_read.part.0",
	"s_next~2", "mod_a:twin",
};

static const char *const separators[] = {
	",", " ", "\t", "\n", "\r\n", "\r", " , ", "\ufeff", "\u00a0", "# irq @x,\n", " #\r\n",
};

/* By enum rec_value. */
static const char *const prefixes[][2] = {
	{ "", "KTAU_EXCL_" }, { "INCL_", "KTAU_INCL_" }, { "NUM_", "KTAU_NUM_" },
};

static void check_spelling(uint64_t seed)
{
	g_autoptr(GString) text = g_string_new(NULL);
	size_t count = next_random(&seed) % 12;
	struct ktau_eventlist list;
	const char *chosen[12];
	uint32_t values[12];

	for (size_t i = 0; i < count; i++) {
		chosen[i] = PICK(names, &seed);
		values[i] = next_random(&seed) % 3;
		g_string_append(text, PICK(separators, &seed));
		g_string_append(text, PICK(prefixes[values[i]], &seed));
		g_string_append(text, chosen[i]);
	}
	if (next_random(&seed) % 8 == 0) {
		unlink("f");
		REQUIRE(g_file_set_contents("f", text->str, -1, NULL));
		g_string_assign(text, "@f");
	}

	REQUIRE(!ktau_eventlist_resolve(&list, MOCK_FD, text->str, 0) && list.nr_selected == count);
	for (size_t i = 0; i < count; i++) {
		REQUIRE(!strcmp(list.names[list.selected[i].cell], chosen[i]));
		REQUIRE(list.selected[i].value == values[i]);
	}
	ktau_eventlist_free(&list);
}

TEST(spelling_does_not_change_a_list)
{
	for (long seed = 0; seed < scaled(3000, 300000); seed++)
		check_spelling(seed);
}

/* No piece has a slash, so a list can name only files of this test's own directory. */
static bool check_noise(uint64_t seed)
{
	static const char *const pieces[] = {
		"vfs_", "read", "s_next", "twin", "sys_", "*", "*", "?", "[", "]", "!", ":", "~", "1",
		".", ",", " ", "#", "\n", "@", "0x", "NUM_", "KTAU_", "vmlinux:", "\xef\xbb", "\xbf", "%s",
	};
	unsigned int flags = seed % 2 ? KTAU_LIST_ONE_PLACE : 0;
	g_autoptr(GString) text = g_string_new(NULL);
	struct ktau_eventlist list;
	int err;

	for (int i = next_random(&seed) % 6; i >= 0; i--)
		g_string_append(text, PICK(pieces, &seed));
	err = ktau_eventlist_resolve(&list, MOCK_FD, text->str, flags);
	if (err)
		mock_check_error(err);
	else
		mock_check_list(&list, flags);
	ktau_eventlist_free(&list);
	return !err;
}

TEST(noise_gives_a_sound_list_or_a_clear_error)
{
	long rounds = scaled(10000, 1000000), accepted = 0;

	for (long seed = 0; seed < rounds; seed++)
		accepted += check_noise(seed);
	EXPECT_GT(accepted, rounds / 50);
	EXPECT_LT(accepted, rounds / 2);
}

TEST_HARNESS_MAIN
