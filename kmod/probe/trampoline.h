/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The two trampolines of the ftrace engine. They do the same.
 *
 * A stack trace ends at ktau_trampoline, since the true return address is not on the
 * stack. For a built-in event it is copied far down the unused part of the task's stack,
 * in the form of an interrupt's frame, and the ORC data of ktau_event_return point there.
 * Only unwinders read that copy, so a call that goes deep enough to overwrite it costs
 * no more than a trace.
 *
 * The unwinder rejects a step that does not raise the stack pointer, unless the step leaves
 * the stack. So there are two such frames. The first leads to ktau_event_unwind, with a
 * stack pointer below the stack, from which the ORC data find the second.
 */
#ifndef KTAU_TRAMPOLINE_H
#define KTAU_TRAMPOLINE_H

#include <asm/page_types.h>

/* From the slot of the return address down to the copy. */
#define KTAU_UNWIND_DISTANCE	(THREAD_SIZE / 4 * 3)
/* From that stack pointer up to the second frame. */
#define KTAU_UNWIND_DETOUR	(THREAD_SIZE / 2)

#endif /* KTAU_TRAMPOLINE_H */
