// SPDX-License-Identifier: MIT
/* An episode in which a process came, worked and went, with what its fork cost the parent. */
#include <stdlib.h>

#include "story.h"

/* A fork is the finding if it held up an event loop for this long. */
#define LEAST_FORK_NS	MILLISECOND_NS
#define TOLD_KINDS	3

/* Whether it is the doing of a passing process, and not a wait of one for a CPU. */
static bool is_work(const struct extra *e)
{
	return e->source->cause == CAUSE_PROCESS && e->charge.kind != FINDING_OVERSUBSCRIBED &&
	       !cause_is_external(e->charge.kind);
}

static bool is_new(const struct story *story, const struct process_node *node)
{
	return node->start_ns >= story->scan->intervals[story->candidate->first].start_ns;
}

/* None of a new process's time is usual, whatever others like it did before. */
static uint64_t own_ns(const struct story *story, const struct extra *e)
{
	const struct process_node *node = e->charge.process;

	return !node->summed && is_new(story, node) ? e->whole_ns : e->charge.ns;
}

/* Returns a charge of the passing process that did most, if that was much of what they all did. */
static const struct charge *find_process(const struct story *story)
{
	struct group work = story_group(0), most = story_gather(story, CAUSE_PROCESS);
	const struct charge *top;
	struct extra *e;
	uint64_t ns;

	for_each_extra(e, story) {
		if (is_work(e))
			story_add_charge(&work, &e->charge);
	}
	top = group_top(&work, process, &ns);
	story_drop(&work);
	story_drop(&most);
	if (!top)
		return NULL;
	for_each_extra(e, story) {
		if (e->charge.process == top->process && is_work(e))
			ns += own_ns(story, e) - e->charge.ns;
	}
	if (ns <= MAX(work.ns / 3, most.ns / 10))
		return NULL;
	/* Ended processes that were summed may be one that worked, or many that were held up. */
	return top->process->summed && !findings_is_ordinary(most.kind) ? NULL : top;
}

static int by_time(const void *left, const void *right)
{
	const struct group *a = left, *b = right;

	return rd_descending(a->ns, b->ns) ?: (int)a->kind - (int)b->kind;
}

/* Append the main things that it did. The first of them becomes the finding. */
static void say_work(const struct story *story, const struct process_node *node)
{
	struct group groups[FINDING_NR_KINDS];
	unsigned int count = 1;
	struct extra *e;

	for (int kind = 0; kind < FINDING_NR_KINDS; kind++)
		groups[kind] = story_group(kind);
	for_each_extra(e, story) {
		if (e->charge.process != node || !is_work(e))
			continue;
		e->charge.ns = own_ns(story, e);
		story_add(story, e, &groups[e->charge.kind]);
	}
	qsort(groups, FINDING_NR_KINDS, sizeof(*groups), by_time);
	while (count < TOLD_KINDS && groups[count].ns > groups[0].ns / TOLD_PARTS)
		count++;
	for (unsigned int i = 0; i < count; i++) {
		g_string_append(story->text, !i ? "spent " : i + 1 < count ? ", " : " and ");
		story_say_briefly(story, &groups[i]);
	}
	g_string_append_c(story->text, '.');
	if (findings_is_ordinary(groups[0].kind))
		groups[0].object = rd_intern(story->scan->rec, node->description);
	story_set_finding(story, &groups[0]);
	for (int kind = 0; kind < FINDING_NR_KINDS; kind++)
		story_drop(&groups[kind]);
}

/* Ended processes that were summed no longer have a parent. */
static bool may_be_parent(const struct charge *c, const struct process_node *node)
{
	return node->summed ? c->thread->process->serves : c->process == node->parent;
}

static bool is_copy(const struct charge *fork, const struct process_node *node)
{
	return fork && fork->process->process->program == node->process->program;
}

/* Returns whether the fork held up an event loop, and so has become the finding. */
static bool say_fork(const struct story *story, struct group *forks)
{
	const struct charge *top = group_top(forks, thread, NULL);

	if (!top || !top->thread->serves || forks->ns < LEAST_FORK_NS * MAX(forks->calls, 1))
		return false;
	findings_choose_object(forks);
	g_string_append_printf(story->text, " The fork held up the event loop for %s",
			       text_duration(forks->ns / MAX(forks->calls, 1)).s);
	if (forks->placed)
		g_string_append_printf(story->text, ", in %s", forks->placed->place);
	g_string_append_c(story->text, '.');
	story_set_finding(story, forks);
	return true;
}

unsigned int story_tell_process(const struct story *story)
{
	const struct charge *fork, *top = find_process(story);
	struct rd_recording *rec = story->scan->rec;
	unsigned int told = 1U << CAUSE_PROCESS;
	struct group forks, faults;
	struct extra *e;
	bool stalled;

	if (!top)
		return 0;
	forks = story_group(FINDING_SYSCALLS);
	faults = story_group(FINDING_FAULTS);
	for_each_extra(e, story) {
		if (!may_be_parent(&e->charge, top->process))
			continue;
		if (e->charge.kind == FINDING_SYSCALLS && findings_is_fork(e->charge.object))
			story_add(story, e, &forks);
		else if (e->charge.kind == FINDING_FAULTS)
			story_add_charge(&faults, &e->charge);
	}
	fork = group_top(&forks, process, NULL);
	if (fork)
		g_string_append_printf(story->text, "%s forked ", process_text(rec, fork->process));
	if (top->process->summed)
		g_string_append_printf(story->text, "%s process of %s", fork ? "a" : "A",
				       top->process->process->program);
	else
		g_string_append(story->text, process_text(rec, top->process));
	g_string_append(story->text, fork ? ", which " : is_new(story, top->process) ? " started, and " : " ");
	say_work(story, top->process);

	stalled = say_fork(story, &forks);
	told |= stalled ? 1U << FINDING_SYSCALLS : 0;
	if (is_copy(fork, top->process) && faults.ns >= LEAST_FORK_NS) {
		g_string_append_printf(story->text, " Copy-on-write cost the parent %s in page faults.",
				       text_duration(faults.ns).s);
		told |= 1U << FINDING_FAULTS;
	}
	g_string_append(story->text, stalled ?
			" A fork takes longer the more memory a process has: fork less often, or at a quiet time." :
			" If it is in the way, run it at a quiet time, or on another CPU.");
	story_drop(&forks);
	story_drop(&faults);
	return told;
}
