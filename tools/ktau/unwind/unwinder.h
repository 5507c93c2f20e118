/* SPDX-License-Identifier: MIT */
/*
 * Turns the kernel's samples into the REC_FRAMES and REC_WEIGHTS of a recording.
 *
 * The program's files are read by a child process, the server, because libdw may crash or hang on a
 * damaged one. In the collector, unwinder.c adds up the weights, frame_table.c numbers the frames,
 * and client.c keeps the server running. server.h describes the other side.
 *
 * It works from GLib's main loop. Only unwinder_settle() and unwinder_finish() wait for the server.
 */
#ifndef KTAU_UNWINDER_H
#define KTAU_UNWINDER_H

#include "writer/writer.h"

/* A server that makes no progress for this many ticks is replaced. */
#define UNWIND_PATIENCE		20

struct unwinder *unwinder_new(struct rec_writer *writer);

/* Pass on each message of these two types, and then say whether the watch is empty. */
void unwinder_add_sample(struct unwinder *u, const struct ktau_sample *sample);
void unwinder_add_thread(struct unwinder *u, const struct ktau_thread *thread);
void unwinder_end_round(struct unwinder *u, bool emptied);

/* Call this once a second. It writes the weights of threads that have ended. */
void unwinder_tick(struct unwinder *u);

/* Write all weights, as soon as the samples so far have been unwound. */
void unwinder_flush(struct unwinder *u);

/* The samples that follow are of the interval that starts at @time_ns. */
void unwinder_start_interval(struct unwinder *u, uint64_t time_ns);

/* Write the weights so far, and let later ones use a new table of frames. */
void unwinder_start_table(struct unwinder *u);

/* The CPU time that its servers have used. */
uint64_t unwinder_cpu_ns(const struct unwinder *u);
/* Wait for those samples, write all weights, and end the server. The caller may then fork. */
void unwinder_settle(struct unwinder *u);

/* Likewise, and free @u. */
void unwinder_finish(struct unwinder *u);

#endif /* KTAU_UNWINDER_H */
