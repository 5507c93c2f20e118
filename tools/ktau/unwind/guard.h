/* SPDX-License-Identifier: MIT */
/*
 * The server notes in shared memory which part of which file it is reading. If it crashes or hangs
 * there, the collector bans that part, and the next server does without it.
 */
#ifndef KTAU_UNWIND_GUARD_H
#define KTAU_UNWIND_GUARD_H

#include <stdbool.h>
#include <stdint.h>

#include <glib.h>

/* What tells one file from another, as in a struct ktau_map_row. */
struct file_id {
	uint64_t inode;
	uint64_t bytes;
	uint64_t mtime_ns;
};

enum file_part {
	PART_NONE,
	PART_HEADERS,
	PART_DEBUG_FILE,
	PART_CFI,
	PART_SYMBOLS,
	PART_GO_TABLE,
	PART_DWARF,
	PART_VARIABLES,
	PART_MANGLED_NAMES,
	PART_PERF_MAP,
};

struct suspect {
	struct file_id file;
	uint64_t part;		/* enum file_part */
};

struct guard_page {
	struct suspect current;
	uint64_t progress;	/* rises as the server works */
};

/* The collector owns it, and each server inherits it. */
struct guard {
	volatile struct guard_page *page;
	GArray *banned;		/* struct suspect */
};

bool guard_open(struct guard *guard);
void guard_close(struct guard *guard);
/* Ban what the server was reading. Returns false if it was reading nothing. */
bool guard_ban_current(struct guard *guard);

/* The server's side. Parts do not nest. */
void guard_use(const struct guard *guard);
/* Returns false if the part is banned. */
bool guard_enter(const struct file_id *file, enum file_part part);
void guard_leave(void);

#endif /* KTAU_UNWIND_GUARD_H */
