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

/* One file, for a program that registered and its descendants. struct recordings owns it. */
struct recording {
	struct recordings *owner;
	struct collector *collector;	/* NULL once it has ended */
	char *run;
	char *path;
	char *program;
	pid_t pid;
	bool waited_for_exit;
	struct rec_loss lost[REC_WRITER_CAUSES];	/* once it has ended */
};

static void recording_end(struct recording *recording)
{
	collector_finish(recording->collector, 0);
	memcpy(recording->lost, recording->collector->writer.lost, sizeof(recording->lost));
	g_clear_pointer(&recording->collector, g_free);
}

static void recording_free(void *data)
{
	struct recording *recording = data;

	if (recording->collector)
		recording_end(recording);
	g_free(recording->run);
	g_free(recording->path);
	g_free(recording->program);
	g_free(recording);
}

void recordings_init(struct recordings *recordings, uint64_t cap)
{
	*recordings = (struct recordings){
		.all = g_ptr_array_new_with_free_func(recording_free),
		.cap = cap,
		.budget = cap,
	};
}

void recordings_free(struct recordings *recordings)
{
	g_clear_handle_id(&recordings->finish_source, g_source_remove);
	g_ptr_array_free(recordings->all, true);
}

/* Forget the files that the user has removed or moved away, and count the others anew. */
static void recount(struct recordings *recordings)
{
	recordings->budget = recordings->cap;
	for (unsigned int i = recordings->all->len; i--; ) {
		const struct recording *recording = recordings->all->pdata[i];
		struct stat file;

		if (recording->collector)
			recordings->budget -= recording->collector->writer.size;
		else if (!stat(recording->path, &file))
			recordings->budget -= file.st_size;
		else
			g_ptr_array_remove_index(recordings->all, i);
	}
}

static bool leader_is_gone(const struct recording *recording)
{
	return kill(recording->pid, 0) && errno == ESRCH;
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
	for (unsigned int i = 0; i < recordings->all->len; i++) {
		if (is_finished(recordings->all->pdata[i]))
			recording_end(recordings->all->pdata[i]);
	}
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
	recording->run = g_strdup(request->run);
	recording->path = g_strdup(collector->writer.path);
	recording->program = g_path_get_basename(texts[KTAUD_TEXT_COMMAND] ?: "?");
	recording->pid = message->sender.pid;
	collector->after_round = after_round;
	collector->context = recording;
	if (recordings->off)
		arenas_switch(&collector->arenas, 0, false);
	collector->writer.budget = &recordings->budget;
	recordings->budget -= collector->writer.size;
	recording->collector = collector;
	g_ptr_array_add(recordings->all, recording);
	if (recordings->budget < (int64_t)recordings->cap / 2)
		recount(recordings);
}

static bool is_selected(const struct recording *recording, const struct ktaud_request *request)
{
	const GPtrArray *images = recording->collector ? recording->collector->arenas.images : NULL;

	if (*request->run && strcmp(request->run, recording->run))
		return false;
	for (unsigned int i = 0; images && i < images->len; i++) {
		if (((struct image *)images->pdata[i])->pid == (pid_t)request->pid)
			return true;
	}
	return !request->pid || recording->pid == (pid_t)request->pid;
}

/* Returns the index of the next selected recording after @i, or -1. Start with an @i of -1. */
static int next_selected(const struct recordings *recordings, const struct ktaud_request *request,
			 int i)
{
	while (++i < (int)recordings->all->len) {
		if (is_selected(recordings->all->pdata[i], request))
			return i;
	}
	return -1;
}

#define for_each_selected(recording, recordings, request)				\
	for (int i_ = next_selected(recordings, request, -1);			\
	     i_ >= 0 && ((recording) = (recordings)->all->pdata[i_]);		\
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

static void describe(const struct recording *recording, struct json_writer *w)
{
	const struct collector *collector = recording->collector;
	const struct rec_loss *rows = collector ? collector->writer.lost : recording->lost;
	g_autofree char *uri = g_filename_to_uri(recording->path, NULL, NULL);
	struct stat file = {};

	stat(recording->path, &file);
	json_put_open(w, NULL, '{');
	json_put_string(w, "run", recording->run);
	json_put_string(w, "program", recording->program);
	json_put_number(w, "pid", recording->pid);
	json_put_boolean(w, "running", collector);
	json_put_string(w, "path", recording->path);
	json_put_string(w, "uri", uri);
	json_put_number(w, "bytes", file.st_size);
	json_put_open(w, "lost", '{');
	for (int i = 0; i < REC_WRITER_CAUSES && rows[i].count; i++) {
		json_put_key(w, rows[i].cause);
		json_put_number(w, NULL, rows[i].count);
	}
	json_put_close(w, '}');
	json_put_close(w, '}');
}

void recordings_describe(struct recordings *recordings, const struct ktaud_request *request,
			 struct json_writer *w)
{
	struct recording *recording;

	for_each_selected(recording, recordings, request)
		refresh(recording);
	recount(recordings);
	json_put_open(w, "recordings", '[');
	for_each_selected(recording, recordings, request)
		describe(recording, w);
	json_put_close(w, ']');
}

void recordings_clear(struct recordings *recordings, const struct ktaud_request *request)
{
	struct recording *recording;

	for_each_selected(recording, recordings, request) {
		g_autofree char *run = g_path_get_dirname(recording->path);

		if (!recording->collector && !unlink(recording->path))
			rmdir(run);
	}
	recount(recordings);
}
