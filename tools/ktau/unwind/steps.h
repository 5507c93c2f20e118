/* SPDX-License-Identifier: MIT */
/* From the registers of a frame to those of its caller. */
#ifndef KTAU_UNWIND_STEPS_H
#define KTAU_UNWIND_STEPS_H

#include "binary.h"
#include "machine.h"

enum step_result {
	STEP_FAILED,
	STEP_OUTERMOST,
	STEP_RETURNED,		/* the instruction pointer is now a return address */
	STEP_INTERRUPTED,	/* it is now where a signal struck */
};

/* @address is of the binary, and within the instruction that the frame is at. */
enum step_result step_in_binary(struct machine *m, struct binary *binary, uint64_t address);
enum step_result step_by_frame_pointer(struct machine *m);

void step_free(void *step);

#endif /* KTAU_UNWIND_STEPS_H */
