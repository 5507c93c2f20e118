// SPDX-License-Identifier: MIT
/* Threads from profiles and containers, and the processes that they belong to. */
#include <string.h>

#include "format/losses.h"
#include "internal.h"

/* A container does not name its process's REC_PROCESS, so it is found by what both know. */
struct image_key {
	const struct rd_watch *watch;
	const char *program;
	uint64_t pid;
};

static unsigned int key_hash(const void *key)
{
	return rd_hash(key, sizeof(struct image_key));
}

static gboolean key_equal(const void *a, const void *b)
{
	return !memcmp(a, b, sizeof(struct image_key));
}

static void remember(GHashTable *images, struct image_key key, struct rd_image *image)
{
	if (key.watch)
		g_hash_table_insert(images, g_memdup(&key, sizeof(key)), image);
}

static struct image_key key_of(const struct rd_entry *entry)
{
	return (struct image_key){ entry->thread.watch, entry->program, entry->pid };
}

static void add_losses(struct rd_reader *r, const void *chunk, const struct ktau_array *table)
{
	const struct rec_loss *loss;

	rd_each_row(loss, chunk, *table)
		rd_lose(r, rd_intern_fixed(r, loss->cause, sizeof(loss->cause)), loss->count);
}

static uint64_t count_loss(const void *chunk, const struct ktau_array *table, const char *cause)
{
	const struct rec_loss *loss;

	rd_each_row(loss, chunk, *table) {
		if (!strncmp(loss->cause, cause, sizeof(loss->cause)))
			return loss->count;
	}
	return 0;
}

static void join_losses(struct rd_reader *r, const struct rd_subject *subject)
{
	g_autofree struct rec_lost *c = rd_chunk_load(r, &subject->chunk);

	if (!c)
		return;
	add_losses(r, c, &c->lost);
	if (count_loss(c, &c->lost, REC_LOST_TRACE_BYTES) || count_loss(c, &c->lost, REC_LOST_SLICES))
		rd_file_of(subject->chunk.source)->trace_stopped = true;
}

/* A thread's slices are written before its last snapshot. */
static bool may_lack_slices(const struct rd_chunk *snapshot)
{
	const struct rd_file *file = rd_file_of(snapshot->source);

	return file->trace_stopped && file->source.trace == REC_TRACE_KERNEL &&
	       snapshot->offset > file->last_piece;
}

static int by_order(const void *a, const void *b)
{
	return rd_ascending(((const struct rd_piece *)a)->order,
			    ((const struct rd_piece *)b)->order);
}

static GArray *sorted_pieces(const struct rd_subject *subject)
{
	if (subject->pieces)
		g_array_sort(subject->pieces, by_order);
	return subject->pieces;
}

/* The entry of a container whose snapshot is whole, or NULL. */
static struct rd_entry *entry_from_snapshot(struct rd_reader *r, const struct rd_subject *subject)
{
	g_autofree struct ktau_thread *c = rd_chunk_load(r, &subject->chunk);
	struct rd_entry *entry;

	if (!c)
		return NULL;
	entry = rd_alloc(r, 1, sizeof(*entry));
	entry->thread.watch = rd_watch_find(r, subject->chunk.source, c->watch);
	entry->thread.comm = rd_intern_fixed(r, c->comm, sizeof(c->comm));
	entry->thread.tid = c->tid;
	entry->thread.start_ns = c->start_ns;
	entry->thread.end_ns = c->end_ns;
	entry->snapshot = subject->chunk;
	entry->slices = sorted_pieces(subject);
	entry->slices_stopped = may_lack_slices(&subject->chunk) && c->last_ns > c->start_ns;
	entry->checkpoints = subject->checkpoints;
	entry->last_ns = c->last_ns;
	entry->program = rd_intern_fixed(r, c->program, sizeof(c->program));
	entry->pid = c->pid;
	entry->state = c->state;
	entry->status = c->status;
	for (int i = KTAU_LOST_DEPTH; i < KTAU_LOST_MAX; i++)
		rd_lose(r, ktau_loss_name(i), c->lost[i]);
	if (!entry->thread.watch)
		rd_problem(&r->rec, "the names of the events of %s[%u] are missing",
			   entry->thread.comm, c->tid);
	return entry;
}

static void adopt(struct rd_reader *r, struct rd_image *image, struct rd_entry *entry)
{
	struct rd_process *p = &image->process;
	struct rd_thread *thread = &entry->thread;

	/* The kernel's ids are those of the namespace that the user started from. */
	p->pid = entry->pid ?: p->pid ?: thread->tid;
	p->watch = p->watch ?: thread->watch;
	if (!*p->program)
		p->program = entry->program && *entry->program ? entry->program : thread->comm;
	if (!*thread->comm)
		thread->comm = p->program;
	if (!p->threads->len || thread->start_ns < image->start_ns)
		image->start_ns = thread->start_ns;
	image->has_main |= thread->tid == p->pid;

	thread->process = p;
	g_ptr_array_add(p->threads, thread);
}

/* The container's entry if it has one that no other profile took, else a new one. */
static struct rd_entry *claim_entry(struct rd_reader *r, const struct rd_source *source,
				    uint64_t container_id, const struct rd_image *image)
{
	struct rd_subject *container = rd_subject_find(r, RD_CONTAINERS, source, container_id);
	struct rd_entry *entry = container && container_id ? container->joined : NULL;

	if (entry && !entry->thread.process)
		return entry;
	entry = rd_alloc(r, 1, sizeof(*entry));
	entry->thread.comm = rd_intern(&r->rec, "");
	entry->thread.watch = container_id ? image->process.watch : NULL;
	if (container && !container->joined) {
		entry->slices = sorted_pieces(container);
		container->joined = entry;
	}
	return entry;
}

static struct rd_image *get_image(struct rd_reader *r, struct rd_source *source, uint64_t id)
{
	struct rd_subject *subject = rd_subject_get(r, RD_PROCESSES, source, id);

	if (!subject->joined)
		subject->joined = rd_image_new(r, subject->chunk.source ?: source, subject);
	return subject->joined;
}

static void join_profile(struct rd_reader *r, GHashTable *images, struct rd_subject *subject)
{
	g_autofree struct rec_profile *c = rd_chunk_load(r, &subject->chunk);
	struct rd_source *source = subject->source;
	struct rd_thread *thread;
	struct rd_image *image;
	struct rd_entry *entry;

	if (!c && !subject->pieces)
		return;
	image = get_image(r, source, c ? c->process : subject->traced.process);
	entry = claim_entry(r, source, c ? c->container : subject->traced.container, image);
	entry->trace = sorted_pieces(subject);
	thread = &entry->thread;
	thread->id = subject->id;
	thread->tid = thread->tid ?: c ? c->tid : subject->traced.tid;
	if (!entry->snapshot.size)
		thread->start_ns = c ? c->start_ns : subject->traced.start_ns;
	thread->end_ns = MAX(thread->end_ns, thread->start_ns);

	if (c) {
		if (c->end_ns > thread->end_ns || !*thread->comm)
			thread->comm = rd_intern_fixed(r, c->comm, sizeof(c->comm));
		thread->end_ns = MAX(thread->end_ns, c->end_ns);
		entry->profile = subject->chunk;
		entry->lost_records = count_loss(c, &c->lost, REC_LOST_RECORDS);
		entry->records_stopped = rd_file_of(subject->chunk.source)->trace_stopped;
		add_losses(r, c, &c->lost);
	} else {
		rd_problem(&r->rec, "thread %u has a timeline, but its profile is missing",
			   thread->tid);
	}
	subject->joined = entry;
	adopt(r, image, entry);
	if (entry->snapshot.size)
		remember(images, key_of(entry), image);
}

int rd_thread_earlier(const void *a, const void *b)
{
	return rd_ascending((*(struct rd_thread **)a)->start_ns,
			    (*(struct rd_thread **)b)->start_ns);
}

/* Threads that used no region. A second main thread means an exec of the same program. */
static void join_bare_threads(struct rd_reader *r, GHashTable *images)
{
	g_autoptr(GPtrArray) bare = g_ptr_array_new();
	struct rd_subject *subject;
	struct rd_entry *entry;

	rd_for_each(subject, r->subjects[RD_CONTAINERS].list) {
		entry = subject->joined;
		if (!entry)
			rd_problem(&r->rec,
				   "%s has kernel data of a thread that it does not describe",
				   subject->source->path);
		else if (!entry->thread.process)
			g_ptr_array_add(bare, entry);
	}
	g_ptr_array_sort(bare, rd_thread_earlier);

	rd_for_each(entry, bare) {
		struct image_key key = key_of(entry);
		struct rd_image *image = g_hash_table_lookup(images, &key);

		if (!image || (image->has_main && entry->thread.tid == entry->pid)) {
			image = rd_image_new(r, entry->snapshot.source, NULL);
			remember(images, key, image);
		}
		adopt(r, image, entry);
	}
}

static int by_place_in_job(const void *left, const void *right)
{
	const struct rd_process *a = *(struct rd_process **)left, *b = *(struct rd_process **)right;

	return rd_ascending(!a->threads->len, !b->threads->len) ?:
	       rd_ascending(a->source->run->index, b->source->run->index) ?:
	       rd_ascending((uint32_t)a->rank, (uint32_t)b->rank) ?:
	       strverscmp(a->source->host, b->source->host) ?:
	       rd_ascending(rd_image_of(a)->start_ns, rd_image_of(b)->start_ns);
}

static int main_first(const void *left, const void *right)
{
	const struct rd_thread *a = *(struct rd_thread **)left, *b = *(struct rd_thread **)right;

	return rd_descending(a->tid == a->process->pid, b->tid == b->process->pid) ?:
	       rd_thread_earlier(left, right);
}

static void number_all(struct rd_recording *rec)
{
	unsigned int nr_processes = 0;
	struct rd_thread *thread;
	struct rd_process *p;

	g_ptr_array_sort(rec->processes, by_place_in_job);
	rd_for_each(p, rec->processes) {
		if (!p->threads->len) {
			if (rd_image_of(p)->state == REC_PROCESS_RUNNING)
				rd_problem(rec, "no thread of %s[%u] was written out", p->program,
					   p->pid);
			continue;
		}
		p->index = nr_processes++;
		if (!*p->program)
			p->program = rd_intern(rec, "(unknown program)");
		g_ptr_array_sort(p->threads, main_first);
		rd_for_each(thread, p->threads) {
			thread->index = rec->threads->len;
			g_ptr_array_add(rec->threads, thread);
		}
	}
	g_ptr_array_set_size(rec->processes, nr_processes);
}

void rd_join(struct rd_reader *r)
{
	g_autoptr(GHashTable) images = g_hash_table_new_full(key_hash, key_equal, g_free, NULL);
	struct rd_subject *subject;

	rd_for_each(subject, r->subjects[RD_WATCHES].list) {
		rd_watch_load(r, subject);
		for (size_t i = 0; i < G_N_ELEMENTS(subject->watch_lost); i++)
			rd_lose(r, ktau_loss_name(i), subject->watch_lost[i]);
	}
	rd_for_each(subject, r->subjects[RD_LOSSES].list)
		join_losses(r, subject);
	rd_for_each(subject, r->subjects[RD_PROCESSES].list) {
		struct rd_image *image = get_image(r, subject->source, subject->id);
		const struct rd_process *p = &image->process;

		remember(images, (struct image_key){ p->watch, p->program, p->pid }, image);
	}
	rd_for_each(subject, r->subjects[RD_CONTAINERS].list)
		subject->joined = entry_from_snapshot(r, subject);
	rd_for_each(subject, r->subjects[RD_PROFILES].list)
		join_profile(r, images, subject);
	join_bare_threads(r, images);
	rd_for_each(subject, r->subjects[RD_PROCESSES].list)
		rd_image_add_blobs(r, subject);
	number_all(&r->rec);
}
