/* SPDX-License-Identifier: MIT */
/*
 * One build serves every CPython from 3.9 on, so it keeps to the stable ABI. This file declares the
 * little that it needs beyond that. selftests/python/layouts.c compares it with Python's headers.
 */
#ifndef KTAU_PYTHON_CPYTHON_H
#define KTAU_PYTHON_CPYTHON_H

#include <Python.h>

#include <stdbool.h>
#include <stdint.h>

/* Bits of co_flags, and a calling convention that became stable only with 3.10. */
#define PY_OPTIMIZED		0x0001	/* a function, and not the body of a module or class */
#define PY_NESTED		0x0010
#define PY_GENERATOR		0x0020
#define PY_COROUTINE		0x0080
#define PY_ASYNC_GENERATOR	0x0200
#define PY_FASTCALL		0x0080

/* PyMemAllocatorEx, and PYMEM_DOMAIN_RAW. */
struct py_allocator {
	void *context;
	void *(*malloc)(void *context, size_t size);
	void *(*calloc)(void *context, size_t count, size_t size);
	void *(*realloc)(void *context, void *block, size_t size);
	void (*free)(void *context, void *block);
};

#define PY_RAW_DOMAIN		0

/* The starts of PyFunctionObject and _PyInterpreterFrame in 3.11, and only there. */
struct py311_function {
	PyObject head;
	void *others[14];
	uint32_t version;
};

struct py311_frame {
	struct py311_function *function;
	PyObject *globals;
	PyObject *builtins;
	PyObject *locals;
	PyObject *code;
	void *others[3];
	int stack_top;
	bool is_entry;
	char owner;
};

#define PY311_OWNED_BY_GENERATOR	1

#ifdef Py_LIMITED_API
#pragma GCC visibility push(default)

typedef struct _object *py_evaluator_t(struct _ts *thread, void *frame, int throwing);
typedef int py_audit_hook_t(const char *event, struct _object *arguments, void *data);

extern PyTypeObject PyFunction_Type;

int PySys_AddAuditHook(py_audit_hook_t *hook, void *data);
void PyMem_GetAllocator(int domain, struct py_allocator *allocator);
void PyMem_SetAllocator(int domain, struct py_allocator *allocator);

/* Only versions before 3.12 need to have these. */
#define PY_WEAK	__attribute__((weak))
PY_WEAK py_evaluator_t *_PyInterpreterState_GetEvalFrameFunc(struct _is *interpreter);
PY_WEAK void _PyInterpreterState_SetEvalFrameFunc(PyInterpreterState *interpreter,
						  py_evaluator_t *evaluator);
PY_WEAK Py_ssize_t _PyEval_RequestCodeExtraIndex(void (*release)(void *extra));
PY_WEAK int _PyCode_GetExtra(PyObject *code, Py_ssize_t index, void **extra);
PY_WEAK int _PyCode_SetExtra(PyObject *code, Py_ssize_t index, void *extra);

/* The last three, as they have been named since. */
PY_WEAK Py_ssize_t PyUnstable_Eval_RequestCodeExtraIndex(void (*release)(void *extra));
PY_WEAK int PyUnstable_Code_GetExtra(PyObject *code, Py_ssize_t index, void **extra);
PY_WEAK int PyUnstable_Code_SetExtra(PyObject *code, Py_ssize_t index, void *extra);

#pragma GCC visibility pop
#endif

/* An attribute that is an integer, or 0. This leaves no exception. */
static inline long py_number(PyObject *object, const char *attribute)
{
	PyObject *value = PyObject_GetAttrString(object, attribute);
	long number = value ? PyLong_AsLong(value) : 0;

	Py_XDECREF(value);
	PyErr_Clear();
	return number;
}

#endif /* KTAU_PYTHON_CPYTHON_H */
