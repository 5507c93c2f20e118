/* SPDX-License-Identifier: MIT */
/* A thread's open calls, and the profile that they add up to. The caller holds the claim on @t. */
#ifndef KTAU_TRACER_REGION_H
#define KTAU_TRACER_REGION_H

#include "tracer/recorder.h"

/* region.c: the stack of open calls. */

/* Close open calls until @depth are left, and count them as forced. */
void ktau_close_calls(struct recorder *t, size_t depth);

/* Take the innermost call off the stack at the last boundary, without counting it. */
void ktau_call_pause(struct recorder *t);

/* Put a call that was paused back on the stack. False if there is no memory. */
bool ktau_call_resume(struct recorder *t, uint64_t match, uint64_t index);

/* In a forked child, enter the calls that the parent had open in the new recorder @t. */
void ktau_reopen_calls(struct recorder *t);

/* paths.c: the call tree. */

struct obj_node *ktau_node_root(struct recorder *t);

/* The node for a call of @region from @caller, which caches it; or NULL. */
struct obj_node *ktau_node_callee(struct recorder *t, struct obj_node *caller, uint32_t region);

/* Whether @region is open at @node. */
bool ktau_node_within(const struct obj_node *node, uint32_t region);

/* latency.c: histograms and the slowest calls. */

/* The histogram's part for @octave, or NULL. */
struct obj_octave *ktau_octave(struct recorder *t, struct obj_region *region, uint32_t octave);

/* This fills the empty slots of a cache, so that the hot path need not test for NULL. */
extern struct obj_octave ktau_no_octave HIDDEN;

/* The innermost call, which took @ns, is one of its region's slowest. */
void ktau_keep_slow(struct recorder *t, uint64_t ns);

#endif /* KTAU_TRACER_REGION_H */
