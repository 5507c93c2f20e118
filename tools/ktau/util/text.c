// SPDX-License-Identifier: MIT
#include <inttypes.h>
#include <math.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>

#include <glib.h>

#include "text.h"

#define ELLIPSIS "..."

char *text_digits(char *to, uint64_t number)
{
	char *end = to + 1;

	for (uint64_t rest = number / 10, power = 1; power <= rest; power *= 10)
		end++;
	for (char *at = end; at > to; number /= 10)
		*--at = '0' + number % 10;
	return end;
}

/* A large report has millions of numbers, and printf() would add a tenth to its time. */
static struct text decimal(uint64_t digits, int places, const char *unit)
{
	struct text text;
	char *end = text_digits(text.s, digits);

	if (places) {
		memmove(end - places + 1, end - places, places);
		end[-places] = '.';
		end++;
	}
	strcpy(end, unit);
	return text;
}

/* @units are a factor of 1000 apart, and the first is that of @value, which is 1000 at least. */
static struct text scaled(double value, const char *const *units)
{
	static const long double powers[] = { 1, 10, 100 };
	int places;

	for (; value >= 999.5 && units[1]; units++)
		value /= 1000;
	places = (value < 9.995) + (value < 99.95);
	return decimal(llrintl(value * powers[places]), places, *units);
}

struct text text_duration(uint64_t ns)
{
	static const char *const units[] = { " ns", " us", " ms", " s", NULL };

	return ns < 1000 ? decimal(ns, 0, units[0]) : scaled(ns, units);
}

struct text text_count(uint64_t count)
{
	static const char *const units[] = { "", "k", "M", "G", "T", "P", "E", NULL };

	return count < 10000000 ? decimal(count, 0, units[0]) : scaled(count, units);
}

struct text text_index(uint64_t index)
{
	return decimal(index, 0, "");
}

struct text text_number(double number)
{
	struct text text;

	snprintf(text.s, sizeof(text.s),
		 fabs(number) >= 1e5 && fabs(number) < 1e10 ? "%.0f" : "%.5g", number);
	return text;
}

struct text text_percent(uint64_t part, uint64_t whole)
{
	struct text text = { "-" };

	if (whole)
		snprintf(text.s, sizeof(text.s), "%.1f%%", 100.0 * part / whole);
	return text;
}

static bool is_printable(gunichar c)
{
	GUnicodeType type = g_unichar_type(c);

	return g_unichar_isprint(c) && type != G_UNICODE_LINE_SEPARATOR &&
	       type != G_UNICODE_PARAGRAPH_SEPARATOR;
}

static char *escape(const char *bytes, bool only_printable)
{
	size_t plain = 0;
	GString *out;

	while (g_ascii_isprint(bytes[plain]))
		plain++;
	if (!bytes[plain])
		return g_strdup(bytes);

	out = g_string_new(NULL);
	while (*bytes) {
		gunichar c = g_utf8_get_char_validated(bytes, -1);

		if (g_unichar_validate(c) && (!only_printable || is_printable(c))) {
			g_string_append_unichar(out, c);
			bytes = g_utf8_next_char(bytes);
		} else {
			g_string_append_printf(out, "\\x%02x", (unsigned char)*bytes++);
		}
	}
	return g_string_free(out, FALSE);
}

char *text_valid(const char *bytes)
{
	return escape(bytes, false);
}

char *text_safe(const char *bytes)
{
	return escape(bytes, true);
}

static unsigned int char_width(const char *at)
{
	gunichar c = g_utf8_get_char(at);

	if (c < 0x80)
		return 1;
	return g_unichar_iszerowidth(c) ? 0 : 1 + g_unichar_iswide(c);
}

unsigned int text_width(const char *safe)
{
	unsigned int width = 0;

	for (; *safe; safe = g_utf8_next_char(safe))
		width += char_width(safe);
	return width;
}

/* Names tend to differ at their ends, so cut out the middle. */
static void shorten(GString *text, unsigned int columns)
{
	const char *dots = columns > strlen(ELLIPSIS) ? ELLIPSIS : "";
	unsigned int room = columns - strlen(dots), tail_room = room / 3;
	const char *head = text->str, *tail = text->str + text->len;
	size_t cut;

	for (; room >= tail_room + char_width(head); head = g_utf8_next_char(head))
		room -= char_width(head);
	for (; room >= char_width(g_utf8_prev_char(tail)); tail = g_utf8_prev_char(tail))
		room -= char_width(g_utf8_prev_char(tail));
	cut = head - text->str;
	g_string_erase(text, cut, tail - head);
	g_string_insert(text, cut, dots);
}

/* As text_safe(), but first drop most of a very long string, which would be slow to escape. */
static char *safe_ends(const char *bytes, unsigned int columns)
{
	size_t length = strlen(bytes), kept = TEXT_BYTES_A_COLUMN * (size_t)columns;
	g_autofree char *ends = NULL;

	if (length <= 2 * kept)
		return text_safe(bytes);
	ends = g_strdup_printf("%.*s" ELLIPSIS "%s", (int)kept, bytes, bytes + length - kept);
	return text_safe(ends);
}

char *text_cut(const char *bytes, unsigned int columns)
{
	char *safe = safe_ends(bytes, columns);
	GString *text;

	if (text_width(safe) <= columns)
		return safe;
	text = g_string_new(safe);
	g_free(safe);
	shorten(text, columns);
	return g_string_free(text, FALSE);
}

char *text_fit(const char *bytes, unsigned int columns)
{
	g_autofree char *cut = text_cut(bytes, columns);

	return g_strdup_printf("%s%*s", cut, (int)(columns - text_width(cut)), "");
}

void text_replace(GString *text, const char *from, const char *to)
{
	const char *found;

	for (size_t at = 0; (found = strstr(text->str + at, from)); at += strlen(to)) {
		at = found - text->str;
		g_string_insert(g_string_erase(text, at, strlen(from)), at, to);
	}
}
