// SPDX-License-Identifier: MIT
/* The member "openmp" of the JSON. */
#include "parts.h"

static void put_runtimes(struct json_writer *w, const GArray *runtimes)
{
	json_put_open(w, "runtimes", '[');
	for (unsigned int i = 0; i < runtimes->len; i++) {
		const struct openmp_runtime *runtime = &g_array_index(runtimes, struct openmp_runtime, i);

		json_put_open(w, NULL, '{');
		json_put_string(w, "library", runtime->library);
		json_put_string(w, "use", openmp_use_word(runtime->use));
		json_put_number(w, "processes", runtime->nr_processes);
		json_put_close(w, '}');
	}
	json_put_close(w, ']');
}

static void put_threads(struct json_writer *w, const struct openmp *openmp)
{
	json_put_open(w, "threads", '[');
	for (unsigned int i = 0; openmp && i < openmp->threads->len; i++) {
		const struct openmp_thread *line = &g_array_index(openmp->threads, struct openmp_thread, i);

		json_put_open(w, NULL, '{');
		json_put_number(w, "id", line->thread->index);
		json_put_number(w, "work_ns", line->work_ns);
		json_put_number(w, "wait_ns", line->wait_ns);
		json_put_number(w, "idle_ns", line->idle_ns);
		json_put_close(w, '}');
	}
	json_put_close(w, ']');
}

static void put_imbalance(struct json_writer *w, const struct openmp_wait *wait)
{
	const struct openmp_imbalance *team = &wait->worst;
	bool has_thread = !team->varies && team->slowest;

	if (!json_put_open_if(w, "imbalance", wait->gain_ns, '{'))
		return;
	json_put_number(w, "gain_ns", wait->gain_ns);
	json_put_string(w, "cause", openmp_cause_word(team->cause));
	json_put_number(w, "team_size", team->size);
	json_put_number_if(w, "thread_number", !team->varies, team->number);
	json_put_number_if(w, "id", has_thread, has_thread ? team->slowest->index : 0);
	json_put_string(w, "culprit", team->blamed ? team->blamed->name : NULL);
	json_put_close(w, '}');
}

static void put_waits(struct json_writer *w, const struct openmp *openmp)
{
	json_put_open(w, "waits", '[');
	for (unsigned int i = 0; openmp && i < openmp->waits->len; i++) {
		const struct openmp_wait *wait = openmp->waits->pdata[i];

		json_put_open(w, NULL, '{');
		json_put_string(w, "name", wait->name);
		json_put_string(w, "kind", omp_kind_name(wait->construct->kind));
		report_json_frame(w, wait->construct->frame);
		json_put_number(w, "calls", wait->calls);
		json_put_number(w, "wait_ns", wait->wait_ns);
		put_imbalance(w, wait);
		json_put_close(w, '}');
	}
	json_put_close(w, ']');
}

void report_json_openmp(struct json_writer *w, const struct report *r)
{
	g_autoptr(GArray) runtimes = openmp_find_runtimes(r->rec);

	if (!json_put_open_if(w, "openmp", runtimes->len || r->openmp, '{'))
		return;
	put_runtimes(w, runtimes);
	put_threads(w, r->openmp);
	put_waits(w, r->openmp);
	json_put_close(w, '}');
}
