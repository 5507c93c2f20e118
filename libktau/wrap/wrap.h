/* SPDX-License-Identifier: MIT */
/* What the wrappers share. */
#ifndef KTAU_WRAP_H
#define KTAU_WRAP_H

#include <stdbool.h>

#include <ktau.h>

#include "base/atomic.h"

#define WRAP_EXPORT	__attribute__((visibility("default")))
#define WRAP_HIDDEN	__attribute__((visibility("hidden")))

/* The other models may allocate at a thread's first access, which a signal handler cannot. */
#define WRAP_TLS	__thread __attribute__((tls_model("initial-exec")))

#endif /* KTAU_WRAP_H */
