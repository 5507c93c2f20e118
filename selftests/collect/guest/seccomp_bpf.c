// SPDX-License-Identifier: GPL-2.0
/*
 * The library's interpreter of seccomp filters agrees with the kernel, on random programs.
 * runs: once
 */
#include <linux/seccomp.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <kselftest_harness.h>

#include "base/seccomp.h"

#define PROGRAMS	100
#define CALLS		20
#define BODY		24
#define SLOTS		2

#define PICK(array)	((array)[random() % (sizeof(array) / sizeof(*(array)))])

static long random_word(void)
{
	return random() % 2 ? random() % 4 : (long)((unsigned long)random() << 33 ^ random());
}

static struct sock_filter random_instruction(unsigned int left)
{
	static const int operations[] = {
		BPF_ADD, BPF_SUB, BPF_MUL, BPF_AND, BPF_OR, BPF_XOR, BPF_LSH, BPF_RSH,
	};
	static const int jumps[] = { BPF_JEQ, BPF_JGT, BPF_JGE, BPF_JSET };
	int source = random() % 2 ? BPF_X : BPF_K;
	const struct sock_filter choices[] = {
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS, 16 + 4 * (random() % 12)),
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS, 4 * (random() % 2)),
		BPF_STMT((random() % 2 ? BPF_LD : BPF_LDX) | BPF_IMM, random_word()),
		BPF_STMT((random() % 2 ? BPF_LD : BPF_LDX) | BPF_MEM, random() % SLOTS),
		BPF_STMT((random() % 2 ? BPF_LD : BPF_LDX) | BPF_W | BPF_LEN, 0),
		BPF_STMT(random() % 2 ? BPF_ST : BPF_STX, random() % SLOTS),
		BPF_STMT(BPF_MISC | (random() % 2 ? BPF_TAX : BPF_TXA), 0),
		BPF_STMT(BPF_ALU | PICK(operations) | source, random() % 32),
		BPF_STMT(BPF_ALU | PICK(operations) | source, random() % 32),
		BPF_STMT(BPF_ALU | (random() % 2 ? BPF_DIV : BPF_NEG), 1 + random() % 9),
		BPF_STMT(BPF_JMP | BPF_JA, random() % 2 % left),
		BPF_JUMP(BPF_JMP | PICK(jumps) | source, random_word(), random() % 4 % left,
			 random() % 4 % left),
	};

	return PICK(choices);
}

/* Returns how many calls of getppid() were allowed, or 255 if the two disagree. */
static int compare(void)
{
	struct sock_filter code[BODY + 8] = {
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS, 0),
		BPF_JUMP(BPF_JMP | BPF_JEQ, SYS_getppid, 0, BODY + 3),
		BPF_STMT(BPF_ST, 0),
		BPF_STMT(BPF_ST, 1),
		[BODY + 4] = BPF_JUMP(BPF_JMP | BPF_JSET, 1U << random() % 8, 0, 1),
		BPF_STMT(BPF_RET, SECCOMP_RET_ALLOW),
		BPF_STMT(BPF_LD | BPF_IMM, SECCOMP_RET_ERRNO | EPERM),
		BPF_STMT(BPF_RET | BPF_A, 0),
	};
	struct sock_fprog filter = { BODY + 8, code };
	int allowed = 0;

	for (int i = 0; i < BODY; i++)
		code[4 + i] = random_instruction(BODY - i);
	if (prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter))
		return 255;
	for (int i = 0; i < CALLS; i++) {
		long a[6];

		for (int j = 0; j < 6; j++)
			a[j] = random_word();
		if ((syscall(SYS_getppid, a[0], a[1], a[2], a[3], a[4], a[5]) >= 0) !=
		    ktau_filter_allows(&filter, SYS_getppid, a))
			return 255;
		allowed += ktau_filter_allows(&filter, SYS_getppid, a);
	}
	return allowed;
}

TEST(verdicts_are_the_kernels)
{
	int allowed = 0, status;

	ASSERT_EQ(0, prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0));
	for (int seed = 1; seed <= PROGRAMS; seed++) {
		srandom(seed);
		if (!fork())
			_exit(compare());
		ASSERT_LT(0, wait(&status));
		ASSERT_TRUE(WIFEXITED(status) && WEXITSTATUS(status) <= CALLS)
			TH_LOG("seed %d", seed);
		allowed += WEXITSTATUS(status);
	}
	EXPECT_LT(PROGRAMS * CALLS / 10, allowed);
	EXPECT_GT(PROGRAMS * CALLS * 9 / 10, allowed);
}

TEST_HARNESS_MAIN
