// SPDX-License-Identifier: MIT
/* The findings of a comparison: the kinds whose time changed most, and where. */
#include <math.h>

#include "analysis/stretch.h"
#include "internal.h"

/*
 * A change is told from this part of the greatest on, and from this part of the longer run. Of a
 * service that is mostly idle, only the rest of its time counts for that.
 */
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

const char *findings_kind_words(enum finding_kind kind)
{
	return words[kind].what;
}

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
static const struct charge *most_changed(struct search *const *runs, const double *scale,
					 enum finding_kind kind, int side,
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
			pair->ns[i] += scale[i] * (c->ns + (name_of == function_of ? c->sample_ns : 0));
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

static void describe(struct search *const *runs, const struct findings_basis *basis, struct finding *f)
{
	uint64_t before_ns = rd_round(basis->scale[0] * f->before_ns);
	uint64_t after_ns = rd_round(basis->scale[1] * f->after_ns);
	int side = after_ns > before_ns;
	const struct charge *named = most_changed(runs, basis->scale, f->kind, side, object_of);
	const struct charge *placed = most_changed(runs, basis->scale, f->kind, side, function_of);
	const char *per = basis->by_rate ? "/s" : "";
	GString *text = g_string_new(NULL);

	f->object = named ? object_of(runs[side], named) : NULL;
	f->where = placed ? rd_own_frame(placed->stack) : NULL;
	g_string_printf(text, "%s%s %s %s: %s%s before, and %s%s after.", text_duration(f->ns).s, per,
			side ? "more" : "less", words[f->kind].what, text_duration(before_ns).s, per,
			text_duration(after_ns).s, per);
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
		if (!thread->absent && (!thread->watch || !thread->has_waits))
			return false;
	}
	return true;
}

static struct search *search_all(struct rd_recording *rec, struct job **job)
{
	g_autoptr(GPtrArray) threads = stretch_threads(rec);

	*job = job_analyse(rec);
	return findings_search(rec, threads, *job);
}

static double length_of(const struct search *s, const struct findings_basis *basis, int side)
{
	return basis->scale[side] * (basis->by_rate ? MIN(s->total_ns, s->span_ns) : s->span_ns);
}

static GPtrArray *compare(struct rd_recording *const recs[2], const struct findings_basis *basis)
{
	struct job *jobs[2];
	struct search *runs[] = { search_all(recs[0], &jobs[0]), search_all(recs[1], &jobs[1]) };
	double least_ns = LEAST_OF_RUN * MAX(length_of(runs[0], basis, 0), length_of(runs[1], basis, 1));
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
		f->ns = rd_round(fabs(basis->scale[1] * f->after_ns - basis->scale[0] * f->before_ns));
		f->noise = basis->noise[kind];
		if (f->ns <= f->noise)
			f->ns = 0;
		least_ns = MAX(least_ns, LEAST_OF_GREATEST * f->ns);
		g_ptr_array_add(findings, f);
	}
	g_ptr_array_sort(findings, by_change);
	rd_for_each(f, findings) {
		if (f->ns && f->ns >= least_ns && count < FINDINGS_MAX) {
			describe(runs, basis, f);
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

GPtrArray *findings_compare(struct rd_recording *const recs[2], const struct findings_basis *basis)
{
	return has_reasons(recs[0]) && has_reasons(recs[1]) ? compare(recs, basis) : findings_new();
}

enum finding_kind finding_family(enum finding_kind kind)
{
	return kind == FINDING_OVERSUBSCRIBED ? FINDING_NEIGHBOUR : kind;
}

static enum finding_kind family_of_wait(const struct rd_wait *wait)
{
	static const struct {
		enum ktau_wait_reason reason;
		enum finding_kind kind;
	} families[] = {
		{ KTAU_WAIT_DISK, FINDING_DISK }, { KTAU_WAIT_NETWORK, FINDING_NETWORK },
		{ KTAU_WAIT_PIPE, FINDING_PIPE }, { KTAU_WAIT_LOCK, FINDING_LOCK },
		{ KTAU_WAIT_KERNEL_LOCK, FINDING_KERNEL_LOCK }, { KTAU_WAIT_MEMORY, FINDING_MEMORY },
		{ KTAU_WAIT_SLEEP, FINDING_SLEEP },
	};

	for (size_t i = 0; i < G_N_ELEMENTS(families); i++) {
		if (wait->reason == families[i].reason && (!wait->idle || wait->reason == KTAU_WAIT_SLEEP))
			return families[i].kind;
	}
	return FINDING_NR_KINDS;
}

enum finding_kind finding_family_of(const struct rd_cell *cell)
{
	if (cell->kind == RD_WAIT)
		return family_of_wait(cell->wait);
	if (!(RD_KIND(cell->kind) & RD_EVENTS) || rd_is_builtin(cell, KTAU_EV_BLOCKED))
		return FINDING_NR_KINDS;
	if (rd_is_queued(cell))
		return rd_is_builtin(cell, RD_EXTRA(THROTTLED)) ? FINDING_CPU_QUOTA : FINDING_NEIGHBOUR;
	if (!rd_is_own_work(cell))
		return FINDING_INTERRUPTS;
	if (rd_is_builtin(cell, KTAU_EV_FAULT))
		return FINDING_FAULTS;
	if (rd_is_builtin(cell, RD_EXTRA(RECLAIM)))
		return FINDING_MEMORY;
	return rd_is_builtin(cell, KTAU_EV_USER) ? FINDING_COMPUTE : FINDING_SYSCALLS;
}
