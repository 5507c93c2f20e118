/* SPDX-License-Identifier: GPL-2.0 */
/* Just enough of io_uring to give its workers something to do. */
#ifndef SELFTESTS_URING_H
#define SELFTESTS_URING_H

#include <linux/io_uring.h>

struct uring {
	int fd;
	struct io_uring_params params;
	char *queues;
};

/* Make a ring, and submit @count requests to it. Returns 0 or -errno; either way, close it. */
int uring_start(struct uring *ring, unsigned int setup_flags, const struct io_uring_sqe *requests,
		unsigned int count);
unsigned int uring_completed(const struct uring *ring);
void uring_close(struct uring *ring);

#endif /* SELFTESTS_URING_H */
