// SPDX-License-Identifier: GPL-2.0
/*
 * Moves SIZE bytes by every form of I/O call, each to or from a file of its own.
 * Those named w_* are only written and those named r_* only read. With an
 * argument it reads past the end of a buffer, which a fortified build must catch.
 */
#include <fcntl.h>
#include <locale.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/sendfile.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <unistd.h>
#include <wchar.h>

#include "check.h"

#define SIZE	20000

static char data[SIZE];
static struct iovec halves[] = { { data, SIZE / 2 }, { data + SIZE / 2, SIZE / 2 } };

/* Hidden from the compiler, so that it must call the checking forms. */
static volatile size_t size = SIZE;
static volatile int read_only = O_RDONLY;

/* The file is made with its bytes by a call that is not wrapped. */
static const char *filled(const char *name)
{
	CHECK(!mknod(name, S_IFREG | 0600, 0) && !truncate(name, SIZE));
	return name;
}

static int in(const char *name)
{
	return open(filled(name), read_only);
}

static int out(const char *name)
{
	return open(name, O_WRONLY | O_CREAT, 0600);
}

static void descriptors(void)
{
	CHECK(read(in("r_read"), data, size) == SIZE);
	CHECK(read(openat(AT_FDCWD, filled("r_openat"), read_only), data, size) == SIZE);
	CHECK(pread(in("r_pread"), data, size, 0) == SIZE);
	CHECK(pread64(in("r_pread64"), data, size, 0) == SIZE);
	CHECK(readv(in("r_readv"), halves, 2) == SIZE);
	CHECK(preadv(in("r_preadv"), halves, 2, 0) == SIZE);
	CHECK(preadv2(in("r_preadv2"), halves, 2, 0, 0) == SIZE);

	CHECK(write(creat("w_write", 0600), data, size) == SIZE);
	CHECK(pwrite(out("w_pwrite"), data, size, 0) == SIZE);
	CHECK(pwrite64(out("w_pwrite64"), data, size, 0) == SIZE);
	CHECK(writev(out("w_writev"), halves, 2) == SIZE);
	CHECK(pwritev(out("w_pwritev"), halves, 2, 0) == SIZE);
	CHECK(pwritev2(out("w_pwritev2"), halves, 2, 0, 0) == SIZE);
	CHECK(dprintf(out("w_dprintf"), "%*s", SIZE, "") == SIZE);
}

static void copies(void)
{
	int from = in("r_splice"), to = out("w_splice"), ends[2];

	CHECK(sendfile(out("w_sendfile"), in("r_sendfile"), NULL, size) == SIZE);
	CHECK(copy_file_range(in("r_copy"), NULL, out("w_copy"), NULL, size, 0) == SIZE);
	CHECK(!pipe2(ends, 0));
	CHECK(splice(from, NULL, ends[1], NULL, size, 0) == SIZE);
	CHECK(splice(ends[0], NULL, to, NULL, size, 0) == SIZE);
	CHECK(!fsync(to) && !fdatasync(to) && !sync_file_range(to, 0, 0, 0));
}

/* Four times SIZE each way. */
static void sockets(void)
{
	struct mmsghdr message = { .msg_hdr = { .msg_iov = halves, .msg_iovlen = 2 } };
	int ends[2];

	CHECK(!socketpair(AF_UNIX, SOCK_DGRAM, 0, ends));
	CHECK(send(ends[0], data, size, 0) == SIZE);
	CHECK(recv(ends[1], data, size, MSG_PEEK) == SIZE);
	CHECK(recv(ends[1], data, size, 0) == SIZE);
	CHECK(sendto(ends[0], data, size, 0, NULL, 0) == SIZE);
	CHECK(recvfrom(ends[1], data, size, 0, NULL, NULL) == SIZE);
	CHECK(sendmsg(ends[0], &message.msg_hdr, 0) == SIZE);
	CHECK(recvmsg(ends[1], &message.msg_hdr, 0) == SIZE);
	CHECK(sendmmsg(ends[0], &message, 1, 0) == 1);
	CHECK(recvmmsg(ends[1], &message, 1, 0, NULL) == 1);
}

static FILE *stream(const char *name)
{
	FILE *opened = *name == 'r' ? fopen(filled(name), "r") : fopen(name, "w");

	CHECK(opened);
	return opened;
}

static void read_streams(void)
{
	FILE *file = stream("r_getc_unlocked");
	char *line = NULL;
	size_t room = 0;

	while (getc_unlocked(file) != EOF)
		;
	CHECK(fread(data, 1, size, stream("r_fread")) == SIZE);
	CHECK(fread_unlocked(data, 1, size, stream("r_fread_unlocked")) == SIZE);
	CHECK(fread(data, 1, size, fdopen(in("r_fdopen"), "r")) == SIZE);
	CHECK(fgets(data, size, stream("r_fgets")));
	CHECK(getline(&line, &room, stream("r_getline")) == SIZE);
	CHECK(fscanf(stream("r_fscanf"), "%*s") == 0);
	free(line);
}

/* Only some are closed: exit() flushes the rest. */
static void write_streams(void)
{
	FILE *file = stream("w_putc_unlocked");

	for (int i = 0; i < SIZE; i++)
		putc_unlocked('x', file);
	file = stream("w_fwrite");
	CHECK(fwrite(data, 1, size, file) == SIZE && !fclose(file));
	CHECK(fwrite_unlocked(data, 1, size, stream("w_fwrite_unlocked")) == SIZE);
	CHECK(fprintf(stream("w_fprintf"), "%*d", SIZE, 1) == SIZE);
	CHECK(fwprintf(stream("w_fwprintf"), L"%*d", SIZE, 1) == SIZE);
	CHECK(freopen("w_printf", "w", stdout) && printf("%*d", SIZE, 1) == SIZE);
}

int main(int argc, char **argv)
{
	if (argc > 1)
		return read(in("overflow"), data, size + 1) < 0;

	memset(data, 'x', SIZE);
	descriptors();
	copies();
	sockets();
	read_streams();
	write_streams();
	return 0;
}
