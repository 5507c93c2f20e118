// SPDX-License-Identifier: GPL-2.0
/*
 * usage: chunks-plain FILE...
 *
 * Print the library's chunks in sound recordings, one JSON object a line. It
 * shares only format.h with the product, so it checks the tracer independently.
 */
#include <err.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "format/format.h"

static const char *chunk_base;

static void text(const char *key, const char *value)
{
	printf("\"%s\":\"", key);
	for (const unsigned char *c = (const unsigned char *)value; *c; c++)
		printf(*c < ' ' || *c == '"' || *c == '\\' ? "\\u%04x" : "%c", *c);
	printf("\",");
}

static void number(const char *key, int64_t value)
{
	printf("\"%s\":%" PRId64 ",", key, value);
}

/* As text, since jq keeps only 53 bits. */
static void id(const char *key, uint64_t value)
{
	printf("\"%s\":\"%" PRIx64 "\",", key, value);
}

static const void *at(struct ktau_array table, size_t row)
{
	return chunk_base + table.offset + row * table.stride;
}

#define N(row, field)		number(#field, (row)->field)
#define R(row, field)		printf("\"" #field "\":%.17g,", (row)->field)
#define S(owner, row, field)	text(#field, at((owner)->strings, (row)->field))

/* The arguments print the members of row r. Its number takes up their last comma. */
#define TABLE(key, table, type, ...)			\
do {							\
	printf("\"%s\":[", key);			\
	for (uint32_t i = 0; i < (table).count; i++) {	\
		const struct type *r = at(table, i);	\
							\
		printf(i ? ",{" : "{");			\
		__VA_ARGS__;				\
		printf("\"i\":%u}", i);			\
	}						\
	printf("],");					\
} while (0)

static void print_rows(const char *key, struct ktau_array rows)
{
	TABLE(key, rows, rec_row, N(r, owner), N(r, cell), N(r, calls), N(r, excl_ns));
}

static void print_losses(struct ktau_array losses)
{
	TABLE("lost", losses, rec_loss, text("cause", r->cause), N(r, count));
}

static void print_strings(const char *key, struct ktau_array table)
{
	printf("\"%s\":[", key);
	for (uint32_t i = 0; i < table.count; i += strlen(at(table, i)) + 1) {
		printf(i ? ",{" : "{");
		text("name", at(table, i));
		printf("\"at\":%u}", i);
	}
	printf("],");
}

static void print_process(const struct rec_process *p)
{
	N(p, serial), N(p, pid), N(p, state), N(p, rank), N(p, cost_ps), N(p, switched_off);
	text("program", at(p->program, 0));
}

static void print_names(const struct rec_names *n)
{
	N(n, first), id("ancestor", n->inherited.process), number("inherits", n->inherited.flags);
	number("inherited_blobs", n->inherited.blobs);
	TABLE("names", n->names, rec_name, N(r, kind), N(r, number), N(r, value), S(n, r, text),
	      S(n, r, second));
}

static void print_profile(const struct rec_profile *p)
{
	id("process", p->process);
	id("container", p->container);
	N(p, serial), N(p, tid), N(p, current), N(p, start_ns), N(p, end_ns), N(p, own_ns);
	print_rows("rows", p->rows);
	print_rows("slow_rows", p->slow_rows);
	print_losses(p->lost);
	TABLE("nodes", p->nodes, rec_node, N(r, parent), N(r, region), N(r, calls), N(r, self_ns));
	TABLE("spans", p->spans, rec_span, N(r, region), N(r, flags), N(r, min_ns), N(r, max_ns),
	      N(r, skipped));
	TABLE("buckets", p->buckets, rec_bucket, N(r, region), N(r, from_ns), N(r, width_ns),
	      N(r, count));
	TABLE("slow", p->slow, rec_slow, N(r, region), N(r, index), N(r, start_ns), N(r, incl_ns));
	TABLE("stats", p->stats, rec_stat, N(r, quantity), N(r, node), N(r, count), R(r, min),
	      R(r, max), R(r, sum), R(r, m2));
	TABLE("marks", p->marks, rec_mark, S(p, r, text), S(p, r, file), N(r, line), N(r, flags),
	      N(r, count));
	TABLE("traffic", p->traffic, rec_traffic, N(r, kind), N(r, peer), N(r, count), N(r, bytes),
	      N(r, min_bytes), N(r, max_bytes));
}

static void print_payload(const struct rec_record *record)
{
	const struct rec_message *message = (const void *)(record + 1);
	const struct rec_sample *sample = (const void *)(record + 1);
	const char *mark = (const void *)(record + 1);

	printf(",{");
	if (record->type == REC_SAMPLE)
		R(sample, value);
	if (record->type == REC_MARK)
		text("text", mark), text("file", mark + strlen(mark) + 1);
	if (record->type == REC_MESSAGE)
		N(message, bytes), N(message, communicator), N(message, order), N(message, tag);
	printf("\"extra\":%u}", record->extra);
}

/* A record is [type, value, arg, flags], and perhaps what follows it. */
static void print_trace(const struct rec_trace *trace)
{
	const struct rec_record *first = (const void *)(trace + 1);
	const struct rec_record *end = (const void *)(chunk_base + trace->chunk.size);

	id("process", trace->process), N(trace, first), number("units", end - first);
	printf("\"records\":[");
	for (const struct rec_record *r = first; r < end; r += 1 + r->extra) {
		printf("%s[%u,%" PRIu64 ",%d,%u", r == first ? "" : ",", r->type, r->value,
		       (int32_t)r->arg, r->flags);
		if (r->extra)
			print_payload(r);
		printf("]");
	}
	printf("],");
}

static void print_blob(const struct rec_blob *blob)
{
	char *data = strndup(at(blob->data, 0), blob->data.count);

	N(blob, index), id("profile", blob->profile), text("type", blob->type), text("data", data);
	free(data);
}

static const char *print_fields(const void *chunk, uint32_t type)
{
	switch (type) {
	case REC_PROCESS:
		print_process(chunk);
		return "process";
	case REC_NAMES:
		print_names(chunk);
		return "names";
	case REC_PROFILE:
		print_profile(chunk);
		return "profile";
	case REC_TRACE:
		print_trace(chunk);
		return "trace";
	case REC_BLOB:
		print_blob(chunk);
		return "blob";
	case REC_WATCH:
		print_strings("names", ((const struct rec_watch *)chunk)->names);
		return "watch";
	case REC_LOST:
		print_losses(((const struct rec_lost *)chunk)->lost);
		return "lost";
	default:
		return type == REC_END ? "end" : "other";
	}
}

/* Every profile so far, the latest first. */
static struct kept {
	struct kept *next;
	struct rec_profile *profile;
} *kept;

static void keep(struct rec_profile *profile)
{
	struct kept *new = malloc(sizeof(*new));

	if (!new)
		err(1, "malloc");
	*new = (struct kept){ kept, profile };
	kept = new;
}

static const struct rec_profile *find_base(const struct rec_update *update)
{
	for (const struct kept *k = kept; k; k = k->next) {
		if (k->profile->chunk.id == update->chunk.id && k->profile->serial == update->base)
			return k->profile;
	}
	errx(1, "an update has no base");
}

/* Append @count rows of table @number of @from, which lies in @chunk, to that of @to. */
static void copy_rows(struct rec_profile *to, uint32_t number, const void *chunk,
		      const struct rec_profile *from, size_t first, uint32_t count)
{
	const struct ktau_array *table = rec_profile_table(from, number);

	memcpy((char *)to + to->chunk.size,
	       (const char *)chunk + table->offset + first * table->stride,
	       (size_t)count * table->stride);
	to->chunk.size += count * table->stride;
	rec_profile_table(to, number)->count += count;
}

/* Free @update, and return the whole profile that it stands for. */
static struct rec_chunk *apply(struct rec_update *update)
{
	const struct rec_edit *edit = (const void *)((char *)update + update->edits.offset);
	const struct rec_edit *end = edit + update->edits.count;
	const struct rec_profile *base = find_base(update);
	struct rec_profile *p = malloc(base->chunk.size + update->chunk.size);

	if (!p)
		err(1, "malloc");
	*p = update->profile;
	p->chunk = (struct rec_chunk){ REC_PROFILE, sizeof(*p), update->chunk.id };
	for (uint32_t i = 0; i < REC_PROFILE_TABLES; i++) {
		uint32_t old = 0, new = 0;

		rec_profile_table(p, i)->offset = p->chunk.size;
		rec_profile_table(p, i)->count = 0;
		for (; edit < end && edit->table == i; edit++) {
			copy_rows(p, i, base, base, old, edit->at - old);
			copy_rows(p, i, update, &update->profile, new, edit->added);
			old = edit->at + edit->removed;
			new += edit->added;
		}
		copy_rows(p, i, base, base, old, rec_profile_table(base, i)->count - old);
	}
	free(update);
	return &p->chunk;
}

static void print_file(const char *path)
{
	FILE *file = fopen(path, "r");
	struct rec_chunk header, *chunk;

	if (!file || fseek(file, sizeof(struct rec_header), SEEK_SET))
		err(1, "%s", path);
	while (fread(&header, sizeof(header), 1, file) == 1) {
		chunk = header.size >= sizeof(header) ? malloc(header.size) : NULL;
		if (!chunk)
			errx(1, "%s: a chunk of %u bytes", path, header.size);
		*chunk = header;
		if (fread(chunk + 1, 1, header.size - sizeof(header), file) !=
		    header.size - sizeof(header))
			errx(1, "%s is cut", path);
		if (header.type == REC_UPDATE)
			chunk = apply((struct rec_update *)chunk);
		chunk_base = (const char *)chunk;
		printf("{");
		id("id", header.id);
		number("size", header.size);
		printf("\"chunk\":\"%s\"}\n", print_fields(chunk, chunk->type));
		if (chunk->type == REC_PROFILE)
			keep((struct rec_profile *)chunk);
		else
			free(chunk);
	}
	fclose(file);
}

int main(int argc, char **argv)
{
	for (int i = 1; i < argc; i++)
		print_file(argv[i]);
	return 0;
}
