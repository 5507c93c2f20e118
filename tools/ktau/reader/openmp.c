// SPDX-License-Identifier: MIT
/*
 * The waits of OpenMP's threads. The kernel knows of a wait only while the thread sleeps, and takes
 * a barrier for idle. Here all of a thread's time in a construct that waits becomes rows of waits.
 * The events stay as the kernel counted them.
 */
#include <stdlib.h>
#include <string.h>

#include "format/causes.h"
#include "openmp.h"
#include "stacks.h"

static bool parse_figure(const char *name, struct rd_figure *figure)
{
	if (strncmp(name, OMP_QUANTITY_PREFIX, strlen(OMP_QUANTITY_PREFIX)))
		return false;
	name += strlen(OMP_QUANTITY_PREFIX);
	for (figure->figure = 0; figure->figure < OMP_NR_FIGURES; figure->figure++) {
		const char *word = omp_figure_name(figure->figure);

		if (!strncmp(name, word, strlen(word)) && name[strlen(word)] == ' ') {
			figure->number = strtoul(name + strlen(word), NULL, 10);
			return true;
		}
	}
	return false;
}

static bool load_figure(struct rd_reader *r, const struct rd_process *process,
			const struct rec_stat *stat, struct rd_figure *figure)
{
	figure->value = (struct rd_value){
		.name = rd_quantity(r, process, stat->quantity).name, .count = stat->count,
		.min = stat->min, .max = stat->max, .sum = stat->sum, .deviance = MAX(stat->m2, 0),
	};
	return stat->count && parse_figure(figure->value.name, figure);
}

void rd_openmp_load(const struct rd_loader *l)
{
	struct rd_profile *p = l->profile;
	const struct rec_stat *stat;

	if (!p->thread->process->has_openmp)
		return;
	for (struct rd_region *region = p->regions + 1; region < p->regions + p->nr_regions; region++)
		region->construct = g_hash_table_lookup(l->reader->constructs, region->name);
	p->figures = g_new(struct rd_figure, l->chunk->stats.count);
	rd_each_row(stat, l->chunk, l->chunk->stats) {
		struct rd_figure *figure = &p->figures[p->nr_figures];

		if (!load_figure(l->reader, p->thread->process, stat, figure))
			continue;
		figure->value.node = &p->nodes[stat->node];
		p->is_worker |= figure->figure == OMP_WORKER;
		p->nr_figures++;
	}
}

static void note_releases(struct rd_reader *r, const struct rd_process *process,
			  const struct rec_profile *chunk, GHashTable *times)
{
	const struct rec_stat *stat;
	struct rd_figure figure;

	rd_each_row(stat, chunk, chunk->stats) {
		void *tid;

		if (!load_figure(r, process, stat, &figure) || figure.figure != OMP_RELEASED ||
		    !(figure.value.max > 0 && figure.value.max < 0x1p63))
			continue;
		tid = GUINT_TO_POINTER(figure.number);
		if (figure.value.max > GPOINTER_TO_SIZE(g_hash_table_lookup(times, tid)))
			g_hash_table_insert(times, tid, GSIZE_TO_POINTER((size_t)figure.value.max));
	}
}

/* The times are in the profiles of the primary threads, and go by the ids that the process saw. */
static void find_releases(struct rd_reader *r, const struct rd_process *process)
{
	g_autoptr(GHashTable) times = NULL;
	struct rd_thread_priv *priv;

	if (!process->has_openmp || rd_image_of(process)->knows_releases)
		return;
	times = g_hash_table_new(rd_hash_pointer, NULL);
	rd_for_each(priv, process->threads) {
		g_autofree struct rec_profile *chunk = rd_chunk_load(r, &priv->profile);

		if (!chunk)
			continue;
		priv->own_tid = chunk->tid;
		note_releases(r, process, chunk, times);
	}
	rd_for_each(priv, process->threads)
		priv->released_ns = GPOINTER_TO_SIZE(g_hash_table_lookup(times,
									 GUINT_TO_POINTER(priv->own_tid)));
	rd_image_of(process)->knows_releases = true;
}

uint64_t rd_openmp_released_ns(struct rd_reader *r, const struct rd_thread_priv *priv)
{
	find_releases(r, priv->thread.process);
	return priv->released_ns;
}

const struct rd_thread *rd_openmp_thread(struct rd_recording *rec, const struct rd_process *process,
					 uint64_t tid)
{
	find_releases(rd_reader_of(rec), process);
	for (unsigned int i = process->threads->len; i--; ) {
		if (rd_thread_priv_of(process->threads->pdata[i])->own_tid == tid)
			return process->threads->pdata[i];
	}
	return NULL;
}

/* What the kernel did since the thread's last boundary, which is at *@last_ns. */
static void find_rest(const struct rd_loader *l, const struct rd_usage *totals, struct rd_usage *rest,
		      uint64_t *last_ns)
{
	const struct rd_profile *p = l->profile;
	struct rd_usage charged = {};
	const struct rd_row *total;

	*last_ns = l->chunk->start_ns;
	for (const struct rd_node *node = p->nodes; node < p->nodes + p->nr_nodes; node++) {
		rd_usage_add(&charged, &node->self, ~0U);
		*last_ns += node->self_ns;
	}
	rd_usage_for_each(total, totals) {
		const struct rd_row *done = rd_usage_get(&charged, total->cell);

		rd_usage_add_row(rest, &(struct rd_row){
			total->cell, rd_minus(total->calls, done->calls),
			total->cell->kind == RD_WAIT ? 0 : rd_minus(total->incl_ns, done->incl_ns),
			rd_minus(total->excl_ns, done->excl_ns)
		});
	}
	rd_usage_clear(&charged);
}

/* As ktau_leave_at() would have. The thread has @whole_ns left, of which @ns are the barrier's. */
static void charge_barrier(const struct rd_loader *l, struct rd_node *barrier,
			   const struct rd_usage *rest, uint64_t ns, uint64_t whole_ns)
{
	bool slept = rd_usage_get(rest, l->reader->rec.builtin[KTAU_EV_BLOCKED])->excl_ns;
	double kernel_ns = 0, share;
	const struct rd_row *row;

	rd_usage_for_each(row, rest)
		kernel_ns += RD_KIND(row->cell->kind) & RD_EVENTS ? row->excl_ns : 0;
	share = ktau_early_share(ns, whole_ns, kernel_ns, slept);
	rd_usage_for_each(row, rest)
		rd_usage_add_row(&barrier->self, &(struct rd_row){
			row->cell, (uint64_t)(share * 2 * row->calls + 1) / 2, share * row->incl_ns,
			share * row->excl_ns
		});
	barrier->self_ns += ns;
}

struct rd_node *rd_openmp_release(const struct rd_loader *l, const struct rd_usage *totals)
{
	struct rd_profile *p = l->profile;
	struct rd_node *current = &p->nodes[l->chunk->current];
	struct rd_usage rest = {};
	uint64_t last_ns, released_ns;

	if (!p->is_worker || !rd_is_construct(current->region, OMP_SET(PARALLEL_BARRIER)) ||
	    current->parent->parent != p->nodes)
		return current;
	released_ns = MIN(rd_openmp_released_ns(l->reader, rd_thread_priv_of(p->thread)),
			  p->thread->end_ns);
	find_rest(l, totals, &rest, &last_ns);
	if (released_ns >= last_ns) {
		charge_barrier(l, current, &rest, released_ns - last_ns, p->thread->end_ns - last_ns);
		current->calls++;
		p->nodes[current->parent - p->nodes].calls++;
		current = p->nodes;
	}
	rd_usage_clear(&rest);
	return current;
}

/* @construct is NULL for a worker that has no work. */
static void describe(struct rd_reader *r, const struct rd_construct *construct, struct rd_wait *wait)
{
	enum omp_kind kind = construct ? construct->kind : OMP_NONE;

	wait->reason = omp_is(kind, OMP_LOCK_WAITS) ? KTAU_WAIT_LOCK : KTAU_WAIT_CONDITION;
	wait->idle = !construct;
	wait->object = rd_intern(&r->rec, !construct ? "OpenMP work" :
				 kind == OMP_CRITICAL_WAIT ? "OpenMP critical section" :
				 kind == OMP_ORDERED_WAIT ? "OpenMP ordered section" :
				 omp_is(kind, OMP_LOCK_WAITS) ? "OpenMP lock" :
				 kind == OMP_FORK ? "OpenMP fork" :
				 omp_is(kind, OMP_TASK_WAITS) ? "OpenMP tasks" : "OpenMP barrier");
	/* A worker's stack has none of the program's frames, and a sleep may outlast the barrier. */
	if (!construct || kind == OMP_PARALLEL_BARRIER || !wait->stack ||
	    rd_own_frame(wait->stack)->library)
		wait->stack = construct ? construct->frame : NULL;
}

/* To have no CPU, or to start a thread, may hold up a thread that waits, but not one that is idle. */
static bool is_part_of_wait(const struct rd_cell *cell, bool idle)
{
	if (idle)
		return (RD_KIND(cell->kind) & RD_EVENTS) && !rd_is_builtin(cell, KTAU_EV_BLOCKED);
	if (cell->kind == RD_SYSCALL)
		return !strcmp(cell->name, "sys_sched_yield") || !strcmp(cell->name, "sys_futex");
	return rd_is_builtin(cell, KTAU_EV_USER) || rd_is_builtin(cell, RD_ENTRY);
}

/* Samples of the runtime's spinning say nothing that the wait does not. */
static void make_waits(struct rd_reader *r, struct rd_usage *usage,
		       const struct rd_construct *construct, uint64_t calls)
{
	struct rd_usage made = {};
	const struct rd_row *row;

	rd_usage_for_each(row, usage) {
		struct rd_wait wait = { .waker = r->unknown_waker, .awake = row->cell };
		struct rd_row part = { .excl_ns = row->excl_ns };

		if (row->cell->kind == RD_WAIT) {
			wait = *row->cell->wait;
			part = *row;
		} else if (row->cell->kind != RD_SAMPLE) {
			rd_usage_add_row(&made, row);
		}
		if (row->cell->kind != RD_WAIT && !is_part_of_wait(row->cell, !construct))
			continue;
		describe(r, construct, &wait);
		part.cell = rd_wait_cell(r, &wait);
		if (rd_is_builtin(row->cell, KTAU_EV_USER))
			part.calls = calls;
		rd_usage_add_row(&made, &part);
	}
	rd_usage_clear(usage);
	*usage = made;
}

void rd_openmp_add_waits(const struct rd_loader *l)
{
	struct rd_profile *p = l->profile;

	for (struct rd_node *node = p->nodes; node < p->nodes + p->nr_nodes; node++) {
		if (rd_node_waits(p, node))
			make_waits(l->reader, &node->self, node->region->construct,
				   node->parent ? node->calls : 0);
	}
}

/* The totals of a call do not say what the tasks within it did. */
void rd_openmp_add_call_waits(const struct rd_loader *l, struct rd_usage *usage,
			      const struct rd_region *region)
{
	if (region && rd_is_construct(region, OMP_WAITS) && !region->child_calls)
		make_waits(l->reader, usage, region->construct, 1);
}
