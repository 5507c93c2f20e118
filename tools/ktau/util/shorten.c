// SPDX-License-Identifier: MIT
#include <stdbool.h>
#include <string.h>

#include "shorten.h"
#include "text.h"

#define DOTS		"..."
#define MAX_MARKS	3
#define MIN_PIECE	3

struct entry {
	const char *whole;
	unsigned int columns;
	char *text;
	size_t marks[MAX_MARKS];	/* rising offsets at which it differs from its like */
	unsigned int nr_marks;
	struct entry *like;		/* the next one that has the same text */
};

struct groups {
	GHashTable *firsts;		/* see group() */
	unsigned int number;		/* the last one that was tried */
};

static bool is_path(const char *name)
{
	return strchr(name, '/') && !strstr(name, " <") && !strstr(name, " [") && !strstr(name, "::");
}

/* Whether it is a Python function, such as "package.module.Class.method:12". */
static bool is_dotted(const char *name)
{
	const char *colon = strchr(name, ':');

	return colon && colon[1] && !colon[1 + strspn(colon + 1, "0123456789")] && strchr(name, '.') &&
	       !g_ascii_isdigit(*name) && !strpbrk(name, " /");
}

static bool is_within_character(char c)
{
	return (c & 0xc0) == 0x80;
}

/* How many bytes of @bytes fit in @columns once they are safe. They are appended to @text. */
static size_t append_start(GString *text, const char *bytes, unsigned int columns)
{
	size_t used = 0;

	while (bytes[used]) {
		size_t length = 1;
		g_autofree char *one = NULL;
		g_autofree char *safe = NULL;

		while (length < TEXT_BYTES_A_COLUMN && is_within_character(bytes[used + length]))
			length++;
		one = g_strndup(bytes + used, length);
		safe = text_safe(one);
		if (MAX(text_width(safe), 1) > columns)
			break;
		columns -= MAX(text_width(safe), 1);
		g_string_append(text, safe);
		used += length;
	}
	return used;
}

/* The start of the word at @mark, if that is at most @reach before it. */
static size_t word_start(const char *name, size_t mark, size_t reach)
{
	size_t at = mark;

	while (at && mark - at < reach && (g_ascii_isalnum(name[at - 1]) || strchr("_-", name[at - 1])))
		at--;
	while (at && is_within_character(name[at]))
		at--;
	return at;
}

/* The last @columns or fewer of a name: where they start. */
static size_t tail_start(const char *name, size_t columns)
{
	size_t length = strlen(name), at = length - MIN(length, columns);

	while (is_within_character(name[at]))
		at++;
	return at;
}

/* A path or a dotted name says most at its end. */
static char *cut_plainly(const char *name, unsigned int columns)
{
	char *text = text_cut(name, columns);
	size_t room = columns - MIN(columns, strlen(DOTS));
	const char *last = is_path(name) ? strrchr(name, '/') : is_dotted(name) ? strrchr(name, '.') : NULL;
	g_autofree char *tail = NULL;

	if (!last || room < MIN_PIECE || !strstr(text, DOTS) || !strcmp(text, name))
		return text;
	g_free(text);
	name += MIN(tail_start(name, room), (size_t)(last + 1 - name));
	if (*last == '.' && name <= last)
		name = strchr(name, '.') + 1;
	tail = text_cut(name, room);
	return g_strconcat(strstr(tail, DOTS) ? "" : DOTS, tail, NULL);
}

/* Its start, then a piece at each mark, and for a path also its end. NULL if there is no room. */
static char *cut_at_marks(const struct entry *e)
{
	bool path = is_path(e->whole);
	size_t length = strlen(e->whole), dots = strlen(DOTS), at = 0;
	size_t nr_pieces = e->nr_marks + 1, share;
	GString *text;

	if (e->columns < nr_pieces * (dots + MIN_PIECE))
		nr_pieces--;
	if (e->columns < nr_pieces * (dots + MIN_PIECE) + dots)
		return NULL;
	share = (e->columns - nr_pieces * dots) / nr_pieces;
	text = g_string_new(NULL);
	if (nr_pieces == e->nr_marks)
		share = (e->columns - dots) / nr_pieces - dots;
	else if (!path)
		at = append_start(text, e->whole, share);

	for (unsigned int i = 0; i < e->nr_marks && at < length; i++) {
		size_t from = MIN(word_start(e->whole, e->marks[i], share / 2),
				  tail_start(e->whole, share));

		if (from > at)
			g_string_append(text, DOTS);
		at = MAX(from, at);
		at += append_start(text, e->whole + at, share);
	}
	if (at < length) {
		size_t room = e->columns - MIN(e->columns, text_width(text->str) + dots);
		const char *base = path ? strrchr(e->whole, '/') + 1 : e->whole + length;
		size_t from = MIN(tail_start(e->whole, room), (size_t)(base - e->whole));

		if (from > at && room > dots + MIN_PIECE && path) {
			g_string_append(text, DOTS);
			at = from;
			room -= dots;
		}
		at += append_start(text, e->whole + at, length - at <= room + dots &&
				   g_str_is_ascii(e->whole + at) ? room + dots : room);
		if (at < length)
			g_string_append(text, DOTS);
	}
	if (text_width(text->str) > e->columns)
		return g_string_free(text, TRUE);
	return g_string_free(text, FALSE);
}

/* From each text to the first entry that has it. */
static GHashTable *group(GPtrArray *entries)
{
	GHashTable *firsts = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);

	for (unsigned int i = entries->len; i--;) {
		struct entry *e = entries->pdata[i];

		e->like = g_hash_table_lookup(firsts, e->text);
		g_hash_table_insert(firsts, g_strdup(e->text), e);
	}
	return firsts;
}

/* The length of the start that two names share; 0 if they are equal. */
static size_t shared_start(const struct entry *a, const struct entry *b)
{
	size_t at = 0;

	while (a->whole[at] && a->whole[at] == b->whole[at])
		at++;
	return a->whole[at] == b->whole[at] ? 0 : at;
}

static bool all_equal(const struct entry *first)
{
	for (const struct entry *e = first->like; e; e = e->like)
		if (strcmp(e->whole, first->whole))
			return false;
	return true;
}

static void add_mark(struct entry *e, size_t mark)
{
	unsigned int at = 0;
	char *better;

	while (at < e->nr_marks && e->marks[at] < mark)
		at++;
	if (!strcmp(e->text, e->whole) || (at < e->nr_marks && e->marks[at] == mark))
		return;
	memmove(e->marks + at + 1, e->marks + at, (e->nr_marks++ - at) * sizeof(*e->marks));
	e->marks[at] = mark;
	better = cut_at_marks(e);
	if (better) {
		g_free(e->text);
		e->text = better;
	}
}

static int by_whole(const void *a, const void *b)
{
	return strcmp((*(struct entry *const *)a)->whole, (*(struct entry *const *)b)->whole);
}

/* Mark the place where each name parts from the one that is most like it. */
static void mark_difference(void *text, void *first, void *unused)
{
	g_autoptr(GPtrArray) sorted = NULL;
	struct entry **all;

	if (all_equal(first))
		return;
	sorted = g_ptr_array_new();
	for (struct entry *e = first; e; e = e->like)
		g_ptr_array_add(sorted, e);
	g_ptr_array_sort(sorted, by_whole);
	all = (struct entry **)sorted->pdata;
	for (unsigned int i = 0; i < sorted->len; i++)
		add_mark(all[i], MAX(i ? shared_start(all[i], all[i - 1]) : 0,
				     i + 1 < sorted->len ? shared_start(all[i], all[i + 1]) : 0));
}

static char *with_number(const struct entry *e, unsigned int number)
{
	g_autofree char *end = g_strdup_printf("~%u", number);
	g_autofree char *start = text_cut(e->text, e->columns - MIN(e->columns, strlen(end)));

	return g_strconcat(start, end, NULL);
}

/*
 * The numbers run through all groups, whose texts may be alike once they make room for one. A
 * number is passed over if it would give the text of another name.
 */
static void add_numbers(void *text, void *first, void *data)
{
	struct groups *groups = data;

	if (all_equal(first))
		return;
	for (struct entry *e = first; e; e = e->like) {
		char *numbered;

		while (g_hash_table_contains(groups->firsts, numbered = with_number(e, ++groups->number)))
			g_free(numbered);
		g_free(e->text);
		e->text = numbered;
	}
}

static unsigned int entry_hash(const void *entry)
{
	return g_str_hash(((const struct entry *)entry)->whole);
}

static gboolean entry_equal(const void *a, const void *b)
{
	const struct entry *x = a, *y = b;

	return x->columns == y->columns && !strcmp(x->whole, y->whole);
}

void shorten_apart(struct short_name *names, size_t count)
{
	g_autoptr(GHashTable) known = g_hash_table_new(entry_hash, entry_equal);
	g_autoptr(GPtrArray) entries = g_ptr_array_new_with_free_func(g_free);
	struct entry **by_name = g_new(struct entry *, count);
	bool any_cut = false;

	for (size_t i = 0; i < count; i++) {
		struct entry key = { .whole = names[i].whole, .columns = names[i].columns };

		by_name[i] = g_hash_table_lookup(known, &key);
		if (by_name[i])
			continue;
		key.text = cut_plainly(key.whole, key.columns);
		any_cut = any_cut || strcmp(key.text, key.whole);
		by_name[i] = g_new(struct entry, 1);
		*by_name[i] = key;
		g_hash_table_add(known, by_name[i]);
		g_ptr_array_add(entries, by_name[i]);
	}
	for (int round = 0; any_cut && round <= MAX_MARKS; round++) {
		g_autoptr(GHashTable) firsts = group(entries);

		g_hash_table_foreach(firsts, round < MAX_MARKS ? mark_difference : add_numbers,
				     &(struct groups){ firsts, 0 });
	}
	for (size_t i = 0; i < count; i++)
		names[i].text = g_strdup(by_name[i]->text);
	for (unsigned int i = 0; i < entries->len; i++)
		g_free(((struct entry *)entries->pdata[i])->text);
	g_free(by_name);
}
