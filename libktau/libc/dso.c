// SPDX-License-Identifier: MIT
/* From glibc 2.35 on, the dynamic loader can look an address up. Before that, /proc is read. */
#include <limits.h>
#include <link.h>
#include <stdlib.h>
#include <sys/auxv.h>

#include "libc/dso.h"
#include "libc/libc.h"

#ifdef HAVE__dl_find_object

bool ktau_dso_find(const void *address, struct ktau_dso *dso)
{
	struct dl_find_object found;

	if (_dl_find_object((void *)address, &found))
		return false;
	*dso = (struct ktau_dso){ found.dlfo_map_start, found.dlfo_link_map->l_addr,
				  found.dlfo_link_map->l_name };
	return true;
}

bool ktau_dso_is_loaded(void *start)
{
	struct dl_find_object found;

	return !_dl_find_object(start, &found) && found.dlfo_map_start == start;
}

#else

typedef ElfW(Ehdr) elf_header_t;
typedef ElfW(Phdr) elf_segment_t;

#define NR_RECENT	16

/* A line of /proc/self/maps. */
struct mapping {
	uintptr_t start;
	uintptr_t end;
	uintptr_t offset;
	uint64_t inode;
	bool readable;
	const char *path;
};

/*
 * Reading all mappings for each function would be slow, so the latest answers are cached. The
 * caller's lock guards the cache.
 */
static struct recent {
	uintptr_t start;
	uintptr_t end;
	struct ktau_dso dso;
	char path[PATH_MAX];
} recent[NR_RECENT];
static unsigned int nr_answers;

/* The kernel marks the path of a file that was removed or replaced. */
static const char *unmarked(char *path)
{
	static const char mark[] = " (deleted)";
	size_t length = strlen(path);

	if (length > strlen(mark) && !strcmp(path + length - strlen(mark), mark))
		path[length - strlen(mark)] = '\0';
	return path;
}

/* Pass a separator, unless the line has ended. */
static char *next_field(char *at)
{
	return at + !!*at;
}

/* The fields are "START-END ACCESS OFFSET DEVICE INODE PATH". */
static struct mapping parse_mapping(char *at)
{
	struct mapping mapping;

	mapping.start = strtoul(at, &at, 16);
	mapping.end = strtoul(next_field(at), &at, 16);
	mapping.readable = *next_field(at) == 'r';
	mapping.offset = strtoul(strchrnul(next_field(at), ' '), &at, 16);
	mapping.inode = strtoull(strchrnul(next_field(at), ' '), &at, 10);
	mapping.path = unmarked(at + strspn(at, " "));
	return mapping;
}

/* Find the mapping of @address, and the last one up to it that shows the start of a file. */
static bool read_mappings(int fd, uintptr_t address, struct mapping *mapping, struct mapping *head)
{
	static char text[2 * PATH_MAX];
	size_t used = 0;
	ssize_t length;

	while ((length = read(fd, text + used, sizeof(text) - used)) > 0) {
		char *line = text, *end;

		used += length;
		for (; (end = memchr(line, '\n', text + used - line)); line = end + 1) {
			*end = '\0';
			*mapping = parse_mapping(line);
			if (mapping->inode && !mapping->offset && mapping->readable)
				*head = *mapping;
			if (address < mapping->end)
				return address >= mapping->start;
		}
		used -= line - text;
		memmove(text, line, used);
	}
	return false;
}

/* @head shows the file's headers, but need not be its first mapping: segments may share a page. */
static bool place(uintptr_t address, const struct mapping *mapping, const struct mapping *head,
		  struct ktau_dso *dso)
{
	uintptr_t offset = address - mapping->start + mapping->offset, bytes = head->end - head->start;
	const elf_header_t *header = (const void *)head->start;
	const elf_segment_t *segments, *first = NULL;

	if (!head->inode || head->inode != mapping->inode || memcmp(header, ELFMAG, SELFMAG) ||
	    header->e_phoff > bytes || header->e_phnum * sizeof(*segments) > bytes - header->e_phoff)
		return false;

	segments = (const void *)(head->start + header->e_phoff);
	for (const elf_segment_t *each = segments; each < segments + header->e_phnum; each++) {
		if (each->p_type != PT_LOAD)
			continue;
		first = first ?: each;
		if (offset - each->p_offset < each->p_filesz) {
			dso->bias = address - (offset - each->p_offset + each->p_vaddr);
			dso->start = (void *)(dso->bias + first->p_vaddr - first->p_offset);
			return true;
		}
	}
	return false;
}

static const struct recent *look_up(uintptr_t address)
{
	int fd = open("/proc/thread-self/maps", O_RDONLY | O_CLOEXEC);
	struct mapping mapping, head = {};
	struct recent *answer;
	struct ktau_dso dso;
	bool found;

	if (fd < 0)
		return NULL;
	found = read_mappings(fd, address, &mapping, &head);
	close(fd);
	if (!found || !place(address, &mapping, &head, &dso))
		return NULL;

	answer = &recent[nr_answers++ % NR_RECENT];
	snprintf(answer->path, sizeof(answer->path), "%s", mapping.path);
	dso.path = answer->path;
	if (getauxval(AT_PHDR) == (uintptr_t)dso.start + ((elf_header_t *)head.start)->e_phoff)
		dso.path = "";
	answer->dso = dso;
	answer->start = mapping.start;
	answer->end = mapping.end;
	return answer;
}

/* The program is never unloaded. For a library, one readlink() shows whether it is still there. */
static bool still_holds(const struct recent *answer)
{
	static char path[PATH_MAX];
	ssize_t length;
	char link[64];

	if (!*answer->dso.path)
		return true;
	snprintf(link, sizeof(link), "/proc/self/map_files/%jx-%jx", (uintmax_t)answer->start,
		 (uintmax_t)answer->end);
	length = readlink(link, path, sizeof(path) - 1);
	path[length < 0 ? 0 : length] = '\0';
	return !strcmp(unmarked(path), answer->path);
}

bool ktau_dso_find(const void *address, struct ktau_dso *dso)
{
	const struct recent *answer = NULL;
	uintptr_t at = (uintptr_t)address;

	for (const struct recent *each = recent; !answer && each < recent + NR_RECENT; each++)
		if (each->start <= at && at < each->end && still_holds(each))
			answer = each;
	answer = answer ?: look_up(at);
	if (answer)
		*dso = answer->dso;
	return answer;
}

bool ktau_dso_is_loaded(void *start)
{
	unsigned char resident;

	return !mincore(start, 1, &resident);
}

#endif
