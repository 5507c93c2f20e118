/* SPDX-License-Identifier: MIT */
/*
 * The recording format, and its specification.
 *
 * A run is a directory of files named *.ktau, one for each writer: a collector,
 * or a process that writes for itself. A file is a struct rec_header and then
 * chunks, which are only ever appended; but a collector may replace its file by a
 * smaller one. Files of one run refer to each other by ids, so a reader takes them
 * all before it joins anything.
 *
 * Numbers are little-endian, and everything is aligned to 8 bytes. A reader
 * skips chunks and trace records of a type that it does not know, and takes
 * only the part that it knows of a row that has grown. What an old reader must
 * not ignore sets a bit in rec_header.required. Strings end with a NUL and may
 * hold any other byte. Tables are struct ktau_array, with offsets from the
 * start of the chunk; a table of bytes or strings has a stride of 1.
 */
#ifndef KTAU_FORMAT_H
#define KTAU_FORMAT_H

#include <stddef.h>
#include <stdint.h>

#include <linux/ktau.h>

#define REC_SUFFIX	".ktau"
#define REC_MAGIC	"KTAU\r\n\032\n"
#define REC_VERSION	1
#define REC_BYTE_ORDER	0x01020304

/* The file may have REC_NAMES and REC_UPDATE chunks. */
#define REC_FEATURE_INCREMENTS	(1ULL << 0)
#define REC_FEATURES		REC_FEATURE_INCREMENTS

struct rec_header {
	char magic[8];
	uint32_t version;
	uint32_t byte_order;
	uint64_t required;	/* REC_FEATURE_* */
};

/*
 * Types below 0x100 are the kernel's messages, as it wrote them. Of the
 * snapshots of one container a last one counts, else that with the latest
 * end_ns. Slices of one container may lie in several files: order the chunks by
 * their first stamps. A collector may leave out slices, but keeps them nested.
 */
enum rec_type {
	REC_KERNEL_THREAD = KTAU_MSG_THREAD,
	REC_KERNEL_SLICES = KTAU_MSG_SLICES,
	REC_SOURCE = 0x100,
	REC_CLOCK,
	REC_WATCH,
	REC_PROCESS,
	REC_PROFILE,
	REC_TRACE,
	REC_LOST,
	REC_END,
	REC_BLOB,
	REC_NAMES,
	REC_UPDATE,
	REC_COLLECTOR = 0x10c,
	REC_FRAMES,		/* this and the next are in stacks.h */
	REC_WEIGHTS,
	REC_INTERVAL,		/* this and the next are in intervals.h */
	REC_SUM,
};

/* The same layout as struct ktau_msg. */
struct rec_chunk {
	uint32_t type;
	uint32_t size;		/* with this header, a multiple of 8 */
	uint64_t id;		/* what it is about: see each type */
};

/* The first chunk of a file; id is 0. The kernel's ids are unique within a @boot. */
struct rec_source {
	struct rec_chunk chunk;
	uint32_t trace;			/* enum rec_trace_mode */
	uint32_t pad;
	uint64_t slower_than_ns;	/* the flight recorder's threshold, or 0 */
	struct ktau_array host;
	struct ktau_array boot;		/* /proc/sys/kernel/random/boot_id */
	struct ktau_array release;	/* of the kernel */
	struct ktau_array run;
	struct ktau_array command;	/* one string for each argument */
	struct ktau_array no_kernel;	/* why there is no kernel data; else empty */
};

enum rec_trace_mode {
	REC_TRACE_OFF,
	REC_TRACE_REGIONS,
	REC_TRACE_KERNEL,
};

/*
 * One instant on three clocks. The id is a watch's, or that of a process that has
 * none and so keeps its own time. There is one at the start and one at the end.
 */
struct rec_clock {
	struct rec_chunk chunk;
	uint64_t time_ns;
	uint64_t monotonic_ns;
	uint64_t realtime_ns;
};

enum rec_value {
	REC_VALUE_EXCL,
	REC_VALUE_INCL,
	REC_VALUE_NUM,
};

/* A place in the event list, with globs expanded. */
struct rec_selected {
	uint32_t cell;
	uint32_t value;		/* enum rec_value */
};

/* The id is the watch's. A later chunk of the same watch replaces an earlier one. */
struct rec_watch {
	struct rec_chunk chunk;
	uint32_t engine;		/* enum ktau_engine_kind */
	uint32_t nr_fixed;
	uint32_t nr_events;
	uint32_t nr_cells;
	uint64_t cost_ps;
	uint64_t lost[KTAU_LOST_MAX];	/* only the watch's own three are to be read */
	struct ktau_array names;	/* nr_events different strings, by cell */
	struct ktau_array selected;	/* struct rec_selected */
	struct ktau_array gone;		/* uint32_t: cells whose module was unloaded */
};

enum rec_process_state {
	REC_PROCESS_RUNNING,	/* and, if no later chunk says otherwise, cut short */
	REC_PROCESS_EXITED,	/* through exit(), and all was written */
	REC_PROCESS_EXECED,	/* likewise, through an exec */
	REC_PROCESS_QUIT,	/* likewise, through _exit(), in a program with regions */
	REC_PROCESS_GONE,	/* it ended without a word, as by a signal; a collector wrote all */
};

/* What the program said of a region. Strings are offsets into rec_process.strings. */
struct rec_detail {
	uint32_t region;
	uint32_t group;		/* names joined by "|", the main one first; or empty */
	uint32_t file;		/* or empty */
	uint32_t line;		/* or 0 */
};

#define REC_QUANTITY_BY_REGION	(1U << 0)
#define REC_QUANTITY_MONOTONIC	(1U << 1)

struct rec_quantity {
	uint32_t name;		/* an offset into rec_process.strings */
	uint32_t flags;		/* REC_QUANTITY_* */
};

/* Offsets into rec_process.strings. Of the rows with one key, the last counts. */
struct rec_metadata {
	uint32_t key;
	uint32_t text;
};

/*
 * One program image that has libktau, or that a collector started without the
 * module. The id is random. Of its chunks, that with the highest @serial counts.
 * Its names are those in the tables from @regions on, and those of its REC_NAMES.
 */
struct rec_process {
	struct rec_chunk chunk;
	uint64_t serial;
	uint64_t watch;			/* or 0 */
	uint64_t cost_ps;		/* of an enter and a leave, as timed there */
	uint32_t pid;
	uint32_t state;			/* enum rec_process_state */
	int32_t rank;			/* or -1 */
	uint32_t switched_off;		/* how many times recording was */
	struct ktau_array program;	/* names the root region */
	struct ktau_array regions;	/* one string each, for regions 1, 2... */
	struct ktau_array details;	/* struct rec_detail; of a region's rows the last counts */
	struct ktau_array quantities;	/* struct rec_quantity, for quantities 1, 2... */
	struct ktau_array metadata;	/* struct rec_metadata */
	struct ktau_array strings;
};

enum rec_name_kind {
	REC_NAME_REGION,	/* @text names region @number */
	REC_NAME_QUANTITY,	/* @text names quantity @number; @value has REC_QUANTITY_* */
	REC_NAME_DETAIL,	/* of region @number: the group, the file, and the line in @value */
	REC_NAME_METADATA,	/* the key and the text */
};

/*
 * @text and @second are offsets into rec_names.strings. Of a region's details, and of the metadata
 * with one key, the last row counts.
 */
struct rec_name {
	uint32_t kind;		/* enum rec_name_kind */
	uint32_t number;
	uint32_t value;
	uint32_t text;
	uint32_t second;
	uint32_t pad;
};

#define REC_INHERITS_METADATA	(1U << 0)
#define REC_INHERITS_BLOBS	(1U << 1)

/*
 * What a forked child inherited and, because of its size, does not repeat. It comes before the
 * child's own, and after what that ancestor inherited in the same way.
 */
struct rec_inherited {
	uint64_t process;	/* an ancestor, or 0 */
	uint32_t flags;		/* REC_INHERITS_* */
	uint32_t names;		/* its metadata among this many of its first names */
	uint64_t blobs;		/* its blobs with a lower index, and with no profile */
};

/*
 * More names of the process with this id. A process names every region and quantity that it uses.
 * A forked child keeps its parent's numbers and leaves out those that it does not use, so numbers
 * have gaps, and come in any order.
 */
struct rec_names {
	struct rec_chunk chunk;
	uint64_t first;		/* rows before this chunk; a repeated row is the same name */
	struct rec_inherited inherited;	/* the same in each chunk */
	struct ktau_array names;	/* struct rec_name */
	struct ktau_array strings;
};

/* Bytes that a tool added. The id is the process's; a repeated @index is the same blob. */
struct rec_blob {
	struct rec_chunk chunk;
	uint64_t index;		/* the order within the process */
	uint64_t profile;	/* of the thread that added it, or 0 if it is inherited */
	char type[32];
	struct ktau_array data;
};

/*
 * A path of regions. Node 0 is the root, with region 0; a parent comes before
 * its children. A region that is entered while it is open gets a leaf, and what
 * it calls hangs beside that leaf, so recursion does not deepen the tree. Either
 * way, the regions open at a node are exactly those on its chain of parents.
 */
struct rec_node {
	uint32_t parent;
	uint32_t region;
	uint64_t calls;
	uint64_t self_ns;
};

/*
 * What one cell of the container gained: an event, a sum, a culprit or a kernel
 * path, as the container's snapshot defines it. The cell of user is never
 * stored: it is the time that the other events leave over. In a node's row of
 * a wait, @incl_ns is the longest sleep.
 */
struct rec_row {
	uint32_t owner;		/* the index of a node, or of a slow call */
	uint32_t cell;
	uint64_t calls;
	uint64_t incl_ns;
	uint64_t excl_ns;
};

/* The thread stopped measuring the region: later calls count only in @skipped. */
#define REC_SPAN_THROTTLED	(1U << 0)

/* The shortest and longest completed calls of a region. */
struct rec_span {
	uint32_t region;
	uint32_t flags;		/* REC_SPAN_* */
	uint64_t min_ns;
	uint64_t max_ns;
	uint64_t skipped;
};

/* Completed calls of a region that took from @from_ns to below @from_ns + @width_ns. */
struct rec_bucket {
	uint32_t region;
	uint32_t pad;
	uint64_t from_ns;
	uint64_t width_ns;
	uint64_t count;
};

/* A profile keeps at most this many slowest calls for each region. */
#define KTAU_SLOWEST_MAX	1000

/* One of a region's slowest calls, in no order. Its rows are inclusive. */
struct rec_slow {
	uint32_t region;
	uint32_t pad;
	uint64_t index;		/* calls of that region entered before it, in this thread */
	uint64_t start_ns;
	uint64_t incl_ns;
};

/*
 * The values that a quantity took while @node was innermost; without
 * REC_QUANTITY_BY_REGION all are at node 0. Its plain figures are those of all
 * its rows together.
 */
struct rec_stat {
	uint32_t quantity;
	uint32_t node;
	uint64_t count;
	double min;
	double max;
	double sum;
	double m2;		/* the sum of squared distances from the mean */
};

/* The row stands for all texts at its position that came after the thread's limit. */
#define REC_MARK_OTHERS		(1U << 0)

/* The marks of one text and position. Strings are offsets into rec_profile.strings. */
struct rec_mark {
	uint32_t text;
	uint32_t file;
	uint32_t line;
	uint32_t flags;		/* REC_MARK_* */
	uint64_t count;
	uint64_t first_ns;
	uint64_t last_ns;
};

enum rec_message_kind {
	REC_MESSAGE_SEND,
	REC_MESSAGE_RECEIVE,
	REC_MESSAGE_PUT,	/* one-sided: the peer has no record of it */
	REC_MESSAGE_GET,
};

/* The word that reports and exports use for @kind, which must be valid. */
static inline const char *rec_message_kind_name(enum rec_message_kind kind)
{
	static const char *const names[] = { "send", "receive", "put", "get" };

	return names[kind];
}

/* The messages of one kind with one peer. */
struct rec_traffic {
	uint32_t kind;		/* enum rec_message_kind */
	int32_t peer;		/* a rank */
	uint64_t count;
	uint64_t bytes;
	uint64_t min_bytes;
	uint64_t max_bytes;
};

/*
 * One thread's regions so far. The id is random, and of its chunks that with the
 * highest @serial counts.
 *
 * The thread's entry lasts as long as its container did, or without one from
 * @start_ns to @end_ns. The profile is always the older of the two. All time
 * that the nodes do not account for, and all that the container's cells hold
 * beyond @rows, belongs to node @current. So a profile adds up even if its
 * thread was killed while it changed it.
 */
struct rec_profile {
	struct rec_chunk chunk;
	uint64_t serial;
	uint64_t process;
	uint64_t container;		/* or 0 */
	uint64_t start_ns;
	uint64_t end_ns;
	uint64_t own_ns;		/* spent in KTAU's setting up and writing */
	uint32_t tid;
	uint32_t current;
	char comm[16];
	struct ktau_array nodes;	/* struct rec_node */
	struct ktau_array rows;		/* struct rec_row: while the node was innermost */
	struct ktau_array spans;	/* struct rec_span */
	struct ktau_array buckets;	/* struct rec_bucket */
	struct ktau_array slow;		/* struct rec_slow */
	struct ktau_array slow_rows;	/* struct rec_row */
	struct ktau_array lost;		/* struct rec_loss */
	struct ktau_array stats;	/* struct rec_stat */
	struct ktau_array marks;	/* struct rec_mark */
	struct ktau_array traffic;	/* struct rec_traffic */
	struct ktau_array strings;
};

/* The tables of a struct rec_profile that a REC_UPDATE can change, numbered from @nodes. */
#define REC_PROFILE_TABLES	11

#define rec_profile_table(profile, number)	\
	((struct ktau_array *)((char *)(profile) + offsetof(struct rec_profile, nodes)) + (number))

/* In @table of the base, @removed rows from row @at on give way to the next @added new rows. */
struct rec_edit {
	uint32_t table;
	uint32_t at;
	uint32_t removed;
	uint32_t added;
};

/*
 * A profile, given as its difference from an earlier REC_PROFILE or REC_UPDATE of the same id and
 * file. The tables of @profile hold only the new rows, in the order in which the edits take them.
 */
struct rec_update {
	struct rec_chunk chunk;
	uint64_t base;			/* the serial of that earlier chunk */
	struct ktau_array edits;	/* struct rec_edit, by table and row; none overlap */
	struct rec_profile profile;	/* its @chunk is zeros */
};

/*
 * A REC_TRACE chunk has its profile's id, and holds a struct rec_trace and then
 * whole records. Stamps never fall, and enters and leaves nest. Regions that
 * are open at the last record end with the thread.
 */
struct rec_trace {
	struct rec_chunk chunk;
	uint64_t first;		/* units of this thread before this chunk: the order */
	uint64_t process;	/* as in the profile, which a cut file may lack */
	uint64_t container;
	uint32_t tid;
	uint32_t pad;
};

enum rec_record_type {
	REC_ENTER,	/* @arg is the region */
	REC_LEAVE,	/* likewise */
	REC_FORCED,	/* a leave that the program did not ask for */
	/*
	 * @value is the running total of cell @arg as of the enter or leave
	 * before it, and @flags an enum rec_value. Only totals of selected
	 * events that changed since their last record are written.
	 */
	REC_COUNTER,
	REC_GAP,	/* the buffer is full: end all open regions here */
	REC_RESUME,	/* @arg records were lost; open regions are entered again */
	REC_SAMPLE,	/* @arg is the quantity; a struct rec_sample follows */
	REC_MARK,	/* @arg is the line; the text and the file follow, as two strings */
	REC_MESSAGE,	/* @flags is the kind and @arg the peer; a struct rec_message follows */
	REC_CONTROL,	/* this thread switched the process off (@arg 0) or on (1) */
	REC_PAD,	/* means nothing, and nor do its extra units */
};

/* In @flags of a REC_ENTER: the call was open before, across a gap or a fork. */
#define REC_ENTER_AGAIN		(1U << 0)

/* A record is this unit of 16 bytes and @extra more. */
struct rec_record {
	uint64_t value;		/* the time, unless the type says otherwise */
	uint8_t type;
	uint8_t flags;
	uint16_t extra;
	uint32_t arg;
};

struct rec_sample {
	double value;
	uint64_t pad;
};

/*
 * Among the messages from one rank to another with one tag and communicator,
 * sorted by @order and then by time, the Nth send matches the Nth receive.
 */
struct rec_message {
	uint64_t bytes;
	uint64_t communicator;
	uint64_t order;
	int32_t tag;
	uint32_t pad;
};

/* Causes are words such as "trace_records", and become keys of a report's "lost". */
struct rec_loss {
	char cause[32];
	uint64_t count;
};

/*
 * A writer counts what it could not write under the first three. After it has lost trace data it
 * writes no more, so timelines may end before their threads. A profile counts the last, for
 * records that found the buffer full and for those that were not written.
 */
#define REC_LOST_TRACE_BYTES	"unwritten_trace_bytes"
#define REC_LOST_SLICES		"unwritten_kernel_slices"
#define REC_LOST_PROFILES	"unwritten_profiles"
#define REC_LOST_RECORDS	"trace_records"

/* Errors that a file system reported at a close, after it had accepted the writes. */
#define REC_LOST_WRITES		"write_errors"

/* A writer's or process's own losses. A later chunk with its id replaces an earlier one. */
struct rec_lost {
	struct rec_chunk chunk;
	struct ktau_array lost;		/* struct rec_loss */
};

/* The writer attached to its threads, and meant to leave them running. */
#define REC_END_ATTACHED	(1U << 0)
/* The writer saw its leader exit, and not die of a signal. */
#define REC_END_LEADER_EXITED	(1U << 1)

/* The id is the pid of the file's collector. */
struct rec_collector {
	struct rec_chunk chunk;
	uint32_t flags;		/* REC_END_ATTACHED, for those who read the file before its end */
	uint32_t pad;
	uint64_t cpu_ns;	/* that it and its unwinder have used in the run; 0 before the end */
};

/* A file whose last chunk is not this one was cut, or is still being written. */
struct rec_end {
	struct rec_chunk chunk;
	uint32_t flags;
	uint32_t leader;	/* the pid of the process that the writer started with, or 0 */
};

#endif /* KTAU_FORMAT_H */
