// SPDX-License-Identifier: MIT
/* Applies the rules, and groups and ranks what they find. */
#include "internal.h"

/* No less time is worth a finding, nor less than this part of the run. */
#define LEAST_NS		(5 * MILLISECOND_NS)
#define LEAST_OF_RUN		0.02
/* Even an idle server has to start and stop. */
#define LEAST_OF_IDLE_RUN	0.25
/* A cause that no program needs is told from this share on, and from the next it comes first. */
#define LEAST_SHARE		0.05
#define ALARMING_SHARE		0.2
/* Every program has some of the others. */
#define LEAST_ORDINARY_SHARE	0.1
/* The timer's tick and the opening of files are rarely a user's to change. */
#define LEAST_ROUTINE_SHARE	0.25
/* The process that sets a run's length shares its CPUs with the rest of the run's work. */
#define SHARING_WEIGHT		0.1

static const struct {
	const char *name;
	void (*describe)(struct search *s, struct group *g, GString *text);
	bool ordinary;
} kinds[FINDING_NR_KINDS] = {
	[FINDING_CPU_QUOTA] = { "cpu-quota", findings_describe_quota },
	[FINDING_NEIGHBOUR] = { "neighbour", findings_describe_neighbour },
	[FINDING_OVERSUBSCRIBED] = { "oversubscribed", findings_describe_oversubscribed, true },
	[FINDING_INTERRUPTS] = { "interrupts", findings_describe_interrupts },
	[FINDING_MEMORY] = { "memory", findings_describe_memory },
	[FINDING_FAULTS] = { "faults", findings_describe_faults, true },
	[FINDING_DISK] = { "disk", findings_describe_disk },
	[FINDING_NETWORK] = { "network", findings_describe_network },
	[FINDING_PIPE] = { "pipe", findings_describe_pipe },
	[FINDING_LOCK] = { "lock", findings_describe_lock },
	[FINDING_KERNEL_LOCK] = { "kernel-lock", findings_describe_kernel_lock },
	[FINDING_SLEEP] = { "sleep", findings_describe_sleep },
	[FINDING_SYSCALLS] = { "syscalls", findings_describe_syscalls, true },
	[FINDING_IMBALANCE] = { "imbalance", findings_describe_imbalance },
	[FINDING_COMPUTE] = { "compute", findings_describe_compute, true },
};

/* The first rule that takes a row has it, so no time is in two findings. */
static bool (*const rules[])(struct search *s, struct charge *c) = {
	findings_cpu_rule, findings_memory_rule, findings_io_rule, findings_lock_rule,
	findings_sleep_rule, findings_syscall_rule, findings_compute_rule,
};

const char *finding_kind_name(enum finding_kind kind)
{
	return kinds[kind].name;
}

bool findings_is_ordinary(enum finding_kind kind)
{
	return kinds[kind].ordinary;
}

bool findings_judge(struct search *s, struct thread_facts *thread, const struct rd_row *row,
		    struct charge *c)
{
	const struct rd_cell *cell = row->cell;

	*c = (struct charge){
		.thread = thread, .process = thread->process->node, .cell = cell, .call = cell,
		.ns = row->excl_ns, .calls = row->calls,
		.region = thread->regions ? g_hash_table_lookup(thread->regions, cell) : NULL,
	};
	if (cell->kind == RD_WAIT) {
		c->call = cell->wait->call;
		c->stack = cell->wait->stack;
	} else if (cell->kind == RD_SAMPLE) {
		*c = (struct charge){
			.thread = thread, .process = c->process, .cell = cell->event,
			.stack = cell->stack, .sample_ns = row->excl_ns,
		};
		c->call = c->cell;
	}
	for (size_t i = 0; i < G_N_ELEMENTS(rules); i++) {
		if (rules[i](s, c)) {
			c->place = findings_place(s, c->stack);
			return true;
		}
	}
	return false;
}

/* A wait that no rule took is mostly idle, or another thread's time. The rest counts in shares. */
static void add_unexplained(struct search *s, const struct thread_facts *t, const struct rd_row *row)
{
	const struct rd_wait *wait = row->cell->kind == RD_WAIT ? row->cell->wait : NULL;

	if (wait && (wait->idle || wait->reason == KTAU_WAIT_PIPE ||
		     wait->reason == KTAU_WAIT_NETWORK || wait->reason == KTAU_WAIT_LOCK))
		return;
	if (wait && t->thread->has_waits && wait->reason != KTAU_WAIT_STOPPED &&
	    findings_is_passed(s, t, wait))
		return;
	if (row->cell->kind != RD_SAMPLE && !findings_is_collector(row->cell))
		s->total_ns += row->excl_ns;
	if (wait)
		rd_usage_add_row(&s->unexplained, row);
}

static void charge_thread(struct search *s, struct thread_facts *t)
{
	const struct rd_row *row;
	struct charge c;

	rd_usage_for_each(row, &t->usage) {
		if (findings_judge(s, t, row, &c))
			g_array_append_val(s->charges, c);
		else
			add_unexplained(s, t, row);
	}
	rd_usage_for_each(row, &t->in_mpi)
		s->mpi_ns += row->cell->kind == RD_SAMPLE ? 0 : row->excl_ns;
}

struct search *findings_search(struct rd_recording *rec, const GPtrArray *threads,
			       const struct job *job)
{
	struct search *s = g_new0(struct search, 1);
	struct thread_facts *t;

	s->rec = rec;
	s->job = job && job->ranks->len > 1 ? job : NULL;
	s->charges = g_array_new(FALSE, FALSE, sizeof(struct charge));
	s->places = g_hash_table_new(NULL, NULL);
	findings_load_threads(s, threads);
	findings_find_servers(s);
	findings_find_sleepers(s);
	findings_list_locks(s);

	rd_for_each(t, s->threads)
		charge_thread(s, t);
	findings_drop_idle_locks(s);
	findings_drop_holders_sleeps(s);
	findings_keep_awaited(s);
	findings_weigh_threads(s);
	findings_weigh_stragglers(s);
	findings_charge_openmp(s, threads);
	findings_charge_imbalance(s);
	s->idle_server = findings_idle_server(s);
	rd_for_each(t, s->threads)
		s->total_ns += t->busy_ns;
	s->total_ns += s->mpi_ns;
	return s;
}

void findings_search_free(struct search *s)
{
	findings_free_threads(s);
	openmp_free(s->openmp);
	g_array_unref(s->charges);
	g_hash_table_unref(s->places);
	g_hash_table_unref(s->locks);
	rd_usage_clear(&s->unexplained);
	g_free(s);
}

static void group_free(void *data)
{
	g_ptr_array_unref(((struct group *)data)->charges);
	g_free(data);
}

static double weight_of(const struct search *s, const struct charge *c)
{
	const struct thread_facts *other;

	if (c->openmp)
		return c->kind == FINDING_IMBALANCE ? c->openmp->nr_held : 1;
	/* While a job is held up, all of its ranks are. */
	if (c->kind == FINDING_IMBALANCE)
		return s->job->ranks->len;
	if (c->delay)
		return MAX(c->delay_weight, 1);
	if (c->kind != FINDING_OVERSUBSCRIBED || c->thread->process != s->longest)
		return c->thread->weight;
	other = findings_thread_of(s, c->thread, c->cell);
	return other && other->process == s->longest ? 1 : SHARING_WEIGHT;
}

static const void *key_of(const struct search *s, const struct charge *c)
{
	if (c->routine)
		return &kinds[c->kind];
	return c->kind == FINDING_COMPUTE && c->thread->process == s->longest ? s->longest : c->group;
}

static void add_charge(const struct search *s, struct group *g, struct charge *c)
{
	double weight = weight_of(s, c);

	g_ptr_array_add(g->charges, c);
	g->routine = c->routine;
	g->openmp = c->openmp;
	g->ns += c->ns;
	g->calls += c->calls;
	g->weighted_ns += c->ns * weight;
	g->score += c->stall_score + c->ns * weight;
	if (c->stall_score > (g->stall ? g->stall->stall_score : 0))
		g->stall = c;
}

static int by_score(const void *left, const void *right)
{
	const struct group *a = *(struct group **)left, *b = *(struct group **)right;

	return (a->score < b->score) - (a->score > b->score) ?: (int)a->kind - (int)b->kind;
}

/* Returns the groups, the highest score first. */
static GPtrArray *group_charges(struct search *s)
{
	g_autoptr(GPtrArray) of_kind = g_ptr_array_new_with_free_func((GDestroyNotify)g_hash_table_unref);
	GPtrArray *groups = g_ptr_array_new_with_free_func(group_free);
	struct charge *c;

	for (int kind = 0; kind < FINDING_NR_KINDS; kind++)
		g_ptr_array_add(of_kind, g_hash_table_new(rd_hash_pointer, NULL));
	for_each_charge(c, s) {
		const void *key = key_of(s, c);
		struct group *g = g_hash_table_lookup(of_kind->pdata[c->kind], key);

		if (c->if_awaited && !c->ns)
			continue;
		if (!g) {
			g = g_new(struct group, 1);
			*g = (struct group){ .kind = c->kind, .key = key, .charges = g_ptr_array_new() };
			g_hash_table_insert(of_kind->pdata[c->kind], (void *)key, g);
			g_ptr_array_add(groups, g);
		}
		add_charge(s, g, c);
	}
	g_ptr_array_sort(groups, by_score);
	return groups;
}

/* An imbalance is measured against the job, without the time that its ranks took to start. */
static uint64_t length_ns(const struct search *s)
{
	return s->job && s->job->span_ns ? s->job->span_ns : s->span_ns;
}

static double share_of(const struct search *s, const struct group *g, double all_ns)
{
	if (g->kind == FINDING_IMBALANCE)
		return (double)g->ns / MAX(length_ns(s), 1);
	return g->weighted_ns / MAX(all_ns, 1);
}

static bool is_notable(const struct search *s, const struct group *g, double all_ns)
{
	double least = g->routine ? LEAST_ROUTINE_SHARE :
		       kinds[g->kind].ordinary ? LEAST_ORDINARY_SHARE : LEAST_SHARE;

	if (g->stall)
		return g->ns && g->score >= LEAST_SHARE * all_ns;
	if (g->ns < LEAST_NS ||
	    g->weighted_ns < (s->idle_server ? LEAST_OF_IDLE_RUN : LEAST_OF_RUN) * s->span_ns)
		return false;
	return share_of(s, g, all_ns) >= least;
}

/* Returns those of @groups that become findings, in order. */
static GPtrArray *choose(const struct search *s, const GPtrArray *groups)
{
	GPtrArray *chosen = g_ptr_array_new();
	struct group *g, *compute = NULL;
	double all_ns = s->total_ns;
	bool alarming = false;

	rd_for_each(g, groups)
		all_ns += MIN(g->weighted_ns - g->ns, 0);
	rd_for_each(g, groups) {
		alarming |= !kinds[g->kind].ordinary && is_notable(s, g, all_ns) &&
			    share_of(s, g, all_ns) >= ALARMING_SHARE;
	}
	rd_for_each(g, groups) {
		const struct group *before = chosen->len ? chosen->pdata[chosen->len - 1] : NULL;

		/* Its own code comes first only in a healthy program, and never out of order. */
		if (g->kind == FINDING_COMPUTE) {
			compute = compute ?: g;
			if (before ? g->ns > before->ns : alarming)
				continue;
		}
		if (is_notable(s, g, all_ns) && chosen->len < FINDINGS_MAX)
			g_ptr_array_add(chosen, g);
	}
	if (!chosen->len && compute)
		g_ptr_array_add(chosen, compute);
	return chosen;
}

void findings_choose_object(struct group *g)
{
	const struct charge *top = group_top(g, object, &g->object_ns);

	g->object = top && (g->object_ns >= g->ns / 10 || g->stall) ? top->object : NULL;
	g->placed = findings_top(g, offsetof(struct charge, place),
				 g->object_ns >= g->ns / 2 || g->stall ? g->object : NULL, NULL);
}

void findings_describe(struct search *s, struct group *g, GString *text)
{
	(g->openmp ? findings_describe_openmp : kinds[g->kind].describe)(s, g, text);
}

static struct finding *describe(struct search *s, struct group *g, bool last)
{
	uint64_t whole_ns = g->kind == FINDING_IMBALANCE ? length_ns(s) : s->total_ns;
	double percent = 100.0 * MIN(g->ns, whole_ns) / MAX(whole_ns, 1);
	struct finding *finding = g_new0(struct finding, 1);
	GString *text = g_string_new(NULL);

	findings_choose_object(g);
	g_string_printf(text, "%s (%.*f%%) ", text_duration(g->ns).s, percent < 1, percent);
	findings_describe(s, g, text);
	if (last)
		findings_say_the_rest(s, text);

	finding->kind = g->kind;
	finding->ns = g->ns;
	finding->object = g->object;
	finding->where = g->placed ? rd_own_frame(g->placed->stack) : NULL;
	finding->text = g_string_free(text, FALSE);
	return finding;
}

static void finding_free(void *data)
{
	g_free(((struct finding *)data)->text);
	g_free(data);
}

GPtrArray *findings_new(void)
{
	return g_ptr_array_new_with_free_func(finding_free);
}

GPtrArray *findings_find(struct rd_recording *rec, const GPtrArray *threads, const struct job *job)
{
	struct search *s = findings_search(rec, threads, job);
	GPtrArray *findings = findings_new();
	GPtrArray *groups, *chosen;
	struct group *g;

	findings_charge_stalls(s);
	groups = group_charges(s);
	chosen = choose(s, groups);
	rd_for_each(g, chosen)
		g_ptr_array_add(findings, describe(s, g, findings->len + 1 == chosen->len));
	g_ptr_array_unref(chosen);
	g_ptr_array_unref(groups);
	findings_search_free(s);
	return findings;
}
