// SPDX-License-Identifier: MIT
/* An OTF2 archive's global definitions. A string is defined just before its first use. */
#include <string.h>

#include "otf2_archive.h"
#include "util/text.h"

struct def_writer {
	struct otf2 *o;
	OTF2_GlobalDefWriter *writer;
	unsigned int strings_written;
};

enum {
	ALL_LOCATIONS,
	ALL_RANKS,
};

/* Also defines those that the events used. */
static OTF2_StringRef string(struct def_writer *d, const char *text)
{
	OTF2_StringRef ref = otf2_string(d->o, text);

	for (; d->strings_written < d->o->strings->len; d->strings_written++) {
		g_autofree char *safe = text_safe(d->o->strings->pdata[d->strings_written]);

		OTF2_GlobalDefWriter_WriteString(d->writer, d->strings_written, safe);
	}
	return ref;
}

static OTF2_SystemTreeNodeRef define_host(struct def_writer *d, GHashTable *hosts, const char *host)
{
	size_t ref = GPOINTER_TO_SIZE(g_hash_table_lookup(hosts, host));

	if (!ref) {
		ref = g_hash_table_size(hosts) + 1;
		g_hash_table_insert(hosts, (void *)host, GSIZE_TO_POINTER(ref));
		OTF2_GlobalDefWriter_WriteSystemTreeNode(d->writer, ref, string(d, host),
							 string(d, "node"), 0);
	}
	return ref;
}

static void define_locations(struct def_writer *d)
{
	g_autoptr(GHashTable) hosts = g_hash_table_new(NULL, NULL);
	const GPtrArray *processes = d->o->nodes.processes;
	uint32_t *node_of = g_new(uint32_t, d->o->export->rec->processes->len);
	g_autoptr(GString) name = g_string_new(NULL);
	const struct rd_process *p;
	const struct rd_thread *t;

	OTF2_GlobalDefWriter_WriteSystemTreeNode(d->writer, 0, string(d, "machine"),
						 string(d, "machine"),
						 OTF2_UNDEFINED_SYSTEM_TREE_NODE);
	rd_for_each(p, processes)
		define_host(d, hosts, p->source->host);
	for (uint32_t node = 0; node < processes->len; node++) {
		p = processes->pdata[node];
		node_of[p->index] = node;
		if (p->rank >= 0)
			g_string_printf(name, "%s rank %d", p->program, p->rank);
		else
			g_string_printf(name, "%s[%u]", p->program, p->pid);
		OTF2_GlobalDefWriter_WriteLocationGroup(d->writer, node, string(d, name->str),
							OTF2_LOCATION_GROUP_TYPE_PROCESS,
							define_host(d, hosts, p->source->host),
							OTF2_UNDEFINED_LOCATION_GROUP);
	}
	rd_for_each(t, d->o->export->rec->threads) {
		if (t->absent)
			continue;
		g_string_printf(name, "%s[%u]", t->comm, t->tid);
		OTF2_GlobalDefWriter_WriteLocation(d->writer, t->index, string(d, name->str),
						   OTF2_LOCATION_TYPE_CPU_THREAD,
						   d->o->nr_events[t->index],
						   node_of[t->process->index]);
	}
	g_free(node_of);
}

static void define_region(struct def_writer *d, const struct otf2_item *item)
{
	const char *group = item->detail.group ?: item->kind == OTF2_OF_KERNEL ? "kernel" : "";
	OTF2_Paradigm paradigm = item->kind == OTF2_OF_KERNEL ? OTF2_PARADIGM_NONE :
				 g_str_has_prefix(item->name, "MPI_") ? OTF2_PARADIGM_MPI :
									 OTF2_PARADIGM_USER;
	OTF2_StringRef name = string(d, item->name);
	OTF2_StringRef file = item->detail.file ? string(d, item->detail.file) :
						  OTF2_UNDEFINED_STRING;

	OTF2_GlobalDefWriter_WriteRegion(d->writer, item->ref, name, name, string(d, group),
					 item->kind == OTF2_OF_PROGRAM ?
						 OTF2_REGION_ROLE_ARTIFICIAL :
						 OTF2_REGION_ROLE_FUNCTION,
					 paradigm, OTF2_REGION_FLAG_NONE, file, item->detail.line,
					 0);
}

static void define_metric(struct def_writer *d, const struct otf2_item *item)
{
	bool is_time = item->series && item->series->value != REC_VALUE_NUM;
	OTF2_MetricMode mode = item->series || item->monotonic ? OTF2_METRIC_ACCUMULATED_START :
								 OTF2_METRIC_ABSOLUTE_POINT;
	OTF2_MetricMemberRef member = item->ref;

	OTF2_GlobalDefWriter_WriteMetricMember(d->writer, member, string(d, item->name),
					       string(d, item->series ? "kernel event" : "value"),
					       item->series ? OTF2_METRIC_TYPE_OTHER :
							      OTF2_METRIC_TYPE_USER,
					       mode,
					       item->series ? OTF2_TYPE_UINT64 : OTF2_TYPE_DOUBLE,
					       OTF2_BASE_DECIMAL, is_time ? -9 : 0,
					       string(d, is_time      ? "s" :
							 item->series ? "calls" :
									""));
	OTF2_GlobalDefWriter_WriteMetricClass(d->writer, item->ref, 1, &member,
					      OTF2_METRIC_ASYNCHRONOUS, OTF2_RECORDER_KIND_CPU);
}

/* Peers are numbered within the whole job, so each communicator holds all processes. */
static void define_communicators(struct def_writer *d)
{
	const GPtrArray *processes = d->o->nodes.processes;
	unsigned int count = g_hash_table_size(d->o->communicators);
	uint64_t *members = g_new(uint64_t, processes->len);
	OTF2_StringRef *names = g_new0(OTF2_StringRef, count + 1);
	GHashTableIter iter;
	void *key, *ref;

	for (unsigned int i = 0; i < processes->len; i++) {
		const struct rd_thread *first = nodes_threads(&d->o->nodes, i)->pdata[0];

		members[i] = first->index;
	}
	OTF2_GlobalDefWriter_WriteGroup(d->writer, ALL_LOCATIONS, string(d, ""),
					OTF2_GROUP_TYPE_COMM_LOCATIONS, OTF2_PARADIGM_MPI,
					OTF2_GROUP_FLAG_NONE, processes->len, members);
	for (unsigned int i = 0; i < processes->len; i++)
		members[i] = i;
	OTF2_GlobalDefWriter_WriteGroup(d->writer, ALL_RANKS, string(d, ""),
					OTF2_GROUP_TYPE_COMM_GROUP, OTF2_PARADIGM_MPI,
					OTF2_GROUP_FLAG_NONE, processes->len, members);

	g_hash_table_iter_init(&iter, d->o->communicators);
	while (g_hash_table_iter_next(&iter, &key, &ref))
		names[GPOINTER_TO_SIZE(ref) - 1] = string(d, text_index(*(uint64_t *)key).s);
	for (unsigned int i = 0; i < count; i++)
		OTF2_GlobalDefWriter_WriteComm(d->writer, i, names[i], ALL_RANKS,
					       OTF2_UNDEFINED_COMM, OTF2_COMM_FLAG_NONE);
	for (unsigned int i = 0; i < count; i++)
		OTF2_GlobalDefWriter_WriteRmaWin(d->writer, i, names[i], i, OTF2_RMA_WIN_FLAG_NONE);
	g_free(members);
	g_free(names);
}

void otf2_write_definitions(struct otf2 *o, OTF2_GlobalDefWriter *writer)
{
	int64_t epoch_ns = o->export->rec->epoch_ns;
	struct def_writer d = { o, writer, 0 };
	const struct otf2_item *item;

	if (!writer)
		return;
	OTF2_GlobalDefWriter_WriteClockProperties(writer, 1000000000, o->first_ns,
						  o->last_ns - o->first_ns,
						  epoch_ns > 0 ? epoch_ns + o->first_ns :
								 OTF2_UNDEFINED_TIMESTAMP);
	define_locations(&d);
	rd_for_each(item, o->regions)
		define_region(&d, item);
	rd_for_each(item, o->metrics)
		define_metric(&d, item);
	OTF2_GlobalDefWriter_WriteParameter(writer, OTF2_MARK_PARAMETER, string(&d, "mark"),
					    OTF2_PARAMETER_TYPE_STRING);
	if (g_hash_table_size(o->communicators))
		define_communicators(&d);
}
