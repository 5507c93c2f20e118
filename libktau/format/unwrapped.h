/* SPDX-License-Identifier: MIT */
/*
 * A program that was to be recorded from within, and could not be. Whoever started it writes a
 * REC_BLOB for it. A collector gives the blob its writer's id, and a process its own.
 */
#ifndef KTAU_FORMAT_UNWRAPPED_H
#define KTAU_FORMAT_UNWRAPPED_H

#include <stdint.h>

#define REC_BLOB_PROGRAM	"unwrapped_program"

enum rec_program_reason {
	REC_PROGRAM_WRAPPED,		/* never written */
	REC_PROGRAM_STATIC,
	REC_PROGRAM_OTHER_LIBC,
	REC_PROGRAM_OLD_GLIBC,
	REC_PROGRAM_OTHER_MACHINE,	/* or another word size */
	REC_PROGRAM_SET_ID,
	REC_PROGRAM_UNREADABLE,
	REC_PROGRAM_NO_LIBRARY,		/* KTAU's libraries could not be read */
	REC_PROGRAM_SECCOMP,
	REC_PROGRAM_ENVIRONMENT,	/* its parent left out KTAU's variables */
	REC_PROGRAM_STOPPED,		/* the writer itself, which stopped as it entered a sandbox */
	REC_PROGRAM_OLD_PYTHON,		/* these three are the writer itself too */
	REC_PROGRAM_OTHER_PYTHON,
	REC_PROGRAM_LATE_PYTHON,
	REC_PROGRAM_REASONS,
};

/* No wrapper was preloaded but libktau itself, which a static program may have a copy of. */
#define REC_PROGRAM_ONLY_LIBKTAU	(1U << 0)

struct rec_program {
	uint32_t reason;
	uint32_t flags;
	char name[64];		/* the base name of its file */
};

#endif /* KTAU_FORMAT_UNWRAPPED_H */
