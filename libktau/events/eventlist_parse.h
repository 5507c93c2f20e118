/* SPDX-License-Identifier: MIT */
/* The syntax of an event list. It needs no device. */
#ifndef KTAU_EVENTLIST_PARSE_H
#define KTAU_EVENTLIST_PARSE_H

#include <stdbool.h>
#include <stdint.h>

#include "format/format.h"

#define KTAU_ITEM_MAX		(KTAU_NAME_MAX + 96)	/* with a module, prefixes and the NUL */
#define KTAU_LIST_MAX_BYTES	(16 << 20)		/* of all files together */
#define KTAU_LIST_MAX_FILES	1024
#define KTAU_LIST_MAX_DEPTH	8			/* of files within files */

/* One word of a list: [KTAU_][INCL_|NUM_|EXCL_] and then [MODULE:]NAME[~COPY] or 0xADDRESS. */
struct ktau_item {
	const char *word;	/* as typed */
	const char *module;	/* or NULL */
	const char *name;	/* NULL for an address */
	uint64_t address;
	uint32_t copy;		/* or 0 for every copy */
	enum rec_value value;
	bool glob;		/* in the name or the module */
};

/* The item lasts for the call. A result other than 0 ends the parse. */
typedef int ktau_item_visitor(void *context, const struct ktau_item *item);

/*
 * Call @visit for each item of @text and of the files that it names, in order.
 * Returns 0, or an error with a message. An error that comes from within a file,
 * the visitor's too, gets the file and line put before its message.
 */
int ktau_list_parse(const char *text, ktau_item_visitor *visit, void *context);

#endif /* KTAU_EVENTLIST_PARSE_H */
