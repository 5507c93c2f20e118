/* SPDX-License-Identifier: MIT */
/*
 * The entry points of GCC's runtime that are wrapped. GCC calls them by their versions, which never
 * change their meaning. Each argument is an integer or a pointer, so a wrapper passes on words.
 */
#ifndef KTAU_GOMP_H
#define KTAU_GOMP_H

#include "openmp.h"

/* X(wrapper, function, version, arguments), where the wrapper is a macro of gomp.c. */
#define GOMP_FUNCTIONS(X)								\
	X(PARALLEL, GOMP_parallel, GOMP_4.0, 4)						\
	X(REDUCTIONS, GOMP_parallel_reductions, GOMP_5.0, 4)				\
	X(PARALLEL_SECTIONS, GOMP_parallel_sections, GOMP_4.0, 5)			\
	X(PARALLEL_FOR, GOMP_parallel_loop_static, GOMP_4.0, 8)				\
	X(PARALLEL_FOR, GOMP_parallel_loop_dynamic, GOMP_4.0, 8)			\
	X(PARALLEL_FOR, GOMP_parallel_loop_guided, GOMP_4.0, 8)				\
	X(PARALLEL_FOR, GOMP_parallel_loop_runtime, GOMP_4.0, 7)			\
	X(PARALLEL_FOR, GOMP_parallel_loop_nonmonotonic_dynamic, GOMP_4.5, 8)		\
	X(PARALLEL_FOR, GOMP_parallel_loop_nonmonotonic_guided, GOMP_4.5, 8)		\
	X(PARALLEL_FOR, GOMP_parallel_loop_nonmonotonic_runtime, GOMP_5.0, 7)		\
	X(PARALLEL_FOR, GOMP_parallel_loop_maybe_nonmonotonic_runtime, GOMP_5.0, 7)	\
	X(FOR, GOMP_loop_start, GOMP_5.0, 9)						\
	X(FOR, GOMP_loop_static_start, GOMP_1.0, 6)					\
	X(FOR, GOMP_loop_dynamic_start, GOMP_1.0, 6)					\
	X(FOR, GOMP_loop_guided_start, GOMP_1.0, 6)					\
	X(FOR, GOMP_loop_runtime_start, GOMP_1.0, 5)					\
	X(FOR, GOMP_loop_nonmonotonic_dynamic_start, GOMP_4.5, 6)			\
	X(FOR, GOMP_loop_nonmonotonic_guided_start, GOMP_4.5, 6)			\
	X(FOR, GOMP_loop_nonmonotonic_runtime_start, GOMP_5.0, 5)			\
	X(FOR, GOMP_loop_maybe_nonmonotonic_runtime_start, GOMP_5.0, 5)			\
	X(FOR, GOMP_loop_ordered_start, GOMP_5.0, 9)					\
	X(FOR, GOMP_loop_ordered_static_start, GOMP_1.0, 6)				\
	X(FOR, GOMP_loop_ordered_dynamic_start, GOMP_1.0, 6)				\
	X(FOR, GOMP_loop_ordered_guided_start, GOMP_1.0, 6)				\
	X(FOR, GOMP_loop_ordered_runtime_start, GOMP_1.0, 5)				\
	X(FOR, GOMP_loop_doacross_start, GOMP_5.0, 8)					\
	X(FOR, GOMP_loop_doacross_static_start, GOMP_4.5, 5)				\
	X(FOR, GOMP_loop_doacross_dynamic_start, GOMP_4.5, 5)				\
	X(FOR, GOMP_loop_doacross_guided_start, GOMP_4.5, 5)				\
	X(FOR, GOMP_loop_doacross_runtime_start, GOMP_4.5, 4)				\
	X(FOR, GOMP_loop_ull_start, GOMP_5.0, 10)					\
	X(FOR, GOMP_loop_ull_static_start, GOMP_2.0, 7)					\
	X(FOR, GOMP_loop_ull_dynamic_start, GOMP_2.0, 7)				\
	X(FOR, GOMP_loop_ull_guided_start, GOMP_2.0, 7)					\
	X(FOR, GOMP_loop_ull_runtime_start, GOMP_2.0, 6)				\
	X(FOR, GOMP_loop_ull_nonmonotonic_dynamic_start, GOMP_4.5, 7)			\
	X(FOR, GOMP_loop_ull_nonmonotonic_guided_start, GOMP_4.5, 7)			\
	X(FOR, GOMP_loop_ull_nonmonotonic_runtime_start, GOMP_5.0, 6)			\
	X(FOR, GOMP_loop_ull_maybe_nonmonotonic_runtime_start, GOMP_5.0, 6)		\
	X(FOR, GOMP_loop_ull_ordered_start, GOMP_5.0, 10)				\
	X(FOR, GOMP_loop_ull_ordered_static_start, GOMP_2.0, 7)				\
	X(FOR, GOMP_loop_ull_ordered_dynamic_start, GOMP_2.0, 7)			\
	X(FOR, GOMP_loop_ull_ordered_guided_start, GOMP_2.0, 7)				\
	X(FOR, GOMP_loop_ull_ordered_runtime_start, GOMP_2.0, 6)			\
	X(FOR, GOMP_loop_ull_doacross_start, GOMP_5.0, 8)				\
	X(FOR, GOMP_loop_ull_doacross_static_start, GOMP_4.5, 5)			\
	X(FOR, GOMP_loop_ull_doacross_dynamic_start, GOMP_4.5, 5)			\
	X(FOR, GOMP_loop_ull_doacross_guided_start, GOMP_4.5, 5)			\
	X(FOR, GOMP_loop_ull_doacross_runtime_start, GOMP_4.5, 4)			\
	X(SECTIONS, GOMP_sections_start, GOMP_1.0, 1)					\
	X(SECTIONS, GOMP_sections2_start, GOMP_5.0, 3)					\
	X(END, GOMP_loop_end, GOMP_1.0, 0)						\
	X(END, GOMP_loop_end_cancel, GOMP_4.0, 0)					\
	X(END, GOMP_sections_end, GOMP_1.0, 0)						\
	X(END, GOMP_sections_end_cancel, GOMP_4.0, 0)					\
	X(END_NOWAIT, GOMP_loop_end_nowait, GOMP_1.0, 0)				\
	X(END_NOWAIT, GOMP_sections_end_nowait, GOMP_1.0, 0)				\
	X(BARRIER, GOMP_barrier, GOMP_1.0, 0)						\
	X(BARRIER, GOMP_barrier_cancel, GOMP_4.0, 0)					\
	X(COPYPRIVATE, GOMP_single_copy_start, GOMP_1.0, 0)				\
	X(COPYPRIVATE, GOMP_single_copy_end, GOMP_1.0, 1)				\
	X(TASK, GOMP_task, GOMP_2.0, 10)						\
	X(TASKLOOP, GOMP_taskloop, GOMP_4.5, 11)					\
	X(TASKLOOP, GOMP_taskloop_ull, GOMP_4.5, 11)					\
	X(TASKWAIT, GOMP_taskwait, GOMP_2.0, 0)						\
	X(TASKWAIT, GOMP_taskwait_depend, GOMP_5.0, 1)					\
	X(TASKGROUP, GOMP_taskgroup_end, GOMP_4.0, 0)					\
	X(CRITICAL, GOMP_critical_start, GOMP_1.0, 0)					\
	X(CRITICAL, GOMP_critical_name_start, GOMP_1.0, 1)				\
	X(CRITICAL_END, GOMP_critical_end, GOMP_1.0, 0)					\
	X(CRITICAL_END, GOMP_critical_name_end, GOMP_1.0, 1)				\
	X(ORDERED, GOMP_ordered_start, GOMP_1.0, 0)					\
	X(ORDERED_END, GOMP_ordered_end, GOMP_1.0, 0)					\
	X(ATOMIC, GOMP_atomic_start, GOMP_1.0, 0)					\
	X(LOCK, omp_set_lock, OMP_3.0, 1)						\
	X(LOCK, omp_set_lock_, OMP_3.0, 1)						\
	X(LOCK, omp_set_nest_lock, OMP_3.0, 1)						\
	X(LOCK, omp_set_nest_lock_, OMP_3.0, 1)						\
	X(TEST, omp_test_lock, OMP_3.0, 1)						\
	X(TEST, omp_test_lock_, OMP_3.0, 1)						\
	X(TEST, omp_test_nest_lock, OMP_3.0, 1)						\
	X(TEST, omp_test_nest_lock_, OMP_3.0, 1)					\
	X(UNWRAPPED, omp_get_thread_num, OMP_1.0, 0)					\
	X(UNWRAPPED, omp_get_num_threads, OMP_1.0, 0)					\
	X(UNWRAPPED, omp_get_max_threads, OMP_1.0, 0)					\
	X(UNWRAPPED, omp_get_num_procs, OMP_1.0, 0)

#define GOMP_NUMBER(wrapper, function, version, arguments)	NEXT_##function,

enum gomp_function {
	GOMP_FUNCTIONS(GOMP_NUMBER)
	GOMP_NR_FUNCTIONS,
};

/* gomp_runtimes.c */

/* Where the calls of some code would go without the wrappers. It is never freed. */
struct gomp_runtime {
	void *functions[GOMP_NR_FUNCTIONS];	/* NULL for those that it lacks */
	bool has_ompt;				/* and so is measured through that */
	unsigned int nr_cpus;			/* 0 until its first parallel region */
	struct gomp_runtime *next;
};

bool gomp_is_runtime(const struct dl_phdr_info *object);
/* Never NULL. @likely, which may be, serves code that shows no sign of any. */
struct gomp_runtime *gomp_runtime_of(const void *code, struct gomp_runtime *likely);
/* The first definition in any library. Without one, it ends the program as the loader would. */
void *gomp_find_anywhere(enum gomp_function function);

/* gomp_tasks.c: a function that calls @body within a call of @site; or else @body itself. */

typedef void gomp_body_t(void *data);

gomp_body_t *gomp_wrap_task(struct site *site, gomp_body_t *body);

#endif /* KTAU_GOMP_H */
