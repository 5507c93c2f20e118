// SPDX-License-Identifier: MIT
/* The set of files, by name. */
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>

#include "base/hash.h"
#include "wrap/io/call.h"

#define MAX_FILES	(1 << 20)
#define MAX_AT_A_PATH	64
#define CHUNK_BYTES	(256 << 10)

struct io_file io_all_files;

static struct io_file other_files = { .name = "(other files)" };

/* Any thread adds a file with compare-and-swap. None is ever removed, so readers need no lock. */
static struct io_file *root;
static uint64_t nr_files;

static struct chunk {
	uint64_t used;
	char bytes[CHUNK_BYTES - sizeof(uint64_t)];
} *chunk;

static void *allocate(size_t size)
{
	while (size <= sizeof(chunk->bytes)) {
		struct chunk *old = rcu_dereference(chunk), *fresh;
		uint64_t end = old ? uatomic_add_return(&old->used, size) : UINT64_MAX;

		if (end <= sizeof(old->bytes))
			return old->bytes + end - size;
		fresh = mmap(NULL, sizeof(*fresh), PROT_READ | PROT_WRITE,
			     MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
		if (fresh == MAP_FAILED)
			break;
		if (uatomic_cmpxchg(&chunk, old, fresh) != old)
			munmap(fresh, sizeof(*fresh));
	}
	return NULL;
}

/* Returns what is at @link afterwards, which may be another thread's file; or NULL. */
static struct io_file *file_add(struct io_file **link, const char *name, bool for_many)
{
	size_t length = strlen(name), path = io_path_length(name, length);
	struct io_file *file = NULL;

	if (uatomic_add_return(&nr_files, 1) <= MAX_FILES)
		file = allocate((sizeof(*file) + length + 8) & ~7UL);
	if (!file)
		return NULL;
	memcpy(file->name, name, length);
	if (for_many)
		file->name[path + strlen(IO_ID_PREFIX)] = IO_ID_MANY;
	return uatomic_cmpxchg(link, NULL, file) ?: file;
}

/* The first file of the path of @name, which is added if there is none; or NULL. */
static struct io_file *find_path(const char *name, size_t path)
{
	struct io_file **link = &root, *file;

	for (uint64_t hash = hash_bytes(0, name, path);; hash = hash << 2 | hash >> 62) {
		file = rcu_dereference(*link) ?: file_add(link, name, false);
		if (!file || (io_path_length(file->name, strlen(file->name)) == path &&
			      !memcmp(file->name, name, path)))
			return file;
		link = &file->below[hash >> 62];
	}
}

static struct io_file *find(const char *name, bool by_time)
{
	size_t length = strlen(name), path = io_path_length(name, length);
	size_t compared = path == length || by_time ? length + 1 : length - IO_ID_DIGITS;
	struct io_file *file = find_path(name, path);

	/* A journal that is made and removed for each transaction must not fill the memory. */
	for (int count = 1; file && strncmp(file->name, name, compared); count++) {
		if (path < length && file->name[path] &&
		    file->name[path + strlen(IO_ID_PREFIX)] == IO_ID_MANY)
			break;
		file = rcu_dereference(file->next) ?:
		       file_add(&file->next, name, path < length && count >= MAX_AT_A_PATH);
	}
	return file;
}

static struct io_file *find_or_lose(const char *name, bool by_time)
{
	int saved_errno = io_own_begin();
	struct io_file *file = find(name, by_time);

	io_own_end(saved_errno);
	if (!file)
		ktau_lose("io_file_names", 1);
	return file ?: &other_files;
}

struct io_file *io_file(const char *name)
{
	return find_or_lose(name, false);
}

struct io_file *io_file_anew(const char *name)
{
	return find_or_lose(name, true);
}

ktau_quantity_t io_make_quantity(struct io_file *file, enum io_quantity which)
{
	const char *kind = io_quantity_name(which);
	const char *label = file == &io_all_files ? "" : file->name;
	char name[strlen(kind) + strlen(label) + sizeof(IO_FILE_PREFIX IO_FILE_SUFFIX)];
	char *end = stpcpy(name, kind);
	ktau_quantity_t quantity;

	if (file != &io_all_files)
		strcpy(stpcpy(stpcpy(end, IO_FILE_PREFIX), label), IO_FILE_SUFFIX);

	/* A timeline shows the times already, as the call's own slice. */
	quantity = ktau_quantity(name, which >= IO_TIME ? KTAU_UNTRACED : 0);
	store_release(&file->quantities[which], quantity);
	return quantity;
}
