/* SPDX-License-Identifier: MIT */
/*
 * The one reader of format.h.
 *
 * rd_open() makes an index of processes and threads. A thread's profile (profile.h) and timeline
 * (timeline.h) are read on demand, so memory does not grow with the length of a trace, and few
 * descriptors are open. Files are untrusted: what is cut or damaged is left out, and makes
 * the recording incomplete. So nothing fails after the open.
 *
 * Strings may hold any byte but NUL. They last until the close, and equal strings of one recording
 * are one pointer. A recording is not for several threads at once.
 */
#ifndef KTAU_READ_READER_H
#define KTAU_READ_READER_H

#include "tables.h"
#include "usage.h"

#define rd_for_each(item, array) \
	for (unsigned int at_ = 0; at_ < (array)->len && ((item) = (array)->pdata[at_]); at_++)

struct rd_run {
	unsigned int index;		/* in rd_recording.runs */
	const char *name;
	const char *directory;
	const char *chosen_from;	/* the directory whose newest run it is, or NULL */
	unsigned int nr_others;		/* older runs there */
};

/* A file. Strings are empty if it was cut before its first chunk. */
struct rd_source {
	const struct rd_run *run;
	const char *path;
	const char *host;
	const char *boot;
	const char *release;
	const char *command;		/* the arguments, with spaces between */
	const char *no_kernel;		/* why it has no kernel data, or empty */
	enum rec_trace_mode trace;
	uint64_t slower_than_ns;
	uint64_t collector_cpu_ns;	/* as in rec_collector; UINT64_MAX if that is 0 */
	bool ended;
	bool attached;
	bool leader_exited;
	uint32_t leader;		/* as in rec_end */
};

/* Where a chunk is. A @size of 0 means that there is none. */
struct rd_chunk {
	struct rd_source *source;
	uint64_t offset;
	uint64_t id;
	uint32_t size;
	uint32_t type;
};

/* A selected event, and the value that stands for it in a timeline. */
struct rd_series {
	const struct rd_cell *cell;
	enum rec_value value;
};

/* The events of a watch. Watches that have the same ones share it. */
struct rd_events {
	const struct rd_cell **cells;
	uint32_t nr_cells;
	struct rd_series *series;	/* in list order, without repeats */
	uint32_t nr_series;
	int32_t (*series_of)[REC_VALUE_NUM + 1];	/* by cell and value; -1 for none */
};

struct rd_watch {
	uint64_t id;
	const struct rd_events *events;
	enum ktau_engine_kind engine;
	uint64_t cost_ps;		/* of measuring one kernel call */
};

/*
 * Converts a process's own stamps to the recording's time line: stamp + @offset_ns + (stamp -
 * @origin_ns) * @drift. The reader aligns different boots by their wall clocks. A caller that has
 * measured offsets may replace this before it reads any timeline.
 */
struct rd_clock {
	int64_t offset_ns;
	uint64_t origin_ns;
	double drift;			/* above -1 */
};

/* What a program declared about a region. A string is NULL if it declared none. */
struct rd_detail {
	const char *group;		/* names joined by "|", the main one first */
	const char *file;
	uint32_t line;
};

/* Whether it is a function's that ran under --python. */
bool rd_is_python(const struct rd_detail *detail);

struct rd_quantity {
	const char *name;
	uint32_t flags;			/* REC_QUANTITY_* */
};

struct rd_metadata {
	const char *key;
	const char *text;
};

/* What a tool gave to ktau_blob(). */
struct rd_blob {
	const char *type;
	uint64_t index;
	const struct rd_thread *thread;	/* or NULL */
	struct rd_chunk chunk;
};

/* One program image: an exec starts another. */
struct rd_process {
	unsigned int index;		/* in rd_recording.processes */
	uint64_t id;			/* of its REC_PROCESS, or 0 */
	const struct rd_process *origin;	/* the process's first image, before any exec */
	const struct rd_process *parent;	/* the image that forked the process, or NULL */
	uint32_t ppid;			/* or 0 */
	const char *const *argv;	/* up to a NULL; NULL if they are not known */
	const struct rd_source *source;
	const struct rd_watch *watch;	/* or NULL */
	const char *program;
	uint32_t pid;
	int32_t rank;			/* or -1 */
	uint64_t cost_ps;		/* of an enter and a leave */
	struct rd_clock clock;
	const char **regions;		/* those that it named; rd_intern() any replacement */
	struct rd_detail *details;	/* likewise, or NULL */
	uint32_t nr_regions;
	struct rd_quantity *quantities;
	uint32_t nr_quantities;
	struct rd_metadata *metadata;	/* each key once; rd_metadata_load() has any more */
	uint32_t nr_metadata;
	bool has_openmp;		/* some of its regions are constructs: see openmp.h */
	uint32_t switched_off;		/* how often recording was switched off */
	GArray *blobs;			/* struct rd_blob, in order */
	GPtrArray *threads;		/* struct rd_thread; the main one first */
};

/* The threads of one program that had ended, and were summed to keep the recording small. */
struct rd_summed {
	uint64_t nr_threads;
	uint64_t nr_processes;
	const char **names;		/* of some of the threads, up to a NULL */
};

/* One thread within one program image. Stamps are its process's own: see rd_time(). */
struct rd_thread {
	unsigned int index;		/* in rd_recording.threads: the "id" of a report */
	uint64_t id;			/* of its REC_PROFILE, or 0 */
	const struct rd_thread *origin;	/* the thread's first entry, before any exec */
	bool execs;			/* the thread has other entries too, by exec or renewal */
	struct rd_process *process;
	const struct rd_watch *watch;	/* NULL if it has no kernel data */
	const char *comm;
	const char *cgroup;		/* its path, or NULL */
	bool has_waits;			/* its waits have reasons, which older recordings lack */
	bool continues;			/* an earlier entry has its time before a renewal */
	bool absent;			/* it has no time in the chosen intervals */
	const struct rd_summed *summed;	/* NULL unless it stands for many threads, with the ids 0 */
	uint32_t tid;
	uint64_t start_ns;
	uint64_t end_ns;
};

/* A program that ran without the wrappers, @count times. */
struct rd_unwrapped {
	const char *program;
	const char *reason;		/* a word */
	const char *explanation;	/* a clause that follows "because" */
	uint64_t count;
};

struct rd_loss {
	const char *cause;
	uint64_t count;
};

/*
 * The caller of rd_open() owns it. It owns every run, source, process, thread, cell and string that
 * it leads to, and rd_close() frees them all. It has no lock: even reading a profile changes it, so
 * only one thread may use it.
 */
struct rd_recording {
	GPtrArray *runs;		/* struct rd_run */
	GPtrArray *sources;		/* struct rd_source */
	GPtrArray *processes;		/* struct rd_process, by run, rank, host and start */
	GPtrArray *threads;		/* struct rd_thread, by process */
	GArray *lost;			/* struct rd_loss, by cause; no count is 0 */
	GPtrArray *gone;		/* struct rd_cell: functions whose module was unloaded */
	GArray *unwrapped;		/* struct rd_unwrapped */
	GPtrArray *notes;		/* of the first few children that were killed, as sentences */
	uint64_t nr_notes;

	/* Reading a profile or a timeline may still find damage, so check these last. */
	bool complete;
	GPtrArray *problems;		/* the first few reasons why not, as sentences */
	uint64_t nr_problems;

	const struct rd_cell *builtin[RD_NR_BUILTINS];	/* by id */
	uint64_t bytes;			/* in all files */
	uint64_t trace_bytes;		/* of those, in timelines */
	bool partial;			/* only some intervals are chosen: see intervals.h */
	int64_t epoch_ns;		/* from the time line to Unix time */
};

/*
 * Merge what the @paths name, up to a NULL: each is a run's directory, a directory of runs, of
 * which the newest is taken, or one file. Returns NULL with a message that says what to do.
 */
struct rd_recording *rd_open(const char *const *paths, GError **error);
void rd_close(struct rd_recording *rec);

/* The recording's own copy of @text. */
const char *rd_intern(struct rd_recording *rec, const char *text);

/* Use these for keys that come from a file. A random seed keeps a file from forcing collisions. */
unsigned int rd_hash(const void *bytes, size_t size);
unsigned int rd_hash_pointer(const void *pointer);
/* Of the uint64_t at @number. */
unsigned int rd_hash_number(const void *number);

/* Define NAME_hash() and NAME_equal() for keys that are their first @bytes, without padding. */
#define RD_DEFINE_KEY(name, bytes)					\
	static unsigned int name##_hash(const void *key)		\
	{								\
		return rd_hash(key, bytes);				\
	}								\
									\
	static gboolean name##_equal(const void *a, const void *b)	\
	{								\
		return !memcmp(a, b, bytes);				\
	}

/* Make the recording incomplete, for this reason. */
void rd_problem(struct rd_recording *rec, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* A stamp of @process on the recording's time line. It never falls as @stamp_ns rises. */
uint64_t rd_time(const struct rd_process *process, uint64_t stamp_ns);

struct rd_count {
	unsigned int threads;
	unsigned int processes;
};

/* How many threads and processes these entries are of. An exec makes no new one of either. */
struct rd_count rd_count(const GPtrArray *threads);

/* For g_ptr_array_sort() of threads: by their start. */
int rd_thread_earlier(const void *a, const void *b);

/* A process's struct rd_metadata, with those that only its ancestors hold; for g_array_unref(). */
GArray *rd_metadata_load(const struct rd_process *process);

/* The first blob of @type from the place *@at on, which then moves past it; or NULL. */
const struct rd_blob *rd_next_blob(const struct rd_process *process, const char *type, unsigned int *at);
#define rd_each_blob(blob, process, blob_type)						\
	for (unsigned int at_ = 0; ((blob) = rd_next_blob(process, blob_type, &at_)); )

/* The bytes of a blob, for g_free(); NULL if they cannot be read. */
void *rd_blob_load(struct rd_recording *rec, const struct rd_blob *blob, size_t *size);

#endif /* KTAU_READ_READER_H */
