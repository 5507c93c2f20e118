/* SPDX-License-Identifier: MIT */
/*
 * TAU and OTF2 number processes from 0 without gaps, and name a message's peer by that number.
 * So each rank's main process comes first, in the order of ranks, and then all others.
 */
#ifndef KTAU_EXPORT_NODES_H
#define KTAU_EXPORT_NODES_H

#include "reader/reader.h"

struct nodes {
	GPtrArray *processes;	/* by node */
	GHashTable *jobs;	/* a run's name -> a table: rank -> node + 1 */
};

void nodes_init(struct nodes *nodes, const struct rd_recording *rec);
void nodes_clear(struct nodes *nodes);
/* The node of @rank in the job of @process, or -1 if that rank was not recorded. */
int nodes_find(const struct nodes *nodes, const struct rd_process *process, int32_t rank);

#endif /* KTAU_EXPORT_NODES_H */
