/* SPDX-License-Identifier: GPL-2.0 */
/* For assembly: a hint that ends a stack trace and calls it unreliable, as livepatch must know. */
#ifndef KTAU_COMPAT_UNWIND_INC
#define KTAU_COMPAT_UNWIND_INC

#include <asm/unwind_hints.h>

#ifndef UNWIND_HINT_TYPE_UNDEFINED
.macro UNWIND_HINT_UNDEFINED
	UNWIND_HINT type=UNWIND_HINT_TYPE_CALL sp_reg=ORC_REG_UNDEFINED
.endm
#endif

#endif /* KTAU_COMPAT_UNWIND_INC */
