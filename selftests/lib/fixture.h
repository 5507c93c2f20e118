/* SPDX-License-Identifier: GPL-2.0 */
/* Drives the fixture modules. */
#ifndef SELFTESTS_FIXTURE_H
#define SELFTESTS_FIXTURE_H

#include "fixtures/kmod/ktau_fixture.h"

/* The kernel's name of each enum fixture_function. */
extern const char *const fixture_names[FX_COUNT];

/* Do @run and return it filled in. A process's first call opens the device, and leaves it open. */
struct fixture_run fixture_do(struct fixture_run run);

/* For example: fixture(FIXTURE_NEST, 10, .spin_ns = 100 * US) */
#define fixture(operation, times, ...) \
	fixture_do((struct fixture_run){ .op = (operation), .count = (times), __VA_ARGS__ })

/* Jobs for actors: FIXTURE_NEST @count times, and one FIXTURE_SLEEP. */
long job_nest(long count);
long job_sleep(long ns);

#endif /* SELFTESTS_FIXTURE_H */
