/* SPDX-License-Identifier: MIT */
/*
 * Regions for Python's functions.
 *
 * An engine tells when a piece of code starts or resumes, and when it returns, yields or raises.
 * code.c decides once for each code object what it is, and calls.c enters and leaves the regions.
 * Everything runs with the GIL held, which guards all variables that are not a thread's own.
 */
#ifndef KTAU_PYTHON_HOOKS_H
#define KTAU_PYTHON_HOOKS_H

#include "cpython.h"
#include "wrap/wrap.h"

/* A @frame is whatever the engine passes to py_call_begin() and py_call_end(). */
struct py_engine {
	bool (*start)(int minor);
	/* The frame's globals, borrowed; or NULL. */
	PyObject *(*globals)(void *frame);
	/* An address that stays the same for as long as a generator lives. */
	const void *(*identity)(void *frame);
	/* Whether another tool has taken its place. NULL if none can. */
	bool (*is_displaced)(void);
};

extern const struct py_engine py_monitoring WRAP_HIDDEN, py_evaluator WRAP_HIDDEN;
extern const struct py_engine *py_engine WRAP_HIDDEN;

/* audit.c */

#define PY_LAST_EVENT	"cpython._PySys_ClearAuditHooks"

typedef void py_audit_handler_t(const char *event, PyObject *arguments);

/* Have @hook see every audit event of the interpreter that starts next. */
bool py_audit_add(py_audit_handler_t *hook);

/* code.c. The "facts" of a code object are these bits, and below them its region or 0. */

#define CODE_KNOWN	(1ULL << 32)
#define CODE_NAMED	(1ULL << 33)	/* its region has been asked for */
#define CODE_MEASURED	(1ULL << 34)	/* each call has a region */
#define CODE_GATEWAY	(1ULL << 35)	/* to a library: only a call by measured code has one */
#define CODE_LIBRARY	(1ULL << 36)
#define CODE_TRACKED	(1ULL << 37)	/* calls.c must hear of it; the others need no events */
#define CODE_RESUMES	(1ULL << 38)	/* a generator or a coroutine */
#define CODE_OPENS	(1ULL << 39)	/* it enters a context manager for its caller */
#define CODE_CLASS_BODY	(1ULL << 40)
#define CODE_SUBSCRIPT	(1ULL << 41)	/* it is named __getitem__ */

struct py_extra {
	Py_ssize_t index;
	int (*get)(PyObject *code, Py_ssize_t index, void **extra);
	int (*set)(PyObject *code, Py_ssize_t index, void *extra);
};

extern struct py_extra py_extra WRAP_HIDDEN;

bool py_code_start(void);

/* These two keep any exception that is being raised. They return the new facts. */
uint64_t py_code_learn(PyObject *code, void *frame);
uint64_t py_code_name(PyObject *code, void *frame, uint64_t facts);

/* The facts of @code, or 0 if it has not been seen to start. */
static inline uint64_t py_code_known(PyObject *code)
{
	void *facts = NULL;

	py_extra.get(code, py_extra.index, &facts);
	return (uintptr_t)facts;
}

static inline uint64_t py_code_facts(PyObject *code, void *frame)
{
	return py_code_known(code) ?: py_code_learn(code, frame);
}

/* source.c: what a code object says of itself. */

#define PY_NAME_MAX	512

/* Texts are cut to fit, and are empty if Python has none. */
struct py_source {
	char module[PY_NAME_MAX];	/* of a script, the name of its file */
	char name[PY_NAME_MAX];
	char qualified[PY_NAME_MAX];
	char file[PATH_MAX];
	int line;
	unsigned int flags;		/* PY_* */
	bool is_main;			/* its module is run as the program */
	bool is_script;			/* and was named by its path */
	bool has_file;			/* its module came from a file */
};

/* @globals may be NULL. */
void py_source_read(struct py_source *source, PyObject *code, PyObject *globals);
/* Copy @text, which may be NULL or no string. Like the above, this leaves no exception. */
void py_copy_text(char *to, size_t size, PyObject *text);
/* The same for an attribute of @object, which may be NULL. */
void py_copy_attribute(char *to, size_t size, PyObject *object, const char *attribute);

/* choice.c: which code is measured. */

void py_choice_start(void);
/* Take the package of @module as the program's own, wherever it is installed. */
void py_choice_adopt(const char *module);
/* Adopt what the program's first @code shows to be the program. */
void py_choice_adopt_main(const struct py_source *source, PyObject *code);
/* CODE_MEASURED, CODE_GATEWAY, CODE_LIBRARY, and CODE_NAMED if it must have no region. */
uint64_t py_choose(const struct py_source *source);

/* calls.c. Only code with CODE_TRACKED is passed. */

void py_calls_start(void);
void py_call_begin(PyObject *code, void *frame, uint64_t facts);
void py_call_end(PyObject *code, void *frame, uint64_t facts);

#endif /* KTAU_PYTHON_HOOKS_H */
