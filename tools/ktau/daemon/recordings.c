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
#define LINGER_TRIES	50
#define LINGER_US	10000

/* One file: a program that enlisted, and its descendants. */
struct holding {
	struct holdings *owner;
	struct collector *collector;	/* NULL once it has ended */
	char *run;
	char *path;
	char *program;
	pid_t pid;
	bool lingered;
	struct rec_loss lost[REC_WRITER_CAUSES];	/* once it has ended */
};

static void holding_end(struct holding *holding)
{
	collector_finish(holding->collector, 0);
	memcpy(holding->lost, holding->collector->writer.lost, sizeof(holding->lost));
	g_clear_pointer(&holding->collector, g_free);
}

static void holding_free(void *data)
{
	struct holding *holding = data;

	if (holding->collector)
		holding_end(holding);
	g_free(holding->run);
	g_free(holding->path);
	g_free(holding->program);
	g_free(holding);
}

void holdings_init(struct holdings *holdings, uint64_t cap)
{
	*holdings = (struct holdings){
		.all = g_ptr_array_new_with_free_func(holding_free),
		.cap = cap,
		.budget = cap,
	};
}

void holdings_free(struct holdings *holdings)
{
	g_clear_handle_id(&holdings->sweeper, g_source_remove);
	g_ptr_array_free(holdings->all, true);
}

/* Forget the files that the user has removed or moved away, and count the others anew. */
static void recount(struct holdings *holdings)
{
	holdings->budget = holdings->cap;
	for (unsigned int i = holdings->all->len; i--; ) {
		const struct holding *holding = holdings->all->pdata[i];
		struct stat file;

		if (holding->collector)
			holdings->budget -= holding->collector->writer.size;
		else if (!stat(holding->path, &file))
			holdings->budget -= file.st_size;
		else
			g_ptr_array_remove_index(holdings->all, i);
	}
}

static bool leader_is_gone(const struct holding *holding)
{
	return kill(holding->pid, 0) && errno == ESRCH;
}

/* Without a watch, the first arena may still be on its way. */
static bool is_over(const struct holding *holding)
{
	const struct collector *collector = holding->collector;

	return collector && collector_is_idle(collector) &&
	       (collector->watch.id || collector->leader_has_arena || leader_is_gone(holding));
}

static gboolean sweep(void *context)
{
	struct holdings *holdings = context;

	holdings->sweeper = 0;
	for (unsigned int i = 0; i < holdings->all->len; i++) {
		if (is_over(holdings->all->pdata[i]))
			holding_end(holdings->all->pdata[i]);
	}
	return G_SOURCE_REMOVE;
}

static void after_round(struct collector *collector)
{
	struct holding *holding = collector->context;
	struct holdings *holdings = holding->owner;

	if (is_over(holding) && !holdings->sweeper)
		holdings->sweeper = g_idle_add_full(G_PRIORITY_DEFAULT, sweep, holdings, NULL);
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

void holdings_enlist(struct holdings *holdings, struct intake_message *message)
{
	const struct ktaud_request *request = message->data;
	g_auto(GStrv) texts = read_texts(message->fds[0]);
	struct collector *collector;
	struct holding *holding;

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

	holding = g_new0(struct holding, 1);
	holding->owner = holdings;
	holding->run = g_strdup(request->run);
	holding->path = g_strdup(collector->writer.path);
	holding->program = g_path_get_basename(texts[KTAUD_TEXT_COMMAND] ?: "?");
	holding->pid = message->sender.pid;
	collector->after_round = after_round;
	collector->context = holding;
	if (holdings->off)
		arenas_switch(&collector->arenas, 0, false);
	collector->writer.budget = &holdings->budget;
	holdings->budget -= collector->writer.size;
	holding->collector = collector;
	g_ptr_array_add(holdings->all, holding);
	if (holdings->budget < (int64_t)holdings->cap / 2)
		recount(holdings);
}

static bool is_selected(const struct holding *holding, const struct ktaud_request *request)
{
	const GPtrArray *images = holding->collector ? holding->collector->arenas.images : NULL;

	if (*request->run && strcmp(request->run, holding->run))
		return false;
	for (unsigned int i = 0; images && i < images->len; i++) {
		if (((struct image *)images->pdata[i])->pid == (pid_t)request->pid)
			return true;
	}
	return !request->pid || holding->pid == (pid_t)request->pid;
}

/* The index of the next selected holding after @i, which starts at -1; or -1. */
static int next_selected(const struct holdings *holdings, const struct ktaud_request *request, int i)
{
	while (++i < (int)holdings->all->len) {
		if (is_selected(holdings->all->pdata[i], request))
			return i;
	}
	return -1;
}

#define for_each_selected(holding, holdings, request)				\
	for (int i_ = next_selected(holdings, request, -1);			\
	     i_ >= 0 && ((holding) = (holdings)->all->pdata[i_]);		\
	     i_ = next_selected(holdings, request, i_))

/* Catch up with a recording, and end it if its programs have. */
static void refresh(struct holding *holding)
{
	int tries = 1;

	if (!holding->collector)
		return;
	if (!holding->lingered && leader_is_gone(holding)) {
		holding->lingered = true;
		tries = LINGER_TRIES;
	}
	for (collector_round(holding->collector); --tries && !is_over(holding); ) {
		g_usleep(LINGER_US);
		collector_round(holding->collector);
	}
	if (is_over(holding))
		holding_end(holding);
}

void holdings_switch(struct holdings *holdings, const struct ktaud_request *request, bool on)
{
	struct holding *holding;

	for_each_selected(holding, holdings, request) {
		refresh(holding);
		if (holding->collector)
			arenas_switch(&holding->collector->arenas, request->pid, on);
	}
}

void holdings_flush(struct holdings *holdings, const struct ktaud_request *request)
{
	struct holding *holding;

	for_each_selected(holding, holdings, request) {
		refresh(holding);
		if (holding->collector)
			collector_flush(holding->collector);
	}
}

static void describe(const struct holding *holding, struct json_writer *w)
{
	const struct collector *collector = holding->collector;
	const struct rec_loss *rows = collector ? collector->writer.lost : holding->lost;
	g_autofree char *uri = g_filename_to_uri(holding->path, NULL, NULL);
	struct stat file = {};

	stat(holding->path, &file);
	json_put_open(w, NULL, '{');
	json_put_string(w, "run", holding->run);
	json_put_string(w, "program", holding->program);
	json_put_number(w, "pid", holding->pid);
	json_put_boolean(w, "running", collector);
	json_put_string(w, "path", holding->path);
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

void holdings_describe(struct holdings *holdings, const struct ktaud_request *request,
		       struct json_writer *w)
{
	struct holding *holding;

	for_each_selected(holding, holdings, request)
		refresh(holding);
	recount(holdings);
	json_put_open(w, "recordings", '[');
	for_each_selected(holding, holdings, request)
		describe(holding, w);
	json_put_close(w, ']');
}

void holdings_clear(struct holdings *holdings, const struct ktaud_request *request)
{
	struct holding *holding;

	for_each_selected(holding, holdings, request) {
		g_autofree char *run = g_path_get_dirname(holding->path);

		if (!holding->collector && !unlink(holding->path))
			rmdir(run);
	}
	recount(holdings);
}
