// SPDX-License-Identifier: MIT
/*
 * Snapshots added up. Each thread numbers its culprits, waits and paths for itself, so a sum knows
 * them by what they mean. Its own cells are numbered in the order in which it met them.
 */
#include <stdlib.h>
#include <string.h>

#include "base/hash.h"
#include "internal.h"
#include "settings/settings.h"

#define MAX_CALLS	64
#define MAX_PARTS	32
#define MAX_NAMES	64
/* With no more rows than this, a sum is to be as small as it can be. */
#define FEW_ROWS	8

enum row_kind { CULPRIT, CGROUP, WAIT, PATH, ROW_KINDS };

/* It has no padding. */
struct key {
	uint32_t kind;
	uint32_t event;		/* a culprit's; a path's last; the call around a wait */
	uint32_t link;		/* the cell of a wait's waker, or of a path's parent */
	uint32_t type;		/* a culprit's kind; a wait's reason */
	uint64_t number;	/* a culprit's id; a wait's address */
	uint64_t flags;
	const char *name;	/* a culprit's, a cgroup's, or that of a wait's site */
	const char *object;
};

struct row {
	struct key key;
	uint32_t cell;
	uint64_t calls, excl_ns, max_ns;
	uint64_t weight_ns;	/* with the paths below it */
};

struct call {
	uint64_t incl_ns;
	union {
		struct ktau_slow_row slow;
		struct ktau_stall_row stall;
	};
	uint32_t nr_parts;
	struct ktau_part parts[MAX_PARTS];
};

struct histogram {
	uint32_t cell;
	uint64_t max_ns;
	uint64_t counts[KTAU_NR_BUCKETS];
};

struct cell_map {
	uint32_t count;
	struct pair {
		uint32_t from, to;
	} pairs[];
};

struct sum {
	const struct ktau_watch_info *watch;
	bool of_program;
	struct ktau_thread head;
	uint64_t ticks[2];		/* in user, and in entry */
	struct rec_sum about;
	GPtrArray *names;
	const char *cgroup;
	GByteArray *arguments;
	GStringChunk *strings;
	GArray *events;
	GPtrArray *rows;		/* by cell */
	GHashTable *by_key;
	GArray *moved;			/* uint32_t: where a trim has put each row; or NULL */
	GArray *slow, *stalls;		/* struct call, whose cells are as before any trim */
	GPtrArray *histograms;
	unsigned int limit;
};

static unsigned int key_hash(const void *key)
{
	return hash_bytes(0, key, sizeof(struct key));
}

static gboolean key_equal(const void *a, const void *b)
{
	return !memcmp(a, b, sizeof(struct key));
}

static void start_rows(struct sum *sum)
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
	start_rows(sum);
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

/* Returns the cell. */
static uint32_t add_row(struct sum *sum, const struct row *more)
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

static uint32_t unknown_waker(struct sum *sum)
{
	return add_row(sum, &(struct row){ .key = { CULPRIT, KTAU_EV_BLOCKED } });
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

static uint32_t moved_cell(const struct sum *sum, const GArray *moved, uint32_t cell)
{
	if (!moved || cell < sum->watch->nr_events || cell == KTAU_CELL_NONE)
		return cell;
	return g_array_index(moved, uint32_t, cell - sum->watch->nr_events);
}

uint32_t sum_cell(const struct sum *sum, const struct cell_map *map, uint32_t cell)
{
	return moved_cell(sum, sum->moved, first_cell(sum, map, cell));
}

/* The cells mostly come in order. */
static void map_row(struct sum *sum, struct cell_map *map, uint32_t cell, const struct row *row)
{
	uint32_t at = map->count++;

	for (; at && map->pairs[at - 1].from > cell; at--)
		map->pairs[at] = map->pairs[at - 1];
	map->pairs[at] = (struct pair){ cell, add_row(sum, row) };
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
			{ WAIT, wait->call, waker == KTAU_CELL_NONE ? unknown_waker(sum) : waker,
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

static void keep_longest(GArray *calls, unsigned int count)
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
		keep_longest(calls, MAX_CALLS);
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

static int by_weight(const void *a, const void *b)
{
	return rd_ascending((*(struct row **)b)->weight_ns, (*(struct row **)a)->weight_ns);
}

/* Set @least_ns so that at most @limit rows of each kind have that much. Returns whether any has less. */
static bool find_least(struct sum *sum, unsigned int limit, uint64_t least_ns[ROW_KINDS])
{
	g_autoptr(GPtrArray) ranked = g_ptr_array_new();
	unsigned int counts[ROW_KINDS] = {};
	bool any = false;
	struct row *row;

	rd_for_each(row, sum->rows)
		row->weight_ns = row->excl_ns;
	for (unsigned int i = sum->rows->len; i--; ) {
		struct row *parent;

		row = sum->rows->pdata[i];
		if (row->key.kind != PATH || row->key.link == KTAU_CELL_NONE)
			continue;
		parent = sum->rows->pdata[row->key.link - sum->watch->nr_events];
		parent->weight_ns += row->weight_ns;
	}
	g_ptr_array_extend(ranked, sum->rows, NULL, NULL);
	g_ptr_array_sort(ranked, by_weight);
	rd_for_each(row, ranked) {
		if (counts[row->key.kind]++ == limit) {
			least_ns[row->key.kind] = row->weight_ns + 1;
			any = true;
		}
	}
	return any;
}

/* At first a task loses its id, and a wait its object. The next time, both lose who it was. */
static void generalise(struct sum *sum, struct row *row, bool again)
{
	static const enum ktau_loss causes[ROW_KINDS] = {
		KTAU_LOST_CULPRITS, KTAU_LOST_CULPRITS, KTAU_LOST_WAITS, KTAU_LOST_PATHS,
	};
	struct key *key = &row->key, before = *key;

	if (key->kind == PATH) {
		*key = (struct key){ .kind = PATH, KTAU_CELL_NONE, KTAU_CELL_NONE };
	} else if (key->kind == WAIT) {
		key->number = 0;
		key->object = NULL;
		key->link = again ? unknown_waker(sum) : key->link;
	} else if (again) {
		*key = (struct key){ .kind = key->kind, key->event };
	} else {
		key->number = key->type == KTAU_CULPRIT_TASK ? 0 : key->number;
		return;
	}
	if (!key_equal(key, &before))
		sum->head.lost[causes[key->kind]] += row->calls;
}

static void trim_once(struct sum *sum, unsigned int limit, bool again)
{
	uint64_t least_ns[ROW_KINDS] = {};
	g_autoptr(GPtrArray) old = NULL;
	g_autoptr(GArray) moved = NULL;
	struct row *row;

	if (!find_least(sum, limit, least_ns))
		return;
	old = sum->rows;
	moved = g_array_new(FALSE, FALSE, sizeof(uint32_t));
	g_hash_table_unref(sum->by_key);
	start_rows(sum);
	rd_for_each(row, old) {
		uint32_t cell;

		if (row->key.kind == WAIT || row->key.kind == PATH)
			row->key.link = moved_cell(sum, moved, row->key.link);
		if (row->weight_ns < least_ns[row->key.kind])
			generalise(sum, row, again);
		cell = add_row(sum, row);
		g_array_append_val(moved, cell);
	}
	for (unsigned int i = 0; sum->moved && i < sum->moved->len; i++) {
		uint32_t *cell = &g_array_index(sum->moved, uint32_t, i);

		*cell = moved_cell(sum, moved, *cell);
	}
	sum->moved = sum->moved ?: g_array_ref(moved);
}

/* The rows that say less need room too, and must not push others out at each trim. */
void sum_trim(struct sum *sum, unsigned int limit)
{
	sum->limit = limit;
	trim_once(sum, limit, false);
	trim_once(sum, limit + limit / 2, true);
	keep_longest(sum->slow, MIN(limit / 4, MAX_CALLS));
	keep_longest(sum->stalls, MIN(limit / 4, MAX_CALLS));
}

struct packer {
	const struct sum *sum;
	struct ktau_thread head;
	struct rec_builder b;
	GString *strings;
	GHashTable *offsets;	/* of each text in @strings */
	GHashTable *places;	/* the key of a wait without its waker -> its place plus one */
};

static uint32_t pack_string(struct packer *p, const char *text)
{
	size_t offset = GPOINTER_TO_SIZE(g_hash_table_lookup(p->offsets, text));

	if (offset || !text)
		return offset;
	offset = p->strings->len;
	g_string_append_len(p->strings, text, strlen(text) + 1);
	g_hash_table_insert(p->offsets, (void *)text, GSIZE_TO_POINTER(offset));
	return offset;
}

static uint32_t pack_place(struct packer *p, struct key key)
{
	size_t place;

	key.link = 0;
	place = GPOINTER_TO_SIZE(g_hash_table_lookup(p->places, &key));
	if (!place) {
		place = g_hash_table_size(p->places) + 1;
		g_hash_table_insert(p->places, g_memdup(&key, sizeof(key)), GSIZE_TO_POINTER(place));
	}
	return place - 1;
}

static void pack_row(struct packer *p, const struct row *row)
{
	const struct key *key = &row->key;

	if (key->kind == CULPRIT) {
		struct ktau_culprit_row out = { row->cell, key->event, key->type, key->number,
						row->calls, row->excl_ns, "" };

		g_strlcpy(out.name, key->name ?: "", sizeof(out.name));
		ktau_build_rows(&p->b, &out, 1);
	} else if (key->kind == CGROUP) {
		struct ktau_cgroup_row out = { row->cell, 0, row->calls, row->excl_ns, "" };

		g_strlcpy(out.path, key->name ?: "", sizeof(out.path));
		ktau_build_rows(&p->b, &out, 1);
	} else if (key->kind == WAIT) {
		ktau_build_rows(&p->b, &(struct ktau_wait_row){
			row->cell, pack_place(p, *key), key->type, key->flags, key->event, key->link,
			pack_string(p, key->name), pack_string(p, key->object), key->number,
			row->calls, row->excl_ns, row->max_ns,
		}, 1);
	} else {
		ktau_build_rows(&p->b, &(struct ktau_path_row){ row->cell, key->link, key->event, 0,
								row->calls, row->excl_ns }, 1);
	}
}

static void pack_rows(struct packer *p, enum row_kind kind, struct ktau_array *table, size_t stride)
{
	const struct row *row;

	ktau_build_table(&p->b, table, stride);
	rd_for_each(row, p->sum->rows) {
		if (row->key.kind == kind)
			pack_row(p, row);
	}
}

static void pack_parts(struct packer *p, const GArray *calls)
{
	for (unsigned int i = 0; i < calls->len; i++) {
		struct call call = g_array_index(calls, struct call, i);

		for (uint32_t n = 0; n < call.nr_parts; n++)
			call.parts[n].cell = moved_cell(p->sum, p->sum->moved, call.parts[n].cell);
		ktau_build_rows(&p->b, call.parts, call.nr_parts);
	}
}

static void pack_calls(struct packer *p)
{
	const struct sum *sum = p->sum;
	uint32_t first = 0;

	ktau_build_table(&p->b, &p->head.slow, sizeof(struct ktau_slow_row));
	for (unsigned int i = 0; i < sum->slow->len; i++) {
		struct call call = g_array_index(sum->slow, struct call, i);

		call.slow.culprit = moved_cell(sum, sum->moved, call.slow.culprit);
		call.slow.first_part = first;
		call.slow.nr_parts = call.nr_parts;
		first += call.nr_parts;
		ktau_build_rows(&p->b, &call.slow, 1);
	}
	ktau_build_table(&p->b, &p->head.stalls, sizeof(struct ktau_stall_row));
	for (unsigned int i = 0; i < sum->stalls->len; i++) {
		struct call call = g_array_index(sum->stalls, struct call, i);

		call.stall.first_part = first;
		call.stall.nr_parts = call.nr_parts;
		first += call.nr_parts;
		ktau_build_rows(&p->b, &call.stall, 1);
	}
	ktau_build_table(&p->b, &p->head.parts, sizeof(struct ktau_part));
	pack_parts(p, sum->slow);
	pack_parts(p, sum->stalls);
}

/* By how many bits @count numbers must be shifted for each to fit 32 bits. */
static unsigned int excess_bits(const uint64_t *numbers, size_t count)
{
	uint64_t all = 0;

	while (count--)
		all |= *numbers++;
	return all >> 32 ? g_bit_storage(all >> 32) : 0;
}

static void pack_latencies(struct packer *p)
{
	g_autoptr(GArray) rows = g_array_new(FALSE, FALSE, sizeof(struct ktau_latency_row));
	const struct histogram *h;

	ktau_build_table(&p->b, &p->head.buckets, sizeof(struct ktau_bucket));
	rd_for_each(h, p->sum->histograms) {
		struct ktau_latency_row row = { h->cell, p->head.buckets.count, 0, 0, h->max_ns };
		unsigned int shift = excess_bits(h->counts, KTAU_NR_BUCKETS);

		if (p->sum->limit <= FEW_ROWS) {
			for (uint32_t i = 0; i < KTAU_NR_BUCKETS; i++)
				p->head.lost[KTAU_LOST_LATENCIES] += h->counts[i];
			continue;
		}
		for (uint32_t i = 0; i < KTAU_NR_BUCKETS; i++)
			ktau_build_rows(&p->b, &(struct ktau_bucket){ i, MAX(h->counts[i] >> shift, 1) },
					!!h->counts[i]);
		row.nr_buckets = p->head.buckets.count - row.first_bucket;
		g_array_append_val(rows, row);
	}
	ktau_build_table(&p->b, &p->head.latencies, sizeof(struct ktau_latency_row));
	ktau_build_rows(&p->b, rows->data, rows->len);
}

static size_t finish(struct rec_builder *b, struct rec_writer *writer)
{
	size_t bytes = b->head_bytes + rec_align(b->body.size);

	if (writer)
		ktau_build_end(b, writer);
	else
		ktau_buffer_free(&b->body);
	return bytes;
}

static size_t write_about(const struct sum *sum, struct rec_writer *writer)
{
	struct rec_sum about = sum->about;
	struct rec_builder b;
	const char *name;

	about.chunk = (struct rec_chunk){ .type = REC_SUM, .id = sum_id(sum) };
	ktau_build_begin(&b, &about.chunk, sizeof(about));
	ktau_build_table(&b, &about.names, 1);
	rd_for_each(name, sum->names)
		ktau_build_string(&b, name);
	return finish(&b, writer);
}

size_t sum_write(const struct sum *sum, struct rec_writer *writer)
{
	g_autoptr(GHashTable) places = g_hash_table_new_full(key_hash, key_equal, g_free, NULL);
	g_autoptr(GHashTable) offsets = g_hash_table_new(NULL, NULL);
	g_autoptr(GString) strings = g_string_new_len("", 1);
	struct packer p = { sum, sum->head, .strings = strings, .offsets = offsets, .places = places };
	unsigned int shift = excess_bits(sum->ticks, G_N_ELEMENTS(sum->ticks));

	p.head.user_ticks = sum->ticks[0] >> shift;
	p.head.entry_ticks = sum->ticks[1] >> shift;
	p.head.cgroup = pack_string(&p, sum->cgroup);
	ktau_build_begin(&p.b, (struct rec_chunk *)&p.head, sizeof(p.head));
	ktau_build_table(&p.b, &p.head.events, sizeof(struct ktau_event_row));
	for (unsigned int i = 0; i < sum->events->len; i++) {
		const struct rec_row *row = rd_rows_at(sum->events, i);

		ktau_build_rows(&p.b, &(struct ktau_event_row){ row->cell, 0, row->calls, row->incl_ns,
								row->excl_ns }, 1);
	}
	pack_rows(&p, PATH, &p.head.paths, sizeof(struct ktau_path_row));
	pack_rows(&p, CULPRIT, &p.head.culprits, sizeof(struct ktau_culprit_row));
	pack_rows(&p, CGROUP, &p.head.cgroups, sizeof(struct ktau_cgroup_row));
	pack_rows(&p, WAIT, &p.head.waits, sizeof(struct ktau_wait_row));
	pack_calls(&p);
	pack_latencies(&p);
	ktau_build_table(&p.b, &p.head.arguments, 1);
	ktau_build_rows(&p.b, sum->arguments->data, sum->arguments->len);
	ktau_build_table(&p.b, &p.head.strings, 1);
	ktau_build_rows(&p.b, strings->str, strings->len);
	return finish(&p.b, writer) + (sum->of_program ? write_about(sum, writer) : 0);
}
