// SPDX-License-Identifier: MIT
/* Explaining why a name matches no event. This runs only before an error, so it may be slow. */
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <strings.h>

#include "base/error.h"
#include "resolve_catalog.h"

#define SUGGESTIONS	3
#define COMPARED_MAX	80	/* bytes of a name */

struct suggestions {
	const struct ktau_item *item;
	size_t length;				/* of its name */
	unsigned int limit;			/* the distance of those kept */
	unsigned int count;
	const struct ktau_event_desc *events[SUGGESTIONS];
};

static unsigned int smaller(unsigned int a, unsigned int b)
{
	return a < b ? a : b;
}

/* Setting this bit ignores the case of letters, and confuses no other characters of a name. */
static bool same_letter(char a, char b)
{
	return (a | 0x20) == (b | 0x20);
}

unsigned int ktau_edit_distance(const char *a, size_t m, const char *b, size_t n, unsigned int limit)
{
	unsigned char rows[3][COMPARED_MAX + 1];

	if (m > COMPARED_MAX || n > COMPARED_MAX || m > n + limit || n > m + limit)
		return limit + 1;
	for (size_t j = 0; j <= n; j++)
		rows[0][j] = j;
	for (size_t i = 1; i <= m; i++) {
		unsigned char *row = rows[i % 3], *above = rows[(i - 1) % 3];
		unsigned int best = i;

		row[0] = i;
		for (size_t j = 1; j <= n; j++) {
			row[j] = smaller(smaller(above[j], row[j - 1]) + 1,
					 above[j - 1] + !same_letter(a[i - 1], b[j - 1]));
			if (i > 1 && j > 1 && same_letter(a[i - 1], b[j - 2]) &&
			    same_letter(a[i - 2], b[j - 1]))
				row[j] = smaller(row[j], rows[(i - 2) % 3][j - 2] + 1);
			best = smaller(best, row[j]);
		}
		if (best > limit)
			return best;
	}
	return rows[m % 3][n];
}

static void consider(struct suggestions *s, const struct ktau_event_desc *event)
{
	const char *name = event->text;
	unsigned int d;

	/* "write" for sys_write. */
	if (event->id < KTAU_EV_FIRST_FUNCTION && !strncmp(name, "sys_", strlen("sys_")) &&
	    !strcasecmp(name + strlen("sys_"), s->item->name))
		d = 0;
	else
		d = ktau_edit_distance(s->item->name, s->length, name, strcspn(name, "."), s->limit);
	if (d > s->limit || !ktau_event_is_entry(event))
		return;
	if (d < s->limit)
		s->count = 0;
	s->limit = d;
	if (s->count < SUGGESTIONS)
		s->events[s->count++] = event;
}

/* Write "; did you mean a or b?", or only "." if no name is near. */
static void suggest(const struct ktau_item *item, int fd, const struct ktau_catalog *fixed,
		    char text[KTAU_ERROR_MAX])
{
	struct suggestions s = { .item = item, .length = strcspn(item->name, ".") };
	struct ktau_catalog functions = {};
	char name[KTAU_ITEM_MAX];

	s.limit = smaller(1 + s.length / 6, 3);
	ktau_catalog_query(&functions, fd, KTAU_QUERY_PREFIX, (uintptr_t)"");
	ktau_catalog_for_each(event, fixed)
		consider(&s, event);
	ktau_catalog_for_each(event, &functions)
		consider(&s, event);

	for (unsigned int i = 0; i < s.count; i++) {
		const char *module = ktau_event_module(s.events[i]);

		ktau_event_name(s.events[i], name);
		text = stpcpy(text, i ? " or " : "; did you mean ");
		if (item->module && *module && !strchr(name, ':'))
			text += sprintf(text, "%.56s:", module);
		text += sprintf(text, "%.90s", name);
	}
	strcpy(text, s.count ? "?" : ".");
	ktau_catalog_free(&functions);
}

/* @line is "ADDRESS TYPE NAME", and "\t[MODULE]" unless it is vmlinux. Returns TYPE or 0. */
static char symbol_of_line(char *line, const struct ktau_item *item)
{
	size_t length = strlen(item->name);
	char *type = strchr(line, ' '), *module;

	if (!type || !type[1] || !type[2] || strncmp(type + 3, item->name, length) ||
	    !strchr(".\t\n", type[3 + length]))
		return 0;
	module = strchr(type, '[');
	if (module)
		module[strcspn(module, "]")] = '\0';
	return !item->module || !strcmp(item->module, module ? module + 1 : "vmlinux") ? type[1] : 0;
}

/* The letter that kallsyms has for the item's name, or 0. Anyone may read the names there. */
static char symbol_type(const struct ktau_item *item)
{
	FILE *symbols = fopen("/proc/kallsyms", "rce");
	char line[KTAU_ITEM_MAX + 32], type = 0;

	if (!symbols)
		return 0;
	while (!type && fgets_unlocked(line, sizeof(line), symbols))
		type = symbol_of_line(line, item);
	fclose(symbols);
	return type;
}

/* The name is traceable, but not in that module or not with that many copies. */
static bool is_elsewhere(const struct ktau_item *item, int fd)
{
	const struct ktau_item bare = { .name = item->name };
	struct ktau_catalog functions = {};
	bool found = false;

	ktau_catalog_candidates(&functions, fd, &bare);
	ktau_catalog_for_each(event, &functions)
		found |= ktau_item_matches(&bare, event);
	ktau_catalog_free(&functions);
	return found;
}

static bool has_lower_case_prefix(const char *name)
{
	return !strncasecmp(name, "incl_", 5) || !strncasecmp(name, "excl_", 5) ||
	       !strncasecmp(name, "num_", 4) || !strncasecmp(name, "ktau_", 5);
}

static int explain_name(const struct ktau_item *item, int fd, const struct ktau_catalog *fixed)
{
	bool elsewhere = is_elsewhere(item, fd);
	char type = elsewhere ? 0 : symbol_type(item);
	char near[KTAU_ERROR_MAX];

	if (type && (strstr(item->name, ".cold") || !strncmp(item->name, "__pfx_", 6)))
		return ktau_fail(-EOPNOTSUPP, "'%.120s' is not traceable: it is a piece of a function, and no entry; select the function itself",
				 item->word);
	if (type && strchr("tTwW", type))
		return ktau_fail(-EOPNOTSUPP, "'%.120s' is not traceable: the kernel has it, but with no ftrace hook (notrace, assembly or start-up code); select its caller",
				 item->word);
	if (type)
		return ktau_fail(-EOPNOTSUPP, "'%.120s' is not traceable: it is data, and no function",
				 item->word);

	suggest(item, fd, fixed, near);
	if (elsewhere)
		return ktau_fail(-ENOENT, "no such symbol '%.120s'%s", item->word, near);
	return ktau_fail(-ENOENT, "no such symbol '%.120s' in this kernel or its loaded modules%s %sAn inlined function is not traceable. See: ktau list",
			 item->word, near,
			 has_lower_case_prefix(item->name) && *near == '.' ?
			 "The prefixes KTAU_, INCL_, EXCL_ and NUM_ are upper case. " : "");
}

int ktau_item_explain(const struct ktau_item *item, int fd, const struct ktau_catalog *fixed)
{
	if (!item->name)
		return ktau_fail(-ENOENT, "no traceable function starts at %s; addresses change at each boot, so prefer a name",
				 item->word);
	if (ktau_item_is_syscall_glob(item))
		return ktau_fail(-ENOENT, "the glob '%.200s' matches no system call; see: ktau list 'sys_*'",
				 item->word);
	if (item->glob)
		return ktau_fail(-ENOENT, "the glob '%.200s' matches no traceable function; is its module loaded? See: ktau list",
				 item->word);
	return explain_name(item, fd, fixed);
}
