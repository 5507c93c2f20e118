// SPDX-License-Identifier: MIT
/* Finding or making the watch that a program records with. */
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/sys.h"
#include "collect/watch.h"
#include "kernel/device.h"
#include "tracer/held.h"
#include "tracer/recorder.h"
#include "tracer/watch_open.h"

static int open_joined(uint64_t watch)
{
	int fd = ktau_device_open(NULL);
	int err = fd < 0 ? fd : ktau_device_join(fd, watch);

	if (!err)
		return fd;
	ktau_device_close(fd);
	return err;
}

int ktau_watch_open_anew(void)
{
	return ktau_config.watch.id ? open_joined(ktau_config.watch.id) : -ENOENT;
}

int ktau_watch_open(void)
{
	int held = ktau_held_get(HELD_DEVICE);
	struct ktau_watch_info info;

	if (held < 0 || ktau_device_describe(held, &info))
		return ktau_watch_open_anew();
	return ktau_sys(fcntl, held, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
}

int ktau_watch_map_hints(int fd)
{
	struct ktau_hints *hints;
	int err;

	if (ktau_hints())
		return 0;
	err = ktau_device_map_hints(fd, &hints);
	if (err)
		return err;
	uatomic_set(&hints->quiet, 1);
	ktau_self.hints = hints;
	ktau_self.generation = ktau_process->generation;
	return 0;
}

void ktau_watch_pin(int fd)
{
	struct ktau_hints *never_unmapped;

	ktau_device_map_hints(fd, &never_unmapped);
}

/* Counter records need the selected events by cell. */
static void index_selection(const struct ktau_eventlist *list)
{
	if (!list->nr_selected || !ktau_config.settings.trace)
		return;
	ktau_config.selected = calloc(ktau_config.watch.nr_events, 1);
	for (uint32_t i = 0; ktau_config.selected && i < list->nr_selected; i++) {
		if (list->selected[i].cell < ktau_config.watch.nr_events)
			ktau_config.selected[list->selected[i].cell] |= 1 << list->selected[i].value;
	}
}

static int join_watch(void)
{
	const struct ktau_settings *settings = &ktau_config.settings;
	int fd = open_joined(settings->watch);
	int err = fd < 0 ? fd : ktau_watch_map_hints(fd);

	err = err ?: ktau_device_describe(fd, &ktau_config.watch);
	if (err) {
		ktau_device_close(fd);
		return err;
	}
	/* Errors are ignored, because the process that made the watch has reported them. */
	if (settings->events && settings->trace)
		ktau_eventlist_resolve(&ktau_config.list, fd, settings->events, KTAU_LIST_JOINED);
	return fd;
}

static int create_from(int fd, const char *events)
{
	int err = ktau_eventlist_resolve(&ktau_config.list, fd, events, 0);

	err = err ?: ktau_watch_create(fd, &ktau_config.settings, &ktau_config.list,
				       &ktau_config.watch);
	if (err)
		ktau_eventlist_free(&ktau_config.list);
	return err;
}

/* With a bad event list the program runs on, and has the built-in events. */
static int create_with_events(int fd)
{
	char text[KTAU_ERROR_MAX + 64];

	if (!ktau_config.settings.events)
		return create_from(fd, NULL);
	if (!create_from(fd, ktau_config.settings.events))
		return 0;
	snprintf(text, sizeof(text), "KTAU_EVENT is ignored: %s", ktau_last_error());
	ktau_warn(text);
	return create_from(fd, NULL);
}

static int create_watch(void)
{
	int fd = ktau_device_open(NULL);
	int err = fd < 0 ? fd : create_with_events(fd);

	err = err ?: ktau_device_attach(fd, KTAU_TARGET_PROCESS, 0, 0);
	err = err ?: ktau_watch_map_hints(fd);
	if (err) {
		ktau_device_close(fd);
		return err;
	}
	if (ktau_config.list.note)
		ktau_warn(ktau_config.list.note);
	ktau_config.made_watch = true;
	return fd;
}

/* A collector's watch that cannot be joined is not replaced while the collector lives. */
static bool may_create(void)
{
	if (!ktau_process->standalone)
		ktau_handover(KTAU_HANDOVER_WAKE, -1);
	return ktau_process->standalone;
}

void ktau_watch_start(void)
{
	int fd = ktau_config.settings.watch ? join_watch() : -ENOENT;

	if (fd < 0 && may_create())
		fd = create_watch();
	if (fd < 0) {
		ktau_config.watch.id = 0;
		snprintf(ktau_config.no_kernel, sizeof(ktau_config.no_kernel), "%s",
			 *ktau_last_error() ? ktau_last_error() : "the collector has no watch");
		return;
	}
	if (ktau_process->standalone)
		ktau_watch_pin(fd);
	ktau_device_close(fd);
	index_selection(&ktau_config.list);
}
