// SPDX-License-Identifier: GPL-2.0
/* Writes two files that have the same path in turn, and loads a library. */
#include <dlfcn.h>
#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

static void save(const char *path, size_t bytes)
{
	int fd = open(path, O_WRONLY | O_CREAT | O_EXCL, 0600);

	write(fd, "checkpoint", bytes);
	close(fd);
}

int main(void)
{
	save("state", 3);
	save("state.new", 10);
	rename("state.new", "state");
	close(open("state", O_RDONLY));
	return !dlopen("libm.so.6", RTLD_NOW);
}
