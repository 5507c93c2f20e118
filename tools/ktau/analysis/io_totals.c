// SPDX-License-Identifier: MIT
/* Summing I/O by file, and finding the I/O that the kernel saw and the wrapper did not. */
#include <string.h>

#include "io.h"

#define SYSCALL_NAME(name)	"sys_" #name,

/* In a process with threads, malloc() reads the number of CPUs and vm.overcommit_memory, once. */
#define MALLOC_READS	2

uint64_t io_row_calls(const struct io_row *row)
{
	return row->counts[IO_TIME + IO_READ] + row->counts[IO_TIME + IO_WRITE] +
	       row->counts[IO_TIME + IO_OTHER];
}

uint64_t io_row_user_ns(const struct io_row *row)
{
	uint64_t ns = io_row_ns(row);

	for (int cause = 0; cause < WRAP_NR_CAUSES; cause++)
		ns = rd_minus(ns, row->sums[IO_CAUSE + cause]);
	return ns;
}

double io_row_bandwidth(const struct io_row *row, enum io_direction direction)
{
	uint64_t ns = row->sums[IO_TIME + direction];

	return ns ? 1e3 * row->sums[IO_BYTES + direction] / ns : 0;
}

bool io_recorded(const struct rd_recording *rec)
{
	const struct rd_process *process;

	rd_for_each(process, rec->processes)
		for (uint32_t i = 0; i < process->nr_metadata; i++)
			if (!strcmp(process->metadata[i].key, IO_METADATA))
				return true;
	return false;
}

char *io_parse_quantity(const char *name, enum io_quantity *which)
{
	const char *prefix = strstr(name, IO_FILE_PREFIX), *file;

	if (!prefix || !g_str_has_suffix(name, IO_FILE_SUFFIX))
		return NULL;
	file = prefix + strlen(IO_FILE_PREFIX);
	for (*which = 0; *which < IO_NR_QUANTITIES; ++*which)
		if (strlen(io_quantity_name(*which)) == (size_t)(prefix - name) &&
		    g_str_has_prefix(name, io_quantity_name(*which)))
			return g_strndup(file, strlen(file) - strlen(IO_FILE_SUFFIX));
	return NULL;
}

static void add_value(struct io_totals *totals, GHashTable *rows, const struct rd_thread *thread,
		      const struct rd_value *value)
{
	enum io_quantity which;
	g_autofree char *name = value->node ? NULL : io_parse_quantity(value->name, &which);
	struct io_row *row;

	if (!name || !(value->sum >= 0 && value->sum < 0x1p63))
		return;
	row = g_hash_table_lookup(rows, name);
	if (!row) {
		row = g_new0(struct io_row, 1);
		row->name = g_steal_pointer(&name);
		row->has_kernel = true;
		g_hash_table_insert(rows, row->name, row);
		g_ptr_array_add(totals->rows, row);
	}
	row->sums[which] += value->sum;
	row->counts[which] += value->count;
	row->has_kernel &= !!thread->watch;
}

static bool moves_bytes(const struct rd_cell *cell)
{
	static const char *const names[] = {
		IO_TRANSFER_SYSCALLS(SYSCALL_NAME)
		"sys_sendfile64", "sys_io_uring_setup", "sys_io_uring_enter", "sys_io_submit", NULL
	};

	return cell->kind == RD_SYSCALL && g_strv_contains(names, cell->name);
}

static void add_early_calls(struct rd_usage *early, struct rd_recording *rec,
			    const struct rd_thread *thread, const struct rd_blob *blob)
{
	const struct rd_events *events = thread->watch->events;
	size_t size;
	g_autofree struct ktau_share *shares = rd_blob_load(rec, blob, &size);

	for (size_t i = 0; shares && i < size / sizeof(*shares); i++)
		if (shares[i].cell < events->nr_cells)
			rd_usage_add_row(early, &(struct rd_row){
				.cell = events->cells[shares[i].cell], .calls = shares[i].gain.calls
			});
}

/* What a thread's reads outside the wrapper may hold that is not the program's. */
struct libc_reads {
	uint64_t reads;
	uint64_t preads;
	bool tries;		/* a dlopen() has begun, and its first read is counted */
};

static void add_loader_reads(struct libc_reads *own, struct rd_recording *rec,
			     const struct rd_blob *blob)
{
	size_t size;
	g_autofree struct io_loader *loader = rd_blob_load(rec, blob, &size);

	if (!loader || size < sizeof(*loader))
		return;
	own->preads += loader->preads;
	if (loader->objects) {
		own->reads += loader->objects - own->tries;
		own->tries = false;
	} else if (!loader->preads) {
		own->reads++;
		own->tries = true;
	}
}

static uint64_t late_calls(const struct rd_usage *outside, const struct rd_usage *early,
			   const char *name)
{
	const struct rd_row *row;

	rd_usage_for_each(row, outside)
		if (!strcmp(row->cell->name, name))
			return rd_minus(row->calls, rd_usage_get(early, row->cell)->calls);
	return 0;
}

static void add_unseen(struct io_totals *totals, struct rd_recording *rec,
		       const struct rd_profile *profile)
{
	const GArray *blobs = profile->thread->process->blobs;
	struct rd_usage outside = {}, early = {};
	struct libc_reads own = {};
	const struct rd_row *row;

	for (uint32_t i = 0; i < profile->nr_regions; i++)
		if (g_strcmp0(profile->regions[i].detail.group, IO_GROUP))
			rd_usage_add(&outside, &profile->regions[i].self, RD_KIND(RD_SYSCALL));
	for (unsigned int i = 0; i < blobs->len; i++) {
		const struct rd_blob *blob = &g_array_index(blobs, struct rd_blob, i);

		if (blob->thread == profile->thread && !strcmp(blob->type, IO_BLOB_START))
			add_early_calls(&early, rec, profile->thread, blob);
		else if (blob->thread == profile->thread && !strcmp(blob->type, IO_BLOB_LOADER))
			add_loader_reads(&own, rec, blob);
	}
	if (profile->thread->process->threads->len > 1)
		own.reads += MALLOC_READS;
	/* libc opens and closes a file for each of these reads, and the wrapper sees neither. */
	own.reads = MIN(own.reads, late_calls(&outside, &early, "sys_close"));

	rd_usage_for_each(row, &outside) {
		uint64_t late = rd_minus(row->calls, rd_usage_get(&early, row->cell)->calls);

		if (!moves_bytes(row->cell))
			continue;
		if (!strcmp(row->cell->name, "sys_read"))
			late = rd_minus(late, own.reads);
		else if (!strcmp(row->cell->name, "sys_pread64"))
			late = rd_minus(late, own.preads);
		totals->early_calls += row->calls - late;
		if (late)
			rd_usage_add_row(&totals->unseen,
					 &(struct rd_row){ .cell = row->cell, .calls = late });
	}
	rd_usage_clear(&outside);
	rd_usage_clear(&early);
}

static int by_cause(const void *a, const void *b)
{
	return strcmp(((const struct rd_loss *)a)->cause, ((const struct rd_loss *)b)->cause);
}

void io_count_unwrapped(struct rd_recording *rec)
{
	struct rd_loss loss = { rd_intern(rec, "unwrapped_io_calls"), 0 };
	struct io_totals totals = {};
	const struct rd_thread *thread;
	const struct rd_row *row;

	if (!io_recorded(rec))
		return;
	rd_for_each(thread, rec->threads) {
		struct rd_profile *profile = thread->watch ? rd_profile_load_totals(rec, thread) : NULL;

		if (profile) {
			add_unseen(&totals, rec, profile);
			rd_profile_free(profile);
		}
	}
	rd_usage_for_each(row, &totals.unseen)
		loss.count += row->calls;
	rd_usage_clear(&totals.unseen);
	if (loss.count)
		g_array_sort(g_array_append_val(rec->lost, loss), by_cause);
}

static void row_free(void *row)
{
	g_free(((struct io_row *)row)->name);
	g_free(row);
}

static int by_time(const void *a, const void *b)
{
	const struct io_row *x = *(struct io_row *const *)a, *y = *(struct io_row *const *)b;

	return rd_descending(io_row_ns(x), io_row_ns(y)) ?: strcmp(x->name, y->name);
}

void io_totals_load(struct io_totals *totals, struct rd_recording *rec, const GPtrArray *threads)
{
	g_autoptr(GHashTable) rows = g_hash_table_new(g_str_hash, g_str_equal);
	const struct rd_thread *thread;

	*totals = (struct io_totals){
		.rows = g_ptr_array_new_with_free_func(row_free), .has_kernel = true,
	};
	rd_for_each(thread, threads) {
		struct rd_profile *profile = rd_profile_load_totals(rec, thread);

		for (uint32_t i = 0; i < profile->nr_values; i++)
			add_value(totals, rows, thread, &profile->values[i]);
		if (thread->watch)
			add_unseen(totals, rec, profile);
		else
			totals->has_kernel = false;
		rd_profile_free(profile);
	}
	g_ptr_array_sort(totals->rows, by_time);
}

void io_totals_clear(struct io_totals *totals)
{
	g_ptr_array_unref(totals->rows);
	rd_usage_clear(&totals->unseen);
}
