// SPDX-License-Identifier: MIT
#include <inttypes.h>
#include <string.h>

#include "cause.h"
#include "util/text.h"

/* A culprit with at least this share of an event stands for all of it. */
#define SOLE_CULPRIT	0.9

static bool is_function_path(const struct rd_cell *cell)
{
	return cell->kind == RD_PATH && cell->event && cell->event->kind == RD_FUNCTION;
}

static void charge(struct rd_usage *usage, const struct rd_cell *cell, uint64_t ns)
{
	rd_usage_add_row(usage, &(struct rd_row){ .cell = cell, .excl_ns = ns });
}

static void sum_causes(const struct rd_call *call, struct rd_usage *causes)
{
	struct rd_usage moved = {};
	const struct rd_row *row;

	rd_usage_for_each(row, &call->usage) {
		const struct rd_cell *owner =
			is_function_path(row->cell) ? rd_path_owner(row->cell) : NULL;

		if (owner) {
			charge(causes, owner, row->excl_ns);
			charge(&moved, row->cell->event, row->excl_ns);
		}
	}
	rd_usage_for_each(row, &call->usage) {
		uint64_t ns = rd_minus(row->excl_ns, rd_usage_get(&moved, row->cell)->excl_ns);

		if (RD_KIND(row->cell->kind) & RD_EVENTS)
			rd_usage_add_row(causes, &(struct rd_row){ row->cell, row->calls, 0, ns });
	}
	rd_usage_clear(&moved);
}

/* Returns the row with most time, leaving out that of @except, or a row of zeros. */
static struct rd_row longest_row(const struct rd_usage *usage, const struct rd_cell *except)
{
	const struct rd_row *row;
	struct rd_row best = {};

	rd_usage_for_each(row, usage) {
		if (row->cell != except && (!best.cell || rd_row_compare(row, &best) < 0))
			best = *row;
	}
	return best;
}

static void find_context(const struct rd_call *call, struct cause *cause)
{
	struct rd_usage around = {}, functions = {};
	const struct rd_row *row;
	struct rd_row best;

	rd_usage_for_each(row, &call->usage) {
		const struct rd_cell *outer = row->cell;

		if (outer->kind != RD_PATH || rd_path_owner(outer) != cause->event)
			continue;
		if (is_function_path(outer))
			charge(&functions, outer->event, row->excl_ns);
		while (outer->parent)
			outer = outer->parent;
		if (outer->event && outer->event != cause->event)
			charge(&around, outer->event, row->excl_ns);
	}
	best = longest_row(&around, NULL);
	cause->within = best.excl_ns > cause->ns / 2 ? best.cell : NULL;
	best = longest_row(&functions, NULL);
	cause->function = best.excl_ns > cause->ns / 10 ? best.cell : NULL;
	cause->function_ns = best.excl_ns;
	rd_usage_clear(&around);
	rd_usage_clear(&functions);
}

/*
 * Entering and leaving the kernel counts as user time. So when many faults or system calls take
 * half as long as user, they probably caused both.
 */
static bool explains_user(const struct rd_row *first, const struct rd_row *second)
{
	return rd_is_builtin(first->cell, KTAU_EV_USER) && second->excl_ns > first->excl_ns / 2 &&
	       second->calls >= 100 &&
	       (second->cell->kind == RD_SYSCALL || rd_is_builtin(second->cell, KTAU_EV_FAULT));
}

static void find_culprits(const struct rd_call *call, struct cause *cause)
{
	const struct rd_row *row;

	if (call->culprit && call->culprit->event == cause->event && call->syscall)
		cause->culprits[0] = (struct rd_row){ call->culprit, 0, 0, call->culprit_ns };
	rd_usage_for_each(row, &call->usage) {
		if (row->cell->kind != RD_CULPRIT || row->cell->event != cause->event)
			continue;
		if (!cause->culprits[0].cell || row->excl_ns > cause->culprits[0].excl_ns) {
			cause->culprits[1] = cause->culprits[0];
			cause->culprits[0] = *row;
		} else if (row->excl_ns > cause->culprits[1].excl_ns) {
			cause->culprits[1] = *row;
		}
	}
	cause->culprit = cause->culprits[0].cell;
}

static bool is_same_cause(const struct rd_wait *a, const struct rd_wait *b)
{
	return a->reason == b->reason && a->object == b->object && a->call == b->call;
}

/* The longest wait stands for all of its reason, object and call, if those are most of the event. */
static void find_wait(const struct rd_call *call, struct cause *cause)
{
	const struct rd_row *row, *longest = NULL;
	uint64_t ns = 0;

	rd_usage_for_each(row, &call->usage) {
		if (row->cell->kind == RD_WAIT && row->cell->event == cause->event &&
		    (!longest || row->excl_ns > longest->excl_ns))
			longest = row;
	}
	if (!longest || longest->cell->wait->reason == KTAU_WAIT_OTHER)
		return;
	rd_usage_for_each(row, &call->usage) {
		if (row->cell->kind == RD_WAIT && is_same_cause(row->cell->wait, longest->cell->wait))
			ns += row->excl_ns;
	}
	if (ns <= cause->ns / 2)
		return;
	cause->wait = longest->cell;
	/* A stall has no paths to say what was around its wait. */
	if (!cause->within && !call->syscall)
		cause->within = longest->cell->wait->call;
}

struct cause cause_find(const struct rd_call *call)
{
	struct rd_usage causes = {};
	struct rd_row first, second;
	struct cause cause = {};

	sum_causes(call, &causes);
	first = longest_row(&causes, NULL);
	second = longest_row(&causes, first.cell);
	rd_usage_clear(&causes);
	if (!first.cell)
		return cause;
	if (second.cell && explains_user(&first, &second)) {
		struct rd_row user = first;

		first = second;
		second = user;
	}
	cause = (struct cause){ .event = first.cell, .ns = first.excl_ns, .calls = first.calls };
	if (second.excl_ns > call->incl_ns / (cause.ns < call->incl_ns / 2 ? 10 : 4)) {
		cause.second = second.cell;
		cause.second_ns = second.excl_ns;
	}

	find_culprits(call, &cause);
	find_context(call, &cause);
	find_wait(call, &cause);
	return cause;
}

static const char *short_name(const struct rd_cell *event)
{
	bool prefixed = event->kind == RD_SYSCALL && g_str_has_prefix(event->name, "sys_");

	return event->name + (prefixed ? strlen("sys_") : 0);
}

/* A preemption or an interrupt can come anywhere, so the event around it explains nothing. */
static bool is_asynchronous(const struct rd_cell *event)
{
	return rd_is_builtin(event, KTAU_EV_PREEMPTED) || rd_is_builtin(event, KTAU_EV_IRQ) ||
	       rd_is_builtin(event, KTAU_EV_SOFTIRQ) || rd_is_builtin(event, RD_EXTRA(THROTTLED));
}

/* Append the strings up to a NULL. This is several times quicker than a format. */
static void append(GString *text, ...)
{
	const char *word;
	va_list words;

	va_start(words, text);
	while ((word = va_arg(words, const char *)))
		g_string_append(text, word);
	va_end(words);
}

static bool has_several_culprits(const struct cause *cause)
{
	uint64_t ns = cause->culprits[0].excl_ns;

	return ns && ns < SOLE_CULPRIT * cause->ns;
}

static void append_shares(GString *text, const struct cause *cause)
{
	append(text, cause->event->name, " ", text_duration(cause->ns).s, ", of which", NULL);
	for (size_t i = 0; i < G_N_ELEMENTS(cause->culprits) && cause->culprits[i].cell; i++) {
		g_autofree char *phrase = culprit_phrase(cause->culprits[i].cell);

		append(text, i ? " and " : " ", text_duration(cause->culprits[i].excl_ns).s, " ",
		       phrase, NULL);
	}
}

static void append_event(GString *text, const struct rd_call *call, const struct cause *cause)
{
	g_autofree char *phrase = cause->culprit ? culprit_phrase(cause->culprit) : NULL;
	struct text time = text_duration(cause->ns);

	if (cause->event == call->syscall)
		append(text, "work in the kernel ", time.s, NULL);
	else if (cause->event->kind != RD_BUILTIN && !cause->calls)
		append(text, short_name(cause->event), ": ", time.s, " in the kernel", NULL);
	else if (cause->event->kind != RD_BUILTIN)
		append(text, short_name(cause->event), ": ", text_index(cause->calls).s, " call",
		       PLURAL(cause->calls), ", ", time.s, " in the kernel", NULL);
	else if (cause->event->id == KTAU_EV_USER)
		append(text, cause->wait ? "spinning " : "user code ", time.s, NULL);
	else if (cause->event->id == KTAU_EV_FAULT)
		append(text, text_index(cause->calls).s, " fault", PLURAL(cause->calls),
		       cause->function ? NULL : ", ", time.s, NULL);
	else if (has_several_culprits(cause))
		append_shares(text, cause);
	else if (rd_is_queued(cause->event) && cause->event->id != KTAU_EV_RUNNABLE && phrase)
		append(text, cause->event->name, " ", phrase, " for ", time.s, NULL);
	else
		append(text, cause->event->name, " ", time.s, phrase ? ", " : NULL, phrase, NULL);
}

void cause_append(GString *text, const struct rd_call *call, const struct cause *cause)
{
	if (cause->within && !is_asynchronous(cause->event))
		append(text, short_name(cause->within), ": ", NULL);
	if (cause->event)
		append_event(text, call, cause);
	if (cause->wait) {
		const char *object = cause->wait->wait->object;

		append(text, " (", cause->wait->name, object ? ": " : "", object ?: "", ")", NULL);
	}
	if (cause->function)
		append(text, " (", cause->function->name, " ", text_duration(cause->function_ns).s,
		       ")", NULL);
	if (cause->second) {
		bool named = cause->second == (call->syscall ?: cause->within);

		append(text, "; ", named ? "kernel" : short_name(cause->second), " ",
		       text_duration(cause->second_ns).s, NULL);
	}
}

char *cause_text(const struct rd_call *call)
{
	struct cause cause = cause_find(call);
	GString *text = g_string_new(NULL);

	cause_append(text, call, &cause);
	return g_string_free(text, FALSE);
}

char *culprit_text(const struct rd_cell *culprit)
{
	if (culprit->culprit == KTAU_CULPRIT_TASK && culprit->id)
		return g_strconcat(culprit->name, "[", text_index(culprit->id).s, "]", NULL);
	if (culprit->culprit == KTAU_CULPRIT_IRQ)
		return g_strdup_printf("%s (irq %u)", culprit->name, culprit->id);
	if (culprit->culprit == KTAU_CULPRIT_CGROUP)
		return g_strdup_printf("the CPU quota of %s", culprit->name);
	if (culprit->culprit == KTAU_CULPRIT_SOFTIRQ && culprit->event->id != KTAU_EV_SOFTIRQ)
		return g_strdup_printf("%s (softirq)", culprit->name);
	return g_strdup(culprit->name);
}

char *culprit_phrase(const struct rd_cell *culprit)
{
	static const char *const verbs[] = {
		[KTAU_EV_BLOCKED] = "woken by",
		[KTAU_EV_RUNNABLE] = "behind",
		[KTAU_EV_PREEMPTED] = "by",
		[KTAU_EV_IRQ] = "from",
		[KTAU_EV_SOFTIRQ] = "from",
		[RD_EXTRA(THROTTLED)] = "by",
	};
	g_autofree char *text = culprit_text(culprit);

	if (culprit->culprit == KTAU_CULPRIT_IDLE && culprit->event->id != KTAU_EV_BLOCKED)
		return g_strdup("while the CPU left idle");
	return g_strconcat(verbs[culprit->event->id], " ", text, NULL);
}

const char *culprit_kind(const struct rd_cell *culprit)
{
	static const char *const kinds[] = {
		[KTAU_CULPRIT_UNKNOWN] = "unknown",
		[KTAU_CULPRIT_TASK] = "task",
		[KTAU_CULPRIT_HIDDEN] = "hidden",
		[KTAU_CULPRIT_IDLE] = "idle",
		[KTAU_CULPRIT_IRQ] = "irq",
		[KTAU_CULPRIT_VECTOR] = "vector",
		[KTAU_CULPRIT_SOFTIRQ] = "softirq",
		[KTAU_CULPRIT_CGROUP] = "cgroup",
	};

	return kinds[culprit->culprit];
}

char *thread_text(const struct rd_recording *rec, const struct rd_thread *thread)
{
	const struct rd_process *process = thread->process, *first = rec->processes->pdata[0];

	if (thread->summed)
		return g_strdup_printf("%s (%" PRIu64 " ended)", process->program,
				       thread->summed->nr_threads);
	if (process->rank >= 0)
		return g_strdup_printf("rank %d [%u]", process->rank, thread->tid);
	if (process->source->host != first->source->host)
		return g_strdup_printf("%s:%s[%u]", process->source->host, thread->comm,
				       thread->tid);
	return g_strdup_printf("%s[%u]", thread->comm, thread->tid);
}
