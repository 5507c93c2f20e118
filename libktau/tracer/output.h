/* SPDX-License-Identifier: MIT */
/*
 * Writing the data that no collector writes. Call these functions in own work. They take the
 * process's lock.
 */
#ifndef KTAU_TRACER_OUTPUT_H
#define KTAU_TRACER_OUTPUT_H

#include <stdbool.h>

struct recorder;

/* Start a file. Returns 0, or an error that ktau_last_error() explains. */
int ktau_output_start(void);

/* Empty the trace ring of @t, which may be NULL, and the kernel's rings. */
void ktau_output_traces(struct recorder *t);

/* The thread of @t has ended. Write @t unless a collector does, and free it. */
void ktau_output_thread(struct recorder *t);

/* Write everything. With @last, also end the file. */
int ktau_output_all(bool last);

/*
 * Hold the file and the device open: see held.h. With @append, write the file by write() alone from
 * now on. ktau_output_release() lets go of whatever can still be opened by path.
 */
void ktau_output_hold(bool append);
void ktau_output_release(void);

/* A child is about to be forked. If it could make no file, let it append to this process's. */
void ktau_output_share(void);

#endif /* KTAU_TRACER_OUTPUT_H */
