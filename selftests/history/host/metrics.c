// SPDX-License-Identifier: GPL-2.0
/* The counters of --metrics while they are kept: on the model, and on snapshots that are made by hand. */
#include <kselftest_harness.h>

#include "history/service.h"
#include "kernel/device.h"
#include "metrics/internal.h"
#include "support.h"

#define STATES		"ktau_thread_seconds_total{"
#define BLOCKED		STATES "program=\"app\",state=\"blocked\"}"
#define YEAR		(365 * 86400 * SECOND)

static struct collector collector = { .attached = true };
static char *directory, *path;
static GHashTable *series;	/* of the last look: a value in billionths, by its series */

/* Read the file. No series may be there twice or be gone, and no counter may have fallen. */
static void look(void)
{
	g_autofree char *text = read_text("%s", path);
	g_auto(GStrv) lines = g_strsplit(text, "\n", -1);
	g_autoptr(GHashTable) before = series;
	unsigned int known = 0;

	REQUIRE(g_utf8_validate(text, -1, NULL));
	series = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
	for (char **line = lines; **line; line++) {
		char *end = strrchr(*line, ' ');
		__int128 *value, *old;

		if (**line == '#')
			continue;
		*end = '\0';
		value = g_new(__int128, 1);
		*value = (__int128)strtoull(end + 1, &end, 10) * SECOND;
		*value += *end ? strtoull(end + 1, NULL, 10) : 0;
		old = before ? g_hash_table_lookup(before, *line) : NULL;
		known += !!old;
		if (old && *value < *old && strstr(*line, "_total{"))
			give_up("%s has fallen", *line);
		REQUIRE(g_hash_table_insert(series, g_strdup(*line), value));
	}
	REQUIRE(!before || known == g_hash_table_size(before));
}

/* Of the series that start like this. */
static __int128 total(const char *start, unsigned int *count)
{
	GHashTableIter iter;
	void *key, *value;
	__int128 sum = 0;

	for (g_hash_table_iter_init(&iter, series); g_hash_table_iter_next(&iter, &key, &value); ) {
		sum += g_str_has_prefix(key, start) ? *(__int128 *)value : 0;
		*count += g_str_has_prefix(key, start);
	}
	return sum;
}

static __int128 sum_of(const char *start)
{
	return total(start, &(unsigned int){ 0 });
}

static unsigned int count_of(const char *start)
{
	unsigned int count = 0;

	total(start, &count);
	return count;
}

FIXTURE(metrics) {};

FIXTURE_SETUP(metrics)
{
	directory = g_dir_make_tmp("metrics-XXXXXX", NULL);
	path = g_build_filename(directory, "ktau.prom", NULL);
	collector.metrics = metrics_new(path, NULL, NULL);
}

FIXTURE_TEARDOWN(metrics)
{
	REQUIRE(g_spawn_sync(NULL, (char *[]){ "/bin/rm", "-r", directory, NULL }, NULL, 0, NULL, NULL, NULL,
			     NULL, NULL, NULL));
}

static bool check_second(uint64_t second)
{
	uint64_t ns = (second + 1) * SECOND;

	look();
	REQUIRE(sum_of(STATES "program=\"server\"") == 8 * ns);
	REQUIRE(sum_of(STATES "program=\"job") == ns);
	REQUIRE(sum_of("ktau_wait_seconds_total{program=\"server\"") ==
		sum_of(STATES "program=\"server\",state=\"blocked\""));
	REQUIRE(sum_of("ktau_threads{program=\"server\"") == 8 * SECOND);
	REQUIRE(sum_of("ktau_threads{program=\"job") == 0);
	REQUIRE(g_hash_table_size(collector.metrics->threads) <= 9);
	if (second >= 20 && second < 50)
		REQUIRE(sum_of("ktau_syscall_seconds_total{program=\"server\",syscall=\"sys_fdatasync\"") >=
			ns - 20 * SECOND);
	return true;
}

/* An interval of 10 ms makes the collector renew a thread's container after 36 s. */
TEST_F(metrics, every_second_of_every_thread_is_there_at_once)
{
	const struct plant hang = { PLANT_HANG, 20, 30 };
	const struct service s = {
		.seconds = 150, .nr_threads = 8, .duty = 20, .children = 4, .programs = 3, .load = 0.3,
		.noise = 0.2, .seed = 1, .plants = &hang, .nr_plants = 1, .after_second = check_second,
	};

	collector.keep = 1 << 20;
	collector.interval_ns = 10 * MS;
	model_start(&collector, directory, NULL);
	model_finish(service_run(&s));
	look();
	EXPECT_TRUE(sum_of(STATES) == 10 * 150 * SECOND);
	EXPECT_TRUE(sum_of("ktau_threads{") == 0);
}

static uint64_t now = MODEL_START_NS;

/* A process that computes, makes each of five system calls, and is preempted, for @ns each. */
static void run_briefly(const char *program, const char *culprit, uint64_t ns)
{
	static const uint32_t calls[] = { SYS_CLONE, SYS_FDATASYNC, SYS_FUTEX, SYS_READ, SYS_WRITE };
	static uint32_t pid = 100;
	struct model_thread *t = model_spawn(program, pid, pid, 1, now);

	pid++;
	model_compute(t, ns, NULL);
	for (size_t i = 0; i < COUNT_OF(calls); i++)
		model_calls(t, calls[i], ns, 1);
	model_lose(t, KTAU_EV_PREEMPTED, (struct model_who){ KTAU_CULPRIT_TASK, 9, culprit }, ns, 1);
	now = t->now_ns;
	model_exit(t);
}

TEST_F(metrics, each_name_has_a_label_of_its_own)
{
	static const char *const names[][2] = {
		{ "a\"b", "a\\\"b" }, { "a\\b", "a\\\\b" }, { "a\nb", "a\\nb" }, { "a\\nb", "a\\\\nb" },
		{ "a\xff", "a\\\\xff" }, { "a\xfe", "a\\\\xfe" }, { "a\\xff", "a\\\\x5cxff" },
		{ "\xc3\xa9", "\xc3\xa9" }, { "\xc3", "\\\\xc3" }, { "} 1 #", "} 1 #" },
		{ "(other)", "\\\\x28other)" },
	};

	model_start(&collector, directory, NULL);
	for (size_t i = 0; i < COUNT_OF(names); i++)
		run_briefly(names[i][0], names[i][0], (i + 1) * MS);
	model_finish(now);
	look();
	for (size_t i = 0; i < COUNT_OF(names); i++) {
		g_autofree char *name = g_strdup_printf(
			"ktau_culprit_seconds_total{program=\"%s\",state=\"preempted\",kind=\"task\",culprit=\"%s\"}",
			names[i][1], names[i][1]);

		EXPECT_TRUE(sum_of(name) == (i + 1) * MS)
			TH_LOG("%s", name);
	}
}

static void flood(const char *prefix, int count, uint64_t ns)
{
	for (int i = 0; i < count; i++) {
		g_autofree char *name = g_strdup_printf("%s%d", prefix, i);

		run_briefly(name, name, ns);
	}
}

TEST_F(metrics, series_are_limited_and_nothing_is_dropped)
{
	model_start(&collector, directory, NULL);
	flood("short", 500, 10 * US);
	run_briefly("service", "hog", SECOND);
	flood("long", 500, SECOND);
	model_finish(now);
	look();

	EXPECT_EQ(MAX_PROGRAMS + 1, count_of("ktau_threads{"));
	EXPECT_LE(count_of("ktau_syscalls_total{"), MAX_SYSCALLS + MAX_PROGRAMS + 1);
	EXPECT_LE(count_of("ktau_culprit_seconds_total{"), MAX_CULPRITS + MAX_PROGRAMS + 1);
	EXPECT_TRUE(sum_of(STATES) == now - MODEL_START_NS);
	EXPECT_TRUE(sum_of("ktau_syscalls_total{") == 5 * 1001 * SECOND);
	EXPECT_TRUE(sum_of("ktau_culprit_seconds_total{") == (now - MODEL_START_NS) / 7);

	/* 32 short ones had room, and 31 long ones. */
	EXPECT_TRUE(sum_of(STATES "program=\"(other)\",state=\"user\"}") == 468 * 10 * US + 469 * SECOND);
	EXPECT_TRUE(sum_of("ktau_syscalls_total{program=\"service\",syscall=\"sys_write\"}") == SECOND);
	EXPECT_TRUE(sum_of("ktau_culprit_seconds_total{program=\"service\",state=\"preempted\",kind=\"task\",culprit=\"hog\"}") ==
		    SECOND);
}

/* The rest do without the model. Their threads start at the time 0. */

static struct ktau_watch_info watch = { .id = 1, .nr_fixed = MODEL_EVENTS, .nr_events = MODEL_EVENTS };
static uint64_t survivor;

int __wrap_ktau_device_snapshots(int fd, uint32_t pid, const struct ktau_receiver *receiver)
{
	return receiver->visit(receiver->context, &(struct ktau_msg){ .container = survivor });
}

static void start(uint64_t interval_ns)
{
	metrics_start(collector.metrics, &(struct metrics_source){
		-1, &watch, (char **)model_event_names, &collector.writer, interval_ns, !collector.attached,
	}, &(struct rec_clock){});
}

static void report(uint64_t container, uint32_t state, bool asleep, uint64_t blocked_ns, uint64_t end_ns)
{
	struct {
		struct ktau_thread head;
		struct ktau_event_row events[2];
		struct ktau_frame_row frame;
	} c = {
		.head = { .msg.container = container, .end_ns = end_ns, .state = state, .program = "app" },
		.events = {
			{ .cell = KTAU_EV_USER, .excl_ns = end_ns - blocked_ns },
			{ .cell = KTAU_EV_BLOCKED, .excl_ns = blocked_ns },
		},
		.frame.cell = KTAU_EV_BLOCKED,
	};

	c.head.events = (struct ktau_array){ offsetof(typeof(c), events), 2, sizeof(*c.events), 0 };
	c.head.frames = (struct ktau_array){ offsetof(typeof(c), frame), asleep, sizeof(c.frame), 0 };
	metrics_add(collector.metrics, &c.head);
}

static void update(uint64_t now_ns)
{
	metrics_update(collector.metrics, &(struct rec_clock){ .time_ns = now_ns, .realtime_ns = now_ns });
	look();
}

TEST_F(metrics, a_sleep_that_begins_or_ends_beside_an_update_makes_nothing_fall)
{
	start(SECOND);
	report(1, KTAU_THREAD_LIVE, false, 100 * MS, SECOND);
	update(SECOND);
	report(1, KTAU_THREAD_LIVE, true, 101 * MS, 2 * SECOND + 5 * MS);
	update(2 * SECOND);
	update(3 * SECOND);
	EXPECT_TRUE(sum_of(BLOCKED) == 1096 * MS);

	/* It had woken 6 ms before that update. Its next sleep makes up for those. */
	report(1, KTAU_THREAD_LIVE, false, 1090 * MS, 4 * SECOND);
	update(4 * SECOND);
	report(1, KTAU_THREAD_EXITED, false, 1200 * MS, 4500 * MS);
	update(5 * SECOND);
	EXPECT_TRUE(sum_of(BLOCKED) == 1200 * MS);
}

TEST_F(metrics, a_thread_whose_end_was_lost_is_forgotten)
{
	start(SECOND);
	survivor = 1;
	for (uint64_t container = 1; container <= 3; container++)
		report(container, KTAU_THREAD_LIVE, true, SECOND, SECOND);
	update(SECOND);
	watch.lost[KTAU_LOST_TOTALS] = 1;
	collector.writer.lost[0] = (struct rec_loss){ .cause = "totals", .count = 2 };
	update(2 * SECOND);
	EXPECT_TRUE(sum_of("ktau_lost_total{cause=\"totals\"") == 3 * SECOND);

	/* This one's end was only late. */
	report(2, KTAU_THREAD_EXITED, false, 2 * SECOND, 2 * SECOND);
	update(3 * SECOND);
	update(100 * SECOND);
	EXPECT_TRUE(sum_of("ktau_threads{") == SECOND);
	EXPECT_TRUE(sum_of(BLOCKED) == (100 + 2 + 3) * SECOND);
	EXPECT_EQ(1, g_hash_table_size(collector.metrics->threads));
}

TEST_F(metrics, a_program_is_not_named_before_its_exec)
{
	collector.attached = false;
	start(SECOND);
	report(1, KTAU_THREAD_LIVE, true, SECOND, SECOND);
	update(SECOND);
	EXPECT_EQ(0, count_of(STATES));
	report(1, KTAU_THREAD_EXITED, false, 1500 * MS, 2 * SECOND);
	update(2 * SECOND);
	EXPECT_TRUE(sum_of(STATES) == 2 * SECOND);
}

TEST_F(metrics, a_thousand_threads_can_sleep_for_years)
{
	start(SECOND);
	for (uint64_t container = 1; container <= 1000; container++)
		report(container, KTAU_THREAD_LIVE, true, 0, 0);
	update(10 * YEAR);
	EXPECT_TRUE(sum_of(BLOCKED) == (__int128)10 * YEAR * 1000);
}

TEST_F(metrics, the_file_is_replaced_once_a_second_at_most)
{
	start(10 * MS);
	for (uint64_t ns = 0; ns < 3 * SECOND; ns += 10 * MS) {
		update(ns);
		ASSERT_TRUE(sum_of("ktau_last_update") == ns / SECOND * SECOND);
	}
}

TEST_HARNESS_MAIN
