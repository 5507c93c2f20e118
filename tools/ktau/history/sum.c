// SPDX-License-Identifier: MIT
/* Adding snapshots to a sum. */
#include <stdlib.h>
#include <string.h>

#include "settings/settings.h"
#include "sum.h"

#define MAX_NAMES	64

struct cell_map {
	uint32_t count;
	struct pair {
		uint32_t from, to;
	} pairs[];
};

void sum_start_rows(struct sum *sum)
{
	sum->rows = g_ptr_array_new_with_free_func(g_free);
	sum->by_key = g_hash_table_new(key_hash, key_equal);
}

struct sum *sum_new(const struct ktau_watch_info *watch, const char *program)
{
	struct sum *sum = g_new(struct sum, 1);

	*sum = (struct sum){
		.watch = watch,
		.of_program = program,
		.head = {
			.msg = { .type = REC_KERNEL_THREAD, .container = ktau_random_id() },
			.watch = watch->id,
			.start_ns = UINT64_MAX,
			.state = program ? KTAU_THREAD_EXITED : KTAU_THREAD_RENEWED,
		},
		.names = g_ptr_array_new(),
		.arguments = g_byte_array_new(),
		.strings = g_string_chunk_new(1024),
		.events = rd_rows_new(),
		.slow = g_array_new(FALSE, FALSE, sizeof(struct call)),
		.stalls = g_array_new(FALSE, FALSE, sizeof(struct call)),
		.histograms = g_ptr_array_new_with_free_func(g_free),
		.limit = UINT_MAX,
	};
	if (program) {
		g_strlcpy(sum->head.program, program, sizeof(sum->head.program));
		g_strlcpy(sum->head.comm, program, sizeof(sum->head.comm));
	}
	sum_start_rows(sum);
	return sum;
}

void sum_free(struct sum *sum)
{
	g_ptr_array_unref(sum->names);
	g_byte_array_unref(sum->arguments);
	g_string_chunk_free(sum->strings);
	g_array_unref(sum->events);
	g_hash_table_unref(sum->by_key);
	g_ptr_array_unref(sum->rows);
	g_clear_pointer(&sum->moved, g_array_unref);
	g_array_unref(sum->slow);
	g_array_unref(sum->stalls);
	g_ptr_array_unref(sum->histograms);
	g_free(sum);
}

uint64_t sum_id(const struct sum *sum)
{
	return sum->head.msg.container;
}

static const char *intern(struct sum *sum, const char *text)
{
	return *text ? g_string_chunk_insert_const(sum->strings, text) : NULL;
}

static const char *string_at(struct sum *sum, const struct ktau_thread *c, uint32_t offset)
{
	return offset < c->strings.count ? intern(sum, (const char *)c + c->strings.offset + offset) :
					   NULL;
}

uint32_t sum_add_row(struct sum *sum, const struct row *more)
{
	struct row *row = g_hash_table_lookup(sum->by_key, &more->key);

	if (!row) {
		row = g_new(struct row, 1);
		*row = (struct row){ more->key, .cell = sum->watch->nr_events + sum->rows->len };
		g_ptr_array_add(sum->rows, row);
		g_hash_table_add(sum->by_key, row);
	}
	row->calls += more->calls;
	row->excl_ns += more->excl_ns;
	row->max_ns = MAX(row->max_ns, more->max_ns);
	return row->cell;
}

uint32_t sum_unknown_waker(struct sum *sum)
{
	return sum_add_row(sum, &(struct row){ .key = { CULPRIT, KTAU_EV_BLOCKED } });
}

static int by_from(const void *a, const void *b)
{
	return rd_ascending(((const struct pair *)a)->from, ((const struct pair *)b)->from);
}

/* The cell as it was before any trim. */
static uint32_t first_cell(const struct sum *sum, const struct cell_map *map, uint32_t cell)
{
	const struct pair *pair;

	if (cell < sum->watch->nr_events)
		return cell;
	pair = bsearch(&(struct pair){ cell, 0 }, map->pairs, map->count, sizeof(*pair), by_from);
	return pair ? pair->to : KTAU_CELL_NONE;
}

uint32_t sum_moved_cell(const struct sum *sum, const GArray *moved, uint32_t cell)
{
	if (!moved || cell < sum->watch->nr_events || cell == KTAU_CELL_NONE)
		return cell;
	return g_array_index(moved, uint32_t, cell - sum->watch->nr_events);
}

uint32_t sum_cell(const struct sum *sum, const struct cell_map *map, uint32_t cell)
{
	return sum_moved_cell(sum, sum->moved, first_cell(sum, map, cell));
}

/* The cells mostly come in order. */
static void map_row(struct sum *sum, struct cell_map *map, uint32_t cell, const struct row *row)
{
	uint32_t at = map->count++;

	for (; at && map->pairs[at - 1].from > cell; at--)
		map->pairs[at] = map->pairs[at - 1];
	map->pairs[at] = (struct pair){ cell, sum_add_row(sum, row) };
}

static void add_culprits(struct sum *sum, struct cell_map *map, const struct ktau_thread *c)
{
	const struct ktau_culprit_row *who;
	const struct ktau_cgroup_row *cgroup;

	rd_each_row(who, c, c->culprits) {
		bool by_name = sum->of_program && who->kind == KTAU_CULPRIT_TASK;

		map_row(sum, map, who->cell, &(struct row){
			{ CULPRIT, who->event, .type = who->kind, .number = by_name ? 0 : who->id,
			  .name = intern(sum, who->name) },
			.calls = who->calls, .excl_ns = who->excl_ns,
		});
	}
	rd_each_row(cgroup, c, c->cgroups)
		map_row(sum, map, cgroup->cell, &(struct row){
			{ CGROUP, .name = intern(sum, cgroup->path) },
			.calls = cgroup->calls, .excl_ns = cgroup->excl_ns,
		});
}

static void add_waits(struct sum *sum, struct cell_map *map, const struct ktau_thread *c)
{
	const struct ktau_wait_row *wait;

	rd_each_row(wait, c, c->waits) {
		uint32_t waker = first_cell(sum, map, wait->waker);

		map_row(sum, map, wait->cell, &(struct row){
			{ WAIT, wait->call, waker == KTAU_CELL_NONE ? sum_unknown_waker(sum) : waker,
			  wait->reason, wait->address, wait->flags & ~KTAU_WAIT_OPEN,
			  string_at(sum, c, wait->site), string_at(sum, c, wait->object) },
			.calls = wait->calls, .excl_ns = wait->excl_ns, .max_ns = wait->max_ns,
		});
	}
}

static void add_paths(struct sum *sum, struct cell_map *map, const struct ktau_thread *c)
{
	const struct ktau_path_row *path;

	rd_each_row(path, c, c->paths)
		map_row(sum, map, path->cell, &(struct row){
			{ PATH, path->event, .link = first_cell(sum, map, path->parent) },
			.calls = path->calls, .excl_ns = path->excl_ns,
		});
}

static int by_length(const void *a, const void *b)
{
	return rd_ascending(((const struct call *)b)->incl_ns, ((const struct call *)a)->incl_ns);
}

void sum_keep_longest(GArray *calls, unsigned int count)
{
	g_array_sort(calls, by_length);
	g_array_set_size(calls, MIN(calls->len, count));
}

static void add_call(const struct sum *sum, const struct cell_map *map, const struct ktau_thread *c,
		     GArray *calls, struct call *call, uint32_t first, uint32_t count)
{
	for (uint32_t i = first; i < first + MIN(count, MAX_PARTS) && i < c->parts.count; i++) {
		struct ktau_part *part = &call->parts[call->nr_parts++];

		memcpy(part, rd_row_at(c, &c->parts, i), sizeof(*part));
		part->cell = first_cell(sum, map, part->cell);
	}
	g_array_append_vals(calls, call, 1);
	if (calls->len == 4 * MAX_CALLS)
		sum_keep_longest(calls, MAX_CALLS);
}

static void add_calls(struct sum *sum, const struct cell_map *map, const struct ktau_thread *c)
{
	const struct ktau_stall_row *stall;
	const struct ktau_slow_row *slow;

	rd_each_row(slow, c, c->slow) {
		struct call call = { slow->incl_ns, .slow = *slow };

		call.slow.culprit = first_cell(sum, map, slow->culprit);
		add_call(sum, map, c, sum->slow, &call, slow->first_part, slow->nr_parts);
	}
	rd_each_row(stall, c, c->stalls)
		add_call(sum, map, c, sum->stalls, &(struct call){ stall->incl_ns, .stall = *stall },
			 stall->first_part, stall->nr_parts);
}

static struct histogram *get_histogram(struct sum *sum, uint32_t cell)
{
	struct histogram *h;

	rd_for_each(h, sum->histograms) {
		if (h->cell == cell)
			return h;
	}
	h = g_new0(struct histogram, 1);
	h->cell = cell;
	g_ptr_array_add(sum->histograms, h);
	return h;
}

static void add_latencies(struct sum *sum, const struct ktau_thread *c)
{
	const struct ktau_latency_row *row;
	const struct ktau_bucket *bucket;

	rd_each_row(row, c, c->latencies) {
		struct histogram *h = get_histogram(sum, row->cell);
		struct ktau_array run = { c->buckets.offset + row->first_bucket * c->buckets.stride,
					  row->nr_buckets, c->buckets.stride, 0 };

		h->max_ns = MAX(h->max_ns, row->max_ns);
		rd_each_row(bucket, c, run)
			h->counts[MIN(bucket->number, KTAU_NR_BUCKETS - 1)] += bucket->count;
	}
}

static void add_name(struct sum *sum, const char *text)
{
	const char *name = sum->names->len < MAX_NAMES ? intern(sum, text) : NULL;

	if (name && !g_ptr_array_find(sum->names, name, NULL))
		g_ptr_array_add(sum->names, (void *)name);
}

static void count_threads(struct sum *sum, const struct ktau_thread *c, const struct rec_sum *about)
{
	bool goes_on = c->state == KTAU_THREAD_EXECED || c->state == KTAU_THREAD_RENEWED;

	if (about) {
		const char *name;

		sum->about.nr_threads += about->nr_threads;
		sum->about.nr_processes += about->nr_processes;
		rd_each_string(name, about, about->names)
			add_name(sum, name);
		return;
	}
	sum->about.nr_threads += !goes_on;
	sum->about.nr_processes += !goes_on && c->tid == c->pid;
	add_name(sum, c->comm);
}

static void add_head(struct sum *sum, const struct ktau_thread *c)
{
	struct ktau_thread *head = &sum->head;

	head->start_ns = MIN(head->start_ns, c->start_ns);
	head->end_ns = MAX(head->end_ns, c->end_ns);
	head->last_ns = MAX(head->last_ns, c->last_ns);
	head->setup_ns += c->setup_ns;
	sum->ticks[0] += c->user_ticks;
	sum->ticks[1] += c->entry_ticks;
	for (size_t i = 0; i < KTAU_LOST_MAX; i++)
		head->lost[i] += c->lost[i];
	sum->cgroup = string_at(sum, c, c->cgroup) ?: sum->cgroup;
	if (sum->of_program)
		return;
	head->pid = c->pid;
	head->tid = c->tid;
	head->ppid = head->ppid ?: c->ppid;
	memcpy(head->comm, c->comm, sizeof(head->comm));
	memcpy(head->program, c->program, sizeof(head->program));
	if (!sum->arguments->len)
		g_byte_array_append(sum->arguments, (const uint8_t *)c + c->arguments.offset,
				    c->arguments.count);
}

struct cell_map *sum_add(struct sum *sum, const struct ktau_thread *c, const struct rec_sum *about)
{
	size_t count = (size_t)c->culprits.count + c->cgroups.count + c->waits.count + c->paths.count;
	struct cell_map *map = g_malloc0(sizeof(*map) + count * sizeof(*map->pairs));
	g_autoptr(GArray) events = rd_rows_new();
	const struct ktau_event_row *event;

	add_head(sum, c);
	count_threads(sum, c, about);
	rd_each_row(event, c, c->events)
		g_array_append_vals(events, (&(struct rec_row){ 0, event->cell, event->calls,
								event->incl_ns, event->excl_ns }), 1);
	rd_rows_add(sum->events, events, 1);
	add_culprits(sum, map, c);
	add_waits(sum, map, c);
	add_paths(sum, map, c);
	add_calls(sum, map, c);
	add_latencies(sum, c);
	return map;
}
