// SPDX-License-Identifier: GPL-2.0
/*
 * A library to preload. The call that $FAILING_CALL names, close or fsync, does its work and then
 * fails for each regular file that was written, as it does on NFS past a quota.
 */
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

static bool fails(const char *call, int fd)
{
	const char *chosen = getenv("FAILING_CALL");
	struct stat file;

	return chosen && !strcmp(chosen, call) && !fstat(fd, &file) && S_ISREG(file.st_mode) &&
	       file.st_nlink && (fcntl(fd, F_GETFL) & O_ACCMODE) != O_RDONLY;
}

static int outcome(bool failed, int result)
{
	if (failed)
		errno = EDQUOT;
	return failed ? -1 : result;
}

int close(int fd)
{
	bool failed = fails("close", fd);

	return outcome(failed, syscall(SYS_close, fd));
}

int fclose(FILE *stream)
{
	int (*next)(FILE *stream) = dlsym(RTLD_NEXT, "fclose");
	bool failed = fails("close", fileno(stream));

	return outcome(failed, next(stream));
}

int fsync(int fd)
{
	return outcome(fails("fsync", fd), syscall(SYS_fsync, fd));
}
