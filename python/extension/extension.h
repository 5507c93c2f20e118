/* SPDX-License-Identifier: MIT */
/* ktau._ktau: libktau for Python. python/ktau/_ktau.pyi has its signatures. */
#ifndef KTAU_PYTHON_EXTENSION_H
#define KTAU_PYTHON_EXTENSION_H

#include "../hooks/cpython.h"
#include "../hooks/entry.h"

extern PyType_Spec py_scope_spec, py_counters_spec;

/* For "O&": a name or a text that libktau accepts, as UTF-8 bytes that the caller must release. */
int py_convert_text(PyObject *text, void *bytes);

/* Free an object of a type that was made from a spec. */
static inline void py_free_object(PyObject *self)
{
	PyTypeObject *type = Py_TYPE(self);

	((freefunc)PyType_GetSlot(type, Py_tp_free))(self);
	Py_DECREF(type);
}

#endif /* KTAU_PYTHON_EXTENSION_H */
