// SPDX-License-Identifier: MIT
#include <string.h>

#include "summary.h"
#include "util/text.h"

/* Limits on the name of a path. Beyond them the outer regions are left out. */
#define MAX_PATH_NAMES	64
#define MAX_PATH_BYTES	4096
/* The limit on a value's name with its path. Only tables show such names. */
#define MAX_NAME_COLUMNS	512
/* An idle thread is busy for less than this share of its time, and of the busiest thread's work. */
#define IDLE_SHARE	0.05

struct indexes {
	GHashTable *lines;	/* the origin of a thread with several entries -> its last line + 1 */
	GHashTable *latencies;	/* system call -> struct rd_syscall_latency */
	GHashTable *values;	/* name and path -> struct rd_value */
	GHashTable *part_names;	/* that values with a path have got */
	GHashTable *marks;	/* text and position -> struct rd_mark */
	GHashTable *traffic;	/* kind and peer -> struct rec_traffic */
	GHashTable *regions[2];	/* by whether it is a root: name -> struct summary_region */
};

static uint64_t *share_of(struct summary_shares *shares, const struct rd_cell *event)
{
	if (rd_is_builtin(event, KTAU_EV_USER))
		return &shares->user_ns;
	if (rd_is_builtin(event, KTAU_EV_BLOCKED))
		return &shares->blocked_ns;
	return rd_is_queued(event) ? &shares->queued_ns : &shares->kernel_ns;
}

struct summary_shares summary_shares(const struct rd_usage *usage)
{
	struct summary_shares shares = {};
	const struct rd_row *row;

	rd_usage_for_each(row, usage) {
		if (RD_KIND(row->cell->kind) & RD_EVENTS)
			*share_of(&shares, row->cell) += row->excl_ns;
		if (!rd_is_spinning(row->cell))
			continue;
		*share_of(&shares, row->cell->event) -= row->excl_ns;
		shares.spinning_ns += row->excl_ns;
		shares.idle_spinning_ns += row->cell->wait->idle ? row->excl_ns : 0;
	}
	return shares;
}

struct summary_shares summary_less_idle(struct summary_shares shares, uint64_t idle_ns)
{
	uint64_t spinning_ns = MIN(idle_ns, shares.idle_spinning_ns);

	shares.spinning_ns -= spinning_ns;
	shares.blocked_ns = rd_minus(shares.blocked_ns, idle_ns - spinning_ns);
	return shares;
}

char *summary_path(const struct rd_node *node)
{
	GString *path = g_string_new(node->region->name);
	unsigned int names = 1;

	for (node = node->parent; node && node->parent; node = node->parent) {
		bool room = names++ < MAX_PATH_NAMES && path->len < MAX_PATH_BYTES;

		g_string_prepend(g_string_prepend(path, " => "), room ? node->region->name : "...");
		if (!room)
			break;
	}
	return g_string_free(path, FALSE);
}

/* Returns the item of @key. If there is none, adds one of zeros. */
static void *get(GHashTable *index, GPtrArray *list, const void *key, size_t size)
{
	void *item = g_hash_table_lookup(index, key);

	if (!item) {
		item = g_malloc0(size);
		g_hash_table_insert(index, (void *)key, item);
		g_ptr_array_add(list, item);
	}
	return item;
}

/*
 * Merge the @nr_more calls at @more into the *@count at *@sum, and take over their rows. Keep as
 * many calls as the thread that kept most.
 */
static void take_slowest(struct rd_call **sum, uint32_t *count, struct rd_call *more,
			 uint32_t nr_more)
{
	uint32_t i = *count, j = MIN(nr_more, KTAU_SLOWEST_MAX);
	uint32_t kept = MAX(MAX(i, j), MIN(i + j, KTAU_SLOW_CALLS));

	if (kept > i)
		*sum = g_renew(struct rd_call, *sum, kept);
	*count = kept;
	/* Merge from the quickest up. */
	while (j) {
		bool ours = i && rd_call_slower(&(*sum)[i - 1], &more[j - 1]) > 0;
		struct rd_call *from = ours ? &(*sum)[--i] : &more[--j];

		if (i + j >= kept) {
			rd_usage_clear(&from->usage);
		} else {
			(*sum)[i + j] = *from;
			from->usage = (struct rd_usage){};
		}
	}
}

static void count_thread(struct summary_region *to, const struct rd_thread *thread)
{
	if (thread->execs && !to->execing)
		to->execing = g_hash_table_new(NULL, NULL);
	if (thread->summed)
		to->nr_threads += thread->summed->nr_threads;
	else
		to->nr_threads += !thread->execs || g_hash_table_add(to->execing, (void *)thread->origin);
}

/*
 * A shell that waits for its child is not the program of interest. An older recording does not say
 * which waits were idle.
 */
static uint64_t rank_ns(const struct rd_region *region, const struct rd_thread *thread)
{
	if (!region->root)
		return region->incl_ns;
	return region->incl_ns - (thread->has_waits ? rd_usage_idle_ns(&region->usage) :
						      summary_shares(&region->usage).blocked_ns);
}

static void add_region(struct summary_region *to, struct rd_region *region,
		       const struct rd_thread *thread)
{
	struct rd_region *sum = &to->sum;
	bool has_kernel = thread->watch;
	const struct rd_row *row;

	count_thread(to, thread);
	to->absent_ns += has_kernel ? 0 : region->incl_ns;
	to->absent_self_ns += has_kernel ? 0 : region->excl_ns;
	to->rank_ns += rank_ns(region, thread);
	to->idle_self_ns += rd_usage_idle_ns(&region->self);
	sum->name = region->name;
	sum->own |= region->own;
	sum->root = region->root;
	sum->detail = sum->detail.group || sum->detail.file ? sum->detail : region->detail;
	sum->throttled |= region->throttled;
	sum->skipped += region->skipped;
	sum->calls += region->calls;
	sum->child_calls += region->child_calls;
	sum->incl_ns += region->incl_ns;
	sum->excl_ns += region->excl_ns;
	rd_usage_add(&sum->usage, &region->usage, ~0U);
	rd_usage_add(&sum->self, &region->self, RD_EVENTS);
	rd_usage_for_each(row, &region->self) {
		if (rd_is_spinning(row->cell))
			rd_usage_add_row(&sum->self, row);
	}
	rd_latency_add(&sum->latency, &region->latency);
	take_slowest(&sum->slowest, &sum->nr_slowest, region->slowest, region->nr_slowest);
}

/* A string of the recording that stands for a pair of pointers. */
static const char *pair_key(struct summary *s, const void *a, const void *b)
{
	g_autofree char *key = g_strdup_printf("%p %p", a, b);

	return rd_intern(s->rec, key);
}

/* A key for each node's path. Names can be long, and paths have many. */
static const char **path_keys(struct summary *s, const struct rd_profile *p)
{
	const char **keys = g_new(const char *, p->nr_nodes);

	for (uint32_t i = 0; i < p->nr_nodes; i++) {
		const struct rd_node *parent = p->nodes[i].parent;

		keys[i] = pair_key(s, parent && parent->parent ? keys[parent - p->nodes] : NULL,
				   p->nodes[i].region->name);
	}
	return keys;
}

/* A table shortens it further, and keeps the places where names differ. */
static const char *part_name(struct summary *s, struct indexes *index, const struct rd_value *value)
{
	g_autofree char *path = summary_path(value->node);
	g_autofree char *name = g_strconcat(value->name, " : ", path, NULL);
	g_autofree char *fitted = text_cut(name, MAX_NAME_COLUMNS);
	g_autofree char *numbered = g_strdup_printf("%s~%u", fitted, s->values->len);
	const char *kept = rd_intern(s->rec, fitted);

	return g_hash_table_add(index->part_names, (void *)kept) ? kept : rd_intern(s->rec, numbered);
}

static void add_values(struct summary *s, struct indexes *index, const struct rd_profile *p)
{
	g_autofree const char **keys = NULL;

	for (uint32_t i = 0; i < p->nr_values; i++) {
		const struct rd_value *value = &p->values[i];
		const char *key = value->name;
		struct rd_value *sum;

		if (value->node) {
			keys = keys ?: path_keys(s, p);
			key = pair_key(s, value->name, keys[value->node - p->nodes]);
		}
		sum = get(index->values, s->values, key, sizeof(*sum));
		sum->name = sum->name ?: value->node ? part_name(s, index, value) : value->name;
		sum->monotonic = value->monotonic;
		rd_value_add(sum, value);
	}
}

static void add_mark(struct summary *s, struct indexes *index, const struct rd_process *process,
		     const struct rd_mark *mark)
{
	g_autofree char *key = g_strdup_printf("%p %p %u", mark->text, mark->file, mark->line);
	struct rd_mark *sum = get(index->marks, s->marks, rd_intern(s->rec, key), sizeof(*sum));

	if (!sum->file)
		*sum = (struct rd_mark){ mark->text, mark->file, mark->line, 0, UINT64_MAX, 0 };
	sum->count += mark->count;
	sum->first_ns = MIN(sum->first_ns, rd_time(process, mark->first_ns));
	sum->last_ns = MAX(sum->last_ns, rd_time(process, mark->last_ns));
}

static void add_traffic(struct summary *s, struct indexes *index, const struct rec_traffic *traffic)
{
	uintptr_t key = (uintptr_t)(uint32_t)traffic->peer << 2 | traffic->kind;
	struct rec_traffic *sum = get(index->traffic, s->traffic, (void *)key, sizeof(*sum));

	sum->kind = traffic->kind;
	sum->peer = traffic->peer;
	sum->min_bytes = sum->count ? MIN(sum->min_bytes, traffic->min_bytes) : traffic->min_bytes;
	sum->max_bytes = MAX(sum->max_bytes, traffic->max_bytes);
	sum->count += traffic->count;
	sum->bytes += traffic->bytes;
}

static void add_latency(struct summary *s, struct indexes *index,
			const struct rd_syscall_latency *more)
{
	struct rd_syscall_latency *sum =
		get(index->latencies, s->latencies, more->syscall, sizeof(*sum));

	sum->syscall = more->syscall;
	rd_latency_add(&sum->latency, &more->latency);
}

const struct rd_latency *summary_latency(const struct summary *summary,
					 const struct rd_cell *syscall)
{
	const struct rd_syscall_latency *known;

	rd_for_each(known, summary->latencies) {
		if (known->syscall == syscall)
			return &known->latency;
	}
	return NULL;
}

/* An entry that only continues another gets no line of its own. */
static void add_line(struct summary *s, struct indexes *index, const struct rd_profile *p)
{
	const struct rd_thread *thread = p->thread;
	struct summary_shares shares = summary_shares(&p->regions[0].usage);
	size_t place = thread->continues ? GPOINTER_TO_SIZE(g_hash_table_lookup(index->lines, thread->origin)) : 0;
	struct summary_thread *line;

	if (!place)
		place = g_array_append_vals(s->threads, &(struct summary_thread){}, 1)->len;
	if (thread->execs)
		g_hash_table_insert(index->lines, (void *)thread->origin, GSIZE_TO_POINTER(place));
	line = &g_array_index(s->threads, struct summary_thread, place - 1);
	line->thread = thread;
	line->ns += p->regions[0].incl_ns;
	line->idle_ns += p->idle_ns;
	line->shares.user_ns += shares.user_ns;
	line->shares.kernel_ns += shares.kernel_ns;
	line->shares.blocked_ns += shares.blocked_ns;
	line->shares.queued_ns += shares.queued_ns;
	line->shares.spinning_ns += shares.spinning_ns;
	line->shares.idle_spinning_ns += shares.idle_spinning_ns;
}

static void add_profile(struct summary *s, struct indexes *index, struct rd_profile *p)
{
	const struct rd_thread *thread = p->thread;
	const struct rd_region *root = &p->regions[0];

	add_line(s, index, p);
	rd_usage_add(&s->usage, &root->usage, ~0U);
	s->total_ns += root->incl_ns;
	s->idle_ns += p->idle_ns;
	cost_add(&s->cost, p);
	s->start_ns = MIN(s->start_ns, rd_time(thread->process, thread->start_ns));
	s->end_ns = MAX(s->end_ns, rd_time(thread->process, thread->end_ns));
	s->nr_absent += !thread->watch;

	for (struct rd_region *region = p->regions; region < p->regions + p->nr_regions; region++)
		add_region(get(index->regions[region->root], s->regions, region->name,
			       sizeof(struct summary_region)), region, thread);
	add_values(s, index, p);
	for (uint32_t i = 0; i < p->nr_marks; i++)
		add_mark(s, index, thread->process, &p->marks[i]);
	for (uint32_t i = 0; i < p->nr_traffic; i++)
		add_traffic(s, index, &p->traffic[i]);
	for (uint32_t i = 0; i < p->nr_latencies; i++)
		add_latency(s, index, &p->latencies[i]);
	take_slowest(&s->stalls, &s->nr_stalls, p->stalls, p->nr_stalls);
	processes_add(s->processes, p);
	if (s->tree)
		tree_add(s->tree, p);
}

static int by_time(const void *left, const void *right)
{
	const struct summary_region *a = *(struct summary_region **)left;
	const struct summary_region *b = *(struct summary_region **)right;

	return b->sum.root - a->sum.root ?: rd_descending(a->rank_ns, b->rank_ns) ?:
	       strcmp(a->sum.name, b->sum.name);
}

static uint64_t active_ns(const struct summary_thread *line)
{
	return line->ns - (line->thread->has_waits ? line->idle_ns : line->shares.blocked_ns);
}

static int by_activity(const void *left, const void *right)
{
	const struct summary_thread *a = left, *b = right;

	return a->idle - b->idle ?: rd_descending(active_ns(a), active_ns(b));
}

static void find_idle_threads(struct summary *s)
{
	struct summary_thread *lines = (struct summary_thread *)s->threads->data;
	uint64_t most_ns = 0;

	for (unsigned int i = 0; i < s->threads->len; i++)
		most_ns = MAX(most_ns, active_ns(&lines[i]));
	for (unsigned int i = 0; i < s->threads->len; i++) {
		lines[i].idle = lines[i].ns - lines[i].idle_ns < IDLE_SHARE * MIN(lines[i].ns, most_ns);
		s->nr_idle += lines[i].idle;
	}
}

static void latency_free(void *data)
{
	rd_latency_clear(&((struct rd_syscall_latency *)data)->latency);
	g_free(data);
}

static void region_free(void *data)
{
	struct summary_region *region = data;

	g_clear_pointer(&region->execing, g_hash_table_unref);
	rd_region_clear(&region->sum);
	g_free(region);
}

struct summary *summary_new(struct rd_recording *rec, const GPtrArray *threads, bool with_tree,
			    void (*on_progress)(unsigned int done, unsigned int total))
{
	g_autoptr(GPtrArray) tables =
		g_ptr_array_new_with_free_func((GDestroyNotify)g_hash_table_unref);
	struct summary *s = g_new0(struct summary, 1);
	struct indexes index;
	GHashTable **all[] = {
		&index.regions[0], &index.regions[1], &index.values, &index.part_names,
		&index.marks, &index.traffic,
		&index.latencies, &index.lines,
	};

	for (size_t i = 0; i < G_N_ELEMENTS(all); i++)
		g_ptr_array_add(tables, *all[i] = g_hash_table_new(rd_hash_pointer, NULL));
	s->rec = rec;
	s->regions = g_ptr_array_new_with_free_func(region_free);
	s->threads = g_array_new(FALSE, FALSE, sizeof(struct summary_thread));
	s->values = g_ptr_array_new_with_free_func(g_free);
	s->marks = g_ptr_array_new_with_free_func(g_free);
	s->traffic = g_ptr_array_new_with_free_func(g_free);
	s->latencies = g_ptr_array_new_with_free_func(latency_free);
	s->processes = processes_new(rec);
	s->tree = with_tree ? tree_new() : NULL;
	s->start_ns = UINT64_MAX;

	threads = threads ?: rec->threads;
	for (unsigned int i = 0; i < threads->len; i++) {
		struct rd_profile *profile = rd_profile_load(rec, threads->pdata[i]);

		add_profile(s, &index, profile);
		rd_profile_free(profile);
		on_progress(i + 1, threads->len);
	}

	s->start_ns = MIN(s->start_ns, s->end_ns);
	g_ptr_array_sort(s->regions, by_time);
	find_idle_threads(s);
	cost_finish(&s->cost, rec);
	g_array_sort(s->threads, by_activity);
	processes_finish(s->processes);
	s->first_program = s->tree ? tree_finish(s->tree) : NULL;
	return s;
}

void summary_free(struct summary *s)
{
	g_ptr_array_unref(s->regions);
	g_array_unref(s->threads);
	rd_usage_clear(&s->usage);
	g_ptr_array_unref(s->values);
	g_ptr_array_unref(s->marks);
	g_ptr_array_unref(s->traffic);
	g_ptr_array_unref(s->latencies);
	for (uint32_t i = 0; i < s->nr_stalls; i++)
		rd_usage_clear(&s->stalls[i].usage);
	g_free(s->stalls);
	processes_free(s->processes);
	tree_free(s->tree);
	g_free(s);
}
