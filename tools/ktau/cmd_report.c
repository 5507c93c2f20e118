// SPDX-License-Identifier: MIT
#include "report.h"
#include "tool.h"

int report_run(FILE *out, const char *directory)
{
	return tool_error("%s: this build cannot read recordings", directory);
}
