// SPDX-License-Identifier: MIT
/*
 * libktau-python, which "ktau run --python" preloads into every program. It loads the hooks where
 * there is a Python that they fit. So it needs no option, variable or site module of Python's.
 */
#include <dlfcn.h>
#include <errno.h>
#include <limits.h>
#include <link.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <unistd.h>

#include "format/python.h"
#include "format/unwrapped.h"
#include "hooks/entry.h"

#define OLDEST_MINOR	9

typedef const char *get_version_t(void);

static bool has_python;

static void note(enum rec_program_reason reason)
{
	struct rec_program program = { .reason = reason };

	snprintf(program.name, sizeof(program.name), "%s", basename((char *)getauxval(AT_EXECFN) ?: ""));
	ktau_blob(REC_BLOB_PROGRAM, &program, sizeof(program), 0);
}

static void note_misfit(void)
{
	note(REC_PROGRAM_OTHER_PYTHON);
}

/* The objects of free-threaded builds, and of those that trace references, have another head. */
static bool has_stable_abi(void)
{
	return !dlsym(RTLD_DEFAULT, "_Py_MergeZeroLocalRefcount") &&
	       !dlsym(RTLD_DEFAULT, "PyModule_Create2TraceRefs");
}

/* This names also those waits for the GIL that are too short to have a stack. */
static void note_runtime(void)
{
	void *runtime = dlsym(RTLD_DEFAULT, "_PyRuntime");
	const Elf64_Sym *symbol = NULL;
	Dl_info unused;

	if (runtime && dladdr1(runtime, &unused, (void **)&symbol, RTLD_DL_SYMENT) && symbol)
		ktau_blob(REC_BLOB_PYTHON, &(struct rec_python){ (uintptr_t)runtime, symbol->st_size },
			  sizeof(struct rec_python), KTAU_BLOB_INHERIT);
}

static void load_hooks(int minor)
{
	typeof(ktau_python_attach) *attach;
	char path[PATH_MAX];
	Dl_info self;
	void *hooks;

	dladdr(&has_python, &self);
	snprintf(path, sizeof(path), "%.*sktau/" PYTHON_HOOKS_FILE,
		 (int)(basename(self.dli_fname) - self.dli_fname), self.dli_fname);
	if (access(path, R_OK))
		return note(REC_PROGRAM_NO_LIBRARY);
	hooks = dlopen(path, RTLD_NOW | RTLD_GLOBAL);
	attach = hooks ? dlsym(hooks, "ktau_python_attach") : NULL;
	if (attach)
		attach(minor, note_misfit);
	else
		note_misfit();
}

static void find_python(void)
{
	get_version_t *get_version = dlsym(RTLD_DEFAULT, "Py_GetVersion");
	long major, minor;
	char *end;

	has_python = get_version;
	if (!has_python)
		return;
	note_runtime();
	major = strtol(get_version(), &end, 10);
	minor = *end ? strtol(end + 1, NULL, 10) : 0;
	if (major < 3 || (major == 3 && minor < OLDEST_MINOR))
		note(REC_PROGRAM_OLD_PYTHON);
	else if (major > 3 || !has_stable_abi())
		note_misfit();
	else
		load_hooks(minor);
}

__attribute__((constructor)) static void start(void)
{
	int saved_errno = errno;

	if (!(ktau_status() & KTAU_STATUS_RECORDS))
		return;
	ktau_own_begin();
	find_python();
	dlerror();
	ktau_own_end();
	errno = saved_errno;
}

static int is_python(struct dl_phdr_info *object, size_t size, void *unused)
{
	const char *name = basename(object->dlpi_name);

	return !strncmp(name, "libpython", strlen("libpython")) ||
	       !strncmp(name, "libpypy", strlen("libpypy"));
}

__attribute__((destructor)) static void end(void)
{
	if ((ktau_status() & KTAU_STATUS_RECORDS) && !has_python && dl_iterate_phdr(is_python, NULL))
		note(REC_PROGRAM_LATE_PYTHON);
}
