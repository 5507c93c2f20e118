// SPDX-License-Identifier: GPL-2.0
/* This compiles only if what the hooks declare for themselves agrees with one Python's headers. */
#undef Py_LIMITED_API
#define Py_BUILD_CORE
#include "../../python/hooks/cpython.h"

#include <stddef.h>

#define SAME_PLACE(ours, field, theirs, their_field) \
	_Static_assert(offsetof(struct ours, field) == offsetof(theirs, their_field), #field)

_Static_assert(PY_OPTIMIZED == CO_OPTIMIZED && PY_NESTED == CO_NESTED &&
	       PY_GENERATOR == CO_GENERATOR && PY_COROUTINE == CO_COROUTINE &&
	       PY_ASYNC_GENERATOR == CO_ASYNC_GENERATOR, "flags of code");
_Static_assert(PY_FASTCALL == METH_FASTCALL && PY_RAW_DOMAIN == PYMEM_DOMAIN_RAW, "constants");
_Static_assert(sizeof(struct py_allocator) == sizeof(PyMemAllocatorEx), "allocator");
SAME_PLACE(py_allocator, context, PyMemAllocatorEx, ctx);
SAME_PLACE(py_allocator, malloc, PyMemAllocatorEx, malloc);
SAME_PLACE(py_allocator, free, PyMemAllocatorEx, free);

#if PY_MINOR_VERSION == 11
#include <internal/pycore_frame.h>

SAME_PLACE(py311_function, version, PyFunctionObject, func_version);
SAME_PLACE(py311_frame, function, _PyInterpreterFrame, f_func);
SAME_PLACE(py311_frame, globals, _PyInterpreterFrame, f_globals);
SAME_PLACE(py311_frame, locals, _PyInterpreterFrame, f_locals);
SAME_PLACE(py311_frame, code, _PyInterpreterFrame, f_code);
SAME_PLACE(py311_frame, owner, _PyInterpreterFrame, owner);
_Static_assert(PY311_OWNED_BY_GENERATOR == FRAME_OWNED_BY_GENERATOR, "owner");
#endif
