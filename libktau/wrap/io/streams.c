// SPDX-License-Identifier: MIT
/*
 * The reads and writes of libc's streams.
 *
 * They do not go through read() and write() as a preloaded library can see them,
 * and getc_unlocked() and its kind move bytes without any call. But glibc reaches
 * the kernel for a stream only through three exported functions, and those only
 * through its tables of stream methods. With the wrapper's own in those tables,
 * every byte is counted once, whichever function put it in the buffer.
 */
#include <link.h>
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

#include "wrap/io/call.h"

static struct io_site read_site = { .symbol = "_IO_file_read", .label = "read()" };
static struct io_site write_site = { .symbol = "_IO_file_write", .label = "write()" };
static struct io_site close_site = { .symbol = "_IO_file_close", .label = "close()" };

static ssize_t stream_transfer(struct io_site *site, enum io_direction direction, FILE *stream,
			       void *data, ssize_t size)
{
	ssize_t (*next)(FILE *stream, void *data, ssize_t size) = site->next;

	IO_BEGIN(site, stream->_fileno);
	size = next(stream, data, size);
	io_end(&call);
	io_charge(&call, call.file, direction, size);
	return size;
}

static ssize_t stream_read(FILE *stream, void *data, ssize_t size)
{
	return stream_transfer(&read_site, IO_READ, stream, data, size);
}

static ssize_t stream_write(FILE *stream, void *data, ssize_t size)
{
	return stream_transfer(&write_site, IO_WRITE, stream, data, size);
}

static int stream_close(FILE *stream)
{
	int (*next)(FILE *stream) = close_site.next;
	int result;

	IO_BEGIN(&close_site, IO_NO_FD);
	io_closing(&call, stream->_fileno);
	result = next(stream);
	io_end(&call);
	IO_WAS_OTHER;
	return result;
}

struct span {
	uintptr_t start;
	uintptr_t end;
};

/* libc's initialised data, and the pages of it that were made read-only. */
struct libc_data {
	struct span all;
	struct span read_only;
};

static int find_libc_data(struct dl_phdr_info *object, size_t size, void *result)
{
	uintptr_t wanted = (uintptr_t)read_site.next, page_mask = getpagesize() - 1;
	struct libc_data data = { 0 };
	bool is_libc = false;

	for (int i = 0; i < object->dlpi_phnum; i++) {
		const __auto_type segment = &object->dlpi_phdr[i];
		uintptr_t start = object->dlpi_addr + segment->p_vaddr;
		uintptr_t end = start + segment->p_memsz;

		if (segment->p_type == PT_GNU_RELRO)
			data.read_only = (struct span){ start & ~page_mask, end & ~page_mask };
		else if (segment->p_type == PT_LOAD && (segment->p_flags & PF_W) && !data.all.end)
			data.all = (struct span){ start, start + segment->p_filesz };
		else if (segment->p_type == PT_LOAD && start <= wanted && wanted < end)
			is_libc = true;
	}
	if (is_libc)
		*(struct libc_data *)result = data;
	return is_libc;
}

static bool replace_method(const struct span *data, const struct io_site *site, void *method)
{
	void **slot = (void **)((data->start + sizeof(*slot) - 1) & -sizeof(*slot));
	bool found = false;

	for (; (uintptr_t)(slot + 1) <= data->end; slot++) {
		if (*slot == site->next) {
			store_release(slot, method);
			found = true;
		}
	}
	return found;
}

static int protect(const struct span *pages, int protection)
{
	return mprotect((void *)pages->start, pages->end - pages->start, protection);
}

bool io_streams_start(void)
{
	struct libc_data data;
	bool replaced;

	if (!io_resolve(&read_site) || !io_resolve(&write_site) || !io_resolve(&close_site) ||
	    !dl_iterate_phdr(find_libc_data, &data) ||
	    protect(&data.read_only, PROT_READ | PROT_WRITE))
		return false;

	replaced = replace_method(&data.all, &close_site, stream_close) &&
		   replace_method(&data.all, &read_site, stream_read) &&
		   replace_method(&data.all, &write_site, stream_write);
	protect(&data.read_only, PROT_READ);
	return replaced;
}
