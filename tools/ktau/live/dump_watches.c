// SPDX-License-Identifier: MIT
/* ktau dump --watches: who measures what. */
#include <inttypes.h>

#include "dump.h"
#include "netlink.h"
#include "util/json_out.h"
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

		printf("  %s%s\n", safe, probe->number[KTAU_A_FLAGS] & KTAU_EVENT_GONE ? " (gone)" : "");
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

static struct json_object *json_watch(const struct netlink_reply *watch, const GPtrArray *probes)
{
	struct json_object *object = json_object_new_object();
	struct json_object *functions = json_object_new_array(), *gone = json_object_new_array();

	for (unsigned int i = 0; probes && i < probes->len; i++) {
		const struct netlink_reply *probe = probes->pdata[i];
		g_autofree char *name = probe_name(probe);

		json_object_array_add(probe->number[KTAU_A_FLAGS] & KTAU_EVENT_GONE ? gone : functions,
				      json_out_string(name));
	}
	json_out_add_number(object, "watch", watch->number[KTAU_A_WATCH]);
	json_out_add_number(object, "uid", watch->number[KTAU_A_UID]);
	json_out_add_number(object, "pid", watch->number[KTAU_A_PID]);
	json_out_add_number(object, "nr_threads", watch->number[KTAU_A_NR_THREADS]);
	json_out_add_number(object, "bytes", watch->number[KTAU_A_BYTES]);
	json_out_add(object, "lost", dump_json_lost(watch->lost));
	json_out_add(object, "functions", functions);
	json_out_add(object, "gone", gone);
	return object;
}

static void print_json(const struct netlink_reply *stats, GArray *watches, GHashTable *groups)
{
	struct json_object *root = json_object_new_object(), *array = json_object_new_array();

	for_each_reply(watch, watches) {
		const GPtrArray *probes = g_hash_table_lookup(groups, &watch->number[KTAU_A_WATCH]);

		json_object_array_add(array, json_watch(watch, probes));
	}
	json_out_add_number(root, "version", JSON_OUT_VERSION);
	json_out_add_number(root, "nr_watches", stats->number[KTAU_A_NR_WATCHES]);
	json_out_add_number(root, "nr_threads", stats->number[KTAU_A_NR_THREADS]);
	json_out_add_number(root, "nr_functions", stats->number[KTAU_A_NR_FUNCTIONS]);
	json_out_add_number(root, "bytes", stats->number[KTAU_A_BYTES]);
	json_out_add(root, "lost", dump_json_lost(stats->lost));
	json_out_add(root, "watches", array);
	json_out_print(stdout, root);
	putchar('\n');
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
