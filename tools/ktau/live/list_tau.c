// SPDX-License-Identifier: MIT
/* ktau list --tau-symbols: a file like /proc/kallsyms, with tokens in place of addresses. */
#include <stdio.h>

#include "events/token.h"
#include "live.h"
#include "util/util.h"

/* TAU names a token by its last line, and puts names with "schedule" in one group. */
static const char *const classic_names[] = {
	[KTAU_EV_BLOCKED] = "schedule_vol",
	[KTAU_EV_RUNNABLE] = "schedule_pre",
};

static void *key_of(const struct ktau_event_desc *event)
{
	return GUINT_TO_POINTER(ktau_token(event));
}

static void print_symbols(const struct ktau_catalog *catalog)
{
	g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
	g_autoptr(GHashTable) shared = g_hash_table_new(NULL, NULL);
	char name[KTAU_ITEM_MAX];

	ktau_catalog_for_each(event, catalog) {
		if (ktau_event_is_entry(event) && !g_hash_table_add(seen, key_of(event)))
			g_hash_table_add(shared, key_of(event));
	}
	ktau_catalog_for_each(event, catalog) {
		if (!ktau_event_is_entry(event) || (event->flags & KTAU_EVENT_UNSAFE))
			continue;
		ktau_event_name(event, name);
		if (g_hash_table_contains(shared, key_of(event))) {
			tool_note("%s is left out, since another function has its token", name);
			continue;
		}
		printf("%08x T %s\n", ktau_token(event), name);
		if (event->id < G_N_ELEMENTS(classic_names) && classic_names[event->id])
			printf("%08x T %s\n", ktau_token(event), classic_names[event->id]);
	}
}

int list_tau_symbols(int fd)
{
	struct ktau_catalog fixed = {}, functions = {};
	int err = ktau_catalog_query(&fixed, fd, KTAU_QUERY_FIXED, 0) ?:
		  ktau_catalog_query(&functions, fd, KTAU_QUERY_PREFIX, (uintptr_t)"");

	if (!err) {
		print_symbols(&fixed);
		print_symbols(&functions);
		/* TAU stops only at this line, and only if its type is not T. */
		puts("00000000 D _etext");
	}
	ktau_catalog_free(&fixed);
	ktau_catalog_free(&functions);
	return err;
}
