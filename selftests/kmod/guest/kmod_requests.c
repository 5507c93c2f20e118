// SPDX-License-Identifier: GPL-2.0
/* Each malformed ioctl, mmap and read fails with its own errno, and harms nothing. */

#include <sys/ioctl.h>
#include <sys/uio.h>

#include "expect.h"

#define BAD_POINTER ((void *)8)

static const struct command {
	unsigned long number;
	uint32_t size;
	bool needs_watch;
} commands[] = {
	{ KTAU_IOC_INFO, sizeof(struct ktau_info), false },
	{ KTAU_IOC_EVENTS, sizeof(struct ktau_events), false },
	{ KTAU_IOC_CREATE, sizeof(struct ktau_create), false },
	{ KTAU_IOC_JOIN, sizeof(struct ktau_join), false },
	{ KTAU_IOC_WATCH, sizeof(struct ktau_watch_info), true },
	{ KTAU_IOC_ATTACH, sizeof(struct ktau_target), true },
	{ KTAU_IOC_DETACH, sizeof(struct ktau_target), true },
	{ KTAU_IOC_SNAPSHOT, sizeof(struct ktau_snapshot), true },
	{ KTAU_IOC_CGROUP, sizeof(struct ktau_cgroup), true },
};

static uint32_t first_size(const struct command *c)
{
	if (c->number == KTAU_IOC_CREATE)
		return offsetof(struct ktau_create, sample_hz);
	return c->number == KTAU_IOC_SNAPSHOT ? offsetof(struct ktau_snapshot, flags) : c->size;
}

/* The result of a request of type struct ktau_@type with the given fields. */
#define REQUEST(fd, command, type, ...) raw_ioctl(fd, KTAU_IOC_##command, \
	&(struct ktau_##type){ .size = sizeof(struct ktau_##type), __VA_ARGS__ })

#define CREATE(...)	REQUEST(self->empty, CREATE, create, __VA_ARGS__)
#define EVENTS(...)	REQUEST(self->empty, EVENTS, events, __VA_ARGS__)
#define ATTACH(...)	REQUEST(self->watch->fd, ATTACH, target, __VA_ARGS__)
#define DETACH(...)	REQUEST(self->watch->fd, DETACH, target, __VA_ARGS__)
#define SNAPSHOT(...)	REQUEST(self->watch->fd, SNAPSHOT, snapshot, __VA_ARGS__)

/* Arming is slow in an emulator, so the cases share the built-in hooks. */
static void __attribute__((constructor)) keep_probes_armed(void)
{
	raw_create(0, NULL);
}

FIXTURE(request) {
	int empty;
	struct raw_watch *watch;
	char *room;
	uint32_t room_bytes;
};

FIXTURE_SETUP(request)
{
	self->empty = raw_open();
	self->watch = raw_watch_self(WATCH_RECORD & ~KTAU_WATCH_STACKS, NULL);
	self->room_bytes = self->watch->info.max_message;
	self->room = g_strnfill(self->room_bytes, 0);
	job_getppid(3);
}

/* Whatever was refused, the watch still counts. */
FIXTURE_TEARDOWN(request)
{
	job_getppid(2);
	EXPECT_CALLS(5, self->watch, raw_finish(self->watch, 0)->thread, "sys_getppid");
}

TEST_F(request, an_unknown_ioctl_is_enotty)
{
	static const unsigned long numbers[] = {
		0, KTAU_IOC_INFO - 1, KTAU_IOC_CGROUP + 1, _IO(KTAU_IOC_MAGIC + 1, 0x40),
		_IOWR(KTAU_IOC_MAGIC, 0x40, struct ktau_info), TCGETS,
	};

	for (size_t i = 0; i < COUNT_OF(numbers); i++) {
		EXPECT_EQ(-ENOTTY, raw_ioctl(self->empty, numbers[i], self->room));
		EXPECT_EQ(-ENOTTY, raw_ioctl(self->watch->fd, numbers[i], self->room));
	}
}

static int sized(int fd, const struct command *command, uint32_t size, uint8_t last_byte)
{
	static uint32_t request[2048];

	memset(request, 0, sizeof(request));
	request[0] = size;
	if (last_byte)
		((uint8_t *)request)[size - 1] = last_byte;
	return raw_ioctl(fd, command->number, request);
}

TEST_F(request, sizes_and_pointers_are_checked)
{
	long page = getpagesize();
	char *pages = mmap(NULL, 2 * page, PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	uint32_t *at_the_edge = (uint32_t *)(pages + page) - 1;

	MUST(mprotect(pages + page, page, PROT_NONE));
	for (const struct command *c = commands; c < commands + COUNT_OF(commands); c++) {
		int fd = c->needs_watch ? self->watch->fd : self->empty;
		uint32_t oldest = first_size(c);

		EXPECT_EQ(-EINVAL, sized(fd, c, 0, 0));
		EXPECT_EQ(-EINVAL, sized(fd, c, oldest - 1, 0));
		EXPECT_EQ(-E2BIG, sized(fd, c, page + 1, 0));
		EXPECT_EQ(-E2BIG, sized(fd, c, ~0U, 0));
		EXPECT_EQ(-E2BIG, sized(fd, c, c->size + 8, 1));
		EXPECT_EQ(-EFAULT, raw_ioctl(fd, c->number, NULL));
		EXPECT_EQ(-EFAULT, raw_ioctl(fd, c->number, (void *)-4096L));
		*at_the_edge = c->size;
		EXPECT_EQ(-EFAULT, raw_ioctl(fd, c->number, at_the_edge));
		if (c->needs_watch)
			EXPECT_EQ(-ENXIO, sized(self->empty, c, c->size, 0));
		if (!_metadata->passed)
			give_up("the ioctl is %#lx", c->number);
	}
}

TEST_F(request, a_newer_callers_longer_request_works)
{
	struct { struct ktau_info info; uint64_t later[4]; } longer = { .info.size = sizeof(longer) };

	EXPECT_EQ(0, raw_ioctl(self->empty, KTAU_IOC_INFO, &longer));
	EXPECT_EQ(KTAU_ABI_VERSION, longer.info.abi);
	EXPECT_EQ(0, longer.later[0] | longer.later[3]);
	EXPECT_EQ(!strcmp(getenv("KTAU_ENGINE"), "kretprobe"), longer.info.engine);
	EXPECT_EQ(KTAU_INFO_PRIVILEGED, longer.info.flags);
}

TEST_F(request, an_answer_that_cannot_be_written_is_efault)
{
	static const struct ktau_info info = { .size = sizeof(info) };
	static const struct ktau_watch_info watch = { .size = sizeof(watch) };

	EXPECT_EQ(-EFAULT, raw_ioctl(self->empty, KTAU_IOC_INFO, (void *)&info));
	EXPECT_EQ(-EFAULT, raw_ioctl(self->watch->fd, KTAU_IOC_WATCH, (void *)&watch));
}

TEST_F(request, events)
{
	struct ktau_events tight = { .size = sizeof(tight), .buf = (uintptr_t)self->room };
	uintptr_t room = (uintptr_t)self->room, endless = (uintptr_t)g_strnfill(5000, 'x');

	EXPECT_EQ(-EINVAL, EVENTS(.query = KTAU_QUERY_WATCH + 1));
	EXPECT_EQ(-ENXIO, EVENTS(.query = KTAU_QUERY_WATCH, .buf = room, .len = 4096));
	EXPECT_EQ(-EFAULT, EVENTS(.query = KTAU_QUERY_FIXED, .buf = 8, .len = 1 << 20));
	EXPECT_EQ(-EFAULT, EVENTS(.query = KTAU_QUERY_PREFIX, .key = 8));
	EXPECT_EQ(-EFAULT, EVENTS(.query = KTAU_QUERY_ALIAS, .key = 8));
	EXPECT_EQ(-EINVAL, EVENTS(.query = KTAU_QUERY_PREFIX, .key = endless));

	EXPECT_EQ(-ENOSPC, raw_ioctl(self->empty, KTAU_IOC_EVENTS, &tight));
	ASSERT_LT(tight.len, self->room_bytes);
	self->room[--tight.len] = 'x';
	EXPECT_EQ(-ENOSPC, raw_ioctl(self->empty, KTAU_IOC_EVENTS, &tight));
	EXPECT_EQ('x', self->room[tight.len - 1]);
	EXPECT_EQ(0, raw_ioctl(self->empty, KTAU_IOC_EVENTS, &tight));
	EXPECT_EQ(self->watch->info.nr_fixed, tight.count);
}

TEST_F(request, create)
{
	EXPECT_EQ(-EEXIST, REQUEST(self->watch->fd, CREATE, create));
	EXPECT_EQ(-EINVAL, CREATE(.flags = KTAU_WATCH_STACKS << 1));
	EXPECT_EQ(-EINVAL, CREATE(.flags = 1U << 31));
	EXPECT_EQ(-EINVAL, CREATE(.nr_paths = 100));
	EXPECT_EQ(-E2BIG, CREATE(.flags = WATCH_RECORD, .nr_paths = KTAU_MAX_PATHS + 1));
	EXPECT_EQ(-EINVAL, CREATE(.flags = KTAU_WATCH_PROFILE, .ring_bytes = 1 << 16));
	EXPECT_EQ(-EINVAL, CREATE(.flags = KTAU_WATCH_COLLECT, .ring_bytes = 1 << 16));
	EXPECT_EQ(-EINVAL, CREATE(.flags = WATCH_RECORD, .ring_bytes = 8 << 10));
	EXPECT_EQ(-EINVAL, CREATE(.flags = WATCH_RECORD, .ring_bytes = 48 << 10));
	EXPECT_EQ(-E2BIG, CREATE(.flags = WATCH_RECORD, .ring_bytes = 2 * KTAU_MAX_RING_BYTES));
	EXPECT_EQ(-EFAULT, CREATE(.functions = 8, .nr_functions = 1));
	EXPECT_EQ(-E2BIG, CREATE(.functions = 8, .nr_functions = raw_info().max_functions + 1));
	EXPECT_EQ(-E2BIG, CREATE(.functions = 8, .nr_functions = ~0U));
	EXPECT_EQ(0, CREATE());
}

TEST_F(request, create_says_which_function_it_refuses)
{
	uint32_t good = g_array_index(raw_functions("ktau_fx_leaf"), uint32_t, 0), ids[2] = { good };
	const uint32_t bad[] = { good, KTAU_EV_FAULT, KTAU_EV_FIRST_FUNCTION - 1, 1U << 30, ~0U };
	struct ktau_create create = {
		.size = sizeof(create), .functions = (uintptr_t)ids, .nr_functions = 2,
	};

	for (size_t i = 0; i < COUNT_OF(bad); i++) {
		ids[1] = bad[i];
		create.refused = 0;
		EXPECT_EQ(-EINVAL, raw_ioctl(self->empty, KTAU_IOC_CREATE, &create));
		EXPECT_EQ(1, create.refused);
	}
	EXPECT_EQ(0, raw_stats().number[KTAU_A_NR_FUNCTIONS]);
	create.nr_functions = 1;
	EXPECT_EQ(0, raw_ioctl(self->empty, KTAU_IOC_CREATE, &create));
	EXPECT_EQ(~0U, create.refused);
}

TEST_F(request, join)
{
	uint64_t id = self->watch->info.id;

	EXPECT_EQ(-EEXIST, REQUEST(self->watch->fd, JOIN, join, .watch = id));
	EXPECT_EQ(-EINVAL, REQUEST(self->empty, JOIN, join, .watch = id, .flags = 1));
	EXPECT_EQ(-ENOENT, raw_join(0, NULL));
	EXPECT_EQ(-ENOENT, raw_join(id + (1ULL << 32), NULL));
	EXPECT_EQ(-ENOENT, raw_join(raw_map(self->watch)->id, NULL));
}

TEST_F(request, attach_and_detach)
{
	pid_t dead = fork_child();
	siginfo_t info;

	if (!dead)
		_exit(0);
	MUST(waitid(P_PID, dead, &info, WEXITED | WNOWAIT));
	EXPECT_EQ(-ESRCH, ATTACH(.pid = dead));
	EXPECT_EQ(-ESRCH, ATTACH(.scope = KTAU_TARGET_PROCESS, .pid = dead));
	reap(dead);
	EXPECT_EQ(-ESRCH, ATTACH(.pid = dead));
	EXPECT_EQ(-ESRCH, ATTACH(.pid = ~0U));
	EXPECT_EQ(-ESRCH, DETACH(.pid = dead));
	EXPECT_EQ(-EPERM, ATTACH(.pid = 2));
	EXPECT_EQ(-EPERM, ATTACH(.scope = KTAU_TARGET_PROCESS, .pid = 2));
	EXPECT_EQ(-EINVAL, ATTACH(.flags = 1U << 31));
	EXPECT_EQ(-EINVAL, ATTACH(.flags = KTAU_ATTACH_LAUNCH | KTAU_ATTACH_RENEW));
	EXPECT_EQ(-EINVAL, ATTACH(.flags = KTAU_ATTACH_RENEW, .scope = KTAU_TARGET_PROCESS));
	EXPECT_EQ(-EINVAL, DETACH(.flags = KTAU_ATTACH_LAUNCH));
	EXPECT_EQ(-EINVAL, ATTACH(.scope = KTAU_TARGET_ALL + 1));
	EXPECT_EQ(-EINVAL, DETACH(.scope = KTAU_TARGET_ALL + 1));
	EXPECT_EQ(-EINVAL, ATTACH(.scope = KTAU_TARGET_ALL, .pid = 1));
	EXPECT_EQ(-EINVAL, DETACH(.scope = KTAU_TARGET_ALL, .pid = 1));
}

TEST_F(request, snapshot)
{
	uintptr_t room = (uintptr_t)self->room;

	EXPECT_EQ(-EMSGSIZE, SNAPSHOT(.buf = room, .len = self->room_bytes - 1));
	EXPECT_EQ(-EINVAL, SNAPSHOT(.buf = room, .len = self->room_bytes, .pad = 1));
	EXPECT_EQ(-EINVAL, SNAPSHOT(.buf = room, .len = self->room_bytes, .reserved = 1));
	EXPECT_EQ(-EINVAL, SNAPSHOT(.buf = room, .len = self->room_bytes, .flags = 1U << 31));
	EXPECT_EQ(-EINVAL, SNAPSHOT(.buf = room, .len = self->room_bytes, .pid = 1,
				    .flags = KTAU_SNAPSHOT_CHANGED));
	EXPECT_EQ(-EFAULT, SNAPSHOT(.buf = 8, .len = self->room_bytes));
	EXPECT_EQ(0, SNAPSHOT(.buf = room, .len = self->room_bytes, .cursor = ~0ULL));
	EXPECT_EQ(0, ((struct ktau_msg *)self->room)->size);
}

TEST_F(request, a_read_that_fails_loses_no_message)
{
	struct actor *child = actor_fork();
	pid_t pid = child->tid;
	int fd = self->watch->fd;

	EXPECT_EQ(0, read(fd, self->room, self->room_bytes));
	MUST(raw_attach(self->watch, KTAU_TARGET_THREAD, pid));
	MUST(raw_detach(self->watch, KTAU_TARGET_THREAD, pid));
	EXPECT_EQ(-ENXIO, or_errno(read(self->empty, self->room, self->room_bytes)));
	EXPECT_EQ(-EMSGSIZE, or_errno(read(fd, self->room, self->room_bytes - 1)));
	EXPECT_EQ(-EFAULT, or_errno(syscall(SYS_read, fd, BAD_POINTER, self->room_bytes)));
	EXPECT_EQ(-EINVAL, or_errno(read(raw_create(0, NULL)->fd, self->room, self->room_bytes)));
	EXPECT_EQ(-EINVAL, or_errno(write(fd, "x", 1)));
	MUST(raw_drain(self->watch));
	EXPECT_EQ(1, self->watch->histories->len);
}

static int map(int fd, size_t bytes, int protection, int kind, off_t offset)
{
	return mmap(NULL, bytes, protection, kind, fd, offset) == MAP_FAILED ? -errno : 0;
}

TEST_F(request, mmap)
{
	size_t bytes = self->watch->info.map_bytes, page = getpagesize();
	struct raw_watch *plain = raw_create(0, NULL);
	int fd = self->watch->fd;

	EXPECT_EQ(-ENXIO, map(self->empty, bytes, PROT_READ, MAP_SHARED, 0));
	EXPECT_EQ(-ESRCH, map(plain->fd, plain->info.map_bytes, PROT_READ, MAP_SHARED, 0));
	EXPECT_EQ(-EPERM, map(fd, bytes, PROT_READ | PROT_WRITE, MAP_SHARED, 0));
	EXPECT_EQ(-EINVAL, map(fd, bytes, PROT_READ, MAP_PRIVATE, 0));
	EXPECT_EQ(-EINVAL, map(fd, bytes + page, PROT_READ, MAP_SHARED, 0));
	EXPECT_EQ(-EINVAL, map(fd, bytes - page, PROT_READ, MAP_SHARED, 0));
	EXPECT_EQ(-EINVAL, map(fd, bytes, PROT_READ, MAP_SHARED, page));
	EXPECT_EQ(-EINVAL, map(fd, 2 * page, PROT_WRITE, MAP_SHARED, KTAU_OFF_CONTROL));
	EXPECT_EQ(-EINVAL, map(fd, page, PROT_WRITE, MAP_PRIVATE, KTAU_OFF_CONTROL));
	EXPECT_EQ(-EINVAL, map(fd, page, PROT_WRITE, MAP_SHARED, KTAU_OFF_CONTROL + page));
	MUST(raw_attach(plain, KTAU_TARGET_THREAD, 0));
	EXPECT_EQ(-EINVAL, map(plain->fd, page, PROT_WRITE, MAP_SHARED, KTAU_OFF_CONTROL));
}

TEST_F(request, a_mapping_cannot_be_made_writable_or_longer)
{
	void *container = (void *)raw_map(self->watch);
	size_t bytes = self->watch->info.map_bytes;
	struct iovec from = { self->room, 8 }, to = { container, 8 };
	int memory = MUST(open("/proc/self/mem", O_RDWR));

	EXPECT_EQ(-EACCES, or_errno(mprotect(container, bytes, PROT_READ | PROT_WRITE)));
	EXPECT_EQ(-EFAULT, or_errno((long)mremap(container, bytes, 2 * bytes, MREMAP_MAYMOVE)));
	EXPECT_EQ(-EFAULT, or_errno(process_vm_writev(getpid(), &from, 1, &to, 1, 0)));
	EXPECT_EQ(-EIO, or_errno(pwrite(memory, self->room, 8, (off_t)container)));
}

TEST_HARNESS_MAIN
