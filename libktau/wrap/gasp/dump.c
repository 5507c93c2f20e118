// SPDX-License-Identifier: MIT
/* The text format of Berkeley UPC's "dump" tool. */
#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "wrap/gasp/context.h"

static void put_line(struct gasp_context *context, const char *line)
{
	fputs(line, context->dump.out);
	if (context->dump.flush)
		fflush(context->dump.out);
}

/* A line is put together in memory, so that threads that share a stream do not mix theirs. */
static FILE *line_begin(struct gasp_context *context, const struct gasp_notice *notice)
{
	static const char *const types[] = { "START", "END", "ATOMIC" };
	const struct timespec *start = &context->dump.start;
	FILE *out = context->scratch;
	struct timespec now;
	int64_t us;

	ktau_own_begin();
	clock_gettime(CLOCK_MONOTONIC, &now);
	us = ((now.tv_sec - start->tv_sec) * 1000000000LL + now.tv_nsec - start->tv_nsec) / 1000;

	rewind(out);
	fprintf(out, "%d/%d %" PRId64 ".%06" PRId64 "> [", context->thread, context->threads,
		us / 1000000, us % 1000000);
	ktau_gasp_print_text(out, notice->file ?: "<unknown>", SIZE_MAX);
	fprintf(out, ":%d:%d] ", notice->line, notice->column);
	ktau_gasp_print_text(out, notice->name, SIZE_MAX);
	fprintf(out, " %-5s { ", notice->type <= GASP_ATOMIC ? types[notice->type] :
		"<unknown type>");
	return out;
}

static FILE *own_line_begin(struct gasp_context *context, const char *name)
{
	return line_begin(context, &(struct gasp_notice){ .name = name, .type = GASP_ATOMIC });
}

static void line_end(struct gasp_context *context)
{
	fwrite(" }\n", sizeof(" }\n"), 1, context->scratch);
	if (fflush(context->scratch) || ferror(context->scratch))
		ktau_lose("gasp_dump_lines", 1);
	else if (!context->dump.skip)
		put_line(context, context->scratch_text);
	ktau_own_end();
}

static void print_quoted(FILE *out, const char *quote, const char *text)
{
	fputs(quote, out);
	ktau_gasp_print_text(out, text, SIZE_MAX);
	fputs(quote, out);
}

void ktau_gasp_dump_event(struct gasp_context *context, const struct gasp_notice *notice)
{
	FILE *out;
	long used;

	if (!context->dump.out || !context->on)
		return;

	out = line_begin(context, notice);
	used = ftell(out) + sizeof(" }\n");
	if (notice->text)
		ktau_gasp_print_text(out, notice->text,
				     used < GASP_LINE_BYTES ? GASP_LINE_BYTES - used : 0);
	ktau_gasp_print_args(out, notice);
	for (int cause = 0; notice->has_causes && cause < WRAP_NR_CAUSES; cause++)
		fprintf(out, "%s%s_ns = %" PRIu64, cause ? ", " : " } kernel { ",
			wrap_cause_name(cause), notice->cause_ns[cause]);
	line_end(context);
}

void ktau_gasp_dump_create(struct gasp_context *context, const char *name, const char *format,
			   unsigned int tag)
{
	FILE *out;

	if (!context->dump.out || !context->on)
		return;

	out = own_line_begin(context, "CREATE_EVENT");
	print_quoted(out, "\"", name);
	fputs(", ", out);
	print_quoted(out, "\"", format);
	fprintf(out, ", %u", tag);
	line_end(context);
}

void ktau_gasp_dump_control(struct gasp_context *context)
{
	if (context->dump.out) {
		fprintf(own_line_begin(context, "CONTROL"), "%d", context->on);
		line_end(context);
	}
}

static void dump_init_event(struct gasp_context *context, int argc, char **argv)
{
	FILE *out = own_line_begin(context, "INIT");

	fprintf(out, "MYTHREAD = %d, THREADS = %d, argc = %d, argv = [ ", context->thread,
		context->threads, argc);
	for (int i = 0; i < argc; i++) {
		fputs(i ? ", " : "", out);
		print_quoted(out, "'", argv[i]);
	}
	fputs(" ]", out);
	line_end(context);
}

static bool is_on(const char *value)
{
	return value && (*value == 'y' || *value == 'Y' || strtol(value, NULL, 10));
}

/* Returns the name of the output, which is open unless errno says why not. */
static const char *open_output(struct gasp_context *context, const char *pattern)
{
	struct gasp_dump *dump = &context->dump;

	if (!*pattern || !strcmp(pattern, "-") || !strcmp(pattern, "stderr")) {
		dump->out = stderr;
		return "stderr";
	}
	if (!strcmp(pattern, "stdout")) {
		dump->out = stdout;
		return "stdout";
	}

	for (const char *at = pattern; *at; at++)
		if (*at == '%')
			fprintf(context->scratch, "%d", context->thread);
		else
			fputc(*at, context->scratch);
	if (!fflush(context->scratch))
		dump->path = strdup(context->scratch_text);
	if (dump->path)
		dump->out = fopen(dump->path, "we");
	return dump->path ?: pattern;
}

/* In one piece, since all threads may have the same to say. */
static void print_error(struct gasp_context *context, const char *what, const char *name)
{
	const char *cause = strerror(errno);
	FILE *out = context->scratch;

	rewind(out);
	fprintf(out, "ktau: cannot %s ", what);
	ktau_gasp_print_text(out, name, SIZE_MAX);
	fprintf(out, ": %s; set GASP_DUMPFILE to another place\n%c", cause, '\0');
	if (!fflush(out))
		fputs(context->scratch_text, stderr);
}

static bool kernel_times_wanted(const struct gasp_context *context)
{
	if (!is_on(ktau_gasp_getenv("KTAU_GASP_KERNEL")))
		return false;
	if (ktau_status() & KTAU_STATUS_KERNEL)
		return true;
	if (!context->thread)
		fputs("ktau: KTAU_GASP_KERNEL needs kernel data: load ktau.ko, and use \"ktau run\" or KTAU_RECORD=1\n",
		      stderr);
	return false;
}

void ktau_gasp_dump_open(struct gasp_context *context, int argc, char **argv)
{
	const char *pattern = ktau_gasp_getenv("GASP_DUMPFILE");
	const char *flush = ktau_gasp_getenv("GASP_FLUSH");
	const char *skip = ktau_gasp_getenv("GASP_SKIPOUTPUT");
	struct gasp_dump *dump = &context->dump;
	const char *name;

	dump->kernel = kernel_times_wanted(context);
	dump->wanted = pattern || flush || skip || is_on(ktau_gasp_getenv("KTAU_GASP_KERNEL"));
	if (!dump->wanted || !context->scratch)
		return;

	name = open_output(context, pattern ?: "gasp_dump.%");
	if (!dump->out) {
		print_error(context, "create", name);
		return;
	}
	fprintf(stderr, "GASP tracing output enabled - thread %d output directed to: %s\n",
		context->thread, name);

	clock_gettime(CLOCK_MONOTONIC, &dump->start);
	dump_init_event(context, argc, argv);
	dump->flush = is_on(flush);
	dump->skip = is_on(skip);
	if (dump->skip)
		put_line(context, "File output disabled by GASP_SKIPOUTPUT\n");
	fflush(dump->out);
}

void ktau_gasp_dump_flush(struct gasp_context *context)
{
	ktau_own_begin();
	if (context->dump.out)
		fflush(context->dump.out);
	ktau_own_end();
}

static void close_output(struct gasp_context *context)
{
	struct gasp_dump *dump = &context->dump;
	bool failed_earlier = ferror(dump->out);

	fputs("Execution complete: goodbye!\n", dump->out);

	/* A standard stream is the program's, which may still write to it. */
	if (!dump->path) {
		fflush(dump->out);
	} else {
		errno = EIO;
		if (fclose(dump->out) || failed_earlier)
			print_error(context, "write all of", dump->path);
	}
	dump->out = NULL;
}

/* On a shared stream, the barriers put every footer after all events. */
void ktau_gasp_dump_close(struct gasp_context *context)
{
	if (!context->dump.wanted)
		return;

	ktau_gasp_dump_flush(context);
	ktau_own_begin();
	if (gaspu_barrier)
		gaspu_barrier();
	if (context->dump.out)
		close_output(context);
	if (gaspu_barrier)
		gaspu_barrier();
	ktau_own_end();
}
