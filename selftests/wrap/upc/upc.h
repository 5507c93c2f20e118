/* SPDX-License-Identifier: GPL-2.0 */
/* Enough of UPC for a C compiler to take the upcalls. gasp_driver.c is its runtime. */
#ifndef UPC_H
#define UPC_H

#include <stdint.h>

extern int MYTHREAD, THREADS;
void runtime_barrier(void);

#define shared
#define upc_barrier	runtime_barrier()

/* As Clang UPC packs them. */
#define upc_phaseof(pointer)	((uintptr_t)(pointer) & 0xfffff)
#define upc_threadof(pointer)	((uintptr_t)(pointer) >> 20 & 0x3ff)
#define upc_addrfield(pointer)	((uintptr_t)(pointer) >> 30)

#endif
