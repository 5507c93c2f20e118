// SPDX-License-Identifier: GPL-2.0
/* The input chooses a command that reads recordings, and then has a recording's files. */
#include "fuzz.h"
#include "report/read_commands.h"

void fuzz_one(const char *data, size_t size)
{
	unsigned int choice = (uint8_t)*data % (nr_commands + 3);

	if (size < FUZZ_CHOICE_BYTES)
		return;
	set_recording(data + FUZZ_CHOICE_BYTES, size - FUZZ_CHOICE_BYTES);
	if (choice < nr_commands)
		run_command(choice);
	else
		read_recording();
}
