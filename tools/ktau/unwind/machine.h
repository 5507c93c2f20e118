/* SPDX-License-Identifier: MIT */
/* The registers and the stack of one frame, and what differs between architectures. */
#ifndef KTAU_UNWIND_MACHINE_H
#define KTAU_UNWIND_MACHINE_H

#include <elfutils/libdw.h>

#include "elf_file.h"
#include "protocol.h"

/* Registers have their DWARF numbers, as in a struct ktau_sample. */
struct arch {
	unsigned int pc;	/* the last */
	unsigned int sp;
	unsigned int fp;
	unsigned int link;	/* where a call leaves the return address; 0 for the stack */
	struct bytes syscall;	/* the instruction */
	struct bytes sigreturn;	/* the code to which a signal handler returns */
	unsigned int context;	/* from the stack pointer there to the saved registers */
	const uint8_t *saved;	/* the place of each among those, or NULL if they are in order */
};

extern const struct arch arch;

struct machine {
	uint64_t regs[KTAU_SAMPLE_REGS];
	uint64_t known;		/* a bit for each register */
	uint64_t stack_start;
	struct bytes stack;
	bool ran_out;		/* a read went past the end of @stack */
};

bool machine_register(const struct machine *m, uint64_t number, uint64_t *value);
bool machine_read(struct machine *m, uint64_t address, uint64_t *value);

/* The value of a DWARF expression of the kinds that call frame information has. */
bool machine_evaluate(struct machine *m, const Dwarf_Op *ops, size_t count, uint64_t cfa,
		      uint64_t *result);

#endif /* KTAU_UNWIND_MACHINE_H */
