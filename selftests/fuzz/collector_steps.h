/* SPDX-License-Identifier: GPL-2.0 */
/* The input of fuzz_collector.c: after the choices, a struct rec_chunk for each step. */
#ifndef SELFTESTS_COLLECTOR_STEPS_H
#define SELFTESTS_COLLECTOR_STEPS_H

#include "arena/layout.h"
#include "collect/daemon.h"

/* A chunk of any other type is a struct object, which is added to the latest arena. */
enum step_type {
	STEP_REGISTER = 0x100,	/* a struct ktaud_request, and the strings after the directory */
	STEP_REQUEST,		/* a struct ktaud_request for the daemon */
	STEP_MESSAGE,		/* any bytes for the collector's socket */
	STEP_ARENA,		/* the head and the ring of an arena, which is handed over */
	STEP_STORE,		/* bytes for the latest arena, at the offset that is the id */
	STEP_REPLY,		/* the unwinder's struct unwind_reply to all later requests */
	STEP_SAMPLE,		/* the chunk itself is a struct ktau_sample */
};

#endif /* SELFTESTS_COLLECTOR_STEPS_H */
