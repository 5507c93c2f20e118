// SPDX-License-Identifier: MIT
/* The finding of an episode. The families of findings describe most causes. */
#include "story.h"

/* The thread that had most of @g, if others of its process worked too; else NULL. */
static const struct rd_thread *lone_thread(const struct story *story, const struct group *g)
{
	const struct search *s = story->scan->search;
	const struct thread_facts *t;
	uint64_t ns;
	const struct charge *top = group_top(g, thread, &ns);

	if (!top || ns <= g->ns / 3 * 2 || g->stall || top->thread->thread->summed)
		return NULL;
	rd_for_each(t, s->threads) {
		if (t != top->thread && t->process == top->thread->process && t->cpu_ns > s->span_ns / 100)
			return top->thread->thread;
	}
	return NULL;
}

static void describe_compute(struct story *story, struct group *g)
{
	const struct process_node *node = group_top(g, process, NULL)->process;

	g->object = rd_intern(story->scan->rec, node->description);
	g_string_append_printf(story->text, "in the code of %s", process_text(story->scan->rec, node));
	findings_say_where(story->scan->search, g, story->text);
	g_string_append(story->text, " Look in its log for a slow request or a task that ran then.");
}

static void describe_stop(struct story *story, struct group *g)
{
	g_string_append(story->text, "stopped by a signal, a debugger or the freezer");
	findings_say_where(story->scan->search, g, story->text);
	g_string_append(story->text, " Find what sent SIGSTOP, traced it, or paused its container.");
}

static void describe_cause(struct story *story)
{
	int cause = story->candidate->cause;
	const struct stall *stall = episodes_longest_stall(story->scan, story->candidate);
	struct group g = story_gather(story, cause);
	const struct rd_thread *thread;
	struct charge stalled;

	/* A stall takes the place of a busy loop's usual work, and so may add less than its length. */
	if (stall && (!g.key || g.key == stall->charge.group)) {
		stalled = stall->charge;
		stalled.ns = rd_minus(MIN(stalled.ns, story->candidate->extra_ns), g.ns);
		stalled.calls = g.calls ? 0 : stalled.calls;
		story_add_charge(&g, &stalled);
		g.stall = &stalled;
	}
	thread = lone_thread(story, &g);
	if (thread)
		g_string_append_printf(story->text, "In the thread %s[%u], an", thread->comm, thread->tid);
	else
		g_string_append(story->text, "An");
	g_string_append_printf(story->text, " extra %s ",
			       text_duration(g.ns ?: rd_round(story->candidate->extra_ns)).s);
	findings_choose_object(&g);
	if (!g.ns)
		g_string_append_printf(story->text, "%s.", findings_kind_words(g.kind));
	else if (cause == CAUSE_STOPPED)
		describe_stop(story, &g);
	else if (g.kind == FINDING_COMPUTE)
		describe_compute(story, &g);
	else
		findings_describe(story->scan->search, &g, story->text);
	story_set_finding(story, &g);
	story_drop(&g);
}

static void say_others(struct story *story, unsigned int told)
{
	const char *joint = " With it came an extra ";
	size_t length = story->text->len;

	for (int cause = 0; cause < CAUSE_STOPPED; cause++) {
		struct group g;

		if (!(story->candidate->causes & ~told & 1U << cause))
			continue;
		g = story_gather(story, cause);
		if (g.ns > story->candidate->extra_ns / TOLD_PARTS) {
			g_string_append(story->text, joint);
			story_say_briefly(story, &g);
			if (cause == CAUSE_PROCESS)
				g_string_append(story->text, " (a passing process)");
			joint = ", and ";
		}
		story_drop(&g);
	}
	if (story->text->len > length)
		g_string_append_c(story->text, '.');
}

void episodes_describe(struct scan *scan, const struct candidate *c, struct finding *finding)
{
	g_autoptr(GArray) extras = episodes_find_extras(scan, c);
	struct story story = { scan, c, extras, finding, g_string_new(NULL) };
	unsigned int told = c->cause == CAUSE_PROCESS ? story_tell_process(&story) : 0;

	if (!told)
		describe_cause(&story);
	say_others(&story, told | 1U << c->cause);
	finding->text = g_string_free(story.text, FALSE);
}
