// SPDX-License-Identifier: MIT
/* ktau run --python */
#include "reader/reader.h"
#include "run.h"
#include "util/util.h"
#include "writer/writer.h"

#define LIBRARY	"libktau-python.so"

static bool is_wanted;

int python_prepare(void)
{
	g_autofree char *library = find_library(LIBRARY);

	if (!library)
		return tool_error("this KTAU was built without Python's headers; install them, as with apt install python3-dev, and run make again");
	is_wanted = true;
	return preload_library(LIBRARY, "python");
}

static bool has_python(const struct rd_recording *rec)
{
	const struct rd_process *process;

	rd_for_each(process, rec->processes) {
		for (uint32_t i = 0; process->details && i < process->nr_regions; i++) {
			if (rd_is_python(&process->details[i]))
				return true;
		}
	}
	return false;
}

/* A program that ran unwrapped has its own line in the report. */
void python_check(struct rec_writer *writer)
{
	struct rd_recording *rec = is_wanted ? rd_open((const char *[]) { writer->path, NULL }, NULL) :
					       NULL;

	if (!rec)
		return;
	if (!has_python(rec) && !rec->unwrapped->len)
		ktau_writer_lose(writer, "no_python", 1);
	rd_close(rec);
}
