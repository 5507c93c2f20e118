// SPDX-License-Identifier: MIT
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "text.h"
#include "util.h"

G_GNUC_PRINTF(1, 0) static void print_message(const char *format, va_list args)
{
	g_autofree char *raw = g_strdup_vprintf(format, args);
	g_autofree char *line = text_safe(raw);

	fprintf(stderr, "ktau: %s\n", line);
}

void tool_note(const char *format, ...)
{
	va_list args;

	va_start(args, format);
	print_message(format, args);
	va_end(args);
}

int tool_error(const char *format, ...)
{
	va_list args;

	va_start(args, format);
	print_message(format, args);
	va_end(args);
	return EXIT_FAILURE;
}

int tool_usage(const char *format, ...)
{
	va_list args;

	va_start(args, format);
	print_message(format, args);
	va_end(args);
	tool_note("try: %s --help", g_get_prgname());
	return EXIT_USAGE;
}

/* GOption keeps "--" when an operand after it looks like an option. */
static int drop_separator(int argc, char **argv, bool only_first)
{
	for (int i = 1; i < argc && (i == 1 || !only_first); i++) {
		if (!strcmp(argv[i], "--")) {
			memmove(&argv[i], &argv[i + 1], (argc - i - 1) * sizeof(*argv));
			return argc - 1;
		}
	}
	return argc;
}

int tool_parse(const struct tool_syntax *syntax, int argc, char **argv)
{
	g_autoptr(GOptionContext) context = g_option_context_new(syntax->operands);
	g_autofree char *example = g_strconcat("Example:\n", syntax->example, NULL);
	g_autoptr(GError) error = NULL;

	g_option_context_set_summary(context, syntax->summary);
	g_option_context_set_description(context, example);
	g_option_context_set_strict_posix(context, syntax->runs_program);
	if (syntax->options)
		g_option_context_add_main_entries(context, syntax->options, NULL);
	if (!g_option_context_parse(context, &argc, &argv, &error))
		exit(tool_usage("%s", error->message));

	argc = drop_separator(argc, argv, syntax->runs_program);
	argv[argc] = NULL;
	if (argc > 1 && !syntax->operands)
		exit(tool_usage("unexpected argument '%s'", argv[1]));
	return argc - 1;
}
