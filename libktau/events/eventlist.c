// SPDX-License-Identifier: MIT
/* An event list and its watch. */
#include <errno.h>
#include <stdlib.h>

#include "base/error.h"
#include "eventlist.h"
#include "kernel/device.h"

int ktau_eventlist_of_watch(struct ktau_eventlist *list, int fd)
{
	return ktau_eventlist_resolve(list, fd, NULL, KTAU_LIST_JOINED);
}

static int function_refused(int err, const char *name)
{
	switch (err) {
	case -ENOENT:
		return ktau_fail(err, "no such symbol '%.200s' any more: its module was unloaded", name);
	case -EOPNOTSUPP:
		return ktau_fail(err, "'%.200s' is not traceable: the kernel refuses a probe there; select its caller",
				 name);
	case -EACCES:
		return ktau_fail(err, "'%.200s' is not permitted: an administrator can allow it with ktau allow add",
				 name);
	default:
		return ktau_fail(err, "cannot probe '%.200s': %s", name, ktau_strerror(err));
	}
}

static const char *watch_refused(int err)
{
	switch (err) {
	case -EPERM:
		return "kernel functions are not permitted under lockdown at confidentiality; select only built-in events";
	case -E2BIG:
		return "it is past the module's limits; select fewer functions, or a smaller buffer";
	case -EMFILE:
		return "you have as many watches as you may; close some, or have max_user_watches raised in /sys/module/ktau/parameters";
	case -EDQUOT:
		return KTAU_QUOTA_CAUSE;
	case -EBUSY:
		return "ftrace or kprobes are switched off; try: sudo sysctl kernel.ftrace_enabled=1";
	case -EINVAL:
		return "the loaded ktau.ko is older than this program; try: sudo modprobe -r ktau && sudo modprobe ktau";
	default:
		return ktau_strerror(err);
	}
}

static int try_create(const struct ktau_eventlist *list, int fd, struct ktau_create *request)
{
	request->functions = (uintptr_t)(list->ids + list->nr_fixed);
	request->nr_functions = list->nr_events - list->nr_fixed;
	return ktau_device_create(fd, request);
}

int ktau_eventlist_create(struct ktau_eventlist *list, int fd, struct ktau_create *request)
{
	int err = try_create(list, fd, request);
	struct ktau_eventlist again;

	/*
	 * The module learns which functions kprobes refuse only by trying. It has now flagged all
	 * of them.
	 */
	if (err == -EOPNOTSUPP) {
		err = ktau_eventlist_resolve(&again, fd, list->text, list->flags);
		if (err)
			return err;
		ktau_eventlist_free(list);
		*list = again;
		err = try_create(list, fd, request);
	}
	if (!err)
		return 0;
	if (request->refused < request->nr_functions && err != -EPERM && err != -EBUSY)
		return function_refused(err, list->names[list->nr_fixed + request->refused]);
	return ktau_fail(err, "cannot start measuring: %s", watch_refused(err));
}

void ktau_eventlist_free(struct ktau_eventlist *list)
{
	for (uint32_t cell = 0; cell < list->nr_events; cell++)
		free(list->names[cell]);
	free(list->names);
	free(list->ids);
	free(list->selected);
	free(list->text);
	free(list->note);
	*list = (struct ktau_eventlist){};
}
