// SPDX-License-Identifier: MIT
/* One thread's timeline as OTF2's events. */
#include "otf2_archive.h"

#define MAX_STRINGS	100000	/* past which marks share one text */

struct location {
	struct otf2 *o;
	const struct rd_thread *thread;
	OTF2_EvtWriter *writer;
	uint64_t transfers;
};

static struct otf2_item *get_item(struct otf2 *o, enum otf2_kind kind, const char *name)
{
	GPtrArray *list = kind <= OTF2_OF_KERNEL ? o->regions : o->metrics;
	struct otf2_item *item = g_hash_table_lookup(o->items[kind], name);

	if (!item) {
		item = g_new0(struct otf2_item, 1);
		item->kind = kind;
		item->ref = list->len;
		item->name = name;
		g_hash_table_insert(o->items[kind], (void *)name, item);
		g_ptr_array_add(list, item);
	}
	return item;
}

static OTF2_RegionRef region_ref(const struct location *l, const struct rd_step *step)
{
	const struct rd_process *process = l->thread->process;
	struct otf2_item *item;

	if (step->cell)
		return get_item(l->o, OTF2_OF_KERNEL, step->cell->name)->ref;
	item = get_item(l->o, step->id ? OTF2_OF_REGION : OTF2_OF_PROGRAM, step->name);
	if (process->details && step->id - 1 < process->nr_regions && !item->detail.group)
		item->detail = process->details[step->id - 1];
	return item->ref;
}

static void write_count(struct location *l, uint64_t time_ns, uint32_t number, uint64_t count)
{
	const struct rd_series *series = &l->thread->watch->events->series[number];
	struct otf2_item *item = g_hash_table_lookup(l->o->items[OTF2_OF_SERIES], series);
	OTF2_MetricValue value = { .unsigned_int = count };
	OTF2_Type type = OTF2_TYPE_UINT64;

	if (!item) {
		g_autofree char *name = export_series_name(series);

		item = get_item(l->o, OTF2_OF_SERIES, rd_intern(l->o->export->rec, name));
		item->series = series;
		g_hash_table_insert(l->o->items[OTF2_OF_SERIES], (void *)series, item);
	}
	OTF2_EvtWriter_Metric(l->writer, NULL, time_ns, item->ref, 1, &type, &value);
}

static void write_value(const struct location *l, const struct rd_step *step)
{
	struct otf2_item *item = get_item(l->o, OTF2_OF_VALUE, step->name);
	OTF2_MetricValue value = { .floating_point = step->number };
	OTF2_Type type = OTF2_TYPE_DOUBLE;

	item->monotonic = step->monotonic;
	OTF2_EvtWriter_Metric(l->writer, NULL, step->time_ns, item->ref, 1, &type, &value);
}

/* Each communicator also has the window of the same number. */
static OTF2_CommRef communicator_ref(struct otf2 *o, uint64_t communicator)
{
	size_t ref = GPOINTER_TO_SIZE(g_hash_table_lookup(o->communicators, &communicator));

	if (!ref) {
		ref = g_hash_table_size(o->communicators) + 1;
		g_hash_table_insert(o->communicators,
				    g_memdup(&communicator, sizeof(communicator)),
				    GSIZE_TO_POINTER(ref));
	}
	return ref - 1;
}

static void write_message(struct location *l, uint64_t time_ns, const struct rd_message *m)
{
	int peer = nodes_find(&l->o->nodes, l->thread->process, m->peer);
	OTF2_CommRef comm;

	if (peer < 0) {
		l->o->unplaced_messages++;
		return;
	}
	comm = communicator_ref(l->o, m->communicator);
	if (m->kind == REC_MESSAGE_SEND)
		OTF2_EvtWriter_MpiSend(l->writer, NULL, time_ns, peer, comm, m->tag, m->bytes);
	else if (m->kind == REC_MESSAGE_RECEIVE)
		OTF2_EvtWriter_MpiRecv(l->writer, NULL, time_ns, peer, comm, m->tag, m->bytes);
	else if (m->kind == REC_MESSAGE_PUT)
		OTF2_EvtWriter_RmaPut(l->writer, NULL, time_ns, comm, peer, m->bytes, l->transfers);
	else
		OTF2_EvtWriter_RmaGet(l->writer, NULL, time_ns, comm, peer, m->bytes, l->transfers);
	if (m->kind > REC_MESSAGE_RECEIVE)
		OTF2_EvtWriter_RmaOpCompleteBlocking(l->writer, NULL, time_ns, comm,
						     l->transfers++);
}

static void write_mark(const struct location *l, uint64_t time_ns, const char *text)
{
	OTF2_StringRef ref = otf2_string(l->o,
					 l->o->strings->len < MAX_STRINGS ? text : "(other texts)");

	OTF2_EvtWriter_ParameterString(l->writer, NULL, time_ns, OTF2_MARK_PARAMETER, ref);
}

static void write_step(struct location *l, const struct rd_step *step)
{
	switch (step->type) {
	case RD_ENTER:
	case RD_KERNEL_ENTER:
		OTF2_EvtWriter_Enter(l->writer, NULL, step->time_ns, region_ref(l, step));
		break;
	case RD_LEAVE:
	case RD_KERNEL_LEAVE:
		OTF2_EvtWriter_Leave(l->writer, NULL, step->time_ns, region_ref(l, step));
		break;
	case RD_COUNTER:
		g_assert(l->thread->watch);
		write_count(l, step->time_ns, step->id, step->count);
		break;
	case RD_GAP:
		write_mark(l, step->time_ns, step->kernel ? "KTAU: slices lost from here" :
							    "KTAU: regions lost from here");
		break;
	case RD_RESUME:
		write_mark(l, step->time_ns, step->kernel ? "KTAU: slices lost up to here" :
							    "KTAU: regions lost up to here");
		break;
	case RD_VALUE:
		write_value(l, step);
		break;
	case RD_MARK:
		write_mark(l, step->time_ns, step->name);
		break;
	case RD_MESSAGE:
		write_message(l, step->time_ns, &step->message);
		break;
	case RD_CONTROL:
		OTF2_EvtWriter_MeasurementOnOff(l->writer, NULL, step->time_ns,
						step->id ? OTF2_MEASUREMENT_ON :
							   OTF2_MEASUREMENT_OFF);
		break;
	}
}

void otf2_write_events(struct otf2 *o, const struct rd_thread *thread, OTF2_EvtWriter *writer)
{
	struct rd_timeline *timeline =
		rd_timeline_open(o->export->rec, thread, RD_TIMELINE_FINE_SERIES);
	uint32_t nr_series = thread->watch ? thread->watch->events->nr_series : 0;
	uint64_t start_ns = rd_time(thread->process, thread->start_ns);
	struct location l = { o, thread, writer, 0 };
	const struct rd_step *step;

	o->first_ns = MIN(o->first_ns, start_ns);
	for (uint32_t i = 0; i < nr_series && nr_series <= EXPORT_FEW_SERIES; i++)
		write_count(&l, start_ns, i, 0);
	while (!o->failed && (step = export_next(o->export, timeline))) {
		write_step(&l, step);
		o->last_ns = MAX(o->last_ns, step->time_ns);
	}
	rd_timeline_close(timeline);
}
