// SPDX-License-Identifier: MIT
/* Groups of an episode's extra time, like those of which findings are made. */
#include "story.h"

struct group story_group(enum finding_kind kind)
{
	return (struct group){ .kind = kind, .charges = g_ptr_array_new() };
}

void story_add_charge(struct group *g, struct charge *c)
{
	g_ptr_array_add(g->charges, c);
	g->ns += c->ns;
	g->calls += c->calls;
}

void story_drop(struct group *g)
{
	g_ptr_array_unref(g->charges);
}

/* Samples are of the whole run. They tell the episode's place only if most of their time is its. */
static void add_samples(const struct story *story, const struct extra *e, struct group *g)
{
	const struct subject *subject = subject_of(story->scan, e->charge.thread->thread);
	struct charge *sample;

	if (!subject->samples || (e->charge.ns < e->source->charge.ns / 2 &&
				  !findings_is_fork(e->charge.cell->name)))
		return;
	rd_for_each(sample, subject->samples) {
		if (sample->cell == e->charge.cell)
			g_ptr_array_add(g->charges, sample);
	}
}

void story_add(const struct story *story, struct extra *e, struct group *g)
{
	if (!e->charge.ns)
		return;
	story_add_charge(g, &e->charge);
	add_samples(story, e, g);
}

/* The kind that has most of the extra time of passing processes. */
static enum finding_kind main_kind(const struct story *story)
{
	enum finding_kind most = FINDING_COMPUTE;
	uint64_t ns[FINDING_NR_KINDS] = {};
	const struct extra *e;

	for_each_extra(e, story) {
		ns[e->charge.kind] += e->source->cause == CAUSE_PROCESS ? e->charge.ns : 0;
		most = ns[e->charge.kind] > ns[most] ? e->charge.kind : most;
	}
	return most;
}

static enum finding_kind kind_of(const struct story *story, int cause)
{
	return cause == CAUSE_PROCESS ? main_kind(story) :
	       cause == CAUSE_STOPPED ? FINDING_SLEEP : (enum finding_kind)cause;
}

struct group story_gather(const struct story *story, int cause)
{
	struct group all = story_group(0), g = story_group(kind_of(story, cause));
	const struct charge *top;
	struct extra *e;
	uint64_t ns;

	for_each_extra(e, story) {
		if (e->source->cause == cause && e->charge.kind == g.kind)
			story_add_charge(&all, &e->charge);
	}
	top = group_top(&all, group, &ns);
	g.key = top && ns > all.ns / 2 ? top->group : NULL;
	for_each_extra(e, story) {
		if (e->source->cause == cause && e->charge.kind == g.kind &&
		    (!g.key || e->charge.group == g.key))
			story_add(story, e, &g);
	}
	story_drop(&all);
	return g;
}

void story_say_briefly(const struct story *story, struct group *g)
{
	findings_choose_object(g);
	g_string_append_printf(story->text, "%s %s", text_duration(g->ns).s,
			       g->kind == FINDING_COMPUTE ? "in its code" : findings_kind_words(g->kind));
	if (g->object && g->object_ns > g->ns / 2 && !findings_is_ordinary(g->kind))
		g_string_append_printf(story->text, " (%s)", g->object);
}

void story_set_finding(const struct story *story, const struct group *g)
{
	*story->finding = (struct finding){
		g->kind, g->ns, g->object, .where = g->placed ? rd_own_frame(g->placed->stack) : NULL,
	};
}
