// SPDX-License-Identifier: GPL-2.0
/* A libFuzzer target: the input is an event list, and also the file "f", which it may name. */
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "catalog.h"

static char directory[32] = "/tmp/ktau-fuzz-XXXXXX";
static int file;

static void clean_up(void)
{
	unlink("f");
	rmdir(directory);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	unsigned int flags = size % 2 ? KTAU_LIST_ONE_PLACE : 0;
	char *text = calloc(1, size + 1);

	/* Not earlier: libFuzzer reads its own files first. */
	if (!file) {
		if (!mkdtemp(directory) || chdir(directory))
			abort();
		file = open("f", O_WRONLY | O_CREAT, 0600);
		atexit(clean_up);
	}
	/* With no slash, a list cannot name a file outside the directory. */
	for (size_t i = 0; i < size; i++)
		text[i] = data[i] == '/' ? '_' : data[i];
	if (pwrite(file, text, size, 0) != (ssize_t)size || ftruncate(file, size))
		abort();

	for (int i = 0; i < 2; i++) {
		struct ktau_eventlist list;
		int err = ktau_eventlist_resolve(&list, MOCK_FD, i ? "@f" : text, flags);

		if (err)
			mock_check_error(err);
		else
			mock_check_list(&list, flags);
		ktau_eventlist_free(&list);
	}
	free(text);
	return 0;
}
