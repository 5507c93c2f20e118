// SPDX-License-Identifier: MIT
/*
 * The engine before Python 3.12: a wrapper of the function that evaluates frames (PEP 523). Unlike
 * sys.setprofile(), it serves all threads, and leaves that hook to the program's own profiler.
 */
#include <sys/resource.h>

#include "hooks.h"
#include "libc/stack.h"

#define MAX_MAIN_STACK	(1UL << 30)

static PyInterpreterState *interpreter;
static py_evaluator_t *next_evaluator;
static bool is_311;
static bool is_aside;		/* the wrapper is taken out for a deep recursion */

/* The lower half of the thread's stack. It starts as everything, so that the first call finds it. */
static WRAP_TLS struct {
	uintptr_t low;
	uintptr_t bytes;
} deep = { 0, UINTPTR_MAX };

/* Up to 3.10 a frame is an object, and every call takes room on the C stack anyway. */
static PyObject *evaluate_object(PyThreadState *thread, void *frame, int throwing)
{
	PyObject *code = (PyObject *)PyFrame_GetCode(frame), *result;
	uint64_t facts = py_code_facts(code, frame);

	/* The frame still holds it. */
	Py_DECREF(code);
	if (!(facts & CODE_TRACKED))
		return next_evaluator(thread, frame, throwing);
	py_call_begin(code, frame, facts);
	result = next_evaluator(thread, frame, throwing);
	py_call_end(code, frame, facts);
	return result;
}

/*
 * In hot code, 3.11 runs a __getitem__ without its evaluator. It does not if the function's version
 * exceeds 16 bits. Python counts versions up from 1, so these are as unique as they must be.
 */
static void keep_evaluated(struct py311_function *function)
{
	static uint32_t version = UINT32_MAX;

	if (function->version <= UINT16_MAX)
		function->version = version--;
}

static void keep_subscript_evaluated(PyObject *class_dict)
{
	PyObject *method = PyDict_GetItemString(class_dict, "__getitem__");

	if (method && Py_TYPE(method) == &PyFunction_Type)
		keep_evaluated((struct py311_function *)method);
}

static void find_deep_half(void)
{
	struct rlimit limit = { MAX_MAIN_STACK, 0 };
	uintptr_t low, high;

	ktau_own_begin();
	if (!libc_thread_stack(&low, &high)) {
		getrlimit(RLIMIT_STACK, &limit);
		high = (uintptr_t)__libc_stack_end;
		low = high - caa_min(limit.rlim_cur, MAX_MAIN_STACK);
	}
	ktau_own_end();
	deep.low = low;
	deep.bytes = (high - low) / 2;
}

static inline bool is_deep(void)
{
	return (uintptr_t)__builtin_frame_address(0) - deep.low < deep.bytes;
}

static py_evaluator_t evaluate_311;

static bool is_installed(py_evaluator_t *evaluator)
{
	return _PyInterpreterState_GetEvalFrameFunc(interpreter) == evaluator;
}

/*
 * 3.11 recurses without using the C stack, but only while it has its own evaluator. So it gets that
 * back for a recursion that would otherwise overflow the stack.
 */
static __attribute__((noinline)) PyObject *evaluate_deep(PyThreadState *thread, void *frame,
							 int throwing)
{
	PyObject *result;

	if (deep.bytes == UINTPTR_MAX) {
		find_deep_half();
		return evaluate_311(thread, frame, throwing);
	}
	ktau_lose("python_recursions", 1);
	if (!is_installed(evaluate_311))
		return next_evaluator(thread, frame, throwing);
	_PyInterpreterState_SetEvalFrameFunc(interpreter, next_evaluator);
	is_aside = true;
	result = next_evaluator(thread, frame, throwing);
	is_aside = false;
	if (is_installed(next_evaluator))
		_PyInterpreterState_SetEvalFrameFunc(interpreter, evaluate_311);
	return result;
}

static PyObject *evaluate_311(PyThreadState *thread, void *opaque, int throwing)
{
	struct py311_frame *frame = opaque;
	PyObject *code = frame->code, *result;
	uint64_t facts;

	if (caa_unlikely(is_deep()))
		return evaluate_deep(thread, frame, throwing);
	facts = py_code_facts(code, frame);
	if (caa_unlikely(facts & CODE_SUBSCRIPT))
		keep_evaluated(frame->function);
	if (caa_unlikely(facts & CODE_CLASS_BODY) && frame->locals) {
		result = next_evaluator(thread, frame, throwing);
		keep_subscript_evaluated(frame->locals);
		return result;
	}
	/* The call that only makes a generator runs none of its body. */
	if (!(facts & CODE_TRACKED) || ((facts & CODE_RESUMES) && frame->owner != PY311_OWNED_BY_GENERATOR))
		return next_evaluator(thread, frame, throwing);
	py_call_begin(code, frame, facts);
	result = next_evaluator(thread, frame, throwing);
	py_call_end(code, frame, facts);
	return result;
}

static bool start(int minor)
{
	if (!_PyInterpreterState_GetEvalFrameFunc || !_PyInterpreterState_SetEvalFrameFunc)
		return false;
	is_311 = minor == 11;
	interpreter = PyInterpreterState_Get();
	next_evaluator = _PyInterpreterState_GetEvalFrameFunc(interpreter);
	_PyInterpreterState_SetEvalFrameFunc(interpreter, is_311 ? evaluate_311 : evaluate_object);
	return true;
}

static PyObject *get_globals(void *frame)
{
	PyObject *globals;

	if (is_311)
		return ((struct py311_frame *)frame)->globals;
	globals = PyObject_GetAttrString(frame, "f_globals");
	Py_XDECREF(globals);
	return globals;
}

static const void *get_identity(void *frame)
{
	return frame;
}

static bool is_displaced(void)
{
	return !is_aside && !is_installed(is_311 ? evaluate_311 : evaluate_object);
}

const struct py_engine py_evaluator = { start, get_globals, get_identity, is_displaced };
