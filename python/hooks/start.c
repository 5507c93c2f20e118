// SPDX-License-Identifier: MIT
/* Follows the interpreter's life by its audit events, and starts an engine as soon as one can run. */
#include "entry.h"
#include "hooks.h"

#define FIRST_WITH_MONITORING	12

const struct py_engine *py_engine;

static int python_minor;
static void (*report_failure)(void);
static enum { WAITING, FAILED, RUNNING } state;
static int64_t last_interpreter;

static void wait_for_python(void);

static void start(void)
{
	/* Starting raises audit events of its own. */
	state = FAILED;
	ktau_own_begin();
	py_choice_start();
	if (py_code_start() && py_engine->start(python_minor)) {
		state = RUNNING;
		ktau_metadata("Python", Py_GetVersion());
	} else {
		PyErr_Clear();
		report_failure();
	}
	/* A program that embeds Python may start it again. */
	Py_AtExit(wait_for_python);
	ktau_own_end();
}

/* The package's __init__.py runs before the code that shows it to be the program. */
static void adopt_module(PyObject *arguments)
{
	char module[PY_NAME_MAX];

	py_copy_text(module, sizeof(module), PyTuple_GetItem(arguments, 0));
	py_choice_adopt(module);
}

/* Python numbers its interpreters from 0, and each starts with imports. It may have its own GIL. */
static void count_interpreters(void)
{
	int64_t id = PyInterpreterState_GetID(PyInterpreterState_Get());
	int64_t known = uatomic_read(&last_interpreter);

	while (id > known && uatomic_cmpxchg(&last_interpreter, known, id) != known)
		known = uatomic_read(&last_interpreter);
	if (id > known)
		ktau_lose("python_interpreters", id - known);
}

static void on_event(const char *event, PyObject *arguments)
{
	if (state == WAITING && Py_IsInitialized())
		start();
	if (state != RUNNING || (*event != 'c' && *event != 'i'))
		return;
	if (!strcmp(event, "cpython.run_module"))
		adopt_module(arguments);
	else if (!strcmp(event, "import"))
		count_interpreters();
	else if (!strcmp(event, PY_LAST_EVENT) && py_engine->is_displaced && py_engine->is_displaced())
		ktau_lose("python_displaced", 1);
}

static void wait_for_python(void)
{
	state = WAITING;
	last_interpreter = 0;
	if (!py_audit_add(on_event))
		report_failure();
}

void ktau_python_attach(int minor, void (*on_failure)(void))
{
	python_minor = minor;
	report_failure = on_failure;
	py_engine = minor < FIRST_WITH_MONITORING ? &py_evaluator : &py_monitoring;
	py_calls_start();
	wait_for_python();
}
