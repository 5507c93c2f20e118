/* SPDX-License-Identifier: MIT */
/* The names under which libktau-io records, and by which a report finds its data. */
#ifndef KTAU_FORMAT_IO_H
#define KTAU_FORMAT_IO_H

#include <stdint.h>
#include <string.h>

#include "causes.h"

/* Every region is in this group. */
#define IO_GROUP	"TAU_IO"

/* A quantity of one file is named "QUANTITY <file=NAME>". */
#define IO_FILE_PREFIX	" <file="
#define IO_FILE_SUFFIX	">"

/*
 * NAME is a word such as "pipe", or a path from the root without links. For a regular file it goes
 * on with "//", an enum io_identity, a hash that identifies the file on its host, and the time at
 * which the process saw it under that path. Both numbers have 16 hexadecimal digits. In older
 * recordings NAME is the path as the program gave it.
 */
#define IO_ID_PREFIX	"//"
#define IO_ID_DIGITS	16
#define IO_ID_BYTES	(sizeof(IO_ID_PREFIX) + 2 * IO_ID_DIGITS)

enum io_identity {
	IO_ID_SURE = 's',	/* the hash is that of this file, under whichever path */
	IO_ID_WEAK = 'w',	/* a file that had the inode just before may have the same hash */
	IO_ID_MANY = 'm',	/* it stands for all further files that had this path */
};

/* The length of the path or word in a NAME of @length bytes. */
static inline size_t io_path_length(const char *name, size_t length)
{
	const char *id = name + length - (length > IO_ID_BYTES ? IO_ID_BYTES : 0);

	return length > IO_ID_BYTES && !memcmp(id, IO_ID_PREFIX, strlen(IO_ID_PREFIX)) &&
	       strspn(id + sizeof(IO_ID_PREFIX), "0123456789abcdef") == 2 * IO_ID_DIGITS ?
	       length - IO_ID_BYTES : length;
}

/* A process gives the directory that it started in under this key of its metadata. */
#define IO_DIRECTORY	"I/O directory"

/* Causes of loss that begin like this count I/O whose bytes the wrapper cannot see. */
#define IO_UNSEEN	"unseen_"

/* A process that has the wrapper says so under this key. */
#define IO_METADATA	"I/O wrapper"

/* A blob of struct ktau_share: the system calls made before the wrapper was ready. */
#define IO_BLOB_START	"io.start"

/* A blob of one struct io_loader, from a thread with kernel data. */
#define IO_BLOB_LOADER	"io.loader"

/*
 * The dynamic loader reads the head of each library, with system calls that no wrapper sees. It
 * may also read a file and then not load it, so a blob of zeros says that dlopen() tries a new name.
 */
struct io_loader {
	uint32_t objects;	/* newly loaded */
	uint32_t preads;	/* for the headers that the first read did not reach */
};

/* The system calls that move the bytes of a descriptor. */
#define IO_TRANSFER_SYSCALLS(each)							\
	each(read) each(readv) each(pread64) each(preadv) each(preadv2)			\
	each(write) each(writev) each(pwrite64) each(pwritev) each(pwritev2)		\
	each(recvfrom) each(recvmsg) each(recvmmsg) each(sendto) each(sendmsg)		\
	each(sendmmsg) each(sendfile) each(splice) each(tee) each(vmsplice)		\
	each(copy_file_range)

enum io_direction {
	IO_READ,
	IO_WRITE,
	IO_OTHER,
};

/* The first three are each followed by their other directions. */
enum io_quantity {
	IO_BYTES,
	IO_BANDWIDTH = IO_BYTES + 2,
	IO_TIME = IO_BANDWIDTH + 2,	/* one value for each call */
	IO_MAPPED = IO_TIME + 3,
	IO_CAUSE,			/* by enum wrap_cause */
	IO_NR_QUANTITIES = IO_CAUSE + WRAP_NR_CAUSES,
};

static inline const char *io_quantity_name(enum io_quantity quantity)
{
	static const char *const names[IO_NR_QUANTITIES] = {
		"Bytes Read", "Bytes Written",
		"Read Bandwidth (MB/s)", "Write Bandwidth (MB/s)",
		"Read Time (ns)", "Write Time (ns)", "Other I/O Time (ns)",
		"Bytes Mapped",
		"I/O syscall (ns)", "I/O fault (ns)", "I/O irq (ns)",
		"I/O blocked (ns)", "I/O runnable (ns)", "I/O preempted (ns)",
	};

	return names[quantity];
}

#endif /* KTAU_FORMAT_IO_H */
