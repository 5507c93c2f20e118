// SPDX-License-Identifier: MIT
/*
 * Regions, quantities and metadata by name. Looking one up takes no lock: nothing
 * is ever moved or freed, not even an outgrown table.
 */
#include <errno.h>
#include <string.h>
#include <sys/mman.h>

#include "base/hash.h"
#include "tracer/log.h"
#include "tracer/memory.h"

#define FIRST_SLOTS	256

struct names {
	size_t mask;
	size_t count;
	struct name *slots[];
};

/* A name to add or to look up. The fields are those of struct rec_name. */
struct query {
	enum rec_name_kind kind;
	uint32_t number;
	uint32_t value;
	const char *first;
	const char *second;
	uint64_t hash;
};

/* Readers take no lock, and writers hold the names' lock. */
static struct names *table;

static bool name_matches(const struct name *entry, const struct query *query)
{
	return entry->hash == query->hash && entry->name.kind == query->kind &&
	       !strcmp(entry->name.text, query->first);
}

/* The slot that matches @query, or the free one where it would go. @entry gets its contents. */
static struct name **find_slot(struct names *names, const struct query *query, struct name **entry)
{
	for (size_t i = query->hash;; i++) {
		*entry = rcu_dereference(names->slots[i & names->mask]);
		if (!*entry || name_matches(*entry, query))
			return &names->slots[i & names->mask];
	}
}

static struct name *find(const struct query *query)
{
	struct names *names = rcu_dereference(table);
	struct name *entry = NULL;

	if (names)
		find_slot(names, query, &entry);
	return entry;
}

static bool grow_table(void)
{
	size_t nr_slots = table ? 2 * (table->mask + 1) : FIRST_SLOTS;
	struct names *names = ktau_alloc_pages(sizeof(*names) + nr_slots * sizeof(*names->slots),
					       MADV_NORMAL);

	if (!names)
		return false;
	names->mask = nr_slots - 1;
	for (size_t i = 0; table && i <= table->mask; i++) {
		struct name *entry = table->slots[i];
		size_t at;

		if (!entry)
			continue;
		for (at = entry->hash; names->slots[at & names->mask]; at++)
			;
		names->slots[at & names->mask] = entry;
		names->count++;
	}
	rcu_assign_pointer(table, names);
	return true;
}

static struct name *make_entry(const struct query *query)
{
	size_t first = strlen(query->first) + 1, second = strlen(query->second) + 1;
	struct name *entry = ktau_log_new(OBJ_NAME, sizeof(entry->name) + first + second);

	if (!entry)
		return NULL;
	entry->hash = query->hash;
	entry->name.kind = query->kind;
	entry->name.number = query->number;
	entry->name.value = query->value;
	memcpy(mempcpy(entry->name.text, query->first, first), query->second, second);
	return entry;
}

/* Add a region, a quantity or a key of metadata that is not yet in the table. */
static struct name *add(const struct query *query)
{
	struct name *entry, *none;

	if ((!table || table->count > table->mask / 2) && !grow_table())
		return NULL;
	entry = make_entry(query);
	if (!entry || !(query->kind == REC_NAME_METADATA ? ktau_log_add_key(entry) :
							   ktau_log_add_numbered(entry)))
		return NULL;
	table->count++;
	rcu_assign_pointer(*find_slot(table, query, &none), entry);
	return entry;
}

static bool fits(const char *text)
{
	return strnlen(text, KTAU_REGION_NAME_MAX + 1) <= KTAU_REGION_NAME_MAX;
}

static const struct name *find_or_add(enum rec_name_kind kind, const char *text, uint32_t value)
{
	struct query query = { .kind = kind, .value = value, .first = text, .second = "" };
	size_t length = text ? strnlen(text, KTAU_REGION_NAME_MAX + 1) : 0;
	const struct name *name = NULL;
	struct work work;

	if (!length)
		return NULL;
	query.hash = hash_bytes(kind, text, length);
	if (length <= KTAU_REGION_NAME_MAX) {
		name = find(&query);
		/*
		 * If libktau's own work called a hook of the program, this thread may already hold
		 * the lock.
		 */
		if (name || ktau_self.working)
			return name;
		ktau_log_lock(&work);
		name = find(&query) ?: add(&query);
		ktau_log_unlock(&work);
	}
	if (!name && ktau_process_ready())
		ktau_process_lose(LOST_REGION_NAMES);
	return name;
}

ktau_region_t ktau_region(const char *text)
{
	const struct name *entry = find_or_add(REC_NAME_REGION, text, 0);

	return entry ? entry->name.number : 0;
}

/* The flags are recorded as they are: REC_QUANTITY_* have the same values. */
ktau_quantity_t ktau_quantity(const char *text, unsigned int flags)
{
	const struct name *entry;

	if (flags & ~(KTAU_BY_REGION | KTAU_MONOTONIC | KTAU_UNTRACED))
		return 0;
	entry = find_or_add(REC_NAME_QUANTITY, text, flags);
	return entry ? entry->name.number << QUANTITY_SHIFT | entry->name.value : 0;
}

static const char *second_text(const struct obj_name *name)
{
	return name->text + strlen(name->text) + 1;
}

/*
 * Give @subject, a region or a key, the detail or text in @query. Strings that are NULL stay as
 * they were, and with the second so does the value.
 */
static bool change(struct name *subject, struct query query)
{
	const struct obj_name *old = subject->latest ? &subject->latest->name : NULL;
	struct name *entry;

	if (!query.first)
		query.first = old ? old->text : "";
	if (!query.second) {
		query.second = old ? second_text(old) : "";
		query.value = old ? old->value : 0;
	}
	if (old && old->value == query.value && !strcmp(old->text, query.first) &&
	    !strcmp(second_text(old), query.second))
		return true;
	entry = make_entry(&query);
	return entry && ktau_log_change(subject, entry);
}

static int redefine(struct query query)
{
	struct name *subject;
	struct work work;
	bool done;

	if (!ktau_config.records || ktau_self.working)
		return 0;
	ktau_log_lock(&work);
	if (query.kind == REC_NAME_DETAIL) {
		done = change(ktau_log_find(REC_NAME_REGION, query.number), query);
	} else {
		subject = find(&query);
		done = subject ? change(subject, query) : !!add(&query);
	}
	ktau_log_unlock(&work);
	return done ? 0 : -ENOMEM;
}

static int describe(ktau_region_t region, const char *group, const char *file, int line)
{
	const char *text = group ?: file;

	if (!region || region > uatomic_read(&ktau_nr_regions) || !text || !fits(text) || line < 0)
		return -EINVAL;
	return redefine((struct query){ REC_NAME_DETAIL, region, line, group, file, 0 });
}

int ktau_region_group(ktau_region_t region, const char *group)
{
	return describe(region, group, NULL, 0);
}

int ktau_region_source(ktau_region_t region, const char *file, int line)
{
	return describe(region, NULL, file, line);
}

int ktau_metadata(const char *key, const char *text)
{
	if (!key || !*key || !text || !fits(key) || !fits(text))
		return -EINVAL;
	ktau_process_ready();
	return redefine((struct query){ REC_NAME_METADATA, 0, 0, key, text,
					hash_bytes(REC_NAME_METADATA, key, strlen(key)) });
}
