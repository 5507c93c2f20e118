// SPDX-License-Identifier: GPL-2.0
#include "wrap/mpi/rendezvous.c"	/* NOLINT(bugprone-suspicious-include) */

#include "fuzz.h"
#include "wrap/gasp/context.h"

/* What rendezvous.c needs. None of it is called. */
struct world world;
struct imports pmpi;
const struct kvs kvs_kinds[NR_KVS];
void kvs_note_error(MPI_Comm *comm, int *code, ...) {}

/* GASP_DUMPFILE may name any file. One of every two cannot be made. */
FILE *__wrap_fopen(const char *path, const char *mode)
{
	g_assert(!strchr(path, '%'));
	return strlen(path) % 2 ? NULL : fmemopen(NULL, 64, "w");
}

static void check_gasp(void)
{
	struct gasp_context *context = gasp_init(0, NULL, NULL);

	g_assert(context->dump.wanted || !getenv("GASP_DUMPFILE"));
	ktau_gasp_dump_close(context);
	fclose(context->scratch);
	free(context->scratch_text);
	free(context->dump.path);
	free(context);
}

void check_wrapper_settings(void)
{
	uint64_t ns = sync_timeout_ns();

	g_assert(ns <= MAX_WAIT_S * SECOND && !(ns % SECOND));
	check_gasp();
}
