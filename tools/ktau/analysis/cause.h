/* SPDX-License-Identifier: MIT */
/* Why one call took as long as it did, and the words for it. Strings are for g_free(). */
#ifndef KTAU_ANALYSIS_CAUSE_H
#define KTAU_ANALYSIS_CAUSE_H

#include "reader/profile.h"

/* A function's time counts for the system call, fault or interrupt that called it. */
struct cause {
	const struct rd_cell *event;	/* NULL without kernel data */
	uint64_t ns;
	uint64_t calls;
	const struct rd_cell *culprit;	/* or NULL */
	struct rd_row culprits[2];	/* it and the next, with their shares if those are known */
	const struct rd_cell *wait;	/* that has most of the event, or NULL */
	const struct rd_cell *within;	/* the system call or fault around it, or NULL */
	const struct rd_cell *function;	/* with most time in it, or NULL */
	uint64_t function_ns;
	const struct rd_cell *second;	/* the next cause if it matters, or NULL */
	uint64_t second_ns;
};

struct cause cause_find(const struct rd_call *call);
/* "fsync: blocked 4.90 ms, woken by jbd2/loop0[88] (disk: /data/log)" */
void cause_append(GString *text, const struct rd_call *call, const struct cause *cause);
/* As cause_find() and then cause_append(). */
char *cause_text(const struct rd_call *call);

/* "hog[215]", "virtio0 (irq 24)", "local_timer" */
char *culprit_text(const struct rd_cell *culprit);
/* The same, after words for what it did: "woken by hog[215]". */
char *culprit_phrase(const struct rd_cell *culprit);
/* "task", "irq"...: the "kind" of the JSON. */
const char *culprit_kind(const struct rd_cell *culprit);

/* "app[215]", with its rank, or else with its host if that is not the first. */
char *thread_text(const struct rd_recording *rec, const struct rd_thread *thread);

#endif /* KTAU_ANALYSIS_CAUSE_H */
