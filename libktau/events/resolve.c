// SPDX-License-Identifier: MIT
/* From the items of an event list to its cells and places. */
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/error.h"
#include "eventlist.h"
#include "kernel/device.h"
#include "resolve_catalog.h"

struct resolver {
	struct ktau_eventlist *list;
	int fd;
	uint32_t max_functions;
	struct ktau_catalog fixed;
	struct ktau_catalog found;	/* for the current item */
	uint32_t *cells;		/* by id less KTAU_EV_FIRST_FUNCTION; 0 if it has none */
	size_t text_length;
	unsigned int globs;
	struct {
		size_t cells, names, ids, selected, text;
	} room;				/* in bytes */
	struct skipped {
		unsigned int count;
		char first[96];
	} unsafe, forbidden;
};

static int no_memory(void)
{
	return ktau_fail(-ENOMEM, "out of memory for the event list");
}

/* Make the array at *@pointer hold @bytes. What is new is zero. */
static bool reserve(void *pointer, size_t *room, size_t bytes)
{
	char *old, *array;

	if (bytes <= *room)
		return true;
	memcpy(&old, pointer, sizeof(old));
	array = realloc(old, 2 * bytes);
	if (!array)
		return false;
	memset(array + *room, 0, 2 * bytes - *room);
	memcpy(pointer, &array, sizeof(array));
	*room = 2 * bytes;
	return true;
}

/* KTAU_CELL_NONE if the list does not have the event yet. */
static uint32_t cell_of(const struct resolver *r, uint32_t id)
{
	size_t index = id - KTAU_EV_FIRST_FUNCTION;

	if (id < KTAU_EV_FIRST_FUNCTION)
		return id;
	return index < r->room.cells / sizeof(*r->cells) && r->cells[index] ?
	       r->cells[index] : KTAU_CELL_NONE;
}

/* Give @event a cell. The cell is named @alias, unless that is NULL. */
static int add_cell(struct resolver *r, const struct ktau_event_desc *event, const char *alias)
{
	struct ktau_eventlist *list = r->list;
	size_t cell = list->nr_events, index = event->id - KTAU_EV_FIRST_FUNCTION;
	char name[KTAU_ITEM_MAX];

	if (!reserve(&list->names, &r->room.names, (cell + 1) * sizeof(*list->names)) ||
	    !reserve(&list->ids, &r->room.ids, (cell + 1) * sizeof(*list->ids)))
		return no_memory();
	if (event->id >= KTAU_EV_FIRST_FUNCTION) {
		if (!reserve(&r->cells, &r->room.cells, (index + 1) * sizeof(*r->cells)))
			return no_memory();
		r->cells[index] = cell;
	} else {
		list->nr_fixed++;
	}

	ktau_event_name(event, name);
	list->names[cell] = strdup(alias ?: name);
	list->ids[cell] = event->id;
	list->nr_events++;
	return list->names[cell] ? 0 : no_memory();
}

static int add_cells(struct resolver *r, const struct ktau_catalog *catalog)
{
	ktau_catalog_for_each(event, catalog) {
		if (add_cell(r, event, NULL))
			return -ENOMEM;
	}
	return 0;
}

static int add_place(struct resolver *r, const struct ktau_item *item,
		     const struct ktau_event_desc *event, const char *alias)
{
	struct ktau_eventlist *list = r->list;
	size_t place = list->nr_selected;

	if (cell_of(r, event->id) == KTAU_CELL_NONE) {
		if (r->list->flags & KTAU_LIST_JOINED)
			return 0;
		if (list->nr_events - list->nr_fixed == r->max_functions)
			return ktau_fail(-E2BIG, "'%.200s' takes the event list past %u functions, the most that the module's engine can probe at once: select fewer",
					 item->word, r->max_functions);
		if (add_cell(r, event, alias))
			return -ENOMEM;
	}
	if (place == KTAU_LIST_MAX_PLACES)
		return ktau_fail(-E2BIG, "'%.200s' takes the event list past %d places: leave duplicates out",
				 item->word, KTAU_LIST_MAX_PLACES);
	if (!reserve(&list->selected, &r->room.selected, (place + 1) * sizeof(*list->selected)))
		return no_memory();
	list->selected[list->nr_selected++] = (struct rec_selected){
		.cell = cell_of(r, event->id), .value = item->value,
	};
	return 0;
}

/*
 * The flags for which @event is refused. An event that a joined watch already has is never refused.
 */
static unsigned int refusal_flags(const struct resolver *r, const struct ktau_event_desc *event)
{
	if (r->list->flags & KTAU_LIST_JOINED)
		return 0;
	return event->flags & (KTAU_EVENT_UNSAFE | KTAU_EVENT_FORBIDDEN);
}

static int refuse(const struct ktau_item *item, const struct ktau_event_desc *event)
{
	char name[KTAU_ITEM_MAX];

	if (event->flags & KTAU_EVENT_UNSAFE)
		return ktau_fail(-EOPNOTSUPP, "'%.200s' is not traceable: a probe there would not be safe; select its caller",
				 item->word);
	snprintf(name, sizeof(name), "%.56s%s%.140s", item->module ?: "", item->module ? ":" : "",
		 item->name ?: event->text);
	return ktau_fail(-EACCES, "'%.200s' is not permitted: an administrator can allow it with: ktau allow add '%s'",
			 item->word, name);
}

static int select_one(struct resolver *r, const struct ktau_item *item,
		      const struct ktau_event_desc *event, const char *alias)
{
	return refusal_flags(r, event) ? refuse(item, event) : add_place(r, item, event, alias);
}

static void skip(struct resolver *r, const struct ktau_event_desc *event)
{
	struct skipped *skipped = event->flags & KTAU_EVENT_UNSAFE ? &r->unsafe : &r->forbidden;

	if (!skipped->count++)
		snprintf(skipped->first, sizeof(skipped->first), "%.80s", event->text);
}

/*
 * Returns how many events the item matches, or an error. It is an error if all of them are refused.
 */
static int select_all(struct resolver *r, const struct ktau_item *item,
		      const struct ktau_catalog *catalog)
{
	const struct ktau_event_desc *refused = NULL;
	int taken = 0, err;

	ktau_catalog_for_each(event, catalog) {
		if (!ktau_item_matches(item, event))
			continue;
		if (refusal_flags(r, event)) {
			skip(r, event);
			if (!refused || !(event->flags & KTAU_EVENT_UNSAFE))
				refused = event;
			continue;
		}
		err = add_place(r, item, event, NULL);
		if (err)
			return err;
		taken++;
	}
	return !taken && refused ? refuse(item, refused) : taken;
}

static int refuse_ambiguous(const struct resolver *r, const struct ktau_item *item, int count)
{
	char names[KTAU_ERROR_MAX] = "", name[KTAU_ITEM_MAX];
	size_t length = 0;

	ktau_catalog_for_each(event, &r->found) {
		if (!ktau_item_matches(item, event))
			continue;
		if (length > 200) {
			strcpy(names + length, " ...");
			break;
		}
		ktau_event_name(event, name);
		length += sprintf(names + length, " %.120s", name);
	}
	return ktau_fail(-EINVAL, "'%.100s' is ambiguous: choose among its %d functions, or take all with a glob:%s",
			 item->word, count, names);
}

/* The one function of exactly that name, or else its only clone. Returns as select_all(). */
static int select_single(struct resolver *r, const struct ktau_item *item)
{
	const struct ktau_event_desc *choice = NULL;
	int exact = 0, all = 0;

	ktau_catalog_for_each(event, &r->found) {
		if (!ktau_item_matches(item, event))
			continue;
		all++;
		if (!strcmp(event->text, item->name) && !exact++)
			choice = event;
		choice = choice ?: event;
	}
	if (!choice)
		return 0;
	if (all > 1 && exact != 1)
		return refuse_ambiguous(r, item, all);
	return select_one(r, item, choice, NULL) ?: 1;
}

static int select_answer(struct resolver *r, const struct ktau_item *item, const char *alias)
{
	ktau_catalog_for_each(event, &r->found) {
		if (ktau_event_is_entry(event))
			return select_one(r, item, event, alias) ?: 1;
	}
	return 0;
}

/* A function keeps the name by which it was first selected: that is what its user looks for. */
static int select_alias(struct resolver *r, const struct ktau_item *item)
{
	char alias[KTAU_ITEM_MAX];

	if (snprintf(alias, sizeof(alias), "%s%s%s", item->module ?: "", item->module ? ":" : "",
		     item->name) >= KTAU_NAME_MAX)
		return 0;
	return ktau_catalog_query(&r->found, r->fd, KTAU_QUERY_ALIAS, (uintptr_t)alias) ?:
	       select_answer(r, item, alias);
}

static int select_address(struct resolver *r, const struct ktau_item *item)
{
	int err = ktau_catalog_query(&r->found, r->fd, KTAU_QUERY_ADDRESS, item->address);

	if (err == -EPERM)
		return ktau_fail(err, "'%s' is not permitted: an address needs CAP_PERFMON and CAP_SYSLOG; use the function's name",
				 item->word);
	return err ?: select_answer(r, item, NULL);
}

static int select_item(struct resolver *r, const struct ktau_item *item)
{
	int count;

	if (!item->name)
		return select_address(r, item);
	if (item->glob && ++r->globs > KTAU_LIST_MAX_GLOBS)
		return ktau_fail(-E2BIG, "an event list can have at most %d globs", KTAU_LIST_MAX_GLOBS);

	count = select_all(r, item, &r->fixed);
	if (count || ktau_item_is_syscall_glob(item))
		return count;

	count = ktau_catalog_candidates(&r->found, r->fd, item);
	if (count)
		return count;
	if (item->glob || !(r->list->flags & KTAU_LIST_ONE_PLACE))
		count = select_all(r, item, &r->found);
	else
		count = select_single(r, item);
	return count || item->glob || item->copy ? count : select_alias(r, item);
}

static int visit(void *context, const struct ktau_item *item)
{
	struct resolver *r = context;
	struct ktau_eventlist *list = r->list;
	int count = select_item(r, item);

	if (r->list->flags & KTAU_LIST_JOINED)
		count = count == -EPERM ? 1 : count ?: 1;
	if (count <= 0)
		return count ?: ktau_item_explain(item, r->fd, &r->fixed);

	if (!reserve(&list->text, &r->room.text, r->text_length + strlen(item->word) + sizeof(",")))
		return no_memory();
	r->text_length += sprintf(list->text + r->text_length, "%s%s", r->text_length ? "," : "",
				  item->word);
	return 0;
}

static int write_note(const struct resolver *r)
{
	char unsafe[200] = "", forbidden[200] = "";

	if (r->unsafe.count)
		sprintf(unsafe, "%u not safe to probe (such as %s)", r->unsafe.count, r->unsafe.first);
	if (r->forbidden.count)
		sprintf(forbidden, "%u not permitted (such as %s; see ktau allow)",
			r->forbidden.count, r->forbidden.first);
	if ((*unsafe || *forbidden) &&
	    asprintf(&r->list->note, "functions left out of the event list: %s%s%s", unsafe,
		     *unsafe && *forbidden ? ", " : "", forbidden) < 0) {
		r->list->note = NULL;
		return no_memory();
	}
	return 0;
}

static int resolve(struct resolver *r, const char *text)
{
	struct ktau_info info;
	int err;

	if (!reserve(&r->list->text, &r->room.text, 1))
		return no_memory();
	err = ktau_device_info(r->fd, &info) ?:
	      ktau_catalog_query(&r->fixed, r->fd, KTAU_QUERY_FIXED, 0);
	if (err)
		return err;
	r->max_functions = info.max_functions;

	if (r->list->flags & KTAU_LIST_JOINED)
		err = ktau_catalog_query(&r->found, r->fd, KTAU_QUERY_WATCH, 0) ?:
		      add_cells(r, &r->found);
	else
		err = add_cells(r, &r->fixed);
	return err ?: ktau_list_parse(text, visit, r) ?: write_note(r);
}

int ktau_eventlist_resolve(struct ktau_eventlist *list, int fd, const char *text,
			   unsigned int flags)
{
	struct resolver r = { .list = list, .fd = fd };
	int saved_errno = errno, err;

	*list = (struct ktau_eventlist){ .flags = flags };
	err = resolve(&r, text ?: "");
	if (err)
		ktau_eventlist_free(list);
	ktau_catalog_free(&r.fixed);
	ktau_catalog_free(&r.found);
	free(r.cells);
	errno = saved_errno;
	return err;
}
