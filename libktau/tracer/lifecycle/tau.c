// SPDX-License-Identifier: MIT
/* Having the ktau program write TAU's files, when a program that writes for itself has ended. */
#include <dlfcn.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>

#include "base/sys.h"
#include "settings/settings_tau.h"
#include "tracer/clone.h"
#include "tracer/lifecycle/internal.h"
#include "tracer/process.h"

#define MAX_VARIABLES	16

/* The process that began the recording, which may since have run other programs. */
#define WRITER		"KTAU_TAU_WRITER"

static struct {
	pid_t pid;			/* that is to run the tool, or 0 */
	char *argv[5];
	char *environment[MAX_VARIABLES];
	int error;
	int status;			/* as from wait() */
} tool;

/* Look for ktau relative to the library, which is in lib/ or lib/ARCH/, and otherwise in PATH. */
static char *find_tool(void)
{
	static const char *const places[] = { "../bin/ktau", "../../bin/ktau" };
	Dl_info library = {};
	const char *slash = dladdr(&tool, &library) ? strrchr(library.dli_fname, '/') : NULL;

	for (size_t i = 0; slash && strstr(slash, "/libktau") && i < 2; i++) {
		char path[PATH_MAX], *found;

		snprintf(path, sizeof(path), "%.*s/%s", (int)(slash - library.dli_fname),
			 library.dli_fname, places[i]);
		found = realpath(path, NULL);
		if (found)
			return found;
	}
	return "ktau";
}

static char **keep_variable(char **next, const char *name)
{
	const char *value = getenv(name);

	return value && asprintf(next, "%s=%s", name, value) > 0 ? next + 1 : next;
}

static void prepare_tool(void)
{
	char **next = tool.environment, job[NAME_MAX + 1];

	for (const char *const *name = ktau_tau_variables; *name; name++)
		next = keep_variable(next, *name);
	next = keep_variable(next, "LD_LIBRARY_PATH");
	*next = NULL;

	tool.pid = getpid();
	tool.argv[0] = find_tool();
	tool.argv[1] = "tau-files";
	tool.argv[2] = ktau_job_name(job) ? "--after=rank" : "--after=program";
	tool.argv[3] = ktau_config.run.dir;
}

bool ktau_tau_start(bool first)
{
	struct ktau_tau_files files = ktau_tau_files();
	char pid[16];

	if (!files.profile && !files.trace)
		return false;
	snprintf(pid, sizeof(pid), "%d", getpid());
	if (first)
		setenv(WRITER, pid, 1);
	if (!strcmp(ktau_getenv(WRITER) ?: "", pid))
		prepare_tool();
	return true;
}

static int run_tool(void *unused)
{
	posix_spawnattr_t attributes;
	sigset_t none;
	pid_t child;

	sigemptyset(&none);
	posix_spawnattr_init(&attributes);
	posix_spawnattr_setsigmask(&attributes, &none);
	posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK);
	tool.error = posix_spawnp(&child, tool.argv[0], NULL, &attributes, tool.argv,
				  tool.environment);
	if (!tool.error)
		ktau_sys(wait4, child, &tool.status, 0, NULL);
	return 0;
}

/* The tool is a grandchild, and the program sees neither it nor the child. */
void ktau_tau_finish(void)
{
	char text[512];
	int err;

	if (tool.pid != getpid())
		return;
	err = ktau_run_in_clone(run_tool, NULL, 0) ?: tool.error;
	if (err)
		snprintf(text, sizeof(text),
			 "cannot run ktau to write TAU's files: %s; put it in PATH, or run: ktau tau-files %.300s",
			 ktau_strerror(err), ktau_config.run.dir);
	else if (WIFSIGNALED(tool.status))
		snprintf(text, sizeof(text),
			 "signal %d ended ktau before it had written TAU's files; run: ktau tau-files %.300s",
			 WTERMSIG(tool.status), ktau_config.run.dir);
	else
		return;
	ktau_warn(text);
}
