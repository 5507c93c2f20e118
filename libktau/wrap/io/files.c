// SPDX-License-Identifier: MIT
/* The set of files, by name. */
#include <string.h>

#include "base/hash.h"
#include "wrap/io/call.h"

#define MAX_FILES	65536
#define POOL_BYTES	(16 << 20)
#define NR_CHAINS	8192

struct io_file io_all_files;

static struct io_file other_files = { .name = "(other files)" };

/* Any thread pushes a file with compare-and-swap. None is ever removed, so readers need no lock. */
static struct io_file *chains[NR_CHAINS];

/* Only the part in use is ever touched. */
static _Alignas(struct io_file) char pool[POOL_BYTES];
static uint64_t pool_used, nr_files;

static struct io_file *file_add(struct io_file **chain, const char *name)
{
	size_t size = (sizeof(struct io_file) + strlen(name) + 8) & ~7UL;
	uint64_t at = uatomic_add_return(&pool_used, size) - size;
	struct io_file *file;

	if (uatomic_add_return(&nr_files, 1) > MAX_FILES || at + size > POOL_BYTES)
		return NULL;

	file = (struct io_file *)(pool + at);
	strcpy(file->name, name);

	/* Two threads may add one name. That is harmless: quantities go by name too. */
	do {
		file->next = uatomic_read(chain);
	} while (uatomic_cmpxchg(chain, file->next, file) != file->next);
	return file;
}

struct io_file *io_file(const char *name)
{
	struct io_file **chain = &chains[hash_string(name) % NR_CHAINS];
	struct io_file *file;
	int saved_errno = io_own_begin();

	file = rcu_dereference(*chain);
	while (file && strcmp(file->name, name))
		file = file->next;
	if (!file)
		file = file_add(chain, name);
	io_own_end(saved_errno);

	if (!file)
		ktau_lose("io_file_names", 1);
	return file ?: &other_files;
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
