/* SPDX-License-Identifier: MIT */
/* What the hooks export. The module in a wheel may be of another release, so these never change. */
#ifndef KTAU_PYTHON_ENTRY_H
#define KTAU_PYTHON_ENTRY_H

#include <stdbool.h>

#include <ktau.h>

#pragma GCC visibility push(default)

/* Have Python 3.@minor, which has not started yet, run the hooks. They call @on_failure if not. */
void ktau_python_attach(int minor, void (*on_failure)(void));

/* ktau_enter() and ktau_leave() for a "with" block, which a generator may suspend. */
void ktau_python_scope_enter(ktau_region_t region);
void ktau_python_scope_leave(ktau_region_t region);

#pragma GCC visibility pop

#endif /* KTAU_PYTHON_ENTRY_H */
