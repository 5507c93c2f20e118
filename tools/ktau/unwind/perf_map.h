/* SPDX-License-Identifier: MIT */
/* The names that a JIT compiler gives its code in /tmp/perf-PID.map, a line for each piece. */
#ifndef KTAU_UNWIND_PERF_MAP_H
#define KTAU_UNWIND_PERF_MAP_H

#include "elf_file.h"

/* The map of a process, with the lines that are new. It lasts until the next call; never NULL. */
struct perf_map *perf_map_update(const struct search *search, uint32_t own_pid);

/* The last name that was given to @address, or NULL. */
const char *perf_map_name(struct perf_map *map, uint64_t address);

#endif /* KTAU_UNWIND_PERF_MAP_H */
