// SPDX-License-Identifier: MIT
/*
 * What libktau-gasp asks of UPC. Compile this file with the UPC compiler, and link
 * it into the program.
 */
#include <stdarg.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/time.h>

#include <upc.h>
#include <upc_collective.h>

#include <gasp.h>
#include <gasp_upc.h>

#pragma pupc off

/* Never called. The reference takes the tool out of its archive, ahead of the runtime's stubs. */
gasp_context_t gaspu_link_tool(void)
{
	return gasp_init(0, NULL, NULL);
}

/* Tells the tool how this runtime numbers its events. */
void gaspu_version(int *version)
{
	*version = GASP_UPC_VERSION;
}

void gaspu_init(int *thread, int *threads)
{
	*thread = MYTHREAD;
	*threads = THREADS;
}

void gaspu_barrier(void)
{
	upc_barrier;
}

void gaspu_getenv(const char *key, const char **value)
{
	*value = getenv(key);
}

#ifdef __BERKELEY_UPC__

void gaspu_ticks_now(uint64_t *ticks)
{
	*ticks = bupc_ticks_now();
}

void gaspu_ticks_to_sec(uint64_t ticks, double *seconds)
{
	*seconds = bupc_ticks_to_ns(ticks) / 1e9;
}

void gaspu_dump_shared(void *pointer, char *text, int size)
{
	bupc_dump_shared(*(shared void **)pointer, text, size);
}

#else

void gaspu_ticks_now(uint64_t *ticks)
{
	struct timeval now;

	gettimeofday(&now, NULL);
	*ticks = (uint64_t)now.tv_sec * 1000000 + now.tv_usec;
}

void gaspu_ticks_to_sec(uint64_t ticks, double *seconds)
{
	*seconds = ticks / 1e6;
}

void gaspu_dump_shared(void *pointer, char *text, int size)
{
	shared void *target = *(shared void **)pointer;

	snprintf(text, size, "<addrfield=0x%lx thread=%lu phase=%lu>",
		 (unsigned long)upc_addrfield(target), (unsigned long)upc_threadof(target),
		 (unsigned long)upc_phaseof(target));
}

#endif

static void gaspu_append(char *text, int size, int wanted, const char *name)
{
	size_t used = strlen(text);

	if (wanted)
		snprintf(text + used, size - used, "%s%s", used ? "|" : "", name);
}

#define GASPU_FLAG(flag)	gaspu_append(text, size, flags & (flag), #flag)
#define GASPU_OP(name)		gaspu_append(text, size, op == (int)(name), #name)

void gaspu_flags_to_string(int flags, char *text, int size)
{
	if (size < 1)
		return;
	*text = '\0';
	GASPU_FLAG(UPC_IN_ALLSYNC);
	GASPU_FLAG(UPC_IN_MYSYNC);
	GASPU_FLAG(UPC_IN_NOSYNC);
	GASPU_FLAG(UPC_OUT_ALLSYNC);
	GASPU_FLAG(UPC_OUT_MYSYNC);
	GASPU_FLAG(UPC_OUT_NOSYNC);
}

void gaspu_collop_to_string(int op, char *text, int size)
{
	if (size < 1)
		return;
	*text = '\0';
	GASPU_OP(UPC_ADD);
	GASPU_OP(UPC_MULT);
	GASPU_OP(UPC_AND);
	GASPU_OP(UPC_OR);
	GASPU_OP(UPC_XOR);
	GASPU_OP(UPC_LOGAND);
	GASPU_OP(UPC_LOGOR);
	GASPU_OP(UPC_MIN);
	GASPU_OP(UPC_MAX);
	GASPU_OP(UPC_FUNC);
	GASPU_OP(UPC_NONCOMM_FUNC);
	gaspu_append(text, size, !*text, "<unknown upc_op_t>");
}
