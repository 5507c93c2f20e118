/* SPDX-License-Identifier: GPL-2.0 */
/* A made-up parent and child, whose names and profiles come in increments. */
#ifndef KTAU_MOCK_INCREMENTS_H
#define KTAU_MOCK_INCREMENTS_H

#include "mock_file.h"

static void put_names(FILE *file, uint64_t id, struct rec_names head, const struct rec_name *rows,
		      size_t count)
{
	head.names = ROWS(head, rows, count);
	head.strings = ROWS(head, (const char *)&strings, sizeof(strings));
	put_chunk(file, REC_NAMES, id, &head, sizeof(head));
}

static void put_nameless_process(FILE *file, uint64_t id)
{
	struct rec_process p = { .pid = id, .state = REC_PROCESS_EXITED, .rank = -1 };

	p.program = string(sizeof(p), "app");
	put_chunk(file, REC_PROCESS, id, &p, sizeof(p));
}

/* The child sees "queue" as "sent", and not the text that its parent gave it after the fork. */
static void put_family_names(FILE *file)
{
	const struct rec_name parents[] = {
		{ .kind = REC_NAME_METADATA, .text = AT(queue), .second = AT(sent) },
		{ .kind = REC_NAME_METADATA, .text = AT(queue), .second = AT(text) },
	};
	const struct rec_name childs[] = {
		{ .kind = REC_NAME_REGION, .number = 4000000000, .text = AT(text) },
		{ .kind = REC_NAME_REGION, .number = 7, .text = AT(queue) },
		{ .kind = REC_NAME_DETAIL, .number = 7, .text = AT(group) },
		{ .kind = REC_NAME_QUANTITY, .number = 9, .text = AT(sent) },
	};
	struct rec_names child = { .inherited = { 1, REC_INHERITS_METADATA, 1, 0 } };

	put_names(file, 1, (struct rec_names){}, parents, LENGTH(parents));
	put_names(file, 2, child, childs, 2);
	child.first = 1;
	put_names(file, 2, child, childs + 1, LENGTH(childs) - 1);
}

/* In the end "queue" has 5 calls, "checkpoint" 2 within it, and "sent" the one value 8. */
static void put_childs_profile(FILE *file)
{
	const struct rec_node nodes[] = {
		{ 0, 0, 0, 10 }, { 0, 7, 1, 20 }, { 0, 7, 5, 100 }, { 1, 4000000000, 2, 30 },
	};
	const struct rec_stat stats[] = { { 9, 0, 1, 3, 3, 3, 0 }, { 9, 0, 1, 8, 8, 8, 0 } };
	const struct rec_edit first[] = { { 0, 1, 1, 1 }, { 7, 0, 0, 1 } };
	const struct rec_edit second[] = { { 0, 2, 0, 1 }, { 7, 1, 1, 0 } };
	const struct rec_profile head = { .process = 2, .tid = 2, .end_ns = 1000 };
	struct rec_update update = { .base = 1, .profile = head };
	struct rec_profile whole = head;

	whole.serial = 1;
	whole.nodes = ROWS(whole, nodes, 2);
	whole.stats = ROWS(whole, stats, 1);
	put_chunk(file, REC_PROFILE, 2, &whole, sizeof(whole));

	update.profile.serial = 2;
	update.edits = ROWS(update, first, LENGTH(first));
	update.profile.nodes = ROWS(update, nodes + 2, 1);
	update.profile.stats = ROWS(update, stats + 1, 1);
	put_chunk(file, REC_UPDATE, 2, &update, sizeof(update));

	update = (struct rec_update){ .base = 2, .profile = head };
	update.profile.serial = 3;
	update.edits = ROWS(update, second, LENGTH(second));
	update.profile.nodes = ROWS(update, nodes + 3, 1);
	put_chunk(file, REC_UPDATE, 2, &update, sizeof(update));
}

static void scene_increments(void)
{
	struct node n = start_file(0, 0, false, -1);

	put_nameless_process(n.file, 1);
	put_nameless_process(n.file, 2);
	put_family_names(n.file);
	put_childs_profile(n.file);
	close_recording(n.file, 0);
}

#endif /* KTAU_MOCK_INCREMENTS_H */
