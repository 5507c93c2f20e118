// SPDX-License-Identifier: MIT
/* The states of a thread that every part of the page tells apart. */
#include "html.h"

const unsigned int html_states[NR_STATES] = {
	JOB_USER, REC_NOISE_CALLS, REC_NOISE_FAULT, REC_NOISE_IRQ, REC_NOISE_SOFTIRQ,
	REC_NOISE_PREEMPTED, STATE_THROTTLED, REC_NOISE_RUNNABLE, REC_NOISE_BLOCKED, STATE_IDLE,
};

const char *html_state_name(unsigned int state)
{
	return state < JOB_CAUSES ? job_cause_names[state] : state == STATE_IDLE ? "idle" : "throttled";
}

unsigned int html_state_of(const struct rd_cell *event)
{
	return rd_is_builtin(event, RD_EXTRA(THROTTLED)) ? STATE_THROTTLED : job_cause_of(event);
}

void html_states_add(const struct rd_usage *usage, uint64_t ns[NR_STATES])
{
	const struct rd_row *row;

	rd_usage_for_each(row, usage) {
		if (RD_KIND(row->cell->kind) & RD_EVENTS)
			ns[html_state_of(row->cell)] += row->excl_ns;
	}
}
