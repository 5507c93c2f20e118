// SPDX-License-Identifier: MIT
/*
 * The ranks find out which of them finishes last through the run's directory. Each keeps a file in
 * one subdirectory while it records. Only the last can remove the subdirectory, even over NFS.
 */
#include <errno.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "analysis/analysis.h"
#include "reader/reader.h"
#include "run.h"
#include "settings/settings.h"
#include "util/util.h"
#include "writer/writer.h"

static gboolean wanted;
static char *recorders, *own_file, *first_file;

const GOptionEntry run_mpi_options[] = {
	{ "mpi", 0, 0, G_OPTION_ARG_NONE, &wanted,
	  "Record MPI calls and messages, and find stragglers", NULL },
	{}
};

int run_mpi_prepare(const char *program)
{
	return wanted ? preload_library("libktau-mpi.so.1", "mpi") : 0;
}

void run_mpi_check(struct rec_writer *writer)
{
	struct rd_recording *rec = wanted ? rd_open((const char *[]) { writer->path, NULL }, NULL) :
					    NULL;
	const struct rd_process *process;
	g_autoptr(GArray) unwrapped = NULL;
	bool seen;

	if (!rec)
		return;
	unwrapped = job_find_unwrapped(rec);
	seen = unwrapped->len;
	rd_for_each(process, rec->processes)
		seen |= process->rank >= 0;
	if (!seen)
		ktau_writer_lose(writer, "no_mpi", 1);
	if (!seen && run_is_first())
		tool_note("no MPI seen: --mpi needs a program that calls MPI_Init in a shared library");
	rd_close(rec);
}

bool run_is_rank(void)
{
	char job[NAME_MAX + 1];

	return ktau_job_name(job);
}

bool run_is_first(void)
{
	const char *rank = ktau_job_rank();

	return !rank || !strcmp(rank, "0");
}

static bool make_own_file(void)
{
	int fd;

	if (mkdir(recorders, 0777) && errno != EEXIST)
		return false;
	g_free(own_file);
	own_file = g_build_filename(recorders, "XXXXXX", NULL);
	fd = g_mkstemp(own_file);
	return fd >= 0 && !close(fd);
}

/* The names include the job's name, since a rank that is killed leaves its file behind. */
void run_join(const char *directory)
{
	char job[NAME_MAX + 1];

	if (!ktau_job_name(job))
		return;
	recorders = g_strdup_printf("%s/.recording-%.200s", directory, job);
	first_file = g_strconcat(recorders, ".0", NULL);
	if (run_is_first())
		g_file_set_contents_full(first_file, "", 0, G_FILE_SET_CONTENTS_NONE, 0666, NULL);

	/* A rank that did not wait for this one may remove the subdirectory in between. */
	for (int attempt = 0; attempt < 3; attempt++)
		if (make_own_file())
			return;
	g_clear_pointer(&own_file, g_free);
}

enum run_finish_order run_leave(void)
{
	if (!own_file)
		return RUN_LAST;
	unlink(own_file);
	if (rmdir(recorders))
		return RUN_NOT_LAST;
	return unlink(first_file) ? RUN_LAST_OF_PART : RUN_LAST;
}
