// SPDX-License-Identifier: GPL-2.0

#include <linux/slab.h>
#include <linux/uaccess.h>

#include "control.h"

/* The fixed events if @fixed, and then a run of symbols. */
struct ktau_answer {
	bool fixed;
	struct ktau_symbol **symbols;
	u32 count;
	struct ktau_symbol *only;
};

u32 ktau_query_flags(struct ktau_symbol *s, bool privileged)
{
	return (s->unsafe ? KTAU_EVENT_UNSAFE : 0) | (s->ip ? 0 : KTAU_EVENT_GONE) |
	       (privileged || ktau_allow_has(s) ? 0 : KTAU_EVENT_FORBIDDEN) |
	       (s->namesake ? KTAU_EVENT_NAMESAKE : 0);
}

/* Returns its size. @desc is zeros, or NULL. */
static u32 ktau_desc_write(struct ktau_event_desc *desc, u32 id, const char *name,
			   const char *module)
{
	size_t name_size = strlen(name) + 1, module_size = strlen(module) + 1;
	u32 size = ALIGN(sizeof(*desc) + name_size + module_size, 4);

	if (desc) {
		desc->size = size;
		desc->id = id;
		memcpy(desc->text, name, name_size);
		memcpy(desc->text + name_size, module, module_size);
	}
	return size;
}

static u32 ktau_answer_write(const struct ktau_answer *answer, void *buf)
{
	bool privileged = ktau_access_privileged();
	u32 i, size = 0;

	for (i = 0; answer->fixed && i < ktau_nr_fixed; i++)
		size += ktau_desc_write(buf ? buf + size : NULL, i, ktau_fixed_name(i), "");
	for (i = 0; i < answer->count; i++) {
		struct ktau_event_desc *desc = buf ? buf + size : NULL;
		struct ktau_symbol *s = answer->symbols[i];

		size += ktau_desc_write(desc, s->id, s->name, s->module);
		if (desc) {
			desc->flags = ktau_query_flags(s, privileged);
			desc->copy = s->copy;
		}
	}
	return size;
}

static void ktau_answer_prefix(struct ktau_answer *answer, const char *prefix)
{
	u32 first = ktau_symbols_first(prefix), end = first;
	size_t length = strlen(prefix);

	while (end < ktau_nr_symbols && !strncmp(ktau_symbols[end]->name, prefix, length))
		end++;
	answer->symbols = ktau_symbols + first;
	answer->count = end - first;
}

/* kallsyms shows one name for each address, but knows the others. */
static unsigned long ktau_alias_address(const char *name)
{
	/* It has no name for the kernel proper, but looks there first. */
	return ktau_access_locked_down() ? 0 :
	       ktau_kernel_address(name + str_has_prefix(name, "vmlinux:"));
}

/* Sets the answer's count and length, and writes it to @buf if that has @room. */
static int ktau_query_answer(const struct ktau_watch *watch, struct ktau_events *req,
			     const char *prefix, unsigned long address, void *buf, u32 room)
{
	struct ktau_answer answer = {};

	if (mutex_lock_killable(&ktau_mutex))
		return -EINTR;
	if (req->query == KTAU_QUERY_FIXED) {
		answer.fixed = true;
	} else if (req->query == KTAU_QUERY_WATCH) {
		answer.fixed = true;
		answer.symbols = watch->selection.functions;
		answer.count = watch->selection.nr_functions;
	} else if (req->query == KTAU_QUERY_PREFIX) {
		ktau_answer_prefix(&answer, prefix);
	} else if (address) {
		answer.only = ktau_symbol_by_address(address);
		answer.symbols = &answer.only;
		answer.count = !!answer.only;
	}

	req->count = answer.count + (answer.fixed ? ktau_nr_fixed : 0);
	req->len = ktau_answer_write(&answer, NULL);
	if (req->len && req->len <= room)
		ktau_answer_write(&answer, buf);
	mutex_unlock(&ktau_mutex);
	return req->len > room ? -ENOSPC : 0;
}

/* The first try finds the size. A module may add to the answer before the next. */
static int ktau_query_deliver(const struct ktau_watch *watch, struct ktau_events *req,
			      const char *prefix, unsigned long address)
{
	u32 room = req->len;
	int err = ktau_query_answer(watch, req, prefix, address, NULL, 0);

	while (err == -ENOSPC && req->len <= room) {
		void *buf = kvmalloc(req->len, KTAU_GFP_ZERO);

		if (!buf)
			return -ENOMEM;
		err = ktau_query_answer(watch, req, prefix, address, buf, req->len);
		if (!err && copy_to_user(u64_to_user_ptr(req->buf), buf, req->len))
			err = -EFAULT;
		kvfree(buf);
	}
	return err;
}

static int ktau_query_check(const struct ktau_watch *watch, const struct ktau_events *req)
{
	switch (req->query) {
	case KTAU_QUERY_FIXED:
		return req->key ? -EINVAL : 0;
	case KTAU_QUERY_WATCH:
		return req->key ? -EINVAL : watch ? 0 : -ENXIO;
	case KTAU_QUERY_ADDRESS:
		return ktau_access_addresses() ? 0 : -EPERM;
	case KTAU_QUERY_PREFIX:
	case KTAU_QUERY_ALIAS:
		return 0;
	}
	return -EINVAL;
}

int ktau_query(const struct ktau_watch *watch, struct ktau_events *req)
{
	int err = ktau_query_check(watch, req);
	unsigned long address = req->key;
	char *key = NULL;

	if (err)
		return err;
	if (req->query == KTAU_QUERY_PREFIX || req->query == KTAU_QUERY_ALIAS) {
		key = strndup_user(u64_to_user_ptr(req->key), KTAU_NAME_MAX);
		if (IS_ERR(key))
			return PTR_ERR(key);
	}
	if (req->query == KTAU_QUERY_ALIAS)
		address = ktau_alias_address(key);

	err = ktau_query_deliver(watch, req, key, address);
	kfree(key);
	return err;
}
