// SPDX-License-Identifier: MIT
/* The table from a function's address to its region, and how a function gets into it. */
#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>

#include "format/functions.h"
#include "wrap/functions/functions.h"

#define FIRST_SLOTS	1024
#define MAX_SOURCE	256
#define MAX_SYMBOL	(KTAU_REGION_NAME_MAX - 2 * MAX_SOURCE)

struct fn_table *ktau_fn_table;

/* Covers changes to the table, the two counts, and all of binaries.c. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static size_t nr_addresses;
static unsigned int nr_unloading;	/* while not 0, the table is empty and stays so */

struct lock_state {
	sigset_t signals;
	int cancel_state;
	int error;
};

/* No signal handler and no cancellation may leave the lock held. */
static void table_lock(struct lock_state *before)
{
	sigset_t all;

	before->error = errno;
	ktau_own_begin();
	sigfillset(&all);
	/* A seccomp filter's SIGSYS would kill if it were blocked. */
	sigdelset(&all, SIGSYS);
	pthread_sigmask(SIG_BLOCK, &all, &before->signals);
	pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &before->cancel_state);
	pthread_mutex_lock(&lock);
}

static void table_unlock(const struct lock_state *before)
{
	pthread_mutex_unlock(&lock);
	pthread_setcancelstate(before->cancel_state, NULL);
	pthread_sigmask(SIG_SETMASK, &before->signals, NULL);
	ktau_own_end();
	errno = before->error;
}

/*
 * The lock's holder does not exist in the child. The data is valid, because one store publishes
 * each change.
 */
static void table_forked(void)
{
	pthread_mutex_init(&lock, NULL);
}

__attribute__((constructor(101))) static void table_start(void)
{
	pthread_atfork(NULL, NULL, table_forked);
}

/* Returns whether it took a new slot. */
static bool slot_store(struct fn_table *table, uintptr_t address, uint64_t value)
{
	uintptr_t key;
	struct fn_slot *slot = fn_slot(table, address, &key);

	store_release(&slot->value, value);
	store_release(&slot->address, address);
	return !key;
}

static bool table_make_room(void)
{
	struct fn_table *old = ktau_fn_table, *table;
	size_t slots = old ? 2 * (old->mask + 1) : FIRST_SLOTS;

	if (old && nr_addresses < old->mask / 2)
		return true;
	table = ktau_fn_map(sizeof(*table) + slots * sizeof(struct fn_slot));
	if (!table)
		return false;

	table->mask = slots - 1;
	for (size_t i = 0; old && i <= old->mask; i++)
		if (old->slots[i].value)
			slot_store(table, old->slots[i].address, old->slots[i].value);
	rcu_assign_pointer(ktau_fn_table, table);
	return true;
}

/* Add what tells the function from its namesakes. There is room at @end. */
static void add_origin(char *end, const struct fn_symbol *symbol)
{
	if (*symbol->source || symbol->ordinal) {
		end += sprintf(end, FN_SOURCE_PREFIX "%.*s", MAX_SOURCE, symbol->source);
		if (symbol->ordinal)
			end += sprintf(end, "%s#%u", *symbol->source ? " " : "", symbol->ordinal);
		end = stpcpy(end, "]");
	}
	if (symbol->binary_id)
		strcpy(stpcpy(end, FN_BINARY_PREFIX), symbol->binary_id);
}

static uint64_t function_value(uintptr_t address)
{
	static char name[KTAU_REGION_NAME_MAX + 1];
	struct fn_symbol symbol;
	ktau_region_t region = 0;

	ktau_fn_symbol(address, &symbol);
	if (symbol.name)
		snprintf(name, MAX_SYMBOL, "%.*s", (int)ktau_fn_name_length(symbol.name), symbol.name);
	else
		snprintf(name, MAX_SYMBOL, "%s+0x%jx", symbol.binary, (uintmax_t)symbol.offset);

	if (ktau_fn_selected(symbol.name ?: name, name)) {
		add_origin(name + strlen(name), &symbol);
		region = ktau_region(name);
		ktau_region_group(region, FN_GROUP);
	}
	return FN_RESOLVED | (symbol.by_clang ? FN_NO_UNWIND : 0) | region |
	       caa_min(symbol.size, fn_size(UINT64_MAX)) << FN_SIZE_SHIFT;
}

uint64_t ktau_fn_resolve(uintptr_t address)
{
	struct lock_state before;
	uint64_t value;

	table_lock(&before);
	if (nr_unloading)
		ktau_fn_drop_unloaded();
	value = function_value(address);
	if (!nr_unloading && table_make_room())
		nr_addresses += slot_store(ktau_fn_table, address, value);
	table_unlock(&before);
	return value;
}

void ktau_fn_prepare(uintptr_t address)
{
	struct lock_state before;

	table_lock(&before);
	ktau_fn_binary_load(address);
	table_unlock(&before);
}

uintptr_t ktau_fn_find(uintptr_t address, const char *name)
{
	struct lock_state before;

	table_lock(&before);
	address = ktau_fn_binary_defines(address, name);
	table_unlock(&before);
	return address;
}

void ktau_fn_unload_begin(void)
{
	struct lock_state before;

	table_lock(&before);
	nr_unloading++;
	for (size_t i = 0; ktau_fn_table && i <= ktau_fn_table->mask; i++)
		if (ktau_fn_table->slots[i].value)
			store_release(&ktau_fn_table->slots[i].value, 0);
	table_unlock(&before);
}

void ktau_fn_unload_end(void)
{
	struct lock_state before;

	table_lock(&before);
	ktau_fn_drop_unloaded();
	nr_unloading--;
	table_unlock(&before);
}
