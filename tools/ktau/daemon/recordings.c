// SPDX-License-Identifier: MIT
#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/error.h"
#include "ktaud.h"
#include "settings/settings.h"
#include "util/util.h"

/* How long a flush waits for the kernel to finish with a program that has just ended. */
#define EXIT_WAIT_TRIES	50
#define EXIT_WAIT_US	10000
/* A recount looks at every file, so the next one waits this many times as long as it took. */
#define RECOUNT_PAUSE	20

/* One file, for a program that registered and its descendants. struct recordings owns it. */
struct recording {
	struct recordings *owner;
	struct collector *collector;	/* NULL once it has ended */
	struct listing listing;
	bool waited_for_exit;
};

static void list_losses(struct recording *recording)
{
	struct listing *listing = &recording->listing;

	memcpy(listing->lost, recording->collector->writer.lost, sizeof(listing->lost));
}

static void recording_end(struct recording *recording)
{
	collector_finish(recording->collector, 0);
	list_losses(recording);
	g_clear_pointer(&recording->collector, g_free);
}

static void recording_free(void *data)
{
	struct recording *recording = data;

	if (recording->collector)
		recording_end(recording);
	g_free(recording->listing.run);
	g_free(recording->listing.path);
	g_free(recording->listing.program);
	g_free(recording);
}

void recordings_init(struct recordings *recordings, const char *directory, uint64_t cap)
{
	*recordings = (struct recordings){
		.held = g_ptr_array_new_with_free_func(recording_free),
		.ended = { .directory = directory, .fd = -1 },
		.cap = cap,
		.budget = cap,
	};
}

void recordings_free(struct recordings *recordings)
{
	g_clear_handle_id(&recordings->finish_source, g_source_remove);
	g_ptr_array_free(recordings->held, true);
	ended_clear(&recordings->ended);
}

/* A recording that has ended stays in memory only if the list's file cannot take it. */
static void release_ended(struct recordings *recordings)
{
	for (unsigned int i = 0; i < recordings->held->len; ) {
		const struct recording *recording = recordings->held->pdata[i];

		if (!recording->collector && ended_add(&recordings->ended, &recording->listing))
			g_ptr_array_remove_index(recordings->held, i);
		else
			i++;
	}
}

/* Forget the files that the user has removed or moved away, and count the others anew. */
static void recount(struct recordings *recordings)
{
	int64_t start_us = g_get_monotonic_time(), end_us;

	release_ended(recordings);
	recordings->budget = recordings->cap - ended_recount(&recordings->ended);
	for (unsigned int i = recordings->held->len; i--; ) {
		const struct recording *recording = recordings->held->pdata[i];
		struct stat file;

		if (recording->collector)
			recordings->budget -= recording->collector->writer.size;
		else if (!stat(recording->listing.path, &file))
			recordings->budget -= file.st_size;
		else
			g_ptr_array_remove_index(recordings->held, i);
	}
	end_us = g_get_monotonic_time();
	recordings->recount_us = end_us + RECOUNT_PAUSE * (end_us - start_us);
}

static bool leader_is_gone(const struct recording *recording)
{
	return kill(recording->listing.pid, 0) && errno == ESRCH;
}

/* Without a watch, the first arena may still be on its way. */
static bool is_finished(const struct recording *recording)
{
	const struct collector *collector = recording->collector;

	return collector && collector_is_idle(collector) &&
	       (collector->watch.id || collector->leader_has_arena || leader_is_gone(recording));
}

static gboolean finish_ended(void *context)
{
	struct recordings *recordings = context;

	recordings->finish_source = 0;
	for (unsigned int i = 0; i < recordings->held->len; i++) {
		if (is_finished(recordings->held->pdata[i]))
			recording_end(recordings->held->pdata[i]);
	}
	release_ended(recordings);
	return G_SOURCE_REMOVE;
}

static void after_round(struct collector *collector)
{
	struct recording *recording = collector->context;
	struct recordings *recordings = recording->owner;

	if (is_finished(recording) && !recordings->finish_source)
		recordings->finish_source = g_idle_add_full(G_PRIORITY_DEFAULT, finish_ended,
							    recordings, NULL);
}

/* The strings in @fd, which ends with a NUL. */
static char **read_texts(int fd)
{
	g_autofree char *path = g_strdup_printf("/proc/self/fd/%d", fd);
	GPtrArray *texts = g_ptr_array_new();
	g_autofree char *all = NULL;
	size_t size = 0;
	struct stat file;

	if (!fstat(fd, &file) && S_ISREG(file.st_mode))
		g_file_get_contents(path, &all, &size, NULL);
	for (size_t at = 0; at < size; at += strlen(all + at) + 1)
		g_ptr_array_add(texts, g_strdup(all + at));
	g_ptr_array_add(texts, NULL);
	return (char **)g_ptr_array_free(texts, false);
}

static int start_collector(struct collector *collector, const struct ktaud_request *request,
			   char **texts)
{
	g_autofree struct ktau_run *run = g_new0(struct ktau_run, 1);
	const struct ktau_settings settings = {
		.slower_than_ns = request->slower_than_ns,
		.trace = MIN(request->trace, REC_TRACE_KERNEL),
		.ring_bytes = MIN(request->ring_bytes, KTAU_MAX_RING_BYTES),
	};
	const struct rec_origin origin = {
		.run = run,
		.settings = &settings,
		.command = texts + KTAUD_TEXT_COMMAND,
		.no_kernel = collector->device < 0 ? texts[KTAUD_TEXT_NO_KERNEL] : NULL,
		.keep_open = true,
	};
	int err = 0;

	g_strlcpy(run->name, request->run, sizeof(run->name));
	g_strlcpy(run->dir, texts[KTAUD_TEXT_DIR], sizeof(run->dir));
	if (collector->device >= 0)
		err = ktau_eventlist_resolve(&collector->list, collector->device,
					     texts[KTAUD_TEXT_EVENTS], KTAU_LIST_JOINED);
	err = err ?: collector_start(collector, &origin);
	if (err)
		ktau_eventlist_free(&collector->list);
	return err;
}

void recordings_add(struct recordings *recordings, struct client_message *message)
{
	const struct ktaud_request *request = message->data;
	g_auto(GStrv) texts = read_texts(message->fds[0]);
	struct collector *collector;
	struct recording *recording;

	if (g_strv_length(texts) < KTAUD_TEXT_COMMAND || message->fds[1] < 0)
		return;
	collector = g_new0(struct collector, 1);
	collector->listener = message->fds[1];
	collector->device = message->fds[2];
	collector->leader = message->sender.pid;
	if (start_collector(collector, request, texts)) {
		tool_error("process %d: %s", message->sender.pid, ktau_last_error());
		g_free(collector);
		return;
	}
	message->fds[1] = -1;
	message->fds[2] = -1;

	recording = g_new0(struct recording, 1);
	recording->owner = recordings;
	recording->listing.run = g_strdup(request->run);
	recording->listing.path = g_strdup(collector->writer.path);
	recording->listing.program = g_path_get_basename(texts[KTAUD_TEXT_COMMAND] ?: "?");
	recording->listing.pid = message->sender.pid;
	collector->after_round = after_round;
	collector->context = recording;
	if (recordings->off)
		arenas_switch(&collector->arenas, 0, false);
	collector->writer.budget = &recordings->budget;
	recordings->budget -= collector->writer.size;
	recording->collector = collector;
	g_ptr_array_add(recordings->held, recording);
	if (recordings->budget < (int64_t)recordings->cap / 2 &&
	    g_get_monotonic_time() >= recordings->recount_us)
		recount(recordings);
}

static bool is_in_run(const struct listing *listing, const struct ktaud_request *request)
{
	return !*request->run || !strcmp(request->run, listing->run);
}

static bool is_named(const struct listing *listing, const struct ktaud_request *request)
{
	return is_in_run(listing, request) && (!request->pid || listing->pid == (pid_t)request->pid);
}

static bool is_selected(const struct recording *recording, const struct ktaud_request *request)
{
	const GPtrArray *images = recording->collector ? recording->collector->arenas.images : NULL;

	for (unsigned int i = 0; images && i < images->len; i++) {
		if (((struct image *)images->pdata[i])->pid == (pid_t)request->pid)
			return is_in_run(&recording->listing, request);
	}
	return is_named(&recording->listing, request);
}

/* Returns the index of the next selected recording after @i, or -1. Start with an @i of -1. */
static int next_selected(const struct recordings *recordings, const struct ktaud_request *request,
			 int i)
{
	while (++i < (int)recordings->held->len) {
		if (is_selected(recordings->held->pdata[i], request))
			return i;
	}
	return -1;
}

#define for_each_selected(recording, recordings, request)				\
	for (int i_ = next_selected(recordings, request, -1);			\
	     i_ >= 0 && ((recording) = (recordings)->held->pdata[i_]);		\
	     i_ = next_selected(recordings, request, i_))

/* Collect what is pending for a recording, and end it if its programs have ended. */
static void refresh(struct recording *recording)
{
	int tries = 1;

	if (!recording->collector)
		return;
	if (!recording->waited_for_exit && leader_is_gone(recording)) {
		recording->waited_for_exit = true;
		tries = EXIT_WAIT_TRIES;
	}
	for (collector_round(recording->collector); --tries && !is_finished(recording); ) {
		g_usleep(EXIT_WAIT_US);
		collector_round(recording->collector);
	}
	if (is_finished(recording))
		recording_end(recording);
}

void recordings_switch(struct recordings *recordings, const struct ktaud_request *request, bool on)
{
	struct recording *recording;

	for_each_selected(recording, recordings, request) {
		refresh(recording);
		if (recording->collector)
			arenas_switch(&recording->collector->arenas, request->pid, on);
	}
}

void recordings_flush(struct recordings *recordings, const struct ktaud_request *request)
{
	struct recording *recording;

	for_each_selected(recording, recordings, request) {
		refresh(recording);
		if (recording->collector)
			collector_flush(recording->collector);
	}
}

/* A process hands over its own arena and its first thread's one after the other. */
static bool is_starting(const struct collector *collector, const struct ktaud_request *request)
{
	pid_t pid = request->pid ? (pid_t)request->pid : collector->leader;

	for (unsigned int i = 0; i < collector->arenas.images->len; i++) {
		const struct image *image = collector->arenas.images->pdata[i];

		if (image->pid == pid && !image->gone && !(image->process && image->threads->len))
			return true;
	}
	return !collector->leader_has_arena;
}

/* @collector is NULL if the recording has ended. */
static void describe(const struct listing *listing, const struct collector *collector,
		     const struct ktaud_request *request, struct json_writer *w)
{
	g_autofree char *uri = g_filename_to_uri(listing->path, NULL, NULL);
	struct stat file = {};

	stat(listing->path, &file);
	json_put_open(w, NULL, '{');
	json_put_string(w, "run", listing->run);
	json_put_string(w, "program", listing->program);
	json_put_number(w, "pid", listing->pid);
	json_put_boolean(w, "running", collector);
	json_put_boolean(w, "starting", collector && is_starting(collector, request));
	json_put_string(w, "path", listing->path);
	json_put_string(w, "uri", uri);
	json_put_number(w, "bytes", file.st_size);
	json_put_open(w, "lost", '{');
	for (int i = 0; i < REC_WRITER_CAUSES && listing->lost[i].count; i++) {
		json_put_key(w, listing->lost[i].cause);
		json_put_number(w, NULL, listing->lost[i].count);
	}
	json_put_close(w, '}');
	json_put_close(w, '}');
}

struct description {
	const struct ktaud_request *request;
	struct json_writer *w;
};

static void describe_ended(const struct listing *listing, void *context)
{
	const struct description *description = context;

	if (is_named(listing, description->request))
		describe(listing, NULL, description->request, description->w);
}

void recordings_describe(struct recordings *recordings, const struct ktaud_request *request,
			 struct json_writer *w)
{
	struct recording *recording;

	for_each_selected(recording, recordings, request)
		refresh(recording);
	recount(recordings);
	json_put_open(w, "recordings", '[');
	ended_for_each(&recordings->ended, describe_ended, &(struct description){ request, w });
	for_each_selected(recording, recordings, request) {
		if (recording->collector)
			list_losses(recording);
		describe(&recording->listing, recording->collector, request, w);
	}
	json_put_close(w, ']');
}

static void delete_ended(const struct listing *listing, void *request)
{
	g_autofree char *run = g_path_get_dirname(listing->path);

	if (is_named(listing, request) && !unlink(listing->path))
		rmdir(run);
}

void recordings_clear(struct recordings *recordings, const struct ktaud_request *request)
{
	struct recording *recording;

	ended_for_each(&recordings->ended, delete_ended, (void *)request);
	for_each_selected(recording, recordings, request) {
		if (!recording->collector)
			delete_ended(&recording->listing, (void *)request);
	}
	recount(recordings);
}
