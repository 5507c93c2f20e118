// SPDX-License-Identifier: GPL-2.0
/* Random requests, near enough to valid ones to get past the first checks. */

#include <linux/netlink.h>
#include <sys/mman.h>
#include <unistd.h>

#include "raw_netlink.h"
#include "storm.h"

#define SCRATCH_BYTES (256 << 10)

/* By the number of the ioctl. A field is w if it has 32 bits, and p or q if it has 64. */
static const struct { uint32_t size; const char *fields; } layouts[] = {
	{ sizeof(struct ktau_info), "" },
	{ sizeof(struct ktau_events), "wppw" },
	{ sizeof(struct ktau_create), "wpwwwww" },
	{ sizeof(struct ktau_join), "wq" },
	{ sizeof(struct ktau_watch_info), "" },
	{ sizeof(struct ktau_target), "www" },
	{ sizeof(struct ktau_target), "www" },
	{ sizeof(struct ktau_snapshot), "wqpwwww" },
	{ sizeof(struct ktau_cgroup), "wwwp" },
	{ 8, "w" },
};

/* What the kernel may read and write, with a page after it that it may not. */
static char *scratch(void)
{
	static char *pages;

	if (!pages) {
		pages = mmap(NULL, 2 * SCRATCH_BYTES, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
		MUST(mprotect(pages, SCRATCH_BYTES, PROT_READ | PROT_WRITE));
	}
	return pages;
}

static uint32_t any_word(void)
{
	const uint32_t words[] = {
		0, 0, 0, 0, 0, 1, 2, below(32), WATCH_RECORD, 1U << below(32), SCRATCH_BYTES,
		one_of(board->victims), ~0U, any_number(),
	};

	return one_of(words);
}

static uint64_t any_pointer(void)
{
	uintptr_t start = (uintptr_t)scratch();
	const uint64_t pointers[] = {
		0, start, start, start, start + 1, start + SCRATCH_BYTES - below(64), 8, -4096ULL,
	};

	return one_of(pointers);
}

/* Never that of a trial's watch. */
static uint64_t any_id(void)
{
	const uint64_t ids[] = { board->unread_watch, one_of(board->watches), any_word(), any_word() };

	return one_of(ids);
}

static void fill_request(uint32_t *request, const char *fields)
{
	for (; *fields; fields++) {
		uint64_t wide = *fields == 'p' ? any_pointer() : any_id();

		if (*fields == 'w') {
			*request++ = any_word();
		} else {
			memcpy(request, &wide, sizeof(wide));
			request += 2;
		}
	}
}

static void fill_scratch(void)
{
	uint32_t *ids = (uint32_t *)scratch();

	if (one_in(2)) {
		strcpy(scratch(), one_in(2) ? "ktau_twin_a:ktau_twin_common" : "ktau_");
		return;
	}
	for (int i = 0; i < 4; i++)
		ids[i] = g_array_index(function_pool, uint32_t, below(function_pool->len));
}

bool move_ioctl(void)
{
	bool accepted = false;
	int fd = raw_open();
	void *mapping;
	size_t bytes;

	for (int i = 0; i < 24; i++) {
		size_t which = below(COUNT_OF(layouts));
		uint32_t request[1024] = { one_in(10) ? any_word() : layouts[which].size };

		fill_request(request + 1, layouts[which].fields);
		fill_scratch();
		accepted |= !AT_RISK(raw_ioctl(fd, KTAU_IOC_INFO + which, request));
	}
	bytes = (1 + below(16)) * getpagesize();
	mapping = mmap(NULL, bytes, below(8), 1 + below(3), fd, (off_t)any_word() & -getpagesize());
	if (mapping != MAP_FAILED)
		munmap(mapping, bytes);
	close(fd);
	return accepted;
}

bool move_netlink(void)
{
	static const char alphabet[] = "*?[]!-\\:,#.\n ktau_fx";
	struct { struct nlattr header; char text[60]; } attribute = {};
	size_t length = below(sizeof(attribute.text));

	for (size_t i = 0; i < length; i++)
		attribute.text[i] = one_in(20) ? (char)any_number() : one_of(alphabet);
	attribute.header.nla_type = one_in(2) ? KTAU_A_ALLOW : any_word();
	attribute.header.nla_len = one_in(4) ? any_word() : NLA_HDRLEN + length + 1;
	return !AT_RISK(raw_netlink(below(KTAU_CMD_SET_ALLOW + 2), one_in(2) ? NLM_F_DUMP : 0, &attribute,
				    one_in(2) ? 0 : NLA_ALIGN(NLA_HDRLEN + length + 1), NULL));
}
