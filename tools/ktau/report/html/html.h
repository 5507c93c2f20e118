/* SPDX-License-Identifier: MIT */
/* The sections of ktau report --html. The page refers to nothing outside it. */
#ifndef KTAU_HTML_H
#define KTAU_HTML_H

#include "analysis/job.h"
#include "report/text/print.h"

/*
 * Print markup. In @format, %s is text of any bytes, which is escaped for elements and quoted
 * attributes alike; %u is an unsigned int; %f is a double.
 */
void html(const struct report *r, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* @part of @whole as a percentage, for a style. */
static inline double html_percent(double part, double whole)
{
	return whole > 0 ? MIN(100 * part / whole, 100) : 0;
}

/* states.c. The states are the causes of analysis/job.h, and these parts of preempted and of blocked. */
enum {
	STATE_THROTTLED = JOB_CAUSES,
	STATE_IDLE,
	NR_STATES,
};

/* The states in the order in which they are drawn. The first STATE_IDLE of them are those of events. */
extern const unsigned int html_states[NR_STATES];

/* It is also a CSS class. */
const char *html_state_name(unsigned int state);
unsigned int html_state_of(const struct rd_cell *event);
/* Split the exclusive times of the events of @usage into states, and add them to @ns. */
void html_states_add(const struct rd_usage *usage, uint64_t ns[NR_STATES]);

/* Longer names of functions are shortened. */
#define HTML_NAME_COLUMNS	200

/* The colours of the events' states, and then those of @more classes up to a NULL, if that is given. */
void html_legend(const struct report *r, const char *const *more);
/* Says so if @count is more than @shown. */
void html_more(const struct report *r, unsigned int count, unsigned int shown, const char *what);

extern const char html_style[];
extern const char html_script[];

void html_findings(const struct report *r);
void html_history(const struct report *r);
void html_waits(const struct report *r);
void html_stalls(const struct report *r);
void html_processes(const struct report *r);
/* @job may be NULL. */
void html_stragglers(const struct report *r, const struct job *job);
void html_heat_map(const struct report *r, const struct job *job);
void html_bars(const struct report *r);
void html_histograms(const struct report *r);
void html_slowest(const struct report *r);
void html_flame_graph(const struct report *r);

#endif /* KTAU_HTML_H */
