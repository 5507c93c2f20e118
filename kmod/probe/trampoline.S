/* SPDX-License-Identifier: GPL-2.0 */
/* Where a hooked function returns to. */

#include "features.h"

#ifdef KTAU_FTRACE_ENGINE

#include <linux/linkage.h>
#include <linux/objtool.h>
#include <asm/alternative.h>
#include <asm/nospec-branch.h>

#include "compat/unwind.inc"
#include "probe/trampoline.h"

.macro TRAMPOLINE name
	/* An unwinder looks up the byte before a return address. */
	nop
SYM_INNER_LABEL(\name, SYM_L_GLOBAL)
	ANNOTATE_NOENDBR
	/*
	 * This call makes the slot that the final return takes its address from. A jump
	 * would fault under IBT, and a bare return would put the return predictor out of
	 * step for every caller.
	 */
	ANNOTATE_INTRA_FUNCTION_CALL
	call	1f
	int3
1:	pushq	%rax
	pushq	%rdx
	call	ktau_ftrace_return
	movq	%rax, 16(%rsp)
	popq	%rdx
	popq	%rax
#ifdef X86_FEATURE_CALL_DEPTH
	/* That call went to no function, so call depth tracking has nothing to undo. */
	ALTERNATIVE __stringify(RET), __stringify(ANNOTATE_UNRET_SAFE; ret; int3), \
		    X86_FEATURE_CALL_DEPTH
#else
	RET
#endif
.endm

	.set .Lfirst_frame, -KTAU_UNWIND_DISTANCE - 8
	.set .Lsecond_frame, KTAU_UNWIND_DETOUR

	.text
SYM_CODE_START_LOCAL(ktau_trampoline_area)
	UNWIND_HINT_UNDEFINED
	TRAMPOLINE ktau_trampoline
SYM_CODE_END(ktau_trampoline_area)

SYM_CODE_START_LOCAL(ktau_event_return_area)
	UNWIND_HINT_IRET_REGS offset=.Lfirst_frame
	TRAMPOLINE ktau_event_return
SYM_CODE_END(ktau_event_return_area)

/* This is never run. */
SYM_CODE_START_LOCAL(ktau_event_unwind_area)
	UNWIND_HINT_IRET_REGS offset=.Lsecond_frame
	nop
SYM_INNER_LABEL(ktau_event_unwind, SYM_L_GLOBAL)
	ANNOTATE_NOENDBR
	ud2
SYM_CODE_END(ktau_event_unwind_area)

#endif /* KTAU_FTRACE_ENGINE */
