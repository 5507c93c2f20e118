/* SPDX-License-Identifier: GPL-2.0 */
/*
 * DWARF 4 with nested blocks, each of which names its own child as its sibling. A reader that
 * believes that reads the innermost one 2^60 times.
 */
#define DEPTH	60

	.text
	.globl	main
	.type	main, %function
main:
	.fill	16
	.size	main, 16

	.section .note.GNU-stack, "", %progbits

	.section .debug_abbrev, "", %progbits
	.byte	1, 0x11, 1, 0x11, 0x01, 0x12, 0x0b, 0, 0	/* a unit, with low_pc and high_pc */
	.byte	2, 0x2e, 1, 0x11, 0x01, 0x12, 0x0b, 0, 0	/* a function, likewise */
	.byte	3, 0x0b, 1, 0x01, 0x13, 0, 0			/* a block, with a sibling */
	.byte	0

	.section .debug_info, "", %progbits
.Lunit:
	.long	.Lend - .Lunit - 4
	.short	4
	.long	.debug_abbrev
	.byte	8
	.irp	code, 1, 2
	.byte	\code
	.quad	main
	.byte	16
	.endr
	.rept	DEPTH
	.byte	3
	.long	. + 4 - .Lunit
	.endr
	.fill	DEPTH + 2
.Lend:
