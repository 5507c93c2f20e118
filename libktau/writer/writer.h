/* SPDX-License-Identifier: MIT */
/*
 * The one writer of format.h.
 *
 * Any thread may call these functions at any time, also in a signal handler or
 * a forked child. They keep errno, are not cancellation points, use neither
 * malloc() nor streams, and return 0 or a negative errno value.
 *
 * A chunk is written whole or not at all. What finds no room is counted in the
 * writer's REC_LOST, after one warning on standard error, so callers need not
 * count it. Trace data has to leave room for profiles, and profiles for the end
 * of the file. Once trace data is lost no more is written, so it has no holes.
 */
#ifndef KTAU_WRITER_H
#define KTAU_WRITER_H

#include <limits.h>
#include <signal.h>
#include <stdbool.h>
#include <stddef.h>
#include <sys/uio.h>

#include "format/format.h"

#define REC_WRITER_CAUSES	12
#define REC_WRITER_PARTS	9

/*
 * One open file. Its creator owns it, and any thread may use it. ktau_writer_lock() guards every
 * field except @path and @id, which never change.
 */
struct rec_writer {
	char path[PATH_MAX];
	uint64_t id;
	uint64_t size;			/* of the file, without its REC_LOST and REC_END */
	uint64_t omitted;		/* bytes that REC_UPDATE chunks and compactions have saved */
	uint64_t reserved;		/* the file can surely grow to this size */
	uint64_t profile_room;		/* that trace data must leave; the owner may raise it */
	uint64_t limit;			/* 0, or the owner's: the file never grows past it */
	uint64_t trace_bytes;		/* these may take an eighth of a limit */
	int64_t *budget;		/* NULL, or the owner's: chunks lower it, trace data needs it */
	int fd;				/* -1 while the lock is free, unless @keep_open */
	int (*borrow)(void);		/* NULL, or the owner's: the file with O_APPEND, or -1 */
	bool borrowed;			/* @fd came from there, and stays open */
	bool appends;			/* others may write too, so nothing is ever cut off */
	bool keep_open;
	bool warned;
	bool trace_stopped;
	bool ended;
	uint32_t end_flags;
	uint32_t leader;		/* for REC_END; the owner may set it */
	struct rec_loss lost[REC_WRITER_CAUSES];

	int lock;			/* a futex: 0 free, 1 held, 2 held and waited for */
	int holder;			/* its tid */
	unsigned int depth;
	uint64_t holder_mask;		/* signals are blocked while it is held */
};

struct ktau_run;
struct ktau_settings;

struct rec_origin {
	const struct ktau_run *run;
	const struct ktau_settings *settings;
	char *const *command;		/* ends with NULL; or NULL */
	const char *no_kernel;		/* why there is no kernel data, or NULL */
	bool keep_open;			/* for tools only */
};

/*
 * Make a file of a new name in the run's directory, with its REC_SOURCE. This
 * overwrites all of @writer, the lock too: a forked child calls it on its copy.
 * A failure prints nothing but leaves a message in ktau_last_error(), and a
 * writer that silently refuses everything.
 */
int ktau_writer_open(struct rec_writer *writer, const struct rec_origin *origin);

/*
 * In a forked child, make its copy of @writer a new writer of the same file. The parent must have
 * set @appends, and the file must be there to borrow.
 */
void ktau_writer_join(struct rec_writer *writer);

/*
 * Append one chunk, given in at most REC_WRITER_PARTS pieces. The first starts
 * with a struct rec_chunk, whose size is filled in here.
 */
int ktau_writer_put(struct rec_writer *writer, const struct iovec *parts, int nr_parts);

/* Whether @bytes can be written and still leave @profile_room. Nothing is counted as lost. */
bool ktau_writer_has_room(struct rec_writer *writer, uint64_t bytes);

/* Write REC_LOST now, if anything was, for those who read the file before its end. */
void ktau_writer_note_losses(struct rec_writer *writer);

/* Add to the writer's losses. */
void ktau_writer_lose(struct rec_writer *writer, const char *cause, uint64_t count);

/*
 * Write REC_LOST and REC_END, and give back all that the writer holds. Chunks
 * may still come, from other threads or after a failed exec: each then ends
 * the file anew.
 */
int ktau_writer_end(struct rec_writer *writer, uint32_t flags);

/* Keep other threads and signal handlers out across several calls. It nests. */
void ktau_writer_lock(struct rec_writer *writer);
void ktau_writer_unlock(struct rec_writer *writer);

/* For ktau_writer_unlock(): close the file, and count an error that this reports. */
void ktau_writer_close(struct rec_writer *writer);

static inline size_t rec_align(size_t bytes)
{
	return (bytes + 7) & ~(size_t)7;
}

/* A growing buffer that uses mmap() in place of malloc(). Start with zeros. It has no lock. */
struct rec_buffer {
	char *data;
	size_t size;
	size_t room;
};

/* Add @bytes at the end, and return them; earlier ones may move. NULL without memory. */
void *ktau_buffer_grow(struct rec_buffer *buffer, size_t bytes);
void ktau_buffer_free(struct rec_buffer *buffer);

/*
 * A chunk with tables. Its fixed part stays with the caller, who may fill it
 * in until the end. Running out of memory only shows there.
 *
 *	struct rec_process head = { .chunk = { .type = REC_PROCESS, .id = id } };
 *	struct rec_builder b;
 *
 *	ktau_build_begin(&b, &head.chunk, sizeof(head));
 *	ktau_build_table(&b, &head.program, 1);
 *	ktau_build_string(&b, program);
 *	return ktau_build_end(&b, writer);
 */
struct rec_builder {
	struct rec_chunk *head;
	size_t head_bytes;
	struct ktau_array *table;	/* that rows go to */
	struct rec_buffer body;
	bool failed;
};

void ktau_build_begin(struct rec_builder *b, struct rec_chunk *head, size_t head_bytes);
/* Start @table, a member of the fixed part. The one before it is finished. */
void ktau_build_table(struct rec_builder *b, struct ktau_array *table, size_t stride);
void ktau_build_rows(struct rec_builder *b, const void *rows, size_t count);
/* Add @text and its NUL to a table with a stride of 1. */
void ktau_build_string(struct rec_builder *b, const char *text);
/* Write the chunk, and free the builder. */
int ktau_build_end(struct rec_builder *b, struct rec_writer *writer);

#endif /* KTAU_WRITER_H */
