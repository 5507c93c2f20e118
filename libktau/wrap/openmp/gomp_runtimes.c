// SPDX-License-Identifier: MIT
/*
 * Which runtime some code would have called. Python's packages bring their own copies, so a process
 * can have several. A call must reach the one that the caller's unwrapped calls reach, or else
 * omp_get_thread_num() would answer for another team.
 */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "gomp.h"
#include "libc/libc.h"
#include "libc/objects.h"

#define MAX_RUNTIMES	64

#define GOMP_NAME(wrapper, function, version, arguments)	#function,

static const char *const names[GOMP_NR_FUNCTIONS] = { GOMP_FUNCTIONS(GOMP_NAME) };

/* What the program started with. That comes first in the scope of every library. */
static struct gomp_runtime at_start;
static pthread_once_t once = PTHREAD_ONCE_INIT;

/* The others. Entries are only added, at the front. */
static struct gomp_runtime *loaded;

static bool is_of_ompt(const void *function)
{
	struct dl_phdr_info object;

	return object_at(function, &object) && library_has_ompt(&object);
}

static void find_at_start(void)
{
	ktau_own_begin();
	for (int i = 0; i < GOMP_NR_FUNCTIONS; i++)
		at_start.functions[i] = libc_next(names[i]);
	at_start.has_ompt = is_of_ompt(at_start.functions[NEXT_omp_get_thread_num]);
	ktau_own_end();
}

static __attribute__((constructor)) void runtimes_start(void)
{
	pthread_once(&once, find_at_start);
}

/* The wrappers have hidden versions, which object_symbol() does not find. */
bool gomp_is_runtime(const struct dl_phdr_info *object)
{
	return object_symbol(object, "GOMP_barrier") && object_symbol(object, "omp_get_thread_num");
}

struct runtimes {
	size_t count;
	struct dl_phdr_info first;
};

static int count_runtime(struct dl_phdr_info *object, size_t size, void *data)
{
	struct runtimes *runtimes = data;

	if (gomp_is_runtime(object) && !runtimes->count++)
		runtimes->first = *object;
	return 0;
}

static void take_if_runtime(const struct dl_phdr_info *caller, uint64_t *word, void *found)
{
	struct dl_phdr_info object;

	if (object_at((const void *)*word, &object) && gomp_is_runtime(&object))
		*(struct dl_phdr_info *)found = object;
}

/* What the loader has bound already is sure, whatever has become global since. */
static bool find_by_bindings(const struct dl_phdr_info *caller, struct dl_phdr_info *runtime)
{
	static const char *const telling[] = {
		"omp_get_thread_num", "omp_get_num_threads", "omp_get_max_threads",
		"omp_get_thread_num_", "GOMP_loop_nonmonotonic_dynamic_next", "GOMP_loop_dynamic_next",
		"GOMP_loop_nonmonotonic_guided_next", "GOMP_loop_maybe_nonmonotonic_runtime_next",
		"GOMP_loop_ull_nonmonotonic_dynamic_next", "GOMP_single_start", "GOMP_sections_next",
		"GOMP_atomic_end", "GOMP_taskgroup_start", "omp_unset_lock",
	};

	runtime->dlpi_name = NULL;
	for (size_t i = 0; i < CAA_ARRAY_SIZE(telling) && !runtime->dlpi_name; i++)
		object_visit_uses(caller, telling[i], take_if_runtime, runtime);
	return runtime->dlpi_name;
}

static bool needs(const struct dl_phdr_info *caller, const struct dl_phdr_info *object)
{
	const char *strings = object_table(caller, DT_STRTAB);
	const Elf64_Dyn *entry = object_entries(caller);

	for (; entry->d_tag != DT_NULL; entry++) {
		if (entry->d_tag == DT_NEEDED &&
		    (!strcmp(strings + entry->d_un.d_val, object_soname(object)) ||
		     !strcmp(basename(strings + entry->d_un.d_val), basename(object->dlpi_name))))
			return true;
	}
	return false;
}

static int take_if_needed(struct dl_phdr_info *object, size_t size, void *data)
{
	struct dl_phdr_info *both = data;

	if (!gomp_is_runtime(object) || !needs(&both[0], object))
		return 0;
	both[1] = *object;
	return 1;
}

/* As the loader would bind it now: the global scope first, and then what the caller needs. */
static bool find_by_scope(const struct dl_phdr_info *caller, struct dl_phdr_info *runtime)
{
	struct dl_phdr_info both[2] = { *caller };

	if (object_at(libc_next("GOMP_barrier"), runtime) && gomp_is_runtime(runtime))
		return true;
	if (!dl_iterate_phdr(take_if_needed, both))
		return false;
	*runtime = both[1];
	return true;
}

/* Two threads may add the same one, which does no harm. */
static struct gomp_runtime *intern(const struct dl_phdr_info *object)
{
	static struct gomp_runtime reserve[MAX_RUNTIMES];
	static unsigned int nr_reserved;
	struct gomp_runtime like = { .has_ompt = library_has_ompt(object) }, *runtime;
	unsigned int place;

	for (int i = 0; i < GOMP_NR_FUNCTIONS; i++)
		like.functions[i] = at_start.functions[i] ?: (void *)object_address(object, names[i]);
	for (runtime = load_acquire(&loaded); runtime; runtime = runtime->next) {
		if (!memcmp(runtime->functions, like.functions, sizeof(like.functions)))
			return runtime;
	}
	place = uatomic_add_return(&nr_reserved, 1) - 1;
	runtime = place < MAX_RUNTIMES ? &reserve[place] : malloc(sizeof(*runtime));
	if (!runtime)
		return &at_start;
	*runtime = like;
	do
		runtime->next = load_acquire(&loaded);
	while (uatomic_cmpxchg(&loaded, runtime->next, runtime) != runtime->next);
	return runtime;
}

/*
 * Had the call been bound to a runtime that the caller does not name, the loader would keep that
 * one for it. Else a worker that binds a call lazily would have to take the loader's lock for this.
 */
static void keep_loaded(const struct dl_phdr_info *caller, const struct dl_phdr_info *runtime)
{
	if (!needs(caller, runtime))
		dlopen(runtime->dlpi_name, RTLD_LAZY | RTLD_NOLOAD | RTLD_NODELETE);
}

/* The loader's lock is a last resort: a library's constructor may hold it while its team runs. */
static struct gomp_runtime *choose(const void *code, struct gomp_runtime *likely)
{
	struct dl_phdr_info caller, object;
	struct runtimes runtimes = {};

	if (at_start.functions[NEXT_GOMP_barrier] && at_start.functions[NEXT_omp_get_thread_num])
		return &at_start;
	dl_iterate_phdr(count_runtime, &runtimes);
	if (!runtimes.count)
		return &at_start;
	if (!object_at(code, &caller))
		return likely ?: intern(&runtimes.first);
	if (likely && (runtimes.count == 1 || object_holds(&caller, thread_outer_site()->code)))
		return likely;
	if (runtimes.count == 1)
		object = runtimes.first;
	else if (!find_by_bindings(&caller, &object) && !find_by_scope(&caller, &object))
		return likely ?: intern(&runtimes.first);
	if (!likely)
		keep_loaded(&caller, &object);
	return intern(&object);
}

struct gomp_runtime *gomp_runtime_of(const void *code, struct gomp_runtime *likely)
{
	struct gomp_runtime *runtime;
	int saved_errno = errno;

	ktau_own_begin();
	pthread_once(&once, find_at_start);
	runtime = choose(code, likely);
	if (!runtime->has_ompt)
		library_note(runtime->functions[NEXT_omp_get_thread_num], OMP_USE_WRAPPED);
	ktau_own_end();
	errno = saved_errno;
	return runtime;
}

struct search {
	const char *name;
	void *found;
};

static int take_if_defined(struct dl_phdr_info *object, size_t size, void *data)
{
	struct search *search = data;

	search->found = (void *)object_address(object, search->name);
	return !!search->found;
}

void *gomp_find_anywhere(enum gomp_function function)
{
	struct search search = { names[function], NULL };

	if (!dl_iterate_phdr(take_if_defined, &search)) {
		fprintf(stderr, "ktau: the program calls %s, which none of its libraries has\n",
			search.name);
		_exit(127);
	}
	return search.found;
}
