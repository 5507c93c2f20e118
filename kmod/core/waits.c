// SPDX-License-Identifier: GPL-2.0
/* The tables of places and waits, and when a sample of the stack is due. */

#include "account.h"

/* Kept for sleeps that have nothing but a reason. Only one reason is idle at times. */
#define KTAU_BARE		(KTAU_NR_WAIT_REASONS + 3)

/* How many places, and waits, a new one must leave free. See ktau_wait_spare(). */
#define KTAU_SPARE_LONG		(KTAU_BARE + 16)
#define KTAU_SPARE_COSTLY	(KTAU_SPARE_LONG + 8)
#define KTAU_SPARE		(KTAU_SPARE_COSTLY + 48)

#define KTAU_LONG_NS		20000000

static_assert(KTAU_PLACES <= U8_MAX && KTAU_WAITS <= U8_MAX);

static __always_inline u8 *ktau_place_bucket(struct ktau_waits *w, const union ktau_place_key *key)
{
	return &w->buckets[hash_64(key->words[0] ^ key->words[1], KTAU_PLACE_BITS)];
}

/* An index plus one, or 0. */
static __always_inline u32 ktau_place_find(struct ktau_waits *w, const union ktau_place_key *key)
{
	u32 link = *ktau_place_bucket(w, key);

	while (link && (w->places[link - 1].key.words[0] != key->words[0] ||
			w->places[link - 1].key.words[1] != key->words[1]))
		link = w->places[link - 1].next;
	return link;
}

/* Find or add, unless that leaves no more than @spare places, or waits. */
static u32 ktau_place_get(struct ktau_waits *w, const union ktau_place_key *key, u32 spare)
{
	u32 link = ktau_place_find(w, key);
	u8 *bucket = ktau_place_bucket(w, key);

	if (link || w->nr_places + spare >= KTAU_PLACES || w->nr_waits + spare >= KTAU_WAITS)
		return link;
	w->places[w->nr_places] = (struct ktau_place){
		.key = *key,
		.sampled.due_ns = KTAU_FIRST_SAMPLE_NS,
		.next = *bucket,
		.unnamed = key->object && w->open.source,
	};
	*bucket = ++w->nr_places;
	return w->nr_places;
}

static __always_inline u32 ktau_wait_find(const struct ktau_waits *w, u32 place, u32 waker)
{
	u32 link = w->places[place - 1].waits;

	while (link && w->list[link - 1].waker != waker)
		link = w->list[link - 1].next;
	return link;
}

/* Likewise. @place may be 0. */
static u32 ktau_wait_get(struct ktau_waits *w, u32 place, u32 waker, u32 spare)
{
	u32 link = place ? ktau_wait_find(w, place, waker) : 0;

	if (link || !place || w->nr_waits + spare >= KTAU_WAITS)
		return link;
	w->list[w->nr_waits] = (struct ktau_wait){ 0, place - 1, waker, w->places[place - 1].waits };
	w->places[place - 1].waits = ++w->nr_waits;
	return w->nr_waits;
}

/*
 * A flood of sleeps, as when a program reads its files at the start, must leave room for what is
 * costly later. So the last of the room goes to long sleeps, and to those that are under way each
 * time that the time without room has grown by a third. A sleep's chance then follows its length,
 * and what takes a good share of that time soon gets a place, however short each sleep is.
 */
static u32 ktau_wait_spare(struct ktau_waits *w, u64 ns)
{
	if (ns >= KTAU_LONG_NS)
		return KTAU_SPARE_LONG;
	w->crowded.ns += ns;
	if (w->crowded.ns < w->crowded.due_ns)
		return KTAU_SPARE;
	w->crowded.due_ns = w->crowded.ns + max(w->crowded.ns / 3, KTAU_FIRST_SAMPLE_NS);
	return KTAU_SPARE_COSTLY;
}

static u32 ktau_wait_get_open(struct ktau_waits *w, u32 waker, u32 spare)
{
	return ktau_wait_get(w, ktau_place_get(w, &w->open.key, spare), waker, spare);
}

/* The wait of the open sleep, or the nearest that has room. The unknown waker is culprit 0. */
static noinline u32 ktau_wait_add(struct ktau_account *a, u32 waker, bool counts, u64 ns)
{
	struct ktau_waits *w = a->waits;
	union ktau_place_key key = w->open.key;
	u32 place, link;

	link = ktau_wait_get_open(w, waker, KTAU_SPARE) ?:
	       ktau_wait_get_open(w, waker, ktau_wait_spare(w, ns));
	if (link)
		return link;
	a->lost[KTAU_LOST_WAITS] += counts;
	link = ktau_wait_get(w, ktau_place_find(w, &key), 0, KTAU_BARE);
	if (link)
		return link;

	key.object = 0;
	key.stack = 0;
	place = ktau_place_get(w, &key, KTAU_BARE);
	link = ktau_wait_get(w, place, waker, KTAU_BARE) ?: ktau_wait_get(w, place, 0, KTAU_BARE);
	if (link)
		return link;

	key = (union ktau_place_key){ .reason = key.reason, .flags = key.flags & KTAU_WAIT_IDLE };
	return ktau_wait_get(w, ktau_place_get(w, &key, 0), 0, 0);
}

/* The open sleep has been filled in. Returns how long it may last until a sample is due. */
u64 ktau_waits_begin(struct ktau_account *a)
{
	struct ktau_waits *w = a->waits;
	const struct ktau_place *place;

	w->open.place = ktau_place_find(w, &w->open.key);
	if (!w->open.place)
		return KTAU_FIRST_SAMPLE_NS;
	place = &w->places[w->open.place - 1];
	return max(place->sampled.due_ns, place->total_ns) - place->total_ns;
}

/* Ask for a sample that stands for the time up to @total_ns. The next is due after @step_ns. */
static struct ktau_weight *ktau_request_weight(struct ktau_account *a, struct ktau_sampled *sampled,
					       u32 cell, u64 total_ns, u64 step_ns)
{
	struct ktau_requests *r = &a->waits->requests;
	struct ktau_weight *weight = &r->weights[r->nr_weights];

	if (!(a->plan->flags & KTAU_WATCH_STACKS)) {
		sampled->due_ns = U64_MAX >> 1;
		return NULL;
	}
	if (r->nr_weights == ARRAY_SIZE(r->weights))
		return NULL;
	r->nr_weights++;
	*weight = (struct ktau_weight){ .cell = cell, .ns = total_ns - sampled->ns };
	*sampled = (struct ktau_sampled){ total_ns, total_ns + step_ns };
	return weight;
}

/* Ask for what the wait lacks, whose place has @total_ns by now. Returns whether it did. */
static noinline bool ktau_wait_request(struct ktau_account *a, u32 link, u64 total_ns, u64 waker)
{
	struct ktau_waits *w = a->waits;
	struct ktau_place *place = &w->places[w->list[link - 1].place];
	u64 step_ns = total_ns / (place->key.flags & KTAU_WAIT_IDLE ? 2 : 16);
	struct ktau_requests *r = &w->requests;
	struct ktau_weight *weight = NULL;

	if (place->unnamed && r->nr_names < ARRAY_SIZE(r->names)) {
		place->unnamed = false;
		r->names[r->nr_names] = w->open;
		r->names[r->nr_names++].place = w->list[link - 1].place + 1;
	}
	if (total_ns >= place->sampled.due_ns)
		weight = ktau_request_weight(a, &place->sampled, a->plan->layout.first_wait + link - 1,
					     total_ns, max(step_ns, KTAU_FIRST_SAMPLE_NS));
	if (weight) {
		weight->waker = waker;
		weight->address = place->key.flags & KTAU_WAIT_FUTEX ? place->key.object : 0;
	}
	return r->nr_names || r->nr_weights;
}

/*
 * Charge the open sleep, which took @ns, to its wait. @waker is the cell of its culprit, and
 * @waker_sample that thread's sample or 0. Returns whether there are requests.
 */
bool ktau_waits_end(struct ktau_account *a, u32 waker, u64 waker_sample, bool counts, u64 ns)
{
	const struct ktau_layout *layout = &a->plan->layout;
	struct ktau_waits *w = a->waits;
	struct ktau_place *place;
	struct ktau_wait *wait;
	struct ktau_cell *cell;
	u32 link = 0, number;

	waker -= layout->nr_events;
	if (likely(w->open.place))
		link = ktau_wait_find(w, w->open.place, waker);
	if (unlikely(!link))
		link = ktau_wait_add(a, waker, counts, ns);
	wait = &w->list[link - 1];
	number = layout->first_wait + link - 1;
	cell = &a->shared->cells[number];

	if (!cell->next || ns > cell->incl_ns) {
		cell->incl_ns = ns;
		wait->max_ns = max(wait->max_ns, ns);
		ktau_account_mark_changed(a, number);
	}
	cell->calls += counts;
	cell->excl_ns += ns;
	ktau_tally_add(&a->profile.slowest.waits, number, ns);
	if (!(w->open.key.flags & KTAU_WAIT_IDLE))
		ktau_tally_add(&w->stalls.waits, number, ns);

	place = &w->places[wait->place];
	place->total_ns += ns;
	if (likely(place->total_ns < place->sampled.due_ns && !place->unnamed))
		return false;
	return ktau_wait_request(a, link, place->total_ns, waker_sample);
}

/* The open sleep has lasted @ns. Returns its wait while it has no waker, as an index plus one. */
u32 ktau_waits_find_open(struct ktau_account *a, u64 ns)
{
	return ktau_wait_add(a, 0, false, ns);
}

/* The open sleep has lasted @ns, and goes on. Returns whether there are requests. */
bool ktau_waits_request_open(struct ktau_account *a, u64 ns)
{
	u32 link = ktau_waits_find_open(a, ns);

	return ktau_wait_request(a, link, a->waits->places[a->waits->list[link - 1].place].total_ns + ns,
				 0);
}

/* An interrupt has come. Returns whether it asks for a sample of what the thread was doing. */
bool ktau_waits_request_running(struct ktau_account *a, u64 now)
{
	u32 event = ktau_account_outer_event(a);
	struct ktau_waits *w = a->waits;
	u64 ns;

	now = max(now, a->shared->head.last_ns);
	if (event == KTAU_EV_USER) {
		ns = (a->top == a->frames ? now : a->outermost->start_ns) - a->shared->head.user_base_ns;
		/* Steps from the time at which the sample was due keep the rate. */
		return a->plan->sample_ns && ns >= w->user.due_ns &&
		       ktau_request_weight(a, &w->user, event, ns,
					   a->plan->sample_ns - (ns - w->user.due_ns) % a->plan->sample_ns);
	}
	ns = ktau_account_kernel_ns(a, now);
	return event > KTAU_EV_SOFTIRQ && ns >= max(w->kernel.due_ns, KTAU_FIRST_SAMPLE_NS) &&
	       ktau_request_weight(a, &w->kernel, event, ns, ns / 16);
}
