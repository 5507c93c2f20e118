/* SPDX-License-Identifier: MIT */
/*
 * The requests of /dev/ktau. No other code of the library or the tool talks to the device.
 *
 * These functions make their system calls directly, so they keep errno, are not cancellation
 * points, do not call malloc(), and bypass any wrapper of open() or close(). On failure they
 * return a negative errno value. Unless they say otherwise, they also leave a message with the
 * cause and the fix in ktau_last_error().
 */
#ifndef KTAU_DEVICE_H
#define KTAU_DEVICE_H

#include <stddef.h>
#include <stdint.h>

#include <linux/ktau.h>

/* What -EDQUOT means. */
#define KTAU_QUOTA_CAUSE \
	"your watches hold all the kernel memory that they may; select fewer functions, or have max_user_mb raised in /sys/module/ktau/parameters"

/*
 * Open the device, close-on-exec, and check its ABI. @info may be NULL. Returns
 * the descriptor; -ENOENT without the module, -EACCES without permission, -EPROTO
 * for another ABI, or open()'s error.
 */
int ktau_device_open(struct ktau_info *info);

/* A negative @fd is ignored. */
void ktau_device_close(int fd);

int ktau_device_info(int fd, struct ktau_info *info);

/* A run of struct ktau_event_desc, which belongs to the caller. Start with zeros. */
struct ktau_catalog {
	char *data;
	uint32_t len;
	uint32_t room;
	uint32_t count;
};

#define ktau_catalog_for_each(event, catalog)						\
	for (const struct ktau_event_desc *event = (const void *)(catalog)->data;	\
	     (uintptr_t)event - (uintptr_t)(catalog)->data < (catalog)->len;		\
	     event = (const void *)((const char *)event + event->size))

/*
 * Replace the events in @catalog with the answer. A failure leaves it empty, and sets no message.
 */
int ktau_device_events(int fd, enum ktau_events_query query, uint64_t key,
		       struct ktau_catalog *catalog);
void ktau_catalog_free(struct ktau_catalog *catalog);

/* This sets no message. Most callers want ktau_eventlist_create(), which explains a refusal. */
int ktau_device_create(int fd, struct ktau_create *request);
int ktau_device_join(int fd, uint64_t watch);
int ktau_device_describe(int fd, struct ktau_watch_info *info);

/* The arguments are those of struct ktau_target. */
int ktau_device_attach(int fd, enum ktau_target_scope scope, uint32_t pid, uint32_t flags);
/* The arguments are those of struct ktau_cgroup. */
int ktau_device_attach_cgroup(int fd, int directory, const char *path, uint32_t flags);
/* This sets no message. */
int ktau_device_detach(int fd, enum ktau_target_scope scope, uint32_t pid);

/**
 * struct ktau_receiver - where the module's messages go
 * @buffer: scratch space, which the caller owns
 * @room: its size, which is at least the watch's max_message
 * @visit: called for each message. It returns 0, or a negative errno value that ends the request.
 * @context: passed to @visit
 */
struct ktau_receiver {
	char *buffer;
	size_t room;
	int (*visit)(void *context, const struct ktau_msg *message);
	void *context;
};

/* Take a snapshot of each live thread of process @pid, or with 0 of all. This sets no message. */
int ktau_device_snapshots(int fd, uint32_t pid, const struct ktau_receiver *receiver);
/* Likewise, with KTAU_SNAPSHOT_CHANGED. */
int ktau_device_changed(int fd, const struct ktau_receiver *receiver);

/* Read one buffer of queued messages. Returns its bytes, 0 if there are none; sets no message. */
long ktau_device_read(int fd, const struct ktau_receiver *receiver);

/*
 * Map the calling thread's container, which is @info->map_bytes long, or its
 * control page. Either keeps the watch alive until munmap(), and neither is
 * there in a forked child.
 */
int ktau_device_map(int fd, const struct ktau_watch_info *info,
		    const struct ktau_container **container);
int ktau_device_map_hints(int fd, struct ktau_hints **hints);

#endif /* KTAU_DEVICE_H */
