// SPDX-License-Identifier: MIT
/* The findings of a comparison: the kinds whose time changed most, and where. */
#include "internal.h"

/* A change is told from this part of the greatest on, and from this part of the longer run. */
#define LEAST_OF_GREATEST	0.1
#define LEAST_OF_RUN		0.02

static const struct {
	const char *what, *preposition;
} words[FINDING_NR_KINDS] = {
	[FINDING_CPU_QUOTA] = { "throttled by a CPU quota", "by that of" },
	[FINDING_NEIGHBOUR] = { "waiting for a CPU that others had", "behind" },
	[FINDING_OVERSUBSCRIBED] = { "waiting for a CPU that its own threads had", "behind" },
	[FINDING_INTERRUPTS] = { "lost to interrupts", "from" },
	[FINDING_MEMORY] = { "lost to a shortage of memory", "for" },
	[FINDING_FAULTS] = { "in page faults" },
	[FINDING_DISK] = { "waiting for the disk", "on" },
	[FINDING_NETWORK] = { "waiting for the network", "for the peer" },
	[FINDING_PIPE] = { "waiting for pipes", "at" },
	[FINDING_LOCK] = { "waiting for locks", "for" },
	[FINDING_KERNEL_LOCK] = { "waiting for locks in the kernel", "at" },
	[FINDING_SLEEP] = { "in sleeps" },
	[FINDING_SYSCALLS] = { "on the CPU in system calls", "in" },
	[FINDING_IMBALANCE] = { "waiting for the slowest rank or thread", "for" },
	[FINDING_COMPUTE] = { "in the program's own code", "in" },
};

/* The time of one object or function in both runs, and its longest charge in each. */
struct pair {
	double ns[2];
	const struct charge *charge[2];
};

/* In a run of several processes, the code of each is told apart. */
static const char *object_of(struct search *s, const struct charge *c)
{
	if (c->kind == FINDING_COMPUTE && s->processes->nodes->len > 1 && !s->job)
		return rd_intern(s->rec, c->process->description);
	return c->object;
}

/* Lines move when a program is changed, so places are matched by their functions. */
static const char *function_of(struct search *s, const struct charge *c)
{
	return c->stack ? rd_own_frame(c->stack)->function : NULL;
}

/*
 * Of the charges of @kind in run @side, one whose name has most time beyond that in the other run.
 * The names of functions count their samples too.
 */
static const struct charge *most_changed(struct search *const *runs, enum finding_kind kind, int side,
					 const char *(*name_of)(struct search *s, const struct charge *c))
{
	g_autoptr(GHashTable) index = g_hash_table_new(rd_hash_pointer, NULL);
	g_autoptr(GPtrArray) pairs = g_ptr_array_new_with_free_func(g_free);
	const struct charge *c, *best = NULL;
	struct pair *pair;
	double most_ns = 0;

	for (int i = 0; i < 2; i++) {
		for_each_charge(c, runs[i]) {
			const char *name = c->kind == kind ? name_of(runs[i], c) : NULL;

			if (!name)
				continue;
			name = rd_intern(runs[0]->rec, name);
			pair = g_hash_table_lookup(index, name);
			if (!pair) {
				pair = g_new0(struct pair, 1);
				g_hash_table_insert(index, (void *)name, pair);
				g_ptr_array_add(pairs, pair);
			}
			pair->ns[i] += c->ns + (name_of == function_of ? c->sample_ns : 0);
			if (!pair->charge[i] ||
			    c->ns + c->sample_ns > pair->charge[i]->ns + pair->charge[i]->sample_ns)
				pair->charge[i] = c;
		}
	}
	rd_for_each(pair, pairs) {
		if (pair->ns[side] - pair->ns[!side] > most_ns) {
			most_ns = pair->ns[side] - pair->ns[!side];
			best = pair->charge[side];
		}
	}
	return best;
}

static void describe(struct search *const *runs, struct finding *f)
{
	int side = f->after_ns > f->before_ns;
	const struct charge *named = most_changed(runs, f->kind, side, object_of);
	const struct charge *placed = most_changed(runs, f->kind, side, function_of);
	GString *text = g_string_new(NULL);

	f->object = named ? object_of(runs[side], named) : NULL;
	f->where = placed ? rd_own_frame(placed->stack) : NULL;
	g_string_printf(text, "%s %s %s: %s before, and %s after.", text_duration(f->ns).s,
			side ? "more" : "less", words[f->kind].what, text_duration(f->before_ns).s,
			text_duration(f->after_ns).s);
	if (named || placed)
		g_string_append(text, " It changed most");
	if (named)
		g_string_append_printf(text, " %s %s%s", words[f->kind].preposition, f->object,
				       placed ? "," : ".");
	if (placed)
		g_string_append_printf(text, " in %s.", placed->place);
	f->text = g_string_free(text, FALSE);
}

static int by_change(const void *a, const void *b)
{
	return rd_descending((*(struct finding **)a)->ns, (*(struct finding **)b)->ns);
}

/* A run that does not say why its threads waited would seem not to have waited. */
static bool has_reasons(const struct rd_recording *rec)
{
	const struct rd_thread *thread;

	rd_for_each(thread, rec->threads) {
		if (!thread->watch || !thread->has_waits)
			return false;
	}
	return true;
}

static struct search *search_all(struct rd_recording *rec, struct job **job)
{
	*job = job_analyse(rec);
	return findings_search(rec, rec->threads, *job);
}

static GPtrArray *compare(struct rd_recording *before, struct rd_recording *after)
{
	struct job *jobs[2];
	struct search *runs[] = { search_all(before, &jobs[0]), search_all(after, &jobs[1]) };
	double least_ns = LEAST_OF_RUN * MAX(runs[0]->span_ns, runs[1]->span_ns);
	GPtrArray *findings = findings_new();
	const struct charge *c;
	unsigned int count = 0;
	struct finding *f;

	for (int kind = 0; kind < FINDING_NR_KINDS; kind++) {
		f = g_new0(struct finding, 1);
		f->kind = kind;
		for_each_charge(c, runs[0])
			f->before_ns += c->kind == f->kind ? c->ns : 0;
		for_each_charge(c, runs[1])
			f->after_ns += c->kind == f->kind ? c->ns : 0;
		f->ns = MAX(f->before_ns, f->after_ns) - MIN(f->before_ns, f->after_ns);
		least_ns = MAX(least_ns, LEAST_OF_GREATEST * f->ns);
		g_ptr_array_add(findings, f);
	}
	g_ptr_array_sort(findings, by_change);
	rd_for_each(f, findings) {
		if (f->ns >= least_ns && count < FINDINGS_MAX) {
			describe(runs, f);
			count++;
		}
	}
	g_ptr_array_set_size(findings, count);
	for (int i = 0; i < 2; i++) {
		findings_search_free(runs[i]);
		job_free(jobs[i]);
	}
	return findings;
}

GPtrArray *findings_compare(struct rd_recording *before, struct rd_recording *after)
{
	return has_reasons(before) && has_reasons(after) ? compare(before, after) : findings_new();
}
