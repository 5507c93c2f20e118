// SPDX-License-Identifier: MIT
/* ktau ctl: tell ktaud what to do. */
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include <json.h>

#include "commands.h"
#include "daemon/ktaud.h"
#include "util/table.h"
#include "util/text.h"
#include "util/util.h"

#define COPY_BYTES	(1 << 16)
/* How long to wait for a program that was started just before this command. */
#define START_WAIT_US	(5 * G_USEC_PER_SEC)

static char *run, *output;
static gboolean json, remove_after;
static int pid;

static const GOptionEntry options[] = {
	{ "run", 0, 0, G_OPTION_ARG_FILENAME, &run, "Only this run", "RUN" },
	{ "pid", 'p', 0, G_OPTION_ARG_INT, &pid, "Only the recording of this process", "PID" },
	{ "output", 'o', 0, G_OPTION_ARG_FILENAME, &output, "Where fetch puts the runs", "DIR" },
	{ "remove", 0, 0, G_OPTION_ARG_NONE, &remove_after,
	  "After a fetch, delete what has ended and was copied", NULL },
	{ "json", 0, 0, G_OPTION_ARG_NONE, &json, "Print the daemon's answer as JSON", NULL },
	{}
};

static const struct tool_syntax syntax = {
	.operands = "[ACTION]",
	.summary = "Controls your ktaud on this node, and returns when it has done the work.\n\n"
		   "  status   list the recordings that it holds; the default\n"
		   "  on, off  switch the recording of regions\n"
		   "  flush    write out all that has been measured\n"
		   "  fetch    flush, and copy the recordings to DIR\n"
		   "  clear    delete the recordings that have ended\n"
		   "  stop     finish all recordings, and exit",
	.example = "  ktau ctl fetch --pid 4242 -o so-far && ktau report so-far\n"
		   "  srun --ntasks-per-node=1 ktau ctl off",
	.options = options,
};

#define text_of(object, key)	(json_object_get_string(json_object_object_get(object, key)) ?: "")
#define number_of(object, key)	json_object_get_uint64(json_object_object_get(object, key))
#define flag_of(object, key)	json_object_get_boolean(json_object_object_get(object, key))

static struct json_object *recording(struct json_object *status, size_t i)
{
	return json_object_array_get_idx(json_object_object_get(status, "recordings"), i);
}

/* JSON cannot hold every path, but it can hold its URI. */
static char *path_of(struct json_object *row)
{
	return g_filename_from_uri(text_of(row, "uri"), NULL, NULL) ?: g_strdup(text_of(row, "path"));
}

static char *size_text(uint64_t bytes)
{
	return g_format_size_full(bytes, G_FORMAT_SIZE_IEC_UNITS);
}

static void add_row(struct table *table, struct json_object *row)
{
	g_autofree char *size = size_text(number_of(row, "bytes"));
	g_autoptr(GString) lost = g_string_new(NULL);

	json_object_object_foreach(json_object_object_get(row, "lost"), cause, count)
		g_string_append_printf(lost, "%s%s %s", lost->len ? ", " : "",
				       json_object_get_string(count), cause);
	table_row(table, text_of(row, "run"), text_of(row, "program"), text_of(row, "pid"),
		  flag_of(row, "running") ? "running" : "ended", size, lost->str);
}

static int print_status(struct json_object *status)
{
	struct table *table = table_new("<run|<program|>pid|<state|>size|~lost");
	g_autofree char *held = size_text(number_of(status, "bytes"));
	g_autofree char *cap = size_text(number_of(status, "cap_bytes"));

	paragraph(stdout, 0, 2, "ktaud[%s] on %s is %s, and holds %s of %s", text_of(status, "pid"),
		  text_of(status, "host"), flag_of(status, "on") ? "on" : "off", held, cap);
	for (size_t i = 0; recording(status, i); i++)
		add_row(table, recording(status, i));
	table_print(table, stdout);
	return 0;
}

static int print_cleared(struct json_object *status)
{
	unsigned int running = 0, deleted = 0;
	int result = 0;

	for (size_t i = 0; recording(status, i); i++) {
		g_autofree char *path = path_of(recording(status, i));

		if (flag_of(recording(status, i), "running"))
			running++;
		else if (access(path, F_OK))
			deleted++;
		else
			result = tool_error("ktaud could not delete %s; check its directory's mode",
					    path);
	}
	tool_note("recordings deleted: %u; still running, and kept: %u", deleted, running);
	return result;
}

static int copy_contents(struct copy_run *copy, int fd, uint64_t bytes)
{
	struct replacement *file = &copy->file;
	bool registered = file->temporary;
	static char buffer[COPY_BYTES];
	int status;

	if (registered)
		cleanup_register(file->temporary);
	while (bytes && !file->error) {
		ssize_t got = read(fd, buffer, MIN(bytes, COPY_BYTES));

		if (got <= 0)
			file->error = got ? errno : ENODATA;
		replace_write(file, buffer, got);
		bytes -= got;
	}
	status = copy_run_end(copy);
	if (registered)
		cleanup_unregister(NULL, true);
	return status;
}

/* The first @bytes of a file that is still growing are whole chunks. */
static int copy_file(const char *path, const char *to_run, uint64_t bytes)
{
	g_autofree char *name = g_path_get_basename(path);
	int fd = open(path, O_RDONLY | O_CLOEXEC), status = 0;
	struct copy_source source;
	struct copy_run copy;

	if (fd < 0 || copy_run_describe(&source, fd, path))
		status = tool_error("cannot read %s: %s", path, strerror(errno));
	source.bytes = bytes;
	if (!status && copy_run_begin(&copy, output, to_run, name, &source))
		status = copy_contents(&copy, fd, bytes);
	if (fd >= 0)
		close(fd);
	return status;
}

static bool is_same_file(const char *a, const char *b)
{
	struct stat x, y;

	return stat(a, &x) || stat(b, &y) || (x.st_dev == y.st_dev && x.st_ino == y.st_ino);
}

static int fetch_one(struct json_object *row)
{
	g_autofree char *path = path_of(row);
	g_autofree char *dir = g_path_get_dirname(path), *from_run = g_path_get_basename(dir);
	g_autofree char *name = g_path_get_basename(path);
	g_autofree char *target = g_build_filename(output, from_run, name, NULL);
	int status = copy_file(path, from_run, number_of(row, "bytes"));

	if (status || !remove_after || flag_of(row, "running") || is_same_file(path, target))
		return status;
	if (unlink(path))
		return tool_error("cannot delete %s: %s", path, strerror(errno));
	rmdir(dir);
	return 0;
}

static int fetch(struct json_object *status)
{
	int result = 0;
	size_t i;

	for (i = 0; recording(status, i); i++)
		result |= fetch_one(recording(status, i));
	if (!result)
		tool_note("recordings fetched into %s: %zu", output, i);
	return result;
}

static const struct action {
	const char *name;
	enum ktaud_request_type type;
	int (*then)(struct json_object *status);
} actions[] = {
	{ "status", KTAUD_STATUS, print_status },
	{ "on", KTAUD_ON, NULL },
	{ "off", KTAUD_OFF, NULL },
	{ "flush", KTAUD_FLUSH, NULL },
	{ "fetch", KTAUD_FLUSH, fetch },
	{ "clear", KTAUD_CLEAR, print_cleared },
	{ "stop", KTAUD_STOP, NULL },
};

static const struct action *parse(int argc, char **argv)
{
	int operands = tool_parse(&syntax, argc, argv);
	const struct action *action = actions, *end = actions + G_N_ELEMENTS(actions);

	while (operands && action < end && strcmp(action->name, argv[1]))
		action++;
	if (action == end)
		exit(tool_usage("'%s' is not an action", argv[1]));
	if (operands > 1)
		exit(tool_usage("unexpected argument '%s'", argv[2]));
	if (action->then == fetch && (!output || !*output))
		exit(tool_usage("fetch needs -o DIR"));
	if (action->then != fetch && (output || remove_after))
		exit(tool_usage("-o and --remove go with fetch"));
	if (action->type == KTAUD_STOP && (run || pid))
		exit(tool_usage("stop ends all recordings; leave out --run and --pid"));
	if (pid < 0 || (run && (!*run || strlen(run) > NAME_MAX)))
		exit(tool_usage("--run or --pid names nothing"));
	return action;
}

static int explain(int err)
{
	const char *host = g_get_host_name();

	if (err == -ENOENT || err == -ECONNREFUSED)
		return tool_error("ktaud is not running on %s; start it with: ktaud --detach",
				  host);
	if (err == -ECONNRESET)
		return tool_error("ktaud on %s has stopped; start it with: ktaud --detach", host);
	if (err == -ECANCELED)
		return tool_error("KTAU_DAEMON is 0; unset it to use ktaud");
	if (err == -ETIMEDOUT)
		return tool_error("ktaud on %s has not answered in %d s; is it stopped?", host,
				  DAEMON_TIMEOUT_S);
	return tool_error("cannot talk to ktaud on %s: %s; check KTAU_DAEMON", host,
			  strerror(-err));
}

/* Returns 0 or a negative errno value. */
static int ask(enum ktaud_request_type type, char **answer, struct json_object **status)
{
	struct ktaud_request request = { .type = type, .pid = pid };
	int err;

	g_strlcpy(request.run, run ?: "", sizeof(request.run));
	err = daemon_request(&request, DAEMON_TIMEOUT_S, answer);
	*status = err ? NULL : json_tokener_parse(*answer);
	return err ?: *status ? 0 : -EPROTO;
}

/* Whether the daemon has none of the chosen recordings, or one whose program is still starting. */
static bool is_too_early(void)
{
	g_autofree char *answer = NULL;
	struct json_object *status;
	bool early;

	if (ask(KTAUD_STATUS, &answer, &status))
		return false;
	early = !recording(status, 0);
	for (size_t i = 0; recording(status, i); i++)
		early |= flag_of(recording(status, i), "starting");
	json_object_put(status);
	return early;
}

static void wait_for_start(void)
{
	int64_t deadline_us = g_get_monotonic_time() + START_WAIT_US;

	while (!(pid && process_has_ended(pid)) && is_too_early() &&
	       g_get_monotonic_time() < deadline_us)
		g_usleep(DAEMON_RETRY_US);
}

int cmd_ctl(int argc, char **argv)
{
	const struct action *action = parse(argc, argv);
	g_autofree char *answer = NULL;
	struct json_object *status;
	int result;

	if (action->type != KTAUD_CLEAR && (run || pid || action->then == fetch))
		wait_for_start();
	result = ask(action->type, &answer, &status);
	if (result)
		return explain(result);
	if ((run || pid) && !recording(status, 0))
		result = tool_error("ktaud on %s holds no such recording; see ktau ctl status",
				    g_get_host_name());
	else if (action->then && !(json && action->then == print_status))
		result = action->then(status);
	if (json)
		fputs(answer, stdout);
	json_object_put(status);
	return result;
}
