// SPDX-License-Identifier: MIT
/*
 * Threads of OpenMP that wait for the slowest, or for a lock. The figures are those of
 * analysis/openmp.h, which needs no kernel data.
 */
#include "analysis/cause.h"
#include "internal.h"

/* The wait itself is for the rules below. Whatever else befell the thread meanwhile is for the others. */
void findings_add_openmp_wait(struct thread_facts *t, const struct rd_node *node)
{
	struct rd_usage flat = {}, spun = {};
	const struct rd_row *row;

	rd_usage_for_each(row, &node->self) {
		if (!rd_is_spinning(row->cell))
			continue;
		rd_usage_add_row(&spun, &(struct rd_row){ row->cell->event, 1, 0, 0 });
		t->cpu_ns += rd_is_own_work(row->cell->event) ? row->excl_ns : 0;
	}
	if (node->parent)
		findings_flatten(&flat, &node->self);
	rd_usage_for_each(row, &flat) {
		if (row->cell->kind != RD_WAIT && !rd_usage_get(&spun, row->cell)->calls)
			rd_usage_add_row(&t->usage, row);
	}
	rd_usage_clear(&flat);
	rd_usage_clear(&spun);
}

static const char *slowest_name(struct search *s, const struct openmp_imbalance *team)
{
	int rank = team->primary->process->rank;
	g_autofree char *name = rank >= 0 ? g_strdup_printf("thread %u of rank %d", team->number, rank) :
					    g_strdup_printf("thread %u", team->number);

	return team->varies ? NULL : rd_intern(s->rec, name);
}

static void charge_wait(struct search *s, const struct openmp_wait *wait)
{
	/* The time is that of several threads, which need not have kernel data. */
	static struct thread_facts team = { .weight = 1 };
	struct charge c = {
		.group = wait, .openmp = wait, .thread = &team, .cell = s->rec->builtin[KTAU_EV_USER],
		.stack = wait->construct->frame, .place = wait->construct->place, .calls = wait->calls,
	};

	if (omp_is(wait->construct->kind, OMP_LOCK_WAITS)) {
		c.kind = FINDING_LOCK;
		c.object = wait->name;
		c.ns = wait->pure_ns;
	} else if (wait->gain_ns) {
		c.kind = FINDING_IMBALANCE;
		c.object = slowest_name(s, &wait->worst);
		c.ns = wait->gain_ns;
		s->openmp_lead_ns += wait->rank_lead_ns;
	} else {
		s->openmp_ns += wait->pure_ns;
	}
	s->total_ns += wait->pure_ns;
	if (c.ns)
		g_array_append_val(s->charges, c);
}

void findings_charge_openmp(struct search *s, const GPtrArray *threads)
{
	const struct openmp_wait *wait;

	s->openmp = openmp_analyse(s->rec, threads);
	if (!s->openmp)
		return;
	if (!s->threads->len) {
		s->span_ns = MAX(s->openmp->span_ns, 1);
		s->total_ns = s->openmp->work_ns;
	}
	rd_for_each(wait, s->openmp->waits)
		charge_wait(s, wait);
}

static void describe_lock(const struct openmp_wait *wait, GString *text)
{
	enum omp_kind kind = wait->construct->kind;

	g_string_append_printf(text, "waiting for the OpenMP %s in %s, %s times.",
			       kind == OMP_CRITICAL_WAIT ? "critical section" :
			       kind == OMP_ORDERED_WAIT ? "ordered section" :
			       kind == OMP_ATOMIC_WAIT ? "atomic update" : "lock",
			       wait->construct->place, text_count(wait->calls).s);
	g_string_append(text, kind == OMP_ORDERED_WAIT ?
			" Do less within it, or use a schedule with smaller chunks." :
			" Hold it less often or for less time, as with a reduction, or split it.");
}

static const char *construct_words(enum omp_kind barrier)
{
	switch (barrier) {
	case OMP_PARALLEL_BARRIER:
		return "parallel region";
	case OMP_FOR_BARRIER:
		return "loop";
	case OMP_SECTIONS_BARRIER:
		return "sections";
	case OMP_SINGLE_BARRIER:
		return "single construct";
	default:
		return "work before the barrier";
	}
}

static void say_kernel_work(const struct rd_cell *blamed, GString *text)
{
	const struct rd_wait *wait = blamed->wait;

	if (wait && wait->reason == KTAU_WAIT_SLEEP)
		g_string_append(text, "sleeps");
	else if (wait)
		g_string_append_printf(text, "waits (%s%s%s)", blamed->name, wait->object ? ": " : "",
				       wait->object ?: "");
	else if (rd_is_builtin(blamed, KTAU_EV_FAULT))
		g_string_append(text, "page faults");
	else
		g_string_append_printf(text, "%s%s", findings_call_name(blamed),
				       blamed->kind == RD_SYSCALL ? "()" : "");
}

static void say_cause(const struct openmp_imbalance *team, GString *text)
{
	g_autofree char *phrase = team->cause == OPENMP_STOLEN ? culprit_phrase(team->blamed) : NULL;

	switch (team->cause) {
	case OPENMP_MORE_WORK:
		g_string_append_printf(text, "had more work: %.2g times the mean of %u threads",
				       team->ratio, team->size);
		break;
	case OPENMP_MPI_CALLS:
		g_string_append(text, "was in MPI calls meanwhile");
		break;
	case OPENMP_KERNEL_WORK:
		g_string_append_printf(text, "lost %s to the kernel, above all in ",
				       text_duration(team->blamed_ns).s);
		say_kernel_work(team->blamed, text);
		break;
	case OPENMP_STOLEN:
		g_string_append_printf(text, "lost %s to the kernel, mostly %s %s",
				       text_duration(team->blamed_ns).s, team->blamed->event->name, phrase);
		break;
	}
}

static const char *remedy(const struct openmp_wait *wait)
{
	const struct openmp_imbalance *team = &wait->worst;

	if (team->cause == OPENMP_STOLEN)
		return "keep the two on different CPUs, as with OMP_PLACES and taskset.";
	if (team->cause != OPENMP_MORE_WORK || wait->construct->kind == OMP_SINGLE_BARRIER)
		return "share that time out, or give the other threads work meanwhile.";
	if (wait->construct->kind == OMP_SECTIONS_BARRIER)
		return "split the longest section.";
	return "share the work out more evenly, as with schedule(dynamic) or smaller chunks.";
}

static void describe_imbalance(const struct group *g, const struct openmp_wait *wait, GString *text)
{
	const struct openmp_imbalance *team = &wait->worst;
	uint64_t lesser_ns = MIN(team->work_gain_ns, team->stolen_gain_ns);

	g_string_append_printf(text, "of the run lost to imbalance in the OpenMP %s in %s.",
			       construct_words(wait->construct->kind), wait->construct->place);
	if (team->varies) {
		g_string_append_printf(text, " Now one and now another of %u threads had more work",
				       team->size);
	} else {
		g_string_append_printf(text, " The others waited for %s", g->object);
		if (team->slowest)
			g_string_append_printf(text, " [%u]", team->slowest->tid);
		g_string_append(text, ", which ");
		say_cause(team, text);
	}
	g_string_append_c(text, '.');
	if (lesser_ns)
		g_string_append_printf(text, " Of the loss, %s is from %s.", text_duration(lesser_ns).s,
				       team->cause == OPENMP_STOLEN ? "unequal work" :
								      "time in which others had a thread's CPU");
	g_string_append_printf(text, " To gain that, %s", remedy(wait));
}

void findings_describe_openmp(struct search *s, struct group *g, GString *text)
{
	if (g->kind == FINDING_LOCK)
		describe_lock(g->openmp, text);
	else
		describe_imbalance(g, g->openmp, text);
}
