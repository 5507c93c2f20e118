// SPDX-License-Identifier: MIT
/* The JSON of waits, samples and their stacks. */
#include "analysis/cause.h"
#include "parts.h"

void report_json_frame(struct json_writer *w, const struct rd_stack *frame)
{
	json_put_string(w, "function", frame->function);
	json_put_string(w, "file", frame->file);
	json_put_number_if(w, "line", frame->line, frame->line);
	json_put_string(w, "module", frame->module);
}

static void put_stack(struct json_writer *w, const struct rd_stack *frame)
{
	if (!json_put_open_if(w, "stack", frame, '['))
		return;
	for (; frame; frame = frame->caller) {
		json_put_open(w, NULL, '{');
		report_json_frame(w, frame);
		json_put_close(w, '}');
	}
	json_put_close(w, ']');
}

void report_json_culprit(struct json_writer *w, const struct rd_cell *culprit)
{
	json_put_string(w, "kind", culprit_kind(culprit));
	json_put_string(w, "name", culprit->name);
	json_put_number_if(w, "id", culprit->id || culprit->culprit == KTAU_CULPRIT_IRQ, culprit->id);
}

static void put_wait(struct json_writer *w, const struct rd_row *row)
{
	const struct rd_wait *wait = row->cell->wait;

	json_put_string(w, "reason", row->cell->name);
	json_put_string(w, "site", wait->site);
	json_put_string(w, "call", wait->call ? wait->call->name : NULL);
	json_put_string(w, "object", wait->object);
	json_put_boolean(w, "idle", wait->idle);
	if (wait->awake)
		json_put_string(w, "spinning_in", wait->awake->name);
	json_put_number(w, "calls", row->calls);
	json_put_number(w, "excl_ns", row->excl_ns);
	json_put_number_if(w, "max_ns", row->incl_ns || !row->excl_ns, row->incl_ns);
	put_stack(w, wait->stack);
	json_put_open(w, "waker", '{');
	report_json_culprit(w, wait->waker);
	put_stack(w, wait->waker_stack);
	json_put_close(w, '}');
}

static void put_sample(struct json_writer *w, const struct rd_row *row)
{
	json_put_string(w, "event", row->cell->event->name);
	json_put_string(w, "within", row->cell->parent == row->cell->event ? NULL :
									    row->cell->parent->name);
	json_put_number(w, "excl_ns", row->excl_ns);
	put_stack(w, row->cell->stack);
}

static bool has_kind(const struct rd_usage *usage, enum rd_cell_kind kind)
{
	const struct rd_row *row;

	rd_usage_for_each(row, usage) {
		if (row->cell->kind == kind)
			return true;
	}
	return false;
}

/* Most slow calls have no such row, and ranking would allocate for each. */
static void put_ranked(struct json_writer *w, const struct rd_usage *usage, enum rd_cell_kind kind,
		       void (*put)(struct json_writer *w, const struct rd_row *row))
{
	g_autoptr(GPtrArray) rows = has_kind(usage, kind) ? rd_usage_ranked(usage, RD_KIND(kind)) : NULL;

	for (unsigned int i = 0; rows && i < rows->len; i++) {
		json_put_open(w, NULL, '{');
		put(w, rows->pdata[i]);
		json_put_close(w, '}');
	}
	json_put_close(w, ']');
}

void report_json_waits(struct json_writer *w, bool known, const struct rd_usage *usage)
{
	if (json_put_open_if(w, "waits", known, '['))
		put_ranked(w, usage, RD_WAIT, put_wait);
}

void report_json_samples(struct json_writer *w, const struct rd_thread *thread,
			 const struct rd_usage *usage)
{
	if (json_put_open_if(w, "samples", thread->watch, '['))
		put_ranked(w, usage, RD_SAMPLE, put_sample);
}

void report_json_syscall_latencies(struct json_writer *w, const struct rd_profile *profile)
{
	if (!json_put_open_if(w, "syscall_latency", profile->thread->has_waits, '{'))
		return;
	for (uint32_t i = 0; i < profile->nr_latencies; i++) {
		const struct rd_latency *latency = &profile->latencies[i].latency;

		json_put_key(w, profile->latencies[i].syscall->name);
		json_put_open(w, NULL, '{');
		json_put_number(w, "median_ns", rd_latency_percentile(latency, 50));
		json_put_number(w, "p99_ns", rd_latency_percentile(latency, 99));
		json_put_number(w, "max_ns", latency->max_ns);
		json_put_close(w, '}');
	}
	json_put_close(w, '}');
}
