// SPDX-License-Identifier: MIT
/* What the descriptions of all families share. */
#include <string.h>

#include "internal.h"

#define FUNCTION_COLUMNS	60
/* An object with this share of a finding stands for all of it. */
#define SOLE_OBJECT		0.9

/* In a stripped program, the nearest caller that has a name says more than an offset. */
static char *offset_text(const struct rd_stack *frame)
{
	const struct rd_stack *caller = frame;
	g_autofree char *function = NULL;

	while (caller && !rd_has_symbol(caller))
		caller = caller->caller;
	if (!caller || caller->library || !strcmp(caller->function, "_start"))
		return g_strdup(frame->function);
	function = text_cut(caller->function, FUNCTION_COLUMNS);
	return g_strdup_printf("%s (under %s)", frame->function, function);
}

static char *frame_text(const struct rd_stack *frame)
{
	g_autofree char *function = text_cut(frame->function, FUNCTION_COLUMNS);
	const char *slash = frame->file ? strrchr(frame->file, '/') : NULL;

	if (frame->file)
		return g_strdup_printf("%s (%s:%u)", function, slash ? slash + 1 : frame->file,
				       frame->line);
	if (!rd_has_symbol(frame))
		return offset_text(frame);
	return frame->module ? g_strdup_printf("%s (%s)", function, frame->module) :
			       g_steal_pointer(&function);
}

char *finding_place_text(const struct rd_stack *stack)
{
	return stack ? frame_text(rd_own_frame(stack)) : NULL;
}

const char *findings_place(struct search *s, const struct rd_stack *stack)
{
	const char *place = g_hash_table_lookup(s->places, stack);

	if (stack && !place) {
		g_autofree char *text = finding_place_text(stack);

		place = rd_intern(s->rec, text);
		g_hash_table_insert(s->places, (void *)stack, (void *)place);
	}
	return place;
}

const char *findings_call_name(const struct rd_cell *event)
{
	return event->name + (g_str_has_prefix(event->name, "sys_") ? strlen("sys_") : 0);
}

const struct charge *findings_top(const struct group *g, size_t field, const char *object,
				  uint64_t *ns)
{
	g_autoptr(GHashTable) sums = g_hash_table_new_full(rd_hash_pointer, NULL, NULL, g_free);
	struct sum {
		const struct charge *first;
		double score;
		uint64_t ns;
	} *sum, *best = NULL;
	const struct charge *c;

	rd_for_each(c, g->charges) {
		void *key = *(void **)((char *)c + field);

		if (!key || (object && c->object != object))
			continue;
		sum = g_hash_table_lookup(sums, key);
		if (!sum) {
			sum = g_new0(struct sum, 1);
			sum->first = c;
			g_hash_table_insert(sums, key, sum);
		}
		sum->ns += c->ns;
		sum->score += MAX(c->thread->weight, c->delay_weight) * c->ns + c->stall_score;
		/* Samples repeat time, and say only where it went. */
		if (field == offsetof(struct charge, place))
			sum->score += c->thread->weight * c->sample_ns;
		if (!best || sum->score > best->score)
			best = sum;
	}
	if (ns)
		*ns = best ? best->ns : 0;
	return best ? best->first : NULL;
}

void findings_say_object(const struct group *g, const char *preposition, GString *text)
{
	if (!g->object)
		return;
	if (g->object_ns < g->ns / 2)
		g_string_append_printf(text, ", %s of it", text_duration(g->object_ns).s);
	else if (g->object_ns < SOLE_OBJECT * g->ns)
		g_string_append(text, ", mostly");
	g_string_append_printf(text, " %s %s", preposition, g->object);
}

static void say_process(const struct search *s, const struct group *g, GString *text)
{
	uint64_t ns;
	const struct charge *top = group_top(g, process, &ns);

	if (!top || s->processes->nodes->len < 2 || ns <= g->ns / 3 * 2 || g->stall ||
	    g->kind == FINDING_COMPUTE || s->process_is_known)
		return;
	g_string_append_printf(text, " %s was in ", ns < SOLE_OBJECT * g->ns ? "Most of it" : "It");
	if (s->job && top->process->process->rank >= 0)
		g_string_append_printf(text, "rank %d.", top->process->process->rank);
	else
		g_string_append_printf(text, "%s%s.", process_text(s->rec, top->process),
				       top->thread->process == s->longest ?
				       ", which set the length of the run" : "");
}

void findings_say_where(const struct search *s, const struct group *g, GString *text)
{
	uint64_t region_ns, straggler_ns;
	const struct charge *straggler = group_top(g, delay, &straggler_ns);
	const struct charge *region = group_top(g, region, &region_ns);

	if (g->placed)
		g_string_append_printf(text, ", in %s", g->placed->place);
	else if (region && region_ns > g->ns / 2)
		g_string_append_printf(text, ", above all in the region %s", region->region);
	g_string_append_c(text, '.');
	if (straggler && straggler_ns >= straggler->delay->delay_ns / 2)
		g_string_append_printf(text, " On rank %d it held up the whole job by %s, of %s.",
				       straggler->delay->rank->number,
				       text_duration(MIN(straggler->delay->delay_ns, straggler_ns)).s,
				       text_duration(s->job->span_ns).s);
	else
		say_process(s, g, text);
	if (g->stall)
		g_string_append_printf(text, " It held up the event loop of %s[%u] for %s at a stretch.",
				       g->stall->thread->thread->comm, g->stall->thread->thread->tid,
				       text_duration(g->stall->stall_ns).s);
}

/* Without this, the findings would be silent on much time that has no cause. */
void findings_say_the_rest(const struct search *s, GString *text)
{
	g_autoptr(GPtrArray) rows = rd_usage_ranked(&s->unexplained, RD_KIND(RD_WAIT));
	const struct rd_row *row = rows->len ? rows->pdata[0] : NULL;
	const struct rd_wait *wait = row ? row->cell->wait : NULL;
	uint64_t ns = 0;

	if (s->mpi_ns > s->total_ns / 10)
		g_string_append_printf(text, " Another %s went to MPI calls.",
				       text_duration(s->mpi_ns).s);
	if (s->openmp_ns > s->total_ns / 10)
		g_string_append_printf(text, " Another %s went to OpenMP's forks, barriers and waits for tasks.",
				       text_duration(s->openmp_ns).s);
	rd_for_each(row, rows)
		ns += row->excl_ns;
	if (!wait || ns < s->total_ns / 5)
		return;
	g_string_append_printf(text, " For another %s the threads were ", text_duration(ns).s);
	if (wait->reason == KTAU_WAIT_STOPPED)
		g_string_append(text, "mostly stopped, by a signal, a debugger or the freezer.");
	else if (wait->site)
		g_string_append_printf(text, "asleep for other reasons, above all in %s.",
				       wait->site);
	else
		g_string_append(text, "asleep, and the recording does not say why.");
}
