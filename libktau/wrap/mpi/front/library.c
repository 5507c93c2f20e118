// SPDX-License-Identifier: MIT
#include <dlfcn.h>
#include <stddef.h>

#include "libc/libc.h"
#include "library.h"

static void *chosen;	/* the handle of the program's MPI */

static bool is_own(const struct dl_phdr_info *object)
{
	return object_holds(object, &chosen);
}

struct search {
	const char *name;
	struct dl_phdr_info *found;
};

static int take_if_defines(struct dl_phdr_info *object, size_t size, void *data)
{
	struct search *search = data;

	if (is_own(object) || !object_symbol(object, search->name))
		return 0;
	*search->found = *object;
	return 1;
}

bool library_defining(const char *name, struct dl_phdr_info *library)
{
	return dl_iterate_phdr(take_if_defines, &(struct search){ name, library });
}

/* It adds nothing to the global scope, where it would change how later plug-ins are bound. */
static void *open_again(const struct dl_phdr_info *object)
{
	return dlopen(object->dlpi_name, RTLD_LAZY | RTLD_NOLOAD);
}

/* Look in @object and what it depends on. A plug-in may itself be linked with libktau-mpi. */
static void *find_from(const struct dl_phdr_info *object, const char *name)
{
	void *handle = open_again(object), *found;
	struct dl_phdr_info owner;

	if (!handle)
		return NULL;
	found = dlsym(handle, name);
	dlclose(handle);
	return object_at(found, &owner) && !is_own(&owner) ? found : NULL;
}

/* As the loader does: the global scope first, then that of the caller's plug-in. */
static void *find_in_scope(const char *name, const void *caller)
{
	void *found = libc_next(name);
	struct dl_phdr_info object;

	return !found && object_at(caller, &object) ? find_from(&object, name) : found;
}

/* After a tail call, or a call through a pointer, the caller need have nothing to do with MPI. */
void *library_next(const char *name, const void *caller)
{
	void *next = find_in_scope(name, caller);
	struct dl_phdr_info object;

	if (!next && chosen)
		next = dlsym(chosen, name);
	if (!next && library_defining(name, &object))
		next = find_from(&object, name);
	if (object_at(next, &object))
		open_again(&object);
	return next;
}

/* Another tool may define @name, but not PMPI_Init. A serial stand-in for MPI has only @name. */
bool library_choose(const char *name, const void *caller, struct dl_phdr_info *library)
{
	void *next = library_next(name, caller);

	if (!object_at(find_in_scope("PMPI_Init", next) ?: find_in_scope("PMPI_Init", caller) ?: next,
		       library))
		return false;
	chosen = open_again(library);
	return chosen;
}

bool library_has(const char *name)
{
	return dlsym(chosen, name) || libc_next(name);
}

/* A program has its own copy of the MPI's variables that it uses, so the global scope is first. */
void *library_import(const char *name)
{
	return dlsym(RTLD_DEFAULT, name) ?: dlsym(chosen, name);
}
