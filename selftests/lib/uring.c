// SPDX-License-Identifier: GPL-2.0

#include "libc/libc.h"
#include "support.h"
#include "uring.h"

/* One mapping holds both queues, and ends with the order of the requests. */
static size_t queues_bytes(const struct uring *ring)
{
	return ring->params.sq_off.array + ring->params.sq_entries * sizeof(uint32_t);
}

int uring_start(struct uring *ring, unsigned int setup_flags, const struct io_uring_sqe *requests,
		unsigned int count)
{
	size_t bytes = count * sizeof(*requests);
	struct io_uring_sqe *slots;

	ring->params = (struct io_uring_params){ .flags = setup_flags, .sq_thread_idle = 100000 };
	ring->queues = MAP_FAILED;
	ring->fd = syscall(SYS_io_uring_setup, count, &ring->params);
	if (ring->fd < 0)
		return -errno;
	ring->queues = mmap(NULL, queues_bytes(ring), PROT_WRITE, MAP_SHARED, ring->fd,
			    IORING_OFF_SQ_RING);
	if (ring->queues == MAP_FAILED)
		return -errno;
	slots = mmap(NULL, bytes, PROT_WRITE, MAP_SHARED, ring->fd, IORING_OFF_SQES);
	if (slots == MAP_FAILED)
		return -errno;
	memcpy(slots, requests, bytes);
	munmap(slots, bytes);

	for (unsigned int i = 0; i < count; i++)
		((uint32_t *)(ring->queues + ring->params.sq_off.array))[i] = i;
	__atomic_store_n((uint32_t *)(ring->queues + ring->params.sq_off.tail), count, __ATOMIC_RELEASE);
	if (syscall(SYS_io_uring_enter, ring->fd, count, 0, IORING_ENTER_SQ_WAKEUP, NULL, 0) < 0)
		return -errno;
	return 0;
}

unsigned int uring_completed(const struct uring *ring)
{
	return __atomic_load_n((uint32_t *)(ring->queues + ring->params.cq_off.tail), __ATOMIC_ACQUIRE);
}

void uring_close(struct uring *ring)
{
	if (ring->queues != MAP_FAILED)
		munmap(ring->queues, queues_bytes(ring));
	close(ring->fd);
}
