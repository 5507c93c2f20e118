// SPDX-License-Identifier: GPL-2.0
/* A libFuzzer target: the input is a recording's one file. */
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "export/export.h"
#include "export/tau_records.h"
#include "reader/promises.h"
#include "report/print.h"

static void print_reports(struct rd_recording *rec, FILE *out, bool all)
{
	struct report r = { .out = out, .rec = rec, .threads = rec->threads, .all = all };

	r.summary = summary_new(rec, NULL, true);
	report_text(&r);
	report_tree(&r);
	report_json(&r);
	summary_free(r.summary);
}

static void make_tau_records(const struct export *e)
{
	g_autoptr(GPtrArray) used = g_ptr_array_new();
	struct tau_trace trace = { .export = e, .used = used };
	const struct tau_record *records;
	struct tau_stream *stream;

	nodes_init(&trace.nodes, e->rec);
	tau_names_init(&trace.names, e->rec);
	stream = tau_stream_open(&trace, 0, 0, 4);
	while (tau_stream_read(stream, &records))
		;
	tau_stream_close(stream);
	tau_names_clear(&trace.names);
	nodes_clear(&trace.nodes);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static char path[32];
	static FILE *out;
	static int file;
	struct export e = {};

	if (!out) {
		out = fopen("/dev/null", "w");
		file = memfd_create("recording", 0);
		snprintf(path, sizeof(path), "/proc/self/fd/%d", file);
	}
	if (pwrite(file, data, size, 0) != (ssize_t)size || ftruncate(file, size))
		abort();

	e.out = out;
	e.rec = rd_open((const char *[]){ path, NULL }, NULL);
	if (!e.rec)
		return 0;
	check_recording(e.rec);
	print_reports(e.rec, out, size % 2);
	export_perfetto(&e);
	export_folded(&e);
	export_csv(&e);
	if (e.rec->threads->len)
		make_tau_records(&e);
	rd_close(e.rec);
	return 0;
}
