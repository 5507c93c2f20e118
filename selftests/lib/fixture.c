// SPDX-License-Identifier: GPL-2.0

#include <fcntl.h>
#include <sys/ioctl.h>

#include "fixture.h"
#include "support.h"

const char *const fixture_names[FX_COUNT] = {
	[FX_OUTER]	= "ktau_fx_outer",
	[FX_MIDDLE]	= "ktau_fx_middle",
	[FX_LEAF]	= "ktau_fx_leaf",
	[FX_RECURSE]	= "ktau_fx_recurse",
	[FX_SLEEP]	= "ktau_fx_sleep",
	[FX_TAIL_FROM]	= "ktau_fx_tail_from",
	[FX_TAIL_TO]	= "ktau_fx_tail_to",
	[FX_MANY_ARGS]	= "ktau_fx_many_args",
	[FX_PAIR]	= "ktau_fx_pair",
	[FX_TRIPLE]	= "ktau_fx_triple",
	[FX_IRQ_FIRST]	= "ktau_fx_irq_first",
	[FX_IRQ_SECOND]	= "ktau_fx_irq_second",
	[FX_TASKLET]	= "ktau_fx_tasklet",
};

struct fixture_run fixture_do(struct fixture_run run)
{
	static _Atomic int fd = -1;

	if (fd < 0)
		fd = MUST(open(FIXTURE_DEVICE, O_RDONLY | O_CLOEXEC));
	MUST(ioctl(fd, FIXTURE_IOC_RUN, &run));
	return run;
}

long job_nest(long count)
{
	fixture(FIXTURE_NEST, count);
	return 0;
}

long job_sleep(long ns)
{
	fixture(FIXTURE_SLEEP, 1, .sleep_ns = ns);
	return 0;
}
