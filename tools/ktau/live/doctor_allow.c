// SPDX-License-Identifier: MIT
/* Whether the allow file is sound and in force. */
#include <unistd.h>

#include "allow_file.h"
#include "live.h"

#define REFUSED	"/sys/module/ktau/parameters/allow_refused"
#define CORRECT	"correct the file, then: sudo ktau allow apply"

void doctor_check_allow(void)
{
	g_autofree char *path = allow_file_path(), *refused = doctor_read(REFUSED);
	g_autofree char *problem = NULL, *saved = NULL, *loaded = NULL;
	g_autoptr(GString) text = NULL;

	if (*refused) {
		doctor_print(DOCTOR_FAIL, "allow", CORRECT,
			     "no function is allowed, since the module refused %s: %s", path,
			     refused);
		return;
	}
	if (access(path, R_OK))
		return;
	text = allow_file_read(path, &problem);
	if (text)
		problem = allow_file_check(text);
	if (!text || problem) {
		doctor_print(DOCTOR_FAIL, "allow", CORRECT,
			     "the module will refuse %s, and then allow no function: %s", path,
			     problem);
		return;
	}
	saved = allow_file_patterns(text->str);
	if (!allow_in_force(&loaded) && strcmp(saved, loaded))
		doctor_print(DOCTOR_WARN, "allow", "sudo ktau allow apply",
			     "%s differs from the list that is in force", path);
}
