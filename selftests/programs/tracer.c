// SPDX-License-Identifier: GPL-2.0
/* Values, marks, messages and the calls for tools, with known answers. */
#include <math.h>

#include "scenario.h"

static void values(void)
{
	static const double known[] = { 2, 4, 4, 4, 5, 5, 7, 9 };
	ktau_quantity_t size = ktau_quantity("size", KTAU_BY_REGION);
	ktau_quantity_t three[] = { ktau_quantity("total", KTAU_MONOTONIC), 0,
				    ktau_quantity("hidden", KTAU_UNTRACED) };

	must(size == ktau_quantity("size", 0) && !ktau_quantity("odd", 1 << 20));
	for (int i = 0; i < 8; i++) {
		ktau_value("plain", known[i]);
		ktau_value("offset", 1e12 + known[i]);
	}
	ktau_sample(size, -1.5);
	enter("a");
	ktau_sample(size, 10);
	ktau_sample(size, 20);
	leave("a");
	ktau_sample_many(three, (double []){ 1, 2, 3 }, 3);
	ktau_value("plain", NAN);
	ktau_value("plain", INFINITY);
	ktau_control(0);
	ktau_value("plain", 1000);
	ktau_control(1);
}

static void marks(void)
{
	static char text[KTAU_MARK_MAX + 2];

	for (int i = 0; i < 3; i++)
		ktau_mark("again", "a.c", 7);
	ktau_mark(NULL, NULL, 0);
	memset(text, 'x', KTAU_MARK_MAX - 1);
	strcat(text, "\303\251");
	ktau_mark(text, "long.c", 1);
	for (int i = 0; i < 1100; i++) {
		sprintf(text, "text %d", i);
		ktau_mark(text, "many.c", 9);
	}
}

static void messages(void)
{
	enter("send");
	ktau_message(KTAU_SEND | KTAU_AT_ENTRY, 1, 7, 99, 100);
	leave("send");
	ktau_message(KTAU_SEND, 1, -8, 99, 5000000000);
	ktau_message_ordered(KTAU_RECEIVE, 2, 7, 99, 0, 3);
	ktau_message(KTAU_PUT, 1, 0, 0, 8);
	ktau_message(KTAU_GET, 1, 0, 0, 16);
	ktau_message(77, 1, 0, 0, 16);
	ktau_set_rank(5);
}

static void definitions(void)
{
	ktau_region_t region = ktau_region("solve");
	pid_t child;

	must(!ktau_region_group(region, "OLD") && !ktau_region_source(region, "s.c", 12));
	for (int i = 0; i < 100; i++)
		must(!ktau_region_group(region, "MATH|HOT") && !ktau_metadata("key", "text"));
	must(ktau_region_group(0, "g") == -EINVAL && ktau_region_group(region, NULL) == -EINVAL);
	must(!ktau_blob("own", "first", 5, 0) && !ktau_flush());
	must(!ktau_blob("kept", "second", 6, KTAU_BLOB_INHERIT));
	must(ktau_blob("", "", 0, 0) == -EINVAL && ktau_blob("t", "", 1 << 30, 0) == -E2BIG);
	ktau_lose("widgets", 2);
	ktau_lose("widgets", 3);
	ktau_set_rank(1);
	child = fork();
	calls("solve", 1);
	if (child)
		reap(child);
}

static void throttled(void)
{
	uint64_t ns;

	if (*argument)
		ktau_throttle(100, 1000000000);
	KTAU_SCOPE("outer");

	calls("tiny", 999);
	enter("tiny");
	ktau_call_shares(&ns, NULL, 0);
	leave("tiny");
	printf("%d\n", ns > 0);
}

/* Prints the sum of the times that the leaves gave. */
static void timed_leaves(void)
{
	ktau_region_t region = ktau_region("timed");
	uint64_t sum = 0, ns;

	for (int i = 0; i < 1000; i++) {
		ktau_enter(region);
		if (i == 500)
			enter("left open");
		ktau_leave_shares(region, &ns, NULL, 0);
		sum += ns;
	}
	must(!ktau_leave_shares(region, &ns, NULL, 0) && !ns);
	printf("%ju\n", (uintmax_t)sum);
}

static void own_work(void)
{
	uint64_t before = ktau_now();

	must((ktau_status() & ~KTAU_STATUS_KERNEL) == (KTAU_STATUS_RECORDS | KTAU_STATUS_TRACES));
	ktau_own_begin();
	ktau_own_begin();
	ktau_own_end();
	must(ktau_status() & KTAU_STATUS_OWN_WORK);
	calls("within", 1);
	sleep_ms(100);
	ktau_own_end();
	must(!(ktau_status() & KTAU_STATUS_OWN_WORK) && ktau_now() - before > 99000000);
	puts(ktau_run_directory());
}

int main(int argc, char **argv)
{
	static const struct scenario scenarios[] = {
		SCENARIO(values), SCENARIO(marks), SCENARIO(messages), SCENARIO(definitions),
		SCENARIO(throttled), SCENARIO(timed_leaves), SCENARIO(own_work), {},
	};

	return run_scenario(scenarios, argc, argv);
}
