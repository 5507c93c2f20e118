/* SPDX-License-Identifier: GPL-2.0 */
/* A stand-in for /dev/ktau that only names events, and for /proc/kallsyms. See counters.mk. */
#ifndef SELFTESTS_MOCK_CATALOG_H
#define SELFTESTS_MOCK_CATALOG_H

#include <stdbool.h>

#include "events/eventlist.h"

#define MOCK_FD			1000
#define MOCK_VFS_WRITE		"0xffffffff81001000"

/* Tests may change it at any time. */
extern struct mock {
	int open_error;			/* an errno value */
	uint32_t abi;
	uint32_t max_functions;
	uint32_t nr_generated;		/* functions zz_00000, zz_00001... */
	bool unprivileged;
	const struct ktau_eventlist *watch;
} mock;

/*
 * What must hold of any list: its cells are sound, its names
 * differ, and its text and its names resolve to the same places. Aborts if not.
 */
void mock_check_list(const struct ktau_eventlist *list, unsigned int flags);

/* What must hold of any failure: a known code, and one printable line. Aborts if not. */
void mock_check_error(int err);

#endif /* SELFTESTS_MOCK_CATALOG_H */
