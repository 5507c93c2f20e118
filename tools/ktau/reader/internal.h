/* SPDX-License-Identifier: MIT */
/*
 * The reader's internals. locate.c finds the files. scan.c reads only the fixed part of each chunk,
 * and groups the chunks by id. join.c then builds processes and threads from the latest chunk of
 * each group.
 */
#ifndef KTAU_READ_INTERNAL_H
#define KTAU_READ_INTERNAL_H

#include "pieces.h"
#include "profile.h"

/* Where the records of one chunk of a timeline lie in a file. */
struct rd_extent {
	struct rd_source *source;
	uint64_t offset;
	uint64_t order;		/* rec_trace.first, or the first stamp */
	uint32_t size;
};

struct rd_found_blob {
	struct rd_blob blob;	/* without its thread */
	uint64_t profile;
};

/* A chunk that adds to earlier ones, or that later ones add to. */
struct rd_part {
	struct rd_chunk chunk;
	uint64_t order;		/* rec_names.first, or a profile's serial */
	uint64_t base;		/* rec_update.base */
};

/* A REC_INTERVAL, and its times. */
struct rd_interval_part {
	struct rd_chunk chunk;
	uint64_t start_ns;
	uint64_t end_ns;
	uint64_t realtime_ns;
};

/* A struct rec_name of a known kind, with its strings. */
struct rd_name {
	uint64_t row;		/* among the rows of its process's REC_NAMES */
	uint32_t number;
	uint32_t value;
	const char *text;
	const char *second;
};

/* All chunks of one kind that have the same id. The reader owns it until rd_close(). */
struct rd_chunk_group {
	const void *scope;	/* @scope and @id are the hash key */
	uint64_t id;
	struct rd_source *source;	/* the first file with this id */
	struct rd_chunk chunk;	/* the latest chunk so far */
	uint64_t serial;	/* of @chunk; a higher one replaces it */
	GArray *extents;		/* struct rd_extent, or a process's struct rd_found_blob */
	GArray *checkpoints;	/* a container's: struct rd_chunk of its live snapshots; or NULL */
	GArray *parts;		/* a process's or a profile's: struct rd_part, as found; or NULL */
	void *joined;		/* what join.c made of it */
	union {
		struct {	/* a profile's, from its trace */
			uint64_t process, container, start_ns;
			uint32_t tid;
		} traced;
		uint64_t watch_lost[KTAU_LOST_PROBES + 1];
	};
};

enum rd_group_kind {
	RD_WATCHES,
	RD_FIRST_CLOCKS,
	RD_LAST_CLOCKS,
	RD_PROCESSES,
	RD_PROFILES,
	RD_CONTAINERS,
	RD_LOSSES,
	RD_UNWRAPPED,
	RD_FRAMES,	/* the extents of this kind and the next are struct rd_chunk */
	RD_WEIGHTS,
	RD_INTERVALS,	/* its parts are struct rd_interval_part */
	RD_SUMS,
	RD_GROUP_KINDS,
};

struct rd_chunk_groups {
	GHashTable *by_id;
	GPtrArray *list;	/* in the order of the files */
};

struct rd_file {
	struct rd_source source;
	const char *scope;	/* of ids: the run and the boot */
	uint64_t size;
	uint64_t last_extent;	/* its offset */
	uint32_t collectors[2];	/* the pids of its first and its last collector, or zeros */
	int fd;			/* 0, or held open because its collector may replace the file */
	bool trace_stopped;	/* its writer lost trace data, and wrote no more */
	bool damaged;		/* and that has been reported */
};

/* One program image of a process: an exec starts another. */
struct rd_image {
	struct rd_process process;
	enum rec_process_state state;
	bool described;		/* by a REC_PROCESS */
	bool has_main;		/* and that has not been renewed */
	bool knows_releases;	/* its threads have their @released_ns */
	uint64_t start_ns;

	/* The number under which each of the process's regions and quantities is stored, rising. */
	uint32_t *region_numbers;
	uint32_t *quantity_numbers;
	uint64_t nr_names;		/* rows in its REC_NAMES */
	struct rd_name *metadata;	/* each of its own rows, also those that were replaced */
	uint32_t nr_metadata;
	struct rec_inherited inherited;
	const struct rd_image *ancestor;	/* that has more of its metadata, or NULL */
	struct rec_python *python;	/* NULL until python.c has looked for it */
};

/* A thread, and where its chunks are. The arrays belong to the chunk groups. */
struct rd_thread_priv {
	struct rd_thread thread;
	struct rd_chunk snapshot;
	struct rd_chunk profile;
	GArray *trace;		/* struct rd_extent, in order; or NULL */
	GArray *slices;		/* likewise */
	GArray *checkpoints;	/* as in its container's chunk group */
	uint64_t lost_records;
	bool records_stopped;	/* their writer stopped its trace, perhaps before their end */
	bool slices_stopped;	/* likewise */
	uint64_t released_ns;	/* see rd_openmp_released_ns() */
	uint32_t own_tid;	/* as its process saw it; set with that */

	/* From the snapshot, if there is one. */
	const char *program;
	uint32_t pid;
	enum ktau_thread_state state;
	uint32_t status;
	uint64_t last_ns;	/* of a transition */
	uint32_t ppid;
	const char *const *argv;
	uint64_t length_ns;	/* of a sum; else 0 */
	struct rd_past *past;	/* see history.h; or NULL */
};

/*
 * The private state behind a struct rd_recording. Like the three structures above, it starts with
 * its public part, so that the macros below can convert a pointer.
 */
struct rd_reader {
	struct rd_recording rec;
	GPtrArray *owned;		/* for g_free() */
	GHashTable *strings;
	GHashTable *cells;
	GHashTable *stacks;		/* or NULL */
	const struct rd_cell *entry_path;
	const struct rd_cell *unknown_waker;
	const struct rd_cell *other_wait;	/* for blocked time that no wait explains */
	const struct rd_cell *other_calls;	/* for the kernel's time that a stall does not list */
	GHashTable *futexes;		/* struct rd_process -> a table of what it knows by address */
	GHashTable *futex_rules;	/* struct rd_stack -> the rule that it matches */
	GHashTable *constructs;		/* a region's name -> struct rd_construct; or NULL */
	GHashTable *event_tables;	/* GBytes of a watch's names and list -> struct rd_events */
	GHashTable *losses;		/* cause -> its place in rec.lost + 1 */
	GHashTable *seen;		/* runs, files and gone cells that are listed */
	struct rd_chunk_groups groups[RD_GROUP_KINDS];
	const struct rd_source *open_source;
	int open_fd;
	unsigned int nr_held;		/* files that have a descriptor of their own */
	uint64_t trace_read;

	GPtrArray *pasts;
	bool surveyed;
	GArray *intervals;		/* or NULL */
	unsigned int first_chosen, nr_chosen;
};

#define rd_reader_of(recording)	((struct rd_reader *)(recording))
#define rd_file_of(source)	((struct rd_file *)(source))
#define rd_image_of(process)	((struct rd_image *)(process))
#define rd_thread_priv_of(thread)	((struct rd_thread_priv *)(thread))

/* The time that the thread's profile is to add up to. */
uint64_t rd_thread_length(const struct rd_thread_priv *priv);

/* reader.c */

/* Allocate zeroed memory that lasts until rd_close(). */
void *rd_alloc(struct rd_reader *r, size_t count, size_t size);
/* A text of at most @room bytes, which may lack its NUL. */
const char *rd_intern_fixed(struct rd_reader *r, const char *text, size_t room);
void rd_add_loss(struct rd_reader *r, const char *cause, uint64_t count);
void rd_damaged(struct rd_reader *r, struct rd_source *source, uint64_t offset);
/* Returns false. */
bool rd_fail(GError **error, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* chunk.c */

/* A descriptor that lasts until the next call, or -1 with errno. */
int rd_source_fd(struct rd_reader *r, const struct rd_source *source);
bool rd_read(struct rd_reader *r, struct rd_source *source, void *to, size_t size, uint64_t offset);
/*
 * Read a chunk and check its tables and offsets. Returns it for g_free(), or NULL if it is absent
 * or damaged. Damage is added to the recording's problems. A REC_UPDATE gives a whole REC_PROFILE.
 */
void *rd_chunk_load(struct rd_reader *r, const struct rd_chunk *chunk);
/* rd_chunk_load() that leaves a REC_UPDATE as it is. */
void *rd_chunk_load_stored(struct rd_reader *r, const struct rd_chunk *chunk);

/* check.c */

bool rd_chunk_fits(const struct rec_chunk *head);
/* Whether a snapshot whose counters were changed would still pass. */
bool rd_snapshot_fits(const struct ktau_thread *c);
/* Check a blob's size. Only its fixed part need be in memory. */
bool rd_blob_fits(const struct rec_blob *head);
/* A row of a snapshot's longest system calls, with zeros for what an older module's rows lack. */
struct ktau_slow_row rd_slow_row(const struct ktau_thread *c, const struct ktau_slow_row *stored);

/* update.c: the profile that the REC_UPDATE at @chunk describes, not yet checked; or NULL. */
struct rec_chunk *rd_update_load(struct rd_reader *r, const struct rd_chunk *chunk);

/* The steps of rd_open(). */

bool rd_locate(struct rd_reader *r, const char *path, GError **error);
/* When the file was begun in Unix time, or 0 if it does not say. */
uint64_t rd_peek_start(const char *path);
bool rd_scan(struct rd_reader *r, struct rd_file *file, GError **error);
void rd_groups_init(struct rd_chunk_groups *groups);
struct rd_chunk_group *rd_group_find(struct rd_reader *r, enum rd_group_kind kind,
				     const struct rd_source *source, uint64_t id);
struct rd_chunk_group *rd_group_get(struct rd_reader *r, enum rd_group_kind kind,
				    struct rd_source *source, uint64_t id);
void rd_join(struct rd_reader *r);
/* Add a process, from a REC_PROCESS if @group has one. */
struct rd_image *rd_image_new(struct rd_reader *r, struct rd_source *source,
			      const struct rd_chunk_group *group);
/* Load the names in @c, which may be NULL, and in the group's REC_NAMES. */
void rd_image_load_names(struct rd_reader *r, struct rd_image *image, const struct rec_process *c,
			 const struct rd_chunk_group *group);
void rd_image_find_ancestor(struct rd_reader *r, struct rd_image *image);
void rd_image_add_blobs(struct rd_reader *r, const struct rd_chunk_group *group);
void rd_align_clocks(struct rd_reader *r);
void rd_link_lineage(struct rd_reader *r);
void rd_load_unwrapped(struct rd_reader *r);
void rd_check_exits(struct rd_reader *r);

/* cells.c */

void rd_cells_init(struct rd_reader *r);
/* The recording's cells of the kinds RD_WAIT and RD_SAMPLE. */
const struct rd_cell *rd_wait_cell(struct rd_reader *r, const struct rd_wait *wait);
const struct rd_cell *rd_sample_cell(struct rd_reader *r, const struct rd_cell *outermost,
				     const struct rd_cell *event, const struct rd_stack *stack);
void rd_watch_load(struct rd_reader *r, struct rd_chunk_group *group);
/* The watch of that id, or NULL. */
const struct rd_watch *rd_watch_find(struct rd_reader *r, const struct rd_source *source,
				     uint64_t id);

/* A thread's last snapshot, which also says what the thread's cell numbers stand for. */
struct rd_snapshot {
	const struct rd_events *events;	/* NULL without kernel data */
	GHashTable *own;		/* number -> its culprits and paths */
	struct ktau_thread *message;	/* or NULL */
};

struct rd_snapshot *rd_snapshot_load(struct rd_reader *r, const struct rd_thread_priv *priv,
				     unsigned int kinds);
const struct rd_cell *rd_snapshot_cell(const struct rd_snapshot *snapshot, uint32_t number);
/* The string at @offset of a snapshot, interned; NULL if it is empty. */
const char *rd_snapshot_string(struct rd_reader *r, const struct ktau_thread *c, uint32_t offset);
void rd_snapshot_free(struct rd_snapshot *snapshot);

/* The parts of rd_profile_load(). */

struct rd_loader {
	struct rd_reader *reader;
	struct rd_profile *profile;
	const struct rec_profile *chunk;	/* just a root if the files have none */
	GHashTable *regions;			/* number -> struct rd_region */
	double entry_price_ns;
	const struct rd_past *partial;		/* the thread's, if only some intervals are chosen */
	GHashTable *waits;			/* number -> struct rd_stored_wait; or NULL */
	GHashTable *samples;			/* see samples.c; or NULL */
};

static inline struct rd_region *rd_find_region(const struct rd_loader *l, uint32_t number)
{
	return g_hash_table_lookup(l->regions, GUINT_TO_POINTER(number));
}

/* The string that starts at @offset, interned. @cache is an empty table for each @strings. */
const char *rd_string_at(struct rd_reader *r, GHashTable *cache, const char *strings,
			 uint32_t offset);
/*
 * The place of a stored region number in rd_process.regions, from 1. The root stays 0, and a region
 * without a name gets UINT32_MAX.
 */
uint32_t rd_region_place(const struct rd_process *process, uint32_t number);
/* These two take stored numbers. */
const char *rd_region_name(struct rd_reader *r, const struct rd_process *process, uint32_t number);
struct rd_quantity rd_quantity(struct rd_reader *r, const struct rd_process *process,
			       uint32_t number);
/* As rd_profile_cell(), but also for the number of a wait. */
const struct rd_cell *rd_stored_cell(const struct rd_loader *l, uint32_t number);
/* Add a stored row to @usage, unless its cell number is unknown. */
void rd_load_row(const struct rd_loader *l, struct rd_usage *usage, const struct rec_row *row);
/*
 * Charge the part of @ns that no other event took to the event user. Returns @ns, or the events'
 * time if that is more.
 */
uint64_t rd_charge_user(const struct rd_loader *l, struct rd_usage *usage, uint64_t ns);
/* What it took the thread, on average, to enter and leave the kernel; 0 if that is not known. */
double rd_entry_price(const struct rd_profile *profile);
/* Charge the event entry for the calls in @usage, but no more than @user_ns. Returns how much. */
uint64_t rd_charge_entry(const struct rd_loader *l, struct rd_usage *usage, uint64_t user_ns);
/* Add those of a run of the snapshot's parts whose kinds are in the set @kinds. */
void rd_load_parts(const struct rd_loader *l, struct rd_usage *usage, uint32_t first, uint32_t count,
		   unsigned int kinds);
/* Complete a stall, or a call of @region, that has its stored rows and took @ns. */
void rd_finish_call(const struct rd_loader *l, struct rd_call *call, uint64_t ns,
		    const struct rd_region *region);
void rd_load_stalls(const struct rd_loader *l);
void rd_load_syscall_latencies(const struct rd_loader *l);
void rd_load_calls(const struct rd_loader *l);
void rd_load_values(const struct rd_loader *l);

#endif /* KTAU_READ_INTERNAL_H */
