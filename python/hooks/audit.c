// SPDX-License-Identifier: MIT
/*
 * An audit hook is the one callback that Python accepts before it starts, and no option turns it off.
 *
 * Python allocates the hook's entry now, and frees it with the allocator that it has at its end.
 * Under -X dev that is another one, which would abort. So the entry goes around both.
 */
#include "hooks.h"

static py_audit_handler_t *handler;
static struct py_allocator usual;
static void *entry;

static void *allocate_entry(void *context, size_t size)
{
	entry = malloc(size);
	return entry;
}

static void free_entry(void *context, void *block)
{
	if (block != entry)
		return usual.free(context, block);
	PyMem_SetAllocator(PY_RAW_DOMAIN, &usual);
	free(block);
}

static void expect_free(void)
{
	struct py_allocator ours;

	PyMem_GetAllocator(PY_RAW_DOMAIN, &usual);
	ours = usual;
	ours.free = free_entry;
	PyMem_SetAllocator(PY_RAW_DOMAIN, &ours);
}

static int on_event(const char *event, PyObject *arguments, void *unused)
{
	handler(event, arguments);
	if (*event == 'c' && !strcmp(event, PY_LAST_EVENT))
		expect_free();
	return 0;
}

bool py_audit_add(py_audit_handler_t *hook)
{
	struct py_allocator ours;
	int err;

	handler = hook;
	PyMem_GetAllocator(PY_RAW_DOMAIN, &usual);
	ours = usual;
	ours.malloc = allocate_entry;
	PyMem_SetAllocator(PY_RAW_DOMAIN, &ours);
	err = PySys_AddAuditHook(on_event, NULL);
	PyMem_SetAllocator(PY_RAW_DOMAIN, &usual);
	return !err;
}
