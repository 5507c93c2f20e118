// SPDX-License-Identifier: MIT
/* Bytes that tools add to the recording. */
#include <errno.h>
#include <string.h>

#include "tracer/log.h"
#include "tracer/memory.h"

static void fill_blob(struct obj_blob *blob, const char *type, const void *data, size_t size)
{
	blob->bytes = size;
	memcpy(blob->type, type, strlen(type));
	if (size)
		memcpy(blob->data, data, size);
}

static bool add_blob(const char *type, const void *data, size_t size, uint64_t profile)
{
	struct obj_blob *blob = ktau_arena_alloc(&ktau_process->arena, sizeof(*blob) + size);

	if (!blob)
		return false;
	blob->profile = profile;
	fill_blob(blob, type, data, size);
	ktau_log_publish(&blob->object, OBJ_BLOB);
	return true;
}

static bool add_inherited_blob(const char *type, const void *data, size_t size)
{
	struct name *entry = ktau_log_new(OBJ_BLOB, sizeof(entry->blob) + size);

	if (!entry)
		return false;
	fill_blob(&entry->blob, type, data, size);
	return ktau_log_add_blob(entry);
}

static uint64_t own_profile(void)
{
	struct recorder *t = ktau_claim();

	if (t)
		ktau_release(t);
	return ktau_self.recorder->arena.identity.id;
}

int ktau_blob(const char *type, const void *data, size_t size, unsigned int flags)
{
	struct work work;
	uint64_t profile;
	bool added;

	if (!type || !*type || strnlen(type, KTAU_WORD_MAX + 1) > KTAU_WORD_MAX ||
	    (size && !data) || flags & ~KTAU_BLOB_INHERIT)
		return -EINVAL;
	if (size > KTAU_BLOB_MAX)
		return -E2BIG;
	if (!ktau_process_ready())
		return 0;
	profile = own_profile();
	ktau_log_lock(&work);
	added = flags ? add_inherited_blob(type, data, size) : add_blob(type, data, size, profile);
	ktau_log_unlock(&work);
	if (added)
		return 0;
	ktau_process_lose(LOST_BLOBS);
	return -ENOMEM;
}
