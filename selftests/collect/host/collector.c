// SPDX-License-Identifier: GPL-2.0
/* A program that misbehaves towards the collector that this test starts for it. */
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/un.h>

#include <kselftest_harness.h>

#include "arena/arena.h"
#include "reader/reader.h"
#include "support.h"

#define FALSE_ARENAS	4

static int connect_to_collector(void)
{
	const char *name = getenv("KTAU_COLLECTOR");
	struct sockaddr_un address = { .sun_family = AF_UNIX };
	int fd = MUST(socket(AF_UNIX, SOCK_SEQPACKET, 0));

	strcpy(address.sun_path + 1, name + 1);
	MUST(connect(fd, (void *)&address, offsetof(struct sockaddr_un, sun_path) + strlen(name)));
	return fd;
}

/* A message of @bytes, with @fd in it @copies times. */
static void send_message(uint32_t type, size_t bytes, int fd, int copies)
{
	struct ktau_handover data[1000] = { { .type = type } };
	struct {
		struct cmsghdr header;
		int fds[32];
	} control = { .header = { CMSG_LEN(copies * sizeof(int)), SOL_SOCKET, SCM_RIGHTS } };
	int connection = connect_to_collector();
	struct msghdr message;
	long sent;

	for (int i = 0; i < copies; i++)
		control.fds[i] = fd;
	message = (struct msghdr){
		.msg_iov = &(struct iovec){ data, bytes },
		.msg_iovlen = 1,
		.msg_control = &control,
		.msg_controllen = copies ? control.header.cmsg_len : 0,
	};
	/* Only root may have more descriptors in flight than it may open. */
	WAIT_UNTIL((sent = or_errno(sendmsg(connection, &message, 0))) != -ETOOMANYREFS);
	REQUIRE(sent >= 0);
	close(connection);
}

static void __attribute__((constructor)) misbehave(void)
{
	int memory, ends[2];

	if (!getenv("MISBEHAVE"))
		return;
	memory = MUST(memfd_create("junk", 0));
	MUST(pipe(ends));

	/* These stay silent, and are more than the collector has descriptors to spare for. */
	for (int i = 0; i < 20; i++)
		connect_to_collector();
	send_message(KTAU_HANDOVER_ARENA, 8, -1, 0);
	send_message(KTAU_HANDOVER_ARENA, 8, ends[0], 1);
	send_message(KTAU_HANDOVER_ARENA, 8, memory, 32);
	MUST(ftruncate(memory, 1 << 20));
	send_message(KTAU_HANDOVER_ARENA, 8000, memory, 1);
	for (int i = 0; i < 100; i++)
		send_message(i + 2, i % 9, memory, 3);

	execl(getenv("MISBEHAVE"), "subject", "calls", "9", NULL);
	give_up("exec: %m");
}

TEST(bad_messages_are_counted_and_harm_nothing)
{
	g_autofree char *self = g_file_read_link("/proc/self/exe", NULL);
	g_autofree char *subject = g_strconcat(getenv("KTAU_BUILD"), "/selftests/programs/subject",
					       NULL);
	struct rd_recording *rec;
	const struct rd_process *process;

	setenv("SELF", self, 1);
	setenv("MISBEHAVE", subject, 1);
	ASSERT_EQ(0, system("ulimit -n 32; \"$KTAU_BUILD/bin/ktau\" run -q -o junk \"$SELF\" >&2"));
	rec = rd_open((const char *[]){ "junk", NULL }, NULL);
	ASSERT_NE(NULL, rec);
	ASSERT_EQ(1, rec->lost->len);
	EXPECT_STREQ("arenas", g_array_index(rec->lost, struct rd_loss, 0).cause);
	EXPECT_EQ(FALSE_ARENAS, g_array_index(rec->lost, struct rd_loss, 0).count);
	process = rec->processes->pdata[rec->processes->len - 1];
	EXPECT_EQ(2, process->nr_regions);
	rd_close(rec);
}

TEST_HARNESS_MAIN
