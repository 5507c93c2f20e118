// SPDX-License-Identifier: MIT
/* Naming the variable that holds a futex: by its symbol, and within that by its type. */
#include <dwarf.h>
#include <inttypes.h>
#include <string.h>

#include "binary.h"
#include "debug_info.h"
#include "names.h"
#include "symbols.h"

#define MAX_DEPTH	16

static bool type_of(Dwarf_Die *die, Dwarf_Die *type)
{
	Dwarf_Attribute attribute;

	return dwarf_formref_die(dwarf_attr_integrate(die, DW_AT_type, &attribute), type) &&
	       !dwarf_peel_type(type, type);
}

static Dwarf_Word size_of(Dwarf_Die *type)
{
	Dwarf_Word size;

	return dwarf_aggregate_size(type, &size) ? 0 : size;
}

/* The inside of a library's type, such as a mutex, means nothing to its user. */
static bool is_opaque(Dwarf_Die *type)
{
	static const char *const rust[] = { "Mutex<", "RwLock<", "Condvar", "Barrier", "Once",
					    "LazyLock<", "Atomic", "ReentrantLock<" };
	const char *name = dwarf_diename(type);
	Dwarf_Die unit;

	if (!name || !dwarf_diecu(type, &unit, NULL, NULL) || dwarf_srclang(&unit) != DW_LANG_Rust)
		return false;
	for (size_t i = 0; i < G_N_ELEMENTS(rust); i++) {
		if (g_str_has_prefix(name, rust[i]))
			return true;
	}
	return false;
}

/* These two move @type and @offset to the part that holds @offset, and add to its @name. */
static bool enter_member(Dwarf_Die *type, uint64_t *offset, GString *name)
{
	Dwarf_Die member, inner;

	if (is_opaque(type) || dwarf_child(type, &member))
		return false;
	do {
		int tag = dwarf_tag(&member);
		const char *label = tag == DW_TAG_member ? dwarf_diename(&member) : NULL;
		Dwarf_Attribute attribute;
		Dwarf_Word start;

		if ((tag != DW_TAG_member && tag != DW_TAG_inheritance) ||
		    dwarf_formudata(dwarf_attr(&member, DW_AT_data_member_location, &attribute), &start) ||
		    !type_of(&member, &inner) || *offset - start >= size_of(&inner))
			continue;
		/* Such names are reserved for the libraries. That of std::array leads on to its elements. */
		if (label && label[0] == '_' && (label[1] == '_' || g_ascii_isupper(label[1]))) {
			if (strcmp(label, "_M_elems") && strcmp(label, "__elems_"))
				return false;
		} else if (label) {
			g_string_append_printf(name, ".%s", label);
		}
		*type = inner;
		*offset -= start;
		return true;
	} while (!dwarf_siblingof(&member, &member));
	return false;
}

static Dwarf_Word length_of(Dwarf_Die *dimension)
{
	Dwarf_Attribute attribute;
	Dwarf_Word number;

	if (!dwarf_formudata(dwarf_attr(dimension, DW_AT_count, &attribute), &number))
		return number;
	return dwarf_formudata(dwarf_attr(dimension, DW_AT_upper_bound, &attribute), &number) ?
	       0 : number + 1;
}

static bool enter_element(Dwarf_Die *type, uint64_t *offset, GString *name)
{
	Dwarf_Word stride = size_of(type);
	Dwarf_Die dimension, element;

	if (!type_of(type, &element) || dwarf_child(type, &dimension))
		return false;
	do {
		Dwarf_Word length = length_of(&dimension);

		if (!length || stride < length || stride % length)
			return false;
		stride /= length;
		g_string_append_printf(name, "[%" PRIu64 "]", *offset / stride);
		*offset %= stride;
	} while (!dwarf_siblingof(&dimension, &dimension));
	*type = element;
	return true;
}

/* Returns false if the variable has no type. */
static bool add_members(struct debug_info *info, uint64_t start, uint64_t offset, GString *name)
{
	Dwarf_Die variable, type;
	bool entered = true;

	if (!info || !debug_info_variable(info, start, &variable) || !type_of(&variable, &type))
		return false;
	for (int depth = 0; entered && depth < MAX_DEPTH; depth++) {
		int tag = dwarf_tag(&type);

		if (tag == DW_TAG_array_type)
			entered = enter_element(&type, &offset, name);
		else
			entered = (tag == DW_TAG_structure_type || tag == DW_TAG_class_type) &&
				  enter_member(&type, &offset, name);
	}
	return true;
}

/* GCC numbers the static variables of functions, as in "lock.0". */
static void cut_number(char *symbol)
{
	char *dot = strrchr(symbol, '.');

	if (dot && dot > symbol && dot[1] && !dot[1 + strspn(dot + 1, "0123456789")])
		*dot = '\0';
}

static const char *name_variable(struct binary *binary, uint64_t address)
{
	g_autofree char *symbol = NULL, *demangled = NULL;
	g_autoptr(GString) name = NULL;
	const struct symbol *found;
	bool has_type = false;
	uint64_t start = 0;

	if (guard_enter(&binary->id, PART_SYMBOLS)) {
		found = symbols_variable(binary_symbols(binary), address);
		symbol = found ? plain_symbol(found->name) : NULL;
		start = found ? found->start : 0;
		guard_leave();
	}
	if (!symbol)
		return NULL;
	cut_number(symbol);
	if (guard_enter(&binary->id, PART_MANGLED_NAMES)) {
		demangled = demangled_symbol(symbol);
		guard_leave();
	}
	name = g_string_new(demangled ?: symbol);
	if (!binary->library && guard_enter(&binary->id, PART_DWARF)) {
		struct debug_info *info = binary_debug_info(binary);

		has_type = guard_enter(&binary->id, PART_VARIABLES) &&
			   add_members(info, start, address - start, name);
		guard_leave();
	}
	if (!has_type && address != start)
		g_string_append_printf(name, "+%#" PRIx64, address - start);
	return g_string_chunk_insert_const(binary->texts, name->str);
}

static bool is_loaded(const struct binary *binary, uint64_t address)
{
	for (unsigned int i = 0; i < binary->segments->len; i++) {
		const GElf_Phdr *segment = &g_array_index(binary->segments, GElf_Phdr, i);

		if (address - segment->p_vaddr < segment->p_memsz)
			return true;
	}
	return false;
}

const char *binary_variable(struct binary *binary, uint64_t address)
{
	void *name;

	if (!is_loaded(binary, address))
		return NULL;
	if (!g_hash_table_lookup_extended(binary->variables, GSIZE_TO_POINTER(address), NULL, &name)) {
		name = (void *)name_variable(binary, address);
		g_hash_table_insert(binary->variables, GSIZE_TO_POINTER(address), name);
	}
	return name;
}
