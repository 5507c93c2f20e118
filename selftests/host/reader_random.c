// SPDX-License-Identifier: GPL-2.0
/* The reader keeps its promises on recordings that are cut, or damaged at seeded random. */
#include <sys/mman.h>

#include <kselftest_harness.h>

#include "reader/promises.h"
#include "support.h"

FIXTURE(recording) {
	char *bytes;
	size_t size;
};

FIXTURE_VARIANT(recording) {
	const char *scene;
};

FIXTURE_VARIANT_ADD(recording, small) { "small" };
FIXTURE_VARIANT_ADD(recording, killed) { "killed" };
FIXTURE_VARIANT_ADD(recording, tracer) { "tracer" };

FIXTURE_SETUP(recording)
{
	g_autofree char *mock = g_strconcat(getenv("KTAU_BUILD") ?: "build",
					    "/selftests/programs/mock_recording-plain", NULL);
	g_autofree char *quoted = g_shell_quote(mock);
	g_autofree char *directory = g_dir_make_tmp(NULL, NULL);
	g_autofree char *command = g_strjoin(" ", quoted, directory, variant->scene, NULL);

	REQUIRE(g_spawn_command_line_sync(command, NULL, NULL, NULL, NULL));
	MUST(chdir(directory));
	REQUIRE(g_file_get_contents("0.ktau", &self->bytes, &self->size, NULL));
	unlink("0.ktau");
	unlink("1.ktau");
	MUST(rmdir(directory));
}

FIXTURE_TEARDOWN(recording)
{
	g_free(self->bytes);
}

enum outcome { REFUSED, INCOMPLETE, COMPLETE, OUTCOMES };

static enum outcome read_bytes(const void *bytes, size_t size)
{
	int file = MUST(memfd_create("recording", 0));
	g_autofree char *path = g_strdup_printf("/proc/self/fd/%d", file);
	g_autoptr(GError) error = NULL;
	enum outcome outcome = REFUSED;
	struct rd_recording *rec;

	REQUIRE(write(file, bytes, size) == (ssize_t)size);
	rec = rd_open((const char *[]){ path, NULL }, &error);
	if (rec) {
		check_recording(rec);
		outcome = rec->complete ? COMPLETE : INCOMPLETE;
	} else {
		REQUIRE(strstr(error->message, path));
	}
	rd_close(rec);
	close(file);
	return outcome;
}

TEST_F(recording, any_cut_is_read_and_incomplete)
{
	for (size_t size = 0; size < self->size; size += scaled(4, 1)) {
		ASSERT_EQ(size < sizeof(struct rec_header) ? REFUSED : INCOMPLETE,
			  read_bytes(self->bytes, size)) {
			TH_LOG("cut at %zu", size);
		}
	}
}

static void damage(uint32_t *words, size_t count, uint64_t *seed)
{
	uint32_t *word = &words[next_random(seed) % count];

	switch (next_random(seed) % 5) {
	case 0:
		*word ^= 1U << next_random(seed) % 32;
		break;
	case 1:
		*word = next_random(seed) % 24;
		break;
	case 2:
		*word = UINT32_MAX - next_random(seed) % 16;
		break;
	case 3:
		*word += 8;
		break;
	default:
		*word = words[next_random(seed) % count];
	}
}

TEST_F(recording, any_damage_is_refused_or_adds_up)
{
	unsigned int outcomes[OUTCOMES] = {};

	for (long round = 0; round < scaled(1500, 200000); round++) {
		g_autofree uint32_t *words = g_memdup2(self->bytes, self->size);
		uint64_t seed = round;

		for (int i = next_random(&seed) % 12; i >= 0; i--)
			damage(words, self->size / sizeof(*words), &seed);
		outcomes[read_bytes(words, self->size)]++;
	}
	EXPECT_GT(outcomes[REFUSED], 0);
	EXPECT_GT(outcomes[INCOMPLETE], 100);
}

TEST_HARNESS_MAIN
