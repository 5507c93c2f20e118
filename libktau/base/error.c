// SPDX-License-Identifier: MIT
#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "error.h"
#include "libc/libc.h"

/* Any other TLS model may call malloc() when a thread first uses the variable. */
static __thread char last_error[KTAU_ERROR_MAX] __attribute__((tls_model("initial-exec")));

static void store(const char *text)
{
	char *out = last_error, *end = last_error + sizeof(last_error) - sizeof("\\xNN");

	for (; *text && out <= end; text++) {
		unsigned char c = *text;

		if (c < ' ' || c == 0x7f)
			out += sprintf(out, "\\x%02x", c);
		else
			*out++ = c;
	}
	*out = '\0';
}

int ktau_fail(int err, const char *format, ...)
{
	char text[KTAU_ERROR_MAX];
	int saved_errno = errno;
	va_list args;

	va_start(args, format);
	vsnprintf(text, sizeof(text), format, args);
	va_end(args);
	store(text);
	errno = saved_errno;
	return err;
}

const char *ktau_strerror(int err)
{
	return strerrordesc_np(abs(err)) ?: "Unknown error";
}

const char *ktau_last_error(void)
{
	return last_error[0] ? last_error : "no open has failed in this thread";
}
