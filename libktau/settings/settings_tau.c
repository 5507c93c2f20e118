// SPDX-License-Identifier: MIT
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <urcu/compiler.h>

#include "base/error.h"
#include "settings_tau.h"

const char *const ktau_tau_variables[] = {
	"TAU_PROFILE", "TAU_TRACE", "PROFILEDIR", "TRACEDIR", "TAU_METRICS", "TAU_TRACEFILE",
	"TAU_KEEP_TRACEFILES", "TAU_CALLPATH", "TAU_CALLPATH_DEPTH", NULL
};

/* To TAU these are all the wall clock. */
static const char *const clocks[] = { "TIME", "GET_TIME_OF_DAY", "CLOCK_GET_TIME", "LINUX_TIMERS" };

bool ktau_tau_flag(const char *name)
{
	const char *text = ktau_getenv(name);
	bool on = false;

	if (text)
		ktau_parse_switch(name, text, &on);
	return on;
}

/* In TAU, profiles are the default. Here some variable must show that the user expects them. */
struct ktau_tau_files ktau_tau_files(void)
{
	struct ktau_tau_files files;

	if (ktau_getenv("TAU_TRACE"))
		files.trace = ktau_tau_flag("TAU_TRACE");
	else
		files.trace = ktau_getenv("TAU_TRACEFILE");

	if (ktau_getenv("TAU_PROFILE"))
		files.profile = ktau_tau_flag("TAU_PROFILE");
	else
		files.profile = !files.trace && (ktau_getenv("PROFILEDIR") ||
						 ktau_getenv("TAU_METRICS"));
	return files;
}

/* Copy the first metric of @text to @metric, without its backslashes, and return the rest. */
static const char *next_metric(const char *text, const char *separators, char *metric)
{
	for (; *text && !strchr(separators, *text); text++) {
		if (*text == '\\' && text[1])
			text++;
		*metric++ = *text;
	}
	*metric = '\0';
	return *text ? text + 1 : NULL;
}

/* The original KTAU's names of two states, and what they are called here. */
static const char *modern_name(const char *name)
{
	if (!strcmp(name, "schedule_vol"))
		return "blocked";
	return strcmp(name, "schedule_pre") ? name : "runnable";
}

/* Append the event that @metric stands for at @end, and return the new end. */
static char *add_metric(char *end, char *metric)
{
	char warning[256];
	size_t length;

	metric = (char *)ktau_trim(metric, &length);
	metric[length] = '\0';
	if (!strncmp(metric, "KTAU_", 5)) {
		int prefix = !strncmp(metric + 5, "INCL_", 5) ? 10 :
			     !strncmp(metric + 5, "NUM_", 4) ? 9 : 5;

		return end + sprintf(end, "\n%.*s%s", prefix - 5, metric + 5,
				     modern_name(metric + prefix));
	}
	for (size_t i = 0; i < CAA_ARRAY_SIZE(clocks); i++) {
		if (!length || !strcmp(metric, clocks[i]))
			return end;
	}
	snprintf(warning, sizeof(warning),
		 "TAU_METRICS: '%.100s' is left out; only TIME and KTAU_* are measured", metric);
	ktau_warn(warning);
	return end;
}

/* No event is longer than its metric. The list lasts as long as the program. */
static void add_metrics(struct ktau_settings *settings, const char *text)
{
	const char *separators = strpbrk(text, ",|") ? ",|" : ":", *events = settings->events ?: "";
	char *metric = strdup(text), *start, *end;
	static char *list;

	list = metric ? malloc(strlen(events) + strlen(text) + 1) : NULL;
	if (list) {
		start = stpcpy(list, events);
		for (end = start; text; end = add_metric(end, metric))
			text = next_metric(text, separators, metric);
		if (end > start)
			settings->events = list;
		else
			free(list);
	}
	free(metric);
}

void ktau_tau_apply(struct ktau_settings *settings, bool metrics)
{
	if (!settings->trace && ktau_tau_files().trace)
		settings->trace = REC_TRACE_REGIONS;
	if (metrics && ktau_getenv("TAU_METRICS"))
		add_metrics(settings, ktau_getenv("TAU_METRICS"));
}
