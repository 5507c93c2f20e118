// SPDX-License-Identifier: MIT
/* The findings with which the text report and a comparison open. */
#include "print.h"
#include "util/table.h"

/* A path can have thousands of bytes. The JSON has the whole text. */
#define FINDING_COLUMNS	(7 * PAGE_COLUMNS)

void report_list_findings(FILE *out, const GPtrArray *findings)
{
	for (unsigned int i = 0; i < findings->len; i++) {
		const struct finding *finding = findings->pdata[i];
		g_autofree char *text = text_cut(finding->text, FINDING_COLUMNS);

		paragraph(out, 0, 3, "%u. %s", i + 1, text);
	}
}

void report_findings(const struct report *r)
{
	if (!r->findings->len)
		return;
	fputc('\n', r->out);
	report_list_findings(r->out, r->findings);
}
