// SPDX-License-Identifier: GPL-2.0
/* timeline-count RECORDING REGION: print how many calls of the region the timelines hold. */
#include <err.h>
#include <stdio.h>
#include <string.h>

#include "reader/timeline.h"

int main(int argc, char **argv)
{
	const struct rd_thread *thread;
	struct rd_recording *rec;
	GError *error = NULL;
	long calls = 0;

	if (argc != 3)
		errx(2, "name a recording and a region");
	rec = rd_open((const char *[]){ argv[1], NULL }, &error);
	if (!rec)
		errx(1, "%s", error->message);

	rd_for_each(thread, rec->threads) {
		struct rd_timeline *timeline = rd_timeline_open(rec, thread, RD_TIMELINE_NO_KERNEL);
		const struct rd_step *step;

		while ((step = rd_timeline_next(timeline)))
			calls += step->type == RD_LEAVE && !strcmp(step->name, argv[2]);
		rd_timeline_close(timeline);
	}
	rd_close(rec);
	printf("%ld\n", calls);
	return 0;
}
