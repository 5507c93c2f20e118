// SPDX-License-Identifier: MIT
#include <string.h>

#include "tau_records.h"

#define MAX_LENGTH	((1 << 26) - 1)	/* of a message */
#define MAX_MARKS	10000		/* different texts */

struct tau_stream {
	struct tau_trace *trace;
	const struct rd_thread *thread;
	struct rd_timeline *timeline;	/* NULL after its end */
	uint16_t node, number;		/* of the thread within its node */
	uint64_t time_us;
	bool begun;

	struct tau_record *records;
	size_t count, room, batch;

	/* If there are few, all series follow each enter and leave, as in TAU's own traces. */
	uint32_t nr_series;
	uint32_t series_ids[TAU_MAX_SERIES];
	uint64_t totals[TAU_MAX_SERIES];
	bool series_due;
};

static inline void put(struct tau_stream *s, int32_t id, int64_t parameter)
{
	if (s->count == s->room) {
		s->room = MAX(s->room + s->room / 2, s->batch + 4);
		s->records = g_renew(struct tau_record, s->records, s->room);
	}
	s->records[s->count++] = (struct tau_record){
		id, s->node, s->number, parameter, s->time_us
	};
}

static struct tau_name *use(struct tau_stream *s, enum tau_kind kind, const char *raw)
{
	struct tau_name *name = tau_name(&s->trace->names, kind, raw);
	unsigned int mark = s->trace->export->merge ? 1 : s->node + 1;

	if (name->last_node != mark) {
		name->last_node = mark;
		g_ptr_array_add(s->trace->used, name);
	}
	return name;
}

static uint32_t series_id(struct tau_stream *s, uint32_t number)
{
	const struct rd_series *series = &s->thread->watch->events->series[number];
	struct tau_name *name = use(s, TAU_SERIES, tau_series_name(s->trace->export->rec, series));

	name->monotonic = true;
	return name->id;
}

static void put_series(struct tau_stream *s)
{
	for (uint32_t i = 0; i < s->nr_series && s->series_due; i++)
		put(s, s->series_ids[i], s->totals[i]);
	s->series_due = false;
}

static void take_counter(struct tau_stream *s, const struct rd_step *step)
{
	bool is_time = s->thread->watch->events->series[step->id].value != REC_VALUE_NUM;
	uint64_t total = is_time ? step->count / 1000 : step->count;

	if (s->nr_series)
		s->totals[step->id] = MAX(s->totals[step->id], total);
	else
		put(s, series_id(s, step->id), total);
}

static void put_region(struct tau_stream *s, const struct rd_step *step)
{
	struct tau_name *name = use(s, step->id ? TAU_REGION : TAU_ROOT, step->name);
	const struct rd_process *process = s->thread->process;

	if (process->details && !name->group && step->id - 1 < process->nr_regions)
		name->group = process->details[step->id - 1].group;
	put(s, name->id, step->type == RD_ENTER ? 1 : -1);
	s->series_due = true;
}

static void put_value(struct tau_stream *s, const struct rd_step *step)
{
	struct tau_name *name = use(s, TAU_VALUE, step->name);
	int64_t whole = step->number >= 0x1p63 ? INT64_MAX :
			step->number <= -0x1p63 ? INT64_MIN : (int64_t)step->number;

	name->monotonic = step->monotonic;
	s->trace->fractions += (double)whole != step->number;
	put(s, name->id, whole);
}

/* An event that has no place of its own in the format. */
static void put_named(struct tau_stream *s, enum tau_kind kind, const char *text, int64_t number)
{
	put(s, use(s, kind, rd_intern(s->trace->export->rec, text))->id, number);
}

static void put_mark(struct tau_stream *s, const struct rd_step *step)
{
	bool room = g_hash_table_size(s->trace->names.by_key[TAU_MARK]) < MAX_MARKS;

	put_named(s, TAU_MARK, room ? step->name : "(other texts)", 1);
}

static void put_message(struct tau_stream *s, const struct rd_message *m)
{
	int node = nodes_find(&s->trace->nodes, s->thread->process, m->peer);
	uint64_t peer = node, tag = (uint16_t)m->tag, length = MIN(m->bytes, MAX_LENGTH);

	if (m->kind > REC_MESSAGE_RECEIVE) {
		put_named(s, TAU_VALUE, m->kind == REC_MESSAGE_PUT ? "Bytes put" : "Bytes got",
			  MIN(m->bytes, INT64_MAX));
		return;
	}
	/* A rank that was not recorded keeps its number, unless a node has that. */
	if (node < 0) {
		bool unused = m->peer >= (int)s->trace->nodes.processes->len &&
			      m->peer < UINT16_MAX;

		peer = unused ? m->peer : UINT16_MAX;
		s->trace->unknown_peers += !unused;
	}
	s->trace->long_messages += length != m->bytes;
	s->trace->wide_tags += (int32_t)tag != m->tag;
	put(s, m->kind == REC_MESSAGE_SEND ? TAU_ID_MESSAGE_SEND : TAU_ID_MESSAGE_RECV,
	    (length & 0xffff) | (tag & 0xff) << 16 | (peer & 0xff) << 24 | length >> 16 << 32 |
	    tag >> 8 << 48 | peer >> 8 << 56);
}

static void put_step(struct tau_stream *s, const struct rd_step *step)
{
	switch (step->type) {
	case RD_ENTER:
	case RD_LEAVE:
		put_region(s, step);
		break;
	case RD_KERNEL_ENTER:
	case RD_KERNEL_LEAVE:
		put(s, use(s, TAU_KERNEL, step->cell->name)->id,
		    step->type == RD_KERNEL_ENTER ? 1 : -1);
		break;
	case RD_COUNTER:
		take_counter(s, step);
		break;
	case RD_GAP:
	case RD_RESUME:
		put_named(s, TAU_VALUE,
			  step->kernel ? "KTAU lost kernel slices" : "KTAU lost records",
			  MIN(step->count, INT64_MAX));
		break;
	case RD_VALUE:
		put_value(s, step);
		break;
	case RD_MARK:
		put_mark(s, step);
		break;
	case RD_MESSAGE:
		put_message(s, &step->message);
		break;
	case RD_CONTROL:
		put_named(s, TAU_VALUE, "KTAU recording", step->id);
		break;
	}
}

static void put_frame(struct tau_stream *s, int32_t id, int64_t parameter)
{
	put(s, id, parameter);
	put(s, TAU_ID_WALL_CLOCK, s->time_us / 1000000);
}

size_t tau_stream_read(struct tau_stream *s, const struct tau_record **records)
{
	const struct export *e = s->trace->export;

	for (s->count = 0; s->timeline && s->count < s->batch;) {
		const struct rd_step *step = export_next(e, s->timeline);

		if (!step || step->type != RD_COUNTER)
			put_series(s);
		if (!step) {
			put_frame(s, TAU_ID_FLUSH_CLOSE, 0);
			g_clear_pointer(&s->timeline, rd_timeline_close);
			break;
		}
		s->time_us = (step->time_ns + MAX(e->rec->epoch_ns, 0)) / 1000;
		if (!s->begun)
			put_frame(s, TAU_ID_EV_INIT, 3);
		s->begun = true;
		put_step(s, step);
	}
	*records = s->records;
	return s->count;
}

struct tau_stream *tau_stream_open(struct tau_trace *trace, unsigned int node, unsigned int thread,
				   size_t batch)
{
	struct tau_stream *s = g_new0(struct tau_stream, 1);
	const struct rd_watch *watch;

	s->trace = trace;
	s->thread = nodes_threads(&trace->nodes, node)->pdata[thread];
	s->timeline = rd_timeline_open(trace->export->rec, s->thread, 0);
	s->node = node;
	s->number = thread;
	s->batch = batch;
	watch = s->thread->watch;
	if (watch && watch->events->nr_series <= TAU_MAX_SERIES)
		s->nr_series = watch->events->nr_series;
	for (uint32_t i = 0; i < s->nr_series; i++)
		s->series_ids[i] = series_id(s, i);
	return s;
}

void tau_stream_close(struct tau_stream *s)
{
	rd_timeline_close(s->timeline);
	g_free(s->records);
	g_free(s);
}
