// SPDX-License-Identifier: GPL-2.0
/*
 * usage: mock_recording-plain DIR SCENE [NUMBER...]
 *
 * Write a made-up run whose right answers can be worked out by hand. Times start at one second.
 * The second number also moves the run's date, by nanoseconds.
 */
#include <signal.h>
#include <sys/stat.h>

#include "mock_file.h"
#include "mock_increments.h"
#include "mock_waits.h"
#include "format/job.h"

#define US		1000ULL
#define MS		1000000ULL

static void fsync_for(struct mock *m, uint64_t blocked_ns, const char *waker, uint32_t tid)
{
	kernel_enter(m, SYS_FSYNC);
	spend(m, 40);
	wait_or_irq(m, KTAU_EV_BLOCKED, blocked_ns, KTAU_CULPRIT_TASK, waker, tid);
	wait_or_irq(m, KTAU_EV_RUNNABLE, 50, KTAU_CULPRIT_IDLE, "", 0);
	spend(m, 10);
	kernel_leave(m, KTAU_CELL_NONE);
}

/* Few enough steps to list. The first number is how often iter writes. */
static void scene_small(void)
{
	struct node n = start_file(0, 0, true, -1);
	struct mock *m;

	put_process(&n, REC_PROCESS_RUNNING);
	m = start_thread(&n, 100, REC_TRACE_KERNEL);
	spend(m, 100);
	enter(m, SOLVE);
	spend(m, 200);
	enter(m, ITER);
	for (int i = 0; i < numbers[0]; i++)
		kernel_call(m, SYS_WRITE, 30, VFS_WRITE, 70);
	leave(m);
	enter(m, SOLVE);
	fsync_for(m, 900, "worker", 101);
	spend(m, 5);
	leave(m);
	leave(m);
	spend(m, 95);
	wait_or_irq(m, KTAU_EV_IRQ, 20, KTAU_CULPRIT_IRQ, "virtio0", 24);
	enter(m, SAME_AS_PROGRAM);
	spend(m, 80);
	leave(m);
	end_thread(m);

	m = start_thread(&n, 101, REC_TRACE_KERNEL);
	spend(m, 1300);
	kernel_call(m, SYS_WRITE, 20, VFS_WRITE, 60);
	end_thread(m);
	end_file(&n, REC_PROCESS_EXITED);
}

/* Five of 10,000 calls are slow, in five ways. */
static void scene_planted(void)
{
	struct node n = start_file(0, 0, true, -1);
	struct mock *m = start_thread(&n, 100, REC_TRACE_OFF);

	for (int i = 0; i < 10000; i++) {
		enter(m, ITER);
		spend(m, i % 50 == 1 ? 30 * US : 11 * US);
		if (i == 4321)
			fsync_for(m, 4900 * US, "jbd2/loop0", 88);
		for (int page = 0; i == 1234 && page < 4096; page++)
			kernel_call(m, KTAU_EV_FAULT, 5 * US, CLEAR_PAGE, 7500);
		if (i == 5230)
			wait_or_irq(m, KTAU_EV_PREEMPTED, 4 * MS, KTAU_CULPRIT_TASK, "hog", 215);
		if (i == 7000)
			wait_or_irq(m, KTAU_EV_SOFTIRQ, 3 * MS, KTAU_CULPRIT_SOFTIRQ, "NET_RX", 0);
		if (i == 8000)
			wait_or_irq(m, KTAU_EV_PREEMPTED, 2 * MS, KTAU_CULPRIT_HIDDEN, "", 0);
		leave(m);
	}
	end_thread(m);
	end_file(&n, REC_PROCESS_EXITED);
}

/* Three threads wait at once for a CPU that the collector has. The first number is its CPU time. */
static void scene_queue(void)
{
	struct rec_collector collector = { .cpu_ns = numbers[0] };
	struct node n = start_file(0, 0, true, -1);

	put_chunk(n.file, REC_COLLECTOR, 99, &collector, sizeof(collector));
	for (uint32_t tid = 100; tid < 103; tid++) {
		struct mock *m = start_thread(&n, tid, REC_TRACE_OFF);

		spend(m, 500);
		wait_or_irq(m, KTAU_EV_PREEMPTED, 1000, KTAU_CULPRIT_TASK, "ktau", 99);
		end_thread(m);
	}
	end_file(&n, REC_PROCESS_EXITED);
}

/* SIGKILL within a region, after the profile last changed, and after full buffers. */
static void scene_killed(void)
{
	const struct rec_loss loss = { "trace_records", 6 };
	struct node n = start_file(0, 0, true, -1);
	struct mock *m = start_thread(&n, 100, REC_TRACE_KERNEL);

	enter(m, SOLVE);
	spend(m, 100);
	record(m, (struct rec_record){ m->now, REC_GAP }, NULL, 0);
	slice(m, KTAU_SLICE_GAP, 0, 0);
	spend(m, 300);
	slice(m, KTAU_SLICE_RESUME, 0, 4);
	spend(m, 100);
	record(m, (struct rec_record){ m->now, REC_RESUME, .arg = 6 }, NULL, 0);
	record(m, (struct rec_record){ m->now, REC_ENTER, REC_ENTER_AGAIN, 0, SOLVE }, NULL, 0);
	m->profile.lost = ROWS(m->profile, &loss, 1);
	put_profile(m);
	kernel_call(m, SYS_WRITE, 30, VFS_WRITE, 70);
	spend(m, 400);
	flush_timeline(m);
	m->head.status = SIGKILL;
	m->head.lost[KTAU_LOST_SLICES] = 4;
	put_snapshot(m, KTAU_THREAD_EXITED);
	end_file(&n, REC_PROCESS_RUNNING);
}

/* The disk fills within a system call in a region, after one thread has ended and before another. */
static void scene_full(void)
{
	const struct rec_loss of_thread = { "trace_records", 3 };
	const struct rec_loss of_writer = { "unwritten_kernel_slices", 4 };
	struct node n;
	struct mock *m;

	trace_mode = REC_TRACE_KERNEL;
	n = start_file(0, 0, true, -1);
	m = start_thread(&n, 101, REC_TRACE_KERNEL);
	kernel_call(m, SYS_WRITE, 20, VFS_WRITE, 60);
	spend(m, 500);
	end_thread(m);

	m = start_thread(&n, 100, REC_TRACE_KERNEL);
	spend(m, 100);
	enter(m, ITER);
	spend(m, 50);
	kernel_enter(m, SYS_READ);
	flush_timeline(m);
	m->traced = false;
	m->sliced = false;
	spend(m, 250);
	kernel_leave(m, KTAU_CELL_NONE);
	leave(m);
	spend(m, 600);
	m->profile.lost = ROWS(m->profile, &of_thread, 1);
	end_thread(m);

	m = start_thread(&n, 102, REC_TRACE_OFF);
	kernel_call(m, SYS_WRITE, 20, VFS_WRITE, 60);
	end_thread(m);
	put_losses(&n, 1, &of_writer, 1);
	end_file(&n, REC_PROCESS_EXITED);
}

/*
 * The module's loss number N counts 100 + N, which the watch also has once a thread has ended.
 * Each word on standard input is a cause, which a profile counts once and a writer 10 times.
 */
static void scene_lossy(void)
{
	struct rec_loss rows[100] = {};
	size_t count = 0;
	struct node n;
	struct mock *m;

	for (int i = 0; i < KTAU_LOST_MAX; i++)
		watch_lost[i] = 100 + i;
	while (count < LENGTH(rows) && scanf("%31s", rows[count].cause) == 1)
		rows[count++].count = 1;
	n = start_file(0, 0, true, -1);
	m = start_thread(&n, 100, REC_TRACE_OFF);
	enter(m, ITER);
	leave(m);
	m->profile.lost = ROWS(m->profile, rows, count);
	for (int i = KTAU_LOST_DEPTH; i < KTAU_LOST_MAX; i++)
		m->head.lost[i] = watch_lost[i];
	end_thread(m);
	for (size_t i = 0; i < count; i++)
		rows[i].count = 10;
	put_losses(&n, 1, rows, count);
	put_losses(&n, 1, rows, count);
	end_file(&n, REC_PROCESS_EXITED);
}

/* No regions and no slices, but a collector's checkpoints. */
static void scene_no_regions(void)
{
	struct node n;
	struct mock *m;

	trace_mode = REC_TRACE_REGIONS;
	n = start_file(0, 0, true, -1);
	m = start_thread(&n, 100, REC_TRACE_OFF);
	for (int i = 0; i < 3; i++) {
		kernel_call(m, SYS_WRITE, 30, VFS_WRITE, 70);
		spend(m, 900);
		put_snapshot(m, KTAU_THREAD_LIVE);
	}
	end_thread(m);
	end_file(&n, REC_PROCESS_EXITED);
}

/* A small file that is costly to expand: the given number of nested regions with one long name. */
static void scene_nested(void)
{
	const struct rec_quantity quantity = { 0, REC_QUANTITY_BY_REGION };
	struct rec_profile profile = { .process = 1, .tid = 100 };
	struct rec_process p = { .pid = 100, .state = REC_PROCESS_EXITED, .rank = -1 };
	struct node n = start_file(0, 0, false, -1);
	static struct rec_node nodes[4000];
	static struct rec_stat stats[LENGTH(nodes)];
	static char name[30000];

	memset(name, 'x', sizeof(name) - 1);
	p.regions = ROWS(p, name, sizeof(name));
	p.strings = p.regions;
	p.quantities = ROWS(p, &quantity, 1);
	put_chunk(n.file, REC_PROCESS, 1, &p, sizeof(p));
	for (uint32_t i = 0; i < LENGTH(nodes); i++) {
		nodes[i] = (struct rec_node){ i - !!i, !!i, 1, 1 };
		stats[i] = (struct rec_stat){ 1, i, 1 };
	}
	profile.nodes = ROWS(profile, nodes, numbers[0] % LENGTH(nodes));
	profile.stats = ROWS(profile, stats, profile.nodes.count);
	put_chunk(n.file, REC_PROFILE, 1, &profile, sizeof(profile));
	end_file(&n, REC_PROCESS_EXITED);
}

/* Two pid namespaces without the module, with the same pid, and an awkward name. */
static void scene_plain(void)
{
	for (int i = 0; i < 2; i++) {
		struct node n = start_file(i, 0, false, -1);
		struct mock *m = start_thread(&n, 100, REC_TRACE_REGIONS);

		spend(m, (1 + i) * US);
		enter(m, ODD);
		spend(m, 5 * US);
		leave(m);
		end_thread(m);
		end_file(&n, REC_PROCESS_EXITED);
	}
}

static void sample(struct mock *m, uint32_t quantity, double value)
{
	struct rec_record unit = { m->now, REC_SAMPLE, .arg = quantity };

	record(m, unit, &value, sizeof(value));
	spend(m, US);
}

static void message(struct mock *m, enum rec_message_kind kind, int peer, uint64_t bytes,
		    uint64_t order)
{
	struct rec_message what = { bytes, 5, order, 0x1234 };

	record(m, (struct rec_record){ m->now, REC_MESSAGE, kind, 0, peer }, &what, sizeof(what));
	spend(m, 2 * US);
}

/* Rank 0 sends two messages to rank 1, which completes them out of turn. */
static void tracer_rank(int rank)
{
	const struct rec_stat stats[] = {
		{ 1, 1, 2, 10, 20, 30, 50 }, { 1, 0, 1, 60, 60, 60 }, { 2, 0, 1, 2.75, 2.75, 2.75 },
	};
	const struct rec_mark mark = { AT(text), AT(file), 30, 0, 1, START_NS, START_NS };
	const struct rec_traffic traffic = { rank, !rank, 2, 1024 + 0x2abcdef, 1024, 0x2abcdef };
	struct node n = start_file(rank, rank, true, rank);
	struct mock *m = start_thread(&n, 100, REC_TRACE_REGIONS);

	record(m, (struct rec_record){ m->now, REC_MARK, .arg = 30 }, "checkpoint\0app.c", 17);
	enter(m, SOLVE);
	sample(m, 1, 10);
	sample(m, 1, 20);
	enter(m, ITER);
	kernel_call(m, SYS_WRITE, 3 * US, VFS_WRITE, 7 * US);
	spend(m, rank * 10 * US);
	message(m, rank, !rank, rank ? 0x2abcdef : 1024, 2 * rank);
	message(m, rank, !rank, rank ? 1024 : 0x2abcdef, rank);
	leave(m);
	leave(m);
	sample(m, 1, 60);
	sample(m, 2, 2.75);
	if (!rank)
		message(m, REC_MESSAGE_PUT, 1, 1 << 27, 0);
	flush_timeline(m);
	m->spans[ITER].flags = REC_SPAN_THROTTLED;
	m->spans[ITER].skipped = 9;
	m->profile.stats = ROWS(m->profile, stats, LENGTH(stats));
	m->profile.marks = ROWS(m->profile, &mark, 1);
	m->profile.traffic = ROWS(m->profile, &traffic, 1);
	m->profile.strings = ROWS(m->profile, (const char *)&strings, sizeof(strings));
	end_thread(m);
	end_file(&n, REC_PROCESS_EXITED);
}

static void scene_tracer(void)
{
	tracer_rank(0);
	tracer_rank(1);
}

/* Two barriers, to which rank 1 comes late because it was preempted. */
static void put_arrivals(const struct node *n, const struct mock *m)
{
	const struct rec_noise_cell cell = { m->culprits->cell, 0, 10 * US };
	static const char name[REC_CALL_NAME_MAX] = "MPI_Barrier";
	struct rec_arrivals all = { START_NS, m->now, 2 };
	uint64_t profile = m->profile.chunk.id;
	struct rec_arrival steps[2];

	for (int i = 0; i < 2; i++) {
		uint64_t start_ns = START_NS + i * 10 * US;
		struct rec_offset offset = { start_ns, n->rank * (US + i), n->rank };

		steps[i] = (struct rec_arrival){
			.id = i, .start_ns = start_ns, .enter_ns = start_ns + (4 + 5 * n->rank) * US,
			.exit_ns = start_ns + 10 * US, .ranks = 2, .flags = REC_ARRIVAL_SYNCHRONIZES,
			.before_ns[REC_NOISE_PREEMPTED] = 5 * n->rank * US,
		};
		put_blob(n->file, n->process, profile, REC_BLOB_OFFSET, &offset, sizeof(offset));
	}
	all.names = ROWS(all, &name, 1);
	all.cells = ROWS(all, &cell, 1);
	all.samples[REC_SAMPLE_STEPS].arrivals = ROWS(all, steps, 2);
	put_blob(n->file, n->process, profile, REC_BLOB_ARRIVALS, &all, sizeof(all));
}

/* In place of what put_process() says: a compiled function, and the I/O wrapper's names. */
static void put_wrapped_process(const struct node *n)
{
	static const struct words {
		char none[1], group[9], key[12], bytes[23], time[25];
	} words = { "", "function", "I/O wrapper", "Bytes Written <file=a>", "Write Time (ns) <file=a>" };
	const struct rec_detail detail = { 1, offsetof(struct words, group) };
	const struct rec_metadata metadata = { offsetof(struct words, key) };
	const struct rec_quantity quantities[] = {
		{ offsetof(struct words, bytes) }, { offsetof(struct words, time) },
	};
	struct rec_process p = { {}, 9, n->watch, 10000, 100, REC_PROCESS_EXITED, n->rank };

	p.regions = string(sizeof(p), n->rank ? "_ZN1a1bEi" : "__a_MOD_b");
	p.details = ROWS(p, &detail, 1);
	p.metadata = ROWS(p, &metadata, 1);
	p.quantities = ROWS(p, quantities, LENGTH(quantities));
	p.strings = ROWS(p, (const char *)&words, sizeof(words));
	put_chunk(n->file, REC_PROCESS, n->process, &p, sizeof(p));
}

/* A little of what each wrapper adds. */
static void scene_job(void)
{
	const struct rec_stat stats[] = { { 1, 0, 1, 9, 9, 9 }, { 2, 0, 1, 100, 100, 100 } };
	const uint64_t early_write[4] = { SYS_WRITE, 1 };

	for (int rank = 0; rank < 2; rank++) {
		struct node n = start_file(rank, rank, true, rank);
		struct mock *m = start_thread(&n, 100, REC_TRACE_OFF);

		for (int i = 0; i < 2; i++) {
			enter(m, ITER);
			kernel_call(m, SYS_WRITE, US, VFS_WRITE, 3 * US);
			wait_or_irq(m, KTAU_EV_PREEMPTED, 5 * US * rank, KTAU_CULPRIT_TASK, "hog",
				    215);
			leave(m);
			spend(m, (6 - 5 * rank) * US);
		}
		m->profile.stats = ROWS(m->profile, stats, LENGTH(stats));
		end_thread(m);
		put_blob(n.file, n.process, m->profile.chunk.id, "io.start", early_write,
			 sizeof(early_write));
		put_arrivals(&n, m);
		put_wrapped_process(&n);
		end_file(&n, REC_PROCESS_EXITED);
	}
}

/* The given number of ranks, each with its own file and the profiles of 20 regions. */
static void scene_ranks(void)
{
	for (int rank = 0; rank < numbers[0]; rank++) {
		struct node n = start_file(rank, rank / 64, true, rank);
		struct mock *m = start_thread(&n, 100, REC_TRACE_OFF);

		for (int i = 0; i < 12 * NR_REGIONS; i++) {
			enter(m, 1 + i % NR_REGIONS);
			spend(m, (10 + i + rank % 7) * US);
			kernel_call(m, SYS_WRITE, US, VFS_WRITE, 2 * US);
			wait_or_irq(m, KTAU_EV_PREEMPTED, 5 * US, KTAU_CULPRIT_TASK, "hog",
				    215 + rank);
			leave(m);
		}
		end_thread(m);
		end_file(&n, REC_PROCESS_EXITED);
	}
}

/* The first number is of threads, each with a file. The second is of enters and leaves in each. */
static void scene_long(void)
{
	for (int thread = 0; thread < numbers[0]; thread++) {
		struct node n = start_file(thread, 0, false, thread);
		struct mock *m = start_thread(&n, 100, REC_TRACE_REGIONS);

		for (long i = 0; i < numbers[1] / 2; i++) {
			enter(m, 1 + i % 2);
			spend(m, 900 + (i * 37 + thread * 11) % 700);
			leave(m);
			spend(m, 300);
		}
		end_thread(m);
		end_file(&n, REC_PROCESS_EXITED);
	}
}

int main(int argc, char **argv)
{
	static const struct {
		const char *name;
		void (*write)(void);
	} scenes[] = {
		{ "small", scene_small }, { "planted", scene_planted }, { "killed", scene_killed },
		{ "plain", scene_plain }, { "tracer", scene_tracer }, { "ranks", scene_ranks },
		{ "long", scene_long }, { "full", scene_full }, { "lossy", scene_lossy },
		{ "no-regions", scene_no_regions }, { "nested", scene_nested }, { "job", scene_job },
		{ "increments", scene_increments }, { "waits", scene_waits },
		{ "futexes", scene_futexes }, { "processes", scene_processes }, { "queue", scene_queue },
	};

	for (int i = 3; i < argc && i < 5; i++)
		numbers[i - 3] = strtol(argv[i], NULL, 0);
	for (size_t i = 0; argc > 2 && i < LENGTH(scenes); i++) {
		if (strcmp(scenes[i].name, argv[2]))
			continue;
		directory = argv[1];
		mkdir(directory, 0777);
		scenes[i].write();
		return 0;
	}
	fprintf(stderr, "usage: %s DIR SCENE [NUMBER...]\n", argv[0]);
	return 2;
}
