/* SPDX-License-Identifier: MIT */
/*
 * /dev/ktau.
 *
 * These make their system calls directly: they keep errno, are no cancellation
 * points, allocate nothing, and pass by any wrapper of open() or close(). They
 * return a negative errno value on failure. All but ktau_device_ioctl() then
 * leave a sentence with the cause and the fix in ktau_last_error().
 */
#ifndef KTAU_DEVICE_H
#define KTAU_DEVICE_H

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

/* Any request. Returns 0 or the kernel's error, and sets no sentence. */
int ktau_device_ioctl(int fd, unsigned long request, void *argument);

int ktau_device_info(int fd, struct ktau_info *info);

/* To create a watch, see ktau_eventlist_create(). */
int ktau_device_join(int fd, uint64_t watch);
int ktau_device_describe(int fd, struct ktau_watch_info *info);

/* The arguments are those of struct ktau_target. */
int ktau_device_attach(int fd, enum ktau_target_scope scope, uint32_t pid, uint32_t flags);

/*
 * Map the calling thread's container, which is @info->map_bytes long, or its
 * control page. Either keeps the watch alive until munmap(), and neither is
 * there in a forked child.
 */
int ktau_device_map(int fd, const struct ktau_watch_info *info,
		    const struct ktau_container **container);
int ktau_device_map_hints(int fd, struct ktau_hints **hints);

#endif /* KTAU_DEVICE_H */
