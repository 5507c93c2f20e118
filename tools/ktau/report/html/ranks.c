// SPDX-License-Identifier: MIT
/* The sections that compare ranks, or without ranks threads. */
#include "analysis/cause.h"
#include "html.h"
#include "util/text.h"

#define DELAYS_SHOWN	10
#define ROWS_SHOWN	48
/* Where all noise is below this part of the time, the map stays pale. */
#define FULL_HEAT	0.05

static void add_delays(const struct report *r, const struct job *job, const GArray *delays,
		       const char *cause)
{
	for (unsigned int i = 0; i < report_limit(r, delays->len, DELAYS_SHOWN); i++) {
		const struct job_delay *delay = &g_array_index(delays, struct job_delay, i);

		html(r, "<tr><td class='number'>%s<td class='number'>%s<td class='number'>%u",
		     text_duration(delay->delay_ns).s,
		     text_percent(delay->delay_ns, job->span_ns).s,
		     (unsigned int)delay->rank->number);
		html(r, "<td class='name'>%s<td class='name'>%s<td class='name'>%s\n",
		     delay->rank->host, cause ?: delay->cause, delay->culprit);
	}
}

void html_stragglers(const struct report *r, const struct job *job)
{
	g_autoptr(GPtrArray) caveats = job ? report_job_caveats(r, job) : NULL;
	const char *caveat;

	if (!job)
		return;
	html(r, "<section id='stragglers'><h2>What held the job back</h2>\n<p class='note'>");
	rd_for_each(caveat, caveats)
		html(r, "%s ", caveat);
	html(r, "</p>\n");
	if (job_is_ranked(job) && !job_lacks_kernel_time(job) && !job->stragglers->len)
		html(r, "<p>The kernel held no rank back notably more than the others.</p>\n");
	if (job->stragglers->len || job->imbalance->len) {
		html(r, "<table><tr><th class='number'>sooner without it<th class='number'>of %s",
		     text_duration(job->span_ns).s);
		html(r, "<th class='number'>rank<th>host<th>cause<th>culprit\n");
		add_delays(r, job, job->stragglers, NULL);
		add_delays(r, job, job->imbalance,
			   job_lacks_kernel_time(job) ? "work or noise" : "load imbalance");
		html(r, "</table>\n");
		html_more(r, job->stragglers->len,
			  report_limit(r, job->stragglers->len, DELAYS_SHOWN), "stragglers");
	}
	html(r, "</section>\n");
}

/* A row stands for one or more threads. For each cause it has the worst thread and its time. */
struct heat_row {
	const struct rd_thread *first, *last;
	const struct rd_thread *most[NR_STATES];	/* NULL without kernel data */
	uint64_t ns[NR_STATES];
};

struct heat_map {
	struct heat_row *rows;
	unsigned int nr_rows;
	uint64_t most_ns[2];	/* of any noise, and of user */
	uint64_t longest_ns;
	bool by_rank;
};

/* One thread or rank. */
struct heat_line {
	const struct rd_thread *thread;
	uint64_t ns[NR_STATES];
	uint64_t total_ns;
};

static void heat_line_add(struct heat_line *line, const struct rd_profile *profile, uint64_t idle_ns)
{
	uint64_t *blocked_ns = &line->ns[REC_NOISE_BLOCKED], before_ns = *blocked_ns;

	for (uint32_t i = 0; i < profile->nr_regions; i++) {
		if (job_starts_or_ends_mpi(&profile->regions[i]))
			continue;
		html_states_add(&profile->regions[i].self, line->ns);
		line->total_ns += profile->regions[i].excl_ns;
	}
	*blocked_ns -= MIN(idle_ns, *blocked_ns - before_ns);
}

/* An entry that only continues another after a renewal joins its line. */
static GArray *heat_lines(const struct report *r, const struct job *job)
{
	g_autoptr(GHashTable) places = g_hash_table_new(NULL, NULL);
	GArray *lines = g_array_new(FALSE, FALSE, sizeof(struct heat_line));

	for (unsigned int i = 0; i < (job ? job->ranks->len : r->threads->len); i++) {
		const struct rd_thread *thread = job ? g_array_index(job->ranks, struct job_rank, i).thread :
						       r->threads->pdata[i];
		size_t place = thread->continues ? GPOINTER_TO_SIZE(g_hash_table_lookup(places, thread->origin)) : 0;
		struct rd_profile *profile = rd_profile_load_totals(r->rec, thread);
		struct heat_line *line;

		if (!place)
			place = g_array_append_vals(lines, &(struct heat_line){ .thread = thread }, 1)->len;
		g_hash_table_insert(places, (void *)thread->origin, GSIZE_TO_POINTER(place));
		line = &g_array_index(lines, struct heat_line, place - 1);
		/* A rank that waits for the others is not idle. */
		heat_line_add(line, profile, job || r->all ? 0 : profile->idle_ns);
		rd_profile_free(profile);
	}
	return lines;
}

static void heat_add(struct heat_map *map, struct heat_row *row, const struct heat_line *line)
{
	const struct rd_thread *thread = line->thread;
	const uint64_t *ns = line->ns;

	map->longest_ns = MAX(map->longest_ns, line->total_ns);
	row->first = row->first ?: thread;
	row->last = thread;
	for (int i = 0; thread->watch && i < STATE_IDLE; i++) {
		map->most_ns[i == JOB_USER] = MAX(map->most_ns[i == JOB_USER], ns[i]);
		if (!row->most[i] || ns[i] > row->ns[i]) {
			row->most[i] = thread;
			row->ns[i] = ns[i];
		}
	}
}

static char *heat_label(const struct report *r, const struct heat_map *map,
			const struct rd_thread *first, const struct rd_thread *last)
{
	if (!map->by_rank && first == last)
		return thread_text(r->rec, first);
	if (!map->by_rank)
		return g_strdup_printf("threads %u to %u", first->index, last->index);
	if (first == last)
		return g_strdup_printf("rank %d on %s", first->process->rank,
				       first->process->source->host);
	return g_strdup_printf("ranks %d to %d", first->process->rank, last->process->rank);
}

static void heat_cell(const struct report *r, const struct heat_map *map,
		      const struct heat_row *row, unsigned int cause)
{
	const struct rd_thread *thread = row->most[cause];
	g_autofree char *who = thread ? heat_label(r, map, thread, thread) : NULL;
	double full_ns = MAX(map->most_ns[cause == JOB_USER], FULL_HEAT * map->longest_ns);
	double heat = html_percent(row->ns[cause], full_ns) / 100;

	if (!thread) {
		html(r, "<td class='number note'>absent");
		return;
	}
	html(r, "<td class='number' title='%s: %s' style='background: rgba(%s, %f)'>%s", who,
	     html_state_name(cause), cause == JOB_USER ? "74, 144, 200" : "232, 96, 44",
	     0.75 * heat, text_duration(row->ns[cause]).s);
}

static void heat_table(const struct report *r, const struct heat_map *map)
{
	html(r, "<table><tr><th>");
	for (int i = 0; i < STATE_IDLE; i++)
		html(r, "<th class='number'>%s", html_state_name(html_states[i]));
	for (const struct heat_row *row = map->rows; row < map->rows + map->nr_rows; row++) {
		g_autofree char *label = heat_label(r, map, row->first, row->last);

		html(r, "\n<tr><td class='name' title='%s'>%s", label, label);
		for (int i = 0; i < STATE_IDLE; i++)
			heat_cell(r, map, row, html_states[i]);
	}
	html(r, "\n</table>");
}

void html_heat_map(const struct report *r, const struct job *job)
{
	g_autoptr(GArray) lines = heat_lines(r, job);
	unsigned int count = lines->len;
	unsigned int per_row = r->all ? 1 : count / (ROWS_SHOWN + 1) + 1;
	struct heat_map map = { .nr_rows = (count + per_row - 1) / per_row, .by_rank = job };

	map.rows = g_new0(struct heat_row, MAX(map.nr_rows, 1));
	for (unsigned int i = 0; i < count; i++)
		heat_add(&map, &map.rows[i / per_row], &g_array_index(lines, struct heat_line, i));

	html(r, "<section id='heat'><h2>Time by %s and cause</h2>\n", job ? "rank" : "thread");
	html(r, "<p class='note'>The darkest orange is the largest loss.%s%s</p>\n",
	     job ? " It includes waiting in MPI, but not MPI's start and end." :
	     r->all || !r->summary->idle_ns ? "" : " Idle waits are left out.",
	     per_row > 1 ? " A row shows the most of any one in it; point at a cell for which." : "");
	heat_table(r, &map);
	html(r, "</section>\n");
	g_free(map.rows);
}
