// SPDX-License-Identifier: MIT
#include <string.h>

#include "export.h"
#include "util/text.h"
#include "util/util.h"

#define STEPS_FOR_PROGRESS	65536

const struct rd_step *export_next(const struct export *e, struct rd_timeline *timeline)
{
	static unsigned int steps;
	const struct rd_step *step;

	if (!(++steps % STEPS_FOR_PROGRESS))
		progress("exporting", rd_timeline_progress(e->rec), e->rec->trace_bytes);
	do {
		step = rd_timeline_next(timeline);
	} while (e->cut_messages && step && export_is_cut_message(e, rd_timeline_thread(timeline), step));
	return step;
}

void export_note_idle(uint64_t ns)
{
	progress_end();
	if (ns)
		tool_note("%s of idle waits are left out; --all keeps them", text_duration(ns).s);
}

char *export_series_name(const struct rd_series *series)
{
	static const char *const prefixes[] = {
		[REC_VALUE_EXCL] = "", [REC_VALUE_INCL] = "INCL_", [REC_VALUE_NUM] = "NUM_",
	};

	return g_strconcat(prefixes[series->value], series->cell->name, NULL);
}

uint64_t export_series_value(const struct rd_series *series, const struct rd_row *row)
{
	if (series->value == REC_VALUE_NUM)
		return row->calls;
	return series->value == REC_VALUE_INCL ? row->incl_ns : row->excl_ns;
}

char *export_escape(const char *bytes, const char *special)
{
	g_autofree char *safe = text_safe(bytes);
	GString *text = g_string_new(NULL);

	for (const char *at = safe; *at; at++) {
		if (strchr(special, *at))
			g_string_append_printf(text, "\\x%02x", *at);
		else
			g_string_append_c(text, *at);
	}
	return g_string_free(text, FALSE);
}
