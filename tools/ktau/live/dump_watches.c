// SPDX-License-Identifier: MIT
/* ktau dump --watches: who measures what. */
#include <inttypes.h>

#include "live.h"
#include "netlink.h"
#include "util/text.h"

#define for_each_reply(reply, array)							\
	for (struct netlink_reply *reply = (struct netlink_reply *)(array)->data;	\
	     (size_t)(reply - (struct netlink_reply *)(array)->data) < (array)->len; reply++)

static char *probe_name(const struct netlink_reply *probe)
{
	return g_strdup_printf("%s:%s", probe->text[KTAU_A_MODULE], probe->text[KTAU_A_NAME]);
}

/* Arrays of probes, by the id of their watch. */
static GHashTable *group_probes(GArray *probes)
{
	GHashTable *groups = g_hash_table_new_full(g_int64_hash, g_int64_equal, NULL,
						   (GDestroyNotify)g_ptr_array_unref);

	for_each_reply(probe, probes) {
		GPtrArray *group = g_hash_table_lookup(groups, &probe->number[KTAU_A_WATCH]);

		if (!group) {
			group = g_ptr_array_new();
			g_hash_table_insert(groups, &probe->number[KTAU_A_WATCH], group);
		}
		g_ptr_array_add(group, probe);
	}
	return groups;
}

static void print_watch(const struct netlink_reply *watch, const GPtrArray *probes)
{
	const uint64_t *n = watch->number;

	printf("%16" PRIu64 " %8" PRIu64 " %8" PRIu64 " %8" PRIu64 " %10" PRIu64 " %10" PRIu64 "\n",
	       n[KTAU_A_WATCH], n[KTAU_A_UID], n[KTAU_A_PID], n[KTAU_A_NR_THREADS],
	       n[KTAU_A_NR_FUNCTIONS], n[KTAU_A_BYTES] >> 10);
	for (unsigned int i = 0; probes && i < probes->len; i++) {
		const struct netlink_reply *probe = probes->pdata[i];
		g_autofree char *name = probe_name(probe);
		g_autofree char *safe = text_safe(name);

		printf("  %s%s\n", safe,
		       probe->number[KTAU_A_FLAGS] & KTAU_EVENT_GONE ? " (gone)" : "");
	}
	inspect_print_lost(watch->lost);
}

static void print_text(const struct netlink_reply *stats, GArray *watches, GHashTable *groups)
{
	const uint64_t *n = stats->number;

	printf("On this node: %" PRIu64 " watches, %" PRIu64 " threads, %" PRIu64
	       " functions probed, %" PRIu64 " KiB\n", n[KTAU_A_NR_WATCHES], n[KTAU_A_NR_THREADS],
	       n[KTAU_A_NR_FUNCTIONS], n[KTAU_A_BYTES] >> 10);
	inspect_print_lost(stats->lost);
	if (watches->len)
		printf("\n%16s %8s %8s %8s %10s %10s\n", "watch", "uid", "pid", "threads",
		       "functions", "KiB");
	for_each_reply(watch, watches)
		print_watch(watch, g_hash_table_lookup(groups, &watch->number[KTAU_A_WATCH]));
}

static void put_probes(struct json_writer *w, const GPtrArray *probes, bool gone)
{
	json_put_open(w, gone ? "gone" : "functions", '[');
	for (unsigned int i = 0; probes && i < probes->len; i++) {
		const struct netlink_reply *probe = probes->pdata[i];
		g_autofree char *name = probe_name(probe);

		if (!!(probe->number[KTAU_A_FLAGS] & KTAU_EVENT_GONE) == gone)
			json_put_string(w, NULL, name);
	}
	json_put_close(w, ']');
}

static void put_watch(struct json_writer *w, const struct netlink_reply *watch,
		      const GPtrArray *probes)
{
	json_put_open(w, NULL, '{');
	json_put_number(w, "watch", watch->number[KTAU_A_WATCH]);
	json_put_number(w, "uid", watch->number[KTAU_A_UID]);
	json_put_number(w, "pid", watch->number[KTAU_A_PID]);
	json_put_number(w, "nr_threads", watch->number[KTAU_A_NR_THREADS]);
	json_put_number(w, "bytes", watch->number[KTAU_A_BYTES]);
	dump_put_lost(w, watch->lost);
	put_probes(w, probes, false);
	put_probes(w, probes, true);
	json_put_close(w, '}');
}

static void print_json(const struct netlink_reply *stats, GArray *watches, GHashTable *groups)
{
	struct json_writer *w = json_begin(stdout);

	json_put_number(w, "nr_watches", stats->number[KTAU_A_NR_WATCHES]);
	json_put_number(w, "nr_threads", stats->number[KTAU_A_NR_THREADS]);
	json_put_number(w, "nr_functions", stats->number[KTAU_A_NR_FUNCTIONS]);
	json_put_number(w, "bytes", stats->number[KTAU_A_BYTES]);
	dump_put_lost(w, stats->lost);
	json_put_open(w, "watches", '[');
	for_each_reply(watch, watches)
		put_watch(w, watch, g_hash_table_lookup(groups, &watch->number[KTAU_A_WATCH]));
	json_put_close(w, ']');
	json_end(w);
}

int dump_watches(bool json)
{
	g_autoptr(GArray) stats = NULL, watches = NULL, probes = NULL;
	g_autoptr(GHashTable) groups = NULL;
	int err;

	err = netlink_get(KTAU_CMD_GET_STATS, &stats);
	if (!err)
		err = netlink_get(KTAU_CMD_GET_WATCHES, &watches);
	if (!err)
		err = netlink_get(KTAU_CMD_GET_PROBES, &probes);
	if (err)
		return netlink_error(err);

	groups = group_probes(probes);
	(json ? print_json : print_text)((struct netlink_reply *)stats->data, watches, groups);
	return 0;
}
