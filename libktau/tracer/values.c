// SPDX-License-Identifier: MIT
/* Values, marks, messages and tools' losses: a thread's figures beside its regions. */
#include <math.h>
#include <string.h>

#include "tracer/recorder.h"

/* Different texts that a thread's profile tells apart. The trace has them all. */
#define MAX_MARKS	1000

/* The recorder, unless the process is switched off. */
static ALWAYS_INLINE struct recorder *claim_if_on(enum arena_loss loss)
{
	struct recorder *t = ktau_claim_or_lose(loss);

	if (t && unlikely(load_once(t->off))) {
		ktau_release(t);
		return NULL;
	}
	return t;
}

static struct obj_stat *add_stat(struct recorder *t, uint64_t key, uint32_t id, uint32_t node,
				 double first)
{
	struct obj_stat *stat = NULL;

	if (id && id <= load_once(&ktau_nr_quantities))
		stat = ktau_new(t, sizeof(*stat));
	if (!stat)
		return NULL;
	stat->quantity = id;
	stat->node = node;
	stat->min = first;
	stat->max = first;
	stat->first = first;
	ktau_add(t, key, &stat->object);
	return stat;
}

static inline bool count_value(struct recorder *t, ktau_quantity_t quantity, double value)
{
	uint32_t node = quantity & KTAU_BY_REGION ? ktau_self.top->node->index : 0;
	uint32_t id = quantity >> QUANTITY_SHIFT;
	uint64_t key = ktau_key(OBJ_STAT, node, id);
	struct obj_stat *stat;
	double distance;

	if (unlikely(!isfinite(value)))
		return false;
	stat = ktau_find(t, key) ?: add_stat(t, key, id, node, value);
	if (unlikely(!stat))
		return false;
	distance = value - stat->first;
	stat->min = value < stat->min ? value : stat->min;
	stat->max = value > stat->max ? value : stat->max;
	stat->sum += value;
	stat->distances += distance;
	stat->squares += distance * distance;
	stat->count++;
	return true;
}

/* ktau_trace_put() for @bytes that the compiler knows: a few stores, while the ring has room. */
static ALWAYS_INLINE void trace(struct recorder *t, struct rec_record record, const void *data,
				size_t bytes)
{
	uint64_t at = t->arena.head->ring_head, extra = bytes / sizeof(record);
	struct rec_record *unit = &t->arena.ring[at & t->ring_mask];

	if (unlikely(t->in_gap || at + extra >= t->ring_limit ||
		     (at & t->ring_mask) + extra > t->ring_mask)) {
		ktau_trace_put(t, record, data, bytes);
		return;
	}
	record.value = t->last_ns;
	record.extra = extra;
	*unit = record;
	memcpy(unit + 1, data, bytes);
	store_release(&t->arena.head->ring_head, at + 1 + extra);
}

static void sample(const ktau_quantity_t *quantities, const double *values, size_t n)
{
	struct recorder *t = claim_if_on(LOST_VALUES);
	bool stamped = false;

	if (!t)
		return;
	for (size_t i = 0; i < n; i++) {
		struct rec_record record = { .type = REC_SAMPLE };

		if (!quantities[i])
			continue;
		if (!count_value(t, quantities[i], values[i])) {
			ktau_recorder_lose(t, LOST_VALUES);
			continue;
		}
		if (t->tracing != TRACING_ALL || quantities[i] & KTAU_UNTRACED)
			continue;
		if (!stamped)
			ktau_advance(t, false);
		stamped = true;
		record.arg = quantities[i] >> QUANTITY_SHIFT;
		trace(t, record, &(struct rec_sample){ values[i], 0 }, sizeof(struct rec_sample));
	}
	ktau_release(t);
}

void ktau_sample_many(const ktau_quantity_t *quantities, const double *values, size_t n)
{
	if (ktau_config.records)
		sample(quantities, values, n);
}

void ktau_sample(ktau_quantity_t quantity, double value)
{
	if (ktau_config.records && quantity)
		sample(&quantity, &value, 1);
}

void ktau_value(const char *name, double value)
{
	if (ktau_config.records)
		ktau_sample(ktau_quantity(name, 0), value);
}

/* A mark's strings, cut to size, with their NULs: as the profile and the trace hold them. */
struct mark_text {
	size_t text_bytes;
	size_t bytes;
	char both[2 * (KTAU_MARK_MAX + 1)];
};

static void add_text(struct recorder *t, struct mark_text *mark, const char *text)
{
	size_t length = strnlen(text, KTAU_MARK_MAX + 1);

	if (length > KTAU_MARK_MAX) {
		ktau_recorder_lose(t, LOST_MARK_TEXT);
		length = KTAU_MARK_MAX;
		/* Not within a UTF-8 character. */
		while (length > KTAU_MARK_MAX - 3 && (text[length] & 0xc0) == 0x80)
			length--;
	}
	memcpy(mark->both + mark->bytes, text, length);
	mark->both[mark->bytes + length] = '\0';
	mark->bytes += length + 1;
}

/* The key of an object of @type that is found by a text. Those that collide take the next. */
static uint64_t text_key(enum object_type type, uint64_t hash, uint32_t attempt)
{
	return ktau_key(type, hash >> 36, hash + attempt);
}

/* The row of the @bytes of strings at @both, and the position and flags of @row; or NULL. */
static struct obj_mark *find_mark(struct recorder *t, const char *both, size_t bytes,
				  struct rec_mark row, bool may_add)
{
	uint64_t hash = ktau_hash_text((uint64_t)row.line << 32 | row.flags, both, bytes), key;
	struct obj_mark *mark;

	for (uint32_t i = 0; (mark = ktau_find(t, key = text_key(OBJ_MARK, hash, i))); i++) {
		if (mark->row.line == row.line && mark->row.flags == row.flags &&
		    mark->object.size >= sizeof(*mark) + bytes && !memcmp(mark->text, both, bytes))
			return mark;
	}
	mark = may_add ? ktau_new(t, sizeof(*mark) + bytes) : NULL;
	if (!mark)
		return NULL;
	mark->row = row;
	memcpy(mark->text, both, bytes);
	ktau_add(t, key, &mark->object);
	t->nr_marks++;
	return mark;
}

static void count_mark(struct recorder *t, const struct mark_text *text, uint32_t line)
{
	struct rec_mark row = { .line = line, .first_ns = t->last_ns };
	struct obj_mark *mark = find_mark(t, text->both, text->bytes, row, t->nr_marks < MAX_MARKS);

	if (!mark) {
		/* From the text's NUL on, the strings read as no text and the same file. */
		row.flags = REC_MARK_OTHERS;
		mark = find_mark(t, text->both + text->text_bytes - 1,
				 text->bytes - text->text_bytes + 1, row, true);
	}
	if (!mark) {
		ktau_recorder_lose(t, LOST_PROFILE_ROWS);
		return;
	}
	mark->row.last_ns = t->last_ns;
	mark->row.count++;
}

void ktau_mark(const char *text, const char *file, int line)
{
	struct recorder *t = claim_if_on(LOST_DROPPED_CALLS);
	struct rec_record record = { .type = REC_MARK, .arg = line > 0 ? line : 0 };
	struct mark_text *mark;

	if (!t)
		return;
	ktau_advance(t, false);
	/* In the arena, since a signal handler's stack may be small. */
	t->mark_text = t->mark_text ?: ktau_object_new(&t->arena,
						       sizeof(struct object) + sizeof(*mark));
	if (t->mark_text) {
		mark = (struct mark_text *)(t->mark_text + 1);
		mark->bytes = 0;
		add_text(t, mark, text ?: "");
		mark->text_bytes = mark->bytes;
		add_text(t, mark, file ?: "");
		count_mark(t, mark, record.arg);
		if (t->tracing == TRACING_ALL)
			ktau_trace_put(t, record, mark->both, mark->bytes);
	} else {
		ktau_recorder_lose(t, LOST_DROPPED_CALLS);
	}
	ktau_release(t);
}

_Static_assert((int)KTAU_GET == (int)REC_MESSAGE_GET, "a message's kind is recorded as it is");

static bool count_message(struct recorder *t, uint32_t kind, int peer, uint64_t bytes)
{
	uint64_t key = ktau_key(OBJ_TRAFFIC, kind, peer);
	struct obj_traffic *traffic = ktau_find(t, key);

	if (unlikely(!traffic)) {
		traffic = ktau_new(t, sizeof(*traffic));
		if (!traffic)
			return false;
		traffic->row = (struct rec_traffic){ .kind = kind, .peer = peer, .min_bytes = bytes };
		ktau_add(t, key, &traffic->object);
	}
	traffic->row.count++;
	traffic->row.bytes += bytes;
	if (bytes < traffic->row.min_bytes)
		traffic->row.min_bytes = bytes;
	if (bytes > traffic->row.max_bytes)
		traffic->row.max_bytes = bytes;
	return true;
}

static void message(unsigned int how, int peer, struct rec_message details)
{
	struct recorder *t = claim_if_on(LOST_DROPPED_CALLS);
	uint32_t kind = how & ~KTAU_AT_ENTRY;

	if (!t)
		return;
	if (kind > KTAU_GET || !count_message(t, kind, peer, details.bytes)) {
		ktau_recorder_lose(t, LOST_DROPPED_CALLS);
	} else if (t->tracing == TRACING_ALL) {
		if (!(how & KTAU_AT_ENTRY))
			ktau_advance(t, false);
		trace(t, (struct rec_record){ 0, REC_MESSAGE, kind, 0, peer }, &details,
		      sizeof(details));
	}
	ktau_release(t);
}

void ktau_message_ordered(unsigned int kind, int peer, int tag, uint64_t communicator,
			  uint64_t bytes, uint64_t order)
{
	if (ktau_config.records)
		message(kind, peer, (struct rec_message){ bytes, communicator, order, tag, 0 });
}

void ktau_message(unsigned int kind, int peer, int tag, uint64_t communicator, uint64_t bytes)
{
	if (ktau_config.records)
		message(kind, peer, (struct rec_message){ bytes, communicator, 0, tag, 0 });
}

static struct obj_loss *find_loss(struct recorder *t, const char *cause)
{
	size_t length = strnlen(cause, KTAU_WORD_MAX);
	uint64_t hash = ktau_hash_text(0, cause, length), key;
	struct obj_loss *loss;

	for (uint32_t i = 0; (loss = ktau_find(t, key = text_key(OBJ_LOSS, hash, i))); i++) {
		if (!strncmp(loss->row.cause, cause, KTAU_WORD_MAX))
			return loss;
	}
	loss = ktau_new(t, sizeof(*loss));
	if (!loss)
		return NULL;
	memcpy(loss->row.cause, cause, length);
	ktau_add(t, key, &loss->object);
	return loss;
}

void ktau_lose(const char *cause, uint64_t count)
{
	struct recorder *t = count ? ktau_claim_or_lose(LOST_DROPPED_CALLS) : NULL;
	struct obj_loss *loss;

	if (!t)
		return;
	loss = find_loss(t, cause && *cause ? cause : "other");
	if (loss)
		loss->row.count += count;
	else
		ktau_arena_lose(&t->arena, LOST_DROPPED_CALLS, count);
	ktau_release(t);
}
