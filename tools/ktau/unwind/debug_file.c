// SPDX-License-Identifier: MIT
#include <stdlib.h>
#include <string.h>

#include <elfutils/libdwelf.h>
#include <zlib.h>

#include "elf_file.h"

#define SYSTEM_DIRECTORY	"/usr/lib/debug"
#define MAX_BUILD_ID		64

/* How to know the file: by its build id if both have one, else by its checksum. */
struct wanted {
	struct bytes build_id;
	const char *name;	/* or NULL */
	GElf_Word crc;
	bool has_crc;
};

static struct bytes build_id_of(Elf *elf)
{
	const void *id;
	ssize_t size = dwelf_elf_gnu_build_id(elf, &id);

	return size > 0 ? (struct bytes){ id, size } : (struct bytes){};
}

static bool is_wanted(Elf *elf, const struct wanted *wanted)
{
	struct bytes id = build_id_of(elf);
	const char *all;
	size_t size;

	if (id.size && wanted->build_id.size)
		return id.size == wanted->build_id.size && !memcmp(id.at, wanted->build_id.at, id.size);
	all = wanted->has_crc ? elf_rawfile(elf, &size) : NULL;
	return all && crc32_z(0, (const void *)all, size) == wanted->crc;
}

/* A debuglink may have the name of the stripped binary itself. */
static bool adds_anything(Elf *elf)
{
	GElf_Shdr header;

	return elf_section(elf, ".symtab", &header) || elf_section(elf, ".debug_info", &header) ||
	       elf_section(elf, ".zdebug_info", &header) || elf_section(elf, ".debug_str", &header);
}

static bool try_paths(struct elf_file *file, const GPtrArray *paths, const struct wanted *wanted,
		      const struct search *search)
{
	for (unsigned int i = 0; i < paths->len * search->roots->len; i++) {
		struct stat status;
		int fd = open_regular(search->roots->pdata[i / paths->len],
				      paths->pdata[i % paths->len], &status);

		if (fd < 0 || !elf_file_load(file, fd, &status))
			continue;
		if (adds_anything(file->elf) && is_wanted(file->elf, wanted))
			return true;
		elf_file_close(file);
	}
	return false;
}

static void add_build_id_path(GPtrArray *paths, const char *directory, struct bytes id)
{
	GString *path;

	if (!id.size || id.size > MAX_BUILD_ID)
		return;
	path = g_string_new(directory);
	g_string_append(path, "/.build-id/");
	for (size_t i = 0; i < id.size; i++)
		g_string_append_printf(path, i == 1 ? "/%02x" : "%02x", id.at[i]);
	g_ptr_array_add(paths, g_string_free(g_string_append(path, ".debug"), FALSE));
}

static bool find(struct elf_file *file, const struct wanted *wanted, const char *path,
		 const struct search *search)
{
	g_autofree char *list = g_strconcat(SYSTEM_DIRECTORY ":", getenv("KTAU_DEBUG_DIRS"), NULL);
	g_autoptr(GPtrArray) paths = g_ptr_array_new_with_free_func(g_free);
	g_autofree char *folder = g_path_get_dirname(path);
	g_auto(GStrv) directories = g_strsplit(list, ":", -1);
	const char *name = wanted->name, *dwz = name ? strstr(name, ".dwz/") : NULL;

	for (char **directory = directories; *directory; directory++) {
		if (!**directory)
			continue;
		add_build_id_path(paths, *directory, wanted->build_id);
		if (!name)
			continue;
		g_ptr_array_add(paths, g_build_filename(*directory, folder, name, NULL));
		g_ptr_array_add(paths, g_build_filename(*directory, dwz ?: name, NULL));
	}
	if (name) {
		g_ptr_array_add(paths, *name == '/' ? g_strdup(name) :
						      g_build_filename(folder, name, NULL));
		g_ptr_array_add(paths, g_build_filename(folder, ".debug", name, NULL));
	}
	return try_paths(file, paths, wanted, search);
}

bool debug_file_open(struct elf_file *debug, Elf *binary, const char *path,
		     const struct search *search)
{
	struct wanted wanted = { .build_id = build_id_of(binary) };

	wanted.name = dwelf_elf_gnu_debuglink(binary, &wanted.crc);
	wanted.has_crc = wanted.name;
	return find(debug, &wanted, path, search);
}

/* The section holds a path, a NUL and a build id. libdw would decompress all DWARF to read it. */
bool debug_file_open_shared(struct elf_file *shared, Elf *user, const char *path,
			    const struct search *search)
{
	struct bytes link = elf_section_bytes(user, ".gnu_debugaltlink", NULL);
	const uint8_t *end = link.size ? memchr(link.at, 0, link.size) : NULL;

	return end && find(shared, &(struct wanted){
		.build_id = { end + 1, link.at + link.size - (end + 1) },
		.name = (const char *)link.at,
	}, path, search);
}
