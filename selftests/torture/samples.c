// SPDX-License-Identifier: GPL-2.0
/* The trial of samples of a running thread, whose mappings change meanwhile. */

#include <sys/prctl.h>

#include "libc/libc.h"
#include "storm.h"

#ifdef __x86_64__
enum { STACK_POINTER = 7, INSTRUCTION_POINTER = 16 };
#else
enum { STACK_POINTER = 31, INSTRUCTION_POINTER = 32 };
#endif

#define TURNS 4

struct spinner {
	struct helper helper;
	uint32_t context;
	uintptr_t mark;		/* where its stack holds its seed */
};

/* A page that cannot be copied is zeros. */
bool sample_has_mark(const struct ktau_sample *sample, uintptr_t mark, uint64_t value)
{
	const char *stack = sample_rows(sample, stack);
	uint64_t offset = mark - sample->regs[STACK_POINTER], found;

	REQUIRE(offset < sample->stack.count);
	memcpy(&found, stack + offset, sizeof(found));
	REQUIRE(!found || found == value);
	return found;
}

static void spin_among_mappings(void)
{
	int fd = MUST(open(nothing_program(), O_RDONLY));

	for (int i = 0; i < TURNS; i++) {
		void *code = mmap(NULL, getpagesize(), PROT_EXEC, MAP_PRIVATE, fd, 0);

		REQUIRE(code != MAP_FAILED);
		risk_begin();
		spin_ns(15 * MS);
		risk_end();
		munmap(code, getpagesize());
	}
	close(fd);
}

/* The samples that carry the context are those that were taken while the mark was there. */
static void run_spinner(void *argument)
{
	struct spinner *spinner = argument;
	volatile struct ktau_hints *hints = raw_map_hints(spinner->helper.watch);
	volatile uint64_t mark = spinner->helper.seed;

	spinner->mark = (uintptr_t)&mark;
	hints->context = (uintptr_t)&spinner->context;
	spin_among_mappings();
	hints->context = 0;
	munmap((void *)hints, getpagesize());
}

static bool is_mapped(const struct ktau_sample *with_maps, uint64_t address)
{
	const struct ktau_map_row *maps = sample_rows(with_maps, maps);

	for (uint32_t i = 0; i < with_maps->maps.count; i++) {
		if (address >= maps[i].start && address < maps[i].end)
			return true;
	}
	return false;
}

static bool check_samples(struct raw_watch *watch, const struct spinner *spinner)
{
	const struct ktau_thread *thread = last_snapshot(watch, spinner->helper.tid, 0);
	const struct ktau_sample *with_maps = NULL;
	uint64_t user_ns = 0;
	bool marked = false;

	REQUIRE(thread);
	for (unsigned int i = 0; i < watch->samples->len; i++) {
		const struct ktau_sample *sample = watch->samples->pdata[i];
		const struct ktau_weight *weights = sample_rows(sample, weights);

		REQUIRE(sample->pid == (uint32_t)getpid() && sample->tid == thread->tid);
		with_maps = sample->flags & KTAU_SAMPLE_MAPS ? sample : with_maps;
		REQUIRE(with_maps && is_mapped(with_maps, sample->regs[INSTRUCTION_POINTER]));
		for (uint32_t j = 0; j < sample->weights.count; j++)
			user_ns += weights[j].cell == KTAU_EV_USER ? weights[j].ns : 0;
		if (sample->context == KTAU_CELL_NONE)
			continue;
		REQUIRE(sample->context == spinner->context);
		marked |= sample_has_mark(sample, spinner->mark, spinner->helper.seed);
	}
	REQUIRE(user_ns <= raw_totals(thread, KTAU_EV_USER).excl_ns);
	return marked && user_ns;
}

bool trial_samples(struct raw_watch *watch)
{
	struct spinner spinner = { .context = below(1000) };

	if (!start_helper(&spinner.helper, watch, run_spinner, &spinner))
		return false;
	pthread_join(spinner.helper.thread, NULL);
	finish_trial(watch);
	if (getuid() && !prctl(PR_GET_DUMPABLE))
		REQUIRE(!watch->samples->len);
	return check_samples(watch, &spinner);
}
