// SPDX-License-Identifier: GPL-2.0
/* What the summary makes of the waits of several threads. See ../mock_waits.h for the run. */
#include <kselftest_harness.h>

#include "analysis/summary.h"
#include "support.h"
#include "util/util.h"

FIXTURE(waits) {
	struct rd_recording *rec;
	struct summary *summary;
};

FIXTURE_SETUP(waits)
{
	g_autofree char *mock = g_strconcat(getenv("KTAU_BUILD") ?: "build",
					    "/selftests/report/mock_recording-plain", NULL);
	g_autofree char *directory = g_dir_make_tmp(NULL, NULL);
	g_autofree char *file = g_strconcat(directory, "/0" REC_SUFFIX, NULL);

	REQUIRE(g_spawn_sync(NULL, (char *[]){ mock, directory, "waits", NULL }, NULL, 0, NULL, NULL,
			     NULL, NULL, NULL, NULL));
	self->rec = rd_open((const char *[]){ directory, NULL }, NULL);
	REQUIRE(self->rec);
	self->summary = summary_new(self->rec, NULL, false, progress_profiles);
	MUST(unlink(file));
	MUST(rmdir(directory));
}

FIXTURE_TEARDOWN(waits)
{
	summary_free(self->summary);
	rd_close(self->rec);
}

/* Of 2,010 calls, 30 are slow. They are over a hundredth of the calls in only one thread. */
TEST_F(waits, latencies_merge_by_bucket)
{
	const struct rd_syscall_latency *write = self->summary->latencies->pdata[0];
	const struct rd_latency *latency = summary_latency(self->summary, write->syscall);

	EXPECT_STREQ("sys_write", write->syscall->name);
	EXPECT_EQ(2010, latency->count);
	EXPECT_EQ(72, rd_latency_percentile(latency, 98));
	EXPECT_EQ(1152, rd_latency_percentile(latency, 99));
	EXPECT_EQ(1250, latency->max_ns);
}

TEST_F(waits, an_idle_thread_comes_last)
{
	const struct summary_thread *threads = (const void *)self->summary->threads->data;
	const uint32_t tids[] = { 100, 101, 103, 102 };

	EXPECT_EQ(13500, self->summary->idle_ns);
	EXPECT_EQ(1, self->summary->nr_idle);
	for (size_t i = 0; i < G_N_ELEMENTS(tids); i++) {
		EXPECT_EQ(tids[i], threads[i].thread->tid);
		EXPECT_EQ(tids[i] == 102, threads[i].idle);
	}
}

TEST_F(waits, stalls_keep_their_thread_and_waits)
{
	const struct rd_call *stall = self->summary->stalls;
	g_autoptr(GPtrArray) waits = NULL;

	ASSERT_EQ(1, self->summary->nr_stalls);
	EXPECT_EQ(100, stall->thread->tid);
	waits = rd_usage_ranked(&stall->usage, RD_KIND(RD_WAIT));
	ASSERT_EQ(1, waits->len);
	EXPECT_STREQ("disk", ((struct rd_row *)waits->pdata[0])->cell->name);
}

TEST_HARNESS_MAIN
