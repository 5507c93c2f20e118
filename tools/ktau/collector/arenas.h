/* SPDX-License-Identifier: MIT */
/* The arenas that a collector holds, by process, until their owners have ended. */
#ifndef KTAU_COLLECTOR_ARENAS_H
#define KTAU_COLLECTOR_ARENAS_H

#include <sys/types.h>

#include <glib.h>

#include "arena/arena.h"
#include "collect/watch.h"
#include "collector/places.h"

/*
 * Part of a struct collector, and used only from the main loop. It owns the images and their
 * mappings. The measured programs write to that memory at any time and take no lock that the
 * collector could take, so it is accessed only through libktau/arena/arena.h.
 */
struct arenas {
	struct rec_drain *drain;
	GPtrArray *images;		/* struct image */
	GHashTable *ended_containers;	/* since the last arenas_collect() */
	struct places *places;
	bool off;			/* processes that come later are switched off */
	void (*on_exit)(void *context);	/* a process has ended: time for a round */
	void *context;
};

/* One program image of a process. It is freed by arenas_collect() once it has ended. */
struct image {
	struct arenas *owner;
	uint64_t id;
	pid_t pid;			/* in the collector's namespace */
	int pidfd;			/* or -1 */
	unsigned int source;		/* that waits for @pidfd, or 0 */
	bool gone;			/* it has exited, or gone on to another image */
	bool execed;			/* the latter */
	bool outlives;			/* it is only taken as gone, because the recording ends */
	bool flush;			/* it asked to be written out */
	struct ktau_arena *process;	/* NULL until the process sends it */
	GPtrArray *threads;		/* struct ktau_arena */
	uint64_t places_end;		/* see places_take() */
};

void arenas_init(struct arenas *arenas, struct rec_drain *drain, void (*on_exit)(void *context),
		 void *context);

/* Map the arena that process @pid sent in @fd. Returns 0 or a negative errno value. */
int arenas_add(struct arenas *arenas, pid_t pid, int fd);

/* Process @pid has started, and counts as an image until it ends or sends an arena. */
void arenas_expect(struct arenas *arenas, pid_t pid);

/* The kernel has given this container's last snapshot. */
void arenas_container_ended(struct arenas *arenas, uint64_t container);

/* Have the next arenas_collect() write the profiles of process @pid, or with 0 of all. */
void arenas_request_flush(struct arenas *arenas, pid_t pid);

/* How many threads have an arena here. */
unsigned int arenas_nr_threads(const struct arenas *arenas);

/* Whether a profile of the thread that has this container has been written. */
bool arenas_have_written(const struct arenas *arenas, uint64_t container);

/* ktau_control() for process @pid, or with 0 for all. */
void arenas_switch(struct arenas *arenas, pid_t pid, bool on);

/*
 * Drain all trace rings, write the arenas that are to be flushed or have ended, and unmap those
 * that have ended.
 */
void arenas_collect(struct arenas *arenas);

/* Tell the processes that the recording is over. The next arenas_collect() is their last. */
void arenas_close(struct arenas *arenas);

void arenas_free(struct arenas *arenas);

#endif /* KTAU_COLLECTOR_ARENAS_H */
