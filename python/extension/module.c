// SPDX-License-Identifier: MIT
/* The module's functions, and its start. */
#include <errno.h>

#include <linux/ktau.h>

#include "extension.h"

int py_convert_text(PyObject *text, void *result)
{
	PyObject **bytes = result;
	Py_ssize_t size;

	if (!text) {
		Py_CLEAR(*bytes);
		return 1;
	}
	if (!PyUnicode_Check(text)) {
		PyErr_Format(PyExc_TypeError, "a name or text must be a str, and %R is not", text);
		return 0;
	}
	*bytes = PyUnicode_AsEncodedString(text, "utf-8", "surrogateescape");
	if (!*bytes)
		return 0;
	size = PyBytes_Size(*bytes);
	if (size && size <= KTAU_REGION_NAME_MAX && strlen(PyBytes_AsString(*bytes)) == (size_t)size)
		return Py_CLEANUP_SUPPORTED;
	Py_CLEAR(*bytes);
	PyErr_Format(PyExc_ValueError, "a name or text must have from 1 to %d bytes, and no NUL",
		     KTAU_REGION_NAME_MAX);
	return 0;
}

static PyObject *none_or_error(int err)
{
	if (!err)
		return Py_BuildValue("");
	errno = -err;
	return PyErr_SetFromErrno(PyExc_OSError);
}

static PyObject *call_value(PyObject *module, PyObject *arguments)
{
	PyObject *name;
	double value;

	if (!PyArg_ParseTuple(arguments, "O&d:value", py_convert_text, &name, &value))
		return NULL;
	ktau_value(PyBytes_AsString(name), value);
	Py_DECREF(name);
	return none_or_error(0);
}

static PyObject *call_mark(PyObject *module, PyObject *arguments)
{
	PyObject *text, *file;
	int line;

	if (!PyArg_ParseTuple(arguments, "O&O&i:mark", py_convert_text, &text, PyUnicode_FSConverter,
			      &file, &line))
		return NULL;
	ktau_mark(PyBytes_AsString(text), PyBytes_AsString(file), line);
	Py_DECREF(text);
	Py_DECREF(file);
	return none_or_error(0);
}

static PyObject *call_metadata(PyObject *module, PyObject *arguments)
{
	PyObject *key, *text;
	int err;

	if (!PyArg_ParseTuple(arguments, "O&O&:metadata", py_convert_text, &key, py_convert_text, &text))
		return NULL;
	err = ktau_metadata(PyBytes_AsString(key), PyBytes_AsString(text));
	Py_DECREF(key);
	Py_DECREF(text);
	return none_or_error(err);
}

static PyObject *call_control(PyObject *module, PyObject *on)
{
	int truth = PyObject_IsTrue(on);

	return truth < 0 ? NULL : PyBool_FromLong(ktau_control(truth));
}

static PyObject *call_flush(PyObject *module, PyObject *unused)
{
	PyThreadState *thread = PyEval_SaveThread();
	int err = ktau_flush();

	PyEval_RestoreThread(thread);
	return none_or_error(err);
}

static PyMethodDef functions[] = {
	{ "value", call_value, METH_VARARGS, "value(name, number, /)\n--\n\nRecord one value." },
	{ "mark", call_mark, METH_VARARGS, "mark(text, file, line, /)\n--\n\nRecord an instant." },
	{ "metadata", call_metadata, METH_VARARGS,
	  "metadata(key, text, /)\n--\n\nGive the process a named text." },
	{ "control", call_control, METH_O,
	  "control(on, /)\n--\n\nSwitch recording off or on. Return whether it was on." },
	{ "flush", call_flush, METH_NOARGS,
	  "flush()\n--\n\nMake what was recorded so far outlast a crash." },
	{}
};

static int add_type(PyObject *module, PyType_Spec *spec)
{
	PyObject *type = PyType_FromSpec(spec);
	int err = type ? PyObject_SetAttrString(module, strrchr(spec->name, '.') + 1, type) : -1;

	Py_XDECREF(type);
	return err;
}

static int fill_module(PyObject *module)
{
	return add_type(module, &py_scope_spec) ?: add_type(module, &py_counters_spec) ?:
	       PyModule_AddStringConstant(module, "DEVICE", KTAU_DEVICE) ?:
	       PyModule_AddStringConstant(module, "RELEASE", KTAU_RELEASE);
}

static PyModuleDef_Slot slots[] = { { Py_mod_exec, fill_module }, {} };

static struct PyModuleDef definition = {
	PyModuleDef_HEAD_INIT, .m_name = "ktau._ktau", .m_methods = functions, .m_slots = slots,
};

PyMODINIT_FUNC PyInit__ktau(void)
{
	return PyModuleDef_Init(&definition);
}
