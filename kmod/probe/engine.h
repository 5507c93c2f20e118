/* SPDX-License-Identifier: GPL-2.0 */
/* The probe engines, which tell the accounts when a function is entered and left. */
#ifndef KTAU_ENGINE_H
#define KTAU_ENGINE_H

#include "symbols.h"
#include "task/task.h"

/**
 * struct ktau_engine - a way to probe functions; called under ktau_mutex
 * @name: for the module's parameter
 * @kind: an enum ktau_engine_kind
 * @max_functions: in one watch
 * @init: at load; optional
 * @sync: probe exactly the wanted symbols. After an error the caller wants fewer,
 *	and calls again; *@refused then names the symbol at fault, if one is.
 *	It waits for no grace period.
 * @flush: without the mutex, wait until the unwanted probes are gone; optional
 * @missed: calls of a symbol that have gone unseen; optional
 * @bytes: the memory that probing so many functions at once takes
 * @exit: at unload, when nothing is probed
 */
struct ktau_engine {
	const char *name;
	u32 kind;
	u32 max_functions;
	int (*init)(void);
	int (*sync)(struct ktau_symbol **refused);
	void (*flush)(void);
	unsigned long (*missed)(const struct ktau_symbol *symbol);
	size_t (*bytes)(u32 count);
	void (*exit)(void);
};

extern const struct ktau_engine ktau_ftrace_engine, ktau_kretprobe_engine;
extern const struct ktau_engine *ktau_engine;

int ktau_engine_choose(void);

#ifdef KTAU_FTRACE_ENGINE
void ktau_trampoline(void);
void ktau_event_return(void);
void ktau_event_unwind(void);
__noendbr unsigned long ktau_ftrace_return(void);
void ktau_ftrace_unhook(struct ktau_task *t);
void ktau_ftrace_rehook(struct ktau_task *t);
#else
static inline void ktau_ftrace_unhook(struct ktau_task *t) {}
static inline void ktau_ftrace_rehook(struct ktau_task *t) {}
#endif

#endif /* KTAU_ENGINE_H */
