// SPDX-License-Identifier: GPL-2.0
/*
 * usage: mock_threads-plain DIR [attached] <DESCRIPTION
 *
 * Write a made-up run from the totals of its threads, with times in milliseconds. A thread lives as
 * long as the sum of the lines after its own.
 *
 *	thread PID TID PPID START NAME [ARGUMENT...]
 *	on EVENT MS CALLS [FUNCTION]
 *	off EVENT MS CULPRIT
 *	wait REASON CALL MS TIMES WAKER OBJECT [FUNCTION [WAKER'S FUNCTION]]
 *	stall MS
 *
 * A culprit is NAME:TID, "timer", "net" or "-". An object is "-" or a word. A stall has only the
 * event or wait of the line before it, and is part of that line's time.
 */
#include <stdbool.h>

#include "report/mock_stacks.h"

#define START_NS	1000000000ULL
#define MS		1000000
#define WATCH		7
#define MAX_ROWS	64
#define LENGTH(array)	(sizeof(array) / sizeof((array)[0]))

static const char names[] =
	"user\0blocked\0runnable\0preempted\0irq\0softirq\0fault\0syscall\0schedule\0kernel\0"
	"sys_accept\0sys_clone\0sys_connect\0sys_epoll_wait\0sys_fsync\0sys_futex\0sys_listen\0"
	"sys_munmap\0sys_nanosleep\0sys_openat\0sys_poll\0sys_read\0sys_wait4\0sys_write\0"
	"throttled\0task_work\0signal\0reclaim\0worker";
#define NR_EVENTS	29

static struct mock_stacks stacks = { .id = 1 };

static struct thread {
	struct ktau_thread head;
	struct ktau_event_row events[NR_EVENTS];
	struct ktau_culprit_row culprits[MAX_ROWS];
	struct ktau_cgroup_row cgroups[MAX_ROWS];
	struct ktau_wait_row waits[MAX_ROWS];
	struct ktau_stall_row stalls[MAX_ROWS];
	struct ktau_part parts[3 * MAX_ROWS];
	struct rec_weight weights[MAX_ROWS];
	char arguments[1024], strings[4096];
	uint32_t nr_culprits, nr_cgroups, nr_waits, nr_stalls, nr_parts, nr_weights;
	uint32_t nr_argument_bytes, nr_string_bytes, nr_cells, last_cell;
} t;

static char *word(void)
{
	return strtok(NULL, " \t\n");
}

static uint64_t number(void)
{
	return strtoull(word(), NULL, 10);
}

static uint32_t event_of(const char *name)
{
	uint32_t cell = 0;

	for (const char *at = names; strcmp(at, name); at += strlen(at) + 1) {
		if (++cell == NR_EVENTS)
			abort();
	}
	return cell;
}

static void spend(uint32_t event, uint64_t ns, uint64_t calls)
{
	t.events[event].calls += calls;
	t.events[event].incl_ns += ns;
	t.events[event].excl_ns += ns;
	t.head.end_ns += ns;
}

static uint32_t add_culprit(uint32_t event, uint64_t ns, const char *who)
{
	struct ktau_culprit_row *row = &t.culprits[t.nr_culprits++];

	*row = (struct ktau_culprit_row){ .cell = t.nr_cells++, .event = event, .excl_ns = ns };
	if (sscanf(who, "%15[^:]:%u", row->name, &row->id) == 2) {
		row->kind = KTAU_CULPRIT_TASK;
	} else if (!strcmp(who, "timer")) {
		row->kind = KTAU_CULPRIT_VECTOR;
		strcpy(row->name, "local_timer");
	} else if (!strcmp(who, "net")) {
		row->kind = KTAU_CULPRIT_SOFTIRQ;
		strcpy(row->name, "NET_RX");
	}
	return row->cell;
}

/* A function of the program, at line 7, that has called @callee of libc. */
static uint32_t add_stack(const char *function, const char *callee)
{
	uint32_t own = function ? mock_frame(&stacks, 0, function, "app.c", 7, "app", 0) : 0;

	return own && callee ? mock_frame(&stacks, own, callee, NULL, 0, "libc.so.6",
					  REC_FRAME_LIBRARY) : own;
}

static void read_on(void)
{
	uint32_t event = event_of(word());
	uint64_t ns = number() * MS;
	uint32_t stack;

	spend(event, ns, number());
	t.last_cell = event;
	stack = add_stack(word(), NULL);
	if (stack)
		t.weights[t.nr_weights++] = (struct rec_weight){
			.cell = event, .node = KTAU_CELL_NONE, .stack = stack, .ns = ns,
		};
}

static void read_off(void)
{
	uint32_t event = event_of(word());
	uint64_t ns = number() * MS;
	struct ktau_cgroup_row *row = &t.cgroups[t.nr_cgroups];

	spend(event, ns, 1);
	if (event != event_of("throttled")) {
		t.last_cell = add_culprit(event, ns, word());
		return;
	}
	*row = (struct ktau_cgroup_row){ .cell = t.nr_cells++, .calls = 1, .excl_ns = ns };
	snprintf(row->path, sizeof(row->path), "%s", word());
	t.nr_cgroups++;
}

/* The reasons "mutex" and "semaphore" are locks, with those functions of libc on the stack. */
static void read_wait(void)
{
	static const char *const reasons[] = KTAU_WAIT_REASON_NAMES;
	struct ktau_wait_row *row = &t.waits[t.nr_waits++];
	const char *reason = word(), *object;
	const char *callee = !strcmp(reason, "mutex") ? "pthread_mutex_lock" :
			     !strcmp(reason, "semaphore") ? "sem_wait" : NULL;
	struct rec_weight weight = { .node = KTAU_CELL_NONE };

	while (strcmp(reasons[row->reason], callee ? "lock" : reason))
		row->reason++;
	row->call = event_of(word());
	row->excl_ns = number() * MS;
	row->calls = number();
	row->waker = add_culprit(KTAU_EV_BLOCKED, row->excl_ns, word());
	row->cell = t.nr_cells++;
	row->place = t.nr_waits;
	if (row->reason == KTAU_WAIT_CONDITION || row->reason == KTAU_WAIT_CHILD ||
	    row->reason == KTAU_WAIT_SLEEP || row->reason == KTAU_WAIT_POLL ||
	    row->call == event_of("sys_accept"))
		row->flags = KTAU_WAIT_IDLE;
	object = word();
	if (strcmp(object, "-")) {
		row->object = t.nr_string_bytes;
		t.nr_string_bytes += sprintf(t.strings + row->object, "%s", object) + 1;
	}
	spend(KTAU_EV_BLOCKED, row->excl_ns, row->calls);
	spend(row->call, 0, row->calls);
	t.events[row->call].incl_ns += row->excl_ns;
	t.last_cell = row->cell;

	weight.cell = row->cell;
	weight.ns = row->excl_ns;
	weight.stack = add_stack(word(), callee);
	weight.waker = weight.stack ? add_stack(word(), NULL) : 0;
	if (weight.stack)
		t.weights[t.nr_weights++] = weight;
}

static void add_part(uint32_t cell, uint64_t ns)
{
	t.parts[t.nr_parts++] = (struct ktau_part){ cell, 1, ns };
	t.stalls[t.nr_stalls - 1].nr_parts++;
}

static void read_stall(void)
{
	uint64_t ns = number() * MS;

	t.stalls[t.nr_stalls++] = (struct ktau_stall_row){ 99, t.head.start_ns, ns, t.nr_parts, 0 };
	if (t.last_cell == KTAU_EV_USER)
		return;
	add_part(t.last_cell, ns);
	if (t.last_cell < NR_EVENTS)
		add_part(KTAU_EV_SUM_KERNEL, ns);
	else
		add_part(t.culprits[t.nr_culprits - 1].event, ns);
}

static void read_thread(void)
{
	t = (struct thread){ .head.watch = WATCH, .nr_cells = NR_EVENTS, .nr_string_bytes = 1 };
	t.head.pid = number();
	t.head.tid = number();
	t.head.ppid = number();
	t.head.start_ns = START_NS + number() * MS;
	t.head.end_ns = t.head.start_ns;
	t.head.state = KTAU_THREAD_EXITED;
	for (const char *text; (text = word()); )
		t.nr_argument_bytes += sprintf(t.arguments + t.nr_argument_bytes, "%s", text) + 1;
	snprintf(t.head.comm, sizeof(t.head.comm), "%.15s", t.arguments);
	snprintf(t.head.program, sizeof(t.head.program), "%.63s", t.arguments);
	for (uint32_t i = 0; i < NR_EVENTS; i++)
		t.events[i].cell = i;
}

static void put_thread(void)
{
	struct ktau_thread *head = &t.head;

	if (!head->tid)
		return;
	head->events = ROWS(*head, t.events, NR_EVENTS);
	head->culprits = ROWS(*head, t.culprits, t.nr_culprits);
	head->cgroups = ROWS(*head, t.cgroups, t.nr_cgroups);
	head->waits = ROWS(*head, t.waits, t.nr_waits);
	head->stalls = ROWS(*head, t.stalls, t.nr_stalls);
	head->parts = ROWS(*head, t.parts, t.nr_parts);
	head->arguments = ROWS(*head, t.arguments, t.nr_argument_bytes);
	head->strings = ROWS(*head, t.strings, t.nr_string_bytes);
	put_chunk(stacks.file, REC_KERNEL_THREAD, 1000 + head->tid, head, sizeof(*head));
	if (t.nr_weights)
		mock_weights(&stacks, 1000 + head->tid, t.weights, t.nr_weights);
}

static void start_file(const char *directory)
{
	struct rec_clock clock = { {}, START_NS, START_NS, 1700000000000000000ULL };
	struct rec_watch watch = { .nr_fixed = NR_EVENTS, .nr_events = NR_EVENTS };
	struct rec_source source = {};

	stacks.file = open_recording(directory, 0);
	source.host = string(sizeof(source), "n0");
	source.boot = source.host;
	put_chunk(stacks.file, REC_SOURCE, 0, &source, sizeof(source));
	put_chunk(stacks.file, REC_CLOCK, WATCH, &clock, sizeof(clock));
	watch.names = ROWS(watch, names, sizeof(names));
	put_chunk(stacks.file, REC_WATCH, WATCH, &watch, sizeof(watch));
}

int main(int argc, char **argv)
{
	static const struct {
		const char *name;
		void (*read)(void);
	} verbs[] = {
		{ "thread", read_thread }, { "on", read_on }, { "off", read_off },
		{ "wait", read_wait }, { "stall", read_stall },
	};
	struct rec_end end = { .flags = argc > 2 ? REC_END_ATTACHED : 0 };
	char line[1024];

	start_file(argv[1]);
	while (fgets(line, sizeof(line), stdin)) {
		const char *verb = strtok(line, " \t\n") ?: "";

		if (!strcmp(verb, "thread"))
			put_thread();
		for (size_t i = 0; i < LENGTH(verbs); i++) {
			if (!strcmp(verb, verbs[i].name))
				verbs[i].read();
		}
	}
	put_thread();
	put_chunk(stacks.file, REC_END, 0, &end, sizeof(end));
	return !!fclose(stacks.file);
}
