/* SPDX-License-Identifier: MIT */
/*
 * What the collector and the server say to each other, over a stream socket. Each request gets one
 * reply, in order. A request is complete in itself, so a new server can take over at any time.
 */
#ifndef KTAU_UNWIND_PROTOCOL_H
#define KTAU_UNWIND_PROTOCOL_H

#include "format/stacks.h"

/* Of a name or a path in a reply, without the NUL. */
#define UNWIND_MAX_TEXT		1024
#define UNWIND_MAX_REPLY	(4 << 20)

/* The instruction pointer starts a function. Give only that, with the line that opens it. */
#define UNWIND_FUNCTION_START	(1U << 0)

/* The tables have no gaps between their rows. */
struct unwind_request {
	uint32_t size;
	uint32_t pid;
	uint32_t own_pid;
	uint32_t flags;			/* UNWIND_FUNCTION_START, or 0 */
	uint64_t regs[KTAU_SAMPLE_REGS];
	struct ktau_array addresses;	/* uint64_t: of futexes, or 0 */
	struct ktau_array maps;		/* struct ktau_map_row, with valid offsets into @strings */
	struct ktau_array strings;
	struct ktau_array roots;	/* strings: more directories that may be the process's root */
	struct ktau_array stack;
};

static inline const void *unwind_table(const void *message, const struct ktau_array *table)
{
	return (const char *)message + table->offset;
}

/*
 * The frames follow, innermost first. Then come strings: the function, the file and the module of
 * each frame, and the variable at each address. An empty one means none.
 */
struct unwind_reply {
	uint32_t size;
	uint32_t nr_frames;
};

struct unwind_frame {
	uint32_t line;
	uint32_t flags;		/* REC_FRAME_* */
};

#endif /* KTAU_UNWIND_PROTOCOL_H */
