// SPDX-License-Identifier: MIT
/* From the symbols of C++ and Fortran to names. */
#include <setjmp.h>
#include <string.h>

#include "analysis.h"
#include "format/functions.h"

#ifdef HAVE_LIBIBERTY

#define HAVE_DECL_BASENAME 1
#include <libiberty/demangle.h>

/* A symbol's references to its own parts can make a name of any length. It then stays as it is. */
#define MAX_GROWTH	64

struct output {
	GString *text;
	size_t limit;
	jmp_buf too_long;
};

static void append(const char *piece, size_t length, void *context)
{
	struct output *output = context;

	if (g_string_append_len(output->text, piece, length)->len > output->limit)
		longjmp(output->too_long, 1);
}

/* One constructor or destructor may be several functions, which call each other. */
static const char *variant(const char *symbol)
{
	enum gnu_v3_dtor_kinds destructor = is_gnu_v3_mangled_dtor(symbol);

	if (destructor == gnu_v3_deleting_dtor)
		return " [deleting]";
	if (destructor == gnu_v3_base_object_dtor ||
	    is_gnu_v3_mangled_ctor(symbol) == gnu_v3_base_object_ctor)
		return " [base]";
	return "";
}

/* The demangler keeps all its state on the stack, so it can be left by a jump. */
static bool demangle_cxx(const char *symbol, GString *text)
{
	struct output output = { .text = text, .limit = MAX_GROWTH * strlen(symbol) };

	if (setjmp(output.too_long))
		return false;
	if (!cplus_demangle_v3_callback(symbol, DMGL_PARAMS | DMGL_ANSI, append, &output))
		return false;
	g_string_append(text, variant(symbol));
	return true;
}

#else

static bool demangle_cxx(const char *symbol, GString *text)
{
	return false;
}

#endif

static bool demangle_fortran(const char *symbol, GString *text)
{
	const char *module = symbol + strlen(FN_FORTRAN_PREFIX);
	const char *infix = strstr(module, FN_FORTRAN_INFIX);

	if (infix)
		g_string_printf(text, "%.*s::%s", (int)(infix - module), module,
				infix + strlen(FN_FORTRAN_INFIX));
	return infix;
}

char *demangle(const char *symbol)
{
	GString *text = g_string_new(NULL);

	if (!(g_str_has_prefix(symbol, "_Z") ? demangle_cxx(symbol, text) :
	      g_str_has_prefix(symbol, FN_FORTRAN_PREFIX) && demangle_fortran(symbol, text)))
		g_string_assign(text, symbol);
	return g_string_free(text, FALSE);
}
