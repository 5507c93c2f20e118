/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A mock of the module and the library. The caller says what a thread does and for how long, and
 * this writes what they would. It shares no code with them, or with the reader.
 */
#ifndef KTAU_MOCK_THREAD_H
#define KTAU_MOCK_THREAD_H

#include <stdbool.h>

#include "mock_chunk.h"

#pragma GCC diagnostic ignored "-Wmissing-field-initializers"

#define LENGTH(array)	(sizeof(array) / sizeof((array)[0]))

enum {
	SYS_FSYNC = KTAU_EV_FIRST_SYSCALL, SYS_READ, SYS_WRITE, SYS_FUTEX, SYS_EPOLL_WAIT, NR_FIXED,
	VFS_WRITE = NR_FIXED, CLEAR_PAGE, NR_EVENTS,
	NR_CELLS = 48,
};

#define MAX_NODES	24
#define MAX_DEPTH	8
#define MAX_UNITS	4096

static const struct rec_selected selected[] = {
	{ VFS_WRITE, REC_VALUE_EXCL }, { KTAU_EV_SUM_SCHEDULE, REC_VALUE_INCL },
	{ SYS_WRITE, REC_VALUE_NUM },
};

struct call {
	struct rec_slow slow;
	struct rec_row cells[NR_CELLS];
};

struct mock {
	FILE *file;
	bool traced, sliced;
	uint64_t now, written;
	struct ktau_thread head;	/* without a watch, there is no kernel data */
	struct rec_profile profile;

	struct rec_row totals[NR_CELLS], rows[MAX_NODES][NR_CELLS];
	struct ktau_path_row paths[NR_CELLS];
	struct ktau_culprit_row culprits[NR_CELLS];
	struct ktau_slow_row syscalls[KTAU_SLOW_CALLS], syscall;
	struct { uint32_t path, cell; uint64_t start; } frames[MAX_DEPTH];
	uint32_t nr_paths, nr_culprits, nr_syscalls, nr_frames;

	/* mock_waits.h fills these. */
	struct ktau_wait_row waits[NR_CELLS];
	struct ktau_stall_row stalls[2];
	struct ktau_part parts[NR_CELLS];
	struct ktau_latency_row latency;
	struct ktau_bucket buckets_of_calls[2];
	char strings[256];
	const char *arguments;
	uint32_t nr_waits, nr_stalls, nr_parts, nr_string_bytes, nr_argument_bytes;

	struct rec_node nodes[MAX_NODES];
	struct call open[MAX_DEPTH], slowest[MAX_NODES][KTAU_SLOW_CALLS];
	struct rec_span spans[MAX_NODES];
	struct rec_bucket buckets[MAX_NODES * 16];
	uint32_t open_nodes[MAX_DEPTH], nr_nodes, nr_buckets, depth;
	uint64_t entered[MAX_NODES], shown[LENGTH(selected)];

	uint32_t nr_records, nr_slices;
	struct rec_record records[MAX_UNITS + 8];
	struct ktau_slice slices[MAX_UNITS];
};

static void flush_timeline(struct mock *m)
{
	const struct rec_profile *p = &m->profile;
	struct rec_trace trace = { {}, m->written, p->process, p->container, p->tid };
	struct ktau_msg msg;

	if (m->nr_records) {
		ROWS(trace, m->records, m->nr_records);
		put_chunk(m->file, REC_TRACE, p->chunk.id, &trace, sizeof(trace));
	}
	if (m->nr_slices) {
		ROWS(msg, m->slices, m->nr_slices);
		put_chunk(m->file, REC_KERNEL_SLICES, p->container, &msg, sizeof(msg));
	}
	m->written += m->nr_records;
	m->nr_records = 0;
	m->nr_slices = 0;
}

/* @size is at most 64 bytes. */
static void record(struct mock *m, struct rec_record unit, const void *extra, size_t size)
{
	if (!m->traced)
		return;
	unit.extra = (size + sizeof(unit) - 1) / sizeof(unit);
	m->records[m->nr_records++] = unit;
	if (size) {
		memset(&m->records[m->nr_records], 0, unit.extra * sizeof(unit));
		memcpy(&m->records[m->nr_records], extra, size);
	}
	m->nr_records += unit.extra;
	if (m->nr_records >= MAX_UNITS)
		flush_timeline(m);
}

static void slice(struct mock *m, enum ktau_slice_type type, uint32_t cell, uint32_t arg)
{
	m->head.last_ns = m->now;
	if (m->sliced)
		m->slices[m->nr_slices++] = (struct ktau_slice){ m->now, type << 28 | cell, arg };
	if (m->nr_slices == MAX_UNITS)
		flush_timeline(m);
}

static void add_counts(struct mock *m, uint32_t cell, uint64_t calls, uint64_t incl, uint64_t excl)
{
	struct rec_row *rows[] = { &m->totals[cell], &m->rows[m->open_nodes[m->depth]][cell] };

	for (int i = 0; i < 2; i++) {
		rows[i]->calls += calls;
		rows[i]->incl_ns += incl;
		rows[i]->excl_ns += excl;
	}
}

/* Only these two sums are kept. */
static uint32_t sum_of(uint32_t cell)
{
	return cell <= KTAU_EV_PREEMPTED ? KTAU_EV_SUM_SCHEDULE : KTAU_EV_SUM_KERNEL;
}

static void spend(struct mock *m, uint64_t ns)
{
	m->now += ns;
	m->nodes[m->open_nodes[m->depth]].self_ns += ns;
	if (m->nr_frames) {
		uint32_t top = m->nr_frames - 1, cell = m->frames[top].cell;

		add_counts(m, cell, 0, 0, ns);
		add_counts(m, m->frames[top].path, 0, 0, ns);
		add_counts(m, sum_of(cell), 0, ns, ns);
		if (cell <= KTAU_EV_FAULT)
			m->syscall.excl_ns[cell] += ns;
	}
}

static uint32_t new_cell(const struct mock *m)
{
	return NR_EVENTS + m->nr_paths + m->nr_culprits + m->nr_waits;
}

static void kernel_enter(struct mock *m, uint32_t cell)
{
	uint32_t parent = m->nr_frames ? m->frames[m->nr_frames - 1].path : KTAU_CELL_NONE;
	struct ktau_path_row *path = m->paths;

	while (path < m->paths + m->nr_paths && (path->parent != parent || path->event != cell))
		path++;
	if (path == m->paths + m->nr_paths) {
		*path = (struct ktau_path_row){ new_cell(m), parent, cell };
		m->nr_paths++;
	}
	if (!m->nr_frames)
		m->syscall = (struct ktau_slow_row){
			cell, KTAU_CELL_NONE, m->totals[cell].calls, m->now
		};
	m->frames[m->nr_frames].path = path->cell;
	m->frames[m->nr_frames].cell = cell;
	m->frames[m->nr_frames++].start = m->now;
	slice(m, KTAU_SLICE_ENTER, cell, 3);
}

static void kernel_leave(struct mock *m, uint32_t culprit)
{
	uint32_t top = --m->nr_frames, cell = m->frames[top].cell;

	add_counts(m, cell, 1, m->now - m->frames[top].start, 0);
	add_counts(m, m->frames[top].path, 1, 0, 0);
	add_counts(m, sum_of(cell), 1, 0, 0);
	slice(m, KTAU_SLICE_LEAVE, cell, culprit);
	m->syscall.incl_ns = m->now - m->syscall.start_ns;
	if (cell >= SYS_FSYNC && cell < NR_FIXED && m->nr_syscalls < KTAU_SLOW_CALLS)
		m->syscalls[m->nr_syscalls++] = m->syscall;
}

/* A wait or an interrupt. */
static void wait_or_irq(struct mock *m, uint32_t event, uint64_t ns, enum ktau_culprit_kind kind,
			const char *name, uint32_t id)
{
	struct ktau_culprit_row *row = m->culprits, *end = row + m->nr_culprits;

	while (row < end && (row->event != event || strcmp(row->name, name)))
		row++;
	if (row == end) {
		*row = (struct ktau_culprit_row){ new_cell(m), event, kind, id };
		snprintf(row->name, sizeof(row->name), "%s", name);
		m->nr_culprits++;
	}
	kernel_enter(m, event);
	spend(m, ns);
	add_counts(m, row->cell, 1, 0, ns);
	if (m->syscall.culprit == KTAU_CELL_NONE)
		m->syscall.culprit = row->cell;
	kernel_leave(m, row->cell);
}

/* @outer takes @outer_ns itself, and calls @inner. */
static void kernel_call(struct mock *m, uint32_t outer, uint64_t outer_ns, uint32_t inner,
			uint64_t inner_ns)
{
	kernel_enter(m, outer);
	spend(m, outer_ns);
	kernel_enter(m, inner);
	spend(m, inner_ns);
	kernel_leave(m, KTAU_CELL_NONE);
	kernel_leave(m, KTAU_CELL_NONE);
}

static void boundary(struct mock *m, enum rec_record_type type, uint32_t region)
{
	record(m, (struct rec_record){ m->now, type, .arg = region }, NULL, 0);
	for (size_t i = 0; i < LENGTH(selected); i++) {
		const struct rec_row *row = &m->totals[selected[i].cell];
		const uint64_t counts[] = { row->excl_ns, row->incl_ns, row->calls };
		struct rec_record counter = {
			counts[selected[i].value], REC_COUNTER, selected[i].value, 0,
			selected[i].cell
		};

		if (counter.value != m->shown[i])
			record(m, counter, NULL, 0);
		m->shown[i] = counter.value;
	}
}

/* A recursive call must call no other region. */
static void enter(struct mock *m, uint32_t region)
{
	uint32_t parent = m->open_nodes[m->depth++], i = 1;
	struct call *call = &m->open[m->depth];

	while (i < m->nr_nodes && (m->nodes[i].parent != parent || m->nodes[i].region != region))
		i++;
	if (i == m->nr_nodes)
		m->nodes[m->nr_nodes++] = (struct rec_node){ parent, region };
	m->open_nodes[m->depth] = i;
	call->slow = (struct rec_slow){ region, 0, m->entered[region]++, m->now };
	if (m->head.watch)
		memcpy(call->cells, m->totals, sizeof(m->totals));
	boundary(m, REC_ENTER, region);
}

static void count_call(struct mock *m, uint32_t region, uint64_t ns)
{
	uint64_t width = ns < 16 ? 1 : 1ULL << (60 - __builtin_clzll(ns)), from = ns & -width;
	struct rec_span *span = &m->spans[region];
	struct rec_bucket *b = m->buckets;

	while (b < m->buckets + m->nr_buckets && (b->region != region || b->from_ns != from))
		b++;
	if (b == m->buckets + m->nr_buckets)
		m->buckets[m->nr_buckets++] = (struct rec_bucket){ region, 0, from, width };
	b->count++;
	span->min_ns = span->region && span->min_ns < ns ? span->min_ns : ns;
	span->max_ns = span->max_ns > ns ? span->max_ns : ns;
	span->region = region;
}

static void leave(struct mock *m)
{
	struct call *call = &m->open[m->depth], *kept = m->slowest[call->slow.region];
	struct call *fastest = kept;

	m->nodes[m->open_nodes[m->depth--]].calls++;
	call->slow.incl_ns = m->now - call->slow.start_ns;
	count_call(m, call->slow.region, call->slow.incl_ns);
	boundary(m, REC_LEAVE, call->slow.region);
	for (struct call *c = kept; c < kept + KTAU_SLOW_CALLS; c++)
		fastest = c->slow.incl_ns < fastest->slow.incl_ns ? c : fastest;
	if (call->slow.incl_ns <= fastest->slow.incl_ns)
		return;
	fastest->slow = call->slow;
	for (int i = 0; i < NR_CELLS; i++)
		fastest->cells[i] = (struct rec_row){
			0, i, m->totals[i].calls - call->cells[i].calls,
			m->totals[i].incl_ns - call->cells[i].incl_ns,
			m->totals[i].excl_ns - call->cells[i].excl_ns
		};
}

static size_t keep_rows(struct rec_row *to, const struct rec_row *cells, uint32_t owner)
{
	size_t count = 0;

	for (uint32_t i = 0; i < NR_CELLS; i++) {
		if (cells[i].calls || cells[i].incl_ns || cells[i].excl_ns)
			to[count++] = (struct rec_row){
				owner, i, cells[i].calls, cells[i].incl_ns, cells[i].excl_ns
			};
	}
	return count;
}

/* Tables that the caller has added to m->profile just before are kept. */
static void put_profile(struct mock *m)
{
	static struct rec_row rows[MAX_NODES * KTAU_SLOW_CALLS * NR_CELLS];
	struct rec_slow slow[MAX_NODES * KTAU_SLOW_CALLS];
	struct rec_profile *p = &m->profile;
	size_t nr_rows = 0, nr_slow = 0, nr_spans = 0;
	struct rec_span spans[MAX_NODES];

	for (uint32_t i = 0; i < MAX_NODES; i++) {
		nr_rows += keep_rows(rows + nr_rows, m->rows[i], i);
		if (m->spans[i].region)
			spans[nr_spans++] = m->spans[i];
	}
	p->nodes = ROWS(*p, m->nodes, m->nr_nodes);
	p->rows = ROWS(*p, rows, nr_rows);
	p->buckets = ROWS(*p, m->buckets, m->nr_buckets);
	p->spans = ROWS(*p, spans, nr_spans);
	nr_rows = 0;
	for (size_t i = 0; i < LENGTH(slow); i++) {
		const struct call *call = &m->slowest[i / KTAU_SLOW_CALLS][i % KTAU_SLOW_CALLS];

		if (call->slow.region) {
			nr_rows += keep_rows(rows + nr_rows, call->cells, nr_slow);
			slow[nr_slow++] = call->slow;
		}
	}
	p->slow = ROWS(*p, slow, nr_slow);
	p->slow_rows = ROWS(*p, rows, nr_rows);
	p->serial++;
	p->end_ns = m->now;
	p->current = m->open_nodes[m->depth];
	put_chunk(m->file, REC_PROFILE, p->chunk.id, p, sizeof(*p));
}

static void put_snapshot(struct mock *m, enum ktau_thread_state state)
{
	const struct rec_row *totals = m->totals;
	struct ktau_event_row events[NR_EVENTS];
	struct ktau_thread *t = &m->head;

	if (!t->watch)
		return;
	for (uint32_t i = 0; i < NR_EVENTS; i++)
		events[i] = (struct ktau_event_row){
			i, 0, totals[i].calls, totals[i].incl_ns, totals[i].excl_ns
		};
	for (uint32_t i = 0; i < m->nr_paths; i++) {
		m->paths[i].calls = totals[m->paths[i].cell].calls;
		m->paths[i].excl_ns = totals[m->paths[i].cell].excl_ns;
	}
	for (uint32_t i = 0; i < m->nr_culprits; i++) {
		m->culprits[i].calls = totals[m->culprits[i].cell].calls;
		m->culprits[i].excl_ns = totals[m->culprits[i].cell].excl_ns;
	}
	t->state = state;
	t->end_ns = m->now;
	t->events = ROWS(*t, events, NR_EVENTS);
	t->paths = ROWS(*t, m->paths, m->nr_paths);
	t->culprits = ROWS(*t, m->culprits, m->nr_culprits);
	t->slow = ROWS(*t, m->syscalls, m->nr_syscalls);
	if (m->nr_string_bytes) {
		t->waits = ROWS(*t, m->waits, m->nr_waits);
		t->stalls = ROWS(*t, m->stalls, m->nr_stalls);
		t->parts = ROWS(*t, m->parts, m->nr_parts);
		t->latencies = ROWS(*t, &m->latency, !!m->latency.nr_buckets);
		t->buckets = ROWS(*t, m->buckets_of_calls, m->latency.nr_buckets);
		t->arguments = ROWS(*t, m->arguments ?: "", m->nr_argument_bytes);
		t->strings = ROWS(*t, m->strings, m->nr_string_bytes);
	}
	put_chunk(m->file, REC_KERNEL_THREAD, m->profile.container, t, sizeof(*t));
}

#endif /* KTAU_MOCK_THREAD_H */
