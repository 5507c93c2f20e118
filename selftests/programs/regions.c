// SPDX-License-Identifier: GPL-2.0
/* Uses of regions with known answers. */
#include "scenario.h"

static void nested(void)
{
	KTAU_SCOPE("outer");

	for (int i = 0; i < 3; i++) {
		KTAU_SCOPE("middle");

		calls("inner", 2);
	}
	calls("inner", 1);
}

static void recurse(long depth)
{
	KTAU_SCOPE("recurse");

	calls("leaf", 1);
	if (depth > 1)
		recurse(depth - 1);
}

static void recursion(void)
{
	recurse(atol(argument));
}

static void mismatched(void)
{
	leave("never entered");
	ktau_enter(0);
	ktau_leave(0);
	ktau_enter(123456);
	ktau_leave(123456);
	enter("a");
	enter("b");
	enter("c");
	leave("a");
	leave("b");
	enter("unwound");
	ktau_unwind(ktau_region("unwound"));
}

static void *same_region(void *unused)
{
	must(ktau_region("shared") == 1);
	calls("shared", 2);
	return NULL;
}

static void names(void)
{
	static char name[KTAU_REGION_NAME_MAX + 2];

	calls("shared", 1);
	in_thread(same_region);
	must(!ktau_region(NULL) && !ktau_region(""));
	calls("tab\t\"quote\"\n\303\251", 1);
	memset(name, 'x', KTAU_REGION_NAME_MAX);
	calls(name, 1);
	name[KTAU_REGION_NAME_MAX] = 'x';
	must(!ktau_region(name));
	for (int i = 0; i < 2 * 3000; i++) {
		sprintf(name, "name %d", i % 3000);
		must(ktau_region(name) == 4U + i % 3000);
	}
	calls("name 2999", 1);
}

static void switched(void)
{
	enter("open");
	must(ktau_control(0) == 1);
	must(ktau_control(0) == 0);
	must(ktau_status() & KTAU_STATUS_OFF);
	calls("unseen", 5);
	calls("open", 1);
	must(ktau_control(1) == 0);
	calls("inside", 1);
	ktau_control(0);
	leave("open");
	ktau_control(1);
	calls("after", 1);
}

static void not_recording(void)
{
	uint64_t ns = 1;

	must(ktau_region("a") == 1 && ktau_region("b") == 2);
	nested();
	ktau_value("v", 1);
	KTAU_MARK("m");
	must(!ktau_control(0) && !ktau_flush() && !ktau_status() && !ktau_now());
	must(!ktau_run_directory() && !ktau_blob("b", "", 0, 0));
	must(!ktau_call_shares(&ns, NULL, 0) && !ns);
}

/* Through a thread's start, the growth of its memory, and writing. */
static void *check_errno(void *unused)
{
	char name[32];

	for (int i = 0; i < 2000; i++) {
		sprintf(name, "r%d", i);
		errno = EDOM;
		calls(name, 1);
		must(errno == EDOM);
	}
	must(!ktau_flush() && errno == EDOM);
	return NULL;
}

static void keeps_errno(void)
{
	must(!errno);
	in_thread(check_errno);
}

static void loop(void)
{
	KTAU_SCOPE("outer");

	calls("step", atol(argument));
	puts("done");
}

static void planted(void)
{
	KTAU_SCOPE("outer");

	for (int i = 0; i < 2000; i++) {
		KTAU_SCOPE("step");

		calls("quick", 1);
		if (i == 7 || i == 1234)
			sleep_ms(120);
	}
}

/* Random calls, left out of turn too. It prints how many of each region it began. */
static void random_calls(void)
{
	unsigned int seed = atoi(argument), stack[64], depth = 0, begun[8] = {};
	ktau_region_t regions[8];

	for (int i = 0; i < 8; i++)
		regions[i] = ktau_region((char []){ 'a' + i, 0 });
	for (int step = 0; step < 3000; step++) {
		unsigned int dice = rand_r(&seed) % 100, r = rand_r(&seed) % 8, at = depth;

		if (dice < 50 && depth < 64) {
			stack[depth++] = r;
			begun[r]++;
			ktau_enter(regions[r]);
		} else if (dice < 85 && depth) {
			ktau_leave(regions[stack[--depth]]);
		} else if (dice < 89) {
			ktau_value("value", step);
		} else if (dice < 92) {
			ktau_message(KTAU_SEND, r, 0, 0, step);
		} else if (dice < 96) {
			ktau_mark("some text that takes several units of the ring" + r * 5, "f", 1);
		} else {
			while (at && stack[at - 1] != r)
				at--;
			depth = at ? at - 1 : depth;
			ktau_leave(regions[r]);
		}
	}
	for (int i = 0; i < 8; i++)
		printf("%c\"%c\":%u", i ? ',' : '{', 'a' + i, begun[i]);
	puts("}");
}

int main(int argc, char **argv)
{
	static const struct scenario scenarios[] = {
		SCENARIO(nested), SCENARIO(recursion), SCENARIO(mismatched), SCENARIO(names),
		SCENARIO(switched), SCENARIO(not_recording), SCENARIO(keeps_errno), SCENARIO(loop),
		SCENARIO(planted), SCENARIO(random_calls), {},
	};

	return run_scenario(scenarios, argc, argv);
}
