/* SPDX-License-Identifier: MIT */
/*
 * Finding the program or library that holds an address. Unlike dladdr() and dl_iterate_phdr(), this
 * takes no lock of the dynamic loader, so it is safe in a signal handler and after a fork. The
 * functions share static data, so callers must serialize their calls. They may change errno.
 */
#ifndef KTAU_DSO_H
#define KTAU_DSO_H

#include <stdbool.h>
#include <stdint.h>

struct ktau_dso {
	void *start;		/* of a library's memory, where its ELF header is */
	uintptr_t bias;		/* an address in memory, less the one that its file gives */
	const char *path;	/* "" for the program. It lasts until the next call. */
};

/* Whatever holds @address must stay loaded during the call. */
bool ktau_dso_find(const void *address, struct ktau_dso *dso);

/* False if the library that began at @start is gone, unless something else has taken its place. */
bool ktau_dso_is_loaded(void *start);

#endif /* KTAU_DSO_H */
