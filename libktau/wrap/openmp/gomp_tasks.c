// SPDX-License-Identifier: MIT
/*
 * The runtime copies a task's data, and writes into it at places of its choice. So nothing can be
 * added to that, and each task construct gets a function of its own that knows its site.
 */
#include "gomp.h"

#define NR_THUNKS	2048

static const struct site *sites[NR_THUNKS];
static unsigned int nr_taken;

static __attribute__((noinline)) void run_task(void *data, unsigned int number)
{
	const struct site *site = sites[number];
	bool entered = thread_enter(site);

	((gomp_body_t *)site->code)(data);
	if (entered)
		thread_leave(thread_find(OMP_TASKS));
}

/* Each calls @X with all octal numbers of so many more digits. */
#define DIGITS_1(X, n)	X(n##0) X(n##1) X(n##2) X(n##3) X(n##4) X(n##5) X(n##6) X(n##7)
#define DIGITS_2(X, n)	DIGITS_1(X, n##0) DIGITS_1(X, n##1) DIGITS_1(X, n##2) DIGITS_1(X, n##3) \
			DIGITS_1(X, n##4) DIGITS_1(X, n##5) DIGITS_1(X, n##6) DIGITS_1(X, n##7)
#define DIGITS_3(X, n)	DIGITS_2(X, n##0) DIGITS_2(X, n##1) DIGITS_2(X, n##2) DIGITS_2(X, n##3) \
			DIGITS_2(X, n##4) DIGITS_2(X, n##5) DIGITS_2(X, n##6) DIGITS_2(X, n##7)
#define EACH_THUNK(X)	DIGITS_3(X, 00) DIGITS_3(X, 01) DIGITS_3(X, 02) DIGITS_3(X, 03)

#define DEFINE_THUNK(n)	static void task_##n(void *data) { run_task(data, n); }
#define LIST_THUNK(n)	task_##n,

EACH_THUNK(DEFINE_THUNK)

static gomp_body_t *const thunks[NR_THUNKS] = { EACH_THUNK(LIST_THUNK) };

/* Of two threads that come first at once, one wastes a number. */
gomp_body_t *gomp_wrap_task(struct site *site, gomp_body_t *body)
{
	gomp_body_t *thunk = load_acquire(&site->task);
	unsigned int number;

	if (caa_likely(thunk))
		return thunk;
	number = site->code && uatomic_read(&nr_taken) < NR_THUNKS ?
		 uatomic_add_return(&nr_taken, 1) - 1 : NR_THUNKS;
	if (number >= NR_THUNKS) {
		ktau_lose("openmp_tasks", 1);
		return body;
	}
	sites[number] = site;
	store_release(&site->task, thunks[number]);
	return thunks[number];
}
