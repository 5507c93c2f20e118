// SPDX-License-Identifier: MIT
/* ktau gather: find the launcher's MPI, and exec the helper that was built for it. */
#include <errno.h>
#include <string.h>
#include <unistd.h>

#include "commands.h"
#include "daemon/ktaud.h"
#include "run/run.h"
#include "settings/settings.h"
#include "util/util.h"

static char *output, *run = "", *mpi;

static const GOptionEntry options[] = {
	{ "output", 'o', 0, G_OPTION_ARG_FILENAME, &output,
	  "Where the runs go on rank 0's node; by default DIR", "PATH" },
	{ "run", 0, 0, G_OPTION_ARG_FILENAME, &run, "Only this run", "RUN" },
	{ "mpi", 0, 0, G_OPTION_ARG_FILENAME, &mpi,
	  "openmpi, or mpich for Intel MPI too; by default the launcher's", "NAME" },
	{}
};

static const struct tool_syntax syntax = {
	.operands = "[DIR]",
	.summary = "Copies the runs in DIR, by default $KTAU_DIR, from each rank's node to rank 0's.\n"
		   "Start it with mpirun or srun, once on each node.",
	.example = "  mpirun --pernode ktau gather -o ~/runs /tmp/ktau.out",
	.options = options,
};

/*
 * Open MPI's launcher and Slurm's pmix plug-in speak PMIx. Hydra, Flux and Slurm's pmi2 speak PMI,
 * and PALS starts Cray's or Aurora's MPICH. Their ranks may inherit PMIx's variables from srun.
 */
static const char *launchers_mpi(void)
{
	bool pmi = ktau_getenv("PMI_FD") || ktau_getenv("PALS_RANKID");

	if (ktau_getenv("MPI_LOCALRANKID") || (pmi && !ktau_getenv("OMPI_COMM_WORLD_RANK")))
		return "mpich";
	if (ktau_getenv("PMIX_RANK") || ktau_getenv("OMPI_COMM_WORLD_RANK"))
		return "openmpi";
	return ktau_getenv("PMI_RANK") || ktau_getenv("PMI_ID") ? "mpich" : NULL;
}

static int exec_helper(const char *flavour, const char *from)
{
	g_autofree char *file = g_strconcat("ktau/gather-", flavour, NULL);
	g_autofree char *path = find_library(file);

	if (!path)
		return tool_error("this KTAU was built without %s; install its development files, and build again",
				  flavour);
	execl(path, path, from, output ?: from, run, ktau_job_rank() ?: "0", NULL);
	return tool_error("cannot run %s: %s", path, strerror(errno));
}

int cmd_gather(int argc, char **argv)
{
	int operands = tool_parse(&syntax, argc, argv);
	const char *flavour = mpi ?: launchers_mpi();
	struct ktau_settings settings;

	if (operands > 1)
		return tool_usage("unexpected argument '%s'", argv[2]);
	if (!flavour)
		return tool_usage("no launcher is seen; start this with mpirun, or srun --mpi=pmix");
	if (strcmp(flavour, "openmpi") && strcmp(flavour, "mpich"))
		return tool_usage("--mpi: '%s' is neither openmpi nor mpich", flavour);
	if (output && !*output)
		return tool_usage("the name after -o is empty");

	daemon_sync(true);
	ktau_settings_read(&settings);
	return exec_helper(flavour, operands ? argv[1] : settings.dir);
}
