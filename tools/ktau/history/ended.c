// SPDX-License-Identifier: MIT
/*
 * Which threads that have ended are summed by program. The earlier containers of a thread that was
 * renewed become one, or go where the thread goes.
 */
#include <string.h>

#include "format/unwrapped.h"
#include "internal.h"
#include "reader/snapshot.h"

#define OTHER_PROGRAMS	"(others)"
#define MAX_PROGRAMS	256
/* About what the sum of a program takes, if it is to say much. */
#define SUM_BYTES	4096
#define MOST_ROWS	256
#define LEAST_ROWS	8

struct program {
	const char *name;
	uint64_t weight;
	struct sum *sum;
	unsigned int number;
};

static void link_renewals(struct contents *c)
{
	g_autoptr(GHashTable) later = g_hash_table_new(NULL, NULL);

	for (unsigned int i = c->in_order->len; i--; ) {
		struct container *container = c->in_order->pdata[i];
		const struct container *next = g_hash_table_lookup(later, GUINT_TO_POINTER(container->tid));
		bool continued = next && container->state == KTAU_THREAD_RENEWED &&
				 next->start_ns == container->end_ns;

		container->last = continued ? next->last : container;
		g_hash_table_insert(later, GUINT_TO_POINTER(container->tid), container);
	}
}

static struct family *get_family(struct compaction *k, GHashTable *by_key, uint64_t key)
{
	struct family *family = g_hash_table_lookup(by_key, GSIZE_TO_POINTER(key));

	if (!family) {
		family = g_new(struct family, 1);
		*family = (struct family){ .start_ns = UINT64_MAX };
		g_ptr_array_add(k->families, family);
		g_hash_table_insert(by_key, GSIZE_TO_POINTER(key), family);
	}
	return family;
}

static void group_containers(struct compaction *k)
{
	g_autoptr(GHashTable) by_pid = g_hash_table_new(NULL, NULL);
	struct container *container;

	rd_for_each(container, k->contents.in_order) {
		const struct container *last = container->last;
		struct family *family;

		/* A renewed thread lives on, even if its new container is not yet in the file. */
		if (container->about || last->state == KTAU_THREAD_LIVE ||
		    last->state == KTAU_THREAD_RENEWED || last->snapshot->offset >= k->history->settled)
			continue;
		family = get_family(k, by_pid, last->pid);
		family->bytes += container->snapshot->size + container->slice_bytes;
		family->start_ns = MIN(family->start_ns, container->start_ns);
		family->end_ns = MAX(family->end_ns, container->end_ns);
		family->nr_threads++;
		/* The report must go on telling that a program escaped. */
		family->pinned |= container->state == KTAU_THREAD_PRIVILEGED;
		container->family = family;
	}
}

static struct owner *process_of(const struct compaction *k, const struct owner *profile)
{
	return g_hash_table_lookup(k->contents.owners, &profile->process);
}

/* A profile goes with its container. Without the module, it goes with its process, the oldest first. */
static void group_profiles(struct compaction *k)
{
	g_autoptr(GHashTable) by_process = g_hash_table_new(NULL, NULL);
	struct owner *owner, *process;
	GHashTableIter iter;

	g_hash_table_iter_init(&iter, k->contents.owners);
	while (g_hash_table_iter_next(&iter, (void **)&owner, NULL)) {
		const struct container *container = contents_container(&k->contents, owner->container);

		process = owner->process ? process_of(k, owner) : NULL;
		if (container) {
			owner->family = container->family;
		} else if (!owner->container && process && process->ended) {
			owner->family = get_family(k, by_process, process->id);
			owner->family->end_ns = MAX(owner->family->end_ns, owner->whole_offset);
			owner->family->start_ns = owner->family->end_ns;
			owner->family->nr_threads++;
		}
		if (!owner->family)
			continue;
		owner->family->bytes += owner->bytes;
		if (process && process->ended && !process->family) {
			process->family = owner->family;
			owner->family->bytes += process->bytes;
		}
	}
}

uint64_t ended_list(struct compaction *k)
{
	const struct container *container;
	const struct family *family;
	uint64_t bytes = 0;

	link_renewals(&k->contents);
	group_containers(k);
	group_profiles(k);
	rd_for_each(family, k->families)
		bytes += family->bytes;
	rd_for_each(container, k->contents.in_order) {
		if (!container->family && (container->about || container->state == KTAU_THREAD_RENEWED))
			bytes += container->snapshot->size;
	}
	return bytes;
}

/* What lived long, or ended lately, is most likely to be asked about. */
static double interest(const struct family *family, uint64_t now_ns)
{
	double life_ns = rd_minus(family->end_ns, family->start_ns) + SECOND_NS;

	return family->pinned + life_ns / (life_ns + rd_minus(now_ns, family->end_ns));
}

static int by_interest(const void *left, const void *right, void *now_ns)
{
	const struct family *a = *(struct family **)left, *b = *(struct family **)right;
	double first = interest(a, *(uint64_t *)now_ns), second = interest(b, *(uint64_t *)now_ns);

	return (second > first) - (second < first) ?: rd_ascending(b->end_ns, a->end_ns);
}

static void choose_families(struct compaction *k, uint64_t bytes)
{
	unsigned int threads = history_max_ended(k->history) / 4;
	struct family *family;

	g_ptr_array_sort_with_data(k->families, by_interest, &k->now_ns);
	rd_for_each(family, k->families) {
		family->summed = family->bytes > bytes || family->nr_threads > threads;
		bytes -= family->summed ? 0 : family->bytes;
		threads -= family->summed ? 0 : family->nr_threads;
	}
}

static bool goes_to_program(const struct container *container)
{
	return container->about || (container->family && container->family->summed);
}

static struct sum *new_sum(struct compaction *k, const char *program)
{
	struct sum *sum = sum_new(k->history->watch, program);

	g_ptr_array_add(k->sums, sum);
	return sum;
}

static int by_weight(const void *a, const void *b)
{
	return rd_ascending((*(struct program **)b)->weight, (*(struct program **)a)->weight);
}

static uint64_t time_of(struct compaction *k, const struct container *container)
{
	const struct ktau_thread *c = container->about ? contents_load(&k->contents, container->snapshot) :
							 NULL;

	return c ? rd_counted_ns(c) : container->end_ns - container->start_ns;
}

/* The @count programs with most time get a sum each, and the others share one. */
static void assign_programs(struct compaction *k, unsigned int count)
{
	g_autoptr(GPtrArray) programs = g_ptr_array_new_with_free_func(g_free);
	g_autoptr(GHashTable) by_name = g_hash_table_new(NULL, NULL);
	struct program *program, *others = NULL;
	struct container *container;

	rd_for_each(container, k->contents.in_order) {
		if (!goes_to_program(container))
			continue;
		program = g_hash_table_lookup(by_name, container->program);
		if (!program) {
			program = g_new(struct program, 1);
			*program = (struct program){ container->program, .number = container->number };
			g_ptr_array_add(programs, program);
			g_hash_table_insert(by_name, (void *)program->name, program);
		}
		program->weight += time_of(k, container);
	}
	g_ptr_array_sort(programs, by_weight);
	rd_for_each(program, programs) {
		if (k->sums->len - !!others < count && strcmp(program->name, OTHER_PROGRAMS)) {
			program->sum = new_sum(k, program->name);
			continue;
		}
		others = others ?: program;
		program->sum = others->sum ?: new_sum(k, OTHER_PROGRAMS);
		program->number = others->number;
	}
	rd_for_each(container, k->contents.in_order) {
		if (!goes_to_program(container))
			continue;
		program = g_hash_table_lookup(by_name, container->program);
		container->sum = program->sum;
		container->number = program->number;
	}
}

static void assign_renewed(struct compaction *k)
{
	g_autoptr(GHashTable) firsts = g_hash_table_new(NULL, NULL);
	struct container *container, *first;

	rd_for_each(container, k->contents.in_order) {
		if (container->sum || container->state != KTAU_THREAD_RENEWED)
			continue;
		first = g_hash_table_lookup(firsts, container->last) ?: container;
		g_hash_table_insert(firsts, container->last, first);
		container->sum = first->sum ?: new_sum(k, NULL);
		container->number = first->number;
	}
}

static void fill_sums(struct compaction *k)
{
	struct container *container;

	rd_for_each(container, k->contents.in_order) {
		struct rec_sum *about;
		const void *chunk;

		if (!container->sum)
			continue;
		chunk = container->about ? contents_load(&k->contents, container->about) : NULL;
		about = chunk ? g_memdup(chunk, container->about->size) : NULL;
		chunk = contents_load(&k->contents, container->snapshot);
		if (chunk)
			container->map = sum_add(container->sum, chunk, about);
		g_free(about);
		if (!chunk)
			return;
		k->lost_timelines += !!container->slice_bytes;
	}
}

static void trim_sums(struct compaction *k, uint64_t most_bytes)
{
	uint64_t bytes = UINT64_MAX;
	struct sum *sum;

	for (unsigned int limit = MOST_ROWS; limit >= LEAST_ROWS && bytes > most_bytes; limit /= 2) {
		bytes = 0;
		rd_for_each(sum, k->sums) {
			sum_trim(sum, limit);
			bytes += sum_write(sum, NULL);
		}
	}
}

static bool is_summed(const struct owner *owner)
{
	return owner->family && owner->family->summed && !owner->needed;
}

/* What a process has lost must stay counted when its chunks go. */
static void keep_counts(struct compaction *k, const struct stored *chunk)
{
	const void *loaded = chunk->type == REC_LOST || chunk->type == REC_BLOB ?
			     contents_load(&k->contents, chunk) : NULL;
	const struct rec_lost *lost = loaded;
	const struct rec_blob *blob = loaded;
	const struct rec_profile *profile;
	const struct rec_loss *loss;

	if (loaded && chunk->type == REC_BLOB) {
		k->lost_programs += !strncmp(blob->type, REC_BLOB_PROGRAM, sizeof(blob->type));
	} else if (loaded) {
		rd_each_row(loss, lost, lost->lost)
			g_array_append_vals(k->losses, loss, 1);
	} else if (chunk->type == REC_PROFILE) {
		profile = contents_load(&k->contents, chunk);
		k->lost_regions++;
		if (!profile)
			return;
		rd_each_row(loss, profile, profile->lost)
			g_array_append_vals(k->losses, loss, 1);
	}
}

static void drop_chunks(struct compaction *k)
{
	struct owner *owner, *process;
	struct stored *chunk;
	GHashTableIter iter;

	g_hash_table_iter_init(&iter, k->contents.owners);
	while (g_hash_table_iter_next(&iter, (void **)&owner, NULL)) {
		process = owner->process ? process_of(k, owner) : NULL;
		if (process)
			process->needed |= !is_summed(owner);
	}
	rd_for_each(chunk, k->contents.chunks) {
		const struct container *container = contents_container(&k->contents, chunk->id);

		owner = g_hash_table_lookup(k->contents.owners, &chunk->id);
		if (!chunk->stale && owner && is_summed(owner)) {
			keep_counts(k, chunk);
			chunk->stale = true;
		} else if (container && container->sum) {
			chunk->stale = true;
		}
	}
}

void ended_sum(struct compaction *k, uint64_t bytes, uint64_t sum_bytes)
{
	choose_families(k, bytes);
	assign_programs(k, CLAMP(sum_bytes / SUM_BYTES, 2, MAX_PROGRAMS));
	assign_renewed(k);
	fill_sums(k);
	trim_sums(k, sum_bytes);
	drop_chunks(k);
}
