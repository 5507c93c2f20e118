// SPDX-License-Identifier: GPL-2.0
/* To preload: the clocks of another node, which are 10 s ahead and gain 50 ppm. */
#include <dlfcn.h>
#include <stdint.h>
#include <time.h>

#define SECOND	1000000000LL

static int64_t nanoseconds(const struct timespec *time)
{
	return time->tv_sec * SECOND + time->tv_nsec;
}

int clock_gettime(clockid_t id, struct timespec *time)
{
	static int (*real)(clockid_t id, struct timespec *time);
	static struct timespec origin;
	struct timespec now;
	int64_t ns;

	if (!real) {
		real = dlsym(RTLD_NEXT, "clock_gettime");
		real(CLOCK_MONOTONIC, &origin);
	}
	if (id != CLOCK_MONOTONIC && id != CLOCK_REALTIME)
		return real(id, time);

	real(id, time);
	now = *time;
	if (id == CLOCK_REALTIME)
		real(CLOCK_MONOTONIC, &now);
	ns = nanoseconds(time) + 10 * SECOND + (nanoseconds(&now) - nanoseconds(&origin)) / 20000;
	*time = (struct timespec){ ns / SECOND, ns % SECOND };
	return 0;
}
