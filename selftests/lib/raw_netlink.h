/* SPDX-License-Identifier: GPL-2.0 */
/* The module's generic netlink family. Each call uses a new socket, so it has the caller's rights. */
#ifndef SELFTESTS_RAW_NETLINK_H
#define SELFTESTS_RAW_NETLINK_H

#include "raw.h"

/* One message of an answer. An attribute that it lacks is zero or empty. */
struct raw_reply {
	uint64_t number[KTAU_A_MAX + 1];
	uint64_t lost[KTAU_LOST_MAX];
	char name[KTAU_NAME_MAX];
	char module[64];
	char *allow;
};

/*
 * Send @command with the netlink @flags and @bytes of @attributes, which may be malformed. Returns
 * 0 or -errno, and adds a struct raw_reply to @replies, unless that is NULL, for each message.
 */
int raw_netlink(int command, int flags, const void *attributes, size_t bytes, GArray *replies);

/* A new array of struct raw_reply. */
GArray *raw_dump(enum ktau_cmd command);
struct raw_reply raw_stats(void);
char *raw_get_allow(void);
int raw_set_allow(const char *list);

/* Wait until the module holds no watch, thread, probe or memory of theirs. */
void raw_wait_idle(void);

#endif /* SELFTESTS_RAW_NETLINK_H */
