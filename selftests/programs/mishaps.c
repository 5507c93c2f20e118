// SPDX-License-Identifier: GPL-2.0
/*
 * Regions while the machine misbehaves:
 *
 *	reset		the cycle counter starts again from zero, as after a suspend
 *	no_ring		for a while no page can be had, and the trace's ring needs more
 *	no_rows		likewise, while values and messages need rows in the profile
 */
#include <dlfcn.h>
#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/prctl.h>
#include <ucontext.h>
#include <unistd.h>

#include "libc/libc.h"
#include "scenario.h"

#define ROWS	1500

static volatile bool is_starved;

/* libktau faults its pages in by this call, and finds the program's own first. */
__attribute__((no_sanitize("address", "thread", "undefined")))
int madvise(void *start, size_t bytes, int advice)
{
	if (!is_starved || advice != MADV_POPULATE_WRITE)
		return syscall(SYS_madvise, start, bytes, advice);
	errno = ENOMEM;
	return -1;
}

static void steps(int count)
{
	ktau_region_t step = ktau_region("step");

	while (count--) {
		ktau_enter(step);
		ktau_leave(step);
	}
}

static void no_ring(void)
{
	KTAU_SCOPE("outer");

	steps(100);
	is_starved = true;
	steps(5000);
	is_starved = false;
	steps(100);
}

static void no_rows(void)
{
	static ktau_quantity_t quantities[ROWS];
	char name[16];

	for (int i = 0; i < ROWS; i++) {
		sprintf(name, "q%d", i);
		quantities[i] = ktau_quantity(name, 0);
	}
	/* The ring has its memory after these. */
	steps(4200);
	is_starved = true;
	for (int i = 0; i < ROWS; i++)
		ktau_sample(quantities[i], 1);
	steps(1);
	for (int i = 0; i < ROWS; i++)
		ktau_message(KTAU_SEND, i, 0, 0, 1);
	is_starved = false;
	steps(1);
}

#ifdef __x86_64__
static void nap(const char *name)
{
	ktau_enter(ktau_region(name));
	usleep(50000);
	ktau_leave(ktau_region(name));
}

static uint64_t cycles_at_reset;

/* libktau would end the recording if it saw this call. */
static void set_counter(long mode)
{
	long result = SYS_prctl;

	asm volatile("syscall" : "+a"(result) : "D"(PR_SET_TSC), "S"(mode) : "rcx", "r11", "memory");
	must(!result);
}

/* The kernel's own clocks go on, and those read the counter in the vDSO. */
static void read_counter(int number, siginfo_t *info, void *context)
{
	greg_t *regs = ((ucontext_t *)context)->uc_mcontext.gregs;
	const unsigned char *code = (const void *)regs[REG_RIP];
	uint64_t cycles;
	Dl_info where;

	set_counter(PR_TSC_ENABLE);
	cycles = __builtin_ia32_rdtsc();
	set_counter(PR_TSC_SIGSEGV);
	if (dladdr(code, &where) && strstr(where.dli_fname, "libktau"))
		cycles -= cycles_at_reset;
	regs[REG_RAX] = (uint32_t)cycles;
	regs[REG_RDX] = cycles >> 32;
	regs[REG_RIP] += code[1] == 0x31 ? 2 : 3;	/* rdtsc or rdtscp */
}

/* libktau's own work blocks the signal of a trapped read, so none may come while reads trap. */
static void reset(void)
{
	uint64_t start_ns = ktau_now();

	nap("before");
	ktau_enter(ktau_region("across"));
	usleep(50000);
	cycles_at_reset = __builtin_ia32_rdtsc();
	sigaction(SIGSEGV, &(struct sigaction){ .sa_sigaction = read_counter, .sa_flags = SA_SIGINFO },
		  NULL);
	set_counter(PR_TSC_SIGSEGV);
	usleep(50000);
	ktau_leave(ktau_region("across"));
	must(ktau_now() > start_ns + 149000000);
	set_counter(PR_TSC_ENABLE);
	nap("after");
}
#endif

int main(int argc, char **argv)
{
	static const struct scenario scenarios[] = {
#ifdef __x86_64__
		SCENARIO(reset),
#endif
		SCENARIO(no_ring), SCENARIO(no_rows), {},
	};

	return run_scenario(scenarios, argc, argv);
}
