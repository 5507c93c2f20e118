// SPDX-License-Identifier: MIT
/* An OTF2 archive's files. */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "analysis/stretch.h"
#include "otf2_archive.h"
#include "util/util.h"

#define SUFFIX		".otf2"

/* libotf2 calls this for every failure, so its return values need no checks. */
static OTF2_ErrorCode on_error(void *data, const char *file, uint64_t line, const char *function,
			       OTF2_ErrorCode code, const char *format, va_list args)
{
	struct otf2 *o = data;

	if (code > OTF2_SUCCESS && !o->failed) {
		progress_end();
		tool_error("cannot write %s: %s", o->export->path, OTF2_Error_GetDescription(code));
		o->failed = true;
	}
	return code;
}

static OTF2_FlushType always_flush(void *data, OTF2_FileType type, OTF2_LocationRef location,
				   void *writer, bool final)
{
	return OTF2_FLUSH;
}

OTF2_StringRef otf2_string(struct otf2 *o, const char *text)
{
	void *key = (void *)rd_intern(o->export->rec, text);
	size_t ref = GPOINTER_TO_SIZE(g_hash_table_lookup(o->string_refs, key));

	if (!ref) {
		g_ptr_array_add(o->strings, key);
		ref = o->strings->len;
		g_hash_table_insert(o->string_refs, key, GSIZE_TO_POINTER(ref));
	}
	return ref - 1;
}

static void write_locations(struct otf2 *o)
{
	g_autoptr(GPtrArray) threads = stretch_threads(o->export->rec);

	OTF2_Archive_OpenEvtFiles(o->archive);
	OTF2_Archive_OpenDefFiles(o->archive);
	for (unsigned int i = 0; i < threads->len && !o->failed; i++) {
		const struct rd_thread *thread = threads->pdata[i];
		OTF2_EvtWriter *writer = OTF2_Archive_GetEvtWriter(o->archive, thread->index);

		if (!writer)
			break;
		otf2_write_events(o, thread, writer);
		OTF2_EvtWriter_GetNumberOfEvents(writer, &o->nr_events[thread->index]);
		OTF2_Archive_CloseEvtWriter(o->archive, writer);
		/* Readers want a file of local definitions, though it is empty. */
		if (!o->failed)
			OTF2_Archive_CloseDefWriter(o->archive,
						    OTF2_Archive_GetDefWriter(o->archive, thread->index));
	}
	OTF2_Archive_CloseDefFiles(o->archive);
	OTF2_Archive_CloseEvtFiles(o->archive);
}

static void write_archive(struct otf2 *o, const char *directory, const char *name)
{
	static const OTF2_FlushCallbacks flush = { .otf2_pre_flush = always_flush };
	/* The group of all processes is one record, and must fit a chunk. */
	uint64_t definition_chunk = CLAMP(16 * (uint64_t)o->nodes.processes->len,
					  2 * OTF2_CHUNK_SIZE_MIN, OTF2_CHUNK_SIZE_MAX);

	o->archive = OTF2_Archive_Open(directory, name, OTF2_FILEMODE_WRITE, OTF2_CHUNK_SIZE_MIN,
				       definition_chunk, OTF2_SUBSTRATE_POSIX,
				       OTF2_COMPRESSION_NONE);
	if (!o->archive)
		return;
	OTF2_Archive_SetFlushCallbacks(o->archive, &flush, NULL);
	OTF2_Archive_SetSerialCollectiveCallbacks(o->archive);
	OTF2_Archive_SetCreator(o->archive, "KTAU " KTAU_RELEASE);
	OTF2_Archive_SetBoolProperty(o->archive, "KTAU::COMPLETE", o->export->rec->complete, true);
	if (!o->failed)
		write_locations(o);
	if (!o->failed)
		otf2_write_definitions(o, OTF2_Archive_GetGlobalDefWriter(o->archive));
	OTF2_Archive_Close(o->archive);
}

static void otf2_init(struct otf2 *o, const struct export *e)
{
	*o = (struct otf2){
		.export = e,
		.regions = g_ptr_array_new_with_free_func(g_free),
		.metrics = g_ptr_array_new_with_free_func(g_free),
		.string_refs = g_hash_table_new(NULL, NULL),
		.strings = g_ptr_array_new(),
		.communicators = g_hash_table_new_full(rd_hash_number, g_int64_equal, g_free, NULL),
		.nr_events = g_new0(uint64_t, e->rec->threads->len),
		.first_ns = UINT64_MAX,
	};
	for (int kind = 0; kind < OTF2_KINDS; kind++)
		o->items[kind] = g_hash_table_new(NULL, NULL);
	nodes_init(&o->nodes, e->rec);
}

static void otf2_clear(struct otf2 *o)
{
	nodes_clear(&o->nodes);
	for (int kind = 0; kind < OTF2_KINDS; kind++)
		g_hash_table_unref(o->items[kind]);
	g_ptr_array_unref(o->regions);
	g_ptr_array_unref(o->metrics);
	g_hash_table_unref(o->string_refs);
	g_ptr_array_unref(o->strings);
	g_hash_table_unref(o->communicators);
	g_free(o->nr_events);
}

static int write_whole(const struct export *e, const char *directory, const char *name,
		       const GPtrArray *parts)
{
	const char *part;
	struct otf2 o;

	otf2_init(&o, e);
	OTF2_Error_RegisterCallback(on_error, &o);
	rd_for_each(part, parts)
		cleanup_register(part);
	write_archive(&o, directory, name);
	for (unsigned int i = parts->len; i--;)
		cleanup_unregister(parts->pdata[i], !o.failed);
	OTF2_Error_RegisterCallback(NULL, NULL);
	progress_end();
	if (o.unplaced_messages)
		tool_note("%" PRIu64 " messages are left out, as their peers were not recorded",
			  o.unplaced_messages);
	otf2_clear(&o);
	return o.failed ? EXIT_FAILURE : 0;
}

int export_otf2(const struct export *e)
{
	static const char *const suffixes[] = { "", ".def", SUFFIX };
	bool named = g_str_has_suffix(e->path, SUFFIX) && !g_file_test(e->path, G_FILE_TEST_IS_DIR);
	g_autofree char *directory = named ? g_path_get_dirname(e->path) : g_strdup(e->path);
	g_autofree char *name = g_path_get_basename(named ? e->path : "traces" SUFFIX);
	g_autoptr(GPtrArray) parts = g_ptr_array_new_with_free_func(g_free);
	struct stat status;

	name[strlen(name) - strlen(SUFFIX)] = 0;
	if (!output_directory(directory))
		return EXIT_FAILURE;
	for (size_t i = 0; i < G_N_ELEMENTS(suffixes); i++) {
		g_ptr_array_add(parts, g_strconcat(directory, "/", name, suffixes[i], NULL));
		if (!lstat(parts->pdata[i], &status))
			return tool_error(
				"%s exists, and OTF2 needs that name; remove it or choose another -o",
				(char *)parts->pdata[i]);
	}
	return write_whole(e, directory, name, parts);
}
