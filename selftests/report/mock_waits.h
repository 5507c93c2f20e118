/* SPDX-License-Identifier: GPL-2.0 */
/* Waits, stalls and processes for the threads of mock_thread.h, and the scenes that have them. */
#ifndef KTAU_MOCK_WAITS_H
#define KTAU_MOCK_WAITS_H

#include "mock_file.h"
#include "mock_stacks.h"

#define LIBC	"libc.so.6"

struct sleep {
	uint32_t call, reason, flags, place;
	const char *site, *object;
	uint64_t address;
	const char *waker;
	uint32_t waker_tid;
};

static uint32_t add_string(struct mock *m, const char *text)
{
	uint32_t at = m->nr_string_bytes ?: 1;

	m->nr_string_bytes = at + (text ? sprintf(m->strings + at, "%s", text) + 1 : 0);
	return text ? at : 0;
}

static void add_part(struct mock *m, uint32_t cell, uint32_t calls, uint64_t ns)
{
	m->parts[m->nr_parts++] = (struct ktau_part){ cell, calls, ns };
}

/* One call that takes 10 ns itself and sleeps for @ns. Returns the cell of the wait. */
static uint32_t sleep_for(struct mock *m, const struct sleep *s, uint64_t ns)
{
	struct ktau_wait_row *row = m->waits;
	struct rec_row *in_node;

	kernel_enter(m, s->call);
	spend(m, 10);
	wait_or_irq(m, KTAU_EV_BLOCKED, ns, KTAU_CULPRIT_TASK, s->waker, s->waker_tid);
	while (row < m->waits + m->nr_waits &&
	       (row->place != s->place || row->waker != m->syscall.culprit))
		row++;
	if (row == m->waits + m->nr_waits) {
		*row = (struct ktau_wait_row){
			new_cell(m), s->place, s->reason, s->flags, s->call, m->syscall.culprit,
			add_string(m, s->site), 0, s->address
		};
		row->object = add_string(m, s->object);
		m->nr_waits++;
	}
	add_counts(m, row->cell, 1, 0, ns);
	row->calls++;
	row->excl_ns += ns;
	row->max_ns = row->max_ns > ns ? row->max_ns : ns;
	in_node = &m->rows[m->open_nodes[m->depth]][row->cell];
	in_node->incl_ns = in_node->incl_ns > ns ? in_node->incl_ns : ns;
	if (m->nr_syscalls < KTAU_SLOW_CALLS) {
		m->syscall.first_part = m->nr_parts;
		m->syscall.nr_parts = 1;
		add_part(m, row->cell, 1, ns);
	}
	kernel_leave(m, KTAU_CELL_NONE);
	return row->cell;
}

/* A thread of process @pid that starts at @start_ns into the run. */
static struct mock *start_task(const struct node *n, uint32_t pid, uint32_t tid, uint32_t ppid,
			       uint64_t start_ns)
{
	struct mock *m = start_thread(n, tid, REC_TRACE_OFF);

	m->now += start_ns;
	m->head.start_ns = m->now;
	m->head.pid = pid;
	m->head.ppid = ppid;
	m->head.cgroup = add_string(m, "/app.slice");
	return m;
}

static const struct sleep in_epoll = {
	SYS_EPOLL_WAIT, KTAU_WAIT_POLL, KTAU_WAIT_IDLE, 1, "ep_poll", NULL, 0, "client", 300
};

/* The kernel takes this mutex for a condition. */
static const struct sleep on_mutex = {
	SYS_FUTEX, KTAU_WAIT_CONDITION, KTAU_WAIT_IDLE | KTAU_WAIT_FUTEX, 2, "futex_wait_queue", NULL,
	0x4040, "worker", 101
};

/* A turn of 1,500 ns in the event loop, of which 50 are in calls that its parts do not list. */
static void slow_turn(struct mock *m)
{
	const struct sleep in_fsync = {
		SYS_FSYNC, KTAU_WAIT_DISK, 0, 3, "jbd2_log_wait_commit", "/data/<l\"og\n\xff>", 0,
		"jbd2", 88
	};
	uint64_t start_ns = m->now;
	uint32_t cell = sleep_for(m, &in_fsync, 900);

	kernel_call(m, SYS_WRITE, 20, VFS_WRITE, 30);
	spend(m, 540);
	m->stalls[m->nr_stalls++] = (struct ktau_stall_row){ 7, start_ns, 1500, m->nr_parts, 5 };
	add_part(m, KTAU_EV_SUM_KERNEL, 0, 60);
	add_part(m, KTAU_EV_BLOCKED, 1, 900);
	add_part(m, SYS_FSYNC, 1, 10);
	add_part(m, cell, 1, 900);
	add_part(m, m->waits[m->nr_waits - 1].waker, 1, 900);
}

/* 990 calls of about 70 ns, and @slow of about 1,100 ns. */
static void add_latencies(struct mock *m, uint32_t slow, uint64_t max_ns)
{
	m->buckets_of_calls[0] = (struct ktau_bucket){ 16, 990 };
	m->buckets_of_calls[1] = (struct ktau_bucket){ 32, slow };
	m->latency = (struct ktau_latency_row){ SYS_WRITE, 0, 2, 0, max_ns };
}

static void put_main_stacks(struct mock_stacks *s, uint64_t container, uint32_t mutex, uint32_t poll)
{
	const uint32_t lib = REC_FRAME_LIBRARY, none = KTAU_CELL_NONE;
	uint32_t top = mock_frame(s, 0, "main", "app.c", 20, "app", 0);
	uint32_t lookup = mock_frame(s, top, "lookup", "app.c", 7, "app", 0);
	uint32_t insert = mock_frame(s, top, "insert", "app.c", 9, "app", 0);
	uint32_t evict = mock_frame(s, 0, "evict", "app.c", 6, "app", 0);
	uint32_t symbol = mock_text(s, "cache_lock");
	uint32_t first = mock_frame(s, lookup, "___pthread_mutex_lock", NULL, 0, LIBC, lib);
	uint32_t second = mock_frame(s, insert, "___pthread_mutex_lock", NULL, 0, LIBC, lib);
	const struct rec_weight rows[] = {
		{ mutex, none, first, evict, symbol, 0, 30 }, { mutex, 0, second, 0, symbol, 0, 10 },
		{ poll, 0, top, 0, 0, 0, 5 }, { poll, 1, lookup, 0, 0, 0, 50 },
		{ KTAU_EV_USER, 0, insert, 0, 0, 0, 3 }, { KTAU_EV_USER, 0, 0, 0, 0, 0, 1 },
		{ SYS_WRITE, 0, lookup, 0, 0, 0, 1 },
	};

	mock_weights(s, container, rows, LENGTH(rows));
}

static void main_thread(const struct node *n, struct mock_stacks *s)
{
	static const char arguments[] = "./app\0\0-v \"\xff\0cut";
	struct mock *m = start_task(n, 100, 100, 99, 0);
	struct sleep by_another = on_mutex;
	uint32_t mutex, poll;

	m->arguments = arguments;
	m->nr_argument_bytes = sizeof(arguments) - 1;
	spend(m, 460);
	poll = sleep_for(m, &in_epoll, 5000);
	slow_turn(m);
	sleep_for(m, &on_mutex, 100);
	sleep_for(m, &on_mutex, 200);
	mutex = sleep_for(m, &on_mutex, 700);
	enter(m, ITER);
	sleep_for(m, &in_epoll, 400);
	spend(m, 30);
	leave(m);
	enter(m, SOLVE);
	sleep_for(m, &on_mutex, 80);
	leave(m);
	by_another.waker = "helper";
	by_another.waker_tid = 102;
	sleep_for(m, &by_another, 60);
	wait_or_irq(m, KTAU_EV_BLOCKED, 25, KTAU_CULPRIT_TASK, "client", 300);
	add_latencies(m, 5, 1200);
	end_thread(m);
	put_main_stacks(s, m->profile.container, mutex, poll);
}

/* A server with a mutex, a slow turn, a worker without samples, an idle thread and a child. */
static void scene_waits(void)
{
	struct node n = start_file(0, 0, true, -1);
	struct mock_stacks s = { .file = n.file, .id = 1 };
	struct sleep on_heap = on_mutex;
	struct mock *m;

	main_thread(&n, &s);

	m = start_task(&n, 100, 101, 99, 0);
	spend(m, 2000);
	m->stalls[m->nr_stalls++] = (struct ktau_stall_row){ 0, m->now, 600, 0, 2 };
	add_part(m, KTAU_EV_BLOCKED, 1, 500);
	add_part(m, 0, 1, 500);
	m->parts[1].cell = sleep_for(m, &in_epoll, 500);
	sleep_for(m, &on_mutex, 40);
	add_latencies(m, 25, 1250);
	end_thread(m);

	m = start_task(&n, 100, 102, 99, 0);
	on_heap.address = 0x7f00;
	sleep_for(m, &on_heap, 8000);
	end_thread(m);

	m = start_task(&n, 103, 103, 100, 1000);
	spend(m, 300);
	end_thread(m);
	end_file(&n, REC_PROCESS_EXITED);
}

/* "MODULE+0x1" is a frame without a symbol, and "NAME@MODULE" one in a library. */
static uint32_t parse_frame(struct mock_stacks *s, uint32_t caller, char *word)
{
	char *at = strchr(word, '@'), *plus = strchr(word, '+'), module[64] = "app";

	if (plus)
		snprintf(module, sizeof(module), "%.*s", (int)(plus - word), word);
	if (at) {
		snprintf(module, sizeof(module), "%s", at + 1);
		*at = '\0';
	}
	return mock_frame(s, caller, word, NULL, 0, module, at || plus ? REC_FRAME_LIBRARY : 0);
}

static uint32_t parse_reason(const char *word)
{
	static const char *const names[] = KTAU_WAIT_REASON_NAMES;
	uint32_t reason = 0;

	while (strcmp(names[reason], word))
		reason++;
	return reason;
}

/*
 * A process for each line of standard input, which sleeps on a futex:
 * THE-KERNEL'S-REASON ADDRESS-OR-SYMBOL OUTERMOST-FRAME... INNERMOST-FRAME
 */
static void scene_futexes(void)
{
	struct node n = start_file(0, 0, true, -1);
	struct mock_stacks s = { .file = n.file, .id = 1 };
	char line[1024], *word;

	for (uint32_t pid = 200; fgets(line, sizeof(line), stdin); pid++) {
		struct mock *m = start_task(&n, pid, pid, 99, pid);
		struct rec_weight weight = { .ns = 1 };
		struct sleep sleep = on_mutex;

		sleep.reason = parse_reason(strtok(line, " "));
		word = strtok(NULL, " ");
		sleep.address = strtoull(word, NULL, 0);
		if (!sleep.address) {
			sleep.address = on_mutex.address;
			weight.symbol = mock_text(&s, word);
		}
		weight.cell = sleep_for(m, &sleep, 1000);
		end_thread(m);
		while ((word = strtok(NULL, "\n ")))
			weight.stack = parse_frame(&s, weight.stack, word);
		mock_weights(&s, m->profile.container, &weight, 1);
	}
	close_recording(n.file, 0);
}

static void parse_waits(struct mock *m, const char *text)
{
	struct sleep sleep = { SYS_READ };
	char reason[16], waker[16];
	unsigned int us;
	int used;

	for (; sscanf(text, "%15[a-z]:%u:%u%n", reason, &us, &sleep.waker_tid, &used) == 3;
	     text += used + (text[used] == ',')) {
		snprintf(waker, sizeof(waker), "task%u", sleep.waker_tid);
		sleep.waker = waker;
		sleep.reason = parse_reason(reason);
		sleep.place = sleep.reason;
		sleep_for(m, &sleep, us * 1000ULL);
	}
}

/*
 * A program image for each line of standard input, with times in microseconds:
 * PID PPID START END REASON:TIME:WAKER,... ARGUMENT...
 * A "-" stands for no waits, and an "_" in an argument for a space. A "+" after END means an exec.
 */
static void scene_processes(void)
{
	struct node n = start_file(0, 0, true, -1);
	char line[1024], end[24], waits[256];
	unsigned int pid, ppid, start;
	int used;

	for (uint32_t number = 1000; fgets(line, sizeof(line), stdin); number++) {
		struct mock *m;

		if (sscanf(line, "%u %u %u %23s %255s %n", &pid, &ppid, &start, end, waits, &used) != 5)
			abort();
		m = start_task(&n, pid, number, ppid, start * 1000ULL);
		m->head.tid = pid;
		m->arguments = line + used;
		m->nr_argument_bytes = strlen(m->arguments);
		for (char *c = line + used; *c; c++)
			*c = *c == '_' ? ' ' : *c == ' ' || *c == '\n' ? '\0' : *c;
		snprintf(m->head.program, sizeof(m->head.program), "%s", m->arguments);
		parse_waits(m, waits);
		spend(m, START_NS + strtoull(end, NULL, 10) * 1000 - m->now);
		put_snapshot(m, strchr(end, '+') ? KTAU_THREAD_EXECED : KTAU_THREAD_EXITED);
	}
	close_recording(n.file, 0);
}

#endif /* KTAU_MOCK_WAITS_H */
