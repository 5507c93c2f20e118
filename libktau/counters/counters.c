// SPDX-License-Identifier: MIT
/* Opening and closing counters. Each set is a watch that covers one thread. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/atomic.h"
#include "base/error.h"
#include "counters.h"
#include "events/eventlist.h"
#include "kernel/container.h"
#include "kernel/device.h"

__thread uint64_t ktau_thread_serial __attribute__((tls_model("initial-exec"))) = KTAU_NO_SERIAL;

static const char *place_name(const struct ktau_eventlist *list, size_t i)
{
	return list->names[list->selected[i].cell];
}

static size_t set_bytes(const struct ktau_eventlist *list)
{
	size_t bytes = getpagesize() - sizeof(struct ktau_owner) + sizeof(struct ktau_counters);

	for (size_t i = 0; i < list->nr_selected; i++)
		bytes += sizeof(struct ktau_counter) + sizeof(struct ktau_reading) + sizeof(char *) +
			 strlen(place_name(list, i)) + 1;
	return bytes;
}

/* Map a set that has the size and the names of @list. */
static int map_set(const struct ktau_eventlist *list, struct ktau_counters **out)
{
	size_t bytes = set_bytes(list);
	char *page = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	struct ktau_counters *c;
	char *text;

	if (page == MAP_FAILED)
		return ktau_fail(-ENOMEM, "out of memory for the counters");
	c = (struct ktau_counters *)(page + getpagesize() - sizeof(c->owner));
	c->set_bytes = bytes;
	c->size = list->nr_selected;
	c->scratch = (struct ktau_reading *)(c->places + c->size);
	c->names = (const char **)(c->scratch + c->size);
	text = (char *)(c->names + c->size);
	for (size_t i = 0; i < c->size; i++) {
		c->names[i] = text;
		text = stpcpy(text, place_name(list, i)) + 1;
	}
	*out = c;
	return 0;
}

static void *owner_page(struct ktau_counters *c)
{
	return (char *)c + sizeof(c->owner) - getpagesize();
}

static int set_owner(struct ktau_counters *c)
{
	static uint64_t last_serial;

	if (madvise(owner_page(c), getpagesize(), MADV_WIPEONFORK))
		return ktau_fail(-errno, "cannot guard the counters against fork: madvise: %s",
				 ktau_strerror(errno));

	if (ktau_thread_serial == KTAU_NO_SERIAL)
		ktau_thread_serial = uatomic_add_return(&last_serial, 1);
	c->owner.serial = ktau_thread_serial;
	return 0;
}

static void bind_places(struct ktau_counters *c, const struct ktau_eventlist *list,
			const struct ktau_container *container)
{
	const struct ktau_cell *cells = ktau_container_cells(container);

	c->container = container;
	c->clock = container->clock;
	c->user = &cells[KTAU_EV_USER];
	c->first_user = c->size;
	for (size_t i = c->size; i--;) {
		c->places[i].cell = &cells[list->selected[i].cell];
		if (c->places[i].cell == c->user)
			c->first_user = i;
	}
	c->owner.fast_serial = c->first_user ? c->owner.serial : 0;
}

static int start(struct ktau_counters *c, const struct ktau_eventlist *list, int fd)
{
	const struct ktau_container *container;
	struct ktau_watch_info info;
	int err;

	err = set_owner(c);
	if (err)
		return err;
	err = ktau_device_describe(fd, &info) ?: ktau_device_attach(fd, KTAU_TARGET_THREAD, 0, 0);
	if (err)
		return err;
	err = ktau_device_map(fd, &info, &container);
	if (err)
		return err;
	c->container_bytes = info.map_bytes;
	bind_places(c, list, container);
	return 0;
}

/* Sets @out even on failure, for the caller to close. */
static int create(int fd, const char *events, struct ktau_counters **out)
{
	struct ktau_create request = {};
	struct ktau_eventlist list;
	int err;

	err = ktau_eventlist_resolve(&list, fd, events, KTAU_LIST_ONE_PLACE);
	if (!err && !list.nr_selected)
		err = ktau_fail(-EINVAL,
				"the event list is empty: name some events, in the call or in KTAU_EVENT");
	err = err ?: ktau_eventlist_create(&list, fd, &request);
	err = err ?: map_set(&list, out);
	if (!err && *out)
		err = start(*out, &list, fd);
	ktau_eventlist_free(&list);
	return err;
}

/*
 * Take the readings that later ones are relative to. The open's own work must not count, including
 * its page faults. So a first read touches every page.
 */
static int take_base(struct ktau_counters *c)
{
	int err = 0;

	for (int round = 0; round < 2 && !err; round++) {
		err = ktau_counters_read(c, c->scratch, c->size);
		for (size_t i = 0; i < c->size && !err; i++) {
			c->places[i].base.calls += c->scratch[i].calls;
			c->places[i].base.incl_ns += c->scratch[i].incl_ns;
			c->places[i].base.excl_ns += c->scratch[i].excl_ns;
		}
	}
	return err ? ktau_fail(err, "the counters were detached as they were opened") : 0;
}

static int open_counters(const char *events, struct ktau_counters **out)
{
	struct ktau_counters *c = NULL;
	int fd = ktau_device_open(NULL);
	int err;

	if (fd < 0)
		return fd;
	err = create(fd, events ?: secure_getenv("KTAU_EVENT"), &c);
	ktau_device_close(fd);
	if (!err && c)
		err = take_base(c);
	if (err)
		ktau_counters_close(c);
	else
		*out = c;
	return err;
}

int ktau_counters_open(const char *events, struct ktau_counters **out)
{
	int saved_errno = errno, err;

	if (!out)
		return ktau_fail(-EINVAL, "the place for the counters is NULL");
	*out = NULL;
	err = open_counters(events, out);
	errno = saved_errno;
	return err;
}

size_t ktau_counters_size(const struct ktau_counters *c)
{
	return c ? c->size : 0;
}

const char *ktau_counters_name(const struct ktau_counters *c, size_t i)
{
	return i < ktau_counters_size(c) ? c->names[i] : NULL;
}

void ktau_counters_close(struct ktau_counters *c)
{
	int saved_errno = errno;

	if (!c)
		return;
	/* A forked child has no container, and may have mapped something else in its place. */
	if (c->container && c->owner.serial)
		munmap((void *)c->container, c->container_bytes);
	munmap(owner_page(c), c->set_bytes);
	errno = saved_errno;
}
