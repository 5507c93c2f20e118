/* SPDX-License-Identifier: GPL-2.0 */
/* The files around the threads of mock_thread.h. Each has one process, and all have these names. */
#ifndef KTAU_MOCK_FILE_H
#define KTAU_MOCK_FILE_H

#include <stddef.h>

#include "mock_thread.h"

#define START_NS	1000000000ULL
#define EPOCH_NS	1700000000000000000ULL

enum { ITER = 1, SOLVE, ODD, SAME_AS_PROGRAM, NR_REGIONS = 20 };

static const char event_names[] =
	"user\0blocked\0runnable\0preempted\0irq\0softirq\0fault\0syscall\0schedule\0kernel\0"
	"sys_fsync\0sys_read\0sys_write\0sys_futex\0sys_epoll_wait\0vfs_write\0clear_page_erms";
static const char region_names[] =
	"iter\0solve\0=a \"b\";c,\n\033[31m<&>\xff\xe6\x97\xa5 => d\0app\0"
	"r5\0r6\0r7\0r8\0r9\0r10\0r11\0r12\0r13\0r14\0r15\0r16\0r17\0r18\0r19\0r20";

static const struct strings {
	char none[1], group[11], file[6], queue[6], sent[5], text[11];
} strings = { "", "solver|hot", "app.c", "queue", "sent", "checkpoint" };

#define AT(member)	offsetof(struct strings, member)

static const char *directory;
static long numbers[2] = { 1, 0 };
/* For the next file. */
static enum rec_trace_mode trace_mode;
static uint64_t watch_lost[KTAU_LOST_MAX];

struct node {
	FILE *file;
	uint64_t watch;		/* or 0 */
	uint64_t process;
	int rank;
};

/* File @number, on host nN, with one process of pid 100. */
static struct node start_file(int number, int host, bool kernel, int rank)
{
	struct rec_clock clock = { {}, START_NS, START_NS, EPOCH_NS + numbers[1] };
	struct rec_watch watch = { .nr_fixed = NR_FIXED, .nr_events = NR_EVENTS, .cost_ps = 5000 };
	struct node n = { NULL, kernel ? 7 + number : 0, 500 + number, rank };
	struct rec_source source = { .trace = trace_mode };
	char name[16];

	n.file = open_recording(directory, number);
	snprintf(name, sizeof(name), "n%d", host);
	source.host = string(sizeof(source), name);
	source.boot = source.host;
	source.command = ROWS(source, "./app\0-v", 9);
	source.no_kernel = string(sizeof(source), kernel ? "" : "the module is not loaded");
	put_chunk(n.file, REC_SOURCE, 0, &source, sizeof(source));
	put_chunk(n.file, REC_CLOCK, n.watch ?: n.process, &clock, sizeof(clock));
	if (kernel) {
		watch.names = ROWS(watch, event_names, sizeof(event_names));
		memcpy(watch.lost, watch_lost, sizeof(watch.lost));
		watch.selected = ROWS(watch, selected, LENGTH(selected));
		put_chunk(n.file, REC_WATCH, n.watch, &watch, sizeof(watch));
	}
	return n;
}

static void put_process(const struct node *n, enum rec_process_state state)
{
	const struct rec_detail detail = { SOLVE, AT(group), AT(file), 12 };
	const struct rec_quantity quantities[] = {
		{ AT(queue), REC_QUANTITY_BY_REGION }, { AT(sent), REC_QUANTITY_MONOTONIC },
	};
	struct rec_process p = { {}, state, n->watch, 10000, 100, state, n->rank };

	p.program = string(sizeof(p), "app");
	p.regions = ROWS(p, region_names, sizeof(region_names));
	p.details = ROWS(p, &detail, 1);
	p.quantities = ROWS(p, quantities, LENGTH(quantities));
	p.strings = ROWS(p, (const char *)&strings, sizeof(strings));
	put_chunk(n->file, REC_PROCESS, n->process, &p, sizeof(p));
}

static void end_file(const struct node *n, enum rec_process_state state)
{
	put_process(n, state);
	close_recording(n->file, 0);
}

/* There is one thread at a time. */
static struct mock *start_thread(const struct node *n, uint32_t tid, enum rec_trace_mode mode)
{
	static struct mock mock;
	uint64_t id = n->process * 1000000 + tid;
	struct mock *m = memset(&mock, 0, offsetof(struct mock, records));

	m->file = n->file;
	m->traced = mode >= REC_TRACE_REGIONS;
	m->sliced = mode == REC_TRACE_KERNEL;
	m->now = START_NS;
	m->nr_nodes = 1;
	m->head = (struct ktau_thread){
		.watch = n->watch, .start_ns = START_NS, .pid = 100, .tid = tid, .program = "app",
	};
	m->profile = (struct rec_profile){
		.chunk.id = id, .process = n->process, .container = n->watch ? id : 0,
		.start_ns = START_NS, .tid = tid,
	};
	strcpy(m->head.comm, tid == 100 ? "app" : "worker");
	memcpy(m->profile.comm, m->head.comm, sizeof(m->head.comm));
	put_snapshot(m, KTAU_THREAD_LIVE);
	return m;
}

static void end_thread(struct mock *m)
{
	flush_timeline(m);
	if (m->nr_nodes > 1 || !m->head.watch)
		put_profile(m);
	put_snapshot(m, KTAU_THREAD_EXITED);
}

static void put_losses(const struct node *n, uint64_t id, const struct rec_loss *rows, size_t count)
{
	struct rec_lost lost = { .lost = ROWS(lost, rows, count) };

	put_chunk(n->file, REC_LOST, id, &lost, sizeof(lost));
}

#endif /* KTAU_MOCK_FILE_H */
