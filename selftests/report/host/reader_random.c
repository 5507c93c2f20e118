// SPDX-License-Identifier: GPL-2.0
/* The reader and its commands keep their invariants on recordings that are cut or damaged. */
#include <glob.h>
#include <sys/resource.h>

#include <kselftest_harness.h>

#include "format/format.h"
#include "report/damage.h"
#include "report/read_commands.h"
#include "support.h"

/* A thousand times what the made-up files hold, and far less than their numbers can claim. */
#define MEMORY_MIB	24
/* Likewise for one command. */
#define TIME_LIMIT_NS	SECOND

/* All files of a scene of ../mock_recording-plain.c, or a short history. Returns the size of the first. */
static size_t load_scene(const char *scene, GByteArray *bytes)
{
	bool history = !strcmp(scene, "history");
	g_autofree char *mock = g_strconcat(getenv("KTAU_BUILD") ?: "build", "/selftests/",
					    history ? "history/generate" : "report/mock_recording-plain", NULL);
	g_autofree char *quoted = g_shell_quote(mock);
	g_autofree char *directory = g_dir_make_tmp(NULL, NULL);
	g_autofree char *command = g_strjoin(" ", quoted, directory,
					     history ? "--seconds 5 --threads 1 hang@2+2" : scene, NULL);
	g_autofree char *printed = NULL;
	size_t first = 0, size;
	glob_t files;

	REQUIRE(g_spawn_command_line_sync(command, &printed, NULL, NULL, NULL));
	g_free(command);
	command = g_strconcat(directory, "/*" REC_SUFFIX, NULL);
	REQUIRE(!glob(command, 0, NULL, &files));
	for (size_t i = 0; i < files.gl_pathc; i++) {
		g_autofree char *file = NULL;

		REQUIRE(g_file_get_contents(files.gl_pathv[i], &file, &size, NULL));
		g_byte_array_append(bytes, (void *)file, size);
		first = first ?: size;
		MUST(unlink(files.gl_pathv[i]));
	}
	globfree(&files);
	MUST(rmdir(directory));
	return first;
}

FIXTURE(recording) {
	GByteArray *bytes;
	size_t first_size;
};

FIXTURE_VARIANT(recording) {
	const char *scene;
};

FIXTURE_VARIANT_ADD(recording, small) { "small" };
FIXTURE_VARIANT_ADD(recording, killed) { "killed" };
FIXTURE_VARIANT_ADD(recording, tracer) { "tracer" };
FIXTURE_VARIANT_ADD(recording, job) { "job" };
FIXTURE_VARIANT_ADD(recording, increments) { "increments" };
FIXTURE_VARIANT_ADD(recording, waits) { "waits" };
FIXTURE_VARIANT_ADD(recording, history) { "history" };

FIXTURE_SETUP(recording)
{
	self->bytes = g_byte_array_new();
	self->first_size = load_scene(variant->scene, self->bytes);
}

FIXTURE_TEARDOWN(recording)
{
	g_byte_array_unref(self->bytes);
}

TEST_F(recording, any_cut_is_read_and_incomplete)
{
	for (size_t size = 0; size < self->first_size; size += scaled(4, 1)) {
		set_recording(self->bytes->data, size);
		ASSERT_EQ(size < sizeof(struct rec_header) ? REFUSED : INCOMPLETE,
			  read_recording()) {
			TH_LOG("cut at %zu", size);
		}
	}
}

static size_t count_descriptors(void)
{
	glob_t found;
	size_t count;

	REQUIRE(!glob("/proc/self/fd/*", 0, NULL, &found));
	count = found.gl_pathc;
	globfree(&found);
	return count;
}

/* The reader holds a file open if its collector may still replace it. */
TEST_F(recording, no_command_leaves_a_file_open)
{
	for (int cut = 0; cut < 2; cut++) {
		size_t before;

		set_recording(self->bytes->data, self->bytes->len - cut);
		before = count_descriptors();
		for (unsigned int i = 0; i < nr_commands; i++)
			run_command(i);
		EXPECT_EQ(before, count_descriptors());
	}
}

TEST_F(recording, any_damage_is_refused_or_adds_up)
{
	g_autoptr(GRand) rng = g_rand_new_with_seed(1);
	unsigned int outcomes[OUTCOMES] = {}, printed = 0;

	for (long round = 0; round < scaled(450, 30000); round++) {
		g_autofree uint32_t *words = g_memdup(self->bytes->data, self->bytes->len);

		for (int i = g_rand_int(rng) % 12; i >= 0; i--)
			damage(words, self->bytes->len / sizeof(*words), rng);
		set_recording(words, self->bytes->len);
		/* NOLINTNEXTLINE(clang-analyzer-unix.Malloc): it does not know g_autofree. */
		outcomes[read_recording()]++;
		printed += !run_command(round % nr_commands);
	}
	EXPECT_GT(outcomes[REFUSED], 0);
	EXPECT_GT(outcomes[INCOMPLETE], 50);
	EXPECT_GT(printed, 250);
}

/* The reader changes rows in place, so such a table would change the counts or offsets of another. */
TEST(a_table_on_another_or_on_its_head_is_damage)
{
	g_autoptr(GByteArray) bytes = g_byte_array_new();
	size_t size = load_scene("history", bytes);
	struct ktau_thread *last = NULL;

	for (size_t at = sizeof(struct rec_header); at < size; ) {
		struct rec_chunk *chunk = (void *)(bytes->data + at);

		last = chunk->type == REC_KERNEL_THREAD ? (void *)chunk : last;
		at += chunk->size;
	}
	REQUIRE(last);
	set_recording(bytes->data, size);
	ASSERT_EQ(COMPLETE, read_recording());
	for (int on_head = 0; on_head < 2; on_head++) {
		last->arguments = (struct ktau_array){
			.offset = on_head ? 8 : last->events.offset + 8, .count = 1, .stride = 1,
		};
		set_recording(bytes->data, size);
		EXPECT_EQ(INCOMPLETE, read_recording());
	}
}

/* The sanitizer needs all the address space, so there only single requests are limited. */
const char *__asan_default_options(void)
{
	return "max_allocation_size_mb=" G_STRINGIFY(MEMORY_MIB);
}

static void limit_memory(void)
{
#ifndef __SANITIZE_ADDRESS__
	rlim_t bytes = read_number("/proc/self/statm") * getpagesize() + (MEMORY_MIB << 20);

	MUST(setrlimit(RLIMIT_AS, &(struct rlimit){ bytes, bytes }));
#endif
}

static uint64_t cpu_ns(void)
{
	return clock() * (SECOND / CLOCKS_PER_SEC);
}

/* Each word in turn, so every size, count, offset and index; or of a large scene every @step. */
static void claim_much(struct __test_metadata *_metadata, const char *scene, size_t step)
{
	g_autoptr(GByteArray) bytes = g_byte_array_new();
	size_t size = load_scene(scene, bytes);
	uint32_t *words = (uint32_t *)bytes->data;

	limit_memory();
	for (size_t i = 0; i < size / sizeof(*words); i += step) {
		uint64_t start_ns = cpu_ns();
		uint32_t truth = words[i];

		words[i] = 0xfffffff8;
		set_recording(words, bytes->len);
		read_recording();
		words[i] = 0x0ffffff8;
		set_recording(words, bytes->len);
		run_line("report");
		words[i] = truth;
		ASSERT_LT(cpu_ns() - start_ns, TIME_LIMIT_NS) {
			TH_LOG("word %zu", i);
		}
	}
}

TEST(no_claim_of_a_trace_costs_time_or_memory)
{
	claim_much(_metadata, "tracer", 1);
}

TEST(no_claim_of_a_job_costs_time_or_memory)
{
	claim_much(_metadata, "job", 1);
}

TEST(no_claim_of_an_increment_costs_time_or_memory)
{
	claim_much(_metadata, "increments", 1);
}

TEST(no_claim_of_a_wait_costs_time_or_memory)
{
	claim_much(_metadata, "waits", scaled(5, 1));
}

/* The file has 250 kB, and the paths of its values would take 7 GB if they were spelled out. */
TEST(a_long_name_is_kept_once)
{
	g_autoptr(GByteArray) bytes = g_byte_array_new();

	load_scene("nested 3000", bytes);
	set_recording(bytes->data, bytes->len);
	limit_memory();
	EXPECT_EQ(0, run_line("report --all"));
	EXPECT_EQ(0, run_line("diff --all"));
}

TEST_HARNESS_MAIN
