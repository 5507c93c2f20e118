// SPDX-License-Identifier: MIT
#include <string.h>
#include <sys/mman.h>

#include "guard.h"

static const struct guard *in_use;

bool guard_open(struct guard *guard)
{
	void *page = mmap(NULL, sizeof(*guard->page), PROT_READ | PROT_WRITE,
			  MAP_SHARED | MAP_ANONYMOUS, -1, 0);

	if (page == MAP_FAILED)
		return false;
	guard->page = page;
	guard->banned = g_array_new(FALSE, FALSE, sizeof(struct suspect));
	return true;
}

void guard_close(struct guard *guard)
{
	if (!guard->page)
		return;
	munmap((void *)guard->page, sizeof(*guard->page));
	g_array_unref(guard->banned);
}

static bool is_banned(const struct guard *guard, const struct suspect *suspect)
{
	for (unsigned int i = 0; i < guard->banned->len; i++) {
		if (!memcmp(&g_array_index(guard->banned, struct suspect, i), suspect,
			    sizeof(*suspect)))
			return true;
	}
	return false;
}

bool guard_ban_current(struct guard *guard)
{
	struct suspect suspect = guard->page->current;

	if (suspect.part == PART_NONE || is_banned(guard, &suspect))
		return false;
	g_array_append_val(guard->banned, suspect);
	return true;
}

void guard_use(const struct guard *guard)
{
	in_use = guard;
}

bool guard_enter(const struct file_id *file, enum file_part part)
{
	const struct suspect suspect = { *file, part };

	if (is_banned(in_use, &suspect))
		return false;
	in_use->page->current = suspect;
	return true;
}

void guard_leave(void)
{
	in_use->page->current.part = PART_NONE;
	in_use->page->progress++;
}
