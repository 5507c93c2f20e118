/* SPDX-License-Identifier: GPL-2.0 */
/* For the programs that are measured: a failed check ends them with its text. */
#ifndef WRAP_CHECK_H
#define WRAP_CHECK_H

#include <err.h>
#include <string.h>

#define CHECK(condition)							\
	do {									\
		if (!(condition))						\
			err(1, "%s:%d: %s", __FILE__, __LINE__, #condition);	\
	} while (0)

#define ARRAY_SIZE(array)	(sizeof(array) / sizeof(*(array)))

struct mode {
	const char *name;
	void (*run)(void);
};

#define MODE(function)	{ #function, function }

__attribute__((no_instrument_function))
static inline const struct mode *find_mode(const struct mode *modes, size_t count, const char *name)
{
	for (size_t i = 0; name && i < count; i++)
		if (!strcmp(modes[i].name, name))
			return &modes[i];
	errx(2, "no such mode");
}

#endif
