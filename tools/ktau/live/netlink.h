/* SPDX-License-Identifier: MIT */
/* The module's generic netlink family. Results are 0 or a negative errno value. */
#ifndef KTAU_NETLINK_H
#define KTAU_NETLINK_H

#include <stdint.h>

#include <glib.h>
#include <linux/ktau.h>

/* One message of an answer. What it lacks is 0 or NULL. */
struct netlink_reply {
	uint64_t number[KTAU_A_MAX + 1];	/* by enum ktau_attr */
	char *text[KTAU_A_MAX + 1];
	uint64_t lost[KTAU_LOST_MAX];
};

/*
 * Run a KTAU_CMD_GET_*. @replies gets a new array of struct netlink_reply, even on
 * failure. -ENOENT means that the module is not loaded.
 */
int netlink_get(enum ktau_cmd command, GArray **replies);

int netlink_set_allow(const char *list);

/* Say why a call failed, and return EXIT_FAILURE. */
int netlink_error(int err);

#endif /* KTAU_NETLINK_H */
