// SPDX-License-Identifier: MIT
/* ktau tau-files, which libktau also runs when a program ends. */
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <string.h>
#include <sys/file.h>
#include <unistd.h>

#include "commands.h"
#include "format/format.h"
#include "settings/settings_tau.h"
#include "util/util.h"

static char *after;

static const GOptionEntry options[] = {
	{ "after", 0, G_OPTION_FLAG_HIDDEN, G_OPTION_ARG_FILENAME, &after, NULL, "program|rank" },
	{}
};

static const struct tool_syntax syntax = {
	.operands = "[DIR...]",
	.summary = "Writes the files that TAU_PROFILE, TAU_TRACE and TAU's other variables ask for.\n"
		   "A program that records does this by itself, unless it is killed.",
	.example = "  TAU_TRACEFILE=app.otf2 TRACEDIR=traces ktau tau-files ktau.out",
	.options = options,
};

/* The size of a file that its writer has ended, or 0. */
static uint64_t ended_size(const char *path)
{
	int fd = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
	off_t at = lseek(fd, -(off_t)sizeof(struct rec_end), SEEK_END);
	struct rec_end end = {};
	bool ended = at > 0 && read(fd, &end, sizeof(end)) == sizeof(end) &&
		     end.chunk.type == REC_END && end.chunk.size == sizeof(end);

	if (fd >= 0)
		close(fd);
	return ended ? at + sizeof(end) : 0;
}

/* The size of a run whose files have all been ended, or 0. */
static uint64_t ended_run_size(const char *run)
{
	g_autoptr(GDir) dir = g_dir_open(run, 0, NULL);
	uint64_t total = 0;
	const char *name;

	while (dir && (name = g_dir_read_name(dir))) {
		g_autofree char *path = g_build_filename(run, name, NULL);
		uint64_t size = g_str_has_suffix(name, REC_SUFFIX) ? ended_size(path) : 1;

		if (!size)
			return 0;
		total += size - 1;
	}
	return total;
}

/*
 * Each rank comes here after it has ended its own file, so the last one finds all of them ended.
 * A file in the run's directory is the lock, and tells how much of the run has been converted.
 */
static int write_if_last(char **run)
{
	g_autofree char *path = g_build_filename(*run, ".tau-files", NULL);
	struct { uint64_t size; struct tau_written files; } done = {};
	uint64_t size;
	int fd, status = 0, err = 0;

	if (!ended_run_size(*run))
		return 0;
	fd = open(path, O_RDWR | O_CREAT | O_CLOEXEC, 0666);
	if (fd < 0)
		return tau_files_write(run, true);

	flock(fd, LOCK_EX);
	size = ended_run_size(*run);
	if (read(fd, &done, sizeof(done)) < 0 || (size && size != done.size)) {
		status = tau_files_update(run, true, &done.files);
		done.size = status ? 0 : size;
		err = pwrite(fd, &done, sizeof(done), 0) < 0 ? errno : 0;
	}
	if (close(fd))
		err = errno;
	if (err)
		return tool_error("cannot write %s: %s; TAU's files may lack ranks that end later",
				  path, strerror(err));
	return status;
}

int cmd_tau_files(int argc, char **argv)
{
	int operands = tool_parse(&syntax, argc, argv);
	struct ktau_tau_files files = ktau_tau_files();

	if (!files.profile && !files.trace)
		return tool_usage("no file is asked for; set TAU_PROFILE=1, TAU_TRACE=1 or TAU_TRACEFILE");
	if (operands == 1 && !g_strcmp0(after, "rank"))
		return write_if_last(argv + 1);
	return tau_files_write(argv + 1, after);
}
