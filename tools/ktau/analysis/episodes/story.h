/* SPDX-License-Identifier: MIT */
/* What the files that describe an episode share. */
#ifndef KTAU_EPISODES_STORY_H
#define KTAU_EPISODES_STORY_H

#include "internal.h"

/* A lesser cause is told from one part in so many of the whole. */
#define TOLD_PARTS	20

struct story {
	struct scan *scan;
	const struct candidate *candidate;
	GArray *extras;
	struct finding *finding;
	GString *text;
};

#define for_each_extra(e, story) \
	for ((e) = (void *)(story)->extras->data; \
	     (e) && (e) < (struct extra *)(story)->extras->data + (story)->extras->len; (e)++)

/* story.c */

struct group story_group(enum finding_kind kind);
void story_add_charge(struct group *g, struct charge *c);
/* Add @e, and any samples that tell its place. */
void story_add(const struct story *story, struct extra *e, struct group *g);
/* The extra time of @cause, and of that only the finding that has most. Free it with story_drop(). */
struct group story_gather(const struct story *story, int cause);
void story_drop(struct group *g);
/* Append "1.2 s waiting for the disk (PATH)" or the like. */
void story_say_briefly(const struct story *story, struct group *g);
/* Give the finding the kind, time, object and place of @g. */
void story_set_finding(const struct story *story, const struct group *g);

/* passing.c: if one process was most of the episode, describe it. Returns the causes that it told. */
unsigned int story_tell_process(const struct story *story);

#endif /* KTAU_EPISODES_STORY_H */
