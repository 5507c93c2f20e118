// SPDX-License-Identifier: GPL-2.0
/* Moves on watches. The helpers check every snapshot and slice that these read. */

#include <linux/netlink.h>
#include <poll.h>
#include <sys/mman.h>
#include <unistd.h>

#include "raw_netlink.h"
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
	if (slot->watch)
		check_and_close(slot->watch);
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
static bool create_at_risk(struct ktau_create create)
{
	int err, fd = raw_open();

	create.size = sizeof(create);
	err = AT_RISK(raw_ioctl(fd, KTAU_IOC_CREATE, &create));
	close(fd);
	return !err;
}

struct ktau_create any_recording(void)
{
	return (struct ktau_create){
		.flags = WATCH_RECORD | below(2) * KTAU_WATCH_LAZY_RING,
		.ring_bytes = one_in(3) ? 0 : 16 << 10 << below(4),
		.nr_paths = one_in(2) ? 0 : 1 + below(64),
		.sample_hz = one_in(4) ? 0 : 1 + below(KTAU_MAX_SAMPLE_HZ),
	};
}

bool move_create(void)
{
	struct ktau_create create = one_in(2) ? any_recording() : (struct ktau_create){};
	struct slot *slot = &one_of(slots);
	uint32_t ids[MAX_FUNCTIONS];

	create.flags |= below(2 * KTAU_WATCH_SHARED);
	if (create.flags & KTAU_WATCH_PROFILE && one_in(2))
		create.flags |= KTAU_WATCH_WAITS;
	if (!one_in(3)) {
		create.functions = (uintptr_t)ids;
		create.nr_functions = choose_functions(ids);
	}
	if (slot->watch)
		return create_at_risk(create);
	if (raw_try_create(create, NULL, &slot->watch))
		return false;
	slot->sole_reader = true;
	slot->has_leaf = create.nr_functions;
	one_of(board->watches) = slot->watch->info.id;
	if (!one_in(3))
		raw_attach(slot->watch, below(2), 0);
	return true;
}

bool move_join(void)
{
	struct slot *slot = &one_of(slots);

	empty(slot);
	return !raw_join(one_in(3) ? board->unread_watch : one_of(board->watches), &slot->watch);
}

bool move_close(void)
{
	struct slot *slot = &one_of(slots);
	bool was_open = slot->watch;

	empty(slot);
	return was_open;
}

/* A slot with a watch, unless all are empty. */
static struct slot *any_slot(void)
{
	size_t index = below(COUNT_OF(slots));

	for (size_t i = 1; i < COUNT_OF(slots) && !slots[index].watch; i++)
		index = (index + 1) % COUNT_OF(slots);
	return &slots[index];
}

static bool aim(int (*act)(struct raw_watch *, enum ktau_target_scope, pid_t))
{
	enum ktau_target_scope scope = one_in(25) ? KTAU_TARGET_ALL : below(2);
	pid_t pid = scope == KTAU_TARGET_ALL || one_in(2) ? 0 : one_of(board->victims);
	struct raw_watch *watch = any_slot()->watch;

	return watch && !AT_RISK(act(watch, scope, pid));
}

bool move_attach(void)
{
	return aim(raw_attach);
}

bool move_renew(void)
{
	struct raw_watch *watch = any_slot()->watch;

	return watch && !AT_RISK(raw_renew(watch, one_in(2) ? 0 : one_of(board->victims)));
}

bool move_follow(void)
{
	struct raw_watch *watch = any_slot()->watch;

	/* All workers share that watch, which would then cover none outside the cgroup. */
	return watch && watch->info.id != board->unread_watch && !AT_RISK(follow_any_cgroup(watch));
}

bool move_detach(void)
{
	return aim(raw_detach);
}

static int take(struct raw_watch *watch, bool changed, GPtrArray *threads)
{
	if (changed)
		return raw_try_changed(watch, threads);
	return raw_try_snapshots(watch, one_in(4) ? one_of(board->victims) : 0, threads);
}

static bool take_twice(bool changed)
{
	g_autoptr(GPtrArray) earlier = g_ptr_array_new_with_free_func(g_free);
	g_autoptr(GPtrArray) later = g_ptr_array_new_with_free_func(g_free);
	struct raw_watch *watch = any_slot()->watch;

	if (!watch)
		return false;
	AT_RISK(take(watch, changed, earlier));
	take(watch, changed, later);
	check_snapshots(&watch->info, NULL, earlier);
	check_snapshots(&watch->info, earlier, later);
	return later->len;
}

bool move_snapshot(void)
{
	return take_twice(false);
}

bool move_changed(void)
{
	return take_twice(true);
}

/* Beside other readers, each message can only be checked alone. */
static bool read_some(struct raw_watch *watch)
{
	g_autofree char *buffer = g_malloc(watch->info.max_message);
	ssize_t got = AT_RISK(read(watch->fd, buffer, watch->info.max_message));
	const struct ktau_msg *message;

	for (ssize_t at = 0; at < got; at += message->size) {
		message = (const void *)(buffer + at);
		if (message->type == KTAU_MSG_SAMPLE) {
			raw_check_sample(&watch->info, (const void *)message);
			check_sample((const void *)message);
			continue;
		}
		REQUIRE(message->type == KTAU_MSG_THREAD);
		raw_check_thread(&watch->info, (const void *)message);
		check_thread(&watch->info, (const void *)message);
		tally(ENDINGS);
	}
	return got > 0;
}

bool move_drain(void)
{
	struct slot *slot = any_slot();

	if (!slot->watch)
		return false;
	poll(&(struct pollfd){ .fd = slot->watch->fd, .events = POLLIN }, 1, below(3));
	if (slot->sole_reader)
		return !AT_RISK(raw_drain(slot->watch)) && slot->watch->histories->len;
	return slot->watch->info.id == board->unread_watch && read_some(slot->watch);
}

bool move_map(void)
{
	struct slot *slot = any_slot();
	struct ktau_container *container;
	size_t bytes;
	bool lasted;

	if (!slot->watch)
		return false;
	bytes = slot->watch->info.map_bytes;
	container = AT_RISK(mmap(NULL, bytes, PROT_READ, MAP_SHARED, slot->watch->fd, 0));
	if (container == MAP_FAILED)
		return false;
	lasted = check_container(slot->watch, container, slot->has_leaf && functions_are_exact);
	/* Sometimes the mapping is the last to go, in two pieces. */
	if (one_in(10))
		empty(slot);
	munmap(container, getpagesize());
	munmap((char *)container + getpagesize(), bytes - getpagesize());
	return lasted;
}

bool move_list(void)
{
	g_autoptr(GArray) watches = raw_dump(KTAU_CMD_GET_WATCHES);

	for (unsigned int i = 0; getuid() && i < watches->len; i++)
		REQUIRE(g_array_index(watches, struct raw_reply, i).number[KTAU_A_UID] == getuid());
	AT_RISK(raw_netlink(KTAU_CMD_GET_PROBES, NLM_F_DUMP, NULL, 0, NULL));
	return watches->len;
}
