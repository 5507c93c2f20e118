// SPDX-License-Identifier: GPL-2.0
/* Regions in which the kernel does known things. */
#include <fcntl.h>
#include <sys/mman.h>

#include <linux/ktau.h>

#include "scenario.h"

static int null;

static void write_null(int count)
{
	while (count--)
		must(write(null, "x", 1) == 1);
}

static void touch_pages(int count)
{
	size_t page = getpagesize();
	char *pages = mmap(NULL, count * page, PROT_READ | PROT_WRITE,
			   MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	must(pages != MAP_FAILED);
	for (int i = 0; i < count; i++)
		((volatile char *)pages)[i * page] = 1;
}

static void known(void)
{
	write_null(1);
	enter("outer");
	write_null(2);
	for (int i = 0; i < 5; i++) {
		KTAU_SCOPE("writes");

		write_null(3);
	}
	enter("sleeps");
	sleep_ms(30);
	leave("sleeps");
	enter("faults");
	touch_pages(64);
	leave("faults");
	write_null(4);
	leave("outer");
}

/* Enough new regions and records to make the library grow its memory and write. */
static void quiet(void)
{
	KTAU_SCOPE("outer");
	char name[16];

	for (int i = 0; i < 600; i++) {
		sprintf(name, "r%d", i % 200);
		calls(name, 1);
	}
	ktau_own_begin();
	write_null(5);
	ktau_own_end();
	must(!ktau_flush());
}

/* Call N of "step" makes N % 7 writes, some of them within calls of its own. */
static void breakdown(void)
{
	for (int i = 0; i < 40; i++) {
		KTAU_SCOPE("step");

		for (int j = 0; j < i % 7; j++) {
			if (j % 2)
				enter(j % 3 ? "inner" : "deeper");
			write_null(1);
		}
		if (i == 13)
			sleep_ms(400);
		if (i == 20)
			touch_pages(32);
	}
}

static uint64_t syscalls_in(const struct ktau_share *shares, size_t count)
{
	while (count--) {
		if (shares[count].cell == KTAU_EV_SUM_SYSCALL)
			return shares[count].gain.calls;
	}
	return 0;
}

static void shares(void)
{
	struct ktau_share shares[256];
	uint64_t ns, whole_ns;
	size_t count;

	must(ktau_status() & KTAU_STATUS_KERNEL);
	write_null(1);
	must(syscalls_in(shares, ktau_lap_shares(&ns, shares, 256)) > 0);
	enter("call");
	write_null(2);
	enter("inner");
	write_null(3);
	leave("inner");
	count = ktau_call_shares(&ns, shares, KTAU_EV_FIRST_SYSCALL);
	must(ns && count >= 4);
	must(syscalls_in(shares, count < KTAU_EV_FIRST_SYSCALL ? count : KTAU_EV_FIRST_SYSCALL) == 5);
	enter("inner");
	write_null(1);
	count = ktau_leave_shares(ktau_region("call"), &whole_ns, shares, 256);
	must(whole_ns > ns && syscalls_in(shares, count) == 6);
	must(syscalls_in(shares, ktau_lap_shares(&ns, shares, 256)) == 6);
	must(syscalls_in(shares, ktau_lap_shares(&ns, shares, 256)) == 0);
}

static void *write_once(void *unused)
{
	write_null(1);
	return NULL;
}

/* Threads and a descendant that never call libktau. */
static void unannotated(void)
{
	for (int i = 0; i < 70; i++)
		in_thread(write_once);
	must(!system("exec /bin/true"));
}

int main(int argc, char **argv)
{
	static const struct scenario scenarios[] = {
		SCENARIO(known), SCENARIO(quiet), SCENARIO(breakdown), SCENARIO(shares),
		SCENARIO(unannotated), {},
	};

	null = open("/dev/null", O_WRONLY);
	return run_scenario(scenarios, argc, argv);
}
