// SPDX-License-Identifier: MIT
/*
 * The half of ktau gather that uses MPI, built once for each: gather-FLAVOUR FROM TO RUN RANK
 *
 * Rank 0 takes the files of one rank after another. A failure on either side spoils one file, and
 * the exchange always runs to its end.
 */
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include <mpi.h>

#include "format/format.h"
#include "util/text.h"
#include "util/util.h"

#define BLOCK_BYTES	(4 << 20)

/* Announces a file. If rank 0 wants it, its blocks follow, then an empty one and an errno value. */
struct offer {
	char run[NAME_MAX + 1];		/* empty after a rank's last file */
	char name[NAME_MAX + 1];
	struct copy_source source;
};

struct gather {
	const char *from, *to, *run;
	int rank;
	int failed;
	unsigned int copied, present;
	uint64_t bytes;
	char *block;
};

static void send_to(int rank, const void *data, size_t bytes)
{
	MPI_Send(data, bytes, MPI_BYTE, rank, 0, MPI_COMM_WORLD);
}

static int receive_from(int rank, void *data, size_t room)
{
	MPI_Status status;
	int bytes;

	MPI_Recv(data, room, MPI_BYTE, rank, 0, MPI_COMM_WORLD, &status);
	MPI_Get_count(&status, MPI_BYTE, &bytes);
	return bytes;
}

static bool begin_copy(struct gather *g, struct copy_run *copy, const struct offer *offer)
{
	bool wanted = copy_run_begin(copy, g->to, offer->run, offer->name, &offer->source);

	g->present += !wanted;
	return wanted;
}

static void end_copy(struct gather *g, struct copy_run *copy, const struct offer *offer, int err)
{
	copy->file.error = copy->file.error ?: err;
	if (copy_run_end(copy)) {
		g->failed = true;
		return;
	}
	g->copied++;
	g->bytes += offer->source.bytes;
}

/* Copy @bytes from @fd to @copy, or to rank 0 if that is NULL. Returns an errno value. */
static int copy_data(struct gather *g, int fd, uint64_t bytes, struct copy_run *copy)
{
	while (bytes) {
		ssize_t got = read(fd, g->block, MIN(bytes, BLOCK_BYTES));

		if (got <= 0)
			return got ? errno : ENODATA;
		if (copy)
			replace_write(&copy->file, g->block, got);
		else
			send_to(0, g->block, got);
		bytes -= got;
	}
	return 0;
}

static void send_file(struct gather *g, int fd, const struct offer *offer)
{
	bool wanted;
	int err;

	send_to(0, offer, sizeof(*offer));
	receive_from(0, &wanted, sizeof(wanted));
	if (!wanted)
		return;
	err = copy_data(g, fd, offer->source.bytes, NULL);
	send_to(0, g->block, 0);
	send_to(0, &err, sizeof(err));
}

static void receive_files(struct gather *g, int rank)
{
	struct copy_run copy;
	struct offer offer;
	int bytes, err;

	while (receive_from(rank, &offer, sizeof(offer)) == sizeof(offer) && *offer.run) {
		bool wanted;

		offer.run[NAME_MAX] = '\0';
		offer.name[NAME_MAX] = '\0';
		wanted = begin_copy(g, &copy, &offer);
		send_to(rank, &wanted, sizeof(wanted));
		if (!wanted)
			continue;
		while ((bytes = receive_from(rank, g->block, BLOCK_BYTES)) > 0)
			replace_write(&copy.file, g->block, bytes);
		receive_from(rank, &err, sizeof(err));
		end_copy(g, &copy, &offer, err);
	}
}

static void cannot_read(struct gather *g, const char *path)
{
	g->failed = tool_error("%s: cannot read %s: %s", g_get_host_name(), path, strerror(errno));
}

static void offer_file(struct gather *g, const char *run, const char *name)
{
	g_autofree char *path = g_build_filename(g->from, run, name, NULL);
	int fd = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
	struct offer offer = {};
	struct copy_run copy;

	if (fd < 0 || copy_run_describe(&offer.source, fd, path)) {
		cannot_read(g, path);
	} else {
		g_strlcpy(offer.run, run, sizeof(offer.run));
		g_strlcpy(offer.name, name, sizeof(offer.name));
		if (g->rank)
			send_file(g, fd, &offer);
		else if (begin_copy(g, &copy, &offer))
			end_copy(g, &copy, &offer, copy_data(g, fd, offer.source.bytes, &copy));
	}
	if (fd >= 0)
		close(fd);
}

/* A node that has recorded nothing is no error. */
static GDir *open_directory(struct gather *g, const char *path)
{
	GDir *dir = g_dir_open(path, 0, NULL);

	if (!dir && errno != ENOENT && errno != ENOTDIR)
		cannot_read(g, path);
	return dir;
}

static void offer_run(struct gather *g, const char *run)
{
	g_autofree char *path = g_build_filename(g->from, run, NULL);
	g_autoptr(GDir) dir = open_directory(g, path);
	const char *name;

	while (dir && (name = g_dir_read_name(dir))) {
		if (*name != '.' && g_str_has_suffix(name, REC_SUFFIX))
			offer_file(g, run, name);
	}
}

static void offer_runs(struct gather *g)
{
	g_autoptr(GDir) dir = open_directory(g, g->from);
	const char *run;

	while (dir && (run = g_dir_read_name(dir))) {
		if (!*g->run || !strcmp(run, g->run))
			offer_run(g, run);
	}
}

static int print_summary(const struct gather *g, int ranks)
{
	g_autofree char *size = g_format_size_full(g->bytes, G_FORMAT_SIZE_IEC_UNITS);

	if (!g->copied && !g->present && !g->failed)
		return tool_error("no rank has a recording in %s%s%s; name the directory of runs",
				  g->from, *g->run ? "/" : "", g->run);
	tool_note("gathered %u file%s (%s) from %d rank%s into %s on %s; %u %s there already",
		  g->copied, PLURAL(g->copied), size, ranks, PLURAL(ranks), g->to, g_get_host_name(),
		  g->present, g->present == 1 ? "was" : "were");
	return g->failed;
}

int main(int argc, char **argv)
{
	struct gather g = {};
	int ranks, failed = 0;

	if (argc != 5)
		return tool_error("this program is a part of ktau gather");
	g = (struct gather){ .from = argv[1], .to = argv[2], .run = argv[3] };
	g.block = g_malloc(BLOCK_BYTES);
	MPI_Init(NULL, NULL);
	MPI_Comm_rank(MPI_COMM_WORLD, &g.rank);
	MPI_Comm_size(MPI_COMM_WORLD, &ranks);

	/* An MPI that does not understand the launcher makes each process a job of its own. */
	if (ranks == 1 && atoi(argv[4])) {
		MPI_Finalize();
		g_free(g.block);
		return tool_error("rank %s cannot reach rank 0: the MPI of %s does not work with this launcher; try the other --mpi, or build KTAU with MPICC set to the launcher's mpicc",
				  argv[4], argv[0]);
	}

	/* Every rank has now flushed its daemon, so the ranks of a node see the same files. */
	MPI_Barrier(MPI_COMM_WORLD);
	offer_runs(&g);
	if (g.rank)
		send_to(0, &(struct offer){}, sizeof(struct offer));
	for (int rank = 1; !g.rank && rank < ranks; rank++)
		receive_files(&g, rank);

	MPI_Reduce(&g.failed, &failed, 1, MPI_INT, MPI_MAX, 0, MPI_COMM_WORLD);
	g.failed = failed;
	if (!g.rank)
		failed = print_summary(&g, ranks);
	MPI_Finalize();
	g_free(g.block);
	return failed;
}
