// SPDX-License-Identifier: MIT
/* A comparison as a whole, and the threshold. */
#include "analysis/stretch.h"
#include "internal.h"

const char *const diff_figure_names[DIFF_FIGURES] = {
	[DIFF_ELAPSED] = "elapsed", [DIFF_BUSY] = "busy", [DIFF_WAITING] = "waiting",
};

bool diff_wants_rates(struct rd_recording *const recs[2])
{
	const struct rd_source *source;

	for (int side = 0; side < 2; side++) {
		rd_for_each(source, recs[side]->sources) {
			if (source->attached || recs[side]->partial)
				return true;
		}
	}
	return false;
}

/* An older recording does not say which waits were idle, and so all are taken to be. */
void diff_weigh_row(const struct differ *d, const struct rd_row *row, double ns[DIFF_FIGURES])
{
	const struct rd_cell *cell = row->cell;

	if (cell->kind == RD_WAIT && d->has_waits && cell->wait->idle) {
		ns[DIFF_BUSY] -= row->excl_ns;
		ns[DIFF_WAITING] -= rd_is_spinning(cell) ? 0 : row->excl_ns;
	} else if ((RD_KIND(cell->kind) & RD_EVENTS) && (d->has_waits || !rd_is_builtin(cell, KTAU_EV_BLOCKED))) {
		ns[DIFF_BUSY] += row->excl_ns;
		ns[DIFF_WAITING] += rd_is_off_cpu(cell) ? row->excl_ns : 0;
	}
}

static void sum_figures(const struct differ *d, int side)
{
	const struct summary *run = d->diff->runs[side];
	struct rd_stretch chosen = rd_chosen(run->rec);
	double ns[DIFF_FIGURES] = {};
	const struct rd_row *row;

	rd_usage_for_each(row, &run->usage)
		diff_weigh_row(d, row, ns);
	for (int figure = 0; figure < DIFF_FIGURES; figure++)
		d->diff->figures[figure].ns[side] = rd_round(ns[figure]);
	/* A service that was down for a while did nothing in that time. */
	d->diff->figures[DIFF_ELAPSED].ns[side] = !d->diff->by_rate ? run->end_ns - run->start_ns :
		(uint64_t)(boundary_offset_ns(run->rec, chosen.first + chosen.count) -
			   boundary_offset_ns(run->rec, chosen.first));
}

static bool has_one_program(const struct summary *run)
{
	return run->regions->len < 2 || !((const struct rd_region *)run->regions->pdata[1])->root;
}

static int by_size(const void *left, const void *right, void *diff)
{
	const struct change *a = &(*(struct diff_row **)left)->change, *b = &(*(struct diff_row **)right)->change;
	double x = fabs(diff_growth(diff, a)), y = fabs(diff_growth(diff, b));

	return diff_is_noise(diff, a) - diff_is_noise(diff, b) ?: (x < y) - (x > y);
}

struct diff *diff_new(struct rd_recording *const recs[2], bool by_rate,
		      void (*on_progress)(unsigned int done, unsigned int total))
{
	struct diff *diff = g_new0(struct diff, 1);
	struct differ d = { diff, { recs[0], recs[1] }, .has_waits = true, .basis.by_rate = by_rate };
	const struct rd_thread *thread;

	diff->by_rate = by_rate;
	diff->with_regions = !recs[0]->partial && !recs[1]->partial;
	for (int side = 0; side < 2; side++) {
		g_autoptr(GPtrArray) threads = stretch_threads(recs[side]);

		diff->runs[side] = summary_new(recs[side], threads, false, on_progress);
		diff->nr_threads[side] = rd_count(threads).threads;
		rd_for_each(thread, threads)
			d.has_waits &= thread->watch && thread->has_waits;
	}
	diff->by_event = !diff->runs[0]->nr_absent && !diff->runs[1]->nr_absent;
	d.pair_programs = has_one_program(diff->runs[0]) && has_one_program(diff->runs[1]);
	for (int side = 0; side < 2; side++) {
		sum_figures(&d, side);
		d.basis.scale[side] = diff_value(diff, side, 1);
	}
	diff_list_rows(&d);
	diff_find_noise(&d);
	g_ptr_array_sort_with_data(diff->regions, by_size, diff);
	g_ptr_array_sort_with_data(diff->events, by_size, diff);
	diff->findings = findings_compare(recs, &d.basis);
	return diff;
}

void diff_free(struct diff *d)
{
	g_ptr_array_unref(d->findings);
	g_ptr_array_unref(d->regions);
	g_ptr_array_unref(d->events);
	summary_free(d->runs[0]);
	summary_free(d->runs[1]);
	g_free(d);
}

bool diff_has_figure(const struct diff *d, enum diff_figure figure)
{
	return figure == DIFF_ELAPSED ? !d->by_rate : d->by_event;
}

double diff_percent(const struct diff *d, enum diff_figure figure)
{
	uint64_t base_ns = d->figures[figure == DIFF_WAITING ? DIFF_BUSY : figure].ns[0];

	return 100 * diff_growth(d, &d->figures[figure]) / diff_value(d, 0, MAX(base_ns, 1));
}

enum diff_figure diff_judge(const struct diff *d, double percent)
{
	/* More threads may take more time together, and still end sooner. */
	if (diff_has_figure(d, DIFF_ELAPSED) && -diff_percent(d, DIFF_ELAPSED) > percent &&
	    !diff_is_noise(d, &d->figures[DIFF_ELAPSED]))
		return DIFF_FIGURES;
	for (int figure = 0; figure < DIFF_FIGURES; figure++) {
		if (diff_has_figure(d, figure) && diff_percent(d, figure) > percent &&
		    !diff_is_noise(d, &d->figures[figure]))
			return figure;
	}
	return DIFF_FIGURES;
}
