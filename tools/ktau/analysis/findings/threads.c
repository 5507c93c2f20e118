// SPDX-License-Identifier: MIT
/* Loads what the rules need to know of each thread, and tells who a culprit is. */
#include <string.h>

#include "internal.h"

/* A measured thread. Its @facts are NULL unless it was chosen. */
struct tid {
	const char *host;
	uint64_t tid;
	struct thread_facts *facts;
};

RD_DEFINE_KEY(tid, offsetof(struct tid, facts));

static struct tid *find_tid(const struct search *s, const struct rd_thread *near, uint32_t tid)
{
	return g_hash_table_lookup(s->tids, &(struct tid){ near->process->source->host, tid, NULL });
}

static void list_tids(struct search *s)
{
	const struct rd_thread *thread;

	rd_for_each(thread, s->rec->threads) {
		struct tid *tid = g_new(struct tid, 1);

		*tid = (struct tid){ thread->process->source->host, thread->tid, NULL };
		g_hash_table_add(s->tids, tid);
		g_hash_table_add(s->names, (void *)thread->comm);
		for (size_t i = 0; thread->summed && thread->summed->names[i]; i++)
			g_hash_table_add(s->summed_names, (void *)thread->summed->names[i]);
	}
}

struct thread_facts *findings_thread_of(const struct search *s, const struct thread_facts *thread,
					const struct rd_cell *culprit)
{
	const struct tid *tid = culprit->culprit == KTAU_CULPRIT_TASK && culprit->id ?
				find_tid(s, thread->thread, culprit->id) : NULL;

	return tid ? tid->facts : NULL;
}

/* Threads that were summed have lost their ids. */
static bool is_summed(const struct search *s, const struct thread_facts *thread,
		      const struct rd_cell *culprit)
{
	return culprit->culprit == KTAU_CULPRIT_TASK && g_hash_table_contains(s->summed_names, culprit->name) &&
	       !(culprit->id && find_tid(s, thread->thread, culprit->id));
}

/* A thread with many culprits knows the later ones only by name. */
bool findings_is_measured(const struct search *s, const struct thread_facts *thread,
			  const struct rd_cell *culprit)
{
	if (culprit->culprit != KTAU_CULPRIT_TASK)
		return false;
	if (is_summed(s, thread, culprit))
		return true;
	if (!culprit->id)
		return g_hash_table_contains(s->names, culprit->name);
	return find_tid(s, thread->thread, culprit->id);
}

bool findings_is_passed(const struct search *s, const struct thread_facts *thread,
			const struct rd_wait *wait)
{
	const struct thread_facts *waker = findings_thread_of(s, thread, wait->waker);

	if (is_summed(s, thread, wait->waker))
		return true;
	return wait->waker->id ? waker && waker != thread :
				 findings_is_measured(s, thread, wait->waker);
}

bool findings_timed_out(const struct rd_wait *wait)
{
	const struct rd_cell *waker = wait->waker;

	if (waker->culprit == KTAU_CULPRIT_SOFTIRQ)
		return is_one_of(waker->name, "TIMER", "HRTIMER");
	/* The timer is a vector on x86, and has a line on other machines. */
	return waker->culprit == KTAU_CULPRIT_VECTOR ||
	       (waker->culprit == KTAU_CULPRIT_IRQ && strstr(waker->name, "timer"));
}

static bool enters_kernel(const struct rd_cell *cell)
{
	return cell->kind == RD_SYSCALL || rd_is_builtin(cell, KTAU_EV_FAULT) ||
	       rd_is_builtin(cell, KTAU_EV_IRQ);
}

/* Whether the row is a part of its event. The culprits of blocked only repeat its waits. */
static bool is_part(const struct rd_cell *cell)
{
	return cell->kind == RD_WAIT ||
	       (cell->kind == RD_CULPRIT && !rd_is_builtin(cell->event, KTAU_EV_BLOCKED));
}

void findings_flatten(struct rd_usage *to, const struct rd_usage *from)
{
	double entry_ns = 0, entries = 0;
	struct rd_usage parts = {};
	const struct rd_row *row;

	rd_usage_for_each(row, from) {
		if (is_part(row->cell))
			rd_usage_add_ns(&parts, row->cell->event, row->excl_ns);
		if (is_part(row->cell) || row->cell->kind == RD_SAMPLE)
			rd_usage_add_row(to, row);
		entry_ns += rd_is_builtin(row->cell, RD_ENTRY) ? row->excl_ns : 0;
		entries += enters_kernel(row->cell) ? row->calls : 0;
	}
	rd_usage_for_each(row, from) {
		struct rd_row rest = { row->cell, row->calls, 0, row->excl_ns };

		if ((row->cell->kind != RD_BUILTIN && row->cell->kind != RD_SYSCALL) ||
		    rd_is_builtin(row->cell, RD_ENTRY))
			continue;
		rest.excl_ns = rd_minus(rest.excl_ns, rd_usage_get(&parts, row->cell)->excl_ns);
		if (enters_kernel(row->cell))
			rest.excl_ns += rd_round(entry_ns * row->calls / MAX(entries, 1));
		else if (!rest.excl_ns)
			continue;
		rd_usage_add_row(to, &rest);
	}
	rd_usage_clear(&parts);
}

/* The time of a selected function counts for the system call, fault or interrupt around it. */
static void add_functions(struct rd_usage *to, const struct rd_usage *from)
{
	const struct rd_row *row;

	rd_usage_for_each(row, from) {
		const struct rd_cell *path = row->cell;

		if (!rd_is_function_path(path))
			continue;
		while (rd_is_function_path(path))
			path = path->parent;
		rd_usage_add_ns(to, path && path->event ? path->event : row->cell->event, row->excl_ns);
	}
}

static bool is_mpi(const struct rd_region *region)
{
	return !region->root && !region->own && g_str_has_prefix(region->name, "MPI_") &&
	       !g_str_has_prefix(region->name, "MPI_File_");
}

static void note_regions(struct thread_facts *t, const struct rd_profile *p)
{
	const struct rd_region *region, *best;
	const struct rd_row *row;
	g_autoptr(GHashTable) most = g_hash_table_new(NULL, NULL);

	for (region = p->regions + 1; region < p->regions + p->nr_regions; region++) {
		rd_usage_for_each(row, &region->self) {
			best = g_hash_table_lookup(most, row->cell) ?: p->regions;
			if (is_mpi(region) || rd_is_construct(region, OMP_WAITS) ||
			    row->excl_ns <= rd_usage_get(&best->self, row->cell)->excl_ns)
				continue;
			t->regions = t->regions ?: g_hash_table_new(NULL, NULL);
			g_hash_table_insert(most, (void *)row->cell, (void *)region);
			g_hash_table_insert(t->regions, (void *)row->cell, (void *)region->name);
		}
	}
}

/*
 * What a rank does within an MPI call is to wait for the others, be it by spinning or yielding. It
 * is a cause only that it had no CPU meanwhile.
 */
static void add_mpi_call(struct thread_facts *t, const struct rd_usage *self)
{
	struct rd_usage flat = {};
	const struct rd_row *row;

	findings_flatten(&flat, self);
	rd_usage_for_each(row, &flat)
		rd_usage_add_row(row->cell->kind == RD_CULPRIT ? &t->usage : &t->in_mpi, row);
	rd_usage_clear(&flat);
}

static void add_profile(struct search *s, struct thread_facts *t, const struct rd_profile *p)
{
	for (const struct rd_node *node = p->nodes; node < p->nodes + p->nr_nodes; node++) {
		if (rd_node_waits(p, node)) {
			findings_add_openmp_wait(t, node);
		} else if (!is_mpi(node->region)) {
			findings_flatten(&t->usage, &node->self);
			add_functions(&t->usage, &node->self);
		} else if (findings_is_mpi_wait(node->region->name)) {
			add_mpi_call(t, &node->self);
		}
	}
	note_regions(t, p);
	t->thread = p->thread;
	if (!p->thread->continues)
		g_ptr_array_set_size(t->entries, 0);
	g_ptr_array_add(t->entries, (void *)p->thread);
	t->start_ns = MIN(t->start_ns, rd_time(p->thread->process, p->thread->start_ns));
	t->end_ns = MAX(t->end_ns, rd_time(p->thread->process, p->thread->end_ns));
	s->open_ended |= p->thread->process->source->attached &&
			 !p->thread->process->source->leader_exited;
}

static bool accepts(const struct rd_cell *call)
{
	return call && is_one_of(call->name, "sys_listen", "sys_accept", "sys_accept4");
}

static void sum_thread(struct search *s, struct thread_facts *t)
{
	const struct rd_row *row;

	t->process = &s->process_facts[processes_find(s->processes, t->thread->process)->index];
	if (t->thread->tid == t->thread->process->pid)
		t->process->main = t;
	rd_usage_for_each(row, &t->usage) {
		const struct rd_cell *cell = row->cell;

		if (cell->kind == RD_WAIT) {
			t->passed_ns += findings_is_passed(s, t, cell->wait) ? row->excl_ns : 0;
			t->process->listens |= accepts(cell->wait->call);
		} else if (cell->kind == RD_CULPRIT) {
			t->queued_ns += rd_is_queued(cell->event) ? row->excl_ns : 0;
		} else if (cell->kind != RD_SAMPLE && !rd_is_off_cpu(cell)) {
			t->cpu_ns += row->excl_ns;
			t->process->listens |= accepts(cell);
			t->process->connects |= is_one_of(cell->name, "sys_connect");
		}
	}
}

static void sum_threads(struct search *s)
{
	uint64_t start_ns = UINT64_MAX, end_ns = 0;
	const struct process_node *node;
	struct thread_facts *t;

	s->process_facts = g_new0(struct process_facts, s->processes->nodes->len);
	rd_for_each(t, s->threads) {
		sum_thread(s, t);
		start_ns = MIN(start_ns, t->start_ns);
		end_ns = MAX(end_ns, t->end_ns);
	}
	s->span_ns = MAX(rd_minus(end_ns, start_ns), 1);
	rd_for_each(node, s->processes->nodes) {
		struct process_facts *process = &s->process_facts[node->index];

		process->node = node;
		process->parent = node->parent ? &s->process_facts[node->parent->index] : NULL;
		process->listens |= process->parent && process->parent->listens;
	}
}

static void thread_free(void *data)
{
	struct thread_facts *t = data;

	rd_usage_clear(&t->usage);
	rd_usage_clear(&t->in_mpi);
	g_ptr_array_unref(t->entries);
	g_clear_pointer(&t->regions, g_hash_table_unref);
	g_free(t);
}

void findings_load_threads(struct search *s, const GPtrArray *threads)
{
	g_autoptr(GHashTable) origins = g_hash_table_new(NULL, NULL);
	const struct rd_thread *thread;

	s->threads = g_ptr_array_new_with_free_func(thread_free);
	s->tids = g_hash_table_new_full(tid_hash, tid_equal, g_free, NULL);
	s->names = g_hash_table_new(rd_hash_pointer, NULL);
	s->summed_names = g_hash_table_new(rd_hash_pointer, NULL);
	s->processes = processes_new(s->rec);
	list_tids(s);
	rd_for_each(thread, threads) {
		struct thread_facts *t = g_hash_table_lookup(origins, thread->origin);
		struct rd_profile *profile;

		if (!thread->watch)
			continue;
		if (!t) {
			t = g_new(struct thread_facts, 1);
			*t = (struct thread_facts){
				.entries = g_ptr_array_new(), .start_ns = UINT64_MAX, .weight = 1,
			};
			g_hash_table_insert(origins, (void *)thread->origin, t);
			g_ptr_array_add(s->threads, t);
		}
		find_tid(s, thread, thread->tid)->facts = t;
		profile = rd_profile_load_totals(s->rec, thread);
		processes_add(s->processes, profile);
		add_profile(s, t, profile);
		rd_profile_free(profile);
	}
	processes_finish(s->processes);
	sum_threads(s);
}

void findings_free_threads(struct search *s)
{
	g_ptr_array_unref(s->threads);
	g_hash_table_unref(s->tids);
	g_hash_table_unref(s->names);
	g_hash_table_unref(s->summed_names);
	g_free(s->process_facts);
	processes_free(s->processes);
}
