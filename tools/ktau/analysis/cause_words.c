// SPDX-License-Identifier: MIT
/* Causes, culprits and threads in words. */
#include <inttypes.h>
#include <string.h>

#include "cause.h"
#include "util/text.h"

/* A culprit with at least this share of an event stands for all of it. */
#define SOLE_CULPRIT	0.9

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
