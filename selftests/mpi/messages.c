// SPDX-License-Identifier: GPL-2.0
/*
 * usage: messages DIR
 *
 * Print a traced job's transfers, on the job's clock, as
 * "KIND FROM TO TAG COMMUNICATOR ORDER TIME BYTES". FROM is the origin of a one-sided one.
 */
#include <inttypes.h>
#include <stdio.h>

#include "analysis/job.h"
#include "reader/timeline.h"

static void print(const struct rd_thread *thread, const struct rd_step *step)
{
	static const char *const kinds[] = { "send", "receive", "put", "get" };
	const struct rd_message *m = &step->message;
	int32_t rank = thread->process->rank;
	bool inward = m->kind == REC_MESSAGE_RECEIVE;

	printf("%s %d %d %d %" PRIx64 " %" PRIu64 " %" PRIu64 " %" PRIu64 "\n", kinds[m->kind],
	       inward ? m->peer : rank, inward ? rank : m->peer, m->tag, m->communicator, m->order,
	       step->time_ns, m->bytes);
}

int main(int argc, char **argv)
{
	struct rd_recording *rec = rd_open((const char *[]) { argv[1], NULL }, NULL);
	const struct rd_thread *thread;

	if (!rec)
		return 1;
	job_align(rec);
	rd_for_each(thread, rec->threads) {
		struct rd_timeline *timeline = rd_timeline_open(rec, thread, RD_TIMELINE_NO_KERNEL);
		const struct rd_step *step;

		while ((step = rd_timeline_next(timeline)))
			if (step->type == RD_MESSAGE)
				print(thread, step);
		rd_timeline_close(timeline);
	}
	rd_close(rec);
	return 0;
}
