// SPDX-License-Identifier: MIT
#include <glib.h>

#include "base/clock.h"
#include "collect/watch.h"
#include "collector/collector.h"
#include "settings/settings.h"

void wall_time_only_write(const struct wall_time_only *info, struct rec_writer *writer)
{
	g_autofree char *program = g_path_get_basename(info->path);
	struct rec_process process = {
		.chunk = { .type = REC_PROCESS, .id = ktau_random_id() },
		.serial = 1,
		.pid = info->pid,
		.state = info->exited ? REC_PROCESS_EXITED : REC_PROCESS_GONE,
		.rank = -1,
	};
	struct rec_profile profile = {
		.chunk = { .type = REC_PROFILE, .id = ktau_random_id() },
		.serial = 1,
		.process = process.chunk.id,
		.start_ns = info->start_ns,
		.end_ns = info->end_ns,
		.tid = info->pid,
	};
	struct rec_node root = { .calls = 1, .self_ns = info->end_ns - info->start_ns };
	struct rec_builder b;

	g_strlcpy(profile.comm, program, sizeof(profile.comm));
	ktau_build_begin(&b, &profile.chunk, sizeof(profile));
	ktau_build_table(&b, &profile.nodes, sizeof(root));
	ktau_build_rows(&b, &root, 1);
	ktau_build_end(&b, writer);

	ktau_build_begin(&b, &process.chunk, sizeof(process));
	ktau_build_table(&b, &process.program, 1);
	ktau_build_string(&b, program);
	ktau_build_end(&b, writer);
	ktau_clock_write(&KTAU_CLOCK_OWN, process.chunk.id, writer);
}
