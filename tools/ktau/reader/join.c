// SPDX-License-Identifier: MIT
/* Build threads from profiles and containers, and put them in their processes. */
#include <string.h>

#include "format/losses.h"
#include "internal.h"
#include "snapshot.h"

/* A container does not name its REC_PROCESS, so the two are matched by the fields they share. */
struct image_key {
	const struct rd_watch *watch;
	const char *program;
	uint64_t pid;
};

RD_DEFINE_KEY(key, sizeof(struct image_key));

static void index_image(GHashTable *images, struct image_key key, struct rd_image *image)
{
	if (key.watch)
		g_hash_table_insert(images, g_memdup(&key, sizeof(key)), image);
}

static struct image_key key_of(const struct rd_thread_priv *priv)
{
	return (struct image_key){ priv->thread.watch, priv->program, priv->pid };
}

static void add_losses(struct rd_reader *r, const void *chunk, const struct ktau_array *table)
{
	const struct rec_loss *loss;

	rd_each_row(loss, chunk, *table)
		rd_add_loss(r, rd_intern_fixed(r, loss->cause, sizeof(loss->cause)), loss->count);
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

static void join_losses(struct rd_reader *r, const struct rd_chunk_group *group)
{
	g_autofree struct rec_lost *c = rd_chunk_load(r, &group->chunk);

	if (!c)
		return;
	add_losses(r, c, &c->lost);
	if (count_loss(c, &c->lost, REC_LOST_TRACE_BYTES) ||
	    count_loss(c, &c->lost, REC_LOST_SLICES))
		rd_file_of(group->chunk.source)->trace_stopped = true;
}

/* A thread's slices are written before its last snapshot. */
static bool may_lack_slices(const struct rd_chunk *snapshot)
{
	const struct rd_file *file = rd_file_of(snapshot->source);

	return file->trace_stopped && file->source.trace == REC_TRACE_KERNEL &&
	       snapshot->offset > file->last_extent;
}

static int by_order(const void *a, const void *b)
{
	return rd_ascending(((const struct rd_extent *)a)->order,
			    ((const struct rd_extent *)b)->order);
}

static GArray *sorted_extents(const struct rd_chunk_group *group)
{
	if (group->extents)
		g_array_sort(group->extents, by_order);
	return group->extents;
}

static void load_sum(struct rd_reader *r, struct rd_thread_priv *priv, const struct ktau_thread *c)
{
	const struct rd_chunk_group *group = rd_group_find(r, RD_SUMS, priv->snapshot.source, c->msg.container);
	g_autofree struct rec_sum *about = group ? rd_chunk_load(r, &group->chunk) : NULL;
	struct rd_summed *summed;
	const char *name;
	size_t count = 0;

	if (!about)
		return;
	summed = rd_alloc(r, 1, sizeof(*summed));
	*summed = (struct rd_summed){ about->nr_threads, about->nr_processes,
				      rd_alloc(r, about->names.count + 1, sizeof(*summed->names)) };
	rd_each_string(name, about, about->names)
		summed->names[count++] = rd_intern(&r->rec, name);
	priv->thread.summed = summed;
	priv->length_ns += rd_counted_ns(c);
}

/* The last argument lacks its NUL if the kernel cut it. */
static const char *const *load_arguments(struct rd_reader *r, const struct ktau_thread *c)
{
	const char *text = rd_strings(c, &c->arguments);
	size_t size = MIN(c->arguments.count, KTAU_MAX_ARGUMENT_BYTES), count = 1;
	const char **argv;

	if (!size)
		return NULL;
	for (size_t i = 0; i + 1 < size; i++)
		count += !text[i];
	argv = rd_alloc(r, count + 1, sizeof(*argv));
	for (size_t i = 0, at = 0; i < count; i++) {
		size_t length = strnlen(text + at, size - at);

		argv[i] = rd_intern_fixed(r, text + at, length);
		at += length + 1;
	}
	return argv;
}

/* Returns the thread of a container, or NULL if its snapshot is missing or damaged. */
static struct rd_thread_priv *thread_from_snapshot(struct rd_reader *r,
						   const struct rd_chunk_group *group)
{
	g_autofree struct ktau_thread *c = rd_chunk_load(r, &group->chunk);
	struct rd_thread_priv *priv;

	if (!c)
		return NULL;
	priv = rd_alloc(r, 1, sizeof(*priv));
	priv->thread.watch = rd_watch_find(r, group->chunk.source, c->watch);
	priv->thread.comm = rd_intern_fixed(r, c->comm, sizeof(c->comm));
	priv->thread.tid = c->tid;
	priv->thread.start_ns = c->start_ns;
	priv->thread.end_ns = c->end_ns;
	priv->snapshot = group->chunk;
	priv->slices = sorted_extents(group);
	priv->slices_stopped = may_lack_slices(&group->chunk) && c->last_ns > c->start_ns;
	priv->checkpoints = group->checkpoints;
	priv->last_ns = c->last_ns;
	priv->program = rd_intern_fixed(r, c->program, sizeof(c->program));
	priv->pid = c->pid;
	priv->state = c->state;
	priv->status = c->status;
	priv->ppid = c->ppid;
	priv->argv = load_arguments(r, c);
	priv->thread.cgroup = rd_snapshot_string(r, c, c->cgroup);
	priv->thread.has_waits = c->waits.count || c->strings.count;
	load_sum(r, priv, c);
	for (int i = KTAU_LOST_DEPTH; i < KTAU_LOST_MAX; i++)
		rd_add_loss(r, ktau_loss_name(i), c->lost[i]);
	if (!priv->thread.watch)
		rd_problem(&r->rec, "the names of the events of %s[%u] are missing",
			   priv->thread.comm, c->tid);
	return priv;
}

static void add_thread(struct rd_reader *r, struct rd_image *image, struct rd_thread_priv *priv)
{
	struct rd_process *p = &image->process;
	struct rd_thread *thread = &priv->thread;

	/* The kernel's ids are those of the namespace that the user started from. */
	p->pid = priv->pid ?: p->pid ?: thread->tid;
	p->watch = p->watch ?: thread->watch;
	p->argv = p->argv ?: priv->argv;
	/* A process gets another parent when its first one ends. */
	if (!p->ppid || (priv->ppid && thread->tid == p->pid))
		p->ppid = priv->ppid;
	if (!*p->program)
		p->program = priv->program && *priv->program ? priv->program : thread->comm;
	if (!*thread->comm)
		thread->comm = p->program;
	if (!p->threads->len || thread->start_ns < image->start_ns)
		image->start_ns = thread->start_ns;
	image->has_main |= thread->tid == p->pid && priv->state != KTAU_THREAD_RENEWED;

	thread->process = p;
	g_ptr_array_add(p->threads, thread);
}

/* Returns the container's thread if no other profile has taken it, and else a new thread. */
static struct rd_thread_priv *claim_thread(struct rd_reader *r, const struct rd_source *source,
					   uint64_t container_id, const struct rd_image *image)
{
	struct rd_chunk_group *container = rd_group_find(r, RD_CONTAINERS, source, container_id);
	struct rd_thread_priv *priv = container && container_id ? container->joined : NULL;

	if (priv && !priv->thread.process)
		return priv;
	priv = rd_alloc(r, 1, sizeof(*priv));
	priv->thread.comm = rd_intern(&r->rec, "");
	priv->thread.watch = container_id ? image->process.watch : NULL;
	if (container && !container->joined) {
		priv->slices = sorted_extents(container);
		container->joined = priv;
	}
	return priv;
}

static struct rd_image *get_image(struct rd_reader *r, struct rd_source *source, uint64_t id)
{
	struct rd_chunk_group *group = rd_group_get(r, RD_PROCESSES, source, id);

	if (!group->joined)
		group->joined = rd_image_new(r, group->chunk.source ?: source, group);
	return group->joined;
}

static void join_profile(struct rd_reader *r, GHashTable *images, struct rd_chunk_group *group)
{
	g_autofree struct rec_profile *c = rd_chunk_load(r, &group->chunk);
	struct rd_source *source = group->source;
	struct rd_thread *thread;
	struct rd_image *image;
	struct rd_thread_priv *priv;

	if (!c && !group->extents)
		return;
	image = get_image(r, source, c ? c->process : group->traced.process);
	priv = claim_thread(r, source, c ? c->container : group->traced.container, image);
	priv->trace = sorted_extents(group);
	thread = &priv->thread;
	thread->id = group->id;
	thread->tid = thread->tid ?: c ? c->tid : group->traced.tid;
	if (!priv->snapshot.size)
		thread->start_ns = c ? c->start_ns : group->traced.start_ns;
	thread->end_ns = MAX(thread->end_ns, thread->start_ns);

	if (c) {
		if (c->end_ns > thread->end_ns || !*thread->comm)
			thread->comm = rd_intern_fixed(r, c->comm, sizeof(c->comm));
		thread->end_ns = MAX(thread->end_ns, c->end_ns);
		priv->profile = group->chunk;
		priv->lost_records = count_loss(c, &c->lost, REC_LOST_RECORDS);
		priv->records_stopped = rd_file_of(group->chunk.source)->trace_stopped;
		add_losses(r, c, &c->lost);
	} else {
		rd_problem(&r->rec, "thread %u has a timeline, but its profile is missing",
			   thread->tid);
	}
	group->joined = priv;
	add_thread(r, image, priv);
	if (priv->snapshot.size)
		index_image(images, key_of(priv), image);
}

int rd_thread_earlier(const void *a, const void *b)
{
	return rd_ascending((*(struct rd_thread **)a)->start_ns,
			    (*(struct rd_thread **)b)->start_ns);
}

/* Add the threads that used no region. A second main thread means an exec of the same program. */
static void join_kernel_only_threads(struct rd_reader *r, GHashTable *images)
{
	g_autoptr(GPtrArray) kernel_only = g_ptr_array_new();
	struct rd_chunk_group *group;
	struct rd_thread_priv *priv;

	rd_for_each(group, r->groups[RD_CONTAINERS].list) {
		priv = group->joined;
		if (!priv)
			rd_problem(&r->rec,
				   "%s has kernel data of a thread that it does not describe",
				   group->source->path);
		else if (!priv->thread.process)
			g_ptr_array_add(kernel_only, priv);
	}
	g_ptr_array_sort(kernel_only, rd_thread_earlier);

	rd_for_each(priv, kernel_only) {
		struct image_key key = key_of(priv);
		struct rd_image *image = g_hash_table_lookup(images, &key);

		if (!image || (image->has_main && priv->thread.tid == priv->pid)) {
			image = rd_image_new(r, priv->snapshot.source, NULL);
			index_image(images, key, image);
		}
		add_thread(r, image, priv);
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
	struct rd_chunk_group *group;

	rd_for_each(group, r->groups[RD_WATCHES].list) {
		rd_watch_load(r, group);
		for (size_t i = 0; i < G_N_ELEMENTS(group->watch_lost); i++)
			rd_add_loss(r, ktau_loss_name(i), group->watch_lost[i]);
	}
	rd_for_each(group, r->groups[RD_LOSSES].list)
		join_losses(r, group);
	rd_for_each(group, r->groups[RD_PROCESSES].list) {
		struct rd_image *image = get_image(r, group->source, group->id);
		const struct rd_process *p = &image->process;

		index_image(images, (struct image_key){ p->watch, p->program, p->pid }, image);
	}
	rd_for_each(group, r->groups[RD_CONTAINERS].list)
		group->joined = thread_from_snapshot(r, group);
	rd_for_each(group, r->groups[RD_PROFILES].list)
		join_profile(r, images, group);
	join_kernel_only_threads(r, images);
	rd_for_each(group, r->groups[RD_PROCESSES].list)
		rd_image_add_blobs(r, group);
	number_all(&r->rec);
}
