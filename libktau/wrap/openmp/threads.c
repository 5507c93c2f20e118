// SPDX-License-Identifier: MIT
/*
 * A thread's open constructs. Runtimes leave out the ends of some, as after a cancellation, so
 * whatever ends a construct ends those within it too.
 */
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

#include "openmp.h"

#define FIRST_CONSTRUCTS	100
#define SCOPES			(OMP_SET(PARALLEL) | OMP_TASKS)

/* It is mapped, since a first malloc() would give a worker a heap of its own. */
struct thread {
	struct seat own;		/* as a worker */
	bool is_seated;			/* a primary thread has or had that seat in its team */
	struct seat *seat;		/* in the innermost team, or NULL */
	struct team *spare_teams;
	struct construct *open;
	size_t depth, room;
	struct construct first[FIRST_CONSTRUCTS];
};

static WRAP_TLS struct thread *self;
static WRAP_TLS bool has_ended;
static pthread_once_t once = PTHREAD_ONCE_INIT;
static pthread_key_t exit_key;
static bool has_key;

static int own_begin(void)
{
	ktau_own_begin();
	return errno;
}

static void own_end(int saved_errno)
{
	errno = saved_errno;
	ktau_own_end();
}

static void *map(size_t bytes)
{
	void *memory = mmap(NULL, bytes, PROT_READ | PROT_WRITE,
			    MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1, 0);

	return memory == MAP_FAILED ? NULL : memory;
}

static void free_constructs(struct thread *t)
{
	if (t->open != t->first)
		munmap(t->open, t->room * sizeof(*t->open));
}

void thread_free_seat(struct seat *seat)
{
	int saved_errno = own_begin();

	munmap(caa_container_of(seat, struct thread, own), sizeof(struct thread));
	own_end(saved_errno);
}

/* End the calls of the worker's last parallel region, at the time when that ended. */
static void settle(struct thread *t)
{
	uint64_t end_ns = t->is_seated ? load_acquire(&t->own.released_ns) : SEAT_TAKEN;

	while (t->depth)
		ktau_leave_at(t->open[--t->depth].site->region,
			      end_ns == SEAT_TAKEN ? UINT64_MAX : end_ns);
	t->seat = NULL;
}

static void thread_ends(void *data)
{
	struct thread *t = data;
	struct team *team;
	int saved_errno;

	if (t->seat == &t->own)
		settle(t);
	self = NULL;
	has_ended = true;
	saved_errno = own_begin();
	while ((team = t->spare_teams)) {
		t->spare_teams = team->next_spare;
		free(team->seats);
		free(team);
	}
	free_constructs(t);
	own_end(saved_errno);
	if (!t->is_seated || uatomic_xchg(&t->own.released_ns, SEAT_ABANDONED) != SEAT_TAKEN)
		thread_free_seat(&t->own);
}

static void forked(void)
{
	delays_reset();
	if (self)
		self->own.tid = OWN_SYSCALL(gettid);
}

static void make_key(void)
{
	has_key = !pthread_key_create(&exit_key, thread_ends);
	pthread_atfork(NULL, NULL, forked);
}

static __attribute__((noinline)) struct thread *thread_new(void)
{
	int saved_errno = own_begin();
	struct thread *t = has_ended ? NULL : map(sizeof(*t));

	pthread_once(&once, make_key);
	if (t) {
		t->open = t->first;
		t->room = FIRST_CONSTRUCTS;
		t->own.tid = OWN_SYSCALL(gettid);
		if (has_key)
			pthread_setspecific(exit_key, t);
	} else {
		ktau_lose("openmp_calls", 1);
	}
	self = t;
	own_end(saved_errno);
	return t;
}

static __attribute__((noinline)) bool grow(struct thread *t)
{
	int saved_errno = own_begin();
	struct construct *larger = map(4 * t->room * sizeof(*larger));

	if (larger) {
		memcpy(larger, t->open, t->room * sizeof(*larger));
		free_constructs(t);
		t->open = larger;
		t->room *= 4;
	} else {
		ktau_lose("openmp_calls", 1);
	}
	own_end(saved_errno);
	return larger;
}

static enum omp_kind innermost_kind(const struct thread *t)
{
	return t->depth ? t->open[t->depth - 1].site->kind : OMP_NONE;
}

static struct construct *push(struct thread *t, const struct site *site)
{
	if (caa_unlikely(t->depth == t->room) && !grow(t))
		return NULL;
	t->open[t->depth] = (struct construct){ .site = site };
	ktau_enter(site->region);
	return &t->open[t->depth++];
}

struct construct *thread_enter(const struct site *site)
{
	struct thread *t = self ?: thread_new();

	if (!t)
		return NULL;
	if (t->seat && omp_is(site->kind, OMP_BARRIERS))
		seat_arrive(t->seat);
	else if (t->seat)
		seat_set_waiting(t->seat, omp_is(site->kind, OMP_WAITS));
	return push(t, site);
}

struct construct *thread_find(unsigned int kinds)
{
	for (size_t i = self ? self->depth : 0; i--; ) {
		if (omp_is(self->open[i].site->kind, kinds))
			return &self->open[i];
		if (omp_is(self->open[i].site->kind, SCOPES))
			break;
	}
	return NULL;
}

static void pop(struct thread *t)
{
	const struct site *site = t->open[--t->depth].site;
	struct seat *seat = t->seat;
	bool ends_phase = seat && omp_is(site->kind, OMP_BARRIERS);

	if (ends_phase && seat->team)
		team_compare(seat->team);
	ktau_leave(site->region);
	if (site->kind == OMP_PARALLEL || site->kind == OMP_PARALLEL_BARRIER || !seat)
		return;
	if (ends_phase)
		seat_depart(seat);
	else
		seat_set_waiting(seat, omp_is(innermost_kind(t), OMP_WAITS));
}

static void leave_within(const struct construct *construct)
{
	while (self->open + self->depth > construct + 1)
		pop(self);
}

void thread_leave(const struct construct *construct)
{
	if (!construct)
		return;
	leave_within(construct);
	pop(self);
}

void thread_leave_keyed(const void *key)
{
	for (size_t i = self ? self->depth : 0; i-- && self->open[i].site->kind != OMP_PARALLEL; ) {
		if (self->open[i].key == key) {
			thread_leave(&self->open[i]);
			return;
		}
	}
}

const struct site *thread_outer_site(void)
{
	const struct construct *scope = thread_find(SCOPES);

	return scope ? scope->site : NULL;
}

static __attribute__((noinline)) bool make_room(struct thread *t, unsigned int size)
{
	int saved_errno = own_begin();
	struct team *team = t->spare_teams ?: aligned_alloc(CACHE_LINE, sizeof(*team));

	if (team && !t->spare_teams) {
		memset(team, 0, sizeof(*team));
		t->spare_teams = team;
	}
	if (team) {
		free(team->seats);
		team->seats = calloc(size, sizeof(struct seat *));
		team->room = team->seats ? size : 0;
	}
	own_end(saved_errno);
	return team;
}

struct team *thread_fork(const struct site *site, unsigned int most, unsigned int nr_cpus)
{
	unsigned int size = caa_min(caa_max(most, 1U), (unsigned int)OMP_MAX_TEAM);
	struct thread *t = self ?: thread_new();
	struct team *team;

	if (!t)
		return NULL;
	if ((!t->spare_teams || t->spare_teams->room < size) && !make_room(t, size)) {
		ktau_lose("openmp_calls", 1);
		return NULL;
	}
	if (!thread_enter(site))
		return NULL;
	team = t->spare_teams;
	t->spare_teams = team->next_spare;
	if (team->site != site)
		team->site = site;
	team->size = 0;
	team->nr_cpus = caa_max(nr_cpus, 1U);
	team->seat.tid = t->own.tid;
	team->seat.team = team;
	team->seat.outer = t->seat;
	team->fork_ns = ktau_now();
	t->seat = &team->seat;
	if (size > 1)
		push(t, site_as(site, OMP_FORK));
	return team;
}

struct team *thread_team(void)
{
	return self && self->seat ? self->seat->team : NULL;
}

static void join_as_worker(struct thread *t, struct team *team, unsigned int number)
{
	settle(t);
	if (!t->own.released) {
		t->own.released = figure_quantity(OMP_RELEASED, t->own.tid);
		ktau_sample(figure_quantity(OMP_WORKER, 0), 1);
	}
	t->is_seated = number < team->room;
	t->own.released_ns = SEAT_TAKEN;
	t->seat = &t->own;
	push(t, team->site);
	seat_start(t->seat);
	/* This pairs with the acquires in teams.c. */
	if (t->is_seated)
		store_release(&team->seats[number], t->seat);
	else
		ktau_lose("openmp_teams", 1);
}

void thread_join(struct team *team, unsigned int number, unsigned int nr_threads)
{
	struct thread *t = self ?: thread_new();

	if (!t || !team)
		return;
	if (t->seat != &team->seat) {
		join_as_worker(t, team, number);
		return;
	}
	team->size = nr_threads;
	if (team->room && !team->seats[0])
		team->seats[0] = t->seat;
	if (innermost_kind(t) == OMP_FORK)
		ktau_leave(t->open[--t->depth].site->region);
	seat_start(t->seat);
	/* A worker is late from the fork on, even if the runtime held all threads back for it. */
	t->seat->phases[t->seat->phase_number % 2].start_ns = team->fork_ns;
}

static struct construct *parallel_region(void)
{
	for (size_t i = self && self->seat ? self->depth : 0; i--; ) {
		if (self->open[i].site->kind == OMP_PARALLEL)
			return &self->open[i];
	}
	return NULL;
}

/* The barrier at the end of the current parallel region, if the thread is in it. */
static struct construct *last_barrier(struct construct *region)
{
	bool has_more = region + 1 < self->open + self->depth;

	return has_more && region[1].site->kind == OMP_PARALLEL_BARRIER ? region + 1 : NULL;
}

void thread_arrive(void)
{
	struct construct *region = parallel_region();
	const struct team *team = thread_team();

	if (!region || last_barrier(region))
		return;
	leave_within(region);
	if (!team || team->size > 1)
		thread_enter(site_as(region->site, OMP_PARALLEL_BARRIER));
	if (team)
		team_prefetch(team);
}

bool thread_is_worker(void)
{
	return self && self->seat == &self->own;
}

void thread_release_team(void)
{
	struct construct *region = parallel_region();
	struct team *team = thread_team();

	if (!region || !team || !team->size)
		return;
	thread_leave(last_barrier(region));
	team_release(team);
	team->size = 0;
}

void thread_end_team(void)
{
	struct team *team = thread_team();

	if (!team)
		return;
	thread_release_team();
	thread_leave(parallel_region());
	self->seat = team->seat.outer;
	team->next_spare = self->spare_teams;
	self->spare_teams = team;
}
