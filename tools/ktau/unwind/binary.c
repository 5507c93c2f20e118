// SPDX-License-Identifier: MIT
#include <errno.h>
#include <inttypes.h>
#include <linux/magic.h>
#include <signal.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "binary.h"
#include "debug_info.h"
#include "go_table.h"
#include "names.h"
#include "steps.h"
#include "symbols.h"

#define MIN_BINARIES	8
#define MAX_BINARIES	128
#define MAX_BYTES	(128 << 20)
#define MAX_ADDRESSES	65536
#define DELETED		" (deleted)"
#define VDSO		"[vdso]"

static GQueue cache;	/* struct binary, the last used first */
static uint64_t request_number = 1;

static void binary_free(struct binary *binary)
{
	g_hash_table_unref(binary->steps);
	g_hash_table_unref(binary->frames);
	g_hash_table_unref(binary->variables);
	g_string_chunk_free(binary->texts);
	g_clear_pointer(&binary->debug_info, debug_info_free);
	g_clear_pointer(&binary->symbols, symbols_free);
	g_clear_pointer(&binary->cfi, dwarf_cfi_end);
	g_free(binary->go);
	g_array_unref(binary->segments);
	elf_file_close(&binary->shared);
	elf_file_close(&binary->debug);
	elf_file_close(&binary->file);
	g_free(binary->module);
	g_free(binary->path);
	g_free(binary);
}

static void drop(GList *link)
{
	binary_free(link->data);
	g_queue_delete_link(&cache, link);
}

/* A file system may give the inode of a deleted file to the next at once. */
static bool is_same_file(const struct file_id *mapped, const struct file_id *found)
{
	return mapped->inode == found->inode && mapped->bytes == found->bytes &&
	       mapped->mtime_ns == found->mtime_ns;
}

/* When overlayfs copies a file up, stat() may give it a new inode, and its mappings keep the old. */
static bool is_on_overlay(int fd)
{
	struct statfs status;

	return !fstatfs(fd, &status) && status.f_type == OVERLAYFS_SUPER_MAGIC;
}

static bool try_path(struct binary *binary, const char *root, const char *path)
{
	struct stat status;
	int fd = open_regular(root, path, &status);
	struct file_id found;

	if (fd < 0)
		return false;
	found = file_id_of(&status);
	if (is_on_overlay(fd))
		found.inode = binary->id.inode;
	if (is_same_file(&binary->id, &found))
		return elf_file_load(&binary->file, fd, &status);
	close(fd);
	return false;
}

/* The kernel gives the paths of a sleeping thread from the collector's root. */
static const char *path_in_root(const char *path, const struct search *search)
{
	g_autofree char *root = g_file_read_link(search->roots->pdata[0], NULL);

	return root && g_str_has_prefix(path, root) && path[strlen(root)] == '/' ?
	       path + strlen(root) : path;
}

/* Only root may follow map_files. It and exe also lead to a file that has been deleted. */
static bool open_mapped(struct binary *binary, const struct ktau_map_row *map,
			const struct search *search)
{
	g_autofree char *exe = g_strdup_printf("/proc/%u/exe", search->pid);
	g_autofree char *mapped = g_strdup_printf("/proc/%u/map_files/%" PRIx64 "-%" PRIx64,
						  search->pid, (uint64_t)map->start, (uint64_t)map->end);

	for (unsigned int i = 0; i < search->roots->len; i++) {
		if (try_path(binary, search->roots->pdata[i], binary->path))
			return true;
	}
	return try_path(binary, search->roots->pdata[0], path_in_root(binary->path, search)) ||
	       try_path(binary, NULL, mapped) || try_path(binary, NULL, exe);
}

/* All 64-bit processes of one kernel have the same vdso. */
static bool open_vdso(struct binary *binary)
{
	const Elf64_Ehdr *header = GSIZE_TO_POINTER(getauxval(AT_SYSINFO_EHDR));
	size_t size = header ? header->e_shoff + header->e_shnum * sizeof(Elf64_Shdr) : 0;

	return size && elf_file_from_copy(&binary->file, memcpy(g_malloc(size), header, size), size);
}

static void read_segments(struct binary *binary)
{
	GElf_Phdr segment;

	for (int i = 0; gelf_getphdr(binary->file.elf, i, &segment); i++) {
		if (segment.p_type == PT_LOAD)
			g_array_append_val(binary->segments, segment);
	}
}

/* They are opened now, while they can be reached, and read only when they are needed. */
static void open_debug_files(struct binary *binary, const struct search *search)
{
	const char *path = path_in_root(binary->path, search);
	GElf_Shdr header;

	if (!elf_section(binary->file.elf, ".debug_info", &header) &&
	    !elf_section(binary->file.elf, ".zdebug_info", &header))
		debug_file_open(&binary->debug, binary->file.elf, path, search);
	if (!binary->library)
		debug_file_open_shared(&binary->shared, binary->debug.elf ?: binary->file.elf, path,
				       search);
}

static struct binary *binary_new(const struct ktau_map_row *map, const struct file_id *id,
				 const char *path, const struct search *search)
{
	bool deleted = g_str_has_suffix(path, DELETED), found = false;
	struct binary *binary = g_new0(struct binary, 1);

	binary->id = *id;
	binary->path = g_strndup(path, strlen(path) - (deleted ? strlen(DELETED) : 0));
	binary->module = g_path_get_basename(binary->path);
	binary->library = is_library_module(binary->module);
	binary->segments = g_array_new(FALSE, FALSE, sizeof(GElf_Phdr));
	binary->steps = g_hash_table_new_full(NULL, NULL, NULL, step_free);
	binary->frames = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_array_unref);
	binary->variables = g_hash_table_new(NULL, NULL);
	binary->texts = g_string_chunk_new(4096);

	if (guard_enter(id, PART_HEADERS)) {
		found = strcmp(path, VDSO) ? open_mapped(binary, map, search) :
					     open_vdso(binary);
		if (found)
			read_segments(binary);
		guard_leave();
	}
	if (found && guard_enter(id, PART_DEBUG_FILE)) {
		open_debug_files(binary, search);
		guard_leave();
	}
	return binary;
}

/* A file that was not found for one process may be found for another. */
static bool is_stale(const struct binary *binary, const struct search *search)
{
	if (binary->used == request_number)
		return false;
	if (!binary->file.elf)
		return binary->pid != search->pid;
	return elf_file_has_changed(&binary->file) || elf_file_has_changed(&binary->debug);
}

static bool has_path(const struct binary *binary, const char *path)
{
	size_t length = strlen(binary->path);

	return !strncmp(binary->path, path, length) && (!path[length] || !strcmp(path + length, DELETED));
}

struct binary *binary_find(const struct ktau_map_row *map, const char *path,
			   const struct search *search)
{
	const struct file_id id = { map->inode, map->file_bytes, map->mtime_ns };
	struct binary *binary;
	GList *link;

	for (link = cache.head; link; link = link->next) {
		binary = link->data;
		if (!memcmp(&binary->id, &id, sizeof(id)) && has_path(binary, path))
			break;
	}
	if (link && !is_stale(link->data, search)) {
		g_queue_unlink(&cache, link);
		g_queue_push_head_link(&cache, link);
	} else {
		if (link)
			drop(link);
		g_queue_push_head(&cache, binary_new(map, &id, path, search));
	}
	binary = cache.head->data;
	binary->used = request_number;
	binary->pid = search->pid;
	return binary;
}

bool binary_bias(const struct binary *binary, const struct ktau_map_row *map, uint64_t *bias)
{
	for (unsigned int i = 0; i < binary->segments->len; i++) {
		const GElf_Phdr *segment = &g_array_index(binary->segments, GElf_Phdr, i);

		if ((segment->p_flags & PF_X) && map->offset < segment->p_offset + segment->p_filesz &&
		    segment->p_offset < map->offset + (map->end - map->start)) {
			*bias = map->start - map->offset + segment->p_offset - segment->p_vaddr;
			return true;
		}
	}
	return false;
}

bool binary_has_code(const struct binary *binary, uint64_t address, struct bytes code)
{
	size_t size = 0;
	const char *all = elf_rawfile(binary->file.elf, &size);

	for (unsigned int i = 0; all && i < binary->segments->len; i++) {
		const GElf_Phdr *segment = &g_array_index(binary->segments, GElf_Phdr, i);
		uint64_t offset = address - segment->p_vaddr + segment->p_offset;

		if (address - segment->p_vaddr < segment->p_filesz)
			return offset < size && code.size <= size - offset &&
			       !memcmp(all + offset, code.at, code.size);
	}
	return false;
}

static bool is_first_use(struct binary *binary, enum file_part part)
{
	bool first = !(binary->tried & 1U << part);

	binary->tried |= 1U << part;
	return first;
}

Dwarf_CFI *binary_cfi(struct binary *binary)
{
	if (is_first_use(binary, PART_CFI))
		binary->cfi = dwarf_getcfi_elf(binary->file.elf);
	return binary->cfi;
}

struct symbols *binary_symbols(struct binary *binary)
{
	if (is_first_use(binary, PART_SYMBOLS))
		binary->symbols = symbols_load(binary->file.elf, binary->debug.elf);
	return binary->symbols;
}

struct go_table *binary_go_table(struct binary *binary)
{
	if (is_first_use(binary, PART_GO_TABLE))
		binary->go = go_table_load(binary->file.elf);
	return binary->go;
}

/* Whether the DWARF is in a file of this user or root, and not in a container. */
static bool is_trusted(const struct binary *binary)
{
	struct file_id found;
	struct stat status;

	if (binary->debug.elf || stat(binary->path, &status))
		return false;
	found = file_id_of(&status);
	return is_same_file(&binary->id, &found) && (!status.st_uid || status.st_uid == geteuid());
}

struct debug_info *binary_debug_info(struct binary *binary)
{
	if (is_first_use(binary, PART_DWARF))
		binary->debug_info = debug_info_load(binary->debug.elf ?: binary->file.elf,
						     binary->shared.elf, is_trusted(binary));
	return binary->debug_info;
}

/* What libdw allocates for a file is of the order of its size. */
static size_t memory_of(const struct binary *binary, const struct elf_file *file)
{
	return file->copy || binary->debug_info ? file->id.bytes : 0;
}

/* The last few binaries stay, whatever their size. */
void binaries_trim(void)
{
	size_t count = 0, bytes = 0, addresses = 0;

	for (GList *link = cache.head, *next; link; link = next) {
		struct binary *binary = link->data;

		next = link->next;
		bytes += memory_of(binary, &binary->file) + memory_of(binary, &binary->debug) +
			 memory_of(binary, &binary->shared);
		addresses += g_hash_table_size(binary->steps);
		if (++count > (bytes > MAX_BYTES ? MIN_BINARIES : MAX_BINARIES) &&
		    binary->used != request_number) {
			drop(link);
		} else if (addresses > MAX_ADDRESSES) {
			g_hash_table_remove_all(binary->steps);
			g_hash_table_remove_all(binary->frames);
			g_hash_table_remove_all(binary->variables);
			g_string_chunk_clear(binary->texts);
		}
	}
	request_number++;
}

static bool holds_mount(const struct binary *binary)
{
	return binary->file.holds_mount || binary->debug.holds_mount || binary->shared.holds_mount;
}

bool binaries_hold_mounts(void)
{
	for (GList *link = cache.head; link; link = link->next) {
		if (holds_mount(link->data))
			return true;
	}
	return false;
}

void binaries_release_mounts(void)
{
	for (GList *link = cache.head, *next; link; link = next) {
		const struct binary *binary = link->data;

		next = link->next;
		if (holds_mount(binary) && kill(binary->pid, 0) && errno == ESRCH)
			drop(link);
	}
}
