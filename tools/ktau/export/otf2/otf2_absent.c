// SPDX-License-Identifier: MIT
/* In place of the other otf2_*.c, where the build found no libotf2. */
#include "export/export.h"
#include "util/util.h"

int export_otf2(const struct export *e)
{
	return tool_error("this ktau cannot write OTF2, since it was built without libotf2; install that with its headers, so that \"pkg-config otf2\" finds it, and run make again");
}
