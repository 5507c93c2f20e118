// SPDX-License-Identifier: GPL-2.0

#include "account.h"

static_assert(KTAU_CULPRITS < U8_MAX);

const struct ktau_who ktau_unknown = { .kind = KTAU_CULPRIT_UNKNOWN, .public = true };
const struct ktau_who ktau_hidden = { .kind = KTAU_CULPRIT_HIDDEN };

/* The slow side of ktau_culprit_cell(). Returns an index. */
u32 ktau_culprit_add(struct ktau_account *a, u32 event, const struct ktau_who *seen)
{
	struct ktau_culprits *table = &a->profile.culprits;
	struct ktau_who who = *seen;
	bool ended = false;
	u32 shown_id;
	u8 *bucket;
	int i;

	/* Older kernels leave the rest of a task's former name after the end of its new one. */
	for (i = 0; i < sizeof(who.name.text); i++) {
		ended |= !who.name.text[i];
		who.name.text[i] = ended ? '\0' : who.name.text[i];
	}
	i = ktau_culprit_lookup(table, event, &who);

	/* A script's short-lived children must leave room for a culprit that comes late. */
	if (i < 0 && table->count >= KTAU_CULPRITS_BY_ID && who.kind == KTAU_CULPRIT_TASK) {
		who.id = 0;
		i = ktau_culprit_lookup(table, event, &who);
	}
	if (i >= 0)
		return i;
	shown_id = table->count < KTAU_CULPRITS ? ktau_culprit_shown_id(a, &who) : 0;
	if (table->count == KTAU_CULPRITS || (who.kind == KTAU_CULPRIT_CGROUP && !shown_id)) {
		a->lost[KTAU_LOST_CULPRITS]++;
		return ktau_culprit_lookup(table, event, &ktau_unknown);
	}
	bucket = ktau_culprit_bucket(table, event, &who);
	table->list[table->count] = (struct ktau_culprit){
		.event = event,
		.kind = who.kind,
		.next = *bucket,
		.id = who.id,
		.shown_id = shown_id,
		.name = who.name,
	};
	*bucket = ++table->count;
	return table->count - 1;
}

/* The first rows stand for the unknown culprit of each event. */
void ktau_culprits_init(struct ktau_account *a)
{
	u32 event;

	for (event = KTAU_EV_BLOCKED; event <= KTAU_EV_SOFTIRQ; event++)
		ktau_culprit_add(a, event, &ktau_unknown);
	ktau_culprit_add(a, ktau_extra_cell(a, KTAU_EXTRA_THROTTLED), &ktau_unknown);
}
