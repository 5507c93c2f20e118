/* SPDX-License-Identifier: MIT */
/*
 * The program's stacks in a recording. A collector unwinds each struct ktau_sample, and writes only
 * names and times: never a register or a byte of the stack.
 */
#ifndef KTAU_FORMAT_STACKS_H
#define KTAU_FORMAT_STACKS_H

#include "format.h"

/* The name of the collector's child that unwinds, as it shows among culprits. */
#define REC_UNWINDER_NAME	"ktau-unwind"

/* A writer's count of the tables in the program's files that made its unwinder crash or hang. */
#define REC_LOST_TABLES		"symbol_tables"

/* No stack has more frames. */
#define REC_MAX_FRAMES		512

/* In the C library, in the runtime of a language, OpenMP or MPI, or in a header of theirs. */
#define REC_FRAME_LIBRARY	(1U << 0)

/* A frame, and the stack that has it innermost. Texts are given by number, and 0 means none. */
struct rec_frame {
	uint32_t caller;	/* an earlier frame, or 0 */
	uint32_t function;
	uint32_t file;
	uint32_t line;
	uint32_t module;
	uint32_t flags;		/* REC_FRAME_* */
};

/*
 * More frames and texts of the table with this id. Each kind is numbered from 1, through all chunks
 * of the table. Those are in order, and a frame uses no text of a later chunk.
 */
struct rec_frames {
	struct rec_chunk chunk;
	uint32_t nr_earlier_frames;
	uint32_t nr_earlier_texts;
	struct ktau_array frames;	/* struct rec_frame */
	struct ktau_array texts;	/* one string each */
};

/* The sum of the struct ktau_weight that agree in all else. */
struct rec_weight {
	uint32_t cell;
	uint32_t node;		/* ktau_sample.context */
	uint32_t stack;		/* a frame, or 0 */
	uint32_t waker;		/* likewise */
	uint32_t symbol;	/* a text: the variable that holds the futex; or 0 */
	uint32_t pad;
	uint64_t ns;
};

/* The id is a container's. Its chunks add up, and each follows the frames that it uses. */
struct rec_weights {
	struct rec_chunk chunk;
	uint64_t table;			/* the id of its REC_FRAMES */
	uint64_t time_ns;		/* the start of the interval of its samples; 0 for any */
	struct ktau_array weights;	/* struct rec_weight */
};

#endif /* KTAU_FORMAT_STACKS_H */
