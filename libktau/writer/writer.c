// SPDX-License-Identifier: MIT
/* Appending chunks to a file that may run out of room at any time. */
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/utsname.h>

#include "base/error.h"
#include "base/sys.h"
#include "format/intervals.h"
#include "settings/settings.h"
#include "writer.h"

#define PROFILE_ROOM	(256 << 10)

/*
 * The last chunks of a file. Unused rows stay in the chunk, so that the size is known in advance.
 */
struct file_end {
	struct rec_lost lost;
	struct rec_loss rows[REC_WRITER_CAUSES];
	struct rec_end end;
};

/*
 * Avoid a standard descriptor that the program has closed, or the program's output would land in
 * the file.
 */
static int file_open(struct rec_writer *writer, int flags)
{
	int fd;

	if (writer->fd >= 0)
		return 0;
	writer->fd = writer->borrow ? writer->borrow() : -1;
	writer->borrowed = writer->fd >= 0;
	if (writer->borrowed)
		return 0;
	flags |= O_WRONLY | O_CLOEXEC | O_NOFOLLOW | (writer->appends ? O_APPEND : 0);
	fd = ktau_sys(openat, AT_FDCWD, writer->path, flags, 0666);
	if (fd >= 0 && fd <= STDERR_FILENO) {
		int low = fd;

		fd = ktau_sys(fcntl, low, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
		ktau_sys(close, low);
	}
	if (fd < 0)
		return fd;
	writer->fd = fd;
	return 0;
}

/* This also gives back the blocks that were reserved beyond @size. */
static int file_cut(struct rec_writer *writer, uint64_t size)
{
	if (writer->appends)
		return 0;
	writer->reserved = size;
	return ktau_sys(ftruncate, writer->fd, size);
}

/*
 * Reserve room for @bytes more. RLIMIT_FSIZE is checked first, because exceeding it raises SIGXFSZ.
 */
static int file_reserve(struct rec_writer *writer, uint64_t bytes)
{
	struct rlimit limit = { .rlim_cur = RLIM_INFINITY };
	int err = file_open(writer, 0);
	struct stat status = {};
	uint64_t end;

	if (err)
		return err;
	if (writer->appends && !ktau_sys(newfstatat, writer->fd, "", &status, AT_EMPTY_PATH))
		writer->size = status.st_size;
	end = writer->size + bytes;
	ktau_sys(prlimit64, 0, RLIMIT_FSIZE, NULL, &limit);
	if (end > limit.rlim_cur)
		return -EFBIG;
	if (end <= writer->reserved)
		return 0;

	/* Where the file system cannot reserve, the write finds out. */
	err = ktau_sys(fallocate, writer->fd, FALLOC_FL_KEEP_SIZE, writer->reserved,
		       end - writer->reserved);
	if (err == -ENOSPC || err == -EDQUOT)
		return err;
	writer->reserved = end;
	return 0;
}

/* One write keeps the chunks of several processes apart, and is what most sandboxes allow. */
static int file_append(struct rec_writer *writer, const struct iovec *parts, int nr_parts)
{
	struct rec_buffer whole = {};
	size_t bytes = 0;
	long done;
	char *end;

	for (int i = 0; i < nr_parts; i++)
		bytes += parts[i].iov_len;
	end = ktau_buffer_grow(&whole, bytes);
	if (!end)
		return -ENOMEM;
	for (int i = 0; i < nr_parts; i++) {
		if (parts[i].iov_len)
			end = mempcpy(end, parts[i].iov_base, parts[i].iov_len);
	}
	done = ktau_sys(write, writer->fd, whole.data, bytes);
	ktau_buffer_free(&whole);
	return done < 0 ? done : (size_t)done < bytes ? -ENOSPC : 0;
}

/* Write all of @parts at the end of the file, or nothing. This changes @parts. */
static int file_write(struct rec_writer *writer, struct iovec *parts, int nr_parts)
{
	uint64_t offset = writer->size;

	if (writer->appends)
		return file_append(writer, parts, nr_parts);
	while (nr_parts) {
		long done = ktau_sys(pwritev, writer->fd, parts, nr_parts, offset, 0L);

		if (done <= 0) {
			file_cut(writer, writer->size);
			return done ?: -ENOSPC;
		}
		offset += done;
		for (; nr_parts && (size_t)done >= parts->iov_len; parts++, nr_parts--)
			done -= parts->iov_len;
		if (nr_parts) {
			parts->iov_base = (char *)parts->iov_base + done;
			parts->iov_len -= done;
		}
	}
	return 0;
}

static struct file_end make_end(const struct rec_writer *writer)
{
	struct file_end end = {
		.lost.chunk = { REC_LOST, offsetof(struct file_end, end), writer->id },
		.lost.lost = { offsetof(struct file_end, rows), 0, sizeof(struct rec_loss) },
		.end.chunk = { REC_END, sizeof(struct rec_end) },
		.end.flags = writer->end_flags,
		.end.leader = writer->leader,
	};

	memcpy(end.rows, writer->lost, sizeof(end.rows));
	while (end.lost.lost.count < REC_WRITER_CAUSES && end.rows[end.lost.lost.count].count)
		end.lost.lost.count++;
	return end;
}

static int write_end(struct rec_writer *writer)
{
	struct file_end end = make_end(writer);
	int err = file_reserve(writer, sizeof(end));

	/* With O_APPEND, an earlier end would not be overwritten. */
	if (!err && writer->borrowed)
		err = file_cut(writer, writer->size);
	if (!err)
		err = file_write(writer, &(struct iovec){ &end, sizeof(end) }, 1);
	return err ?: file_cut(writer, writer->size + sizeof(end));
}

/* The last row takes the causes that find no other. */
static void add_loss(struct rec_writer *writer, const char *cause, uint64_t count)
{
	struct rec_loss *row = writer->lost, *last = row + REC_WRITER_CAUSES - 1;

	while (row < last && row->count && strncmp(row->cause, cause, sizeof(row->cause) - 1))
		row++;
	snprintf(row->cause, sizeof(row->cause), "%s", row < last ? cause : "other");
	row->count += count;
}

static void warn_once(struct rec_writer *writer, int err)
{
	char text[512];

	if (writer->warned)
		return;
	writer->warned = true;
	snprintf(text, sizeof(text), "cannot write %.350s: %s; what is lost will be counted",
		 writer->path,
		 err == -EFBIG && writer->limit ? "--keep leaves no room" : ktau_strerror(err));
	ktau_warn(text);
}

/* Closing a copy of a borrowed descriptor reports errors just as well. -EPERM is a sandbox's. */
static int file_close(struct rec_writer *writer)
{
	int fd = writer->fd, err;

	if (writer->borrowed)
		fd = writer->ended ? ktau_sys(fcntl, fd, F_DUPFD_CLOEXEC, STDERR_FILENO + 1) : -1;
	err = fd < 0 ? 0 : ktau_sys(close, fd);
	writer->fd = -1;
	return err == -EPERM ? 0 : err;
}

/*
 * NFS reports only now that earlier writes have failed. If the file has its end by then, that must
 * be written again with the loss, or else be cut off.
 */
void ktau_writer_close(struct rec_writer *writer)
{
	int err = file_close(writer);

	if (!err || !writer->id)
		return;
	add_loss(writer, REC_LOST_WRITES, 1);
	warn_once(writer, err);
	if (!writer->ended)
		return;
	if (write_end(writer) && writer->fd >= 0)
		file_cut(writer, writer->size);
	if (writer->fd >= 0 && file_close(writer) && !writer->appends)
		ktau_sys(truncate, writer->path, writer->size + sizeof(struct file_end) -
						 sizeof(struct rec_end));
}

/* Whoever writes stacks counts the samples that they stood for. */
static void lose_chunk(struct rec_writer *writer, uint32_t type, uint64_t bytes)
{
	if (type == REC_KERNEL_SLICES)
		add_loss(writer, REC_LOST_SLICES,
			 (bytes - sizeof(struct ktau_msg)) / sizeof(struct ktau_slice));
	else if (type == REC_TRACE)
		add_loss(writer, REC_LOST_TRACE_BYTES, bytes);
	else if (type == REC_INTERVAL)
		add_loss(writer, REC_LOST_INTERVALS, 1);
	else if (type != REC_FRAMES && type != REC_WEIGHTS)
		add_loss(writer, REC_LOST_PROFILES, 1);
}

/* The caller's chunk may be shared or read-only, so the size goes into a copy of its header. */
static int append(struct rec_writer *writer, const struct iovec *parts, int nr_parts,
		  uint64_t bytes, uint64_t room_after)
{
	static const uint64_t zeros;
	struct rec_chunk header = *(const struct rec_chunk *)parts->iov_base;
	struct iovec all[REC_WRITER_PARTS + 2] = { { &header, sizeof(header) } };
	int err;

	if (rec_align(bytes) > UINT32_MAX)
		return -EOVERFLOW;
	header.size = rec_align(bytes);
	if (writer->limit && writer->size + header.size + sizeof(struct file_end) > writer->limit)
		return -EFBIG;
	memcpy(all + 1, parts, nr_parts * sizeof(*parts));
	all[1].iov_base = (char *)parts->iov_base + sizeof(header);
	all[1].iov_len -= sizeof(header);
	all[nr_parts + 1] = (struct iovec){ (void *)&zeros, header.size - bytes };

	err = file_reserve(writer, header.size + room_after + sizeof(struct file_end));
	if (!err && writer->ended)
		err = file_cut(writer, writer->size);
	if (!err)
		err = file_write(writer, all, nr_parts + 2);
	if (err)
		return err;
	writer->size += header.size;
	if (writer->budget)
		*writer->budget -= header.size;
	return 0;
}

int ktau_writer_put(struct rec_writer *writer, const struct iovec *parts, int nr_parts)
{
	uint32_t type = ((const struct rec_chunk *)parts->iov_base)->type;
	bool trace = type == REC_TRACE || type == REC_KERNEL_SLICES;
	uint64_t bytes = 0;
	int err = -ENOSPC;

	if (!writer->id)
		return -EBADF;
	if (nr_parts > REC_WRITER_PARTS)
		return -EINVAL;
	for (int i = 0; i < nr_parts; i++)
		bytes += parts[i].iov_len;

	ktau_writer_lock(writer);
	if (trace && writer->budget && *writer->budget < (int64_t)bytes)
		err = -EDQUOT;
	else if (trace && writer->limit && writer->trace_bytes + bytes > writer->limit / 8)
		err = -EFBIG;
	else if (!trace || !writer->trace_stopped)
		err = append(writer, parts, nr_parts, bytes, trace ? writer->profile_room : 0);
	if (err) {
		writer->trace_stopped |= trace;
		lose_chunk(writer, type, bytes);
		warn_once(writer, err);
	} else if (trace) {
		writer->trace_bytes += bytes;
	}
	if (writer->ended)
		write_end(writer);
	ktau_writer_unlock(writer);
	return err;
}

bool ktau_writer_has_room(struct rec_writer *writer, uint64_t bytes)
{
	bool room;

	ktau_writer_lock(writer);
	room = writer->id &&
	       !file_reserve(writer, bytes + writer->profile_room + sizeof(struct file_end));
	ktau_writer_unlock(writer);
	return room;
}

void ktau_writer_note_losses(struct rec_writer *writer)
{
	struct file_end end;

	ktau_writer_lock(writer);
	end = make_end(writer);
	if (writer->id && !writer->ended && end.lost.lost.count)
		append(writer, &(struct iovec){ &end, end.lost.chunk.size }, 1, end.lost.chunk.size, 0);
	ktau_writer_unlock(writer);
}

void ktau_writer_lose(struct rec_writer *writer, const char *cause, uint64_t count)
{
	if (!writer->id || !count)
		return;

	ktau_writer_lock(writer);
	add_loss(writer, cause, count);
	if (writer->ended)
		write_end(writer);
	ktau_writer_unlock(writer);
}

int ktau_writer_end(struct rec_writer *writer, uint32_t flags)
{
	int err;

	if (!writer->id)
		return -EBADF;

	ktau_writer_lock(writer);
	writer->ended = true;
	writer->end_flags = flags;
	writer->keep_open = false;
	err = write_end(writer);
	if (err)
		warn_once(writer, err);
	ktau_writer_unlock(writer);
	return err;
}

static void build_text(struct rec_builder *b, struct ktau_array *table, const char *text)
{
	ktau_build_table(b, table, 1);
	if (text)
		ktau_build_string(b, text);
}

/* Without /proc, the host's name has to tell machines apart. */
static void build_boot(struct rec_builder *b, struct ktau_array *table, const char *host)
{
	char id[37] = {};

	ktau_read_file("/proc/sys/kernel/random/boot_id", id, sizeof(id) - 1);
	build_text(b, table, *id ? id : host);
}

static int write_start(struct rec_writer *writer, const struct rec_origin *origin,
		       const struct utsname *system)
{
	struct rec_header header = {
		.version = REC_VERSION, .byte_order = REC_BYTE_ORDER, .required = REC_FEATURES,
	};
	struct rec_source source = {
		.chunk.type = REC_SOURCE,
		.trace = origin->settings->trace,
		.slower_than_ns = origin->settings->slower_than_ns,
	};
	struct rec_builder b;
	int err;

	ktau_build_begin(&b, &source.chunk, sizeof(source));
	build_text(&b, &source.host, system->nodename);
	build_boot(&b, &source.boot, system->nodename);
	build_text(&b, &source.release, system->release);
	build_text(&b, &source.run, origin->run->name);
	build_text(&b, &source.no_kernel, origin->no_kernel);
	ktau_build_table(&b, &source.command, 1);
	for (char *const *argument = origin->command; argument && *argument; argument++)
		ktau_build_string(&b, *argument);

	memcpy(header.magic, REC_MAGIC, sizeof(header.magic));
	err = file_open(writer, O_CREAT | O_EXCL) ?: file_reserve(writer, sizeof(header));
	if (!err)
		err = file_write(writer, &(struct iovec){ &header, sizeof(header) }, 1);
	if (err) {
		ktau_buffer_free(&b.body);
		return err;
	}
	writer->size = sizeof(header);
	return ktau_build_end(&b, writer);
}

void ktau_writer_join(struct rec_writer *writer)
{
	memset(&writer->id, 0, sizeof(*writer) - offsetof(struct rec_writer, id));
	writer->id = ktau_random_id();
	writer->fd = -1;
	writer->profile_room = PROFILE_ROOM;
	writer->appends = true;
}

int ktau_writer_open(struct rec_writer *writer, const struct rec_origin *origin)
{
	struct utsname system = {};
	int err = -ENAMETOOLONG;

	memset(writer, 0, sizeof(*writer));
	writer->id = ktau_random_id();
	writer->fd = -1;
	writer->profile_room = PROFILE_ROOM;
	writer->warned = true;
	ktau_sys(uname, &system);

	ktau_writer_lock(writer);
	if (snprintf(writer->path, PATH_MAX, "%s/%ld-%016" PRIx64 REC_SUFFIX, origin->run->dir,
		     ktau_sys(getpid), writer->id) < PATH_MAX)
		err = *origin->run->dir ? write_start(writer, origin, &system) : -ENOENT;
	if (err && writer->fd >= 0)
		ktau_sys(unlinkat, AT_FDCWD, writer->path, 0);
	if (err)
		writer->id = 0;
	writer->warned = false;
	writer->keep_open = origin->keep_open && !err;
	ktau_writer_unlock(writer);

	if (err)
		return ktau_fail(err,
				 "cannot record in %.300s: %s; set KTAU_DIR to a directory that you can write to",
				 origin->run->dir, ktau_strerror(err));
	return 0;
}
