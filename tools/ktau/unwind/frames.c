// SPDX-License-Identifier: MIT
/* The frames at an address of a binary, from the best of its tables. */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "binary.h"
#include "debug_info.h"
#include "go_table.h"
#include "names.h"
#include "symbols.h"

/* What the tables other than DWARF say of an address. */
struct function {
	char *symbol;		/* or NULL */
	bool reserved;
	bool is_go;
	uint64_t start;
};

static bool has_rules(struct binary *binary, uint64_t address)
{
	Dwarf_Frame *rules;
	bool found;

	if (!guard_enter(&binary->id, PART_CFI))
		return false;
	found = binary_cfi(binary) && !dwarf_cfi_addrframe(binary_cfi(binary), address, &rules);
	if (found)
		free(rules);
	guard_leave();
	return found;
}

static void read_symbol(struct binary *binary, uint64_t address, struct function *function)
{
	const struct symbol *symbol;

	function->start = address;
	if (!guard_enter(&binary->id, PART_SYMBOLS))
		return;
	symbol = symbols_function(binary_symbols(binary), address);
	if (symbol) {
		function->symbol = plain_symbol(symbol->name);
		function->reserved = symbol->reserved;
	} else {
		function->start = symbols_function_start(binary_symbols(binary), address);
	}
	guard_leave();
	if (!symbol && !has_rules(binary, address))
		function->start = address;
}

/* A library's DWARF is left unread. It takes long to decompress, and its lines help nobody. */
static void read_dwarf(struct binary *binary, uint64_t address, GArray *scopes)
{
	if (binary->library || !guard_enter(&binary->id, PART_DWARF))
		return;
	if (binary_debug_info(binary))
		debug_info_scopes(binary_debug_info(binary), address, scopes);
	guard_leave();
}

static bool read_go_table(struct binary *binary, uint64_t address, GArray *scopes)
{
	struct go_place place;
	struct scope scope;
	bool found;

	if (!guard_enter(&binary->id, PART_GO_TABLE))
		return false;
	found = go_table_find(binary_go_table(binary), address, &place);
	if (found && !scopes->len) {
		scope = (struct scope){ .name = g_strdup(place.function), .line = place.line };
		scope.path = g_strdup(place.file);
		g_array_append_val(scopes, scope);
	}
	guard_leave();
	return found;
}

static char *demangled(struct binary *binary, const char *symbol)
{
	char *name = NULL;

	if (symbol && guard_enter(&binary->id, PART_MANGLED_NAMES)) {
		name = demangled_symbol(symbol);
		guard_leave();
	}
	return name;
}

/* A mangled symbol has the namespaces and classes, which a name in DWARF lacks. */
static char *name_of(struct binary *binary, const struct scope *scope, const char *symbol)
{
	char *name = demangled(binary, symbol);

	return name ?: g_strdup(scope->name ?: symbol);
}

static struct frame make_frame(struct binary *binary, const struct scope *scope,
			       const struct function *function, bool inlined)
{
	const char *symbol = scope->symbol ?: inlined ? NULL : function->symbol;
	g_autofree char *name = name_of(binary, scope, symbol);
	struct frame frame = { .module = binary->module, .library = binary->library };

	if (!name)
		name = g_strdup_printf("%s+%#" PRIx64, binary->module, function->start);
	frame.function = g_string_chunk_insert_const(binary->texts, name);
	/* Line 0 marks code that the compiler has merged from several lines. */
	if (scope->path && scope->line) {
		frame.file = g_string_chunk_insert_const(binary->texts,
							 scope->path + scope->directory_bytes);
		frame.line = scope->line;
	}
	if (function->is_go)
		frame.library |= is_go_library_function(name);
	else
		frame.library |= is_library_function(name, symbol) ||
				 (scope->path ? is_library_file(scope->path) : function->reserved);
	return frame;
}

static GArray *find_frames(struct binary *binary, uint64_t address)
{
	GArray *frames = g_array_new(FALSE, FALSE, sizeof(struct frame));
	g_autoptr(GArray) scopes = scopes_new();
	struct function function = {};

	read_symbol(binary, address, &function);
	read_dwarf(binary, address, scopes);
	function.is_go = read_go_table(binary, address, scopes);
	if (!scopes->len)
		g_array_append_vals(scopes, &(struct scope){}, 1);
	for (unsigned int i = 0; i < scopes->len; i++) {
		struct frame frame = make_frame(binary, &g_array_index(scopes, struct scope, i),
						&function, i + 1 < scopes->len);

		g_array_append_val(frames, frame);
	}
	g_free(function.symbol);
	return frames;
}

const GArray *binary_frames(struct binary *binary, uint64_t address)
{
	GArray *frames = g_hash_table_lookup(binary->frames, GSIZE_TO_POINTER(address));

	if (!frames) {
		frames = find_frames(binary, address);
		g_hash_table_insert(binary->frames, GSIZE_TO_POINTER(address), frames);
	}
	return frames;
}

struct frame binary_opening_frame(struct binary *binary, uint64_t address)
{
	const GArray *frames = binary_frames(binary, address);
	struct frame frame = g_array_index(frames, struct frame, frames->len - 1);
	struct scope scope = {};

	if (!frame.file || !guard_enter(&binary->id, PART_DWARF))
		return frame;
	if (binary_debug_info(binary))
		debug_info_first_line(binary_debug_info(binary), address, &scope);
	guard_leave();
	if (scope.path && scope.line) {
		frame.file = g_string_chunk_insert_const(binary->texts,
							 scope.path + scope.directory_bytes);
		frame.line = scope.line;
	}
	g_free(scope.path);
	return frame;
}
