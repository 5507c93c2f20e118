// SPDX-License-Identifier: GPL-2.0

#include "account.h"

/* A stall does not note a culprit with less time. */
#define KTAU_STALL_CULPRIT_NS	20000

static_assert(KTAU_CULPRITS < U8_MAX);

const struct ktau_who ktau_unknown = { .kind = KTAU_CULPRIT_UNKNOWN, .public = true };
static const struct ktau_who ktau_hidden = { .kind = KTAU_CULPRIT_HIDDEN };

static bool ktau_culprit_is(const struct ktau_culprit *c, u32 event, const struct ktau_who *who)
{
	return c->id == who->id && c->event == event && c->kind == who->kind &&
	       c->name.words[0] == who->name.words[0] && c->name.words[1] == who->name.words[1];
}

static u8 *ktau_culprit_bucket(struct ktau_culprits *table, u32 event, const struct ktau_who *who)
{
	return &table->buckets[hash_64(who->name.words[0] + who->id * 64ULL + who->kind * 8 + event,
				       KTAU_CULPRIT_BITS)];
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

/* The slow side of ktau_culprit_find(). */
static noinline u32 ktau_culprit_add(struct ktau_account *a, u32 event, struct ktau_who who)
{
	struct ktau_culprits *table = &a->profile.culprits;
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

/* Returns an index. The first ones stand for the unknown culprit of each event. */
static u32 ktau_culprit_find(struct ktau_account *a, u32 event, const struct ktau_who *who)
{
	int i = ktau_culprit_lookup(&a->profile.culprits, event, who);

	return likely(i >= 0) ? i : ktau_culprit_add(a, event, *who);
}

void ktau_culprits_init(struct ktau_account *a)
{
	u32 event;

	for (event = KTAU_EV_BLOCKED; event <= KTAU_EV_SOFTIRQ; event++)
		ktau_culprit_find(a, event, &ktau_unknown);
	ktau_culprit_find(a, ktau_extra_cell(a, KTAU_EXTRA_THROTTLED), &ktau_unknown);
}

/* The cell of @who for @event, as the watch may know it. The account has a profile. */
u32 ktau_culprit_cell(struct ktau_account *a, u32 event, const struct ktau_who *who)
{
	const struct ktau_plan *plan = a->plan;

	if (!who->public && !plan->privileged && who->uid != plan->uid)
		who = &ktau_hidden;
	return plan->layout.nr_events + ktau_culprit_find(a, event, who);
}

/* Give @who a share of @event. Returns its cell, or KTAU_CELL_NONE without a profile. */
u32 ktau_culprit_blame(struct ktau_account *a, u32 event, const struct ktau_who *who, u64 ns,
		       bool counts)
{
	u32 cell;

	if (!ktau_account_profiles(a))
		return KTAU_CELL_NONE;
	cell = ktau_culprit_cell(a, event, who);
	a->shared->cells[cell].calls += counts;
	a->shared->cells[cell].excl_ns += ns;
	ktau_account_mark_changed(a, cell);
	ktau_slowest_blame(&a->profile.slowest, cell, ns);
	if (ns >= KTAU_STALL_CULPRIT_NS && a->waits)
		ktau_tally_add(&a->waits->stalls.culprits, cell, ns);
	return cell;
}
