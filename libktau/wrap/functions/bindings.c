// SPDX-License-Identifier: MIT
/*
 * Making sure that instrumented code calls libktau's hooks, or counting it as unseen.
 *
 * libc has empty hooks. They win where libc is searched first: after RTLD_DEEPBIND, or if libktau
 * was linked after libc or only by a library. Calls to those are redirected. A program's own hooks
 * are never taken from it.
 */
#include <stdlib.h>

#include "format/io.h"
#include "libc/libc.h"
#include "libc/objects.h"
#include "wrap/functions/functions.h"

#define ENTER_HOOK	"__cyg_profile_func_enter"
#define EXIT_HOOK	"__cyg_profile_func_exit"

struct hook {
	const char *name;
	uintptr_t ours;
	uintptr_t libcs;
};

/* The dynamic loader runs one constructor at a time, and that guards all of these. */
static struct hook hooks[] = { { .name = ENTER_HOOK }, { .name = EXIT_HOOK } };
static struct dl_phdr_info self, libc;
static unsigned long long adds_at_start;	/* the loader's count of objects; 0 before that */
static unsigned long long adds_noted;
static bool expects_functions;
static bool has_rival;		/* another object exports hooks */
static bool rival_wins;		/* and is searched before libktau */

static bool is_foreign(const struct dl_phdr_info *object)
{
	return object->dlpi_phdr != self.dlpi_phdr && object->dlpi_phdr != libc.dlpi_phdr;
}

static bool is_call_of(const unsigned char *code, uintptr_t function)
{
	int32_t word;

#ifdef __x86_64__
	memcpy(&word, code + 1, sizeof(word));
	return *code == 0xe8 && (uintptr_t)code + 5 + word == function;
#else
	memcpy(&word, code, sizeof(word));
	return (uint32_t)word == (0x94000000 | ((function - (uintptr_t)code) / 4 & 0x3ffffff));
#endif
}

/* A library may only provide hooks, and not be instrumented itself. */
__attribute__((no_sanitize_address))
static bool calls_directly(const struct dl_phdr_info *object, uintptr_t function)
{
	for (int i = 0; i < object->dlpi_phnum; i++) {
		const Elf64_Phdr *segment = &object->dlpi_phdr[i];
		const unsigned char *code = (const void *)(object->dlpi_addr + segment->p_vaddr);

		if (segment->p_type != PT_LOAD || (~segment->p_flags & (PF_R | PF_X)))
			continue;
		for (size_t at = 0; at + 5 <= segment->p_filesz; at++)
			if (is_call_of(code + at, function))
				return true;
	}
	return false;
}

struct rebinding {
	const struct hook *hook;
	bool reached;
};

/* A word that the loader has yet to bind points into the object itself. */
static void rebind(const struct dl_phdr_info *object, uint64_t *word, void *data)
{
	struct rebinding *rebinding = data;
	const struct hook *hook = rebinding->hook;
	bool is_lazy = object_holds(object, (void *)*word) && *word != object_address(object, hook->name);

	if (*word == hook->libcs || (is_lazy && !has_rival))
		rebinding->reached &= object_store(object, word, hook->ours);
	else if (*word != hook->ours)
		rebinding->reached &= is_lazy && !rival_wins;
}

/* An address within the object. */
static uintptr_t inside(const struct dl_phdr_info *object)
{
	return (uintptr_t)object_table(object, DT_SYMTAB);
}

static bool keeps_own_hooks(const struct dl_phdr_info *object)
{
	uintptr_t own = object_address(object, ENTER_HOOK);

	if (!own && expects_functions)
		own = ktau_fn_find(inside(object), ENTER_HOOK);
	/* A program that has libktau.a in it records through that. */
	return own && calls_directly(object, own) && !ktau_fn_find(inside(object), "ktau_enter");
}

static int note_object(struct dl_phdr_info *object, size_t size, void *unused)
{
	if (is_foreign(object)) {
		has_rival |= !!object_address(object, ENTER_HOOK);
		expects_functions = expects_functions ||
				    object_visit_uses(object, ENTER_HOOK, NULL, NULL);
	}
	return 0;
}

static int bind_object(struct dl_phdr_info *object, size_t size, void *unused)
{
	struct rebinding entry = { &hooks[0], true }, exit = { &hooks[1], true };

	if (!is_foreign(object))
		return 0;
	if (object_visit_uses(object, ENTER_HOOK, rebind, &entry)) {
		object_visit_uses(object, EXIT_HOOK, rebind, &exit);
		ktau_fn_prepare(inside(object));
	} else {
		entry.reached = !keeps_own_hooks(object);
	}
	if (!entry.reached)
		ktau_lose("unreached_functions", 1);
	return 0;
}

/* Hooks that libktau has displaced are called after its own. */
static void *displaced(const struct hook *hook)
{
	void *next = libc_next(hook->name);

	return (uintptr_t)next == hook->libcs ? NULL : next;
}

static void find_hooks(void)
{
	uintptr_t winner = (uintptr_t)dlsym(RTLD_DEFAULT, ENTER_HOOK);

	object_at(hooks, &self);
	object_at(gnu_get_libc_version(), &libc);
	for (size_t i = 0; i < CAA_ARRAY_SIZE(hooks); i++) {
		hooks[i].ours = object_address(&self, hooks[i].name);
		hooks[i].libcs = object_address(&libc, hooks[i].name);
	}
	rival_wins = winner != hooks[0].ours && winner != hooks[0].libcs;
	if (winner == hooks[0].ours) {
		ktau_fn_next_enter = displaced(&hooks[0]);
		ktau_fn_next_exit = displaced(&hooks[1]);
	}
}

/* This is linked after ktau_start(), and so runs after it. */
__attribute__((constructor)) static void bindings_start(void)
{
	int saved_errno = errno;

	ktau_own_begin();
	find_hooks();
	if (ktau_status() & KTAU_STATUS_RECORDS) {
		expects_functions = secure_getenv("KTAU_FUNCTIONS");
		dl_iterate_phdr(note_object, NULL);
		dl_iterate_phdr(bind_object, NULL);
		adds_noted = self.dlpi_adds;
		adds_at_start = self.dlpi_adds;
	}
	ktau_own_end();
	errno = saved_errno;
}

/* So that a report does not take the loader's reads for I/O that a wrapper has missed. */
static void note_reads(const struct dl_phdr_info *object)
{
	struct io_loader loader = { object->dlpi_adds - adds_noted, libc_loader_preads(object) };

	adds_noted = object->dlpi_adds;
	if ((loader.objects || loader.preads) && (ktau_status() & KTAU_STATUS_KERNEL))
		ktau_blob(IO_BLOB_LOADER, &loader, sizeof(loader), 0);
}

static __attribute__((noinline)) void library_loaded(const void *address)
{
	int saved_errno = errno;
	struct dl_phdr_info object;

	ktau_own_begin();
	if (object_at(address, &object) && object.dlpi_adds != adds_at_start) {
		note_object(&object, 0, NULL);
		bind_object(&object, 0, NULL);
		note_reads(&object);
	}
	ktau_own_end();
	errno = saved_errno;
}

/*
 * The start-up code of every library calls this if it exists, after relocation and before its
 * constructors. A wrapper of dlopen() would change whose paths are searched.
 */
WRAP_EXPORT void __gmon_start__(void);

__attribute__((no_sanitize("address", "thread"))) void __gmon_start__(void)
{
	if (adds_at_start)
		library_loaded(__builtin_return_address(0));
}
