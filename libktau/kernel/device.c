// SPDX-License-Identifier: MIT
#include <errno.h>
#include <fcntl.h>
#include <stdbool.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/error.h"
#include "base/sys.h"
#include "device.h"

/* The fixed events fit in this, so most queries need only one request. */
#define CATALOG_FIRST_ROOM	16384

static bool module_is_loaded(void)
{
	return !ktau_sys(faccessat, AT_FDCWD, "/sys/module/ktau", F_OK);
}

static int open_failed(int err)
{
	const char *fix = "run: ktau doctor";

	if (err == -ENXIO || err == -ENODEV)
		err = -ENOENT;
	if (err == -ENOENT && module_is_loaded())
		fix = "the module is loaded; in a container, pass the device in";
	else if (err == -ENOENT)
		fix = "the module is not loaded; try: sudo modprobe ktau";
	else if (err == -EACCES)
		fix = "it is for root and the group ktau; try: sudo usermod -aG ktau $USER, and log in again";
	else if (err == -EPERM)
		fix = "a device cgroup or a security module forbids it; allow the device there";
	else if (err == -EMFILE)
		fix = "KTAU needs one descriptor for a moment; raise ulimit -n";
	return ktau_fail(err, "cannot open " KTAU_DEVICE ": %s: %s", ktau_strerror(err), fix);
}

static int ktau_device_ioctl(int fd, unsigned long request, void *argument)
{
	long result;

	do {
		result = ktau_sys(ioctl, fd, request, argument);
	} while (result == -EINTR);
	return result < 0 ? result : 0;
}

int ktau_device_info(int fd, struct ktau_info *info)
{
	int err;

	*info = (struct ktau_info){ .size = sizeof(*info) };
	err = ktau_device_ioctl(fd, KTAU_IOC_INFO, info);
	if (err)
		return ktau_fail(-EPROTO,
				 KTAU_DEVICE " does not answer as ktau.ko does (%s): remove it, then: sudo modprobe ktau",
				 ktau_strerror(err));
	if (info->abi != KTAU_ABI_VERSION)
		return ktau_fail(-EPROTO,
				 "the loaded ktau.ko has ABI version %u, but libktau " KTAU_RELEASE " needs version %u: install both from one release, then: sudo rmmod ktau && sudo modprobe ktau",
				 info->abi, KTAU_ABI_VERSION);
	return 0;
}

int ktau_device_open(struct ktau_info *info)
{
	int fd = ktau_sys(openat, AT_FDCWD, KTAU_DEVICE, O_RDWR | O_CLOEXEC);
	struct ktau_info unwanted;
	int err;

	if (fd < 0)
		return open_failed(fd);
	err = ktau_device_info(fd, info ?: &unwanted);
	if (err)
		ktau_device_close(fd);
	return err ?: fd;
}

void ktau_device_close(int fd)
{
	if (fd >= 0)
		ktau_sys(close, fd);
}

void ktau_catalog_free(struct ktau_catalog *catalog)
{
	if (catalog->data)
		ktau_sys(munmap, catalog->data, (size_t)catalog->room);
	*catalog = (struct ktau_catalog){};
}

/* This maps pages, because malloc() is not safe in a signal handler. */
static int catalog_reserve(struct ktau_catalog *catalog, size_t bytes)
{
	long address;

	if (bytes <= catalog->room)
		return 0;
	ktau_catalog_free(catalog);
	address = ktau_sys(mmap, NULL, bytes, (long)(PROT_READ | PROT_WRITE),
			   (long)(MAP_PRIVATE | MAP_ANONYMOUS), -1L, 0L);
	if (address < 0)
		return -ENOMEM;
	catalog->data = (char *)address;
	catalog->room = bytes;
	return 0;
}

int ktau_device_events(int fd, enum ktau_events_query query, uint64_t key,
		       struct ktau_catalog *catalog)
{
	struct ktau_events request = {
		.size = sizeof(request), .query = query, .key = key, .len = CATALOG_FIRST_ROOM,
	};
	int err;

	do {
		err = catalog_reserve(catalog, request.len);
		request.buf = (uintptr_t)catalog->data;
		request.len = catalog->room;
		request.count = 0;
		err = err ?: ktau_device_ioctl(fd, KTAU_IOC_EVENTS, &request);
	} while (err == -ENOSPC);
	catalog->len = err ? 0 : request.len;
	catalog->count = err ? 0 : request.count;
	return err;
}

int ktau_device_create(int fd, struct ktau_create *request)
{
	request->size = sizeof(*request);
	request->refused = ~0U;
	return ktau_device_ioctl(fd, KTAU_IOC_CREATE, request);
}

int ktau_device_join(int fd, uint64_t watch)
{
	struct ktau_join request = { .size = sizeof(request), .watch = watch };
	int err = ktau_device_ioctl(fd, KTAU_IOC_JOIN, &request);

	if (!err)
		return 0;
	return ktau_fail(err, "cannot join watch %llu: %s", request.watch,
			 err == -ENOENT ? "it has ended, or is another user's" : ktau_strerror(err));
}

int ktau_device_describe(int fd, struct ktau_watch_info *info)
{
	int err;

	*info = (struct ktau_watch_info){ .size = sizeof(*info) };
	err = ktau_device_ioctl(fd, KTAU_IOC_WATCH, info);
	return err ? ktau_fail(err, "cannot describe the watch: %s", ktau_strerror(err)) : 0;
}

static const char *attach_cause(int err, enum ktau_target_scope scope)
{
	switch (err) {
	case -EPERM:
		if (scope == KTAU_TARGET_ALL)
			return "not permitted: that needs CAP_PERFMON; try sudo, or name your own processes";
		return "not permitted: it is another user's, not dumpable, more capable than you, or a kernel thread; for all but the last, try sudo";
	case -EBUSY:
		return "a thread can be in at most four watches; close other counters, or end a ktau run, attach or top";
	case -EDQUOT:
		return KTAU_QUOTA_CAUSE;
	default:
		return ktau_strerror(err);
	}
}

_Static_assert(KTAU_THREAD_WATCHES == 4, "attach_cause() names the number");

int ktau_device_attach(int fd, enum ktau_target_scope scope, uint32_t pid, uint32_t flags)
{
	struct ktau_target request = {
		.size = sizeof(request), .flags = flags, .scope = scope, .pid = pid,
	};
	const char *kind = scope == KTAU_TARGET_THREAD ? "thread" : "process";
	int err = ktau_device_ioctl(fd, KTAU_IOC_ATTACH, &request);

	if (!err)
		return 0;
	if (scope == KTAU_TARGET_ALL)
		return ktau_fail(err, "cannot measure the whole node: %s", attach_cause(err, scope));
	if (!pid)
		return ktau_fail(err, "cannot measure this %s: %s", kind, attach_cause(err, scope));
	return ktau_fail(err, "cannot measure %s %u: %s", kind, pid, attach_cause(err, scope));
}

int ktau_device_attach_cgroup(int fd, int directory, const char *path, uint32_t flags)
{
	struct ktau_cgroup request = {
		.size = sizeof(request), .flags = flags, .fd = directory, .path = (uintptr_t)path,
	};
	int err = ktau_device_ioctl(fd, KTAU_IOC_CGROUP, &request);

	if (err == -EMFILE)
		return ktau_fail(err, "cannot watch more than %d cgroups at once; end a ktau attach or top, or try sudo",
				 KTAU_USER_CGROUPS);
	if (err == -ENOTTY)
		return ktau_fail(err, "the loaded ktau.ko is too old to watch a cgroup; try: sudo rmmod ktau && sudo modprobe ktau");
	return err ? ktau_fail(err, "cannot watch the cgroup: %s", ktau_strerror(err)) : 0;
}

int ktau_device_detach(int fd, enum ktau_target_scope scope, uint32_t pid)
{
	struct ktau_target request = { .size = sizeof(request), .scope = scope, .pid = pid };

	return ktau_device_ioctl(fd, KTAU_IOC_DETACH, &request);
}

static int visit_messages(const struct ktau_receiver *receiver, size_t bytes)
{
	int err = 0;

	for (size_t offset = 0; offset < bytes && !err;) {
		const struct ktau_msg *message = (const void *)(receiver->buffer + offset);

		err = receiver->visit(receiver->context, message);
		offset += message->size;
	}
	return err;
}

static int take_snapshots(int fd, uint32_t pid, uint32_t flags, const struct ktau_receiver *receiver)
{
	struct ktau_snapshot request = {
		.size = sizeof(request), .pid = pid, .buf = (uintptr_t)receiver->buffer, .flags = flags,
	};
	int err;

	do {
		request.len = receiver->room;
		err = ktau_device_ioctl(fd, KTAU_IOC_SNAPSHOT, &request);
		err = err ?: visit_messages(receiver, request.len);
	} while (!err && request.len);
	return err;
}

int ktau_device_snapshots(int fd, uint32_t pid, const struct ktau_receiver *receiver)
{
	return take_snapshots(fd, pid, 0, receiver);
}

int ktau_device_changed(int fd, const struct ktau_receiver *receiver)
{
	return take_snapshots(fd, 0, KTAU_SNAPSHOT_CHANGED, receiver);
}

long ktau_device_read(int fd, const struct ktau_receiver *receiver)
{
	long bytes = ktau_sys(read, fd, receiver->buffer, receiver->room);

	return bytes <= 0 ? bytes : visit_messages(receiver, bytes) ?: bytes;
}

static int map_at(int fd, size_t bytes, long protection, long offset, void **out)
{
	long address = ktau_sys(mmap, NULL, bytes, protection, (long)MAP_SHARED, (long)fd, offset);

	if (address < 0)
		return ktau_fail(address, "cannot map this thread's counters: %s",
				 address == -ESRCH ? "it is not measured" : ktau_strerror(address));
	*out = (void *)address;
	return 0;
}

int ktau_device_map(int fd, const struct ktau_watch_info *info,
		    const struct ktau_container **container)
{
	void *address = NULL;
	int err = map_at(fd, info->map_bytes, PROT_READ, KTAU_OFF_CONTAINER, &address);

	*container = address;
	return err;
}

int ktau_device_map_hints(int fd, struct ktau_hints **hints)
{
	void *address = NULL;
	int err = map_at(fd, getpagesize(), PROT_READ | PROT_WRITE, KTAU_OFF_CONTROL, &address);

	*hints = address;
	return err;
}
