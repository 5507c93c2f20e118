// SPDX-License-Identifier: MIT
/* struct ktau_counters as an object. The GIL keeps a close from overtaking a read. */
#include <errno.h>

#include "extension.h"

struct counters {
	PyObject head;
	struct ktau_counters *open;	/* or NULL */
	struct ktau_reading *readings;	/* room for all, so that a read allocates nothing before it */
};

/* OSError turns into the subclass for the number. */
static PyObject *raise_error(int err, const char *text)
{
	PyObject *error = PyObject_CallFunction(PyExc_OSError, "iN", -err, PyUnicode_DecodeFSDefault(text));

	if (error)
		PyErr_SetObject((PyObject *)Py_TYPE(error), error);
	Py_XDECREF(error);
	return NULL;
}

static PyObject *counters_new(PyTypeObject *type, PyObject *arguments, PyObject *keywords)
{
	struct counters *self;
	PyThreadState *thread;
	const char *events;
	int err;

	if (!PyArg_ParseTuple(arguments, "z:Counters", &events))
		return NULL;
	self = (struct counters *)PyType_GenericAlloc(type, 0);
	if (!self)
		return NULL;
	thread = PyEval_SaveThread();
	err = ktau_counters_open(events, &self->open);
	PyEval_RestoreThread(thread);
	if (!err)
		self->readings = PyMem_Malloc(ktau_counters_size(self->open) * sizeof(*self->readings));
	if (self->readings)
		return &self->head;
	if (err)
		raise_error(err, ktau_last_error());
	else
		PyErr_NoMemory();
	Py_DECREF(self);
	return NULL;
}

static PyObject *counters_close(PyObject *object, PyObject *unused)
{
	struct counters *self = (struct counters *)object;
	struct ktau_counters *open = self->open;
	PyThreadState *thread;

	self->open = NULL;
	thread = PyEval_SaveThread();
	ktau_counters_close(open);
	PyEval_RestoreThread(thread);
	return Py_BuildValue("");
}

static void counters_free(PyObject *object)
{
	struct counters *self = (struct counters *)object;

	ktau_counters_close(self->open);
	PyMem_Free(self->readings);
	py_free_object(object);
}

/* None past the end. */
static PyObject *counters_name(PyObject *object, PyObject *place)
{
	const struct counters *self = (struct counters *)object;
	size_t i = PyLong_AsSize_t(place);

	if (PyErr_Occurred())
		return NULL;
	return Py_BuildValue("z", self->open ? ktau_counters_name(self->open, i) : NULL);
}

static PyObject *counters_read(PyObject *object, PyObject *unused)
{
	struct counters *self = (struct counters *)object;
	size_t count = self->open ? ktau_counters_size(self->open) : 0;
	int err = self->open ? ktau_counters_read(self->open, self->readings, count) : -EBADF;

	if (err == -EPERM)
		return raise_error(err, "these counters are another thread's; open some in this one");
	if (err)
		return raise_error(err, "these counters have ended, as they do in a forked child; open new ones");
	return PyBytes_FromStringAndSize((char *)self->readings, count * sizeof(*self->readings));
}

static PyMethodDef methods[] = {
	{ "name", counters_name, METH_O, NULL },
	{ "read", counters_read, METH_NOARGS, NULL },
	{ "close", counters_close, METH_NOARGS, NULL },
	{}
};

static PyType_Slot slots[] = {
	{ Py_tp_new, counters_new }, { Py_tp_dealloc, counters_free }, { Py_tp_methods, methods }, {}
};

PyType_Spec py_counters_spec = {
	"ktau._ktau.Counters", sizeof(struct counters), 0, Py_TPFLAGS_DEFAULT, slots
};
