// SPDX-License-Identifier: MIT
/* Reads the names and the place of a code object. None of this runs Python code. */
#include "hooks.h"

void py_copy_text(char *to, size_t size, PyObject *text)
{
	PyObject *bytes = text ? PyUnicode_AsEncodedString(text, "utf-8", "surrogateescape") : NULL;

	snprintf(to, size, "%s", bytes ? PyBytes_AsString(bytes) : "");
	Py_XDECREF(bytes);
	PyErr_Clear();
}

void py_copy_attribute(char *to, size_t size, PyObject *object, const char *attribute)
{
	PyObject *text = object ? PyObject_GetAttrString(object, attribute) : NULL;

	py_copy_text(to, size, text);
	Py_XDECREF(text);
}

static PyObject *get_global(PyObject *globals, const char *name)
{
	return globals ? PyDict_GetItemString(globals, name) : NULL;
}

/* The program goes by one name in its own process and in those that multiprocessing spawns. */
static void name_main(struct py_source *source, PyObject *globals)
{
	char *module = source->module, *suffix;

	py_copy_attribute(module, PY_NAME_MAX, get_global(globals, "__spec__"), "name");
	if (*module && strcmp(module, "__main__"))
		return;
	source->is_script = *source->file != '<';
	snprintf(module, PY_NAME_MAX, "%.*s", PY_NAME_MAX - 1,
		 source->is_script ? basename(source->file) : "__main__");
	suffix = strrchr(module, '.');
	if (suffix && !strcmp(suffix, ".py"))
		*suffix = '\0';
}

void py_source_read(struct py_source *source, PyObject *code, PyObject *globals)
{
	py_copy_attribute(source->file, sizeof(source->file), code, "co_filename");
	py_copy_attribute(source->name, sizeof(source->name), code, "co_name");
	py_copy_attribute(source->qualified, sizeof(source->qualified), code, "co_qualname");
	/* Code objects know their class only from 3.11 on. */
	if (!*source->qualified)
		strcpy(source->qualified, source->name);
	source->line = py_number(code, "co_firstlineno");
	source->flags = py_number(code, "co_flags");

	py_copy_text(source->module, sizeof(source->module), get_global(globals, "__name__"));
	source->has_file = get_global(globals, "__file__");
	source->is_main = !strcmp(source->module, "__main__") || !strcmp(source->module, "__mp_main__");
	source->is_script = false;
	if (source->is_main || !*source->module)
		name_main(source, globals);
}
