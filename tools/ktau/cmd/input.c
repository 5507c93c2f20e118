// SPDX-License-Identifier: MIT
#include <inttypes.h>

#include "analysis/analysis.h"
#include "analysis/io.h"
#include "analysis/job.h"
#include "commands.h"
#include "daemon/ktaud.h"
#include "settings/settings.h"
#include "util/util.h"

struct rd_recording *input_open(char *const *paths)
{
	const char *standard[2] = {};
	g_autoptr(GError) error = NULL;
	struct ktau_settings settings;
	struct rd_recording *rec;

	/* A bad value of another variable is no reason not to read. */
	ktau_settings_read(&settings);
	standard[0] = settings.dir;
	daemon_sync(false);
	rec = rd_open(*paths ? (const char *const *)paths : standard, &error);
	if (!rec) {
		tool_error("%s", error->message);
		return NULL;
	}
	name_functions(rec);
	io_name_files(rec);
	io_count_unwrapped(rec);
	job_align(rec);
	return rec;
}

void input_name_runs(const struct rd_recording *rec)
{
	const struct rd_run *run;

	rd_for_each(run, rec->runs) {
		if (run->nr_others)
			tool_note("reading %s, the newest of %u runs", run->directory,
				  run->nr_others + 1);
		else if (run->chosen_from)
			tool_note("reading %s", run->directory);
	}
}

void input_warn(const struct rd_recording *rec)
{
	const char *problem;

	rd_for_each(problem, rec->problems)
		tool_note("incomplete: %s", problem);
	if (rec->nr_problems > rec->problems->len)
		tool_note("incomplete: and %" PRIu64 " more",
			  rec->nr_problems - rec->problems->len);
	for (unsigned int i = 0; i < rec->lost->len; i++) {
		const struct rd_loss *loss = &g_array_index(rec->lost, struct rd_loss, i);

		tool_note("lost: %" PRIu64 " %s", loss->count, loss->cause);
	}
}
