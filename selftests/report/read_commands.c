// SPDX-License-Identifier: GPL-2.0
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include <json.h>

#include "cmd/commands.h"
#include "invariants.h"
#include "read_commands.h"
#include "util/util.h"

#define MAX_FILES	3

static const char *const lines[] = {
	"report", "report --all", "report --json", "report --tree --all", "report --io",
	"report --html", "report --html --all", "report --region *e*", "report --tree --rank 1",
	"report --episodes --waits --syscalls --threads --processes --regions --ranks",
	"diff --all", "diff --json",
	"diff --by rate", "report --since 00:00", "export -f perfetto --since 1us -o -",
	"export -f perfetto -o -", "export -f folded", "export -f csv", "export -f otf2 -o DIR",
	"export -f pprof -o -", "export -f folded --all",
	"export -f tau-trace -o DIR", "export -f tau-trace --merge -o DIR",
	"export -f tau-profile --callpath 3 -o DIR",
};

const unsigned int nr_commands = G_N_ELEMENTS(lines);

static int files[MAX_FILES];
static char *paths[MAX_FILES + 1], *names[MAX_FILES], *directory;

static void set_up(void)
{
	g_autofree char *scratch = g_dir_make_tmp("ktau-reader-XXXXXX", NULL);

	g_assert(scratch);
	cleanup_register(scratch);
	directory = g_build_filename(scratch, "export", NULL);
	for (int i = 0; i < MAX_FILES; i++) {
		files[i] = memfd_create("recording", 0);
		names[i] = g_strdup_printf("/proc/self/fd/%d", files[i]);
	}
	setenv("KTAU_DAEMON", "0", 1);
}

void set_recording(const void *bytes, size_t size)
{
	if (!directory)
		set_up();
	memset(paths, 0, sizeof(paths));
	for (int i = 0; i < MAX_FILES && (size || !i); i++) {
		const void *next = size && i + 1 < MAX_FILES ?
				   memmem(bytes + 1, size - 1, REC_MAGIC, strlen(REC_MAGIC)) : NULL;
		ssize_t length = next ? next - bytes : (ssize_t)size;

		if (pwrite(files[i], bytes, length, 0) != length || ftruncate(files[i], length))
			abort();
		paths[i] = names[i];
		bytes += length;
		size -= length;
	}
}

enum outcome read_recording(void)
{
	g_autoptr(GError) error = NULL;
	struct rd_recording *rec = rd_open((const char *const *)paths, &error);
	enum outcome outcome;

	if (!rec) {
		g_assert(strstr(error->message, "/proc/self/fd/"));
		return REFUSED;
	}
	check_recording(rec);
	outcome = rec->complete ? COMPLETE : INCOMPLETE;
	rd_close(rec);
	return outcome;
}

/* The script of the HTML page is indented with tabs. */
static void check_text(const char *text, size_t size, bool with_tabs)
{
	g_assert(g_utf8_validate_len(text, size, NULL));
	for (size_t i = 0; i < size; i++)
		g_assert(text[i] == '\n' || (with_tabs && text[i] == '\t') ||
			 !g_ascii_iscntrl(text[i]));
}

static void check_json(const char *text, size_t size)
{
	struct json_tokener *tokener = json_tokener_new();
	g_autofree char *ascii = g_strndup(text, size);
	struct json_object *object;

	g_assert(g_utf8_validate_len(text, size, NULL));
	/* The strict mode of json-c 0.18 takes each byte above 127 for a control character. */
	for (size_t i = 0; i < size; i++)
		ascii[i] = text[i] & 0x80 ? '?' : text[i];
	json_tokener_set_flags(tokener, JSON_TOKENER_STRICT);
	object = json_tokener_parse_ex(tokener, ascii, size);
	g_assert(json_object_get_int(json_object_object_get(object, "version")) == 1);
	json_object_put(object);
	json_tokener_free(tokener);
}

static int dispatch(const char *line)
{
	g_auto(GStrv) words = g_strsplit(line, " ", 0);
	char *argv[16];
	int argc = 0;

	for (char **word = words; *word; word++)
		argv[argc++] = strcmp(*word, "DIR") ? *word : directory;
	if (g_str_has_prefix(line, "diff")) {
		argv[argc++] = paths[0];
		argv[argc++] = paths[1] ?: paths[0];
		argv[argc] = NULL;
		return cmd_diff(argc, argv);
	}
	for (char **path = paths; *path; path++)
		argv[argc++] = *path;
	argv[argc] = NULL;
	return g_str_has_prefix(line, "report") ? cmd_report(argc, argv) : cmd_export(argc, argv);
}

int run_line(const char *line)
{
	FILE *real_out = stdout, *real_err = stderr;
	size_t out_size, err_size;
	char *out, *err;
	int status;

	stdout = open_memstream(&out, &out_size);
	stderr = open_memstream(&err, &err_size);
	status = dispatch(line);
	fclose(stdout);
	fclose(stderr);
	stdout = real_out;
	stderr = real_err;
	if (strstr(line, "DIR")) {
		cleanup_register(directory);
		cleanup_unregister(directory, false);
	}

	g_assert(status == 0 || (status == EXIT_FAILURE && err_size));
	check_text(err, err_size, false);
	if (!status && strstr(line, "--json"))
		check_json(out, out_size);
	else if (!strstr(line, "-o -"))
		check_text(out, out_size, strstr(line, "--html"));
	free(out);
	free(err);
	return status;
}

int run_command(unsigned int which)
{
	return run_line(lines[which]);
}
