// SPDX-License-Identifier: MIT
/* Finding the separate debug file of a stripped binary, in the places where debuggers look. */
#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "wrap/functions/elf_file.h"

#define SYSTEM_DIRECTORY	"/usr/lib/debug"
#define MAX_BUILD_ID		64
#define CRC_POLYNOMIAL		0xedb88320

/* Separated by colons. */
static char directories[PATH_MAX] = SYSTEM_DIRECTORY;

__attribute__((constructor(101))) static void debug_start(void)
{
	const char *more = secure_getenv("KTAU_DEBUG_DIRS");

	if (more)
		snprintf(directories, sizeof(directories), SYSTEM_DIRECTORY ":%s", more);
}

/* The CRC-32 of ISO 3309. libktau cannot link zlib. */
static uint32_t checksum(struct elf_bytes bytes)
{
	static uint32_t table[256];
	uint32_t crc;

	for (uint32_t i = 0; i < 256; i++) {
		crc = i;
		for (int bit = 0; bit < 8; bit++)
			crc = crc >> 1 ^ (crc & 1 ? CRC_POLYNOMIAL : 0);
		table[i] = crc;
	}
	crc = ~0U;
	for (size_t i = 0; i < bytes.size; i++)
		crc = crc >> 8 ^ table[(crc ^ (unsigned char)bytes.at[i]) & 0xff];
	return ~crc;
}

/* Build ids spare reading the whole file. */
static bool belongs_to(const struct elf_file *debug, const struct elf_file *file)
{
	if (file->build_id.size && debug->build_id.size)
		return file->build_id.size == debug->build_id.size &&
		       !memcmp(file->build_id.at, debug->build_id.at, file->build_id.size);
	return file->debug_name && checksum(debug->all) == file->debug_crc;
}

static __attribute__((format(printf, 3, 4)))
bool try_path(struct elf_file *debug, const struct elf_file *file, const char *format, ...)
{
	static char path[PATH_MAX];
	va_list rest;
	size_t length;

	va_start(rest, format);
	length = vsnprintf(path, sizeof(path), format, rest);
	va_end(rest);
	if (length >= sizeof(path) || !ktau_fn_file_open(debug, path))
		return false;
	if (!debug->is_stripped && belongs_to(debug, file))
		return ktau_fn_file_detach(debug);
	ktau_fn_file_close(debug);
	return false;
}

static bool try_build_id(struct elf_file *debug, const struct elf_file *file, const char *root,
			 int root_length)
{
	char hex[2 * MAX_BUILD_ID + 1];

	if (!file->build_id.size || file->build_id.size > MAX_BUILD_ID)
		return false;
	for (size_t i = 0; i < file->build_id.size; i++)
		snprintf(hex + 2 * i, 3, "%02x", (unsigned char)file->build_id.at[i]);
	return try_path(debug, file, "%.*s/.build-id/%.2s/%s.debug", root_length, root, hex, hex + 2);
}

bool ktau_fn_debug_open(struct elf_file *debug, const struct elf_file *file, const char *path)
{
	const char *name = file->debug_name;
	int folder = basename(path) - path, length;

	for (const char *root = directories; *root; root += length + !!root[length]) {
		length = strcspn(root, ":");
		if (!length)
			continue;
		if (try_build_id(debug, file, root, length) ||
		    (name && try_path(debug, file, "%.*s/%.*s%s", length, root, folder, path, name)) ||
		    (name && try_path(debug, file, "%.*s/%s", length, root, name)))
			return true;
	}
	return name && (try_path(debug, file, "%.*s%s", folder, path, name) ||
			try_path(debug, file, "%.*s.debug/%s", folder, path, name));
}
