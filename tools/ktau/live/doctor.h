/* SPDX-License-Identifier: MIT */
/* The checks of ktau doctor. Each prints its findings, and changes nothing. */
#ifndef KTAU_DOCTOR_H
#define KTAU_DOCTOR_H

#include <stdbool.h>

#include <glib.h>

enum doctor_verdict {
	DOCTOR_OK,
	DOCTOR_WARN,	/* KTAU works, with a limit */
	DOCTOR_FAIL,
};

/* Print one finding about @subject, and then @fix unless that is NULL. */
void doctor_say(enum doctor_verdict verdict, const char *subject, const char *fix,
		const char *format, ...) G_GNUC_PRINTF(4, 5);
/* Whether any finding so far was DOCTOR_FAIL. */
bool doctor_failed(void);

/* The text of a small file without blanks around it, for g_free(); "" if it cannot be read. */
char *doctor_read(const char *path);

void doctor_check_options(void);
/* Returns whether the module is loaded. */
bool doctor_check_module(void);

#endif /* KTAU_DOCTOR_H */
