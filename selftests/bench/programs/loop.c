// SPDX-License-Identifier: GPL-2.0
/*
 * loop median|mean|later OPERATION COUNT [EVENTS]: print what one operation costs.
 *
 * The median is over batches so short that most see no interrupt, so it is exact. The mean takes in
 * everything, such as a tracer's writer that shares the CPU. "later" is the mean after one batch,
 * in which a tool sets the thread up. With EVENTS, counters are open for them, and
 * the calls of the first are printed too.
 */
#include <err.h>
#include <inttypes.h>
#include <ktau.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

#include "../bench.h"

#define BATCH 100

static struct ktau_counters *counters;
static struct ktau_reading reading;
static struct rusage usage;
static ktau_region_t region;

static void __attribute__((noipa)) plain_call(void)
{
}

/* The loop is in the batch, so that each operation is called directly, as a program would. */
#define DEFINE_BATCH(name, operation)			\
static void batch_##name(void)				\
{							\
	for (int i = 0; i < BATCH; i++)			\
		(void)(operation);			\
}

DEFINE_BATCH(nothing, ({ asm volatile(""); }))
DEFINE_BATCH(call, plain_call())
DEFINE_BATCH(traced, traced_call())
DEFINE_BATCH(getppid, getppid())
DEFINE_BATCH(getrusage, getrusage(RUSAGE_THREAD, &usage))
DEFINE_BATCH(read, ktau_counters_read(counters, &reading, 1))
DEFINE_BATCH(region, (ktau_enter(region), ktau_leave(region)))

static const struct operation {
	const char *name;
	void (*batch)(void);
} operations[] = {
	{ "nothing", batch_nothing },
	{ "call", batch_call },
	{ "traced", batch_traced },
	{ "getppid", batch_getppid },
	{ "getrusage", batch_getrusage },
	{ "read", batch_read },
	{ "region", batch_region },
	{}
};

static int compare(const void *a, const void *b)
{
	const uint64_t *x = a, *y = b;

	return (*x > *y) - (*x < *y);
}

static double median(const struct operation *op, long batches)
{
	uint64_t *costs = calloc(batches, sizeof(*costs));
	uint64_t middle;

	if (!costs)
		err(1, "calloc");
	for (long i = 0; i < batches; i++) {
		uint64_t start = now_ns();

		op->batch();
		costs[i] = now_ns() - start;
	}
	qsort(costs, batches, sizeof(*costs), compare);
	middle = costs[batches / 2];
	free(costs);
	return (double)middle / BATCH;
}

static double mean(const struct operation *op, long batches)
{
	uint64_t start = busy_ns();

	for (long i = 0; i < batches; i++)
		op->batch();
	return (double)(busy_ns() - start) / batches / BATCH;
}

int main(int argc, char **argv)
{
	const struct operation *op = operations;
	long batches = argc > 3 ? atol(argv[3]) / BATCH : 0;

	if (batches < 1)
		errx(2, "usage: loop median|mean|later OPERATION COUNT [EVENTS]");
	while (op->name && strcmp(op->name, argv[2]))
		op++;
	if (!op->name)
		errx(2, "no operation is named %s", argv[2]);
	if (argc > 4 && ktau_counters_open(argv[4], &counters))
		errx(1, "%s", ktau_last_error());
	region = ktau_region("region");

	if (!strcmp(argv[1], "later"))
		op->batch();
	printf("cost %.2f\n", (strcmp(argv[1], "median") ? mean : median)(op, batches));
	if (counters && !ktau_counters_read(counters, &reading, 1))
		printf("calls %" PRIu64 "\n", reading.calls);
	return 0;
}
