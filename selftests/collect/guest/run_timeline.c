// SPDX-License-Identifier: GPL-2.0
/* Kernel slices in a recording, against the profile, which is counted apart from them. */
#include <stdlib.h>
#include <string.h>

#include <kselftest_harness.h>

#include "reader/profile.h"
#include "reader/timeline.h"
#include "support.h"

/* What the first thread's timeline shows within the calls of one region. */
struct tally {
	uint64_t calls;
	uint64_t incl_ns;
	uint64_t event_calls;
	uint64_t event_ns;
	uint64_t events_outside;
	uint64_t gaps;
	uint64_t missed;
};

static struct rd_recording *record(const char *variables, const char *arguments)
{
	g_autofree char *dir = g_strdup_printf("run%d", getpid());
	g_autofree char *command = g_strdup_printf(
		"PATH=$KTAU_BUILD/bin:$KTAU_BUILD/selftests/programs:$PATH KTAU_DIR=%s %s %s >&2",
		dir, variables, arguments);
	struct rd_recording *rec;

	REQUIRE(!system(command));
	rec = rd_open((const char *[]){ dir, NULL }, NULL);
	REQUIRE(rec && rec->complete);
	return rec;
}

static struct tally tally(struct rd_recording *rec, const char *region, const char *event)
{
	struct rd_timeline *timeline = rd_timeline_open(rec, rec->threads->pdata[0], 0);
	const struct rd_step *step;
	struct tally t = {};
	bool inside = false;

	while ((step = rd_timeline_next(timeline))) {
		bool of_region = step->type == RD_ENTER || step->type == RD_LEAVE;
		bool of_event = step->type == RD_KERNEL_ENTER || step->type == RD_KERNEL_LEAVE;
		bool leave = step->type == RD_LEAVE || step->type == RD_KERNEL_LEAVE;
		uint64_t signed_ns = leave ? step->time_ns : -step->time_ns;

		if (of_region && !strcmp(step->name, region)) {
			inside = !leave;
			t.calls += leave;
			t.incl_ns += signed_ns;
		} else if (of_event && !strcmp(step->cell->name, event)) {
			t.event_calls += inside && leave;
			t.event_ns += inside ? signed_ns : 0;
			t.events_outside += !inside && leave;
		}
		t.gaps += step->type == RD_GAP && step->kernel;
		t.missed += step->type == RD_RESUME && step->kernel ? step->count : 0;
	}
	rd_timeline_close(timeline);
	return t;
}

/* The same from the profile. */
static struct tally profiled(struct rd_recording *rec, const char *name, const char *event)
{
	struct rd_profile *profile = rd_profile_load(rec, rec->threads->pdata[0]);
	const struct rd_row *row;
	struct tally t = {};

	for (const struct rd_region *r = profile->regions; r < profile->regions + profile->nr_regions;
	     r++) {
		if (strcmp(r->name, name))
			continue;
		t.calls = r->calls;
		t.incl_ns = r->incl_ns;
		rd_usage_for_each(row, &r->usage) {
			if (RD_KIND(row->cell->kind) & RD_EVENTS && !strcmp(row->cell->name, event)) {
				t.event_calls = row->calls;
				t.event_ns = row->incl_ns;
			}
		}
	}
	rd_profile_free(profile);
	return t;
}

static uint64_t lost(const struct rd_recording *rec)
{
	uint64_t count = 0;

	for (unsigned int i = 0; i < rec->lost->len; i++)
		count += g_array_index(rec->lost, struct rd_loss, i).count;
	return count;
}

TEST(slices_nest_in_regions_to_the_nanosecond)
{
	static const char *const pairs[][2] = {
		{ "work", "sys_write" }, { "work", "vfs_write" }, { "work", "blocked" },
		{ "work", "irq" }, { "inner", "sys_getppid" }, { "inner", "sys_write" },
	};
	struct rd_recording *rec =
		record("", "ktau run -q -e vfs_write --trace kernel subject calls 1000 slow 20");

	EXPECT_EQ(0, lost(rec));
	EXPECT_EQ(1000, tally(rec, "work", "vfs_write").event_calls);
	for (size_t i = 0; i < COUNT_OF(pairs); i++) {
		struct tally seen = tally(rec, pairs[i][0], pairs[i][1]);
		struct tally counted = profiled(rec, pairs[i][0], pairs[i][1]);

		TH_LOG("%s in %s", pairs[i][1], pairs[i][0]);
		EXPECT_EQ(counted.calls, seen.calls);
		EXPECT_EQ(counted.incl_ns, seen.incl_ns);
		EXPECT_EQ(counted.event_calls, seen.event_calls);
		EXPECT_EQ(counted.event_ns, seen.event_ns);
	}
	rd_close(rec);
}

/* The program stops its own collector, so the ring must fill. */
TEST(a_full_ring_leaves_a_counted_gap_and_a_whole_profile)
{
	struct rd_recording *rec = record("KTAU_BUFFER=16k",
		"ktau run -q --trace kernel sh -c 'kill -STOP $PPID; i=0; "
		"while [ $((i += 1)) -le 1000 ]; do umask 22; done; kill -CONT $PPID; sleep 1'");
	struct tally seen = tally(rec, "sh", "sys_umask");
	uint64_t calls = profiled(rec, "sh", "sys_umask").event_calls;

	EXPECT_LE(1000, calls);
	EXPECT_LT(seen.event_calls, calls);
	EXPECT_LE(1, seen.gaps);
	EXPECT_LE(2 * (calls - seen.event_calls), lost(rec));
	rd_close(rec);
}

/* A stalled emulator makes a few more calls slow. */
static void expect_slow_calls_only(struct __test_metadata *_metadata, struct rd_recording *rec)
{
	struct tally sleeps = tally(rec, "work", "sys_clock_nanosleep");
	struct tally writes = tally(rec, "work", "sys_write");

	EXPECT_EQ(2, sleeps.event_calls);
	EXPECT_EQ(0, sleeps.events_outside);
	EXPECT_EQ(profiled(rec, "work", "sys_clock_nanosleep").event_ns, sleeps.event_ns);
	EXPECT_GT(50, writes.calls);
	EXPECT_EQ(writes.calls - 2, writes.event_calls);
	EXPECT_EQ(0, writes.events_outside);
	EXPECT_EQ(4002, profiled(rec, "work", "sys_write").calls);
	rd_close(rec);
}

#define FLIGHT	"subject calls 2000 slow 150 sleep 150 calls 2000 slow 150 writes 10"

TEST(the_flight_recorder_keeps_slow_calls_only)
{
	expect_slow_calls_only(_metadata, record("", "ktau run -q --slower-than 100ms " FLIGHT));
}

TEST(the_flight_recorder_needs_no_collector)
{
	expect_slow_calls_only(_metadata, record("KTAU_SLOWER_THAN=100ms", FLIGHT));
}

TEST(without_regions_it_keeps_slow_system_calls)
{
	struct rd_recording *rec = record("", "ktau run -q --slower-than 150ms sleep 0.2");

	EXPECT_EQ(1, tally(rec, "sleep", "sys_clock_nanosleep").event_calls);
	EXPECT_GT(profiled(rec, "sleep", "sys_close").event_calls,
		  tally(rec, "sleep", "sys_close").event_calls);
	rd_close(rec);
}

TEST_HARNESS_MAIN
