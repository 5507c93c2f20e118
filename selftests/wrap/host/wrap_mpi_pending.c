// SPDX-License-Identifier: GPL-2.0
/* The MPI wrapper's table of transfers under way. It needs no MPI. */
#include <dirent.h>
#include <pthread.h>

#include "kselftest_harness.h"
#include "wrap/mpi/pending.h"

#define BUCKETS		64
#define HANDLES		2000
#define THREADS		4

/* Each case makes its own, in a process of its own. */
static struct pending_table *table;
static uint64_t lost;

void ktau_lose(const char *cause, uint64_t count)
{
	lost += count;
}

static void put(mpi_word handle, int tag)
{
	pending_put(table, &(struct pending){
		.handle = handle, .kind = PENDING_RECEIVE, .transfer.tag = tag,
	});
}

/* The tag that is stored under @handle, or -1. */
static int tag_of(mpi_word handle)
{
	struct pending entry = pending_get(table, handle);

	return entry.kind == PENDING_NONE ? -1 : entry.transfer.tag;
}

static int count_threads(void)
{
	DIR *tasks = opendir("/proc/self/task");
	int count = 0;

	for (const struct dirent *entry; tasks && (entry = readdir(tasks));)
		count += entry->d_name[0] != '.';
	if (tasks)
		closedir(tasks);
	return count;
}

TEST(holds_more_handles_than_buckets_and_starts_no_thread)
{
	int threads = count_threads();

	table = pending_table_new(BUCKETS);
	for (int i = 0; i < HANDLES; i++)
		put(i, i);
	for (int i = 0; i < HANDLES; i += 2) {
		struct pending entry = pending_get(table, i);

		pending_drop(&entry);
	}
	for (int i = 0; i < HANDLES; i++)
		ASSERT_EQ(i % 2 ? i : -1, tag_of(i));
	EXPECT_EQ(-1, tag_of(HANDLES));
	EXPECT_GT(threads, 0);
	EXPECT_EQ(threads, count_threads());
}

TEST(a_late_drop_spares_the_next_user_of_the_handle)
{
	struct pending first, second;

	table = pending_table_new(BUCKETS);
	put(7, 1);
	first = pending_get(table, 7);
	put(7, 2);
	pending_drop(&first);
	EXPECT_EQ(2, tag_of(7));

	second = pending_get(table, 7);
	pending_drop(&second);
	EXPECT_EQ(-1, tag_of(7));
	put(7, 3);
	pending_drop(&first);
	pending_drop(&second);
	EXPECT_EQ(3, tag_of(7));
}

TEST(without_a_table_an_entry_counts_as_lost)
{
	put(7, 1);
	EXPECT_EQ(-1, tag_of(7));
	EXPECT_EQ(1U, lost);
}

struct worker {
	pthread_t thread;
	int first;
};

static void *put_own_handles(void *argument)
{
	const struct worker *worker = argument;

	for (int i = worker->first; i < HANDLES; i += THREADS)
		put(i, i);
	return NULL;
}

TEST(threads_add_at_once)
{
	struct worker workers[THREADS];

	table = pending_table_new(BUCKETS);
	for (int i = 0; i < THREADS; i++) {
		workers[i].first = i;
		ASSERT_EQ(0, pthread_create(&workers[i].thread, NULL, put_own_handles, &workers[i]));
	}
	for (int i = 0; i < THREADS; i++)
		pthread_join(workers[i].thread, NULL);
	for (int i = 0; i < HANDLES; i++)
		ASSERT_EQ(i, tag_of(i));
}

TEST_HARNESS_MAIN
