/* SPDX-License-Identifier: GPL-2.0 */
/* Interrupts of x86 that have no tracepoint. They are hooked and unhooked with the tracepoints. */
#ifndef KTAU_VECTORS_H
#define KTAU_VECTORS_H

#ifdef CONFIG_X86_64
int ktau_vectors_init(void);
int ktau_vectors_hook(void);
void ktau_vectors_unhook(void);
#else
static inline int ktau_vectors_init(void) { return 0; }
static inline int ktau_vectors_hook(void) { return 0; }
static inline void ktau_vectors_unhook(void) {}
#endif

#endif /* KTAU_VECTORS_H */
