/* SPDX-License-Identifier: MIT */
/* Error messages and warnings. */
#ifndef KTAU_ERROR_H
#define KTAU_ERROR_H

#include <ktau.h>

/*
 * The size includes the NUL. The message is thread-local, and dlopen() has little room for such
 * data.
 */
#define KTAU_ERROR_MAX	512

/*
 * Set the calling thread's last error, and return @err, a negative errno value.
 *
 * Write one line, with no "ktau: " before it and no full stop after it: the
 * object, the cause, then the fix. Control characters become \xNN. A message
 * that is too long loses its end, so print a user's text with %.200s or less.
 * ktau_last_error() may be among the arguments. This keeps errno, and allocates
 * nothing for plain conversions.
 */
int ktau_fail(int err, const char *format, ...) __attribute__((format(printf, 2, 3)));

/* "ktau: ", @text and a newline on standard error, in one write() that raises no signal. */
void ktau_warn(const char *text);

/* What strerror() says in the C locale, for either sign. Safe in a signal handler. */
const char *ktau_strerror(int err);

#endif /* KTAU_ERROR_H */
