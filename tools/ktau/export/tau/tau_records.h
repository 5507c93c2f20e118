/* SPDX-License-Identifier: MIT */
/* One thread's timeline as TAU's trace records. */
#ifndef KTAU_EXPORT_TAU_RECORDS_H
#define KTAU_EXPORT_TAU_RECORDS_H

#include "export/export.h"
#include "tau_names.h"

enum tau_reserved_id {
	TAU_ID_EV_INIT = 60000,
	TAU_ID_FLUSH_CLOSE = 60003,
	TAU_ID_WALL_CLOCK = 60005,
	TAU_ID_MESSAGE_SEND = 60007,
	TAU_ID_MESSAGE_RECV,
};

struct tau_record {
	int32_t id;
	uint16_t node;
	uint16_t thread;
	int64_t parameter;
	uint64_t time_us;
};

struct tau_trace {
	const struct export *export;
	struct nodes nodes;
	struct tau_names names;
	GPtrArray *used;	/* struct tau_name: what the next EDF must define */

	/* What the format could not hold. */
	uint64_t long_messages, wide_tags, unknown_peers, fractions;
};

/* Records that are worth one write. */
#define TAU_BATCH	4096

/* Each batch has @batch records, or a few more, or is the last. */
struct tau_stream *tau_stream_open(struct tau_trace *trace, unsigned int node, unsigned int thread,
				   size_t batch);
/* The next batch and its size; 0 after the last. */
size_t tau_stream_read(struct tau_stream *s, const struct tau_record **records);
void tau_stream_close(struct tau_stream *s);

/* The records of all threads by time, and those of one time by node and thread. */
void tau_merge(struct tau_trace *trace, FILE *out);

#endif /* KTAU_EXPORT_TAU_RECORDS_H */
