/* SPDX-License-Identifier: MIT */
/* Numbers and names, as people read them. */
#ifndef KTAU_TEXT_H
#define KTAU_TEXT_H

#include <stdint.h>

#include <glib.h>

#define PLURAL(count)	((count) == 1 ? "" : "s")

/* Returned by value, so that it needs no freeing: printf("%9s", text_duration(ns).s). */
struct text {
	char s[32];
};

/* Three digits and a unit: "870 ns", "12.0 us", "4.91 ms", "312 s". */
struct text text_duration(uint64_t ns);
/* At most seven columns: "4096", "9999999", "12.3M", "4.10G". */
struct text text_count(uint64_t count);
/* All digits. */
struct text text_index(uint64_t index);
/* About ten columns at most: "4096", "2.75", "1.2346e+12". */
struct text text_number(double number);
/* "12.5%"; "-" if @whole is 0. */
struct text text_percent(uint64_t part, uint64_t whole);

/* Write the digits of @number, at most 20, and no NUL. Returns their end. */
char *text_digits(char *to, uint64_t number);

/* These take any bytes, and return a string for g_free(). What they replace becomes \xNN. */

/* Valid UTF-8, for JSON and protobuf. */
char *text_valid(const char *bytes);
/* Also without control and formatting characters, for a terminal. */
char *text_safe(const char *bytes);
/* Safe, and at most @columns wide, with "..." in place of its middle. */
char *text_cut(const char *bytes, unsigned int columns);
/* The same, padded to @columns. */
char *text_fit(const char *bytes, unsigned int columns);

/* As g_string_replace(), which GLib 2.66 lacks. */
void text_replace(GString *text, const char *from, const char *to);

/* An estimate of the most bytes that one column of text takes. */
#define TEXT_BYTES_A_COLUMN	4

/* The columns that a safe string takes. */
unsigned int text_width(const char *safe);

#endif /* KTAU_TEXT_H */
