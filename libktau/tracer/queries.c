// SPDX-License-Identifier: MIT
/* Telling wrappers what the kernel did to this thread: so far, in a call, or in a lap. */
#include "kernel/container.h"
#include "tracer/shares.h"

uint64_t ktau_now_delays(struct ktau_delays *out)
{
	struct recorder *t = ktau_claim();
	const struct ktau_cell *cells;
	uint64_t now, seq;

	*out = (struct ktau_delays){};
	if (!t)
		return ktau_now();
	do {
		seq = ktau_read_begin(t->container);
		if (t->has_kernel) {
			cells = ktau_container_cells(t->container);
			out->blocked_ns = uatomic_read(&cells[KTAU_EV_BLOCKED].excl_ns);
			out->stolen_ns = uatomic_read(&cells[KTAU_EV_SUM_SCHEDULE].excl_ns) +
					 uatomic_read(&cells[KTAU_EV_IRQ].excl_ns) +
					 uatomic_read(&cells[KTAU_EV_SOFTIRQ].excl_ns) - out->blocked_ns;
		}
		now = ktau_stamp(&t->clock);
	} while (ktau_read_retry(t->container, seq));
	ktau_release(t);
	return now;
}

/* Store the innermost call's shares of the cells that are @built_in, or of the others. */
static size_t list_shares(const struct recorder *t, bool built_in, struct ktau_share *out,
			  size_t count, size_t n)
{
	for (uint32_t i = ktau_self.top->first_baseline; i < t->baselines_end; i++) {
		const struct call_baseline *baseline = &t->call_baselines[i];
		const struct cell_state *state = baseline->state;

		if ((state->cell < KTAU_EV_FIRST_SYSCALL) != built_in)
			continue;
		if (count < n)
			out[count] = (struct ktau_share){
				state->cell, 0, ktau_reading_sub(state->total, baseline->total)
			};
		count++;
	}
	return count;
}

size_t ktau_list_shares(const struct recorder *t, struct ktau_share *out, size_t n)
{
	if (t->baselines_end == ktau_self.top->first_baseline)
		return 0;
	return list_shares(t, false, out, list_shares(t, true, out, 0, n), n);
}

size_t ktau_call_shares(uint64_t *elapsed_ns, struct ktau_share *out, size_t n)
{
	struct recorder *t = ktau_claim();
	size_t count = 0;

	*elapsed_ns = 0;
	if (!t)
		return 0;
	if (ktau_depth() && t->skipped_ns != t->last_ns) {
		*elapsed_ns = ktau_advance(t, false) - ktau_self.top->start_ns;
		count = ktau_list_shares(t, out, n);
	}
	ktau_release(t);
	return count;
}

size_t ktau_lap_shares(uint64_t *now_ns, struct ktau_share *out, size_t n)
{
	struct recorder *t = ktau_claim();
	size_t count = 0;

	*now_ns = 0;
	if (!t)
		return 0;
	*now_ns = ktau_advance(t, false);
	for (; t->lap && count < n; t->lap = t->lap->next_in_lap) {
		struct cell_state *state = t->lap;

		out[count++] = (struct ktau_share){
			state->cell, 0, ktau_reading_sub(state->total, state->lap)
		};
		state->in_lap = false;
	}
	ktau_release(t);
	return count;
}
