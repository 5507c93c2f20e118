/* SPDX-License-Identifier: MIT */
/* fdatasync() in a thread of its own, so that a busy disk does not hold up the intervals. */
#ifndef KTAU_COLLECTOR_FILE_SYNC_H
#define KTAU_COLLECTOR_FILE_SYNC_H

#include <pthread.h>
#include <stdbool.h>

/* Start with zeros. */
struct file_sync {
	pthread_t thread;
	bool started;
};

/* This does nothing while the last one is under way. The caller may close @fd at once. */
void file_sync_start(struct file_sync *sync, int fd);
void file_sync_wait(struct file_sync *sync);

#endif /* KTAU_COLLECTOR_FILE_SYNC_H */
