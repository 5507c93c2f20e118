// SPDX-License-Identifier: GPL-2.0
/* Rules for the names, waits and samples of any thread, and for what a user may be shown. */

#include <stdio.h>
#include <unistd.h>

#include "storm.h"

static bool is_user_address(uint64_t address)
{
	return (int64_t)address >= 0;
}

/* Workers are named for their users, and only root may learn of another user's. */
static void check_permitted(const char *name)
{
	if (getuid() && g_str_has_prefix(name, WORKER_PREFIX) &&
	    strtoul(name + strlen(WORKER_PREFIX), NULL, 10) != getuid())
		give_up("user %d was shown a task named %s", getuid(), name);
}

static void check_cgroup_path(const char *path)
{
	if (*path && *path != '/')
		give_up("a cgroup has the path \"%s\"", path);
}

static void check_culprits(const struct ktau_thread *thread)
{
	const struct ktau_culprit_row *culprit;
	const struct ktau_cgroup_row *cgroup;

	for_each_row(culprit, thread, culprits) {
		check_permitted(culprit->name);
		if (culprit->kind == KTAU_CULPRIT_HIDDEN)
			tally(HIDDEN);
	}
	for_each_row(cgroup, thread, cgroups) {
		check_cgroup_path(cgroup->path);
		tally(THROTTLES);
	}
}

/* The waits that one culprit ended add up to its share. A sleep that is under way has none yet. */
static void check_wakers(const struct ktau_thread *thread)
{
	const struct ktau_culprit_row *culprit;
	const struct ktau_wait_row *wait;

	for_each_row(culprit, thread, culprits) {
		uint64_t calls = 0, ns = 0;

		if (culprit->kind == KTAU_CULPRIT_UNKNOWN)
			continue;
		for_each_row(wait, thread, waits) {
			calls += wait->waker == culprit->cell ? wait->calls : 0;
			ns += wait->waker == culprit->cell ? wait->excl_ns : 0;
		}
		if (culprit->event != KTAU_EV_BLOCKED)
			REQUIRE(!calls && !ns);
		else if (thread->lost[KTAU_LOST_WAITS])
			REQUIRE(calls <= culprit->calls && ns <= culprit->excl_ns);
		else
			REQUIRE(calls == culprit->calls && ns == culprit->excl_ns);
	}
}

static void check_waits(const struct ktau_thread *thread)
{
	const struct ktau_wait_row *wait;
	unsigned int nr_open = 0;

	for_each_row(wait, thread, waits) {
		for (const char *site = raw_string(thread, wait->site); *site; site++)
			REQUIRE(g_ascii_isalnum(*site) || strchr("_.", *site));
		REQUIRE(!wait->address || wait->flags & KTAU_WAIT_FUTEX);
		REQUIRE(is_user_address(wait->address));
		nr_open += !!(wait->flags & KTAU_WAIT_OPEN);
	}
	REQUIRE(nr_open == raw_inside(thread, KTAU_EV_BLOCKED));
	board->tallies[TALLY_WAITS] += thread->waits.count;
	check_wakers(thread);
}

void check_thread(const struct ktau_watch_info *info, const struct ktau_thread *thread)
{
	const struct ktau_array *arguments = &thread->arguments;

	if (raw_totals(thread, raw_extra(info, KTAU_EXTRA_WORKER)).incl_ns)
		REQUIRE(!raw_totals(thread, KTAU_EV_USER).excl_ns);
	check_culprits(thread);
	if (!(info->flags & KTAU_WATCH_WAITS))
		return;
	check_waits(thread);
	check_cgroup_path(raw_string(thread, thread->cgroup));
	REQUIRE(arguments->count <= KTAU_MAX_ARGUMENT_BYTES);
	REQUIRE(!arguments->count || !*(const char *)raw_row(thread, arguments, arguments->count - 1));
}

void check_sample(const struct ktau_sample *sample)
{
	const struct ktau_map_row *maps = sample_rows(sample, maps);
	const char *strings = sample_rows(sample, strings);

	REQUIRE(!sample->maps.count || sample->flags & KTAU_SAMPLE_MAPS);
	REQUIRE(!sample->strings.count || !strings[sample->strings.count - 1]);
	for (uint32_t i = 0; i < sample->maps.count; i++) {
		REQUIRE(maps[i].start < maps[i].end && is_user_address(maps[i].end));
		REQUIRE(!i || maps[i - 1].end <= maps[i].start);
		REQUIRE(maps[i].path < sample->strings.count);
	}
	tally(SAMPLES);
}

/* Only the time of an open sleep may move to another row. */
static void check_wait_progress(const struct ktau_thread *earlier, const struct ktau_thread *later)
{
	const struct ktau_wait_row *before, *after;

	for_each_row(before, earlier, waits) {
		bool found = !before->calls;

		for_each_row(after, later, waits) {
			if (after->cell != before->cell || !before->calls)
				continue;
			REQUIRE(after->reason == before->reason && after->waker == before->waker);
			REQUIRE(after->calls >= before->calls);
			REQUIRE(before->flags & KTAU_WAIT_OPEN || after->excl_ns >= before->excl_ns);
			found = true;
		}
		REQUIRE(found);
	}
}

void check_snapshots(const struct ktau_watch_info *info, const GPtrArray *earlier,
		     const GPtrArray *later)
{
	for (unsigned int i = 0; i < later->len; i++) {
		const struct ktau_thread *thread = later->pdata[i];

		check_permitted(thread->comm);
		check_thread(info, thread);
		tally(SNAPSHOTS);
		for (unsigned int j = 0; earlier && j < earlier->len; j++) {
			const struct ktau_thread *before = earlier->pdata[j];

			if (before->msg.container != thread->msg.container)
				continue;
			raw_check_progress(before, thread);
			check_wait_progress(before, thread);
		}
	}
}

void check_and_close(struct raw_watch *watch)
{
	for (unsigned int i = 0; i < watch->histories->len; i++) {
		const struct raw_history *history = watch->histories->pdata[i];

		check_thread(&watch->info, history->thread);
		tally(ENDINGS);
	}
	for (unsigned int i = 0; i < watch->samples->len; i++)
		check_sample(watch->samples->pdata[i]);
	raw_close(watch);
}
