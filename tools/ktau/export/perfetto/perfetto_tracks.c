// SPDX-License-Identifier: MIT
/*
 * Packets and tracks. Perfetto knows a thread by its id alone, and other hosts and pid namespaces
 * use the same ids, so a second user of an id gets one that no kernel gives out.
 */
#include "analysis/cause.h"
#include "analysis/stretch.h"
#include "perfetto.h"
#include "util/text.h"

#define FIRST_MADE_UP_ID	10000000

/* The id that the trace shows for a real pid or tid, which is unique only within @scope. */
struct alias {
	const void *scope;
	uint64_t real;
	uint32_t shown;
	const struct rd_process *process;	/* the last to have it as its pid */
	const struct rd_thread *thread;		/* the last to have it as its tid */
	const struct alias *owner;		/* that thread's pid */
	uint64_t process_uuid, thread_uuid;
};

struct aliases {
	GHashTable *by_scope;
	GHashTable *taken;
	GPtrArray *all;
	uint32_t made_up;
};

static void put_packet(struct perfetto *p, Pf__Packet *packet)
{
	Pf__Trace trace = PF__TRACE__INIT;
	size_t size;

	packet->sequence_id = 1;
	trace.n_packet = 1;
	trace.packet = &packet;
	size = pf__trace__get_packed_size(&trace);
	if (size > p->packed->len)
		g_byte_array_set_size(p->packed, size);
	fwrite_unlocked(p->packed->data, 1, pf__trace__pack(&trace, p->packed->data),
			p->export->out);
}

void perfetto_event(struct perfetto *p, uint64_t time_ns, Pf__Event *event)
{
	Pf__Packet packet = PF__PACKET__INIT;

	packet.has_timestamp = true;
	packet.timestamp = time_ns;
	packet.event = event;
	put_packet(p, &packet);
}

static uint64_t put_track(struct perfetto *p, Pf__Track *track, uint64_t parent, const char *name)
{
	g_autofree char *valid = name ? text_valid(name) : NULL;
	Pf__Packet packet = PF__PACKET__INIT;

	track->uuid = track->uuid ?: ++p->last_uuid;
	track->name = valid;
	track->has_parent_uuid = parent != 0;
	track->parent_uuid = parent;
	packet.track = track;
	put_packet(p, &packet);
	return track->uuid;
}

uint64_t perfetto_track(struct perfetto *p, uint64_t parent, const char *name)
{
	Pf__Track track = PF__TRACK__INIT;

	return put_track(p, &track, parent, name);
}

uint64_t perfetto_counter_track(struct perfetto *p, uint64_t parent, const char *name,
				Pf__Unit unit)
{
	Pf__Counter counter = PF__COUNTER__INIT;
	Pf__Track track = PF__TRACK__INIT;

	counter.unit = unit;
	track.counter = &counter;
	return put_track(p, &track, parent, name);
}

char *perfetto_name(struct perfetto *p, const char *name)
{
	char *valid = g_hash_table_lookup(p->valid, name);

	if (!valid) {
		valid = text_valid(name);
		g_hash_table_insert(p->valid, (void *)name, valid);
	}
	return valid;
}

RD_DEFINE_KEY(alias, offsetof(struct alias, shown));

static struct alias *new_alias(struct aliases *aliases, const void *scope, uint32_t real)
{
	struct alias *alias = g_new0(struct alias, 1);
	bool usable = real && real < FIRST_MADE_UP_ID &&
		      g_hash_table_add(aliases->taken, GUINT_TO_POINTER(real));

	alias->scope = scope;
	alias->real = real;
	alias->shown = usable ? real : FIRST_MADE_UP_ID + aliases->made_up++;
	g_hash_table_add(aliases->by_scope, alias);
	g_ptr_array_add(aliases->all, alias);
	return alias;
}

static struct alias *get_alias(struct aliases *aliases, const struct rd_process *process,
			       uint32_t id)
{
	struct alias key = { .scope = process->watch ?: (const void *)process, .real = id };

	return g_hash_table_lookup(aliases->by_scope, &key) ?: new_alias(aliases, key.scope, id);
}

/* A thread keeps its track across an exec. */
static void place_thread(struct perfetto *p, struct aliases *aliases,
			 const struct rd_thread *thread)
{
	struct alias *pid = get_alias(aliases, thread->process, thread->process->pid);
	struct alias *tid = get_alias(aliases, thread->process, thread->tid);

	if (tid->thread && (tid->owner != pid || tid->thread->end_ns > thread->start_ns)) {
		struct alias *again = new_alias(aliases, tid->scope, thread->tid);

		/* The process keeps its id. */
		if (tid == pid)
			g_hash_table_add(aliases->by_scope, pid);
		tid = again;
	}
	pid->process = thread->process;
	pid->process_uuid = pid->process_uuid ?: ++p->last_uuid;
	tid->thread = thread;
	tid->owner = pid;
	tid->thread_uuid = tid->thread_uuid ?: ++p->last_uuid;
	p->tracks[thread->index] = tid->thread_uuid;
}

static void describe_process(struct perfetto *p, const struct alias *pid)
{
	const struct rd_process *process = pid->process;
	const struct rd_process *first = p->export->rec->processes->pdata[0];
	g_autoptr(GString) name = g_string_new(perfetto_name(p, process->program));
	Pf__Process described = PF__PROCESS__INIT;
	Pf__Track track = PF__TRACK__INIT;

	if (process->rank >= 0)
		g_string_append_printf(name, " rank %d", process->rank);
	if (pid->shown != pid->real)
		g_string_append_printf(name, " (pid %u)", process->pid);
	if (process->source->host != first->source->host || process->rank >= 0)
		g_string_append_printf(name, " on %s", perfetto_name(p, process->source->host));
	described.pid = pid->shown;
	described.name = name->str;
	track.uuid = pid->process_uuid;
	track.process = &described;
	put_track(p, &track, 0, NULL);
}

static void describe_thread(struct perfetto *p, const struct alias *tid)
{
	g_autoptr(GString) name = g_string_new(perfetto_name(p, tid->thread->comm));
	Pf__Thread described = PF__THREAD__INIT;
	Pf__Track track = PF__TRACK__INIT;

	if (tid->shown != tid->real)
		g_string_append_printf(name, " (tid %u)", tid->thread->tid);
	described.pid = tid->owner->shown;
	described.tid = tid->shown;
	described.name = name->str;
	track.uuid = tid->thread_uuid;
	track.thread = &described;
	put_track(p, &track, 0, NULL);
}

static int compare_tid(const struct rd_thread *a, const struct rd_watch *watch, uint32_t tid)
{
	return rd_ascending((uintptr_t)a->watch, (uintptr_t)watch) ?: rd_ascending(a->tid, tid);
}

static int by_tid(const void *a, const void *b)
{
	const struct rd_thread *other = *(struct rd_thread **)b;

	return compare_tid(*(struct rd_thread **)a, other->watch, other->tid) ?:
		       rd_thread_earlier(a, b);
}

static void describe_all(struct perfetto *p)
{
	g_autoptr(GHashTable) by_scope = g_hash_table_new(alias_hash, alias_equal);
	g_autoptr(GHashTable) taken = g_hash_table_new(rd_hash_pointer, NULL);
	g_autoptr(GPtrArray) all = g_ptr_array_new_with_free_func(g_free);
	struct aliases aliases = { by_scope, taken, all, 0 };
	const struct rd_thread *thread;
	const struct alias *alias;

	g_ptr_array_sort(p->by_tid, rd_thread_earlier);
	rd_for_each(thread, p->by_tid)
		place_thread(p, &aliases, thread);
	g_ptr_array_sort(p->by_tid, by_tid);
	rd_for_each(alias, all) {
		if (alias->process)
			describe_process(p, alias);
	}
	rd_for_each(alias, all) {
		if (alias->thread)
			describe_thread(p, alias);
	}
}

/* The measured thread that had @tid at @time_ns, or NULL. */
static const struct rd_thread *find_thread(const struct perfetto *p, const struct rd_watch *watch,
					   uint32_t tid, uint64_t time_ns)
{
	const struct rd_thread *found = NULL;
	size_t low = 0, high = p->by_tid->len;

	while (low < high) {
		size_t middle = (low + high) / 2;
		const struct rd_thread *thread = p->by_tid->pdata[middle];
		int order = compare_tid(thread, watch, tid);

		if (order > 0 || (!order && rd_time(thread->process, thread->start_ns) > time_ns)) {
			high = middle;
		} else {
			low = middle + 1;
			found = order ? NULL : thread;
		}
	}
	return found && rd_time(found->process, found->end_ns) >= time_ns ? found : NULL;
}

uint64_t perfetto_waker_track(struct perfetto *p, const struct rd_thread *woken,
			      const struct rd_cell *culprit, uint64_t time_ns)
{
	const struct rd_thread *waker = culprit->culprit == KTAU_CULPRIT_TASK ?
					find_thread(p, woken->watch, culprit->id, time_ns) : NULL;
	uint64_t track = GPOINTER_TO_SIZE(g_hash_table_lookup(p->wakers, culprit));
	g_autofree char *name = NULL;

	if (waker)
		return p->tracks[waker->index];
	if (track)
		return track;
	name = culprit_text(culprit);
	p->wakers_track = p->wakers_track ?: perfetto_track(p, 0, "Wakers that were not measured");
	track = perfetto_track(p, p->wakers_track, name);
	g_hash_table_insert(p->wakers, (void *)culprit, GSIZE_TO_POINTER(track));
	return track;
}

void perfetto_init(struct perfetto *p, const struct export *e)
{
	*p = (struct perfetto){
		.export = e,
		.packed = g_byte_array_new(),
		.valid = g_hash_table_new_full(NULL, NULL, NULL, g_free),
		.tracks = g_new0(uint64_t, e->rec->threads->len),
		.by_tid = stretch_threads(e->rec),
		.wakers = g_hash_table_new(NULL, NULL),
	};
	describe_all(p);
}

void perfetto_clear(struct perfetto *p)
{
	g_byte_array_unref(p->packed);
	g_hash_table_unref(p->valid);
	g_free(p->tracks);
	g_ptr_array_unref(p->by_tid);
	g_hash_table_unref(p->wakers);
}
