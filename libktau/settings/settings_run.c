// SPDX-License-Identifier: MIT
/* A run's name and directory. */
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/random.h>

#include "base/atomic.h"
#include "base/clock.h"
#include "base/error.h"
#include "base/hash.h"
#include "base/seccomp.h"
#include "base/sys.h"
#include "settings.h"

uint64_t ktau_random_id(void)
{
	static uint64_t calls;
	uint64_t id = 0;

	/*
	 * The time and the thread id keep ids distinct where a seccomp filter refuses getrandom().
	 */
	ktau_sys(getrandom, &id, sizeof(id), GRND_INSECURE);
	id ^= ktau_gettime_ns(CLOCK_REALTIME) + uatomic_add_return(&calls, 1);
	id ^= ktau_sys(gettid) * HASH_GOLDEN_RATIO;
	return id ?: 1;
}

static unsigned int month_days(unsigned int year, unsigned int month)
{
	if (month == 2)
		return year % 4 || (year % 100 == 0 && year % 400) ? 28 : 29;
	return month == 4 || month == 6 || month == 9 || month == 11 ? 30 : 31;
}

/*
 * Name a run for the time in UTC. gmtime_r() would lock, allocate, and read the time zone before
 * the program can set it.
 */
static void fresh_name(char *name)
{
	uint64_t now = ktau_gettime_ns(CLOCK_REALTIME) / 1000000000;
	unsigned int year = 1970, month = 1, day = now / 86400, second = now % 86400;

	while (day >= month_days(year, month)) {
		day -= month_days(year, month);
		year += month / 12;
		month = month % 12 + 1;
	}
	snprintf(name, NAME_MAX + 1, "%u%02u%02u-%02u%02u%02u-%06x", year, month, day + 1,
		 second / 3600, second / 60 % 60, second % 60,
		 (unsigned int)ktau_random_id() & 0xffffff);
}

static int given_name(char *name, const char *text)
{
	size_t length;

	text = ktau_trim(text, &length);
	snprintf(name, NAME_MAX + 1, "%.*s", (int)length, text);
	if (length > NAME_MAX || strchr(name, '/') || !strcmp(name, ".") || !strcmp(name, ".."))
		return ktau_fail(-EINVAL,
				 "KTAU_RUN: '%.200s' cannot name a directory; use at most %d bytes and no '/', and put the path in KTAU_DIR",
				 text, NAME_MAX);
	return 0;
}

static int find_base(char *base, const char *text)
{
	size_t length, used = 0;

	text = ktau_trim(text, &length);
	while (length > 1 && text[length - 1] == '/')
		length--;
	if (*text != '/') {
		long err = ktau_sys(getcwd, base, PATH_MAX);

		if (err < 0 || *base != '/')
			return err < 0 ? err : -ENOENT;
		used = strlen(base);
		if (used > 1)
			base[used++] = '/';
	}
	if (used + length >= PATH_MAX)
		return -ENAMETOOLONG;
	*(char *)mempcpy(base + used, text, length) = '\0';
	return 0;
}

/* As mkdir -p, but -EEXIST if @path was there. */
static int make_directories(char *path)
{
	int err = ktau_sys(mkdirat, AT_FDCWD, path, 0777), first_err = 0;

	if (err != -ENOENT)
		return err;
	for (char *slash = path; (slash = strchr(slash + 1, '/')); ) {
		*slash = '\0';
		err = ktau_sys(mkdirat, AT_FDCWD, path, 0777);
		*slash = '/';
		if (!first_err && err != -EEXIST)
			first_err = err;
	}
	err = ktau_sys(mkdirat, AT_FDCWD, path, 0777);
	return err == -ENOENT && first_err ? first_err : err;
}

static int make_run_directory(struct ktau_run *run)
{
	if (snprintf(run->dir, sizeof(run->dir), "%s/%s", run->base, run->name) >= PATH_MAX)
		return -ENAMETOOLONG;
	return make_directories(run->dir);
}

int ktau_run_open(struct ktau_run *run, const struct ktau_settings *settings)
{
	int err = 0;

	run->reused = false;
	run->dir[0] = '\0';
	if (settings->run)
		err = given_name(run->name, settings->run);
	else if (!ktau_job_name(run->name))
		fresh_name(run->name);
	if (err)
		return err;

	err = find_base(run->base, settings->dir) ?: make_run_directory(run);
	if (err && err != -EEXIST)
		return ktau_fail(err,
				 "cannot record in %.300s: %s; set KTAU_DIR to a directory that you can write to",
				 settings->dir, ktau_strerror(err));
	run->reused = err && settings->run && !ktau_getenv("KTAU_WATCH");
	return 0;
}

int ktau_run_export(const struct ktau_run *run, uint64_t watch)
{
	int saved = errno;
	char id[24];
	bool failed;

	snprintf(id, sizeof(id), "%" PRIu64, watch);
	failed = setenv("KTAU_DIR", run->base, 1) || setenv("KTAU_RUN", run->name, 1) ||
		 setenv("KTAU_WATCH", id, 1) || ktau_filters_export();
	errno = saved;
	return failed ? ktau_fail(-ENOMEM, "no memory to pass the run on to child processes") : 0;
}
