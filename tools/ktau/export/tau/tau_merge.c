// SPDX-License-Identifier: MIT
/*
 * Merge the records of all threads in order of time.
 *
 * Time is cut into windows. A tournament tree finds the threads that have records in the earliest
 * window, and their records are sorted into one bucket for each microsecond. So in a dense trace a
 * record costs the same however many threads there are, and memory is read sequentially.
 */
#include <string.h>

#include "tau_records.h"

#define WINDOW_US	64		/* the bits of struct merger's @used */
#define ALL_BATCHES	(64 << 10)	/* records, of all threads together */
#define NEVER		UINT64_MAX

struct input {
	struct tau_stream *stream;
	const struct tau_record *at, *end;
};

struct entry {
	uint64_t window;	/* of the input's next record */
	uint64_t input;
};

struct bucket {
	struct tau_record *records;
	size_t count, room;
};

struct merger {
	FILE *out;
	struct input *inputs;
	struct entry *tree;	/* the winner at 1, and the inputs from @leaves on */
	size_t leaves;
	struct bucket buckets[WINDOW_US];
	uint64_t used;		/* a bit for each bucket that is not empty */
	struct bucket sorted;	/* records that are ready to be written */
};

static uint64_t next_window(struct input *input)
{
	if (input->at == input->end) {
		size_t count = tau_stream_read(input->stream, &input->at);

		if (!count)
			return NEVER;
		input->end = input->at + count;
	}
	return input->at->time_us / WINDOW_US;
}

/*
 * Each node holds the earlier of its two children, and the left one on a tie. The CPU cannot
 * predict which that is, so the choice uses a mask and no branch.
 */
static void update_tree(struct merger *m, struct entry entry)
{
	size_t place = m->leaves + entry.input;
	struct entry *tree = m->tree;

	for (tree[place] = entry; place > 1; tree[place /= 2] = entry) {
		struct entry other = tree[place ^ 1];
		uint64_t loses = -(uint64_t)((other.window < entry.window) |
					     ((other.window == entry.window) & place));

		entry.window ^= (entry.window ^ other.window) & loses;
		entry.input ^= (entry.input ^ other.input) & loses;
	}
}

/* Whether no input comes after @entry in its window. */
static bool is_last(const struct merger *m, struct entry entry)
{
	for (size_t place = m->leaves + entry.input; place > 1; place /= 2) {
		if (m->tree[place ^ 1].window == entry.window)
			return false;
	}
	return true;
}

static inline struct tau_record *grow(struct bucket *bucket, size_t more)
{
	bucket->count += more;
	if (bucket->count > bucket->room) {
		bucket->room = bucket->count + bucket->count / 2;
		bucket->records = g_renew(struct tau_record, bucket->records, bucket->room);
	}
	return bucket->records + bucket->count - more;
}

static void write_sorted(struct merger *m, size_t least)
{
	if (m->sorted.count < least)
		return;
	fwrite(m->sorted.records, sizeof(struct tau_record), m->sorted.count, m->out);
	m->sorted.count = 0;
}

static void flush_buckets(struct merger *m)
{
	for (; m->used; m->used &= m->used - 1) {
		struct bucket *bucket = &m->buckets[__builtin_ctzll(m->used)];

		memcpy(grow(&m->sorted, bucket->count), bucket->records,
		       bucket->count * sizeof(*bucket->records));
		bucket->count = 0;
		write_sorted(m, TAU_BATCH);
	}
}

/* Put the records of @window into buckets. The input's batch starts with one of them. */
static void distribute(struct merger *m, struct input *input, uint64_t window, bool alone)
{
	const struct tau_record *at = input->at, *end = input->end;
	uint64_t used = 0;

	for (; at < end && at->time_us / WINDOW_US == window; at++) {
		*grow(alone ? &m->sorted : &m->buckets[at->time_us % WINDOW_US], 1) = *at;
		used |= 1ULL << at->time_us % WINDOW_US;
	}
	input->at = at;
	if (alone)
		write_sorted(m, TAU_BATCH);
	else
		m->used |= used;
}

/* An input that is alone in its window is in order already, and needs no buckets. */
static void merge_input(struct merger *m, struct entry entry)
{
	struct input *input = &m->inputs[entry.input];
	bool alone = !m->used && is_last(m, entry);
	uint64_t window = entry.window;

	for (; entry.window == window; entry.window = next_window(input))
		distribute(m, input, window, alone);
	update_tree(m, entry);
	if (m->tree[1].window != window)
		flush_buckets(m);
}

static void open_inputs(struct merger *m, struct tau_trace *trace, size_t batch)
{
	size_t count = 0;

	for (unsigned int node = 0; node < trace->nodes.processes->len; node++) {
		const GPtrArray *threads = nodes_threads(&trace->nodes, node);

		for (unsigned int thread = 0; thread < threads->len; thread++, count++) {
			m->inputs[count].stream = tau_stream_open(trace, node, thread, batch);
			update_tree(m, (struct entry){ next_window(&m->inputs[count]), count });
		}
	}
}

void tau_merge(struct tau_trace *trace, FILE *out)
{
	size_t count = trace->nodes.nr_threads;
	struct merger m = { .out = out, .leaves = (size_t)1 << g_bit_storage(count) };

	m.inputs = g_new0(struct input, count);
	m.tree = memset(g_new(struct entry, 2 * m.leaves), 0xff, 2 * m.leaves * sizeof(*m.tree));
	open_inputs(&m, trace, CLAMP(ALL_BATCHES / count, 1, TAU_BATCH));
	while (m.tree[1].window != NEVER && !ferror_unlocked(out))
		merge_input(&m, m.tree[1]);
	write_sorted(&m, 1);

	for (size_t i = 0; i < count; i++)
		tau_stream_close(m.inputs[i].stream);
	for (size_t i = 0; i < WINDOW_US; i++)
		g_free(m.buckets[i].records);
	g_free(m.sorted.records);
	g_free(m.tree);
	g_free(m.inputs);
}
