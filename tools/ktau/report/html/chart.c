// SPDX-License-Identifier: MIT
/* The section on time: the episodes, the chart that chart.js draws, and a table for those without scripts. */
#include <string.h>

#include "series.h"
#include "util/text.h"

#define EPISODES_SHOWN		5
#define ROWS_SHOWN		10
#define ROWS_SHOWN_OF_ALL	1000
#define PLAIN_ROWS		24

static int by_rank(const void *a, const void *b)
{
	return rd_ascending((*(struct episode **)a)->rank, (*(struct episode **)b)->rank);
}

/* An episode may reach beyond the chosen intervals. */
static void put_episode(const struct report *r, const struct episode *episode, unsigned int number)
{
	struct rd_stretch chosen = rd_chosen(r->rec), its = episode->stretch;
	g_autofree char *time = boundary_time_text(r->rec, its.first, true);

	html(r, "<li value='%u'><button disabled data-from='%u' data-to='%u'>%s</button> for %s: %s\n",
	     number, (unsigned int)rd_minus(its.first, chosen.first),
	     MIN(its.first + its.count - chosen.first, chosen.count), time,
	     text_duration(episode->end_ns - episode->start_ns).s, episode->finding.text);
}

static void put_episodes(const struct report *r)
{
	g_autoptr(GPtrArray) ranked = g_ptr_array_copy(r->episodes->list, NULL, NULL);
	unsigned int shown = report_limit(r, ranked->len, EPISODES_SHOWN);

	g_ptr_array_set_free_func(ranked, NULL);
	g_ptr_array_sort(ranked, by_rank);
	html(r, "<div id='episodes'><p class='note'>%s</p><ol>\n", "These episodes stand out, the costliest first.");
	for (unsigned int i = 0; i < ranked->len; i++) {
		if (i == shown)
			html(r, "</ol><details><summary>%u smaller episodes</summary><ol>\n", ranked->len - shown);
		put_episode(r, ranked->pdata[i], i + 1);
	}
	html(r, shown < ranked->len ? "</ol></details></div>\n" : "</ol></div>\n");
	if (r->episodes->count > ranked->len)
		html(r, "<p class='note'>The smallest %u are left out.</p>\n", r->episodes->count - ranked->len);
}

static void put_legend(const struct report *r, const struct chart *chart)
{
	unsigned int states[NR_STATES], count = chart_states(chart, states);

	html(r, "<p class='note'>The chart shows how many threads were in each state, on average.%s</p>\n",
	     chart->with_idle ? "" : " Idle waits are left out; --all shows them.");
	html(r, "<p class='legend'>");
	for (unsigned int i = 0; i < count; i++)
		html(r, "<span><i class='%s'></i>%s</span> ", html_state_name(states[i]),
		     html_state_name(states[i]));
	html(r, "</p>\n");
}

/* Some intervals in a row, and how many threads were in each state. */
struct plain_row {
	unsigned int first;
	double rates[NR_STATES];
	double total;
};

/* Sum the intervals from *@at on that start in the same one of PLAIN_ROWS equal parts of the chart. */
static struct plain_row next_plain_row(const struct chart *chart, unsigned int *at)
{
	const struct rd_interval *intervals = chart->intervals;
	uint64_t part_ns = (intervals[chart->count - 1].end_ns - intervals->start_ns) / PLAIN_ROWS + 1;
	struct plain_row row = { .first = *at };
	uint64_t part = (intervals[*at].start_ns - intervals->start_ns) / part_ns;

	for (; *at < chart->count && (intervals[*at].start_ns - intervals->start_ns) / part_ns == part; ++*at) {
		for (int i = 0; i < NR_STATES; i++)
			row.rates[i] += chart->sums[*at].state_ns[i];
	}
	for (int i = 0; i < NR_STATES; i++) {
		row.rates[i] /= MAX(intervals[*at - 1].end_ns - intervals[row.first].start_ns, 1);
		row.total += row.rates[i];
	}
	return row;
}

/* The script hides this. */
static void put_plain(const struct report *r, const struct chart *chart)
{
	unsigned int states[NR_STATES], nr_states = chart_states(chart, states), count = 0;
	struct plain_row rows[PLAIN_ROWS];
	double peak = 0;

	for (unsigned int at = 0; at < chart->count && count < PLAIN_ROWS; count++) {
		rows[count] = next_plain_row(chart, &at);
		peak = MAX(peak, rows[count].total);
	}
	html(r, "<div id='plain'><table><tr><th>from<th class='number'>threads<th>\n");
	for (const struct plain_row *row = rows; row < rows + count; row++) {
		g_autofree char *time = boundary_time_text(r->rec, chart->first + row->first, true);

		html(r, "<tr><td style='white-space: nowrap'>%s<td class='number'>%f<td class='track'><div class='bar'>",
		     time, row->total);
		for (unsigned int i = 0; i < nr_states; i++)
			html(r, "<div class='%s' title='%s: %f' style='width: %f%%'></div>",
			     html_state_name(states[i]), html_state_name(states[i]), row->rates[states[i]],
			     html_percent(row->rates[states[i]], peak));
		html(r, "</div>\n");
	}
	html(r, "</table><p class='note'>Choosing a stretch needs JavaScript.</p></div>\n");
}

static void put_plot(const struct report *r)
{
	html(r, "<div id='frame'><div id='marks'></div>\n");
	html(r, "<div id='plot' tabindex='0' role='application' aria-label='States over time' aria-describedby='keys'>");
	html(r, "<svg preserveAspectRatio='none'></svg><div id='scale'></div>");
	html(r, "<div id='veil'><div id='marker'></div></div></div>\n");
	html(r, "<div id='times'></div><div id='offsets'></div></div>\n");
	html(r, "<div id='hint' class='tip' role='tooltip' hidden></div>\n");
	html(r, "<p><button data-action='in'>Zoom in</button> <button data-action='out'>Zoom out</button>\n");
	html(r, "<button data-action='earlier'>Earlier</button> <button data-action='later'>Later</button>\n");
	html(r, "<button data-action='whole'>Reset</button>\n<span id='keys' class='note'>%s %s</span></p>\n",
	     "Drag or click to choose a stretch, or use the arrow keys and Shift.",
	     "+ and - zoom, and Esc resets.");
}

/* Add @word as a shell reads it. Bytes that the page would not show as they are need $'...'. */
static void add_word(GString *command, const char *word)
{
	g_autofree char *safe = text_safe(word);

	g_string_append(command, command->len ? " " : "");
	if (!strcmp(safe, word)) {
		bool is_plain = !word[strspn(word, G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "+,-./:=@_")];
		g_autofree char *quoted = g_shell_quote(word);

		g_string_append(command, is_plain ? word : quoted);
		return;
	}
	g_string_append(command, "$'");
	for (const char *c = word; *c; c++)
		g_string_append_printf(command, g_ascii_isalnum(*c) || *c == '/' ? "%c" : "\\x%02x", (uint8_t)*c);
	g_string_append_c(command, '\'');
}

/* stretch.js fills in the command's times and the tables. */
static void put_stretch(const struct report *r)
{
	const char *times = "<thead><tr><th class='number'>time<th class='number'>share<th class='number wide'>threads";
	g_autoptr(GString) operands = g_string_new(NULL);

	for (const char *const *word = r->arguments; word && *word; word++)
		add_word(operands, *word);
	html(r, "<h3 id='chosen' aria-live='polite'></h3><code id='command' data-operands='%s'></code>\n",
	     operands->str);
	fprintf(r->out, "<div id='tables'><table id='stretch-states'>%s<th>state<tbody></table>\n", times);
	fprintf(r->out, "<table id='stretch-culprits'>%s<th class='number wide'>times<th>state<th>culprit<tbody></table>\n",
		times);
	fprintf(r->out, "<table id='stretch-waits'>%s<th class='number wide'>waits<th>reason<th>on", times);
	html(r, "<th class='wide'>in<th>woken by<tbody></table></div>\n");
}

void html_history(const struct report *r)
{
	struct chart chart;

	if (rd_chosen(r->rec).count < 2 || !r->summary->usage.count)
		return;
	chart = chart_load(r);
	html(r, "<section id='history' data-rows='%u'><h2>States over time</h2>\n",
	     r->all ? ROWS_SHOWN_OF_ALL : ROWS_SHOWN);
	if (r->episodes && r->episodes->list->len)
		put_episodes(r);
	put_legend(r, &chart);
	put_plain(r, &chart);
	html(r, "<div id='interactive' hidden>");
	put_plot(r);
	put_stretch(r);
	html(r, "</div>\n");
	chart_put_data(r, &chart);
	html(r, "</section>\n");
	chart_clear(&chart);
}
