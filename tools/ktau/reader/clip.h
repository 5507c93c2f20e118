/* SPDX-License-Identifier: MIT */
/* The reader's own: cuts a thread's whole timeline down to the chosen intervals. */
#ifndef KTAU_READ_CLIP_H
#define KTAU_READ_CLIP_H

#include "internal.h"
#include "timeline.h"

/* @next gives the steps of the @whole timeline. */
struct rd_clip *rd_clip_new(struct rd_reader *r, const struct rd_thread_priv *priv,
			    const struct rd_step *(*next)(struct rd_timeline *whole),
			    struct rd_timeline *whole);
void rd_clip_free(struct rd_clip *clip);
const struct rd_step *rd_clip_next(struct rd_clip *clip);

#endif /* KTAU_READ_CLIP_H */
