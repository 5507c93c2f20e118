// SPDX-License-Identifier: MIT
/* An interpreter for the classic BPF that seccomp_check_filter() in Linux admits. */
#include <linux/audit.h>
#include <linux/seccomp.h>
#include <stdint.h>
#include <string.h>

#include "seccomp.h"

#ifdef __x86_64__
#define ARCH	AUDIT_ARCH_X86_64
#else
#define ARCH	AUDIT_ARCH_AARCH64
#endif

/* It has no address of the instruction, so a filter that admits only certain code refuses all. */
struct machine {
	struct seccomp_data data;
	uint32_t a;
	uint32_t x;
	uint32_t memory[BPF_MEMWORDS];
};

static uint32_t load(const struct machine *m, const struct sock_filter *op)
{
	uint32_t word = op->k;

	if (BPF_MODE(op->code) == BPF_LEN)
		return sizeof(m->data);
	if (BPF_MODE(op->code) == BPF_MEM)
		return m->memory[op->k % BPF_MEMWORDS];
	if (BPF_MODE(op->code) == BPF_ABS && op->k <= sizeof(m->data) - sizeof(word))
		memcpy(&word, (const char *)&m->data + op->k, sizeof(word));
	return word;
}

static uint32_t compute(uint16_t code, uint32_t a, uint32_t operand)
{
	switch (BPF_OP(code)) {
	case BPF_ADD:
		return a + operand;
	case BPF_SUB:
		return a - operand;
	case BPF_MUL:
		return a * operand;
	case BPF_DIV:
		return a / operand;
	case BPF_AND:
		return a & operand;
	case BPF_OR:
		return a | operand;
	case BPF_XOR:
		return a ^ operand;
	case BPF_LSH:
		return a << (operand & 31);
	case BPF_RSH:
		return a >> (operand & 31);
	default:
		return -a;
	}
}

static uint32_t jump_length(const struct sock_filter *op, uint32_t a, uint32_t operand)
{
	switch (BPF_OP(op->code)) {
	case BPF_JEQ:
		return a == operand ? op->jt : op->jf;
	case BPF_JGT:
		return a > operand ? op->jt : op->jf;
	case BPF_JGE:
		return a >= operand ? op->jt : op->jf;
	case BPF_JSET:
		return a & operand ? op->jt : op->jf;
	default:
		return op->k;
	}
}

static uint32_t run(struct machine *m, const struct sock_fprog *filter)
{
	for (uint64_t next = 0; next < filter->len; next++) {
		const struct sock_filter *op = &filter->filter[next];
		uint32_t operand = BPF_SRC(op->code) == BPF_X ? m->x : op->k;

		switch (BPF_CLASS(op->code)) {
		case BPF_LD:
			m->a = load(m, op);
			break;
		case BPF_LDX:
			m->x = load(m, op);
			break;
		case BPF_ST:
			m->memory[op->k % BPF_MEMWORDS] = m->a;
			break;
		case BPF_STX:
			m->memory[op->k % BPF_MEMWORDS] = m->x;
			break;
		case BPF_ALU:
			if (BPF_OP(op->code) == BPF_DIV && !operand)
				return SECCOMP_RET_KILL;
			m->a = compute(op->code, m->a, operand);
			break;
		case BPF_JMP:
			next += jump_length(op, m->a, operand);
			break;
		case BPF_RET:
			return BPF_RVAL(op->code) == BPF_A ? m->a : op->k;
		default:
			if (BPF_MISCOP(op->code) == BPF_TAX)
				m->x = m->a;
			else
				m->a = m->x;
		}
	}
	return SECCOMP_RET_KILL;
}

bool ktau_filter_allows(const struct sock_fprog *filter, long number, const long *arguments)
{
	struct machine m = { .data = { .nr = number, .arch = ARCH } };
	uint32_t action;

	memcpy(m.data.args, arguments, sizeof(m.data.args));
	action = run(&m, filter) & SECCOMP_RET_ACTION_FULL;
	return action == SECCOMP_RET_ALLOW || action == SECCOMP_RET_LOG;
}
