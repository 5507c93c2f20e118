/* SPDX-License-Identifier: GPL-2.0 */
/* Where a hooked function returns to. */

#include "features.h"

#ifdef KTAU_FTRACE_ENGINE

#include <linux/linkage.h>
#include <linux/objtool.h>
#include <asm/alternative.h>
#include <asm/nospec-branch.h>

#include "compat/unwind.inc"

	.text
SYM_CODE_START_LOCAL(ktau_trampoline_area)
	/* An unwinder looks up the byte before a return address. */
	UNWIND_HINT_UNDEFINED
	nop
SYM_INNER_LABEL(ktau_trampoline, SYM_L_GLOBAL)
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
SYM_CODE_END(ktau_trampoline_area)

#endif /* KTAU_FTRACE_ENGINE */
