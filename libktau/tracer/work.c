// SPDX-License-Identifier: MIT
/* Keeping KTAU's own work out of the program's figures. */
#include "base/signals.h"
#include "tracer/recorder.h"
#include "tracer/work.h"

static void set_quiet(bool quiet)
{
	struct ktau_hints *hints = ktau_hints();

	cmm_barrier();
	if (hints)
		uatomic_set(&hints->quiet, quiet);
	cmm_barrier();
}

uint64_t ktau_quiet_now(const struct ktau_clock *clock)
{
	uint64_t now;

	set_quiet(true);
	now = ktau_clock_now(clock);
	set_quiet(ktau_self.own_depth);
	return now;
}

void ktau_own_begin(void)
{
	if (ktau_self.own_depth++)
		return;
	uatomic_add_return(&ktau_process->in_own_work, 1);
	set_quiet(true);
	ktau_self.own_since_ns = ktau_config.records ? ktau_clock_now(&ktau_config.clock) : 0;
}

void ktau_own_end(void)
{
	struct thread_state *self = &ktau_self;

	if (!self->own_depth)
		return;
	if (self->own_depth == 1 && self->own_since_ns) {
		uint64_t now = ktau_clock_now(&ktau_config.clock);

		if (now > self->own_since_ns)
			self->own_ns += now - self->own_since_ns;
		self->own_since_ns = 0;
		if (self->recorder->claim != CLAIM_ABSENT)
			self->recorder->arena.head->own_ns = self->own_ns;
	}
	if (--self->own_depth)
		return;
	uatomic_dec(&ktau_process->in_own_work);
	set_quiet(false);
}

void ktau_work_begin(struct work *work)
{
	work->saved_errno = errno;
	work->claimed = NULL;
	/*
	 * Block signals first. The wrappers ignore calls during own work, and would miss those of a
	 * handler.
	 */
	if (!ktau_self.working) {
		uatomic_add_return(&ktau_process->in_own_work, 1);
		set_quiet(true);
		work->signals = ktau_signals_block();
	}
	ktau_own_begin();
	ktau_self.working++;
	if (ktau_self.recorder->claim == CLAIM_FREE) {
		work->claimed = ktau_self.recorder;
		work->claimed->claim = ktau_stack_address();
	}
}

/*
 * A pending signal's handler is the program's code, and may never return, so own work must end
 * before it runs. The system call that unblocks signals is charged to the program only in that
 * case.
 */
void ktau_work_end(const struct work *work)
{
	uint64_t pending = 0;

	if (work->claimed && work->claimed == ktau_self.recorder)
		ktau_release(work->claimed);
	if (!--ktau_self.working && ktau_hints())
		pending = ktau_signals_pending();
	ktau_own_end();
	errno = work->saved_errno;
	if (ktau_self.working)
		return;
	set_quiet(ktau_self.own_depth || !(pending & ~work->signals));
	/* A handler may jump out of the next call, so this cannot come after it. */
	uatomic_dec(&ktau_process->in_own_work);
	ktau_signals_restore(work->signals);
	set_quiet(ktau_self.own_depth);
}
