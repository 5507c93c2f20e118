/* SPDX-License-Identifier: GPL-2.0 */
/* A made-up server for the model, one second to an interval, with trouble planted in it. */
#ifndef SELFTESTS_SERVICE_H
#define SELFTESTS_SERVICE_H

#include "model.h"

enum plant_kind {
	PLANT_NEIGHBOUR,	/* the task "hog" takes half of each thread's time */
	PLANT_QUOTA,		/* likewise the quota of /system.slice/server.service */
	PLANT_DISK,		/* likewise syncs of /var/lib/server/log, in sync_log() */
	PLANT_LOCK,		/* likewise waits for table_lock, in lookup() */
	PLANT_FAULTS,
	PLANT_COMPUTE,		/* likewise the function rehash() */
	PLANT_HANG,		/* the first thread spends all of it in one sync */
	PLANT_FORK,		/* it forks the process "saver", which computes and writes */
	PLANT_KINDS,
};

struct plant {
	enum plant_kind kind;
	uint64_t start;		/* in seconds */
	uint64_t length;
};

struct service {
	uint64_t seconds;
	unsigned int nr_threads;
	unsigned int duty;		/* a thread works in one second of so many, on average */
	unsigned int children;		/* short processes in each second */
	unsigned int programs;		/* how many different ones those are */
	double load;			/* the share of a second for which a thread then works */
	double noise;			/* by what share of itself each time varies */
	double daily;			/* by what share the load varies over a day */
	bool sample;			/* user time has stacks */
	uint64_t seed;
	const struct plant *plants;
	size_t nr_plants;
	/* May be NULL. It is called at the end of each second, and returns whether to go on. */
	bool (*after_second)(uint64_t second);
};

/* Run it between model_start() and model_finish(). Returns the time at its end. */
uint64_t service_run(const struct service *service);

#endif /* SELFTESTS_SERVICE_H */
