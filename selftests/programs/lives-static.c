// SPDX-License-Identifier: GPL-2.0
/* NOLINTNEXTLINE(bugprone-suspicious-include): the same program, linked statically. */
#include "lives.c"
