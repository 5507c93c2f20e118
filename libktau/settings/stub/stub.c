// SPDX-License-Identifier: MIT
/* All that a stub holds: see preload.h. The text is exported, so that no linker drops it. */
#include <features.h>

#include "settings/preload.h"

#define QUOTE(word)	#word
#define DIGITS(number)	QUOTE(number)

const char *const ktau_stub_glibc = "built with glibc's" KTAU_GLIBC_TEXT DIGITS(__GLIBC_MINOR__);
