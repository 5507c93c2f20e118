# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2154 # See ../lib.sh.
#
# make -j4 compiles small files of C with gcc -O2, and links them. Each takes three short processes.

. "$KTAU_SOURCE/selftests/bench/peers.sh"

files=12

for ((i = 0; i < files; i++)); do
	cat >"part$i.c" <<-C
		#include <stdio.h>
		#include <stdlib.h>
		#include <string.h>

		long count_$i(FILE *file, const char *word)
		{
			char *line = NULL;
			size_t size = 0;
			long count = 0;

			while (getline(&line, &size, file) > 0)
				for (char *at = line; (at = strstr(at, word)); at += strlen(word))
					count++;
			free(line);
			return count;
		}
	C
done

# The full name keeps a compiler's cache out.
cat >Makefile <<'MAKE'
CC = /usr/bin/gcc
CFLAGS = -O2 -fPIC
parts.so: $(patsubst %.c,%.o,$(wildcard *.c))
	$(CC) -shared -o $@ $^
MAKE

build_cost()
{
	rm -f ./*.o parts.so
	MAKEFLAGS='' cost "$@" span run make -s -j4
}

compare Build build_cost sys_execve $((3 * files))
