// SPDX-License-Identifier: MIT
/* A region as a context manager. It has no state but the region, so all threads may share one. */
#include "extension.h"

/* These are there under "ktau run --python". */
#pragma weak ktau_python_scope_enter
#pragma weak ktau_python_scope_leave

struct scope {
	PyObject head;
	ktau_region_t region;
};

static ktau_region_t region_of(PyObject *self)
{
	return ((struct scope *)self)->region;
}

static int scope_init(PyObject *self, PyObject *arguments, PyObject *keywords)
{
	static const char *const names[] = { "name", NULL };
	PyObject *name;

	if (!PyArg_ParseTupleAndKeywords(arguments, keywords, "O&:region", (char **)names,
					 py_convert_text, &name))
		return -1;
	((struct scope *)self)->region = ktau_region(PyBytes_AsString(name));
	Py_DECREF(name);
	return 0;
}

/*
 * Without the hooks, nothing tells when a coroutine is suspended. A region that stayed open would
 * get the time of other tasks.
 */
static bool is_in_coroutine(void)
{
	PyFrameObject *frame = PyEval_GetFrame();
	PyObject *code = frame ? (PyObject *)PyFrame_GetCode(frame) : NULL;
	long flags = code ? py_number(code, "co_flags") : 0;

	Py_XDECREF(code);
	return flags & (PY_COROUTINE | PY_ASYNC_GENERATOR);
}

static PyObject *scope_enter(PyObject *self, PyObject *unused)
{
	unsigned int status = ktau_status();

	if (ktau_python_scope_enter)
		ktau_python_scope_enter(region_of(self));
	else if ((status & KTAU_STATUS_RECORDS) && !is_in_coroutine())
		ktau_enter(region_of(self));
	else if (!(status & KTAU_STATUS_OFF))
		ktau_lose("python_scopes", 1);
	Py_INCREF(self);
	return self;
}

static PyObject *scope_exit(PyObject *self, PyObject *const *arguments, Py_ssize_t count)
{
	if (ktau_python_scope_leave)
		ktau_python_scope_leave(region_of(self));
	else if ((ktau_status() & KTAU_STATUS_RECORDS) && !is_in_coroutine())
		ktau_leave(region_of(self));
	Py_INCREF(Py_None);
	return Py_None;
}

static PyMethodDef methods[] = {
	{ "__enter__", scope_enter, METH_NOARGS, NULL },
	{ "__exit__", (PyCFunction)(void (*)(void))scope_exit, PY_FASTCALL, NULL },
	{}
};

static PyType_Slot slots[] = {
	{ Py_tp_new, PyType_GenericNew }, { Py_tp_init, scope_init }, { Py_tp_dealloc, py_free_object },
	{ Py_tp_methods, methods }, {}
};

PyType_Spec py_scope_spec = {
	"ktau._ktau.Scope", sizeof(struct scope), 0, Py_TPFLAGS_DEFAULT | Py_TPFLAGS_BASETYPE, slots
};
