// SPDX-License-Identifier: MIT
/* TAU's trace files: one for each thread, or all merged by time. */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "tau_records.h"
#include "util/util.h"

static const struct {
	int id, tag;
	const char *group, *name, *kind;
} reserved[] = {
	{ TAU_ID_EV_INIT, 0, "TRACER", TAU_EV_INIT, "none" },
	{ TAU_ID_FLUSH_CLOSE, 0, "TRACER", TAU_FLUSH_CLOSE, "none" },
	{ TAU_ID_WALL_CLOCK, 0, "TRACER", TAU_WALL_CLOCK, "none" },
	{ TAU_ID_MESSAGE_SEND, -7, "TAU_MESSAGE", TAU_MESSAGE_SEND, "par" },
	{ TAU_ID_MESSAGE_RECV, -8, "TAU_MESSAGE", TAU_MESSAGE_RECV, "par" },
};

static int by_quoted_name(const void *a, const void *b)
{
	return strcmp(strchr(*(char **)a, '"'), strchr(*(char **)b, '"'));
}

static bool write_definitions(struct tau_trace *t, const char *file)
{
	g_autoptr(GPtrArray) lines = g_ptr_array_new_with_free_func(g_free);
	const struct tau_name *name;
	struct output output;
	const char *line;

	rd_for_each(name, t->used) {
		g_autofree char *group = tau_groups(name->kind, name->group, true);
		const char *end = name->kind <= TAU_KERNEL ? " \" EntryExit" : "\" TriggerValue";

		g_ptr_array_add(lines, g_strdup_printf("%u %s %d \"%s%s", name->id, group,
						       name->monotonic, name->text, end));
	}
	g_ptr_array_set_size(t->used, 0);
	for (size_t i = 0; i < G_N_ELEMENTS(reserved); i++)
		g_ptr_array_add(lines, g_strdup_printf("%d %s %d \"%s\" %s", reserved[i].id,
						       reserved[i].group, reserved[i].tag,
						       reserved[i].name, reserved[i].kind));
	if (t->export->merge)
		g_ptr_array_sort(lines, by_quoted_name);

	if (!output_open_in(&output, t->export->path, "%s", file))
		return false;
	fprintf(output.file, "%u dynamic_trace_events\n", lines->len);
	fputs("# FunctionId Group Tag \"Name Type\" Parameters\n", output.file);
	rd_for_each(line, lines)
		fprintf(output.file, "%s\n", line);
	return output_close(&output, true);
}

static bool write_thread(struct tau_trace *t, unsigned int node, unsigned int thread)
{
	const struct tau_record *records;
	struct tau_stream *stream;
	struct output output;
	size_t count;

	if (!output_open_in(&output, t->export->path, "tautrace.%u.0.%u.trc", node, thread))
		return false;
	stream = tau_stream_open(t, node, thread, TAU_BATCH);
	while (!ferror(output.file) && (count = tau_stream_read(stream, &records)))
		fwrite(records, sizeof(*records), count, output.file);
	tau_stream_close(stream);
	return output_close(&output, true);
}

static bool write_per_thread(struct tau_trace *t)
{
	for (unsigned int node = 0; node < t->nodes.processes->len; node++) {
		g_autofree char *file = g_strdup_printf("events.%u.edf", node);

		for (unsigned int thread = 0; thread < nodes_threads(&t->nodes, node)->len; thread++) {
			if (!write_thread(t, node, thread))
				return false;
		}
		if (!write_definitions(t, file))
			return false;
	}
	return true;
}

static bool write_merged(struct tau_trace *t)
{
	struct output output;

	if (!output_open_in(&output, t->export->path, "tau.trc"))
		return false;
	tau_merge(t, output.file);
	return output_close(&output, true) && write_definitions(t, "tau.edf");
}

static void note_limits(const struct tau_trace *t)
{
	progress_end();
	if (t->long_messages)
		tool_note("%" PRIu64 " messages of 64 MiB or more are shown one byte short of that",
			  t->long_messages);
	if (t->wide_tags)
		tool_note("the tags of %" PRIu64 " messages are cut to 16 bits", t->wide_tags);
	if (t->unknown_peers)
		tool_note("the peers of %" PRIu64
			  " messages were not recorded, and are shown as %d",
			  t->unknown_peers, UINT16_MAX);
	if (t->fractions)
		tool_note("%" PRIu64
			  " values are cut to whole numbers; tau-profile keeps fractions",
			  t->fractions);
}

static bool fits(const struct nodes *nodes)
{
	const GPtrArray *threads;

	rd_for_each(threads, nodes->threads) {
		if (threads->len > UINT16_MAX + 1)
			return false;
	}
	return nodes->processes->len <= UINT16_MAX;
}

int export_tau_trace(const struct export *e)
{
	struct tau_trace t = { .export = e };
	bool ok;

	nodes_init(&t.nodes, e->rec);
	if (!fits(&t.nodes))
		tool_error("a TAU trace holds 65535 processes of 65536 threads; try -f otf2");
	if (!fits(&t.nodes) || !output_directory(e->path)) {
		nodes_clear(&t.nodes);
		return EXIT_FAILURE;
	}
	tau_names_init(&t.names, e->rec);
	t.used = g_ptr_array_new();
	ok = e->merge ? write_merged(&t) : write_per_thread(&t);
	note_limits(&t);
	g_ptr_array_unref(t.used);
	tau_names_clear(&t.names);
	nodes_clear(&t.nodes);
	return ok ? 0 : EXIT_FAILURE;
}
