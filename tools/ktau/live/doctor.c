// SPDX-License-Identifier: MIT
/* How the checks of ktau doctor read settings and print findings. */
#include <stdio.h>

#include "live.h"
#include "util/text.h"

static bool failed;

void doctor_print(enum doctor_verdict verdict, const char *subject, const char *fix,
		  const char *format, ...)
{
	static const char *const verdicts[] = { "ok", "warn", "FAIL" };
	g_autofree char *raw = NULL, *finding = NULL;
	va_list args;

	va_start(args, format);
	raw = g_strdup_vprintf(format, args);
	va_end(args);
	finding = text_safe(raw);
	printf("%-4s  %-10s  %s\n", verdicts[verdict], subject, finding);
	if (fix)
		printf("%-4s  %-10s  fix: %s\n", "", "", fix);
	failed |= verdict == DOCTOR_FAIL;
}

bool doctor_failed(void)
{
	return failed;
}

char *doctor_read(const char *path)
{
	char *text;

	return g_file_get_contents(path, &text, NULL, NULL) ? g_strstrip(text) : g_strdup("");
}
