// SPDX-License-Identifier: MIT
/*
 * Regions begin and end in user code, so the two streams merge by stamp, except that a record of
 * the library's waits while a kernel slice is open.
 */
#include <math.h>
#include <string.h>

#include "clip.h"
#include "history.h"
#include "openmp.h"
#include "replay.h"
#include "stream.h"
#include "timeline.h"

struct frame {
	const char *name;
	const struct rd_cell *cell;	/* NULL for a region */
	uint32_t id;
	uint32_t event;			/* the number of @cell; user's for a region */
};

enum stage {
	BEFORE_ROOT,
	CHECKPOINTS,
	RECORDS,
	CLOSING,
	TOTALS,
};

struct rd_timeline {
	struct rd_reader *reader;
	const struct rd_thread_priv *priv;
	const struct rd_process *process;
	const struct rd_events *events;		/* or NULL */
	struct rd_snapshot *snapshot;		/* for the culprits of slices, if it has any */
	struct ktau_thread *totals;		/* that are being given, or NULL */
	struct rd_replay *replay;		/* or NULL */
	struct rd_clip *clip;			/* or NULL */
	struct rd_stream records, slices;
	unsigned int flags;
	enum stage stage;
	uint64_t now_ns;
	uint64_t end_ns;			/* of the thread's whole life */
	struct frame *stack;
	size_t depth, room;
	bool in_gap[2];				/* by rd_step.kernel */
	bool may_stop[2];			/* likewise: the stream may end before the thread */
	bool back_in_user;			/* the replay's changes are to be emitted */
	uint64_t released_ns;			/* see next_leave_ns(); or 0 */
	size_t first_cut, end_cut;		/* see take_leave() */
	uint64_t unplaced;			/* lost records that no gap has claimed */
	size_t next_checkpoint, next_total;
	struct rd_step step;
};

static const struct rd_step *next_step(struct rd_timeline *t);

struct rd_timeline *rd_timeline_open(struct rd_recording *rec, const struct rd_thread *thread,
				     unsigned int flags)
{
	struct rd_timeline *t = g_new0(struct rd_timeline, 1);
	bool slices;

	t->reader = rd_reader_of(rec);
	t->priv = rd_thread_priv_of(thread);
	t->process = thread->process;
	t->events = thread->watch ? thread->watch->events : NULL;
	t->flags = flags;
	t->now_ns = rec->partial ? t->priv->past->whole_start_ns : thread->start_ns;
	t->end_ns = rec->partial ? t->priv->past->whole_end_ns : thread->end_ns;
	if (rec->partial && !(flags & RD_TIMELINE_WHOLE))
		t->clip = rd_clip_new(t->reader, t->priv, next_step, t);
	t->unplaced = t->priv->lost_records;
	t->released_ns = rd_openmp_released_ns(t->reader, t->priv);
	t->may_stop[false] = t->priv->records_stopped;
	t->may_stop[true] = t->priv->slices_stopped && !(flags & RD_TIMELINE_NO_KERNEL);
	slices = t->priv->slices && t->events && !(flags & RD_TIMELINE_NO_KERNEL);
	rd_stream_init(&t->records, t->reader, t->priv->trace, true);
	rd_stream_init(&t->slices, t->reader, slices ? t->priv->slices : NULL, false);
	t->records.uncounted = flags & RD_TIMELINE_NO_PROGRESS;
	t->slices.uncounted = t->records.uncounted;
	if (slices) {
		t->snapshot = rd_snapshot_load(t->reader, t->priv, RD_KIND(RD_CULPRIT));
		g_clear_pointer(&t->snapshot->message, g_free);
	}
	/* A replay would count the slices that the flight recorder left out as user time. */
	if (slices && (flags & RD_TIMELINE_FINE_SERIES) && t->events->nr_series &&
	    !t->process->source->slower_than_ns)
		t->replay = rd_replay_new(t->events, t->now_ns);
	return t;
}

void rd_timeline_close(struct rd_timeline *t)
{
	if (!t)
		return;
	rd_stream_clear(&t->records);
	rd_stream_clear(&t->slices);
	rd_snapshot_free(t->snapshot);
	rd_replay_free(t->replay);
	rd_clip_free(t->clip);
	g_free(t->totals);
	g_free(t->stack);
	g_free(t);
}

const struct rd_thread *rd_timeline_thread(const struct rd_timeline *t)
{
	return &t->priv->thread;
}

static void advance(struct rd_timeline *t, uint64_t stamp_ns)
{
	if (stamp_ns <= t->now_ns)
		return;
	t->now_ns = stamp_ns;
	if (t->replay)
		rd_replay_advance(t->replay,
				  t->in_gap[true] ? KTAU_CELL_NONE : t->stack[t->depth - 1].event,
				  stamp_ns);
}

/* Each function from here on returns whether it made a step. */
static bool emit(struct rd_timeline *t, enum rd_step_type type, uint32_t id)
{
	t->step.type = type;
	t->step.id = type == RD_ENTER || type == RD_LEAVE ? rd_region_place(t->process, id) : id;
	return true;
}

static bool in_kernel(const struct rd_timeline *t)
{
	return t->stack[t->depth - 1].cell;
}

/* A kernel slice of @event, or with KTAU_EV_USER a region. */
static bool push(struct rd_timeline *t, uint32_t event, uint32_t id)
{
	const struct rd_cell *cell = event == KTAU_EV_USER ? NULL : t->events->cells[event];

	if (cell && t->replay)
		rd_replay_enter(t->replay, event);
	if (t->depth == t->room) {
		t->room = MAX(2 * t->room, 8);
		t->stack = g_renew(struct frame, t->stack, t->room);
	}
	t->step.cell = cell;
	t->step.name = cell ? cell->name : rd_region_name(t->reader, t->process, id);
	t->stack[t->depth++] = (struct frame){ t->step.name, cell, id, event };
	return emit(t, cell ? RD_KERNEL_ENTER : RD_ENTER, id);
}

static bool pop(struct rd_timeline *t, bool forced, const struct rd_cell *culprit)
{
	const struct frame *top = &t->stack[--t->depth];

	if (top->cell && t->replay) {
		rd_replay_leave(t->replay, top->event, !forced);
		/* What is open when the thread ends is left, but is no call. */
		t->back_in_user = !in_kernel(t) && t->now_ns < t->end_ns;
	}
	t->step.name = top->name;
	t->step.cell = top->cell;
	t->step.forced = forced;
	t->step.culprit = culprit && culprit->kind == RD_CULPRIT ? culprit : NULL;
	return emit(t, top->cell ? RD_KERNEL_LEAVE : RD_LEAVE, top->id);
}

static bool set_gap(struct rd_timeline *t, bool kernel, bool open, uint64_t count)
{
	if (t->in_gap[kernel] == open)
		return false;
	t->in_gap[kernel] = open;
	t->step.kernel = kernel;
	t->step.count = count;
	return emit(t, open ? RD_GAP : RD_RESUME, 0);
}

static bool take_slice(struct rd_timeline *t, const struct ktau_slice *slice)
{
	uint32_t event = KTAU_SLICE_CELL(slice->what);
	enum ktau_slice_type type = KTAU_SLICE_TYPE(slice->what);

	advance(t, slice->time_ns);
	t->may_stop[true] &= slice->time_ns < t->priv->last_ns;
	if (type == KTAU_SLICE_GAP && in_kernel(t))
		return pop(t, true, NULL);
	if (type == KTAU_SLICE_ENTER && set_gap(t, true, false, 0))
		return true;

	t->slices.at += RD_UNIT;
	switch (type) {
	case KTAU_SLICE_ENTER:
		if (event != KTAU_EV_USER && event < t->events->nr_cells &&
		    t->events->cells[event]->kind != RD_SUM)
			return push(t, event, slice->arg);
		rd_stream_damaged(&t->slices);
		return false;
	case KTAU_SLICE_LEAVE:
		return in_kernel(t) && pop(t, false, rd_snapshot_cell(t->snapshot, slice->arg));
	case KTAU_SLICE_GAP:
		return set_gap(t, true, true, 0);
	case KTAU_SLICE_RESUME:
		return set_gap(t, true, false, slice->arg);
	}
	return false;
}

static bool has_series(const struct rd_timeline *t, const struct rd_total *total)
{
	return t->events && total->cell < t->events->nr_cells && total->value <= REC_VALUE_NUM &&
	       t->events->series_of[total->cell][total->value] >= 0;
}

static bool emit_total(struct rd_timeline *t, const struct rd_total *total)
{
	t->step.cell = t->events->cells[total->cell];
	t->step.event = total->cell;
	t->step.count = total->count;
	return emit(t, RD_COUNTER, t->events->series_of[total->cell][total->value]);
}

static bool emit_reading(struct rd_timeline *t, const struct rd_total *total)
{
	return has_series(t, total) && (!t->replay || rd_replay_correct(t->replay, total)) &&
	       emit_total(t, total);
}

static bool emit_change(struct rd_timeline *t)
{
	struct rd_total total;

	t->back_in_user = rd_replay_next(t->replay, &total);
	return t->back_in_user && emit_total(t, &total);
}

static bool emit_value(struct rd_timeline *t, const struct rec_record *record)
{
	const struct rec_sample *sample = (const void *)(record + 1);
	struct rd_quantity quantity = rd_quantity(t->reader, t->process, record->arg);

	if (!record->extra || !isfinite(sample->value))
		return false;
	t->step.name = quantity.name;
	t->step.monotonic = quantity.flags & REC_QUANTITY_MONOTONIC;
	t->step.number = sample->value;
	return emit(t, RD_VALUE, record->arg);
}

static bool emit_mark(struct rd_timeline *t, const struct rec_record *record)
{
	const char *text = (const char *)(record + 1), *end = text + record->extra * RD_UNIT;
	const char *stop = memchr(text, 0, end - text), *file = stop ? stop + 1 : end;

	if (!memchr(file, 0, end - file))
		return false;
	t->step.name = text;
	t->step.file = file;
	return emit(t, RD_MARK, record->arg);
}

static bool emit_message(struct rd_timeline *t, const struct rec_record *record)
{
	const struct rec_message *message = (const void *)(record + 1);

	if (record->extra * RD_UNIT < sizeof(*message) || record->flags > REC_MESSAGE_GET)
		return false;
	t->step.message = (struct rd_message){
		.kind = record->flags,
		.peer = record->arg,
		.tag = message->tag,
		.communicator = message->communicator,
		.order = message->order,
		.bytes = message->bytes,
	};
	return emit(t, RD_MESSAGE, 0);
}

static bool has_stamp(const struct rec_record *record)
{
	return record->type != REC_COUNTER && record->type <= REC_CONTROL;
}

static bool take_record(struct rd_timeline *t, const struct rec_record *record)
{
	size_t size = (1 + record->extra) * RD_UNIT;

	if (has_stamp(record)) {
		advance(t, record->value);
		if (record->value > t->released_ns)
			t->released_ns = 0;
		if (record->type == REC_GAP && t->depth > 1)
			return pop(t, true, NULL);
		if (record->type != REC_GAP && record->type != REC_RESUME &&
		    set_gap(t, false, false, 0))
			return true;
	}
	record = rd_stream_peek(&t->records, size);
	if (!record || (1 + record->extra) * RD_UNIT != size)
		return false;

	t->records.at += size;
	switch (record->type) {
	case REC_ENTER:
		t->step.again = record->flags & REC_ENTER_AGAIN;
		return record->arg && push(t, KTAU_EV_USER, record->arg);
	case REC_LEAVE:
	case REC_FORCED:
		return t->depth > 1 && t->stack[t->depth - 1].id == record->arg && !in_kernel(t) &&
		       pop(t, record->type == REC_FORCED, NULL);
	case REC_COUNTER:
		return emit_reading(t, &(struct rd_total){
			record->arg, record->flags, record->value
		});
	case REC_GAP:
		return set_gap(t, false, true, 0);
	case REC_RESUME:
		t->unplaced = rd_minus(t->unplaced, record->arg);
		return set_gap(t, false, false, record->arg);
	case REC_SAMPLE:
		return emit_value(t, record);
	case REC_MARK:
		return emit_mark(t, record);
	case REC_MESSAGE:
		return emit_message(t, record);
	case REC_CONTROL:
		return emit(t, RD_CONTROL, !!record->arg);
	}
	return false;
}

/* Chunks that were dropped whole leave no REC_GAP. */
static bool take_hole(struct rd_timeline *t)
{
	if (t->depth > 1)
		return pop(t, true, NULL);
	t->records.hole = false;
	return set_gap(t, false, true, 0);
}

/* A writer that found the disk full leaves no REC_GAP either. Close open calls where it stopped. */
static bool take_stop(struct rd_timeline *t, bool kernel)
{
	if (kernel && in_kernel(t))
		return pop(t, true, NULL);
	t->may_stop[kernel] = false;
	t->records.hole |= !kernel && t->unplaced;
	return kernel && set_gap(t, true, true, 0);
}

/*
 * A worker of OpenMP leaves a parallel region unawares, perhaps while it sleeps, and has no record
 * of the last time. Returns the time of the next leave if that comes before @slice, and else 0.
 */
static uint64_t next_leave_ns(struct rd_timeline *t, const struct rec_record *record,
			      const struct ktau_slice *slice)
{
	uint64_t ns = 0;

	if (!t->process->has_openmp || t->depth < 2 || t->stack[1].cell)
		return 0;
	if (record && record->type == REC_LEAVE)
		ns = record->value;
	else if (!record && rd_stream_ended(&t->records))
		ns = MIN(t->released_ns, t->end_ns);
	return !slice || ns < slice->time_ns ? ns : 0;
}

/* The slices that are open then are cut in two. They stay in the stack's array meanwhile. */
static bool take_leave(struct rd_timeline *t, const struct rec_record *record, uint64_t ns)
{
	advance(t, ns);
	if (!in_kernel(t))
		return record ? take_record(t, record) : pop(t, false, NULL);
	if (t->first_cut == t->end_cut)
		t->end_cut = t->depth;
	t->first_cut = t->depth - 1;
	return pop(t, true, NULL);
}

static bool resume_cut(struct rd_timeline *t)
{
	struct frame cut = t->stack[t->first_cut++];

	return push(t, cut.event, cut.id);
}

static bool merge_streams(struct rd_timeline *t)
{
	const struct rec_record *record = rd_stream_peek(&t->records, RD_UNIT);
	const struct ktau_slice *slice = rd_stream_peek(&t->slices, RD_UNIT);
	uint64_t leave_ns;

	if (t->back_in_user)
		return emit_change(t);
	if (t->may_stop[true] && rd_stream_ended(&t->slices))
		return take_stop(t, true);
	if (t->may_stop[false] && rd_stream_ended(&t->records))
		return take_stop(t, false);
	if (t->records.hole && !in_kernel(t))
		return take_hole(t);
	if (record && !has_stamp(record))
		return take_record(t, record);
	leave_ns = next_leave_ns(t, record, slice);
	if (leave_ns)
		return take_leave(t, record, leave_ns);
	if (t->first_cut != t->end_cut)
		return resume_cut(t);
	if (slice && (!record || in_kernel(t) || slice->time_ns < record->value))
		return take_slice(t, slice);
	if (record)
		return in_kernel(t) ? pop(t, true, NULL) : take_record(t, record);

	if (rd_stream_ended(&t->records) && rd_stream_ended(&t->slices)) {
		t->stage = CLOSING;
		advance(t, t->end_ns);
	}
	return false;
}

static void load_totals(struct rd_timeline *t, const struct rd_chunk *chunk)
{
	g_free(t->totals);
	t->totals = t->events && t->events->nr_series ? rd_chunk_load(t->reader, chunk) : NULL;
	t->next_total = 0;
}

static bool close_all(struct rd_timeline *t)
{
	if (set_gap(t, true, false, 0) || set_gap(t, false, false, t->unplaced))
		return true;
	if (t->depth == 1) {
		load_totals(t, &t->priv->snapshot);
		if (t->totals)
			rd_extend_snapshot(t->priv, t->totals);
		t->stage = TOTALS;
	}
	return pop(t, t->depth > 1, NULL);
}

static bool next_total(struct rd_timeline *t)
{
	const struct ktau_thread *c = t->totals;

	/* An earlier snapshot would take the series back. */
	while (c && c->end_ns >= t->now_ns && t->next_total / 3 < c->events.count) {
		const struct ktau_event_row *row = rd_row_at(c, &c->events, t->next_total / 3);
		const uint64_t counts[3] = {
			[REC_VALUE_EXCL] = row->excl_ns,
			[REC_VALUE_INCL] = row->incl_ns,
			[REC_VALUE_NUM] = row->calls,
		};
		unsigned int value = t->next_total++ % 3;
		struct rd_total total = { row->cell, value, counts[value] };

		if (has_series(t, &total))
			return emit_total(t, &total);
	}
	return false;
}

/* For a thread without records or slices, only checkpoints show when its time was spent. */
static bool take_checkpoint(struct rd_timeline *t)
{
	const GArray *chunks = t->priv->checkpoints;

	if (next_total(t))
		return true;
	if (!chunks || t->next_checkpoint == chunks->len) {
		t->stage = RECORDS;
		return false;
	}
	load_totals(t, &g_array_index(chunks, struct rd_chunk, t->next_checkpoint++));
	if (t->totals && t->totals->end_ns > t->now_ns &&
	    t->totals->end_ns < t->end_ns)
		advance(t, t->totals->end_ns);
	else
		g_clear_pointer(&t->totals, g_free);
	return false;
}

static bool begin(struct rd_timeline *t)
{
	bool empty = rd_stream_ended(&t->records) && rd_stream_ended(&t->slices) &&
		    !t->may_stop[false] && !t->may_stop[true];

	t->stage = empty && (t->flags & RD_TIMELINE_FINE_SERIES) ? CHECKPOINTS : RECORDS;
	return push(t, KTAU_EV_USER, 0);
}

static const struct rd_step *next_step(struct rd_timeline *t)
{
	bool made = t->stage == BEFORE_ROOT && begin(t);

	while (!made && t->stage == CHECKPOINTS)
		made = take_checkpoint(t);
	while (!made && t->stage == RECORDS)
		made = merge_streams(t);
	if (!made && !(t->stage == CLOSING ? close_all(t) : next_total(t)))
		return NULL;
	t->step.time_ns = rd_time(t->process, t->now_ns);
	return &t->step;
}

const struct rd_step *rd_timeline_next(struct rd_timeline *t)
{
	return t->clip ? rd_clip_next(t->clip) : next_step(t);
}
