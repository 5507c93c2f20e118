// SPDX-License-Identifier: MIT
/* ktau run --openmp. */
#include "analysis/openmp.h"
#include "run.h"
#include "util/util.h"
#include "writer/writer.h"

static gboolean wanted;

const GOptionEntry run_openmp_options[] = {
	{ "openmp", 0, 0, G_OPTION_ARG_NONE, &wanted,
	  "Make OpenMP's constructs regions, and find imbalance", NULL },
	{}
};

int run_openmp_prepare(const char *program)
{
	return wanted ? preload_library("libktau-openmp.so", "openmp") : 0;
}

void run_openmp_check(struct rec_writer *writer)
{
	struct rd_recording *rec = wanted ? rd_open((const char *[]) { writer->path, NULL }, NULL) :
					    NULL;
	g_autoptr(GArray) runtimes = rec ? openmp_find_runtimes(rec) : NULL;

	if (runtimes && !runtimes->len)
		ktau_writer_lose(writer, "no_openmp", 1);
	rd_close(rec);
}
