// SPDX-License-Identifier: MIT
/* Applies the rules, and ranks what they find. */
#include "findings.h"

const char *finding_kind_name(enum finding_kind kind)
{
	static const char *const names[FINDING_NR_KINDS] = {
		"cpu-quota", "neighbour", "oversubscribed", "interrupts", "memory", "faults",
		"disk", "network", "pipe", "lock", "kernel-lock", "sleep", "syscalls", "imbalance",
		"compute",
	};

	return names[kind];
}

static void finding_free(void *data)
{
	struct finding *finding = data;

	g_free(finding->text);
	g_free(finding);
}

GPtrArray *findings_find(struct rd_recording *rec, const GPtrArray *threads, const struct job *job)
{
	return g_ptr_array_new_with_free_func(finding_free);
}
