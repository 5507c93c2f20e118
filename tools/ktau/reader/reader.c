// SPDX-License-Identifier: MIT
/* Opening and closing a recording, and the helpers that all parts of the reader share. */
#include <inttypes.h>
#include <math.h>
#include <string.h>
#include <unistd.h>

#include "history.h"
#include "openmp.h"

#define MAX_PROBLEMS	5

static uint64_t hash_seed;

void *rd_alloc(struct rd_reader *r, size_t count, size_t size)
{
	void *memory = g_malloc0_n(MAX(count, 1), size);

	g_ptr_array_add(r->owned, memory);
	return memory;
}

static uint64_t mix(uint64_t hash, uint64_t word)
{
	__uint128_t product = (__uint128_t)(hash ^ word) * 0x9e3779b97f4a7c15ULL;

	return product ^ (product >> 64);
}

unsigned int rd_hash(const void *bytes, size_t size)
{
	uint64_t hash = hash_seed + size, word;

	for (; size >= sizeof(word); size -= sizeof(word), bytes += sizeof(word)) {
		memcpy(&word, bytes, sizeof(word));
		hash = mix(hash, word);
	}
	for (word = 0; size; size--)
		word = word << 8 | *(const uint8_t *)bytes++;
	return mix(hash, word);
}

unsigned int rd_hash_number(const void *number)
{
	return rd_hash(number, sizeof(uint64_t));
}

unsigned int rd_hash_pointer(const void *pointer)
{
	return mix(hash_seed, (uintptr_t)pointer);
}

static unsigned int hash_string(const void *text)
{
	return rd_hash(text, strlen(text));
}

const char *rd_intern(struct rd_recording *rec, const char *text)
{
	GHashTable *strings = rd_reader_of(rec)->strings;
	char *copy = g_hash_table_lookup(strings, text);

	if (!copy) {
		copy = g_strdup(text);
		g_hash_table_add(strings, copy);
	}
	return copy;
}

const char *rd_intern_fixed(struct rd_reader *r, const char *text, size_t room)
{
	g_autofree char *ended = g_strndup(text, room);

	return rd_intern(&r->rec, ended);
}

void rd_add_loss(struct rd_reader *r, const char *cause, uint64_t count)
{
	struct rd_loss first = { .count = 0 }, *loss;
	size_t place;

	if (!count)
		return;
	first.cause = rd_intern(&r->rec, cause);
	place = GPOINTER_TO_SIZE(g_hash_table_lookup(r->losses, first.cause));
	if (!place) {
		place = g_array_append_val(r->rec.lost, first)->len;
		g_hash_table_insert(r->losses, (void *)first.cause, GSIZE_TO_POINTER(place));
	}
	loss = &g_array_index(r->rec.lost, struct rd_loss, place - 1);
	loss->count += MIN(count, UINT64_MAX - loss->count);
}

void rd_problem(struct rd_recording *rec, const char *format, ...)
{
	va_list args;

	rec->complete = false;
	if (rec->nr_problems++ >= MAX_PROBLEMS)
		return;
	va_start(args, format);
	g_ptr_array_add(rec->problems, g_strdup_vprintf(format, args));
	va_end(args);
}

void rd_damaged(struct rd_reader *r, struct rd_source *source, uint64_t offset)
{
	if (rd_file_of(source)->damaged)
		return;
	rd_file_of(source)->damaged = true;
	rd_problem(&r->rec, "%s is damaged at byte %" PRIu64, source->path, offset);
}

bool rd_fail(GError **error, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	g_propagate_error(error,
			  g_error_new_valist(G_FILE_ERROR, G_FILE_ERROR_FAILED, format, args));
	va_end(args);
	return false;
}

uint64_t rd_time(const struct rd_process *process, uint64_t stamp_ns)
{
	const struct rd_clock *clock = &process->clock;
	int64_t time = MIN(stamp_ns, RD_MAX_NS);

	if (clock->drift != 0)
		time += (int64_t)floor((double)(time - (int64_t)clock->origin_ns) * clock->drift);
	if (__builtin_add_overflow(time, clock->offset_ns, &time))
		return INT64_MAX;
	return MAX(time, 0);
}

static void process_clear(void *data)
{
	struct rd_process *process = data;

	g_ptr_array_unref(process->threads);
	g_array_unref(process->blobs);
}

static struct rd_reader *reader_new(void)
{
	struct rd_reader *r = g_new0(struct rd_reader, 1);

	if (!hash_seed)
		hash_seed = (uint64_t)g_random_int() << 32 | g_random_int() | 1;
	r->rec.runs = g_ptr_array_new();
	r->rec.sources = g_ptr_array_new();
	r->rec.processes = g_ptr_array_new_with_free_func(process_clear);
	r->rec.threads = g_ptr_array_new();
	r->rec.lost = g_array_new(FALSE, FALSE, sizeof(struct rd_loss));
	r->rec.gone = g_ptr_array_new();
	r->rec.problems = g_ptr_array_new_with_free_func(g_free);
	r->rec.unwrapped = g_array_new(FALSE, FALSE, sizeof(struct rd_unwrapped));
	r->rec.notes = g_ptr_array_new_with_free_func(g_free);
	r->rec.complete = true;
	r->owned = g_ptr_array_new_with_free_func(g_free);
	r->strings = g_hash_table_new_full(hash_string, g_str_equal, g_free, NULL);
	r->losses = g_hash_table_new(NULL, NULL);
	r->seen = g_hash_table_new(NULL, NULL);
	r->futexes = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_hash_table_unref);
	r->futex_rules = g_hash_table_new(NULL, NULL);
	r->pasts = g_ptr_array_new_with_free_func(rd_past_free);
	r->open_fd = -1;
	for (int kind = 0; kind < RD_GROUP_KINDS; kind++)
		rd_groups_init(&r->groups[kind]);
	rd_cells_init(r);
	return r;
}

static int by_cause(const void *a, const void *b)
{
	return strcmp(((const struct rd_loss *)a)->cause, ((const struct rd_loss *)b)->cause);
}

static bool read_index(struct rd_reader *r, const char *const *paths, GError **error)
{
	struct rd_source *source;
	bool any = false;

	for (; *paths; paths++) {
		if (!rd_locate(r, *paths, error))
			return false;
	}
	rd_for_each(source, r->rec.sources) {
		if (!rd_scan(r, rd_file_of(source), error))
			return false;
		any |= rd_file_of(source)->size >= sizeof(struct rec_header);
	}
	if (!any)
		return rd_fail(error, "%s, and holds nothing; was the disk full?",
			       r->rec.problems->len ? (char *)r->rec.problems->pdata[0] :
						      "no file");

	rd_join(r);
	rd_extend_threads(r);
	rd_align_clocks(r);
	rd_link_lineage(r);
	rd_load_unwrapped(r);
	rd_openmp_name(r);
	rd_check_exits(r);
	g_array_sort(r->rec.lost, by_cause);
	return true;
}

struct rd_recording *rd_open(const char *const *paths, GError **error)
{
	struct rd_reader *r = reader_new();

	if (read_index(r, paths, error))
		return &r->rec;
	rd_close(&r->rec);
	return NULL;
}

void rd_close(struct rd_recording *rec)
{
	struct rd_reader *r = rd_reader_of(rec);
	const struct rd_file *file;

	if (!rec)
		return;
	rd_for_each(file, rec->sources) {
		if (file->fd)
			close(file->fd);
	}
	if (r->open_fd >= 0)
		close(r->open_fd);
	for (int kind = 0; kind < RD_GROUP_KINDS; kind++) {
		g_hash_table_unref(r->groups[kind].by_id);
		g_ptr_array_unref(r->groups[kind].list);
	}
	g_ptr_array_unref(rec->runs);
	g_ptr_array_unref(rec->sources);
	g_ptr_array_unref(rec->processes);
	g_ptr_array_unref(rec->threads);
	g_array_unref(rec->lost);
	g_ptr_array_unref(rec->gone);
	g_ptr_array_unref(rec->problems);
	g_array_unref(rec->unwrapped);
	g_ptr_array_unref(rec->notes);
	g_hash_table_unref(r->event_tables);
	g_hash_table_unref(r->cells);
	g_clear_pointer(&r->stacks, g_hash_table_unref);
	g_clear_pointer(&r->constructs, g_hash_table_unref);
	g_hash_table_unref(r->futexes);
	g_hash_table_unref(r->futex_rules);
	g_hash_table_unref(r->seen);
	g_hash_table_unref(r->losses);
	g_hash_table_unref(r->strings);
	g_ptr_array_unref(r->pasts);
	g_clear_pointer(&r->intervals, g_array_unref);
	g_ptr_array_unref(r->owned);
	g_free(r);
}
