// SPDX-License-Identifier: GPL-2.0
/* Two fibers that each handle two requests, and give way in the middle of each. */
#include <ucontext.h>
#include <unistd.h>

static ucontext_t scheduler, fibers[2];
static char stacks[2][1 << 16];

static void request(int fiber)
{
	getppid();
	swapcontext(&fibers[fiber], &scheduler);
	usleep(1000);
}

static void serve(int fiber)
{
	request(fiber);
	request(fiber);
}

int main(void)
{
	for (int i = 0; i < 2; i++) {
		getcontext(&fibers[i]);
		fibers[i].uc_stack = (stack_t){ .ss_sp = stacks[i], .ss_size = sizeof(stacks[i]) };
		fibers[i].uc_link = &scheduler;
		makecontext(&fibers[i], (void (*)(void))serve, 1, i);
	}
	for (int turn = 0; turn < 6; turn++)
		swapcontext(&scheduler, &fibers[turn % 2]);
	return 0;
}
