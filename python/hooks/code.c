// SPDX-License-Identifier: MIT
/* The facts of each code object, which Python keeps for KTAU in the object itself. */
#include <errno.h>

#include "format/python.h"
#include "hooks.h"

/* What must be as it was when the program goes on. */
struct pause {
	PyObject *type, *value, *traceback;
	int saved_errno;
};

struct py_extra py_extra;

/* Python's threads may have small stacks. */
static struct py_source source;

bool py_code_start(void)
{
	typeof(_PyEval_RequestCodeExtraIndex) *request =
		PyUnstable_Eval_RequestCodeExtraIndex ?: _PyEval_RequestCodeExtraIndex;

	py_extra.get = PyUnstable_Code_GetExtra ?: _PyCode_GetExtra;
	py_extra.set = PyUnstable_Code_SetExtra ?: _PyCode_SetExtra;
	py_extra.index = request && py_extra.get && py_extra.set ? request(NULL) : -1;
	return py_extra.index >= 0;
}

static void begin(struct pause *pause, PyObject *code, void *frame)
{
	pause->saved_errno = errno;
	ktau_own_begin();
	PyErr_Fetch(&pause->type, &pause->value, &pause->traceback);
	py_source_read(&source, code, py_engine->globals(frame));
}

/* Code whose facts cannot be kept is not followed, since the end of its call would go unnoticed. */
static uint64_t finish(const struct pause *pause, PyObject *code, uint64_t facts)
{
	if (py_extra.set(code, py_extra.index, (void *)(uintptr_t)facts)) {
		ktau_lose("dropped_calls", 1);
		facts = 0;
	}
	PyErr_Restore(pause->type, pause->value, pause->traceback);
	ktau_own_end();
	errno = pause->saved_errno;
	return facts;
}

static bool is_named(const char *name)
{
	return !strcmp(source.name, name);
}

static uint64_t find_facts(void)
{
	/* The module's wrappers have "with" blocks, and their names would tell nothing. */
	bool is_ktau = !strcmp(source.module, "ktau") || !strncmp(source.module, "ktau.", 5);
	uint64_t facts = is_ktau ? CODE_TRACKED : py_choose(&source);

	if ((source.flags & (PY_GENERATOR | PY_COROUTINE | PY_ASYNC_GENERATOR)) && !is_named("<genexpr>"))
		facts |= CODE_RESUMES;
	if (is_named("__enter__") || is_named("__aenter__") || is_named("enter_context"))
		facts |= CODE_OPENS;
	if (facts)
		facts |= CODE_TRACKED;
	if (!(source.flags & PY_OPTIMIZED) && !is_named("<module>"))
		facts |= CODE_CLASS_BODY;
	if (is_named("__getitem__"))
		facts |= CODE_SUBSCRIPT;
	return facts | CODE_KNOWN;
}

uint64_t py_code_learn(PyObject *code, void *frame)
{
	struct pause pause;

	begin(&pause, code, frame);
	if (source.is_main && is_named("<module>"))
		py_choice_adopt_main(&source, code);
	return finish(&pause, code, find_facts());
}

uint64_t py_code_name(PyObject *code, void *frame, uint64_t facts)
{
	static char name[2 * PY_NAME_MAX + 16];
	ktau_region_t region;
	struct pause pause;

	begin(&pause, code, frame);
	snprintf(name, sizeof(name), "%s.%s:%d", source.module, source.qualified, source.line);
	region = ktau_region(name);
	ktau_region_group(region, facts & CODE_LIBRARY ? PYTHON_LIBRARY_GROUP : PYTHON_GROUP);
	ktau_region_source(region, source.file, source.line);
	return finish(&pause, code, facts | CODE_NAMED | region);
}
