// SPDX-License-Identifier: GPL-2.0
/* The writer at its limits, and the flight recorder on random threads. */
#include <pthread.h>
#include <sys/resource.h>
#include <sys/time.h>

#include <glib.h>
#include <kselftest_harness.h>

#include "base/error.h"
#include "collect/flight.h"
#include "settings/settings.h"
#include "support.h"

static struct ktau_settings settings = { .dir = "out", .ring_bytes = 16 << 10 };
static struct rec_writer writer;
static char *file;

static int open_writer(void)
{
	static struct ktau_run run;

	REQUIRE(!ktau_run_open(&run, &settings));
	return ktau_writer_open(&writer, &(struct rec_origin){ .run = &run, .settings = &settings });
}

static int put(uint32_t type, size_t bytes)
{
	static const char body[1 << 16];
	const struct iovec parts[] = {
		{ &(struct rec_chunk){ .type = type }, sizeof(struct rec_chunk) },
		{ (void *)body, bytes - sizeof(struct rec_chunk) },
	};

	return ktau_writer_put(&writer, parts, 2);
}

/* The file's chunks of one type. They must fill it exactly, and end it once. */
static GPtrArray *chunks(uint32_t type)
{
	GPtrArray *found = g_ptr_array_new();
	size_t size, at = sizeof(struct rec_header);

	g_free(file);
	REQUIRE(g_file_get_contents(writer.path, &file, &size, NULL));
	while (at < size) {
		struct rec_chunk *chunk = (void *)(file + at);

		REQUIRE(chunk->size && chunk->size % 8 == 0 && chunk->size <= size - at);
		at += chunk->size;
		REQUIRE((chunk->type == REC_END) == (at == size));
		if (chunk->type == type)
			g_ptr_array_add(found, chunk);
	}
	return found;
}

static unsigned int count(uint32_t type)
{
	g_autoptr(GPtrArray) found = chunks(type);

	return found->len;
}

static uint64_t lost(const char *cause)
{
	g_autoptr(GPtrArray) found = chunks(REC_LOST);
	const struct rec_lost *chunk = found->pdata[0];
	const struct rec_loss *rows = (void *)((char *)chunk + chunk->lost.offset);

	for (uint32_t i = 0; i < chunk->lost.count; i++) {
		if (!strcmp(rows[i].cause, cause))
			return rows[i].count;
	}
	return 0;
}

TEST(at_the_size_limit_trace_data_goes_first_and_all_is_counted)
{
	unsigned int traces = 0, profiles = 0;

	MUST(setrlimit(RLIMIT_FSIZE, &(struct rlimit){ 1 << 20, 1 << 20 }));
	ASSERT_EQ(0, open_writer());
	writer.warned = true;
	while (!put(REC_TRACE, 10000))
		traces++;
	EXPECT_NE(0, put(REC_TRACE, 40));
	while (!put(REC_PROFILE, 1001))
		profiles++;
	EXPECT_EQ(0, ktau_writer_end(&writer, 0));

	EXPECT_LE(70, traces);
	EXPECT_LE(250, profiles);
	EXPECT_EQ(traces, count(REC_TRACE));
	EXPECT_EQ(profiles, count(REC_PROFILE));
	EXPECT_EQ(10040, lost("unwritten_trace_bytes"));
	EXPECT_EQ(1, lost(REC_LOST_PROFILES));
}

TEST(a_file_that_cannot_start_is_removed)
{
	MUST(setrlimit(RLIMIT_FSIZE, &(struct rlimit){ 100, RLIM_INFINITY }));
	errno = EDOM;
	REQUIRE(open_writer() == -EFBIG && errno == EDOM);
	REQUIRE(put(REC_PROFILE, 16) == -EBADF && access(writer.path, F_OK));
	MUST(setrlimit(RLIMIT_FSIZE, &(struct rlimit){ RLIM_INFINITY, RLIM_INFINITY }));
}

TEST(a_late_chunk_ends_the_file_anew)
{
	int lowest = dup(0);

	close(lowest);
	ASSERT_EQ(0, open_writer());
	EXPECT_EQ(0, ktau_writer_end(&writer, 0));
	EXPECT_EQ(0, put(REC_PROFILE, 24));
	ktau_writer_lose(&writer, "late", 3);
	EXPECT_EQ(lowest, dup(0));
	EXPECT_EQ(1, count(REC_PROFILE));
	EXPECT_EQ(3, lost("late"));
}

TEST(a_warning_into_a_broken_pipe_raises_no_signal)
{
	int ends[2], saved = dup(STDERR_FILENO);
	sigset_t pending;

	MUST(pipe(ends));
	close(ends[0]);
	dup2(ends[1], STDERR_FILENO);
	ktau_warn("unheard");
	dup2(saved, STDERR_FILENO);
	sigpending(&pending);
	EXPECT_FALSE(sigismember(&pending, SIGPIPE));
}

static unsigned int from_handlers;

static void put_in_handler(int number)
{
	put(REC_CLOCK, 40);
	__atomic_add_fetch(&from_handlers, 1, __ATOMIC_RELAXED);
}

static void *put_many(void *unused)
{
	for (int i = 0; i < 1000; i++) {
		put(REC_PROFILE, 16 + i);
		if (i % 10 == 0)
			kill(getpid(), SIGUSR1);
	}
	return NULL;
}

TEST(threads_and_signal_handlers_write_whole_chunks)
{
	pthread_t threads[4];

	ASSERT_EQ(0, open_writer());
	signal(SIGUSR1, put_in_handler);
	for (int i = 0; i < 4; i++)
		pthread_create(&threads[i], NULL, put_many, NULL);
	for (int i = 0; i < 4; i++)
		pthread_join(threads[i], NULL);
	signal(SIGUSR1, SIG_IGN);
	ktau_writer_end(&writer, 0);
	EXPECT_EQ(4000, count(REC_PROFILE));
	EXPECT_EQ(from_handlers, count(REC_CLOCK));
}

/* A thread whose every step takes a nanosecond, and whose collector comes at random moments. */
#define THRESHOLD	150

static struct {
	uint64_t random, now;
	struct rec_drain drain;
	GArray *slices, *wanted;
	unsigned int given;
} sim;

static void sim_round(void)
{
	size_t bytes = (sim.slices->len - sim.given) * sizeof(struct ktau_slice);
	g_autofree struct ktau_msg *message = g_malloc(sizeof(*message) + bytes);

	*message = (struct ktau_msg){ KTAU_MSG_SLICES, sizeof(*message) + bytes, 1 };
	memcpy(message + 1, &g_array_index(sim.slices, struct ktau_slice, sim.given), bytes);
	sim.given = sim.slices->len;
	ktau_flight_hold(&sim.drain, message);
	ktau_drain_filter(&sim.drain);
}

static void sim_slice(uint32_t type)
{
	g_array_append_val(sim.slices, ((struct ktau_slice){ ++sim.now, type << 28, 0 }));
	if (next_random(&sim.random) % 40 == 0)
		sim_round();
}

static void sim_visit(int depth)
{
	sim_slice(KTAU_SLICE_ENTER);
	while (depth < 3 && next_random(&sim.random) % 2)
		sim_visit(depth + 1);
	sim_slice(KTAU_SLICE_LEAVE);
}

static void sim_record(uint8_t type)
{
	ktau_flight_observe(&sim.drain, 1, &(struct rec_record){ .value = ++sim.now, .type = type }, 1);
}

/* Stops nesting in time to stay within what the recorder holds back. */
static void sim_call(int depth, uint64_t deadline)
{
	unsigned int first = sim.slices->len;
	uint64_t start = sim.now + 1;

	sim_record(REC_ENTER);
	while (sim.now < deadline && next_random(&sim.random) % 5) {
		if (depth < 3 && next_random(&sim.random) % 3 == 0)
			sim_call(depth + 1, deadline);
		else
			sim_visit(0);
	}
	sim_record(REC_LEAVE);

	g_array_set_size(sim.wanted, sim.slices->len);
	if (sim.now - start > THRESHOLD)
		memset(sim.wanted->data + first, 1, sim.slices->len - first);
}

static int by_first_stamp(const void *a, const void *b)
{
	const struct ktau_slice *x = (void *)(*(struct rec_chunk **)a + 1);
	const struct ktau_slice *y = (void *)(*(struct rec_chunk **)b + 1);

	return (x->time_ns > y->time_ns) - (x->time_ns < y->time_ns);
}

static void sim_start(uint64_t seed)
{
	settings.slower_than_ns = THRESHOLD;
	REQUIRE(!open_writer());
	sim.random = seed;
	sim.slices = g_array_sized_new(false, false, sizeof(struct ktau_slice), 1);
	sim.wanted = g_array_new(false, true, 1);
	ktau_drain_init(&sim.drain, &writer, &settings);
}

/* The slices that were written, in a reader's order. */
static GArray *sim_finish(void)
{
	GArray *written = g_array_new(false, false, sizeof(struct ktau_slice));
	g_autoptr(GPtrArray) found = NULL;

	sim_round();
	ktau_drain_finish(&sim.drain);
	ktau_writer_end(&writer, 0);
	found = chunks(REC_KERNEL_SLICES);
	g_ptr_array_sort(found, by_first_stamp);
	for (unsigned int i = 0; i < found->len; i++) {
		const struct rec_chunk *chunk = found->pdata[i];

		g_array_append_vals(written, chunk + 1, chunk->size / sizeof(struct ktau_slice) - 1);
	}
	return written;
}

TEST(the_flight_recorder_writes_exactly_the_slices_of_slow_calls)
{
	g_autoptr(GArray) written = NULL;
	unsigned int next = 0;

	sim_start(1);
	for (long i = scaled(5000, 200000); i--; ) {
		sim_visit(0);
		sim_call(0, sim.now + 700);
	}
	written = sim_finish();

	for (unsigned int i = 0; i < sim.slices->len; i++) {
		if (!sim.wanted->data[i])
			continue;
		ASSERT_LT(next, written->len);
		ASSERT_EQ(g_array_index(sim.slices, struct ktau_slice, i).time_ns,
			  g_array_index(written, struct ktau_slice, next++).time_ns);
	}
	EXPECT_EQ(next, written->len);
	EXPECT_LT(10000, next);
	EXPECT_GT(sim.slices->len, next + 10000);
	EXPECT_EQ(0, lost("slow_calls_cut"));
}

TEST(a_call_that_outlasts_the_flight_recorder_keeps_its_end_and_is_counted)
{
	g_autoptr(GArray) written = NULL;
	int depth = 0;

	sim_start(2);
	sim_record(REC_ENTER);
	while (sim.slices->len < 20000)
		sim_visit(0);
	sim_record(REC_LEAVE);
	written = sim_finish();

	EXPECT_EQ(1, lost("slow_calls_cut"));
	EXPECT_LT(900, written->len);
	EXPECT_GT(2500, written->len);
	for (unsigned int i = 0; i < written->len; i++) {
		depth += g_array_index(written, struct ktau_slice, i).what ? -1 : 1;
		ASSERT_LE(0, depth);
	}
	EXPECT_EQ(0, depth);
}

TEST_HARNESS_MAIN
