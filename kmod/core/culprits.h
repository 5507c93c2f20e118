/* SPDX-License-Identifier: GPL-2.0 */
/* Who is to blame for a wait or an interrupt. */
#ifndef KTAU_CULPRITS_H
#define KTAU_CULPRITS_H

#include "tally.h"

#define KTAU_CULPRITS		152
#define KTAU_CULPRITS_BY_ID	80	/* from then on, new tasks of one name share a row */
#define KTAU_CULPRIT_BITS	8
#define KTAU_UID_MIXED		(~0U)	/* the real and the effective id differ */

union ktau_name {
	char text[sizeof_field(struct ktau_culprit_row, name)];	/* padded with NULs */
	u64 words[3];
} __packed __aligned(4);

/* A culprit as a hook saw it, before any watch has judged what it may be told. */
struct ktau_who {
	u8 kind;		/* enum ktau_culprit_kind, but never hidden */
	bool public;		/* anyone may see it */
	u32 id;			/* of a task, in the first namespace; of a cgroup, its serial */
	u32 uid;		/* of a task, in the first namespace; or KTAU_UID_MIXED */
	union ktau_name name;
};

/* A culprit of one account. Its counters are in the cell of the same index. */
struct ktau_culprit {
	u16 event;
	u8 kind;
	u8 next;		/* in its bucket: an index plus one, or 0 */
	u32 id;			/* as in struct ktau_who */
	u32 shown_id;		/* see ktau_culprit_shown_id() */
	union ktau_name name;
};

struct ktau_culprits {
	u32 count;
	u8 buckets[1 << KTAU_CULPRIT_BITS];
	struct ktau_culprit list[KTAU_CULPRITS];
};

extern const struct ktau_who ktau_unknown, ktau_hidden;

void ktau_culprits_init(struct ktau_account *a);
u32 ktau_culprit_add(struct ktau_account *a, u32 event, const struct ktau_who *seen);

static __always_inline bool ktau_culprit_is(const struct ktau_culprit *c, u32 event,
					    const struct ktau_who *who)
{
	return c->id == who->id && c->event == event && c->kind == who->kind &&
	       c->name.words[0] == who->name.words[0] && c->name.words[1] == who->name.words[1];
}

static __always_inline u8 *ktau_culprit_bucket(struct ktau_culprits *table, u32 event,
					       const struct ktau_who *who)
{
	return &table->buckets[hash_64(who->name.words[0] + who->id * 8ULL + event, KTAU_CULPRIT_BITS)];
}

/* An index, or -1. */
static __always_inline int ktau_culprit_lookup(struct ktau_culprits *table, u32 event,
					       const struct ktau_who *who)
{
	u32 link = *ktau_culprit_bucket(table, event, who);

	while (link && !ktau_culprit_is(&table->list[link - 1], event, who))
		link = table->list[link - 1].next;
	return link - 1;
}

#endif /* KTAU_CULPRITS_H */
