// SPDX-License-Identifier: MIT
/* The table from a construct's address to its region. A collector finds its function and line. */
#include <dlfcn.h>
#include <inttypes.h>
#include <limits.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>

#include "base/hash.h"
#include "libc/libc.h"
#include "libc/objects.h"
#include "openmp.h"

#define NR_BUCKETS	4096
#define POOL_BYTES	(64 << 10)
#define MAX_MODULE	200

/* Readers take no lock. The lock covers all changes, and the variables below it. */
static struct site *buckets[NR_BUCKETS];
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct site *pool, *pool_end;

/*
 * After a dlclose() an address may be another library's, so each starts a generation. A site that
 * is made while one is under way, or before libktau has started, holds for none.
 */
static unsigned int generation = 1;
static unsigned int nr_unloading;
static bool started;

/* A blob, with room for its strings. */
struct request {
	struct omp_code code;
	char strings[2 * OMP_KEY_MAX + PATH_MAX];
};

static void forked(void)
{
	pthread_mutex_init(&lock, NULL);
}

static __attribute__((constructor)) void sites_start(void)
{
	pthread_atfork(NULL, NULL, forked);
	uatomic_set(&started, true);
}

WRAP_EXPORT int dlclose(void *handle)
{
	static int (*next)(void *handle);
	int result;

	if (!uatomic_read(&next))
		uatomic_set(&next, libc_next("dlclose"));
	uatomic_add_return(&nr_unloading, 1);
	uatomic_add_return(&generation, 1);
	result = uatomic_read(&next)(handle);
	uatomic_add_return(&generation, 1);
	uatomic_add_return(&nr_unloading, -1);
	return result;
}

/* The name that the loader was given may be relative, or lead to a newer file by now. */
static void find_path(const struct dl_phdr_info *object, const Elf64_Phdr *segment, char *path)
{
	uintptr_t start = object->dlpi_addr + segment->p_vaddr, mask = getpagesize() - 1;
	ssize_t length;
	char link[64];

	snprintf(link, sizeof(link), "/proc/self/map_files/%jx-%jx", (uintmax_t)(start & ~mask),
		 (uintmax_t)((start + segment->p_filesz + mask) & ~mask));
	length = readlink(link, path, PATH_MAX - 1);
	if (length <= 0 && !*object->dlpi_name)
		length = readlink("/proc/thread-self/exe", path, PATH_MAX - 1);
	if (length > 0)
		path[length] = '\0';
	else
		snprintf(path, PATH_MAX, "%s", object->dlpi_name);
}

/* Code in no file, as of a JIT compiler, is known only by its address. */
static void identify(const char *code, struct omp_code *file, char *key, char *path)
{
	struct dl_phdr_info object;
	const Elf64_Phdr *segment;
	struct stat status = {};

	*file = (struct omp_code){};
	*path = '\0';
	if (!object_at(code, &object)) {
		snprintf(key, OMP_KEY_MAX, "(%p)", code);
		return;
	}
	segment = object_segment(&object, PT_LOAD, code);
	find_path(&object, segment, path);
	stat(path, &status);
	file->inode = status.st_ino;
	file->file_bytes = status.st_size;
	file->mtime_ns = status.st_mtim.tv_sec * 1000000000ULL + status.st_mtim.tv_nsec;
	snprintf(key, OMP_KEY_MAX, "(%.*s+%#jx)" OMP_FILE_PREFIX "%08" PRIx32, MAX_MODULE,
		 basename(path), (uintmax_t)((uintptr_t)code - object.dlpi_addr),
		 (uint32_t)hash_bytes(hash_string(path), (const char *)file, sizeof(*file)));
	file->offset = (uintptr_t)code - object.dlpi_addr - segment->p_vaddr + segment->p_offset;
}

static ktau_region_t make_region(const struct site *site)
{
	static char key[OMP_KEY_MAX], outer_key[OMP_KEY_MAX], name[2 * OMP_KEY_MAX], path[PATH_MAX];
	const struct site *outer = thread_outer_site();
	static struct request request;
	ktau_region_t region;
	char *end;

	*outer_key = '\0';
	if (outer && outer->code != site->code)
		identify(outer->code, &request.code, outer_key, path);
	identify(site->code, &request.code, key, path);
	snprintf(name, sizeof(name), OMP_PREFIX "%s %s", omp_kind_name(site->kind), key);
	region = ktau_region(name);
	if (region == site->region)
		return region;
	ktau_region_group(region, omp_is(site->kind, OMP_WAITS) ? OMP_WAIT_GROUP : OMP_GROUP);

	request.code.flags = site->is_body ? OMP_CODE_IS_BODY : 0;
	end = stpcpy(stpcpy(stpcpy(request.strings, key) + 1, outer_key) + 1, path) + 1;
	ktau_blob(OMP_BLOB_CODE, &request, end - (char *)&request, 0);
	return region;
}

static void renew(struct site *site)
{
	unsigned int now = load_acquire(&generation);
	bool records = ktau_status() & KTAU_STATUS_RECORDS;
	bool lasts = (records || uatomic_read(&started)) && !uatomic_read(&nr_unloading);
	struct dl_phdr_info object;

	site->is_internal = !site->code || (object_at(site->code, &object) &&
					    (library_is_own(&object) || library_has_ompt(&object)));
	uatomic_set(&site->region,
		    records && site->kind && !site->is_internal ? make_region(site) : 0);
	uatomic_set(&site->runtime, NULL);
	store_release(&site->generation, lasts ? now : 0);
}

static struct site **bucket_of(enum omp_kind kind, const void *code)
{
	return &buckets[hash_word((uintptr_t)code * OMP_NR_KINDS + kind) % NR_BUCKETS];
}

static struct site *look_up(enum omp_kind kind, const void *code)
{
	struct site *site = load_acquire(bucket_of(kind, code));

	while (site && (site->code != code || site->kind != kind))
		site = site->next;
	return site;
}

static struct site *add(enum omp_kind kind, const void *code, bool is_body)
{
	struct site **bucket = bucket_of(kind, code), *more;

	if (pool == pool_end) {
		more = mmap(NULL, POOL_BYTES, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS,
			    -1, 0);
		if (more == MAP_FAILED)
			return NULL;
		pool = more;
		pool_end = more + POOL_BYTES / sizeof(*more);
	}
	*pool = (struct site){ .next = *bucket, .code = code, .kind = kind, .is_body = is_body };
	store_release(bucket, pool++);
	return *bucket;
}

/* Without memory, the construct still has to run. This site has no code, so it is shared. */
static struct site *stand_in(enum omp_kind kind)
{
	static struct site spares[OMP_NR_KINDS];

	ktau_lose("openmp_calls", 1);
	spares[kind].kind = kind;
	return &spares[kind];
}

static __attribute__((noinline)) struct site *find_slowly(enum omp_kind kind, const void *code,
							  bool is_body)
{
	int saved_errno = errno;
	struct site *site;

	ktau_own_begin();
	pthread_mutex_lock(&lock);
	site = look_up(kind, code) ?: add(kind, code, is_body);
	if (!site)
		site = stand_in(kind);
	else if (site->generation != uatomic_read(&generation))
		renew(site);
	pthread_mutex_unlock(&lock);
	ktau_own_end();
	errno = saved_errno;
	return site;
}

struct site *site_find(enum omp_kind kind, const void *code, bool is_body)
{
	struct site *site = look_up(kind, code);

	if (caa_likely(site && load_acquire(&site->generation) == uatomic_read(&generation)))
		return site;
	return find_slowly(kind, code, is_body);
}
