// SPDX-License-Identifier: GPL-2.0
/* Files that come from the input, for the library's system calls and for g_file_get_contents(). */
#include <errno.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "fuzz.h"

long __real_syscall(long number, ...);
gboolean __real_g_file_get_contents(const char *path, char **text, size_t *size, GError **error);

static const char *files, *files_end;

void mock_files_set(const char *input, size_t size)
{
	files = input;
	files_end = input + size;
}

static const char *find(const char *from, char byte)
{
	return memchr(from, byte, files_end - from) ?: files_end;
}

char *mock_file(const char *path, size_t *size)
{
	for (const char *at = find(files, '\f'), *end; at < files_end; at = end) {
		const char *newline = find(at, '\n');
		g_autofree char *name = g_strndup(at + 1, newline - at - 1);

		end = find(at + 1, '\f');
		if (newline >= end || !*name || !g_str_has_suffix(path, name))
			continue;
		if (size)
			*size = end - newline - 1;
		return memcpy(g_malloc0(end - newline), newline + 1, end - newline - 1);
	}
	return NULL;
}

int mock_file_open(const char *path)
{
	size_t size;
	char *text = mock_file(path, &size);
	int fd = text ? memfd_create("mock", 0) : -1;

	g_assert(!text || pwrite(fd, text, size, 0) == (ssize_t)size);
	g_free(text);
	errno = ENOENT;
	return fd;
}

static bool is_mocked(const char *path)
{
	return g_str_has_prefix(path, "/proc/") || g_str_has_prefix(path, "/sys/") ||
	       g_str_has_suffix(path, "/.config") || g_str_has_prefix(path, "/boot/");
}

gboolean __wrap_g_file_get_contents(const char *path, char **text, size_t *size, GError **error)
{
	if (!files || !is_mocked(path))
		return __real_g_file_get_contents(path, text, size, error);
	*text = mock_file(path, size);
	return *text != NULL;
}

/* On x86-64 and arm64, variable arguments are passed as fixed ones are. */
long __wrap_syscall(long number, long a, long b, long c, long d, long e, long f)
{
	if (number == SYS_openat && is_mocked((const char *)b))
		return mock_file_open((const char *)b);
	return number == SYS_mkdirat ? 0 : __real_syscall(number, a, b, c, d, e, f);
}
