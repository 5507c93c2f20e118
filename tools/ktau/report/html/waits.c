// SPDX-License-Identifier: MIT
/* The sections on why threads were held up: the findings, the main waits and the longest stalls. */
#include <string.h>

#include "analysis/cause.h"
#include "analysis/findings.h"
#include "html.h"
#include "util/text.h"

#define WAITS_SHOWN	12
#define STALLS_SHOWN	10
#define FRAMES_SHOWN	40

/* The flame graph has longer names only in part. */
#define SEARCH_BYTES	100

static void find_button(const struct report *r, const char *text)
{
	if (text && strlen(text) <= SEARCH_BYTES)
		html(r, " <button data-find='%s'>Show in the graph</button>", text);
}

void html_findings(const struct report *r)
{
	const struct finding *finding;

	if (!r->findings->len)
		return;
	html(r, "<section id='findings'><h2>Findings</h2>\n<ol>\n");
	rd_for_each(finding, r->findings) {
		html(r, "<li><span>%s</span>", finding->text);
		find_button(r, finding->where ? finding->where->function : NULL);
		html(r, "\n");
	}
	html(r, "</ol></section>\n");
}

/* The waits of one reason and object at one line of the program, whoever called it or ended them. */
struct place {
	const struct rd_row *longest;	/* the row with most time */
	const struct rd_stack *frame;
	uint64_t calls, ns, max_ns;
};

static char *place_key(const struct rd_wait *wait, const struct rd_stack *frame)
{
	return g_strdup_printf("%d %d %p %p %p %u", wait->reason, wait->idle, wait->object,
			       frame ? (const void *)frame->function : wait->call,
			       frame ? frame->file : NULL, frame ? frame->line : 0);
}

static int by_time(const void *left, const void *right)
{
	const struct place *a = *(struct place **)left, *b = *(struct place **)right;

	return a->longest->cell->wait->idle - b->longest->cell->wait->idle ?: rd_descending(a->ns, b->ns);
}

static GPtrArray *find_places(const struct rd_usage *usage, bool with_idle)
{
	g_autoptr(GHashTable) index = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
	g_autoptr(GPtrArray) rows = rd_usage_ranked(usage, RD_KIND(RD_WAIT));
	GPtrArray *places = g_ptr_array_new_with_free_func(g_free);
	const struct rd_row *row;

	rd_for_each(row, rows) {
		const struct rd_stack *frame = rd_own_frame(row->cell->wait->stack);
		g_autofree char *key = place_key(row->cell->wait, frame);
		struct place *place = g_hash_table_lookup(index, key);

		if (row->cell->wait->idle && !with_idle)
			continue;
		if (!place) {
			place = g_new(struct place, 1);
			*place = (struct place){ .longest = row, .frame = frame };
			g_hash_table_insert(index, g_steal_pointer(&key), place);
			g_ptr_array_add(places, place);
		}
		place->calls += row->calls;
		place->ns += row->excl_ns;
		place->max_ns = MAX(place->max_ns, row->incl_ns);
	}
	g_ptr_array_sort(places, by_time);
	return places;
}

static void put_frame(const struct report *r, const struct rd_stack *frame, bool with_directory)
{
	g_autofree char *function = text_cut(frame->function, HTML_NAME_COLUMNS);
	const char *slash = frame->file && !with_directory ? strrchr(frame->file, '/') : NULL;

	if (frame->file)
		html(r, "%s (%s:%u)", function, slash ? slash + 1 : frame->file, frame->line);
	else
		html(r, "%s", function);
}

/* The program's own frame, which opens to the whole stack. */
static void put_stack(const struct report *r, const struct rd_stack *stack)
{
	html(r, "<details><summary>");
	put_frame(r, rd_own_frame(stack), false);
	html(r, "</summary><pre>");
	for (int i = 0; stack && i < FRAMES_SHOWN; i++, stack = stack->caller) {
		put_frame(r, stack, true);
		html(r, "\n");
	}
	html(r, "%s</pre></details>", stack ? "..." : "");
}

static void wait_row(const struct report *r, const struct place *place, uint64_t whole_ns)
{
	const struct rd_cell *cell = place->longest->cell;
	const struct rd_wait *wait = cell->wait;
	g_autofree char *waker = culprit_text(wait->waker);

	html(r, "<tr><td class='number'>%s<td class='number'>%s", text_duration(place->ns).s,
	     wait->idle ? "idle" : text_percent(place->ns, whole_ns).s);
	html(r, "<td class='number'>%s<td class='number'>%s", text_count(place->calls).s,
	     place->max_ns ? text_duration(place->max_ns).s : "");
	html(r, "<td title='%s'>%s<td class='text'>%s<td class='text'>", wait->site, cell->name,
	     wait->object);
	if (wait->stack)
		put_stack(r, wait->stack);
	else
		html(r, "<span class='note'>%s</span>", wait->call ? wait->call->name : wait->site);
	html(r, "<td class='text'>%s", waker);
	if (wait->waker_stack)
		put_stack(r, wait->waker_stack);
	html(r, "\n");
}

static bool has_waits(const struct report *r)
{
	const struct rd_thread *thread;

	rd_for_each(thread, r->threads)
		if (thread->has_waits)
			return true;
	return false;
}

void html_waits(const struct report *r)
{
	const struct summary *s = r->summary;
	g_autoptr(GPtrArray) places = find_places(&s->usage, r->all || s->idle_ns == s->total_ns);
	unsigned int shown = report_limit(r, places->len, WAITS_SHOWN);

	if (!shown || !has_waits(r))
		return;
	html(r, "<section id='waits'><h2>What threads waited for</h2>\n<p class='note'>%s</p>\n",
	     "Shares are of the time that is not idle. The stack and the waker are those with most time.");
	html(r, "<table><tr><th class='number'>time<th class='number'>share<th class='number'>waits");
	html(r, "<th class='number'>longest<th>reason<th>on<th>in<th>woken by\n");
	for (unsigned int i = 0; i < shown; i++)
		wait_row(r, places->pdata[i], s->total_ns - s->idle_ns);
	html(r, "</table>\n");
	html_more(r, places->len, shown, "waits");
	html(r, "</section>\n");
}

void html_stalls(const struct report *r)
{
	const struct summary *s = r->summary;

	if (!s->nr_stalls)
		return;
	html(r, "<section id='stalls'><h2>The longest stalls</h2>\n<p class='note'>%s</p>\n",
	     "A stall lasts from the end of one idle wait to the start of the next.");
	html(r, "<table><tr><th class='number'>time<th class='number'>from<th>thread<th>mostly\n");
	for (unsigned int i = 0; i < report_limit(r, s->nr_stalls, STALLS_SHOWN); i++) {
		const struct rd_call *stall = &s->stalls[i];
		uint64_t start_ns = rd_time(stall->thread->process, stall->start_ns);
		g_autofree char *thread = thread_text(r->rec, stall->thread);
		g_autofree char *why = cause_text(stall);

		html(r, "<tr><td class='number'>%s<td class='number'>%s<td class='name'>%s<td class='text'>%s\n",
		     text_duration(stall->incl_ns).s, text_duration(rd_minus(start_ns, s->start_ns)).s,
		     thread, why);
	}
	html(r, "</table></section>\n");
}
