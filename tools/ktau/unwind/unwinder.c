// SPDX-License-Identifier: MIT
/* From samples to requests, and from replies to weights. */
#include <string.h>

#include "client.h"
#include "format/losses.h"
#include "roots.h"
#include "unwinder.h"
#include "weights.h"

/* A thread's executable mappings. It is a GRcBox, since threads of a process mostly agree. */
struct maps {
	uint32_t count;
	uint32_t string_bytes;
	struct ktau_map_row rows[];	/* and then the strings */
};

struct thread {
	uint64_t container;
	struct maps *maps;
};

/* What is kept of a sample until its reply comes. */
struct job {
	uint64_t container;
	uint64_t wake;
	uint32_t context;
	uint32_t nr_weights;
	uint64_t interval_ns;
	struct ktau_weight weights[];
};

struct unwinder {
	struct unwind_client client;
	struct weights weights;
	struct roots roots;
	GHashTable *threads;	/* a container's id -> struct thread; only living ones */
	GArray *ended;		/* uint64_t: containers that ended in this round */
	struct maps *last_maps;	/* or NULL */
	uint64_t interval_ns;	/* the start of the open interval */
	bool in_round;
	unsigned int nr_bans;	/* that have been counted as losses */
	/* These count jobs. */
	uint64_t nr_queued;
	uint64_t nr_answered;
	uint64_t flush_at;	/* write all when @nr_answered gets here */
	uint64_t tick_at;	/* as of the last tick that was passed on to @weights */
};

static void lose_sample(struct unwinder *u)
{
	ktau_writer_lose(u->weights.writer, ktau_loss_name(KTAU_LOST_STACKS), 1);
}

/* Copy a row of the kernel's, which may be shorter or longer than @size. */
static void copy_row(void *to, size_t size, const void *message, const struct ktau_array *table,
		     size_t index)
{
	memset(to, 0, size);
	memcpy(to, (const char *)unwind_table(message, table) + index * table->stride,
	       MIN(size, table->stride));
}

static bool table_fits(const struct ktau_sample *sample, const struct ktau_array *table)
{
	return !table->count || (table->stride && table->offset +
				 (uint64_t)table->count * table->stride <= sample->msg.size);
}

static bool sample_is_whole(const struct ktau_sample *s)
{
	return s->msg.size >= sizeof(*s) && table_fits(s, &s->weights) && table_fits(s, &s->maps) &&
	       table_fits(s, &s->strings) && table_fits(s, &s->stack);
}

static struct maps *copy_maps(struct unwinder *u, const struct ktau_sample *s)
{
	size_t size = sizeof(struct maps) + s->maps.count * sizeof(struct ktau_map_row) +
		      s->strings.count + 1;
	struct maps *maps = g_rc_box_alloc0(size);

	maps->count = s->maps.count;
	maps->string_bytes = s->strings.count + 1;
	for (uint32_t i = 0; i < maps->count; i++) {
		copy_row(&maps->rows[i], sizeof(*maps->rows), s, &s->maps, i);
		maps->rows[i].path = MIN(maps->rows[i].path, s->strings.count);
	}
	if (s->strings.count)
		memcpy(&maps->rows[maps->count], unwind_table(s, &s->strings), s->strings.count);

	if (u->last_maps && g_rc_box_get_size(u->last_maps) == size &&
	    !memcmp(u->last_maps, maps, size)) {
		g_rc_box_release(maps);
	} else {
		g_clear_pointer(&u->last_maps, g_rc_box_release);
		u->last_maps = maps;
		roots_note(&u->roots, s->pid);
	}
	return g_rc_box_acquire(u->last_maps);
}

static void thread_free(void *data)
{
	struct thread *thread = data;

	g_rc_box_release(thread->maps);
	g_free(thread);
}

/* Returns NULL if the thread has never sent any. */
static const struct maps *update_maps(struct unwinder *u, const struct ktau_sample *sample)
{
	struct thread *thread;

	if (sample->flags & KTAU_SAMPLE_MAPS) {
		thread = g_new(struct thread, 1);
		*thread = (struct thread){ sample->msg.container, copy_maps(u, sample) };
		g_hash_table_add(u->threads, thread);
	}
	thread = g_hash_table_lookup(u->threads, &sample->msg.container);
	return thread ? thread->maps : NULL;
}

static struct job *job_new(const struct ktau_sample *s)
{
	struct job *job = g_malloc(sizeof(*job) + s->weights.count * sizeof(*job->weights));

	*job = (struct job){ s->msg.container, s->wake, s->context, s->weights.count, 0 };
	for (uint32_t i = 0; i < job->nr_weights; i++)
		copy_row(&job->weights[i], sizeof(*job->weights), s, &s->weights, i);
	return job;
}

static struct ktau_array append_table(GByteArray *message, const void *rows, uint32_t count,
				      uint32_t stride)
{
	struct ktau_array table = { .offset = message->len, .count = count, .stride = stride };

	g_byte_array_append(message, rows, count * stride);
	return table;
}

static GByteArray *request_new(struct unwinder *u, const struct ktau_sample *s,
			       const struct maps *maps, const struct job *job)
{
	struct unwind_request head = { .pid = s->pid, .own_pid = s->own_pid };
	GByteArray *request = g_byte_array_sized_new(sizeof(head) + g_rc_box_get_size((void *)maps) +
						     s->stack.count);

	g_byte_array_set_size(request, sizeof(head));
	memcpy(head.regs, s->regs, sizeof(head.regs));
	head.addresses = (struct ktau_array){ request->len, job->nr_weights, sizeof(uint64_t), 0 };
	for (uint32_t i = 0; i < job->nr_weights; i++)
		append_table(request, &job->weights[i].address, 1, sizeof(uint64_t));
	head.maps = append_table(request, maps->rows, maps->count, sizeof(*maps->rows));
	head.strings = append_table(request, &maps->rows[maps->count], maps->string_bytes, 1);
	head.roots = (struct ktau_array){ .offset = request->len, .stride = 1 };
	roots_list(&u->roots, request);
	head.roots.count = request->len - head.roots.offset;
	head.stack = append_table(request, unwind_table(s, &s->stack), s->stack.count, 1);
	head.size = request->len;
	memcpy(request->data, &head, sizeof(head));
	return request;
}

void unwinder_add_sample(struct unwinder *u, const struct ktau_sample *sample)
{
	const struct maps *maps = sample_is_whole(sample) ? update_maps(u, sample) : NULL;
	struct job *job;

	u->in_round = true;
	if (!maps || !unwind_client_has_room(&u->client)) {
		lose_sample(u);
		return;
	}
	job = job_new(sample);
	job->interval_ns = u->interval_ns;
	unwind_client_add(&u->client, request_new(u, sample, maps, job), job);
	u->nr_queued++;
}

static uint32_t number_stack(struct frame_table *table, const struct unwind_reply *reply,
			     const GPtrArray *texts)
{
	const struct unwind_frame *frames = (const void *)(reply + 1);
	uint32_t stack = 0, module = 0;

	for (size_t i = reply->nr_frames; i--; ) {
		struct rec_frame frame = { stack, .line = frames[i].line, .flags = frames[i].flags };

		frame.function = frame_table_text(table, texts->pdata[3 * i]);
		frame.file = frame_table_text(table, texts->pdata[3 * i + 1]);
		/* Most functions are in the module of their caller. */
		if (!stack || strcmp(texts->pdata[3 * i + 2], texts->pdata[3 * i + 5]))
			module = frame_table_text(table, texts->pdata[3 * i + 2]);
		frame.module = module;
		stack = frame_table_frame(table, &frame);
	}
	return stack;
}

static bool add_weights(struct weights *w, const struct job *job, const struct unwind_reply *reply)
{
	g_autoptr(GPtrArray) texts = g_ptr_array_new();
	struct rec_weight row = { .node = job->context };

	if (!unwind_reply_split(reply, job->nr_weights, texts))
		return false;
	if (job->interval_ns != w->time_ns)
		weights_write(w, NULL);
	w->time_ns = job->interval_ns;
	weights_trim(w);
	row.stack = number_stack(&w->table, reply, texts);
	if (job->wake)
		weights_add_waker(w, job->wake, row.stack);
	for (uint32_t i = 0; i < job->nr_weights; i++) {
		row.cell = job->weights[i].cell;
		row.ns = job->weights[i].ns;
		row.symbol = frame_table_text(&w->table, texts->pdata[3 * reply->nr_frames + i]);
		weights_add(w, job->container, &row, job->weights[i].waker);
	}
	return true;
}

static void release_roots(struct unwinder *u)
{
	if (!u->in_round && u->nr_answered == u->nr_queued)
		roots_release(&u->roots);
}

static void on_reply(void *context, void *job, const struct unwind_reply *reply)
{
	struct unwinder *u = context;

	if (!reply || !add_weights(&u->weights, job, reply))
		lose_sample(u);
	g_free(job);
	for (; u->nr_bans < u->client.nr_bans; u->nr_bans++)
		ktau_writer_lose(u->weights.writer, REC_LOST_TABLES, 1);
	if (++u->nr_answered == u->flush_at)
		weights_write(&u->weights, NULL);
	release_roots(u);
}

struct unwinder *unwinder_new(struct rec_writer *writer)
{
	struct unwinder *u = g_new0(struct unwinder, 1);

	u->client = (struct unwind_client){ .handler = on_reply, .context = u };
	weights_init(&u->weights, writer);
	u->threads = g_hash_table_new_full(g_int64_hash, g_int64_equal, thread_free, NULL);
	u->ended = g_array_new(FALSE, FALSE, sizeof(uint64_t));
	return u;
}

/* An exec is the earliest sign of a process that may live for only a few milliseconds. */
void unwinder_add_thread(struct unwinder *u, const struct ktau_thread *thread)
{
	if (thread->state == KTAU_THREAD_LIVE)
		return;
	u->in_round = true;
	g_array_append_val(u->ended, thread->msg.container);
	if (thread->state != KTAU_THREAD_EXECED) {
		if (thread->tid == thread->pid && thread->state != KTAU_THREAD_RENEWED)
			roots_note_end(&u->roots, thread->pid);
	} else if (!roots_note(&u->roots, thread->pid) && thread->msg.size >= sizeof(*thread)) {
		roots_note(&u->roots, thread->ppid);
	}
}

/* A thread's last samples may come after its last snapshot. */
void unwinder_end_round(struct unwinder *u, bool emptied)
{
	if (emptied) {
		for (unsigned int i = 0; i < u->ended->len; i++)
			g_hash_table_remove(u->threads, &g_array_index(u->ended, uint64_t, i));
		g_array_set_size(u->ended, 0);
		u->in_round = false;
	}
	unwind_client_pump(&u->client);
	release_roots(u);
}

void unwinder_tick(struct unwinder *u)
{
	unwind_client_tick(&u->client);
	/* While the server lags, a waker may still be in the queue. */
	if (u->nr_answered >= u->tick_at) {
		u->tick_at = u->nr_queued;
		weights_tick(&u->weights);
	}
	weights_write(&u->weights, u->threads);
}

void unwinder_flush(struct unwinder *u)
{
	/* If the server has not even reached the last flush, write what there is. */
	if (u->nr_answered == u->nr_queued || u->nr_answered < u->flush_at)
		weights_write(&u->weights, NULL);
	u->flush_at = u->nr_queued;
}

void unwinder_start_interval(struct unwinder *u, uint64_t time_ns)
{
	u->interval_ns = time_ns;
}

void unwinder_start_table(struct unwinder *u)
{
	weights_start_table(&u->weights);
}

uint64_t unwinder_cpu_ns(const struct unwinder *u)
{
	return unwind_client_cpu_ns(&u->client);
}

void unwinder_settle(struct unwinder *u)
{
	unwind_client_settle(&u->client);
	weights_write(&u->weights, NULL);
	/* Their paths may name this process's descriptors. */
	roots_clear(&u->roots);
}

void unwinder_finish(struct unwinder *u)
{
	unwind_client_settle(&u->client);
	unwind_client_free(&u->client);
	weights_finish(&u->weights);
	roots_clear(&u->roots);
	g_hash_table_unref(u->threads);
	g_array_unref(u->ended);
	g_clear_pointer(&u->last_maps, g_rc_box_release);
	g_free(u);
}
