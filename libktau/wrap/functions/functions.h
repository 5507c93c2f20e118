/* SPDX-License-Identifier: MIT */
/*
 * Regions for programs built with -finstrument-functions.
 *
 * A function's symbol is looked up once, at its first call, and names its region.
 * So a recording needs no binary later on. Readers demangle the names.
 */
#ifndef KTAU_FUNCTIONS_H
#define KTAU_FUNCTIONS_H

#include "base/hash.h"
#include "wrap/wrap.h"

/* addresses.c: from a function to its region. */

#define FN_RESOLVED	(1ULL << 32)
#define FN_NO_UNWIND	(1ULL << 33)	/* an exception leaves it without its exit hook */
#define FN_SIZE_SHIFT	40		/* the bytes of its code, or as many as fit */

static inline uintptr_t fn_size(uint64_t value)
{
	return value >> FN_SIZE_SHIFT;
}

struct fn_slot {
	uintptr_t address;	/* or 0; a slot is never given to another */
	uint64_t value;		/* FN_* and the region, which is 0 if filtered out; or 0 */
};

struct fn_table {
	size_t mask;
	struct fn_slot slots[];
};

/*
 * Readers take no lock, and writers hold the lock of addresses.c. A table that was replaced stays
 * mapped, so no grace period is needed.
 */
extern struct fn_table *ktau_fn_table WRAP_HIDDEN;

/* The slot of @address, or the empty one that it would take. */
static inline struct fn_slot *fn_slot(struct fn_table *table, uintptr_t address, uintptr_t *key)
{
	for (size_t i = hash_word(address);; i++) {
		struct fn_slot *slot = &table->slots[i & table->mask];

		*key = load_acquire(&slot->address);
		if (caa_likely(*key == address) || !*key)
			return slot;
	}
}

/* The value of @address, or 0 if it has not been resolved yet. */
static inline uint64_t fn_lookup(uintptr_t address)
{
	struct fn_table *table = rcu_dereference(ktau_fn_table);
	struct fn_slot *slot;
	uintptr_t key;

	if (caa_unlikely(!table))
		return 0;
	slot = fn_slot(table, address, &key);
	return key ? load_acquire(&slot->value) : 0;
}

uint64_t ktau_fn_resolve(uintptr_t address);

/* Bracket a dlclose(), after which an address may be another function's. */
void ktau_fn_unload_begin(void);
void ktau_fn_unload_end(void);

/* Read the symbols of the binary that holds @address now, while its file is still there. */
void ktau_fn_prepare(uintptr_t address);

/* Where the binary that holds @address has the function @name, exported or not; or 0. */
uintptr_t ktau_fn_find(uintptr_t address, const char *name);

/* binaries.c. Its callers hold the lock of addresses.c. */

/* The strings last while the function's binary is loaded. */
struct fn_symbol {
	const char *name;	/* or NULL */
	const char *source;	/* its file, if that is known and it has namesakes; or "" */
	unsigned int ordinal;	/* among its namesakes of that source; or 0 if there are none */
	const char *binary;	/* the base name of its program or library */
	const char *binary_id;	/* or NULL */
	uintptr_t offset;	/* its address as that file gives it */
	size_t size;		/* of its code, or 0 */
	bool by_clang;
};

void ktau_fn_symbol(uintptr_t address, struct fn_symbol *symbol);
void ktau_fn_binary_load(uintptr_t address);
uintptr_t ktau_fn_binary_defines(uintptr_t address, const char *name);
void ktau_fn_drop_unloaded(void);

/* suffixes.c: how much of "f.lto_priv.0.isra.0" names the original function, and how much is "f". */

size_t ktau_fn_original_length(const char *symbol);
size_t ktau_fn_name_length(const char *symbol);

/* elf_file.c: zeroed pages, or NULL. */
void *ktau_fn_map(size_t bytes);

/* filter.c */

extern unsigned int ktau_fn_max_depth WRAP_HIDDEN;

/* @name is the @symbol without its suffixes. */
bool ktau_fn_selected(const char *symbol, const char *name);

/*
 * plain_name.c: the name of a function with its scopes, but without parameters and
 * template arguments, as in "ns::Matrix::solve". It is cut to fit.
 */
void ktau_fn_plain_name(const char *symbol, char *name, size_t size);

/* hooks.c */

typedef void fn_hook_t(void *function, void *caller);

/* The program's own hooks, if libktau's have displaced them; or NULL. */
extern fn_hook_t *ktau_fn_next_enter WRAP_HIDDEN;
extern fn_hook_t *ktau_fn_next_exit WRAP_HIDDEN;

/* The thread jumps to a frame whose stack pointer is @sp. */
void ktau_fn_jump(uintptr_t sp);

#endif /* KTAU_FUNCTIONS_H */
