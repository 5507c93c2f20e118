// SPDX-License-Identifier: MIT
#include <dwarf.h>
#include <stdlib.h>

#include "debug_info.h"
#include "go_table.h"
#include "steps.h"

enum step_kind {
	BY_FRAME_POINTER,
	BY_CFI,
	BY_FRAME_SIZE,
	BY_SIGNAL_CONTEXT,
	NO_CALLER,
};

/* How to leave the frames at one address. */
struct step {
	enum step_kind kind;
	Dwarf_Frame *rules;	/* of BY_CFI */
	enum file_part part;	/* that they came from */
	uint32_t frame_bytes;	/* of BY_FRAME_SIZE */

	/* What @rules say of the registers, since libdw is slow to ask. The masks have a bit for each. */
	uint64_t changed;	/* the caller's value is elsewhere */
	uint64_t saved;		/* it is on the stack, at its offset from the CFA */
	int16_t offsets[KTAU_SAMPLE_REGS];
};

void step_free(void *data)
{
	struct step *step = data;

	free(step->rules);
	g_free(step);
}

static void note_registers(struct step *step)
{
	for (unsigned int number = 0; number <= arch.pc; number++) {
		Dwarf_Op room[3], *ops;
		size_t count;

		if (dwarf_frame_register(step->rules, number, room, &ops, &count) || !count)
			continue;
		step->changed |= 1ULL << number;
		if (count == 2 && ops[0].atom == DW_OP_call_frame_cfa && ops[1].atom == DW_OP_plus_uconst &&
		    (int64_t)ops[1].number == (int16_t)ops[1].number) {
			step->saved |= 1ULL << number;
			step->offsets[number] = ops[1].number;
		}
	}
}

static bool find_rules(struct step *step, struct binary *binary, enum file_part part,
		       uint64_t address)
{
	Dwarf_CFI *cfi = NULL;

	if (!guard_enter(&binary->id, part))
		return false;
	if (part == PART_CFI)
		cfi = binary_cfi(binary);
	else if (binary_debug_info(binary))
		cfi = dwarf_getcfi(debug_info_dwarf(binary_debug_info(binary)));
	if (cfi && !dwarf_cfi_addrframe(cfi, address, &step->rules)) {
		step->kind = BY_CFI;
		step->part = part;
		note_registers(step);
	} else {
		step->rules = NULL;
	}
	guard_leave();
	return step->rules;
}

static bool find_frame_size(struct step *step, struct binary *binary, uint64_t address)
{
	struct go_place place;
	bool found;

	if (!guard_enter(&binary->id, PART_GO_TABLE))
		return false;
	found = go_table_find(binary_go_table(binary), address, &place);
	guard_leave();
	if (found) {
		step->kind = place.outermost ? NO_CALLER : BY_FRAME_SIZE;
		step->frame_bytes = place.frame_bytes;
	}
	return found;
}

/* To ask libdw would make it decompress all of the file's DWARF. */
static bool has_debug_frame(struct binary *binary)
{
	Elf *elf = binary->debug.elf ?: binary->file.elf;
	GElf_Shdr header;
	bool has;

	if (!guard_enter(&binary->id, PART_DWARF))
		return false;
	has = elf_section(elf, ".debug_frame", &header) || elf_section(elf, ".zdebug_frame", &header);
	guard_leave();
	return has;
}

/* On arm64, in musl and in Go, this code has no rules. @address may be the byte before it. */
static bool is_sigreturn(struct binary *binary, uint64_t address)
{
	return binary_has_code(binary, address, arch.sigreturn) ||
	       binary_has_code(binary, address + 1, arch.sigreturn);
}

static struct step *step_new(struct binary *binary, uint64_t address)
{
	struct step *step = g_new0(struct step, 1);

	if (is_sigreturn(binary, address))
		step->kind = BY_SIGNAL_CONTEXT;
	else if (!find_rules(step, binary, PART_CFI, address) &&
		 !find_frame_size(step, binary, address) && has_debug_frame(binary))
		find_rules(step, binary, PART_DWARF, address);
	return step;
}

static void set_register(struct machine *m, unsigned int number, uint64_t value)
{
	m->regs[number] = value;
	m->known |= 1ULL << number;
}

/* A return address may be signed. XPACLRI does nothing on a CPU that cannot sign. */
static enum step_result return_to(struct machine *m, uint64_t address)
{
#ifdef __aarch64__
	register uint64_t link __asm__("x30") = address;

	__asm__("hint #7" : "+r"(link));
	address = link;
#endif
	set_register(m, arch.pc, address);
	return STEP_RETURNED;
}

enum rule { RULE_FAILED, RULE_UNDEFINED, RULE_SAME, RULE_FOUND };

static enum rule apply_rule(struct machine *m, const struct step *step, unsigned int number,
			    uint64_t cfa, uint64_t *value)
{
	Dwarf_Op room[3], *ops;
	size_t count;
	bool found;

	if (number <= arch.pc && step->saved >> number & 1)
		return machine_read(m, cfa + step->offsets[number], value) ? RULE_FOUND : RULE_FAILED;
	if (dwarf_frame_register(step->rules, number, room, &ops, &count))
		return RULE_FAILED;
	if (!count)
		return ops ? RULE_UNDEFINED : RULE_SAME;
	if (count == 1 && ops->atom == DW_OP_regx)
		found = machine_register(m, ops->number, value);
	else
		found = machine_evaluate(m, ops, count, cfa, value) &&
			(ops[count - 1].atom == DW_OP_stack_value || machine_read(m, *value, value));
	return found ? RULE_FOUND : RULE_FAILED;
}

/*
 * A register without a rule keeps its value: libdw's defaults miss some that the callee saves. So does
 * one whose slot is below the stack pointer, as in an epilogue that has just restored it.
 */
static void restore_registers(struct machine *m, const struct step *step, uint64_t cfa)
{
	uint64_t value, left = step->changed & ~(1ULL << arch.pc | 1ULL << arch.sp);
	struct machine callee = *m;

	for (; left; left &= left - 1) {
		unsigned int number = __builtin_ctzll(left);

		callee.ran_out = false;
		if (apply_rule(&callee, step, number, cfa, &value) == RULE_FOUND)
			set_register(m, number, value);
		else if (callee.ran_out)
			m->known &= ~(1ULL << number);
	}
	set_register(m, arch.sp, cfa);
}

static enum step_result step_by_rules(struct machine *m, const struct step *step)
{
	bool is_signal = false;
	int column = dwarf_frame_info(step->rules, NULL, NULL, &is_signal);
	uint64_t cfa, address = 0;
	enum rule rule;
	Dwarf_Op *ops;
	size_t count;

	if (column < 0 || dwarf_frame_cfa(step->rules, &ops, &count))
		return STEP_FAILED;
	if (!machine_evaluate(m, ops, count, 0, &cfa))
		return m->known >> arch.sp & 1 ? STEP_FAILED : step_by_frame_pointer(m);
	rule = apply_rule(m, step, column, cfa, &address);
	if (rule == RULE_UNDEFINED)
		return STEP_OUTERMOST;
	/* On arm64, an epilogue may have loaded the link register before it says so. */
	if (rule != RULE_FOUND &&
	    (m->ran_out || !arch.link || !machine_register(m, arch.link, &address)))
		return STEP_FAILED;
	restore_registers(m, step, cfa);
	return_to(m, address);
	return is_signal ? STEP_INTERRUPTED : STEP_RETURNED;
}

/* Go keeps the return address above the frame on x86-64, and at its bottom on arm64. */
static enum step_result step_by_frame_size(struct machine *m, uint32_t bytes)
{
	uint64_t sp, address;

	if (!machine_register(m, arch.sp, &sp))
		return STEP_FAILED;
	if (arch.link && !bytes ? !machine_register(m, arch.link, &address) :
				   !machine_read(m, arch.link ? sp : sp + bytes, &address))
		return STEP_FAILED;
	set_register(m, arch.sp, sp + bytes + (arch.link ? 0 : sizeof(address)));
	return return_to(m, address);
}

static enum step_result step_by_signal_context(struct machine *m)
{
	uint64_t sp;

	if (!machine_register(m, arch.sp, &sp))
		return STEP_FAILED;
	for (unsigned int number = 0; number <= arch.pc; number++) {
		uint64_t place = arch.saved ? arch.saved[number] : number, value;

		if (!machine_read(m, sp + arch.context + place * sizeof(value), &value))
			return STEP_FAILED;
		set_register(m, number, value);
	}
	return STEP_INTERRUPTED;
}

/* Only on x86-64 does the record of a frame show where the caller's stack pointer was. */
enum step_result step_by_frame_pointer(struct machine *m)
{
	uint64_t fp, next, address;
	struct machine trial = *m;

	/* The register may hold anything, so a read past the end says nothing about the stack. */
	if (!machine_register(m, arch.fp, &fp) || fp % sizeof(fp) || fp < m->regs[arch.sp] ||
	    !machine_read(&trial, fp, &next) || !machine_read(&trial, fp + sizeof(fp), &address))
		return STEP_FAILED;
	m->known = 0;
	set_register(m, arch.fp, next);
	set_register(m, arch.sp, fp + 2 * sizeof(fp));
	if (arch.link)
		m->known &= ~(1ULL << arch.sp);
	return return_to(m, address);
}

enum step_result step_in_binary(struct machine *m, struct binary *binary, uint64_t address)
{
	struct step *step = g_hash_table_lookup(binary->steps, GSIZE_TO_POINTER(address));
	enum step_result result = STEP_FAILED;

	if (!step) {
		step = step_new(binary, address);
		g_hash_table_insert(binary->steps, GSIZE_TO_POINTER(address), step);
	}
	switch (step->kind) {
	case BY_CFI:
		if (guard_enter(&binary->id, step->part)) {
			result = step_by_rules(m, step);
			guard_leave();
		}
		return result;
	case BY_FRAME_SIZE:
		return step_by_frame_size(m, step->frame_bytes);
	case BY_SIGNAL_CONTEXT:
		return step_by_signal_context(m);
	case NO_CALLER:
		return STEP_OUTERMOST;
	default:
		return step_by_frame_pointer(m);
	}
}
