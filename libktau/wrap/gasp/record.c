// SPDX-License-Identifier: MIT
/* Events as regions, marks and values. */
#include <stdlib.h>
#include <string.h>

#include "base/hash.h"
#include "wrap/gasp/context.h"

static bool records(const struct gasp_context *context)
{
	return context->on && (ktau_status() & (KTAU_STATUS_RECORDS | KTAU_STATUS_OFF)) ==
			      KTAU_STATUS_RECORDS;
}

static void site_fill(struct gasp_site *site, const char *name, const char *file, int line)
{
	char *label = NULL;

	free(site->name);
	free(site->file);
	*site = (struct gasp_site){ .name = strdup(name), .file = strdup(file), .line = line };
	if (!site->name || !site->file || (*file && asprintf(&label, "%s [%s:%d]", name, file,
							     line) < 0)) {
		ktau_lose("gasp_events", 1);
		return;
	}

	site->region = ktau_region(label ?: name);
	ktau_region_group(site->region, "GASP");
	if (label)
		ktau_region_source(site->region, file, line);
	free(label);
}

static ktau_region_t site_region(struct gasp_context *context, const struct gasp_notice *notice)
{
	const char *function = notice->event == EVENT_C_FUNC ? notice->args[0].pointer : NULL;
	const char *name = function && *function ? function : notice->name;
	const char *file = notice->file ?: "";
	struct gasp_site *site;

	name = *name ? name : "USER_EVENT";
	site = &context->sites[(hash_string(name) + notice->line) % GASP_NR_SITES];
	if (!site->region || site->line != notice->line || strcmp(site->name, name) ||
	    strcmp(site->file, file)) {
		ktau_own_begin();
		site_fill(site, name, file, notice->line);
		ktau_own_end();
	}
	return site->region;
}

static void record_size(struct gasp_context *context, const struct gasp_notice *notice)
{
	double bytes;
	char name[64];

	if (!ktau_gasp_bytes(notice, &bytes))
		return;
	if (!context->sizes[notice->event]) {
		snprintf(name, sizeof(name), "%s Bytes", notice->name);
		context->sizes[notice->event] = ktau_quantity(name, KTAU_BY_REGION);
	}
	ktau_sample(context->sizes[notice->event], bytes);
}

/* "NAME: TEXT", or with the arguments in place of a user event's text. */
static void record_mark(struct gasp_context *context, const struct gasp_notice *notice)
{
	bool has_text = notice->text && *notice->text;
	FILE *out = context->scratch;

	if (!out) {
		ktau_mark(notice->name, notice->file, notice->line);
		return;
	}
	ktau_own_begin();
	rewind(out);
	fprintf(out, "%s%s%s", notice->name, has_text || notice->nr_args ? ": " : "",
		has_text ? notice->text : "");
	ktau_gasp_print_args(out, notice);
	fputc('\0', out);
	fflush(out);
	ktau_own_end();
	ktau_mark(ferror(out) ? notice->name : context->scratch_text, notice->file, notice->line);
}

static bool open_make_room(struct gasp_context *context)
{
	size_t room = 2 * context->open_room + 16;
	struct gasp_open *open;

	if (context->nr_open < context->open_room)
		return true;
	ktau_own_begin();
	open = reallocarray(context->open, room, sizeof(*open));
	ktau_own_end();
	if (open) {
		context->open = open;
		context->open_room = room;
	}
	return open;
}

/* It is noted while measurement is off too, so that its END does not close an outer call. */
void ktau_gasp_record_start(struct gasp_context *context, const struct gasp_notice *notice)
{
	ktau_region_t region;

	if (!(ktau_status() & KTAU_STATUS_RECORDS))
		return;
	if (!open_make_room(context)) {
		ktau_lose("gasp_events", 1);
		return;
	}

	region = records(context) ? site_region(context, notice) : 0;
	context->open[context->nr_open++] = (struct gasp_open){ notice->tag, region };
	if (!region)
		return;
	ktau_enter(region);
	record_size(context, notice);
	if (notice->text && *notice->text)
		record_mark(context, notice);
}

static void leave_with_causes(ktau_region_t region, struct gasp_notice *notice)
{
	struct ktau_share shares[WRAP_SHARES];
	uint64_t elapsed_ns;
	size_t count = ktau_leave_shares(region, &elapsed_ns, shares, WRAP_SHARES);

	wrap_causes(shares, count, notice->cause_ns);
	notice->has_causes = true;
}

/* An END may have another position than its START, so only the tag pairs them. */
void ktau_gasp_record_end(struct gasp_context *context, struct gasp_notice *notice)
{
	size_t depth = context->nr_open;
	ktau_region_t region;

	if (notice->text && *notice->text && records(context))
		record_mark(context, notice);

	while (depth && context->open[depth - 1].tag != notice->tag)
		depth--;
	if (!depth)
		return;
	while (context->nr_open > depth)
		ktau_unwind(context->open[--context->nr_open].region);

	region = context->open[--context->nr_open].region;
	if (region && context->dump.kernel)
		leave_with_causes(region, notice);
	else
		ktau_leave(region);
}

void ktau_gasp_record_atomic(struct gasp_context *context, const struct gasp_notice *notice)
{
	if (records(context)) {
		record_size(context, notice);
		record_mark(context, notice);
	}
}
