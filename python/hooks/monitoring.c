// SPDX-License-Identifier: MIT
/*
 * The engine from Python 3.12 on: sys.monitoring. Each tool has its own events there, and code that
 * is not tracked turns them off for itself.
 */
#include "hooks.h"

/* Python sets 0, 1, 2 and 5 aside for debuggers, coverage, profilers and optimizers. */
#define TOOL_ID	4

static PyObject *disable;

static inline PyObject *answer(bool disables)
{
	PyObject *result = disables ? disable : Py_None;

	Py_INCREF(result);
	return result;
}

/* The code is the first argument of every callback. These return whether it needs no events. */

static inline bool begin(PyObject *code)
{
	uint64_t facts = py_code_facts(code, NULL);

	if (facts & CODE_TRACKED)
		py_call_begin(code, NULL, facts);
	return facts && !(facts & CODE_TRACKED);
}

static inline bool end(PyObject *code)
{
	uint64_t facts = py_code_known(code);

	if (facts & CODE_TRACKED)
		py_call_end(code, NULL, facts);
	return facts && !(facts & CODE_TRACKED);
}

static PyObject *on_start(PyObject *self, PyObject *const *arguments, Py_ssize_t count)
{
	return answer(count && begin(arguments[0]));
}

static PyObject *on_return(PyObject *self, PyObject *const *arguments, Py_ssize_t count)
{
	return answer(count && end(arguments[0]));
}

/* The events of exceptions cannot be turned off. */

static PyObject *on_throw(PyObject *self, PyObject *const *arguments, Py_ssize_t count)
{
	if (count)
		begin(arguments[0]);
	return answer(false);
}

static PyObject *on_unwind(PyObject *self, PyObject *const *arguments, Py_ssize_t count)
{
	if (count)
		end(arguments[0]);
	return answer(false);
}

#define CALLBACK(event, function)	{ event, (PyCFunction)(void (*)(void))(function), PY_FASTCALL, NULL }

static PyMethodDef callbacks[] = {
	CALLBACK("PY_START", on_start), CALLBACK("PY_RESUME", on_start), CALLBACK("PY_THROW", on_throw),
	CALLBACK("PY_RETURN", on_return), CALLBACK("PY_YIELD", on_return),
	CALLBACK("PY_UNWIND", on_unwind),
	{}
};

static bool succeeded(PyObject *result)
{
	Py_XDECREF(result);
	return result;
}

/* Returns the set of the events, or 0. */
static long register_callbacks(PyObject *monitoring)
{
	PyObject *events = PyObject_GetAttrString(monitoring, "events");
	long all = 0;

	for (PyMethodDef *callback = callbacks; events && callback->ml_name; callback++) {
		long event = py_number(events, callback->ml_name);

		if (!succeeded(PyObject_CallMethod(monitoring, "register_callback", "ilN", TOOL_ID, event,
						   PyCFunction_NewEx(callback, NULL, NULL)))) {
			all = 0;
			break;
		}
		all |= event;
	}
	Py_XDECREF(events);
	return all;
}

static bool start(int minor)
{
	PyObject *monitoring = PySys_GetObject("monitoring");
	long events;

	disable = monitoring ? PyObject_GetAttrString(monitoring, "DISABLE") : NULL;
	if (!disable || !succeeded(PyObject_CallMethod(monitoring, "use_tool_id", "is", TOOL_ID, "ktau")))
		return false;
	events = register_callbacks(monitoring);
	return events && succeeded(PyObject_CallMethod(monitoring, "set_events", "il", TOOL_ID, events));
}

/* A callback runs within the frame that it is about. */

static PyObject *get_globals(void *unused)
{
	return PyEval_GetGlobals();
}

static const void *get_identity(void *unused)
{
	return PyEval_GetFrame();
}

const struct py_engine py_monitoring = { start, get_globals, get_identity, NULL };
