// SPDX-License-Identifier: MIT
#include <dwarf.h>
#include <string.h>

#include "machine.h"

#define CODE(text)	{ (const uint8_t *)(text), sizeof(text) - 1 }
#define MAX_VALUES	16

/* The last three fields follow struct rt_sigframe of the kernel. */
#ifndef __aarch64__
const struct arch arch = {
	.pc = 16,
	.sp = 7,
	.fp = 6,
	.syscall = CODE("\x0f\x05"),
	.sigreturn = CODE("\x48\xc7\xc0\x0f\x00\x00\x00\x0f\x05"),	/* mov $15, %rax; syscall */
	.context = 40,
	.saved = (const uint8_t []){ 13, 12, 14, 11, 9, 8, 10, 15, 0, 1, 2, 3, 4, 5, 6, 7, 16 },
};
#else
const struct arch arch = {
	.pc = 32,
	.sp = 31,
	.fp = 29,
	.link = 30,
	.syscall = CODE("\x01\x00\x00\xd4"),
	.sigreturn = CODE("\x68\x11\x80\xd2\x01\x00\x00\xd4"),		/* mov x8, #139; svc #0 */
	.context = 312,
};
#endif

bool machine_register(const struct machine *m, uint64_t number, uint64_t *value)
{
	if (number > arch.pc || !(m->known >> number & 1))
		return false;
	*value = m->regs[number];
	return true;
}

bool machine_read(struct machine *m, uint64_t address, uint64_t *value)
{
	uint64_t offset = address - m->stack_start;

	if (offset >= m->stack.size || m->stack.size - offset < sizeof(*value)) {
		m->ran_out |= address >= m->stack_start;
		return false;
	}
	memcpy(value, m->stack.at + offset, sizeof(*value));
	return true;
}

/* Each of these three returns false for an operation of another kind. */

static bool push_value(const struct machine *m, const Dwarf_Op *op, uint64_t cfa, uint64_t *value)
{
	uint64_t base;

	switch (op->atom) {
	case DW_OP_lit0 ... DW_OP_lit31:
		*value = op->atom - DW_OP_lit0;
		return true;
	case DW_OP_const1u ... DW_OP_consts:
		*value = op->number;
		return true;
	case DW_OP_call_frame_cfa:
		*value = cfa;
		return true;
	case DW_OP_breg0 ... DW_OP_breg31:
		if (!machine_register(m, op->atom - DW_OP_breg0, &base))
			return false;
		*value = base + op->number;
		return true;
	case DW_OP_bregx:
		if (!machine_register(m, op->number, &base))
			return false;
		*value = base + op->number2;
		return true;
	}
	return false;
}

static bool change_value(struct machine *m, const Dwarf_Op *op, uint64_t *value)
{
	if (op->atom == DW_OP_deref)
		return machine_read(m, *value, value);
	if (op->atom == DW_OP_plus_uconst)
		*value += op->number;
	return op->atom == DW_OP_plus_uconst || op->atom == DW_OP_stack_value;
}

static bool combine_values(const Dwarf_Op *op, uint64_t *left, uint64_t right)
{
	switch (op->atom) {
	case DW_OP_plus:
		*left += right;
		return true;
	case DW_OP_minus:
		*left -= right;
		return true;
	case DW_OP_mul:
		*left *= right;
		return true;
	case DW_OP_and:
		*left &= right;
		return true;
	case DW_OP_shl:
		*left = right < 64 ? *left << right : 0;
		return true;
	case DW_OP_ge:
		*left = (int64_t)*left >= (int64_t)right;
		return true;
	}
	return op->atom == DW_OP_drop;
}

bool machine_evaluate(struct machine *m, const Dwarf_Op *ops, size_t count, uint64_t cfa,
		      uint64_t *result)
{
	uint64_t values[MAX_VALUES];
	size_t depth = 0;

	for (const Dwarf_Op *op = ops; op < ops + count; op++) {
		if (depth < MAX_VALUES && push_value(m, op, cfa, &values[depth]))
			depth++;
		else if (depth >= 2 && combine_values(op, &values[depth - 2], values[depth - 1]))
			depth--;
		else if (!depth || !change_value(m, op, &values[depth - 1]))
			return false;
	}
	if (depth)
		*result = values[depth - 1];
	return depth;
}
