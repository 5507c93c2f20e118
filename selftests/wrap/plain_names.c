// SPDX-License-Identifier: GPL-2.0
/* Prints the name that filters see for each symbol on standard input. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "wrap/functions/functions.h"

int main(void)
{
	char line[8192], name[1024];

	while (fgets(line, sizeof(line), stdin)) {
		/* A copy of the exact size, so that a sanitizer sees any read past its end. */
		char *symbol = strndup(line, strcspn(line, "\n"));

		ktau_fn_plain_name(symbol, name, 4);
		ktau_fn_plain_name(symbol, name, sizeof(name));
		puts(name);
		free(symbol);
	}
	return 0;
}
