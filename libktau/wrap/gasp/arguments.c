// SPDX-License-Identifier: MIT
/* The arguments of an event: taking them, and showing them as the dump format does. */
#include <stdint.h>
#include <string.h>

#include "wrap/gasp/context.h"

/* By gasp_upc_reduction_t. */
static const struct {
	const char *name;
	size_t bytes;
} reductions[] = {
	{ "C", sizeof(char) },		{ "UC", sizeof(char) },
	{ "S", sizeof(short) },		{ "US", sizeof(short) },
	{ "I", sizeof(int) },		{ "UI", sizeof(int) },
	{ "L", sizeof(long) },		{ "UL", sizeof(long) },
	{ "F", sizeof(float) },		{ "D", sizeof(double) },
	{ "LD", sizeof(long double) },
};

static bool is_reduction(int type)
{
	return (size_t)type < CAA_ARRAY_SIZE(reductions);
}

void ktau_gasp_take_args(struct gasp_notice *notice, va_list args)
{
	for (const char *kind = notice->kinds; *kind; kind++) {
		union gasp_arg *arg = &notice->args[notice->nr_args++];

		switch (*kind) {
		case 'z':
		case 'Z':
			arg->size = va_arg(args, size_t);
			break;
		case 'p':
		case 'P':
		case 's':
		case 'h':
			arg->pointer = va_arg(args, void *);
			break;
		default:
			arg->number = va_arg(args, int);
		}
	}
}

bool ktau_gasp_bytes(const struct gasp_notice *notice, double *bytes)
{
	bool sized = false;

	*bytes = 1;
	for (int i = 0; i < notice->nr_args; i++) {
		const union gasp_arg *arg = &notice->args[i];

		if (notice->kinds[i] == 'Z') {
			*bytes *= arg->size;
			sized = true;
		} else if (notice->kinds[i] == 'r') {
			if (!is_reduction(arg->number))
				return false;
			*bytes *= reductions[arg->number].bytes;
		}
	}
	return sized;
}

static bool is_control(unsigned char byte)
{
	return byte < ' ' || byte == 0x7f;
}

static size_t printed_bytes(const char *text)
{
	size_t bytes = 0;

	for (; *text; text++)
		bytes += is_control(*text) ? strlen("\\x00") : 1;
	return bytes;
}

void ktau_gasp_print_text(FILE *out, const char *text, size_t limit)
{
	const char *at = text ?: "(null)";
	bool cut = printed_bytes(at) > limit;

	for (size_t bytes = strlen("..."); *at; at++) {
		bool continues_character = (*at & 0xc0) == 0x80;

		if (cut && bytes + strlen("\\x00") > limit && !continues_character)
			break;
		if (is_control(*at))
			bytes += fprintf(out, "\\x%02x", *at);
		else
			bytes += fputc(*at, out) != EOF;
	}
	if (cut)
		fputs("...", out);
}

static void print_handle(FILE *out, void *handle)
{
	const unsigned char *bytes = (const unsigned char *)&handle;

	fputs(handle ? "handle:0x" : "handle:COMPLETE", out);
	for (size_t i = 0; handle && i < sizeof(handle); i++)
		fprintf(out, "%02x", bytes[i]);
}

/* What only the runtime's own headers can spell. */
static void print_by_upcall(FILE *out, char kind, const union gasp_arg *arg)
{
	char text[256] = "";

	if (kind == 'P' && !arg->pointer)
		strcpy(text, "<NULL>");
	else if (kind == 'P' && gaspu_dump_shared)
		gaspu_dump_shared(arg->pointer, text, sizeof(text) - 1);
	else if (kind == 'P')
		strcpy(text, "<shared>");
	else if (kind == 'f' && gaspu_flags_to_string)
		gaspu_flags_to_string(arg->number, text, sizeof(text) - 1);
	else if (kind == 'o' && gaspu_collop_to_string)
		gaspu_collop_to_string(arg->number, text, sizeof(text) - 1);
	else
		snprintf(text, sizeof(text), "%d", arg->number);
	fputs(text, out);
}

static void print_arg(FILE *out, char kind, const union gasp_arg *arg)
{
	unsigned char byte;

	switch (kind) {
	case 'i':
		fprintf(out, "%d", arg->number);
		break;
	case 'z':
	case 'Z':
		fprintf(out, "%zu", arg->size);
		break;
	case 'p':
		fprintf(out, "%p", arg->pointer);
		break;
	case 's':
		ktau_gasp_print_text(out, arg->pointer, SIZE_MAX);
		break;
	case 'c':
		byte = arg->number;
		fprintf(out, is_control(byte) || byte > 0x7f ? "\\x%02x" : "%c", byte);
		break;
	case 'h':
		print_handle(out, arg->pointer);
		break;
	case 'r':
		fputs(is_reduction(arg->number) ? reductions[arg->number].name :
		      "<unknown reduction type>", out);
		break;
	default:
		print_by_upcall(out, kind, arg);
	}
}

void ktau_gasp_print_args(FILE *out, const struct gasp_notice *notice)
{
	for (int i = 0; i < notice->nr_args; i++) {
		fputs(i ? ", " : "", out);
		print_arg(out, notice->kinds[i], &notice->args[i]);
	}
}
