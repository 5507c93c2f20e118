// SPDX-License-Identifier: GPL-2.0
/*
 * Intervals against what the model knows of every second: whole, merged, summed by program, cut short,
 * and read while they are written.
 */
#include <sys/stat.h>

#include <kselftest_harness.h>

#include "history/service.h"
#include "reader/intervals.h"
#include "reader/profile.h"
#include "support.h"

#define KIB		1024
#define MAX_SECONDS	8000
#define LOG		"/var/lib/server/log"

/* What is compared: the events, and then these. */
enum { HOG = MODEL_EVENTS, LOG_WAITS, ALL_WAITS, FIGURES };

struct figures {
	uint64_t ns[FIGURES];
};

static struct figures truth[MAX_SECONDS + 1];
static struct collector collector;
static const char *directory;
static uint64_t stop_at;

static void witness(uint32_t event, const char *name, uint64_t from_ns, uint64_t ns)
{
	for (uint64_t part; ns; from_ns += part, ns -= part) {
		struct figures *second = &truth[(from_ns - MODEL_START_NS) / SECOND];

		part = MIN(ns, SECOND - from_ns % SECOND);
		second->ns[event] += part;
		second->ns[HOG] += !g_strcmp0(name, "hog") ? part : 0;
		second->ns[LOG_WAITS] += !g_strcmp0(name, LOG) ? part : 0;
		second->ns[ALL_WAITS] += event == KTAU_EV_BLOCKED ? part : 0;
	}
}

static struct figures truth_between(uint64_t start_ns, uint64_t end_ns)
{
	struct figures sum = {};

	REQUIRE(start_ns % SECOND == 0 && end_ns % SECOND == 0);
	for (uint64_t at = start_ns; at < end_ns; at += SECOND) {
		for (int i = 0; i < FIGURES; i++)
			sum.ns[i] += truth[(at - MODEL_START_NS) / SECOND].ns[i];
	}
	return sum;
}

/* The model's user time holds what the reader calls entry. */
static struct figures figures_of(const struct rd_usage *usage)
{
	struct figures sum = {};
	const struct rd_row *row;

	rd_usage_for_each(row, usage) {
		const struct rd_cell *cell = row->cell;

		for (int i = 0; i < MODEL_EVENTS && (RD_KIND(cell->kind) & RD_EVENTS); i++)
			sum.ns[i] += !strcmp(cell->name, model_event_names[i]) ? row->excl_ns : 0;
		sum.ns[KTAU_EV_USER] += rd_is_builtin(cell, RD_ENTRY) ? row->excl_ns : 0;
		sum.ns[HOG] += cell->kind == RD_CULPRIT && !strcmp(cell->name, "hog") ? row->excl_ns : 0;
		sum.ns[LOG_WAITS] += cell->wait && !g_strcmp0(cell->wait->object, LOG) ? row->excl_ns : 0;
		sum.ns[ALL_WAITS] += cell->wait ? row->excl_ns : 0;
	}
	return sum;
}

static void require_truth(const struct rd_usage *usage, uint64_t start_ns, uint64_t end_ns)
{
	struct figures got = figures_of(usage), want = truth_between(start_ns, end_ns);

	for (int i = 0; i < FIGURES; i++) {
		if (got.ns[i] != want.ns[i])
			give_up("figure %d from second %llu to %llu is %lu, not %lu", i,
				(start_ns - MODEL_START_NS) / SECOND, (end_ns - MODEL_START_NS) / SECOND,
				got.ns[i], want.ns[i]);
	}
}

static struct rd_usage total_of(struct rd_recording *rec)
{
	const struct rd_thread *thread;
	struct rd_usage total = {};

	rd_for_each(thread, rec->threads) {
		struct rd_profile *profile = rd_profile_load(rec, thread);

		REQUIRE(!profile->regions[0].incl_ns == thread->absent || !rec->partial);
		rd_usage_add(&total, &profile->regions[0].usage, ~0U);
		rd_profile_free(profile);
	}
	return total;
}

/* Waits are left out, since those of the totals have stacks. */
static void require_same_rows(const struct rd_usage *total, const GArray *usages, struct rd_stretch part)
{
	const unsigned int kinds = RD_EVENTS | RD_KIND(RD_SUM) | RD_KIND(RD_CULPRIT);
	struct rd_usage sum = {}, wanted = {};
	const struct rd_row *row;

	for (unsigned int i = part.first; i < part.first + part.count; i++)
		rd_usage_add(&sum, &g_array_index(usages, struct rd_usage, i), kinds);
	rd_usage_add(&wanted, total, kinds);
	REQUIRE(sum.count == wanted.count);
	rd_usage_for_each(row, &wanted) {
		if (memcmp(row, rd_usage_get(&sum, row->cell), sizeof(*row)))
			give_up("the intervals of %s do not add up", row->cell->name);
	}
	rd_usage_clear(&sum);
	rd_usage_clear(&wanted);
}

static struct rd_recording *open_run(void)
{
	struct rd_recording *rec = rd_open((const char *[]){ directory, NULL }, NULL);

	REQUIRE(rec);
	return rec;
}

/* Each interval, the whole, and some stretches are as the model says. */
static void check_all(struct rd_recording *rec, uint64_t seconds)
{
	g_autoptr(GArray) usages = rd_intervals_load(rec, rec->threads);
	const GArray *intervals = rd_intervals(rec);
	uint64_t at_ns = MODEL_START_NS, random = seconds;

	for (unsigned int i = 0; i < intervals->len; i++) {
		const struct rd_interval *interval = rd_interval_at(intervals, i);

		REQUIRE(interval->start_ns == at_ns);
		REQUIRE(interval->unix_ns - MODEL_UNIX_NS == at_ns - MODEL_START_NS);
		require_truth(&g_array_index(usages, struct rd_usage, i), at_ns, interval->end_ns);
		at_ns = interval->end_ns;
	}
	REQUIRE(intervals->len && at_ns == MODEL_START_NS + seconds * SECOND);

	for (int turn = 0; turn < 8; turn++) {
		struct rd_stretch part = { turn < 7 ? next_random(&random) % intervals->len : 0, 0 };
		struct rd_usage total;

		part.count = turn < 7 ? 1 + next_random(&random) % (intervals->len - part.first) :
					intervals->len;
		rd_choose(rec, part);
		total = total_of(rec);
		require_truth(&total, rd_interval_at(intervals, part.first)->start_ns,
			      rd_interval_at(intervals, part.first + part.count - 1)->end_ns);
		require_same_rows(&total, usages, part);
		rd_usage_clear(&total);
	}
}

static bool after_second(uint64_t second)
{
	struct stat file;

	MUST(stat(collector.writer.path, &file));
	if (collector.keep && (uint64_t)file.st_size > collector.keep / 10 * 7)
		give_up("after %lu s, the file has %ld bytes", second, file.st_size);
	return second + 1 != stop_at;
}

static const struct plant plants[] = {
	{ PLANT_NEIGHBOUR, 20, 2 }, { PLANT_QUOTA, 30, 2 }, { PLANT_HANG, 35, 3 },
	{ PLANT_COMPUTE, 50, 2 }, { PLANT_FORK, 44, 3 },
};

static struct service usual_service(uint64_t seconds)
{
	return (struct service){
		seconds, .nr_threads = 5, .duty = 1, .programs = 3, .load = 0.3, .noise = 0.2,
		.sample = true, .seed = 1, .plants = plants, .nr_plants = COUNT_OF(plants),
		.after_second = after_second,
	};
}

static void start(uint64_t keep)
{
	collector = (struct collector){ .keep = keep, .attached = true };
	memset(truth, 0, sizeof(truth));
	model_start(&collector, directory, witness);
}

static struct rd_recording *record(const struct service *service, uint64_t keep)
{
	struct rd_recording *rec;

	start(keep);
	model_finish(service_run(service));
	rec = open_run();
	check_all(rec, service->seconds);
	REQUIRE(rec->complete);
	return rec;
}

FIXTURE(history) {
	char *directory;
};

FIXTURE_SETUP(history)
{
	/* Each compaction waits for the disk, if there is one. */
	self->directory = g_mkdtemp(g_strdup("/dev/shm/ktau-history-XXXXXX"));
	directory = self->directory;
}

/* No temporary file may be left. */
FIXTURE_TEARDOWN(history)
{
	unlink(collector.writer.path);
	EXPECT_EQ(0, rmdir(directory));
	g_free(self->directory);
}

TEST_F(history, each_second_is_what_happened_in_it)
{
	for (uint64_t seed = 1; seed <= (uint64_t)scaled(6, 100); seed++) {
		struct service service = usual_service(60);
		struct rd_recording *rec;

		service.seed = seed;
		service.duty = seed % 3 * 4 + 1;
		service.children = seed % 2 * 5;
		rec = record(&service, 0);
		EXPECT_EQ(60, rd_intervals(rec)->len);
		EXPECT_EQ(0, rec->lost->len);
		rd_close(rec);
		unlink(collector.writer.path);
	}
}

static uint64_t sampled_ns(struct rd_recording *rec, struct rd_stretch part, const char *function)
{
	const struct rd_row *row;
	struct rd_usage total;
	uint64_t ns = 0;

	rd_choose(rec, part);
	total = total_of(rec);
	rd_usage_for_each(row, &total)
		ns += row->cell->stack && !strcmp(row->cell->stack->function, function) ? row->excl_ns : 0;
	rd_usage_clear(&total);
	return ns;
}

static struct rd_stretch stretch_of(struct rd_recording *rec, uint64_t second, uint64_t seconds)
{
	unsigned int first = rd_interval_find(rec, MODEL_START_NS + second * SECOND);
	unsigned int last = rd_interval_find(rec, MODEL_START_NS + (second + seconds) * SECOND - 1);

	return (struct rd_stretch){ first, last - first + 1 };
}

TEST_F(history, a_stretch_has_only_its_own_samples)
{
	struct service service = usual_service(60);
	struct rd_recording *rec = record(&service, 0);

	EXPECT_EQ(0, sampled_ns(rec, stretch_of(rec, 0, 50), "rehash"));
	EXPECT_GT(sampled_ns(rec, stretch_of(rec, 50, 2), "rehash"), 4500 * MS);
	EXPECT_LT(sampled_ns(rec, stretch_of(rec, 50, 2), "rehash"), 5100 * MS);
	rd_close(rec);
}

TEST_F(history, old_intervals_are_merged_but_odd_ones_are_kept)
{
	struct service service = usual_service(MAX_SECONDS);
	struct rd_recording *rec;
	const GArray *intervals;

	service.daily = 0.5;
	rec = record(&service, 512 * KIB);
	intervals = rd_intervals(rec);
	EXPECT_LT(intervals->len, 1000);
	EXPECT_EQ(SECOND, rd_interval_at(intervals, intervals->len - 10)->end_ns -
			  rd_interval_at(intervals, intervals->len - 10)->start_ns);
	/* The fork differs too little from the day's load to be worth so small a file's room. */
	for (size_t i = 0; plants[i].kind != PLANT_FORK; i++) {
		struct rd_stretch part = stretch_of(rec, plants[i].start, plants[i].length);

		EXPECT_LE(rd_interval_at(intervals, part.first + part.count - 1)->end_ns -
			  rd_interval_at(intervals, part.first)->start_ns, (plants[i].length + 2) * SECOND)
			TH_LOG("plant %zu", i);
	}
	EXPECT_GT(sampled_ns(rec, (struct rd_stretch){ 0, intervals->len }, "rehash"), 4500 * MS);

	/* Each thread was renewed twice. */
	EXPECT_EQ(6, rd_count(rec->threads).threads);
	EXPECT_EQ(2, rd_count(rec->threads).processes);
	EXPECT_GE(rec->threads->len, 11);
	EXPECT_EQ(0, rec->lost->len);
	rd_close(rec);
}

TEST_F(history, ended_processes_are_summed_by_program)
{
	struct service service = usual_service(100);
	const struct rd_thread *thread;
	unsigned int nr_sums = 0;
	struct rd_recording *rec;

	service.children = 50;
	rec = record(&service, 1024 * KIB);
	EXPECT_EQ(5000 + 7, rd_count(rec->threads).threads);
	EXPECT_EQ(5000 + 3, rd_count(rec->threads).processes);
	rd_for_each(thread, rec->threads)
		nr_sums += thread->summed && g_str_has_prefix(thread->process->program, "job");
	EXPECT_EQ(3, nr_sums);
	rd_close(rec);
}

TEST_F(history, the_least_size_holds_many_programs)
{
	struct service service = usual_service(300);

	service.children = 10;
	service.programs = 1000;
	service.duty = 7;
	rd_close(record(&service, HISTORY_MIN_KEEP));
}

TEST_F(history, without_a_limit_only_the_intervals_are_bounded)
{
	struct service service = usual_service(1000);
	struct rd_recording *rec;

	service.children = 1;
	start(0);
	collector.history.unbounded_bytes = 100 * KIB;
	model_finish(service_run(&service));
	rec = open_run();
	check_all(rec, service.seconds);
	EXPECT_LT(rd_intervals(rec)->len, 1000);
	EXPECT_EQ(1007, rec->threads->len);
	rd_close(rec);
}

/* A reader that has opened the file is not disturbed when the collector replaces it. */
TEST_F(history, a_file_that_is_being_written_is_whole_to_its_last_interval)
{
	for (stop_at = 1; stop_at < 3000; stop_at = stop_at * 3 + 1) {
		struct service service = usual_service(MAX_SECONDS);
		struct rd_recording *rec;
		uint64_t end_ns;

		service.duty = 5;
		service.children = stop_at % 2;
		start(256 * KIB);
		end_ns = service_run(&service);
		rec = open_run();
		history_compact(&collector.history, &(struct rec_clock){ .time_ns = end_ns });
		model_finish(end_ns);
		check_all(rec, stop_at);
		ASSERT_EQ(1, rec->nr_problems);
		EXPECT_TRUE(g_str_has_suffix(rec->problems->pdata[0], "is still being written"));
		rd_close(rec);
		unlink(collector.writer.path);
	}
}

/* A compaction during the round of snapshots does that. */
TEST_F(history, an_interval_may_end_after_a_thread_that_it_saw_asleep_has_woken)
{
	static const struct model_sleep reading = { SYS_READ, KTAU_WAIT_PIPE, NULL, NULL };
	g_autoptr(GArray) usages = NULL;
	struct rd_recording *rec;
	struct model_thread *t;
	struct rd_usage total;

	start(0);
	t = model_spawn("server", 500, 500, 1, MODEL_START_NS);
	model_fall_asleep(t, &reading);
	history_write_open(&collector.history, &(struct rec_clock){ .time_ns = MODEL_START_NS + 1200 * MS });
	model_tick(MODEL_START_NS + SECOND);
	model_wake(t, (struct model_who){ KTAU_CULPRIT_TASK, 99, "hog" }, MODEL_START_NS + 1100 * MS);
	model_compute(t, 400 * MS, NULL);
	model_tick(t->now_ns);
	model_finish(t->now_ns);

	rec = open_run();
	usages = rd_intervals_load(rec, rec->threads);
	total = total_of(rec);
	EXPECT_EQ(1100 * MS, figures_of(&total).ns[HOG]);
	require_same_rows(&total, usages, (struct rd_stretch){ 0, usages->len });
	rd_usage_clear(&total);
	rd_close(rec);
}

/* As after a loss of power. A thread's own snapshot may be later than the last interval. */
TEST_F(history, any_cut_keeps_the_intervals_before_it)
{
	struct service service = usual_service(40);
	g_autofree char *bytes = NULL;
	uint64_t random = 1;
	size_t size;

	service.duty = 3;
	rd_close(record(&service, 0));
	ASSERT_TRUE(g_file_get_contents(collector.writer.path, &bytes, &size, NULL));
	for (size_t cut = size - 1; cut > size / 4; cut -= 1 + next_random(&random) % 600) {
		g_autoptr(GArray) usages = NULL;
		struct rd_recording *rec;
		struct rd_usage total;
		unsigned int whole = 0;

		MUST(truncate(collector.writer.path, cut));
		for (size_t at = sizeof(struct rec_header), next; at < cut; at = next) {
			const struct rec_interval *chunk = (void *)(bytes + at);

			next = at + chunk->chunk.size;
			whole += chunk->chunk.type == REC_INTERVAL && next <= cut &&
				 chunk->end_ns > chunk->start_ns;
		}
		rec = open_run();
		usages = rd_intervals_load(rec, rec->threads);
		ASSERT_GE(usages->len, whole);
		for (unsigned int i = 0; i < whole; i++)
			require_truth(&g_array_index(usages, struct rd_usage, i), MODEL_START_NS + i * SECOND,
				      MODEL_START_NS + (i + 1) * SECOND);
		total = total_of(rec);
		require_same_rows(&total, usages, (struct rd_stretch){ 0, usages->len });
		rd_usage_clear(&total);
		rd_close(rec);
	}
}

TEST_HARNESS_MAIN
