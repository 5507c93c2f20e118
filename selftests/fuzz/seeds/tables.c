// SPDX-License-Identifier: GPL-2.0
/* A seed for fuzz_binaries.c with what no small program has: Go's table, and unusual unwind rules. */
#include <stdint.h>

struct pool {
	char name[8];
	struct {
		long count;
		int lock;
	} shards[2][3];
} pool;

/*
 * The frame's address is the expression "sp + 8 - (1 >= 2 << 0) * (3 & 4)". Register 3 is saved at
 * the address in the stack's top word.
 */
long with_rules(long count)
{
	__asm__(".cfi_escape 0x0f, 14, 0x77, 8, 0x31, 0x32, 0x30, 0x24, 0x2a, 0x33, 0x34, 0x1a, 0x1e, 0x1c, 0x30, 0x13\n"
		".cfi_escape 0x10, 3, 6, 0x92, 7, 0, 0x06, 0x23, 8\n"
		".cfi_register 6, 1\n"
		".fill 64, 1, 0");
	return count;
}

/* Its one function covers all of this file. */
__attribute__((section(".gopclntab"), used)) static const struct {
	uint32_t magic;
	uint8_t sizes[4];
	uint64_t nr_functions, nr_files, text;
	uint64_t names, units, files, values, functions;
	char texts[24];
	uint8_t lists[16];
	uint32_t index[4];
	uint32_t function[14];
} go_table = {
	0xfffffff1, { 0, 0, 1, 8 }, 1, 1, 1, 72, 112, 82, 96, 112,
	"main.work\0main.go",
	{ 0, 0x22, 0xff, 0xff, 3, 0, 2, 0xff, 0xff, 3, 0 },
	{ 0, 16, 0xffff },
	{ 0, 0, 0, 0, 1, 6, 1, 3 },
};
