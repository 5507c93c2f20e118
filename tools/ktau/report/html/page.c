// SPDX-License-Identifier: MIT
/* The outline of the page, and html(), which escapes all text that goes into it. */
#include <stdlib.h>
#include <string.h>

#include "html.h"
#include "util/text.h"

static void put_text(FILE *out, const char *bytes)
{
	g_autofree char *safe = text_safe(bytes ?: "");

	for (const char *c = safe; *c; c++) {
		if (strchr("<>&\"'", *c))
			fprintf(out, "&#%d;", *c);
		else
			fputc(*c, out);
	}
}

void html(const struct report *r, const char *format, ...)
{
	char number[G_ASCII_DTOSTR_BUF_SIZE];
	va_list args;

	va_start(args, format);
	for (const char *c = format; *c; c++) {
		bool is_directive = *c == '%';

		c += is_directive;
		if (!is_directive || *c == '%')
			fputc(*c, r->out);
		else if (*c == 's')
			put_text(r->out, va_arg(args, const char *));
		else if (*c == 'u')
			fprintf(r->out, "%u", va_arg(args, unsigned int));
		else
			fputs(g_ascii_formatd(number, sizeof(number), "%.3f", va_arg(args, double)),
			      r->out);
	}
	va_end(args);
}

void html_legend(const struct report *r, const char *const *more)
{
	html(r, "<p class='legend'>");
	for (int i = 0; i < STATE_IDLE; i++)
		html(r, "<span><i class='%s'></i>%s</span> ", html_state_name(html_states[i]),
		     html_state_name(html_states[i]));
	for (; more && *more; more++)
		html(r, "<span><i class='%s'></i>%s</span> ", *more, *more);
	html(r, "</p>\n");
}

void html_more(const struct report *r, unsigned int count, unsigned int shown, const char *what)
{
	if (count > shown)
		html(r, "<p class='note'>%u more %s are left out; --all shows them.</p>\n",
		     count - shown, what);
}

/* Quote a section of the text report, so that the two forms always agree on what is missing. */
static void quote(const struct report *r, void (*section)(const struct report *r))
{
	struct report copy = *r;
	g_auto(GStrv) lines = NULL;
	char *text = NULL;
	size_t size;

	copy.out = open_memstream(&text, &size);
	if (!copy.out)
		g_error("out of memory");
	section(&copy);
	fclose(copy.out);
	lines = g_strsplit(g_strstrip(text), "\n", -1);
	free(text);

	html(r, "<pre>");
	for (char **line = lines; *line; line++)
		if (**line != '-')
			html(r, "%s\n", *line);
	html(r, "</pre>\n");
}

/* The browser is to run this script and no other, and to load nothing. */
static void put_policy(const struct report *r)
{
	g_autoptr(GChecksum) checksum = g_checksum_new(G_CHECKSUM_SHA256);
	g_autofree char *hash = NULL;
	uint8_t digest[32];
	size_t size = sizeof(digest);

	g_checksum_update(checksum, (const uint8_t *)html_script, -1);
	g_checksum_get_digest(checksum, digest, &size);
	hash = g_base64_encode(digest, size);
	html(r, "<meta http-equiv='Content-Security-Policy' content=\"default-src 'none'; ");
	html(r, "style-src 'unsafe-inline'; script-src 'sha256-%s'\">\n", hash);
}

static void page_header(const struct report *r)
{
	const GPtrArray *processes = r->summary->processes->nodes;
	const struct process_node *first = processes->len ? processes->pdata[0] : NULL;
	const char *name = first ? first->process->program : "an empty run";

	html(r, "<!DOCTYPE html>\n<html lang='en'>\n<meta charset='utf-8'>\n");
	put_policy(r);
	html(r, "<meta name='viewport' content='width=device-width, initial-scale=1'>\n");
	html(r, "<title>KTAU: %s</title>\n", name);
	fprintf(r->out, "<style>\n%s</style>\n", html_style);
	html(r, "<body>\n<h1>What the kernel did to %s</h1>\n", name);
}

void report_html(const struct report *r)
{
	page_header(r);
	html_findings(r);
	html(r, "<section id='run'>");
	quote(r, report_header);
	html(r, "</section>\n");
	html_history(r);
	html_stragglers(r, r->job);
	if (r->openmp) {
		html(r, "<section id='openmp'><h2>Where the threads of OpenMP waited</h2>\n");
		quote(r, report_openmp);
		html(r, "</section>\n");
	}
	html_flame_graph(r);
	html_waits(r);
	html_stalls(r);
	html_processes(r);
	html_heat_map(r, r->job);
	html_bars(r);
	html_histograms(r);
	html_slowest(r);
	html(r, "<footer>");
	quote(r, report_footer);
	fprintf(r->out, "</footer>\n<script>%s</script>\n</body>\n</html>\n", html_script);
}
