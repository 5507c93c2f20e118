// SPDX-License-Identifier: MIT
#include <dwarf.h>
#include <string.h>

#include <elfutils/libdwelf.h>

#include "debug_info.h"

#define MAX_DEPTH	64
#define MAX_NAME	16384
/* Variables have no index. This much of .debug_info takes about a second to search. */
#define MAX_SEARCH_BYTES	(64 << 20)

/* Code that belongs to a unit, or to a function. */
struct range {
	uint64_t start;
	uint64_t end;
	Dwarf_Die die;
};

struct debug_info {
	Dwarf *dwarf;
	Dwarf *shared;		/* or NULL */
	GArray *units;		/* struct range, by start; NULL until it is needed */
	GHashTable *functions;	/* the DIE of a unit that has been read -> its ranges, likewise */
	GHashTable *variables;	/* an address -> Dwarf_Die, for those units */
	GHashTable *parents;	/* of C++ without linkage names: a DIE -> the Dwarf_Die around it */
	bool trusted;
	bool searched;		/* for variables, in the other units too */
};

static void scope_clear(void *data)
{
	struct scope *scope = data;

	g_free(scope->name);
	g_free(scope->symbol);
	g_free(scope->path);
}

GArray *scopes_new(void)
{
	GArray *scopes = g_array_new(FALSE, FALSE, sizeof(struct scope));

	g_array_set_clear_func(scopes, scope_clear);
	return scopes;
}

static bool needs_shared(Dwarf *dwarf)
{
	const char *name;
	const void *id;

	return dwarf && dwelf_dwarf_gnu_debugaltlink(dwarf, &name, &id);
}

struct debug_info *debug_info_load(Elf *elf, Elf *shared, bool trusted)
{
	Dwarf *dwarf = dwarf_begin_elf(elf, DWARF_C_READ, NULL);
	Dwarf *more = shared ? dwarf_begin_elf(shared, DWARF_C_READ, NULL) : NULL;
	struct debug_info *info;

	/* libdw would open the shared file by itself, and not check that it is the right one. */
	if (!dwarf || needs_shared(more ?: dwarf)) {
		dwarf_end(dwarf);
		dwarf_end(more);
		return NULL;
	}
	if (more)
		dwarf_setalt(dwarf, more);

	info = g_new0(struct debug_info, 1);
	info->dwarf = dwarf;
	info->shared = more;
	info->trusted = trusted;
	info->functions = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_array_unref);
	info->variables = g_hash_table_new_full(NULL, NULL, NULL, g_free);
	info->parents = g_hash_table_new_full(NULL, NULL, NULL, g_free);
	return info;
}

void debug_info_free(struct debug_info *info)
{
	g_clear_pointer(&info->units, g_array_unref);
	g_hash_table_unref(info->functions);
	g_hash_table_unref(info->variables);
	g_hash_table_unref(info->parents);
	dwarf_end(info->dwarf);
	dwarf_end(info->shared);
	g_free(info);
}

Dwarf *debug_info_dwarf(const struct debug_info *info)
{
	return info->dwarf;
}

/* What the linker has discarded starts at 0 or 1. */
static void add_ranges(GArray *ranges, Dwarf_Die *die)
{
	Dwarf_Addr base, start, end;

	for (ptrdiff_t at = 0; (at = dwarf_ranges(die, at, &base, &start, &end)) > 0; ) {
		if (start > 1 && start < end)
			g_array_append_vals(ranges, &(struct range){ start, end, *die }, 1);
	}
}

static int by_start(const void *first, const void *second)
{
	const struct range *a = first, *b = second;

	return (a->start > b->start) - (a->start < b->start);
}

static Dwarf_Die *find_range(const GArray *table, uint64_t address)
{
	struct range *ranges = (void *)table->data;
	size_t low = 0, high = table->len;

	while (low < high) {
		size_t middle = (low + high) / 2;

		if (ranges[middle].start <= address)
			low = middle + 1;
		else
			high = middle;
	}
	return low && address < ranges[low - 1].end ? &ranges[low - 1].die : NULL;
}

/* Clang writes no .debug_aranges, so ask each unit. */
static GArray *read_units(Dwarf *dwarf)
{
	GArray *units = g_array_new(FALSE, FALSE, sizeof(struct range));
	Dwarf_CU *unit = NULL;
	Dwarf_Die die;

	while (!dwarf_get_units(dwarf, unit, &unit, NULL, NULL, &die, NULL))
		add_ranges(units, &die);
	g_array_sort(units, by_start);
	return units;
}

static Dwarf_Die *copy_die(const Dwarf_Die *die)
{
	return memcpy(g_new(Dwarf_Die, 1), die, sizeof(*die));
}

static void add_variable(struct debug_info *info, Dwarf_Die *die)
{
	Dwarf_Attribute location, indexed;
	Dwarf_Addr address;
	Dwarf_Op *ops;
	size_t count;

	if (!dwarf_attr(die, DW_AT_location, &location) ||
	    dwarf_getlocation(&location, &ops, &count) || count != 1)
		return;
	address = ops->number;
	if (ops->atom == DW_OP_addr ||
	    (ops->atom == DW_OP_addrx && !dwarf_getlocation_attr(&location, ops, &indexed) &&
	     !dwarf_formaddr(&indexed, &address)))
		g_hash_table_insert(info->variables, GSIZE_TO_POINTER(address), copy_die(die));
}

static bool is_class(int tag)
{
	return tag == DW_TAG_class_type || tag == DW_TAG_structure_type || tag == DW_TAG_union_type;
}

/* GCC gives no linkage name to what is local to a unit, such as a lambda. */
static bool needs_parent(Dwarf_Die *die, int tag, Dwarf_Die *parent)
{
	if (dwarf_tag(parent) == DW_TAG_compile_unit)
		return false;
	return is_class(tag) || tag == DW_TAG_namespace ||
	       (tag == DW_TAG_subprogram && !dwarf_hasattr(die, DW_AT_linkage_name) &&
		(is_class(dwarf_tag(parent)) || dwarf_tag(parent) == DW_TAG_namespace));
}

/*
 * A damaged entry may name one of its descendants as its sibling. Each level of such entries would
 * double the work, so a walk never goes back before the @last entry that it has read.
 */
static bool next_sibling(Dwarf_Die *die, const void *last)
{
	return !dwarf_siblingof(die, die) && die->addr > last;
}

/*
 * Note the variables below @start, and unless @functions is NULL also the functions. @parent is
 * @start, or if that is a block, its function.
 */
static void read_children(struct debug_info *info, Dwarf_Die *start, Dwarf_Die *parent,
			  GArray *functions, int depth, const void **last)
{
	Dwarf_Die die;

	if (depth > MAX_DEPTH || dwarf_child(start, &die))
		return;
	do {
		int tag = dwarf_tag(&die);

		*last = die.addr;
		if (tag == DW_TAG_variable)
			add_variable(info, &die);
		if (functions && tag == DW_TAG_subprogram)
			add_ranges(functions, &die);
		if (functions && needs_parent(&die, tag, parent))
			g_hash_table_insert(info->parents, die.addr, copy_die(parent));
		if (tag != DW_TAG_inlined_subroutine && tag != DW_TAG_enumeration_type)
			read_children(info, &die, tag == DW_TAG_lexical_block ? parent : &die, functions,
				      depth + 1, last);
	} while (next_sibling(&die, *last));
}

/* With -gsplit-dwarf, a unit's functions are in a file of their own, which libdw opens. */
static Dwarf_Die whole_unit(Dwarf_Die *unit)
{
	Dwarf_Die split;
	uint8_t type;

	if (!dwarf_cu_info(unit->cu, NULL, &type, NULL, &split, NULL, NULL, NULL) &&
	    type == DW_UT_skeleton && split.addr)
		return split;
	return *unit;
}

static const GArray *functions_of(struct debug_info *info, Dwarf_Die *unit)
{
	GArray *functions = g_hash_table_lookup(info->functions, unit->addr);
	Dwarf_Die whole;

	if (!functions) {
		whole = info->trusted ? whole_unit(unit) : *unit;
		functions = g_array_new(FALSE, FALSE, sizeof(struct range));
		read_children(info, &whole, &whole, functions, 0, &(const void *){ NULL });
		g_array_sort(functions, by_start);
		g_hash_table_insert(info->functions, unit->addr, functions);
	}
	return functions;
}

/* Find the inlined call at @address that is straight within @parent, or within its blocks. */
static bool find_inlined(Dwarf_Die *parent, uint64_t address, Dwarf_Die *call, int depth,
			 const void **last)
{
	Dwarf_Die die;

	if (depth > MAX_DEPTH || dwarf_child(parent, &die))
		return false;
	do {
		int tag = dwarf_tag(&die);

		*last = die.addr;
		if (tag == DW_TAG_inlined_subroutine && dwarf_haspc(&die, address) > 0) {
			*call = die;
			return true;
		}
		if (tag == DW_TAG_lexical_block && find_inlined(&die, address, call, depth + 1, last))
			return true;
	} while (next_sibling(&die, *last));
	return false;
}

static char *copy_string(Dwarf_Die *die, unsigned int name)
{
	Dwarf_Attribute attribute;
	const char *text = dwarf_formstring(dwarf_attr_integrate(die, name, &attribute));

	return text && *text ? g_strndup(text, MIN(strlen(text), MAX_NAME)) : NULL;
}

static Dwarf_Die *parent_of(const struct debug_info *info, Dwarf_Die *die)
{
	Dwarf_Attribute link;
	Dwarf_Die declared = *die;

	for (int i = 0; i < MAX_DEPTH && (dwarf_attr(&declared, DW_AT_abstract_origin, &link) ||
					  dwarf_attr(&declared, DW_AT_specification, &link)); i++) {
		if (!dwarf_formref_die(&link, &declared))
			return NULL;
	}
	return g_hash_table_lookup(info->parents, declared.addr);
}

/* A class without a name is left out, unless it is a lambda's. */
static char *qualified_name(const struct debug_info *info, Dwarf_Die *die)
{
	char *name = copy_string(die, DW_AT_name), *inner;

	for (int depth = 0; name && depth < MAX_DEPTH && (die = parent_of(info, die)); depth++) {
		g_autofree char *outer = copy_string(die, DW_AT_name);

		if (!outer && !depth && is_class(dwarf_tag(die)) && g_str_has_prefix(name, "operator()")) {
			g_free(name);
			name = g_strdup("{lambda}");
		} else if (outer) {
			inner = name;
			name = g_strconcat(outer, "::", inner, NULL);
			g_free(inner);
		}
	}
	return name;
}

static Dwarf_Word number_of(Dwarf_Die *die, unsigned int name, Dwarf_Word missing)
{
	Dwarf_Attribute attribute;
	Dwarf_Word number;

	return dwarf_formudata(dwarf_attr(die, name, &attribute), &number) ? missing : number;
}

static void set_position(struct scope *scope, Dwarf_Die *unit, const char *path, uint32_t line)
{
	g_autofree char *directory = copy_string(unit, DW_AT_comp_dir);
	size_t length = directory ? strlen(directory) : 0;

	if (!path || !*path)
		return;
	if (length && !strncmp(path, directory, length) && path[length] == '/')
		path += length + strspn(path + length, "/");
	while (g_str_has_prefix(path, "./"))
		path += 2;
	scope->path = length && *path != '/' ? g_strconcat(directory, "/", path, NULL) : g_strdup(path);
	scope->directory_bytes = strlen(scope->path) - strlen(path);
	scope->line = line;
}

static void set_call_position(struct scope *caller, Dwarf_Die *unit, Dwarf_Die *call)
{
	Dwarf_Files *files;
	Dwarf_Die own;

	if (dwarf_diecu(call, &own, NULL, NULL) && !dwarf_getsrcfiles(&own, &files, NULL))
		set_position(caller, unit,
			     dwarf_filesrc(files, number_of(call, DW_AT_call_file, ~0UL), NULL, NULL),
			     number_of(call, DW_AT_call_line, 0));
}

void debug_info_scopes(struct debug_info *info, uint64_t address, GArray *scopes)
{
	Dwarf_Die *unit, *function, die, call;
	struct scope scope = {};
	Dwarf_Line *line;
	int number = 0;

	info->units = info->units ?: read_units(info->dwarf);
	unit = find_range(info->units, address);
	if (!unit)
		return;
	function = find_range(functions_of(info, unit), address);
	for (die = *(function ?: unit); function; die = call) {
		scope.name = qualified_name(info, &die);
		scope.symbol = copy_string(&die, DW_AT_linkage_name) ?:
			       copy_string(&die, DW_AT_MIPS_linkage_name);
		if (scopes->len == MAX_DEPTH ||
		    !find_inlined(&die, address, &call, 0, &(const void *){ NULL }))
			break;
		set_call_position(&scope, unit, &call);
		g_array_prepend_val(scopes, scope);
		scope = (struct scope){};
	}
	line = dwarf_getsrc_die(unit, address);
	if (line && !dwarf_lineno(line, &number))
		set_position(&scope, unit, dwarf_linesrc(line, NULL, NULL), number);
	g_array_prepend_val(scopes, scope);
}

void debug_info_first_line(struct debug_info *info, uint64_t address, struct scope *scope)
{
	Dwarf_Lines *lines;
	Dwarf_Die *unit;
	size_t count;

	info->units = info->units ?: read_units(info->dwarf);
	unit = find_range(info->units, address);
	if (!unit || dwarf_getsrclines(unit, &lines, &count))
		return;
	for (size_t i = 0; i < count; i++) {
		Dwarf_Line *line = dwarf_onesrcline(lines, i);
		bool is_end, is_statement;
		Dwarf_Addr start;
		int number;

		/* The function before this one may have a last line here, which is no statement. */
		if (dwarf_lineaddr(line, &start) || start != address ||
		    dwarf_lineendsequence(line, &is_end) || is_end ||
		    dwarf_linebeginstatement(line, &is_statement) || !is_statement ||
		    dwarf_lineno(line, &number))
			continue;
		set_position(scope, unit, dwarf_linesrc(line, NULL, NULL), number);
		return;
	}
}

static void search_variables(struct debug_info *info)
{
	Dwarf_CU *unit = NULL;
	Dwarf_Die die;

	info->searched = true;
	while (!dwarf_get_units(info->dwarf, unit, &unit, NULL, NULL, &die, NULL) &&
	       die.addr && dwarf_dieoffset(&die) < MAX_SEARCH_BYTES) {
		if (!g_hash_table_contains(info->functions, die.addr))
			read_children(info, &die, &die, NULL, 0, &(const void *){ NULL });
	}
}

bool debug_info_variable(struct debug_info *info, uint64_t address, Dwarf_Die *variable)
{
	const Dwarf_Die *found;

	if (!info->searched && !g_hash_table_contains(info->variables, GSIZE_TO_POINTER(address)))
		search_variables(info);
	found = g_hash_table_lookup(info->variables, GSIZE_TO_POINTER(address));
	if (found)
		*variable = *found;
	return found;
}
