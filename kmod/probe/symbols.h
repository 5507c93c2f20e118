/* SPDX-License-Identifier: GPL-2.0 */
/* The functions that can be probed. All of this is under ktau_mutex. */
#ifndef KTAU_SYMBOLS_H
#define KTAU_SYMBOLS_H

#include <linux/module.h>
#include <linux/types.h>

/**
 * struct ktau_symbol - one function; it lasts until ktau.ko is unloaded
 * @ip: where ftrace calls from within it; 0 while its module is not loaded
 * @module: one string for all symbols of a module
 * @probe: the kretprobe engine's
 * @missed: calls that earlier kretprobes of it have missed
 * @id: its event
 * @users: watches that need it probed
 * @allow_serial: the allow list for which @allowed holds
 * @copy: as in struct ktau_event_desc
 * @offset: of @ip in the function
 * @hook: the enum ktau_hook of the built-in event that it marks
 * @unsafe: it must not be selected
 * @namesake: another module has, or had, a function of its name
 * @allowed: see @allow_serial
 * @marked: for a search of repeats; false whenever the mutex is free
 * @name: as in kallsyms
 */
struct ktau_symbol {
	unsigned long ip;
	const char *module;
	struct ktau_kretprobe *probe;
	unsigned long missed;
	u32 id;
	u32 users;
	u32 allow_serial;
	u16 copy;
	u8 offset;
	u8 hook;
	bool unsafe;
	bool namesake;
	bool allowed;
	bool marked;
	char name[];
};

/* Sorted by name, module and copy. */
extern struct ktau_symbol **ktau_symbols;
extern u32 ktau_nr_symbols;

int ktau_symbols_init(void);
void ktau_symbols_exit(void);
int ktau_symbols_add_module(struct module *mod);
bool ktau_symbols_drop_module(struct module *mod);

u32 ktau_symbols_first(const char *prefix);
struct ktau_symbol *ktau_symbol_by_id(u32 id);
struct ktau_symbol *ktau_symbol_by_name(const char *module, const char *name);
struct ktau_symbol *ktau_symbol_by_address(unsigned long address);

/* This one is called without the mutex. */
unsigned long ktau_kernel_address(const char *name);

static inline bool ktau_symbol_wanted(const struct ktau_symbol *symbol)
{
	return symbol->users && symbol->ip;
}

#endif /* KTAU_SYMBOLS_H */
