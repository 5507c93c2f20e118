// SPDX-License-Identifier: GPL-2.0
/* Moves on watches. The helpers check every snapshot and slice that these read. */

#include <poll.h>
#include <sys/mman.h>
#include <unistd.h>

#include "actor.h"
#include "fixture.h"
#include "storm.h"

#define MAX_FUNCTIONS 12

static struct slot {
	struct raw_watch *watch;
	bool sole_reader;	/* of its messages, whose order can therefore be checked */
	bool has_leaf;		/* as its first function */
} slots[3];

void disown_watches(void)
{
	for (size_t i = 0; i < COUNT_OF(slots); i++)
		slots[i].sole_reader = false;
}

static void empty(struct slot *slot)
{
	if (slot->watch) {
		board->tallies[TALLY_ENDINGS] += slot->watch->histories->len;
		raw_close(slot->watch);
	}
	*slot = (struct slot){};
}

static uint32_t leaf_id(void)
{
	static uint32_t id;

	if (!id)
		id = g_array_index(raw_functions("ktau_fx_leaf"), uint32_t, 0);
	return id;
}

static unsigned int choose_functions(uint32_t *ids)
{
	unsigned int count = 0;

	ids[count++] = leaf_id();
	for (unsigned int i = 0; i < function_pool->len && count < MAX_FUNCTIONS; i++) {
		uint32_t id = g_array_index(function_pool, uint32_t, i);

		if (id != ids[0] && one_in(4))
			ids[count++] = id;
	}
	return count;
}

/* With a file of its own, since describing the new watch must not fail. */
static void create_at_risk(struct ktau_create create)
{
	int fd = raw_open();

	create.size = sizeof(create);
	AT_RISK(raw_ioctl(fd, KTAU_IOC_CREATE, &create));
	close(fd);
}

void move_create(void)
{
	struct ktau_create create = { .flags = below(2 * KTAU_WATCH_SHARED) };
	struct slot *slot = &one_of(slots);
	uint32_t ids[MAX_FUNCTIONS];

	if (one_in(2)) {
		create.flags |= WATCH_RECORD;
		create.ring_bytes = one_in(3) ? 0 : 16 << 10 << below(4);
		create.nr_paths = one_in(2) ? 0 : 1 + below(64);
	}
	if (!one_in(3)) {
		create.functions = (uintptr_t)ids;
		create.nr_functions = choose_functions(ids);
	}
	if (slot->watch) {
		create_at_risk(create);
	} else if (!raw_try_create(create, NULL, &slot->watch)) {
		slot->sole_reader = true;
		slot->has_leaf = create.nr_functions;
		one_of(board->watches) = slot->watch->info.id;
		tally(WATCHES);
		if (!one_in(3) && !raw_attach(slot->watch, below(2), 0))
			tally(ATTACHES);
	}
}

void move_join(void)
{
	struct slot *slot = &one_of(slots);

	empty(slot);
	raw_join(one_in(3) ? board->unread_watch : one_of(board->watches), &slot->watch);
}

void move_close(void)
{
	empty(&one_of(slots));
}

static bool aim(int (*act)(struct raw_watch *, enum ktau_target_scope, pid_t))
{
	enum ktau_target_scope scope = one_in(25) ? KTAU_TARGET_ALL : below(2);
	pid_t pid = scope == KTAU_TARGET_ALL || one_in(2) ? 0 : one_of(board->victims);
	struct raw_watch *watch = one_of(slots).watch;

	return watch && !AT_RISK(act(watch, scope, pid));
}

void move_attach(void)
{
	if (aim(raw_attach))
		tally(ATTACHES);
}

void move_follow(void)
{
	struct raw_watch *watch = one_of(slots).watch;

	/* All workers share that watch, which would then cover none outside the cgroup. */
	if (watch && watch->info.id != board->unread_watch && !AT_RISK(follow_any_cgroup(watch)))
		tally(FOLLOWS);
}

void move_detach(void)
{
	aim(raw_detach);
}

static void check_progress(const GPtrArray *earlier, const struct ktau_thread *later)
{
	for (unsigned int i = 0; i < earlier->len; i++) {
		const struct ktau_thread *thread = earlier->pdata[i];

		if (thread->msg.container == later->msg.container)
			raw_check_progress(thread, later);
	}
}

void move_snapshot(void)
{
	g_autoptr(GPtrArray) earlier = g_ptr_array_new_with_free_func(g_free);
	g_autoptr(GPtrArray) later = g_ptr_array_new_with_free_func(g_free);
	struct raw_watch *watch = one_of(slots).watch;

	if (!watch)
		return;
	AT_RISK(raw_try_snapshots(watch, one_in(4) ? one_of(board->victims) : 0, earlier));
	raw_try_snapshots(watch, 0, later);
	for (unsigned int i = 0; i < later->len; i++)
		check_progress(earlier, later->pdata[i]);
	board->tallies[TALLY_SNAPSHOTS] += earlier->len + later->len;
}

/* Beside other readers, each message can only be checked alone. */
static void read_some(struct raw_watch *watch)
{
	char *buffer = g_malloc(watch->info.max_message);
	ssize_t got = AT_RISK(read(watch->fd, buffer, watch->info.max_message));
	const struct ktau_msg *message;

	for (ssize_t at = 0; at < got; at += message->size) {
		message = (const void *)(buffer + at);
		if (message->type == KTAU_MSG_SAMPLE) {
			raw_check_sample(&watch->info, (const void *)message);
			continue;
		}
		REQUIRE(message->type == KTAU_MSG_THREAD);
		raw_check_thread(&watch->info, (const void *)message);
		tally(ENDINGS);
	}
	g_free(buffer);
}

void move_drain(void)
{
	struct slot *slot = &one_of(slots);

	if (!slot->watch)
		return;
	poll(&(struct pollfd){ .fd = slot->watch->fd, .events = POLLIN }, 1, below(3));
	if (slot->sole_reader)
		AT_RISK(raw_drain(slot->watch));
	else if (slot->watch->info.id == board->unread_watch)
		read_some(slot->watch);
}

/* Anyone may end the cover meanwhile. If nobody has, the counts are exact. */
static void count_own_calls(const struct slot *slot, const struct ktau_container *container)
{
	const volatile struct ktau_cell *cells = raw_cells(container);
	uint32_t getppid = raw_cell(slot->watch, "sys_getppid"), leaf = slot->watch->info.nr_fixed;
	bool count_leaves = slot->has_leaf && functions_are_exact;
	uint64_t calls = cells[getppid].calls, leaves = count_leaves ? cells[leaf].calls : 0;
	uint64_t count = 1 + below(20);

	job_getppid(count);
	job_nest(count);
	calls = cells[getppid].calls - calls;
	leaves = count_leaves ? cells[leaf].calls - leaves : 6 * count;
	if (*(const volatile __u64 *)&container->end_ns)
		return;
	if (calls != count || leaves != 6 * count)
		give_up("%lu rounds gave %lu calls and %lu leaves", count, calls, leaves);
	tally(EXACT_COUNTS);
}

static void check_conservation(const struct slot *slot, const struct ktau_container *container)
{
	struct ktau_cell *cells = g_new(struct ktau_cell, slot->watch->info.nr_events);
	uint64_t elapsed_ns = raw_read(container, cells, slot->watch->info.nr_events), sum_ns = 0;

	elapsed_ns -= container->start_ns;
	for (uint32_t cell = 0; cell < slot->watch->info.nr_events; cell++) {
		if (cell < KTAU_EV_SUM_SYSCALL || cell > KTAU_EV_SUM_KERNEL)
			sum_ns += cells[cell].excl_ns;
	}
	g_free(cells);
	if (sum_ns != elapsed_ns)
		give_up("the mapped cells add up to %lu ns of %lu", sum_ns, elapsed_ns);
}

static void give_hints(struct raw_watch *watch)
{
	volatile struct ktau_hints *hints = AT_RISK(mmap(NULL, getpagesize(), PROT_WRITE, MAP_SHARED,
							 watch->fd, KTAU_OFF_CONTROL));

	if (hints == MAP_FAILED)
		return;
	hints->ack = below(100);
	hints->quiet = below(2);
	move_work();
	hints->quiet = 0;
	munmap((void *)hints, getpagesize());
}

void move_map(void)
{
	struct slot *slot = &one_of(slots);
	struct ktau_container *container;
	size_t bytes;

	if (!slot->watch)
		return;
	bytes = slot->watch->info.map_bytes;
	container = AT_RISK(mmap(NULL, bytes, PROT_READ, MAP_SHARED, slot->watch->fd, 0));
	if (container == MAP_FAILED)
		return;
	give_hints(slot->watch);
	count_own_calls(slot, container);
	check_conservation(slot, container);
	/* Sometimes the mapping is the last to go, in two pieces. */
	if (one_in(10))
		empty(slot);
	munmap(container, getpagesize());
	munmap((char *)container + getpagesize(), bytes - getpagesize());
}
