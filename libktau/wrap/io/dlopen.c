// SPDX-License-Identifier: MIT
/*
 * What precedes a dlopen().
 *
 * A library that is loaded with RTLD_DEEPBIND searches libc before the wrapper. So before the first
 * one is loaded, libc's own symbols are made to lead to the wrapper.
 */
#include "base/hash.h"
#include "libc/frameless.h"
#include "libc/objects.h"
#include "wrap/io/call.h"

static struct io_site site_dlopen = { .symbol = "dlopen" };

/* Where another library stands between the two, it may yet look libc's function up. */
static bool redirect(struct io_site *site, const struct dl_phdr_info *libc,
		     const struct dl_phdr_info *self)
{
	const Elf64_Sym *ours = object_symbol(self, site->symbol);
	Elf64_Sym *theirs = object_symbol(libc, site->symbol);

	if (!ours || !theirs || (uintptr_t)io_next(site) != libc->dlpi_addr + theirs->st_value)
		return true;
	return object_store(libc, &theirs->st_value,
			    self->dlpi_addr + ours->st_value - libc->dlpi_addr);
}

static bool redirect_all(void)
{
	struct dl_phdr_info libc, self;

	if (!object_at(gnu_get_libc_version(), &libc) || !object_at(&site_dlopen, &self))
		return false;
	for (struct io_site **site = __start_io_sites; site < __stop_io_sites; site++)
		if (!redirect(*site, &libc, &self))
			return false;
	return true;
}

/* See struct io_loader. A name that is asked for again costs the program nothing more. */
static void note_name(const char *path)
{
	static uint64_t tried[256];
	uint64_t hash = hash_bytes(0, path, strlen(path));

	if (uatomic_xchg(&tried[hash % CAA_ARRAY_SIZE(tried)], hash) != hash)
		ktau_blob(IO_BLOB_LOADER, &(struct io_loader){}, sizeof(struct io_loader), 0);
}

LIBC_FRAMELESS(dlopen);

static __attribute__((used)) void *before_dlopen(const char *path, int flags)
{
	static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
	static bool redirected;

	if (path && (ktau_status() & KTAU_STATUS_KERNEL) && io_is_recorded())
		note_name(path);
	if ((flags & RTLD_DEEPBIND) && !load_acquire(&redirected) && io_is_recorded()) {
		int saved_errno = io_own_begin();

		pthread_mutex_lock(&lock);
		if (!redirected)
			store_release(&redirected, redirect_all());
		pthread_mutex_unlock(&lock);
		io_own_end(saved_errno);
		if (!load_acquire(&redirected))
			ktau_lose(IO_UNSEEN "libraries", 1);
	}
	return io_next(&site_dlopen);
}
