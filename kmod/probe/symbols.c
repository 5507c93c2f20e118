// SPDX-License-Identifier: GPL-2.0
/*
 * Users may not see addresses, so the module resolves names for them. It learns
 * the functions from ftrace once, and then follows modules as they come and go.
 * A module that comes back gets its old events.
 */

#include <linux/kallsyms.h>
#include <linux/ktau.h>
#include <linux/slab.h>
#include <linux/sort.h>

#include "probes.h"

struct ktau_module_name {
	struct list_head node;
	char text[];
};

/* Functions that have been found, and are yet to join the table. */
struct ktau_batch {
	struct ktau_symbol **symbols;
	u32 count;
	char text[KSYM_SYMBOL_LEN];
};

struct ktau_symbol **ktau_symbols;
u32 ktau_nr_symbols;
static struct ktau_symbol **ktau_symbols_by_id;
static LIST_HEAD(ktau_module_names);

static const char *ktau_module_name(const char *text)
{
	struct ktau_module_name *name;
	size_t size = strlen(text) + 1;

	list_for_each_entry(name, &ktau_module_names, node)
		if (!strcmp(name->text, text))
			return name->text;
	name = kmalloc(struct_size(name, text, size), GFP_KERNEL);
	if (!name)
		return NULL;
	memcpy(name->text, text, size);
	list_add_tail(&name->node, &ktau_module_names);
	return name->text;
}

static int ktau_symbol_compare_names(const struct ktau_symbol *a, const struct ktau_symbol *b)
{
	return strcmp(a->name, b->name) ?: strcmp(a->module, b->module);
}

static int ktau_symbol_compare(const struct ktau_symbol *a, const struct ktau_symbol *b)
{
	return ktau_symbol_compare_names(a, b) ?: a->copy - b->copy;
}

static int ktau_batch_compare(const void *left, const void *right)
{
	const struct ktau_symbol *a = *(struct ktau_symbol * const *)left;
	const struct ktau_symbol *b = *(struct ktau_symbol * const *)right;

	return ktau_symbol_compare_names(a, b) ?: (a->ip > b->ip) - (a->ip < b->ip);
}

/* The index of the first symbol whose name does not sort before @prefix. */
u32 ktau_symbols_first(const char *prefix)
{
	u32 low = 0, high = ktau_nr_symbols;

	while (low < high) {
		u32 middle = low + (high - low) / 2;

		if (strcmp(ktau_symbols[middle]->name, prefix) < 0)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

#define for_each_namesake(i, text)						\
	for (i = ktau_symbols_first(text);					\
	     i < ktau_nr_symbols && !strcmp(ktau_symbols[i]->name, text); i++)

struct ktau_symbol *ktau_symbol_by_id(u32 id)
{
	id -= KTAU_EV_FIRST_FUNCTION;
	return id < ktau_nr_symbols ? ktau_symbols_by_id[id] : NULL;
}

struct ktau_symbol *ktau_symbol_by_name(const char *module, const char *name)
{
	u32 i;

	for_each_namesake(i, name)
		if (!strcmp(ktau_symbols[i]->module, module))
			return ktau_symbols[i];
	return NULL;
}

/* The function that starts at @address, or has its probe there. */
struct ktau_symbol *ktau_symbol_by_address(unsigned long address)
{
	u32 i;

	for (i = 0; i < ktau_nr_symbols; i++) {
		struct ktau_symbol *s = ktau_symbols[i];

		if (s->ip && (address == s->ip || address == s->ip - s->offset))
			return s;
	}
	return NULL;
}

/* No export looks up a name, but a kprobe gets its address even if it is then refused. 0 for none. */
unsigned long ktau_kernel_address(const char *name)
{
	struct kprobe kp = { .symbol_name = name, .flags = KPROBE_FLAG_DISABLED };
	int err = register_kprobe(&kp);
	unsigned long address = (unsigned long)kp.addr;

	if (!err)
		unregister_kprobe(&kp);
	return address;
}

/* Symbols of one name are neighbours, and sorted by module. */
static void ktau_symbols_mark_namesakes(void)
{
	struct ktau_symbol **s = ktau_symbols;
	u32 first, end, i;

	for (first = 0; first < ktau_nr_symbols; first = end) {
		for (end = first + 1; end < ktau_nr_symbols; end++)
			if (strcmp(s[first]->name, s[end]->name))
				break;
		for (i = first; i < end; i++)
			s[i]->namesake = s[first]->module != s[end - 1]->module;
	}
}

static struct ktau_symbol *ktau_symbol_known(const struct ktau_symbol *found)
{
	u32 i;

	for_each_namesake(i, found->name)
		if (!ktau_symbol_compare(ktau_symbols[i], found))
			return ktau_symbols[i];
	return NULL;
}

static bool ktau_symbol_is_unsafe(const struct ktau_symbol *s)
{
	static const char *const prefixes[] = {
		/* These return after the tracepoint that they serve has changed who is measured. */
		"__traceiter_", "__probestub_",
		/*
		 * With lockdep, the return of every kretprobe calls these while no kprobe counts as
		 * running. A kretprobe on one of them would recurse until the stack overflows.
		 */
		"rcu_read_lock_any_held", "rcu_read_lock_held_common",
		"rcu_lockdep_current_cpu_online", "rcu_rdp_cpu_online", "rcu_rnp_online_cpus",
	};
	int i;

	for (i = 0; i < ARRAY_SIZE(prefixes); i++)
		if (str_has_prefix(s->name, prefixes[i]))
			return true;
	return !strcmp(s->module, KBUILD_MODNAME);
}

static struct ktau_batch *ktau_batch_alloc(size_t room)
{
	struct ktau_batch *batch = kzalloc(sizeof(*batch), GFP_KERNEL);

	if (!batch)
		return NULL;
	batch->symbols = kvcalloc(room, sizeof(*batch->symbols), GFP_KERNEL);
	if (!batch->symbols) {
		kfree(batch);
		return NULL;
	}
	return batch;
}

static void ktau_batch_free(struct ktau_batch *batch)
{
	while (batch->count)
		kfree(batch->symbols[--batch->count]);
	kvfree(batch->symbols);
	kfree(batch);
}

/* sprint_symbol() gives "NAME+0xOFFSET/0xSIZE", and then " [MODULE]" if there is one. */
static int ktau_batch_add(struct ktau_batch *batch, unsigned long ip)
{
	char *rest = batch->text, *name, *number;
	struct ktau_symbol *s;
	u8 offset;

	sprint_symbol(batch->text, ip);
	name = strsep(&rest, "+");
	number = strsep(&rest, "/");
	if (!number || kstrtou8(number, 0, &offset) || offset > KTAU_CALL_SITE_MAX_OFFSET ||
	    strlen(name) >= KTAU_NAME_MAX)
		return 0;
	strsep(&rest, "[");

	s = kzalloc(struct_size(s, name, strlen(name) + 1), GFP_KERNEL);
	if (!s)
		return -ENOMEM;
	batch->symbols[batch->count++] = s;
	memcpy(s->name, name, strlen(name) + 1);
	s->ip = ip;
	s->offset = offset;
	s->module = ktau_module_name(rest ? strsep(&rest, "]") : "vmlinux");
	if (!s->module)
		return -ENOMEM;
	s->unsafe = ktau_symbol_is_unsafe(s);
	cond_resched();
	return 0;
}

static void ktau_batch_sort(struct ktau_batch *batch)
{
	struct ktau_symbol **s = batch->symbols;
	u32 i;

	sort(s, batch->count, sizeof(*s), ktau_batch_compare, NULL);
	for (i = 1; i < batch->count; i++) {
		if (ktau_symbol_compare_names(s[i - 1], s[i]))
			continue;
		s[i - 1]->copy = s[i - 1]->copy ?: 1;
		s[i]->copy = s[i - 1]->copy + 1;
	}
}

/* Hand the addresses of known functions to their symbols, and keep the new ones. */
static void ktau_batch_reuse_known(struct ktau_batch *batch)
{
	u32 i, kept = 0;

	for (i = 0; i < batch->count; i++) {
		struct ktau_symbol *found = batch->symbols[i], *known = ktau_symbol_known(found);

		if (!known) {
			batch->symbols[kept++] = found;
			continue;
		}
		known->ip = found->ip;
		known->offset = found->offset;
		kfree(found);
	}
	batch->count = kept;
}

static int ktau_batch_merge(struct ktau_batch *batch)
{
	struct ktau_symbol **by_name, **by_id, **fresh = batch->symbols;
	u32 total, i, old = 0, taken = 0;

	ktau_batch_sort(batch);
	ktau_batch_reuse_known(batch);
	if (!batch->count)
		return 0;

	total = ktau_nr_symbols + batch->count;
	by_name = kvmalloc_array(total, 2 * sizeof(*by_name), GFP_KERNEL);
	if (!by_name)
		return -ENOMEM;
	by_id = by_name + total;

	for (i = 0; i < total; i++) {
		if (taken == batch->count ||
		    (old < ktau_nr_symbols &&
		     ktau_symbol_compare(ktau_symbols[old], fresh[taken]) < 0))
			by_name[i] = ktau_symbols[old++];
		else
			by_name[i] = fresh[taken++];
		by_id[i] = i < ktau_nr_symbols ? ktau_symbols_by_id[i] : fresh[i - ktau_nr_symbols];
		by_id[i]->id = KTAU_EV_FIRST_FUNCTION + i;
	}

	kvfree(ktau_symbols);
	ktau_symbols = by_name;
	ktau_symbols_by_id = by_id;
	ktau_nr_symbols = total;
	ktau_symbols_mark_namesakes();
	batch->count = 0;
	return 0;
}

/* Mark the functions in @mod's memory as gone. Returns whether a watch had any. */
bool ktau_symbols_drop_module(struct module *mod)
{
	bool used = false;
	u32 i;

	for (i = 0; i < ktau_nr_symbols; i++) {
		struct ktau_symbol *s = ktau_symbols[i];

		if (s->ip && within_module(s->ip, mod)) {
			used |= s->users;
			s->ip = 0;
		}
	}
	return used;
}

/* @mod has just gone live. Its init code is about to be freed. */
int ktau_symbols_add_module(struct module *mod)
{
	struct ktau_batch *batch = ktau_batch_alloc(mod->num_ftrace_callsites);
	unsigned int i;
	int err = 0;

	if (!batch)
		return -ENOMEM;
	for (i = 0; i < mod->num_ftrace_callsites && !err; i++)
		if (within_module_core(ktau_module_call_site(mod, i), mod))
			err = ktau_batch_add(batch, ktau_module_call_site(mod, i));
	err = err ?: ktau_batch_merge(batch);
	ktau_batch_free(batch);
	return err;
}

int __init ktau_symbols_init(void)
{
	struct ktau_batch *batch;
	unsigned long *sites;
	size_t i, count;
	int err = 0;

	sites = ktau_ftrace_call_sites(&count);
	if (IS_ERR(sites))
		return PTR_ERR(sites);
	batch = ktau_batch_alloc(count);
	if (!batch) {
		kvfree(sites);
		return -ENOMEM;
	}
	for (i = 0; i < count && !err; i++)
		err = ktau_batch_add(batch, sites[i]);
	err = err ?: ktau_batch_merge(batch);
	ktau_batch_free(batch);
	kvfree(sites);
	return err;
}

void ktau_symbols_exit(void)
{
	struct ktau_module_name *name, *next;

	while (ktau_nr_symbols)
		kfree(ktau_symbols[--ktau_nr_symbols]);
	kvfree(ktau_symbols);
	list_for_each_entry_safe(name, next, &ktau_module_names, node)
		kfree(name);
}
