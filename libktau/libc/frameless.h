/* SPDX-License-Identifier: MIT */
/* Standing in for a function of libc that looks at its caller's address, or saves its stack. */
#ifndef KTAU_LIBC_FRAMELESS_H
#define KTAU_LIBC_FRAMELESS_H

#ifdef __x86_64__
#define LIBC_JUMP_THROUGH(function)						\
	"	endbr64\n	push %rdi\n	push %rsi\n	push %rdx\n"		\
	"	.cfi_adjust_cfa_offset 24\n"					\
	"	lea 32(%rsp), %rcx\n	call before_" #function "\n"		\
	"	pop %rdx\n	pop %rsi\n	pop %rdi\n"				\
	"	.cfi_adjust_cfa_offset -24\n	jmp *%rax\n"
#else
#define LIBC_JUMP_THROUGH(function)						\
	"	hint 34\n	mov x3, sp\n"	/* bti c */			\
	"	stp x0, x1, [sp, -32]!\n	stp x2, x30, [sp, 16]\n"	\
	"	.cfi_adjust_cfa_offset 32\n	.cfi_offset x30, -8\n"		\
	"	bl before_" #function "\n	mov x16, x0\n"			\
	"	ldp x2, x30, [sp, 16]\n	ldp x0, x1, [sp], 32\n"			\
	"	.cfi_adjust_cfa_offset -32\n	.cfi_restore x30\n	br x16\n"
#endif

/*
 * Define @function so that it calls before_FUNCTION() with its first three arguments and its
 * caller's stack pointer, and then jumps to the address that this returns. It leaves no frame.
 */
#define LIBC_FRAMELESS(function)						\
	__asm__(".pushsection .text\n.globl " #function "\n"			\
		".type " #function ", %function\n.p2align 2\n"			\
		#function ":\n	.cfi_startproc\n" LIBC_JUMP_THROUGH(function)	\
		"	.cfi_endproc\n.size " #function ", . - " #function "\n.popsection")

#endif /* KTAU_LIBC_FRAMELESS_H */
