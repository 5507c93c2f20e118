// SPDX-License-Identifier: GPL-2.0
/* The input is an allow file, an event list, and also the file "f", which the list may name. */
#include <string.h>

#include "counters/catalog.h"
#include "fuzz.h"
#include "live/allow_file.h"

static void resolve(const char *text, unsigned int flags)
{
	struct ktau_eventlist list;
	int err = ktau_eventlist_resolve(&list, MOCK_FD, text, flags);

	if (err)
		mock_check_error(err);
	else
		mock_check_list(&list, flags);
	ktau_eventlist_free(&list);
}

/* The tool gives the module the stripped list, which must have the same words and be accepted too. */
static void check_allow_file(const char *data, size_t size)
{
	struct ktau_allow_scan whole = ktau_allow_begin(data, size), stripped = whole;
	const char *why = ktau_allow_check(&stripped);
	g_autoptr(GString) text = g_string_new_len(data, size);
	g_autofree char *problem = allow_file_check(text), *patterns = NULL;

	g_assert(!why == !problem);
	if (why) {
		g_assert(stripped.length && stripped.word + stripped.length <= data + size);
		return;
	}
	patterns = allow_file_patterns(data);
	stripped = ktau_allow_begin(patterns, strlen(patterns));
	while (ktau_allow_next(&whole)) {
		g_assert(ktau_allow_next(&stripped) && !ktau_allow_check_word(&stripped));
		g_assert_cmpmem(whole.word, whole.length, stripped.word, stripped.length);
	}
	g_assert(!ktau_allow_next(&stripped));
}

void fuzz_one(const char *data, size_t size)
{
	unsigned int flags = size % 2 ? KTAU_LIST_ONE_PLACE : 0;
	char *text = g_memdup(data, size + 1);

	check_allow_file(data, size);
	/* With no slash, a list cannot name a file outside the directory. */
	for (size_t i = 0; i < size; i++)
		text[i] = data[i] == '/' ? '_' : data[i];
	fuzz_write_file("f", text, size);
	resolve(text, flags);
	resolve("@f", flags);
	g_free(text);
}
