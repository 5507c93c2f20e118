/* SPDX-License-Identifier: MIT */
/* TAU's variables. They mean something only to a program that records. */
#ifndef KTAU_SETTINGS_TAU_H
#define KTAU_SETTINGS_TAU_H

#include "settings.h"

/* All that are read, up to a NULL. */
extern const char *const ktau_tau_variables[];

/* The files that they ask for. */
struct ktau_tau_files {
	bool profile;
	bool trace;
};

struct ktau_tau_files ktau_tau_files(void);

/* As TAU reads a boolean: what is not true is false. */
bool ktau_tau_flag(const char *name);

/*
 * Turn tracing on if TAU's trace files are wanted. With @metrics, also add the KTAU_* metrics of
 * TAU_METRICS to the event list, and warn of the others.
 */
void ktau_tau_apply(struct ktau_settings *settings, bool metrics);

#endif /* KTAU_SETTINGS_TAU_H */
