// SPDX-License-Identifier: GPL-2.0
/*
 * "fibers HOW": three fibers each make two calls of request(), which yields and then sleeps for
 * 5 ms. The scheduler sleeps for 1 ms in idle() after each turn. With REGIONS the same names are
 * regions of the API.
 */
#undef _FORTIFY_SOURCE		/* which forbids a longjmp() to a lower stack */
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <ucontext.h>
#include <unistd.h>

#include "check.h"

#ifdef REGIONS
#include <ktau.h>
#define REGION()	KTAU_SCOPE(__func__)
#else
#define REGION()
#endif

#define PLAIN		__attribute__((no_instrument_function))
#define NOINLINE	__attribute__((noinline))
#define STACK_BYTES	(128 << 10)
#define NR_FIBERS	3

struct fiber {
	ucontext_t context;
	jmp_buf jump;
	void *sp;
	char *stack;
	bool started;
	bool done;
};

static struct fiber scheduler, fibers[NR_FIBERS], *running;
static void (*transfer)(struct fiber *from, struct fiber *to);
static bool returns_to_link;

static NOINLINE void give_way(void)
{
	REGION();
	transfer(running, &scheduler);
}

/* Its frame is so large that it could be taken for another stack. */
static NOINLINE void parse(void)
{
	REGION();
#ifndef REGIONS
	char text[40 << 10];

	__asm__ volatile("" : : "r"(text) : "memory");
#endif
}

static void request(void)
{
	REGION();
	parse();
	give_way();
	usleep(5000);
}

static NOINLINE void serve(void)
{
	REGION();
	request();
	request();
}

static PLAIN void start(void)
{
	serve();
	running->done = true;
	if (!returns_to_link)
		transfer(running, &scheduler);
}

static PLAIN void make(struct fiber *fiber, void (*entry)(void), size_t bytes)
{
	getcontext(&fiber->context);
	fiber->context.uc_stack = (stack_t){ .ss_sp = fiber->stack, .ss_size = bytes };
	fiber->context.uc_link = &scheduler.context;
	makecontext(&fiber->context, entry, 0);
	fiber->started = true;
}

static PLAIN void by_swapcontext(struct fiber *from, struct fiber *to)
{
	if (!to->started)
		make(to, start, STACK_BYTES);
	swapcontext(&from->context, &to->context);
}

static PLAIN void by_setcontext(struct fiber *from, struct fiber *to)
{
	volatile bool is_back = false;

	if (!to->started)
		make(to, start, STACK_BYTES);
	getcontext(&from->context);
	if (!is_back) {
		is_back = true;
		setcontext(&to->context);
	}
}

static PLAIN void by_longjmp(struct fiber *from, struct fiber *to)
{
	if (_setjmp(from->jump))
		return;
	if (to->started)
		_longjmp(to->jump, 1);
	make(to, start, STACK_BYTES);
	setcontext(&to->context);
}

#ifdef __x86_64__
void swap_stacks(void **save, void *load);
__asm__(".pushsection .text\nswap_stacks:\n"
	"push %rbp; push %rbx; push %r12; push %r13; push %r14; push %r15\n"
	"mov %rsp, (%rdi); mov %rsi, %rsp\n"
	"pop %r15; pop %r14; pop %r13; pop %r12; pop %rbx; pop %rbp; ret\n.popsection");

static PLAIN void lay_out(struct fiber *fiber, void (*entry)(void))
{
	void (**top)(void) = (void *)(fiber->stack + STACK_BYTES);

	top[-1] = NULL;
	top[-2] = entry;
	fiber->sp = top - 8;
	fiber->started = true;
}

static PLAIN void by_hand(struct fiber *from, struct fiber *to)
{
	if (!to->started)
		lay_out(to, start);
	swap_stacks(&from->sp, to->sp);
}
#endif

static NOINLINE void resume(struct fiber *fiber)
{
	REGION();
	running = fiber;
	transfer(&scheduler, fiber);
}

static NOINLINE void idle(void)
{
	REGION();
	usleep(1000);
}

static PLAIN void *turn(void *unused)
{
	for (int i = 0; i < NR_FIBERS; i++) {
		resume(&fibers[i]);
		idle();
	}
	return NULL;
}

static PLAIN char *map(size_t bytes)
{
	char *memory = mmap(NULL, bytes, PROT_READ | PROT_WRITE,
			    MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);

	CHECK(memory != MAP_FAILED);
	return memory;
}

/* The stacks lie side by side, with no gap to tell them apart by. */
static PLAIN void schedule(void (*how)(struct fiber *, struct fiber *), char *stacks, bool threads)
{
	pthread_t thread;

	transfer = how;
	stacks = stacks ?: map(NR_FIBERS * STACK_BYTES);
	for (int i = 0; i < NR_FIBERS; i++)
		fibers[i].stack = stacks + i * STACK_BYTES;
	while (!fibers[0].done) {
		if (threads)
			CHECK(!pthread_create(&thread, NULL, turn, NULL) && !pthread_join(thread, NULL));
		else
			turn(NULL);
	}
	memset(fibers, 0, sizeof(fibers));
}

#define SCHEDULE(name, ...)			\
	static PLAIN void name(void)		\
	{					\
		schedule(__VA_ARGS__);		\
	}

SCHEDULE(swap, by_swapcontext, NULL, false)
SCHEDULE(set, by_setcontext, NULL, false)
SCHEDULE(jump, by_longjmp, NULL, false)
SCHEDULE(swap_threads, by_swapcontext, NULL, true)

static PLAIN void linked(void)
{
	char stacks[NR_FIBERS * STACK_BYTES];

	returns_to_link = true;
	schedule(by_swapcontext, stacks, false);
}

static NOINLINE void forever(void)
{
	REGION();
	for (;;)
		give_way();
}

/* Many fibers are resumed in a seeded random order. Prints how many yields there were. */
static PLAIN void crowd(void)
{
	const int count = 2000, turns = 20000, bytes = 32 << 10;
	struct fiber *all = (struct fiber *)map(count * sizeof(*all));
	char *stacks = map((size_t)count * bytes);
	unsigned int seed = 1;

	transfer = by_swapcontext;
	for (int i = 0; i < count; i++) {
		all[i].stack = stacks + (size_t)i * bytes;
		make(&all[i], forever, bytes);
		resume(&all[i]);
	}
	for (int i = 0; i < turns; i++)
		resume(&all[rand_r(&seed) % count]);
	printf("%d\n", count + turns);
}

/* Each fiber is abandoned, and the next one gets its stack. */
static PLAIN void reused(void)
{
	transfer = by_swapcontext;
	fibers[0].stack = map(STACK_BYTES);
	for (int i = 0; i < 5; i++) {
		make(&fibers[0], forever, STACK_BYTES);
		resume(&fibers[0]);
	}
}

/* The child ends without running the fiber that it inherits. */
static PLAIN void forked(void)
{
	reused();
	if (fork())
		CHECK(wait(NULL) > 0);
}

#ifdef __x86_64__
SCHEDULE(hand, by_hand, NULL, false)
SCHEDULE(hand_threads, by_hand, NULL, true)

static PLAIN void hand_reused(void)
{
	transfer = by_hand;
	fibers[0].stack = map(STACK_BYTES);
	for (int i = 0; i < 5; i++) {
		lay_out(&fibers[0], forever);
		resume(&fibers[0]);
	}
}
#endif

static PLAIN void on_signal(int number)
{
	idle();
}

static NOINLINE void far_down(void)
{
	REGION();
	raise(SIGUSR1);
}

static PLAIN NOINLINE void large_frame(void)
{
	char text[2 << 20];

	far_down();
	__asm__ volatile("" : : "r"(text) : "memory");
}

static void *outermost(void *unused)
{
	REGION();
	CHECK(!sigaltstack(&(stack_t){ .ss_sp = map(STACK_BYTES), .ss_size = STACK_BYTES }, NULL));
	large_frame();
	CHECK(!sigaltstack(&(stack_t){ .ss_flags = SS_DISABLE }, NULL));
	return NULL;
}

/* Neither a large frame nor a signal's own stack is a fiber. */
static PLAIN void none(void)
{
	pthread_attr_t attributes;
	pthread_t thread;

	sigaction(SIGUSR1, &(struct sigaction){ .sa_handler = on_signal, .sa_flags = SA_ONSTACK }, NULL);
	outermost(NULL);
	pthread_attr_init(&attributes);
	pthread_attr_setstacksize(&attributes, 4 << 20);
	CHECK(!pthread_create(&thread, &attributes, outermost, NULL) && !pthread_join(thread, NULL));
}

PLAIN int main(int argc, char **argv)
{
	static const struct mode modes[] = {
		MODE(swap), MODE(set), MODE(jump), MODE(linked), MODE(swap_threads), MODE(crowd),
		MODE(reused), MODE(forked), MODE(none),
#ifdef __x86_64__
		MODE(hand), MODE(hand_threads), MODE(hand_reused),
#endif
	};

	scheduler.started = true;
	find_mode(modes, ARRAY_SIZE(modes), argv[1])->run();
	return 0;
}
