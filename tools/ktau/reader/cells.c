// SPDX-License-Identifier: MIT
/* Map the cell numbers of each watch and thread to one set of cells for the whole recording. */
#include <limits.h>
#include <string.h>

#include "history.h"

static const char *const builtin_names[] = KTAU_EV_NAMES;
static const char *const extra_names[] = KTAU_EXTRA_NAMES;
static const char *const reason_names[] = KTAU_WAIT_REASON_NAMES;

struct wait_cell {
	struct rd_cell cell;
	struct rd_wait wait;
};

static unsigned int wait_hash(const struct rd_wait *wait)
{
	const uintptr_t words[] = {
		wait->reason << 1 | wait->idle, (uintptr_t)wait->site, (uintptr_t)wait->call,
		(uintptr_t)wait->object, (uintptr_t)wait->stack, (uintptr_t)wait->waker,
		(uintptr_t)wait->waker_stack, (uintptr_t)wait->awake,
	};

	return rd_hash(words, sizeof(words));
}

static bool wait_equal(const struct rd_wait *a, const struct rd_wait *b)
{
	return a->reason == b->reason && a->idle == b->idle && a->site == b->site &&
	       a->call == b->call && a->object == b->object && a->stack == b->stack &&
	       a->waker == b->waker && a->waker_stack == b->waker_stack && a->awake == b->awake;
}

static unsigned int cell_hash(const void *data)
{
	const struct rd_cell *cell = data;
	const uintptr_t words[] = {
		(uintptr_t)cell->name, (uintptr_t)cell->event, (uintptr_t)cell->parent,
		(uintptr_t)cell->host, (uintptr_t)cell->stack, cell->id,
	};

	return cell->wait ? wait_hash(cell->wait) : rd_hash(words, sizeof(words));
}

static gboolean cell_equal(const void *left, const void *right)
{
	const struct rd_cell *a = left, *b = right;

	if (a->wait && b->wait)
		return wait_equal(a->wait, b->wait);
	return a->kind == b->kind && a->id == b->id && a->name == b->name && a->event == b->event &&
	       a->parent == b->parent && a->culprit == b->culprit && a->host == b->host &&
	       a->stack == b->stack;
}

static const struct rd_cell *intern_cell(struct rd_reader *r, struct rd_cell *like)
{
	struct rd_cell *cell;

	like->name = rd_intern(&r->rec, *like->name ? like->name : "?");
	cell = g_hash_table_lookup(r->cells, like);
	if (!cell) {
		cell = g_memdup(like, sizeof(*like));
		g_hash_table_add(r->cells, cell);
	}
	return cell;
}

const struct rd_cell *rd_wait_cell(struct rd_reader *r, const struct rd_wait *wait)
{
	struct rd_cell like = {
		.kind = RD_WAIT, .event = wait->awake ?: r->rec.builtin[KTAU_EV_BLOCKED], .wait = wait
	};
	struct wait_cell *made = g_hash_table_lookup(r->cells, &like);

	if (!made) {
		made = g_new(struct wait_cell, 1);
		*made = (struct wait_cell){ like, *wait };
		made->cell.name = rd_intern(&r->rec, reason_names[wait->reason]);
		made->cell.wait = &made->wait;
		g_hash_table_add(r->cells, made);
	}
	return &made->cell;
}

const struct rd_cell *rd_sample_cell(struct rd_reader *r, const struct rd_cell *outermost,
				     const struct rd_cell *event, const struct rd_stack *stack)
{
	return intern_cell(r, &(struct rd_cell){
		.kind = RD_SAMPLE, .name = event->name, .event = event, .parent = outermost,
		.stack = stack,
	});
}

static unsigned int hash_bytes(const void *bytes)
{
	return rd_hash(g_bytes_get_data((GBytes *)bytes, NULL), g_bytes_get_size((GBytes *)bytes));
}

void rd_cells_init(struct rd_reader *r)
{
	r->cells = g_hash_table_new_full(cell_hash, cell_equal, g_free, NULL);
	r->event_tables = g_hash_table_new_full(hash_bytes, g_bytes_equal,
						(GDestroyNotify)g_bytes_unref, NULL);
	for (uint32_t id = 0; id < RD_ENTRY; id++) {
		bool extra = id >= KTAU_EV_FIRST_SYSCALL;
		struct rd_cell like = {
			.kind = id <= KTAU_EV_FAULT || extra ? RD_BUILTIN : RD_SUM,
			.id = id,
			.name = extra ? extra_names[id - KTAU_EV_FIRST_SYSCALL] : builtin_names[id],
		};

		r->rec.builtin[id] = intern_cell(r, &like);
	}
	r->rec.builtin[RD_ENTRY] =
		intern_cell(r, &(struct rd_cell){ .kind = RD_BUILTIN, .id = RD_ENTRY, .name = "entry" });
	r->entry_path = intern_cell(r, &(struct rd_cell){ .kind = RD_PATH, .name = "entry",
							  .event = r->rec.builtin[RD_ENTRY] });
	r->unknown_waker = intern_cell(r, &(struct rd_cell){
		.kind = RD_CULPRIT, .name = "unknown", .event = r->rec.builtin[KTAU_EV_BLOCKED]
	});
	r->other_wait = rd_wait_cell(r, &(struct rd_wait){ .waker = r->unknown_waker });
	r->other_calls = intern_cell(r, &(struct rd_cell){ .kind = RD_SYSCALL, .name = "(other calls)" });
}

static const struct rd_cell *event_cell(struct rd_reader *r, uint32_t number, bool fixed,
					const char *name)
{
	struct rd_cell like = { .kind = fixed ? RD_SYSCALL : RD_FUNCTION, .name = name };

	if (number < KTAU_EV_FIRST_SYSCALL)
		return r->rec.builtin[number];
	for (size_t i = 0; fixed && i < KTAU_NR_EXTRA; i++) {
		if (!strcmp(name, extra_names[i]))
			return r->rec.builtin[KTAU_EV_FIRST_SYSCALL + i];
	}
	return intern_cell(r, &like);
}

static void name_events(struct rd_reader *r, struct rd_events *events, const struct rec_watch *c)
{
	const char *name = rd_strings(c, &c->names), *end = name + c->names.count;

	events->cells = rd_alloc(r, c->nr_events, sizeof(*events->cells));
	for (uint32_t i = 0; i < c->nr_events && name < end; i++, name += strlen(name) + 1)
		events->cells[events->nr_cells++] = event_cell(r, i, i < c->nr_fixed, name);
}

static void list_series(struct rd_reader *r, struct rd_events *events, const struct rec_watch *c)
{
	const struct rec_selected *row;

	events->series = rd_alloc(r, c->selected.count, sizeof(*events->series));
	events->series_of = rd_alloc(r, events->nr_cells, sizeof(*events->series_of));
	memset(events->series_of, -1, events->nr_cells * sizeof(*events->series_of));
	rd_each_row(row, c, c->selected) {
		if (row->cell >= events->nr_cells || row->value > REC_VALUE_NUM ||
		    events->series_of[row->cell][row->value] >= 0)
			continue;
		events->series_of[row->cell][row->value] = events->nr_series;
		events->series[events->nr_series++] =
			(struct rd_series){ events->cells[row->cell], row->value };
	}
}

/* Each rank of a job has its own watch, all with the same events, so the table is shared. */
static const struct rd_events *get_events(struct rd_reader *r, const struct rec_watch *c)
{
	const uint32_t counts[] = { c->nr_fixed, c->nr_events, c->names.count };
	GByteArray *bytes = g_byte_array_new();
	const struct rec_selected *row;
	g_autoptr(GBytes) key = NULL;
	struct rd_events *events;

	g_byte_array_append(bytes, (const void *)counts, sizeof(counts));
	g_byte_array_append(bytes, (const void *)rd_strings(c, &c->names), c->names.count);
	rd_each_row(row, c, c->selected)
		g_byte_array_append(bytes, (const void *)row, sizeof(*row));
	key = g_byte_array_free_to_bytes(bytes);

	events = g_hash_table_lookup(r->event_tables, key);
	if (!events) {
		events = rd_alloc(r, 1, sizeof(*events));
		name_events(r, events, c);
		list_series(r, events, c);
		g_hash_table_insert(r->event_tables, g_steal_pointer(&key), events);
	}
	return events;
}

void rd_watch_load(struct rd_reader *r, struct rd_chunk_group *group)
{
	g_autofree struct rec_watch *c = rd_chunk_load(r, &group->chunk);
	struct rd_watch *watch;
	const uint32_t *gone;

	if (!c)
		return;
	watch = rd_alloc(r, 1, sizeof(*watch));
	watch->id = group->id;
	watch->events = get_events(r, c);
	watch->engine = c->engine;
	watch->cost_ps = c->cost_ps;
	group->joined = watch;

	rd_each_row(gone, c, c->gone) {
		const struct rd_events *events = watch->events;

		if (*gone < events->nr_cells &&
		    g_hash_table_add(r->seen, (void *)events->cells[*gone]))
			g_ptr_array_add(r->rec.gone, (void *)events->cells[*gone]);
	}
}

const struct rd_watch *rd_watch_find(struct rd_reader *r, const struct rd_source *source,
				     uint64_t id)
{
	const struct rd_chunk_group *group = id ? rd_group_find(r, RD_WATCHES, source, id) : NULL;

	return group ? group->joined : NULL;
}

const struct rd_cell *rd_snapshot_cell(const struct rd_snapshot *snapshot, uint32_t number)
{
	if (!snapshot->events)
		return NULL;
	if (number < snapshot->events->nr_cells)
		return snapshot->events->cells[number];
	return g_hash_table_lookup(snapshot->own, GUINT_TO_POINTER(number));
}

static void define(struct rd_reader *r, struct rd_snapshot *snapshot, uint32_t number,
		   struct rd_cell *like)
{
	if (number != KTAU_CELL_NONE)
		g_hash_table_insert(snapshot->own, GUINT_TO_POINTER(number),
				    (void *)intern_cell(r, like));
}

static void define_culprit(struct rd_reader *r, struct rd_snapshot *snapshot,
			   const struct ktau_culprit_row *row, const char *host)
{
	struct rd_cell like = { .kind = RD_CULPRIT, .culprit = row->kind };
	char name[sizeof(row->name) + 1] = "";

	if (row->event < KTAU_EV_BLOCKED || row->event > KTAU_EV_SOFTIRQ)
		return;
	like.event = r->rec.builtin[row->event];
	like.name = memcpy(name, row->name, sizeof(row->name));
	switch (row->kind) {
	case KTAU_CULPRIT_TASK:
		like.host = host;
		like.id = row->id;
		break;
	case KTAU_CULPRIT_IRQ:
		like.id = row->id;
		break;
	case KTAU_CULPRIT_VECTOR:
	case KTAU_CULPRIT_SOFTIRQ:
		break;
	case KTAU_CULPRIT_HIDDEN:
		like.name = "another user's task";
		break;
	case KTAU_CULPRIT_IDLE:
		like.name = "idle";
		break;
	default:
		like.culprit = KTAU_CULPRIT_UNKNOWN;
		like.name = "unknown";
	}
	define(r, snapshot, row->cell, &like);
}

static void define_cgroup(struct rd_reader *r, struct rd_snapshot *snapshot,
			  const struct ktau_cgroup_row *row, const char *host)
{
	struct rd_cell like = {
		.kind = RD_CULPRIT,
		.culprit = *row->path ? KTAU_CULPRIT_CGROUP : KTAU_CULPRIT_UNKNOWN,
		.name = *row->path ? rd_intern_fixed(r, row->path, sizeof(row->path)) : "unknown",
		.event = r->rec.builtin[RD_EXTRA(THROTTLED)],
		.host = host,
	};

	define(r, snapshot, row->cell, &like);
}

static void define_path(struct rd_reader *r, struct rd_snapshot *snapshot,
			const struct ktau_path_row *row)
{
	struct rd_cell like = {
		.kind = RD_PATH,
		.name = "(other kernel paths)",
		.event = rd_snapshot_cell(snapshot, row->event),
		.parent = rd_snapshot_cell(snapshot, row->parent),
	};

	if (like.event && !(RD_KIND(like.event->kind) & RD_EVENTS))
		like.event = NULL;
	if (like.parent &&
	    (!like.event || like.parent->kind != RD_PATH || like.parent->id == RD_MAX_PATH_DEPTH))
		like.parent = NULL;
	like.id = like.parent ? like.parent->id + 1 : 0;
	if (like.event)
		like.name = like.event->name;
	define(r, snapshot, row->cell, &like);
}

struct rd_snapshot *rd_snapshot_load(struct rd_reader *r, const struct rd_thread_priv *priv,
				     unsigned int kinds)
{
	struct rd_snapshot *snapshot = g_new0(struct rd_snapshot, 1);
	const struct ktau_culprit_row *culprit;
	const struct ktau_cgroup_row *cgroup;
	const struct ktau_path_row *path;
	struct ktau_thread *c;

	snapshot->own = g_hash_table_new(rd_hash_pointer, NULL);
	if (!priv->thread.watch)
		return snapshot;
	snapshot->events = priv->thread.watch->events;
	c = rd_chunk_load(r, &priv->snapshot);
	if (c && priv->past) {
		rd_adjust_snapshot(priv, c);
		if (!rd_snapshot_fits(c)) {
			rd_damaged(r, priv->snapshot.source, priv->snapshot.offset);
			g_clear_pointer(&c, g_free);
		}
	}
	snapshot->message = c;

	if (c && (kinds & RD_KIND(RD_CULPRIT))) {
		rd_each_row(culprit, c, c->culprits)
			define_culprit(r, snapshot, culprit, priv->snapshot.source->host);
		rd_each_row(cgroup, c, c->cgroups)
			define_cgroup(r, snapshot, cgroup, priv->snapshot.source->host);
	}
	if (c && (kinds & RD_KIND(RD_PATH))) {
		rd_each_row(path, c, c->paths)
			define_path(r, snapshot, path);
	}
	return snapshot;
}

const char *rd_snapshot_string(struct rd_reader *r, const struct ktau_thread *c, uint32_t offset)
{
	const char *text = rd_strings(c, &c->strings) + offset;

	/* The limit keeps many offsets into one long string from costing quadratic memory. */
	return *text ? rd_intern_fixed(r, text, strnlen(text, PATH_MAX)) : NULL;
}

void rd_snapshot_free(struct rd_snapshot *snapshot)
{
	if (!snapshot)
		return;
	g_hash_table_unref(snapshot->own);
	g_free(snapshot->message);
	g_free(snapshot);
}
