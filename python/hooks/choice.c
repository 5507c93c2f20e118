// SPDX-License-Identifier: MIT
/*
 * Which code is measured. By default that is the program's own, and the public functions of
 * libraries where the program's own code calls them.
 */
#include <libgen.h>
#include <search.h>

#include "hooks.h"
#include "wrap/functions/patterns.h"

static const char *include, *exclude;
static char standard_library[PATH_MAX];		/* with a slash at its end; or empty */
static void *own_packages;			/* a tree of names */

static bool starts_with(const char *text, const char *prefix)
{
	return !strncmp(text, prefix, strlen(prefix));
}

/* Python always imports the package "encodings" from there, whatever its options. */
static void find_standard_library(void)
{
	PyObject *encodings = PyDict_GetItemString(PyImport_GetModuleDict(), "encodings");
	char file[PATH_MAX];

	py_copy_attribute(file, sizeof(file), encodings, "__file__");
	if (*file)
		snprintf(standard_library, sizeof(standard_library), "%s/", dirname(dirname(file)));
}

void py_choice_start(void)
{
	/* Angle brackets are a part of names such as <lambda>. */
	include = include ?: ktau_patterns_read("KTAU_INCLUDE", "([", ")]");
	exclude = exclude ?: ktau_patterns_read("KTAU_EXCLUDE", "([", ")]");
	find_standard_library();
}

static int compare_packages(const void *a, const void *b)
{
	size_t a_length = strcspn(a, "."), b_length = strcspn(b, ".");

	return a_length == b_length ? memcmp(a, b, a_length) : a_length < b_length ? -1 : 1;
}

static bool is_adopted(const char *module)
{
	return tfind(module, &own_packages, compare_packages);
}

void py_choice_adopt(const char *module)
{
	char *copy = is_adopted(module) ? NULL : strdup(module);

	if (copy && !tsearch(copy, &own_packages, compare_packages))
		free(copy);
}

static bool is_command(const char *file)
{
	const char *slash = strrchr(file, '/');

	return slash && slash - file >= 3 && starts_with(slash - 3, "bin/");
}

/* The names that a command's script uses are mostly those of the modules that it imports. */
static void adopt_imports(PyObject *code)
{
	PyObject *names = PyObject_GetAttrString(code, "co_names");
	char name[PY_NAME_MAX];

	for (Py_ssize_t i = 0; names && i < PyTuple_Size(names); i++) {
		py_copy_text(name, sizeof(name), PyTuple_GetItem(names, i));
		py_choice_adopt(name);
	}
	Py_XDECREF(names);
	PyErr_Clear();
}

static bool defines_functions(PyObject *code)
{
	PyObject *constants = PyObject_GetAttrString(code, "co_consts");
	bool found = false;

	for (Py_ssize_t i = 0; constants && i < PyTuple_Size(constants); i++)
		found |= Py_TYPE(PyTuple_GetItem(constants, i)) == Py_TYPE(code);
	Py_XDECREF(constants);
	PyErr_Clear();
	return found;
}

/* The script that pip makes for a package's command only imports a function and calls it. */
void py_choice_adopt_main(const struct py_source *source, PyObject *code)
{
	py_choice_adopt(source->module);
	if (source->is_script && is_command(source->file) && !defines_functions(code))
		adopt_imports(code);
}

static bool is_library(const struct py_source *source)
{
	const char *file = source->file;

	if (source->is_main)
		return false;
	if (strstr(file, "/site-packages/") || strstr(file, "/dist-packages/"))
		return !is_adopted(source->module);
	return starts_with(file, "<frozen ") || (*standard_library && starts_with(file, standard_library));
}

/* Whether it is a function or a module's body that somebody wrote, unlike a dataclass's __init__. */
static bool is_written(const struct py_source *source)
{
	const char *name = source->name;

	if (*source->file == '<' && !starts_with(source->file, "<frozen ") &&
	    (!source->is_main || source->has_file) && strcmp(source->file, "<stdin>"))
		return false;
	if (*name == '<')
		return !strcmp(name, "<module>") || !strcmp(name, "<lambda>");
	return source->flags & PY_OPTIMIZED;
}

/* The others, such as a decorator's wrapper or the import system, lead on to a more telling name. */
static bool is_public(const struct py_source *source)
{
	const char *name = source->name;

	return !(source->flags & PY_NESTED) && (name[0] != '_' || name[1] == '_') &&
	       strcmp(name, "<lambda>") && *source->module != '_' &&
	       !starts_with(source->file, "<frozen importlib._") && strcmp(source->module, "zipimport");
}

static bool list_matches(const char *list, const struct py_source *source)
{
	char full[2 * PY_NAME_MAX], with_line[sizeof(full) + 16];
	const char *const spellings[] = { source->name, source->qualified, full, with_line };

	snprintf(full, sizeof(full), "%s.%s", source->module, source->qualified);
	snprintf(with_line, sizeof(with_line), "%s:%d", full, source->line);
	for (; *list; list += strlen(list) + 1)
		for (size_t i = 0; i < sizeof(spellings) / sizeof(*spellings); i++)
			if (ktau_pattern_matches(list, spellings[i], false))
				return true;
	return false;
}

uint64_t py_choose(const struct py_source *source)
{
	uint64_t library = is_library(source) ? CODE_LIBRARY : 0;
	bool excluded;

	if (!is_written(source) || (include && !list_matches(include, source)))
		return 0;
	excluded = exclude && list_matches(exclude, source);
	if (include || !library)
		return excluded ? 0 : CODE_MEASURED | library;
	/* One that is excluded still hides what it calls within the library. */
	return is_public(source) ? CODE_GATEWAY | library | (excluded ? CODE_NAMED : 0) : 0;
}
