// SPDX-License-Identifier: GPL-2.0
/* A user's own OMPT tool, which says that it was started. */
#include <stdint.h>
#include <stdio.h>

/* ompt_start_tool_result_t */
struct tool {
	int (*initialize)(void *lookup, int device, void *data);
	void (*finalize)(void *data);
	uint64_t data;
};

struct tool *ompt_start_tool(unsigned int version, const char *runtime);

static int initialize(void *lookup, int device, void *data)
{
	return puts("own tool");
}

static void finalize(void *data)
{
}

struct tool *ompt_start_tool(unsigned int version, const char *runtime)
{
	static struct tool tool = { initialize, finalize, 0 };

	return &tool;
}
