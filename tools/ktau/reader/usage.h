/* SPDX-License-Identifier: MIT */
/* What the kernel did during some stretch of time, as rows that can be added across threads. */
#ifndef KTAU_READ_USAGE_H
#define KTAU_READ_USAGE_H

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

#include <glib.h>

#include "format/format.h"

#define MILLISECOND_NS	1000000LL
#define SECOND_NS	1000000000LL
/* No stamp or total is larger, so that a few can be added and fit a signed number. */
#define RD_MAX_NS	(1ULL << 61)

enum rd_cell_kind {
	RD_BUILTIN,	/* user, the waits, the interrupts, fault and the extra events */
	RD_SYSCALL,
	RD_FUNCTION,
	RD_SUM,
	RD_CULPRIT,
	RD_PATH,
	RD_WAIT,	/* a share of blocked, to which they add up; or see rd_wait.awake */
	RD_SAMPLE,	/* the estimated share of an event on the CPU that one stack has */
};

/* The id of a built-in cell is an enum ktau_event_id, or for an extra event this. */
#define RD_EXTRA(event)		(KTAU_EV_FIRST_SYSCALL + KTAU_EXTRA_##event)
/* This one is the reader's own: see entry.c. */
#define RD_ENTRY		(KTAU_EV_FIRST_SYSCALL + KTAU_NR_EXTRA)
#define RD_NR_BUILTINS		(RD_ENTRY + 1)

#define RD_MAX_PATH_DEPTH	255

/* Sets of kinds. The exclusive times of RD_EVENTS add up to the whole stretch. */
#define RD_KIND(kind)	(1U << (kind))
#define RD_EVENTS	(RD_KIND(RD_BUILTIN) | RD_KIND(RD_SYSCALL) | RD_KIND(RD_FUNCTION))

/*
 * The program's frames, innermost first. The recording owns them, and equal stacks are one pointer.
 * An inlined call is a frame too.
 */
struct rd_stack {
	const struct rd_stack *caller;	/* or NULL */
	const char *function;		/* demangled; without a symbol, "MODULE+0xOFFSET" */
	const char *file;		/* NULL without debug data */
	uint32_t line;			/* 0 likewise */
	const char *module;		/* the base name of the binary */
	bool library;			/* in the C library, a language's runtime or their headers */
};

/* The module of the frames that stand for regions of Python functions. They are the outermost. */
#define RD_PYTHON_MODULE	"[python]"

static inline bool rd_is_python_frame(const struct rd_stack *frame)
{
	return !g_strcmp0(frame->module, RD_PYTHON_MODULE);
}

static inline bool rd_has_symbol(const struct rd_stack *frame)
{
	return !frame->module || !g_str_has_prefix(frame->function, frame->module) ||
	       frame->function[strlen(frame->module)] != '+';
}

/* The innermost frame that is the program's own, or else the innermost; NULL without a stack. */
static inline const struct rd_stack *rd_own_frame(const struct rd_stack *stack)
{
	const struct rd_stack *frame = stack;

	while (frame && frame->library)
		frame = frame->caller;
	return frame ?: stack;
}

/* Why, where and on what a thread slept. The recording owns it. */
struct rd_wait {
	enum ktau_wait_reason reason;
	bool idle;
	const char *site;		/* or NULL */
	const struct rd_cell *call;	/* the system call or other event around it, or NULL */
	const char *object;		/* or NULL */
	const struct rd_stack *stack;	/* or NULL */
	const struct rd_cell *waker;	/* a culprit of blocked; never NULL */
	const struct rd_stack *waker_stack;	/* or NULL */
	/* NULL for a sleep. A thread of OpenMP also waits by spinning: the event that has that time. */
	const struct rd_cell *awake;
};

/*
 * What a row counts. The recording owns the cells and has one for each event, culprit and path,
 * whatever its number was in each thread, so pointers can be compared.
 */
struct rd_cell {
	enum rd_cell_kind kind;
	/* RD_BUILTIN, RD_SUM: see RD_EXTRA(). A culprit's tid or line. A path's depth. */
	uint32_t id;
	/*
	 * Never empty. A culprit's is its command, interrupt or cgroup, or words such as "idle". A
	 * wait's is its reason, and a sample's that of its event.
	 */
	const char *name;
	/* What a culprit explains, or a path's last event: NULL for paths that found no room. */
	const struct rd_cell *event;
	/* A path's caller, or NULL. Of RD_SAMPLE, the outermost event: often @event itself. */
	const struct rd_cell *parent;
	enum ktau_culprit_kind culprit;
	const char *host;		/* of a culprit that is a task or a cgroup */
	const struct rd_wait *wait;	/* of RD_WAIT, whose @event is blocked or @awake */
	/* Of RD_SAMPLE: a share of @event, with the kernel functions that it called. Never NULL. */
	const struct rd_stack *stack;
};

static inline bool rd_is_builtin(const struct rd_cell *cell, uint32_t id)
{
	return cell->kind == RD_BUILTIN && cell->id == id;
}

/* Whether it is a wait in which the thread did not sleep. */
static inline bool rd_is_spinning(const struct rd_cell *cell)
{
	return cell->kind == RD_WAIT && cell->wait->awake;
}

/* Whether a thread in this event wants a CPU and has none. */
static inline bool rd_is_queued(const struct rd_cell *cell)
{
	return rd_is_builtin(cell, KTAU_EV_RUNNABLE) || rd_is_builtin(cell, KTAU_EV_PREEMPTED) ||
	       rd_is_builtin(cell, RD_EXTRA(THROTTLED));
}

/* Whether it is one of the events that the sum schedule holds. */
static inline bool rd_is_off_cpu(const struct rd_cell *cell)
{
	return rd_is_builtin(cell, KTAU_EV_BLOCKED) || rd_is_queued(cell);
}

/* Whether samples stand for @event, which may be NULL. An interrupt is not the thread's doing. */
static inline bool rd_is_own_work(const struct rd_cell *event)
{
	return event && !rd_is_off_cpu(event) && !rd_is_builtin(event, KTAU_EV_IRQ) &&
	       !rd_is_builtin(event, KTAU_EV_SOFTIRQ);
}

/* The first event of a path. NULL for the paths that found no room. */
static inline const struct rd_cell *rd_path_outermost(const struct rd_cell *path)
{
	while (path->parent)
		path = path->parent;
	return path->event;
}

/* Whether @cell, which may be NULL, is a path that ends in a kernel function. */
static inline bool rd_is_function_path(const struct rd_cell *cell)
{
	return cell && cell->kind == RD_PATH && cell->event && cell->event->kind == RD_FUNCTION;
}

/* The innermost event of @path that is not a function, or NULL. @path may be NULL. */
static inline const struct rd_cell *rd_path_owner(const struct rd_cell *path)
{
	while (path && path->event && path->event->kind == RD_FUNCTION)
		path = path->parent;
	return path ? path->event : NULL;
}

struct rd_row {
	const struct rd_cell *cell;
	uint64_t calls;
	uint64_t incl_ns;	/* of a wait, the longest one; 0 for culprits, paths and samples */
	uint64_t excl_ns;
};

/* Start with zeros. Each cell has at most one row, and no row is all zeros. */
struct rd_usage {
	struct rd_row *rows;
	uint32_t count;
	GHashTable *index;	/* once there are many rows: cell -> place + 1 */
};

#define rd_usage_for_each(row, usage) \
	for (uint32_t at_ = 0; at_ < (usage)->count && ((row) = &(usage)->rows[at_]); at_++)

void rd_usage_add_row(struct rd_usage *usage, const struct rd_row *row);
void rd_usage_add_ns(struct rd_usage *usage, const struct rd_cell *cell, uint64_t excl_ns);
/* Add the rows of @more whose kinds are in the set @kinds. */
void rd_usage_add(struct rd_usage *usage, const struct rd_usage *more, unsigned int kinds);
/* Never NULL: a cell without a row gets zeros. */
const struct rd_row *rd_usage_get(const struct rd_usage *usage, const struct rd_cell *cell);
/* Below zero if @a has more exclusive time, or as much and the earlier name. */
int rd_row_compare(const struct rd_row *a, const struct rd_row *b);
/* Pointers to the rows of @kinds, most exclusive time first. They last until the next add. */
GPtrArray *rd_usage_ranked(const struct rd_usage *usage, unsigned int kinds);
/* The culprit of @event, or with NULL of any event, that has most time; or NULL. */
const struct rd_row *rd_usage_culprit(const struct rd_usage *usage, const struct rd_cell *event);
/* The time of its idle waits. */
uint64_t rd_usage_idle_ns(const struct rd_usage *usage);
void rd_usage_clear(struct rd_usage *usage);

/* For sorting: below zero if @a is the larger. */
static inline int rd_descending(uint64_t a, uint64_t b)
{
	return (a < b) - (a > b);
}

static inline int rd_ascending(uint64_t a, uint64_t b)
{
	return rd_descending(b, a);
}

/*
 * The share @part / @whole of @total, rounded down. To split a total exactly, take each share from
 * what is left of it and of @whole.
 */
static inline uint64_t rd_share(uint64_t total, uint64_t part, uint64_t whole)
{
	return whole ? (__uint128_t)total * part / whole : 0;
}

/* Subtract, but stop at 0. */
static inline uint64_t rd_minus(uint64_t a, uint64_t b)
{
	return a > b ? a - b : 0;
}

/* Round an estimate, and clamp it: with a damaged file it can be any double. */
static inline uint64_t rd_round(double value)
{
	return value > 0 ? MIN(value, 0x1p62) + 0.5 : 0;
}

#endif /* KTAU_READ_USAGE_H */
