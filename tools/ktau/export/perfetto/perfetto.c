// SPDX-License-Identifier: MIT
/* Timelines as Perfetto's track events. Regions and kernel slices share their thread's track. */
#include "analysis/cause.h"
#include "perfetto.h"
#include "util/text.h"

#define MAX_ARGUMENTS	4

/* One thread's tracks, and the event that is being made. */
struct thread_writer {
	struct perfetto *p;
	const struct rd_thread *thread;
	uint64_t track;
	uint64_t gap_tracks[2];		/* by rd_step.kernel; 0 until needed */
	GHashTable *counters;		/* a struct rd_series or a value's name -> its track */
	uint64_t wake_flow;		/* for the runnable that comes next, or 0 */
	GArray *flows;			/* of its process's messages; NULL until needed */
	size_t next_flow;

	Pf__Event event;
	Pf__Argument arguments[MAX_ARGUMENTS], *pointers[MAX_ARGUMENTS];
};

static void start(struct thread_writer *t, Pf__Type type, const char *category, const char *name)
{
	t->event = (Pf__Event)PF__EVENT__INIT;
	t->event.type = type;
	t->event.track_uuid = t->track;
	t->event.category = (char *)category;
	t->event.name = (char *)name;
	t->event.arguments = t->pointers;
}

/* @text, or if that is NULL @number. */
static void add_argument(struct thread_writer *t, const char *name, const char *text,
			 int64_t number)
{
	Pf__Argument *argument = &t->arguments[t->event.n_arguments];

	*argument = (Pf__Argument)PF__ARGUMENT__INIT;
	argument->name = (char *)name;
	argument->text = (char *)text;
	argument->has_number = !text;
	argument->number = number;
	t->pointers[t->event.n_arguments++] = argument;
}

static void put_count(struct thread_writer *t, uint64_t track, uint64_t time_ns, uint64_t count)
{
	start(t, PF__TYPE__COUNTER, NULL, NULL);
	t->event.track_uuid = track;
	t->event.has_count = true;
	t->event.count = count;
	perfetto_event(t->p, time_ns, &t->event);
}

static uint64_t series_track(struct thread_writer *t, uint32_t number)
{
	const struct rd_series *series = &t->thread->watch->events->series[number];
	uint64_t track = GPOINTER_TO_SIZE(g_hash_table_lookup(t->counters, series));
	g_autofree char *name = NULL;

	if (track)
		return track;
	name = export_series_name(series);
	track = perfetto_counter_track(t->p, t->track, name, series->value == REC_VALUE_NUM ?
				       PF__UNIT__COUNT : PF__UNIT__NANOSECONDS);
	g_hash_table_insert(t->counters, (void *)series, GSIZE_TO_POINTER(track));
	put_count(t, track, rd_time(t->thread->process, t->thread->start_ns), 0);
	return track;
}

static void emit_value(struct thread_writer *t, const struct rd_step *step)
{
	uint64_t track = GPOINTER_TO_SIZE(g_hash_table_lookup(t->counters, step->name));

	if (!track) {
		track = perfetto_counter_track(t->p, t->track, step->name, PF__UNIT__NONE);
		g_hash_table_insert(t->counters, (void *)step->name, GSIZE_TO_POINTER(track));
	}
	start(t, PF__TYPE__COUNTER, NULL, NULL);
	t->event.track_uuid = track;
	t->event.has_number = true;
	t->event.number = step->number;
	perfetto_event(t->p, step->time_ns, &t->event);
}

static void emit_enter(struct thread_writer *t, const struct rd_step *step)
{
	const struct rd_process *process = t->thread->process;
	const char *group = process->details && step->id - 1 < process->nr_regions ?
			    process->details[step->id - 1].group : NULL;

	start(t, PF__TYPE__BEGIN, step->id ? "region" : "program", perfetto_name(t->p, step->name));
	if (group)
		add_argument(t, "group", perfetto_name(t->p, group), 0);
	perfetto_event(t->p, step->time_ns, &t->event);
}

static const char *category(const struct rd_cell *event)
{
	if (event->kind != RD_BUILTIN)
		return event->kind == RD_SYSCALL ? "syscall" : "function";
	if (rd_is_off_cpu(event))
		return "wait";
	return event->id == KTAU_EV_IRQ || event->id == KTAU_EV_SOFTIRQ ? "interrupt" : event->name;
}

static void emit_kernel_enter(struct thread_writer *t, const struct rd_step *step)
{
	start(t, PF__TYPE__BEGIN, category(step->cell), perfetto_name(t->p, step->cell->name));
	if (step->cell->kind != RD_FUNCTION)
		add_argument(t, "cpu", NULL, step->id);
	t->event.has_flow_to = t->wake_flow &&
			       step->cell == t->p->export->rec->builtin[KTAU_EV_RUNNABLE];
	t->event.flow_to = t->wake_flow;
	t->wake_flow = 0;
	perfetto_event(t->p, step->time_ns, &t->event);
}

static void emit_wake(struct thread_writer *t, const struct rd_step *step)
{
	uint64_t track = perfetto_waker_track(t->p, t->thread, step->culprit, step->time_ns);

	t->wake_flow = ++t->p->last_uuid;
	start(t, PF__TYPE__INSTANT, "wake", "wake");
	t->event.track_uuid = track;
	t->event.has_flow_from = true;
	t->event.flow_from = t->wake_flow;
	add_argument(t, "woken", perfetto_name(t->p, t->thread->comm), 0);
	add_argument(t, "tid", NULL, t->thread->tid);
	perfetto_event(t->p, step->time_ns, &t->event);
}

static void emit_leave(struct thread_writer *t, const struct rd_step *step)
{
	const struct rd_cell *culprit = step->culprit;
	uint32_t event = culprit ? culprit->event->id : KTAU_EV_USER;
	g_autofree char *text = culprit ? culprit_text(culprit) : NULL;
	g_autofree char *valid = text ? text_valid(text) : NULL;

	start(t, PF__TYPE__END, NULL, NULL);
	if (step->forced)
		add_argument(t, "forced", NULL, 1);
	if (culprit)
		add_argument(t, event == KTAU_EV_BLOCKED ? "waker" :
				rd_is_queued(culprit->event) ? "culprit" : "source", valid, 0);
	perfetto_event(t->p, step->time_ns, &t->event);
	if (event == KTAU_EV_BLOCKED && culprit->culprit != KTAU_CULPRIT_UNKNOWN)
		emit_wake(t, step);
}

/* A gap in one kind of records need not nest with the other kind, so it gets its own track. */
static void emit_gap(struct thread_writer *t, const struct rd_step *step)
{
	uint64_t *track = &t->gap_tracks[step->kernel];

	if (!*track)
		*track = perfetto_track(t->p, t->track,
					step->kernel ? "lost kernel slices" : "lost regions");
	if (step->type == RD_GAP)
		start(t, PF__TYPE__BEGIN, "gap", "gap");
	else
		start(t, PF__TYPE__END, NULL, NULL);
	if (step->type == RD_RESUME && step->count)
		add_argument(t, "lost", NULL, step->count);
	t->event.track_uuid = *track;
	perfetto_event(t->p, step->time_ns, &t->event);
}

static void emit_mark(struct thread_writer *t, const struct rd_step *step)
{
	g_autofree char *text = text_valid(*step->name ? step->name : "mark");
	g_autofree char *file = text_valid(step->file);

	start(t, PF__TYPE__INSTANT, "mark", text);
	if (*file)
		add_argument(t, "file", file, 0);
	if (step->id)
		add_argument(t, "line", NULL, step->id);
	perfetto_event(t->p, step->time_ns, &t->event);
}

static void emit_message(struct thread_writer *t, const struct rd_step *step)
{
	const struct rd_message *m = &step->message;
	bool paired = m->kind <= REC_MESSAGE_RECEIVE && t->thread->process->rank >= 0;

	start(t, PF__TYPE__INSTANT, "message", rec_message_kind_name(m->kind));
	add_argument(t, "peer", NULL, m->peer);
	add_argument(t, "bytes", NULL, m->bytes);
	add_argument(t, "tag", NULL, m->tag);
	add_argument(t, "communicator", NULL, m->communicator);
	if (paired && !t->flows)
		t->flows = export_pair_messages(t->p->export, t->thread->process);
	if (paired && t->next_flow < t->flows->len) {
		t->event.has_flow_from = m->kind == REC_MESSAGE_SEND;
		t->event.has_flow_to = m->kind == REC_MESSAGE_RECEIVE;
		t->event.flow_from = g_array_index(t->flows, uint64_t, t->next_flow++);
		t->event.flow_to = t->event.flow_from;
	}
	perfetto_event(t->p, step->time_ns, &t->event);
}

static void emit_step(struct thread_writer *t, const struct rd_step *step)
{
	switch (step->type) {
	case RD_ENTER:
		emit_enter(t, step);
		break;
	case RD_KERNEL_ENTER:
		emit_kernel_enter(t, step);
		break;
	case RD_LEAVE:
	case RD_KERNEL_LEAVE:
		emit_leave(t, step);
		break;
	case RD_COUNTER:
		g_assert(t->thread->watch);
		put_count(t, series_track(t, step->id), step->time_ns, step->count);
		break;
	case RD_GAP:
	case RD_RESUME:
		emit_gap(t, step);
		break;
	case RD_VALUE:
		emit_value(t, step);
		break;
	case RD_MARK:
		emit_mark(t, step);
		break;
	case RD_MESSAGE:
		emit_message(t, step);
		break;
	case RD_CONTROL:
		start(t, PF__TYPE__INSTANT, "control", step->id ? "recording on" : "recording off");
		perfetto_event(t->p, step->time_ns, &t->event);
		break;
	}
}

static void emit_thread(struct thread_writer *t, const struct rd_thread *thread)
{
	struct rd_timeline *timeline =
		rd_timeline_open(t->p->export->rec, thread, RD_TIMELINE_FINE_SERIES);
	uint32_t nr_series = thread->watch ? thread->watch->events->nr_series : 0;
	g_autoptr(GHashTable) counters = g_hash_table_new(NULL, NULL);
	const struct rd_step *step;

	t->thread = thread;
	t->track = t->p->tracks[thread->index];
	t->counters = counters;
	t->gap_tracks[0] = 0;
	t->gap_tracks[1] = 0;
	t->wake_flow = 0;
	for (uint32_t i = 0; i < nr_series && nr_series <= EXPORT_FEW_SERIES; i++)
		series_track(t, i);
	while (!ferror_unlocked(t->p->export->out) && (step = export_next(t->p->export, timeline)))
		emit_step(t, step);
	rd_timeline_close(timeline);
}

int export_perfetto(const struct export *e)
{
	const struct rd_process *process;
	const struct rd_thread *thread;
	struct perfetto p;

	perfetto_init(&p, e);
	rd_for_each(process, e->rec->processes) {
		struct thread_writer thread_writer = { .p = &p };

		rd_for_each(thread, process->threads) {
			if (!thread->absent)
				emit_thread(&thread_writer, thread);
		}
		if (thread_writer.flows)
			g_array_unref(thread_writer.flows);
	}
	perfetto_clear(&p);
	return 0;
}
