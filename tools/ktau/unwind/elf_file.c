// SPDX-License-Identifier: MIT
#include "elf_file.h"
#include "libc/libc.h"

/*
 * A copy keeps no mount busy, and outlasts a compiler that overwrites the file. Larger files are
 * mapped, and so are the system's, of which little is read.
 */
#define MAX_COPY_BYTES	(16 << 20)
#define SPARE_FDS	8

/* As in <linux/openat2.h>, which older systems lack. */
#define IN_ROOT		0x10
struct how_to_open {
	uint64_t flags, mode, resolve;
};

static int find_in_root(const char *root, const char *path)
{
	const struct how_to_open how = { .flags = O_PATH, .resolve = IN_ROOT };
	int directory = open(root, O_PATH | O_DIRECTORY), fd;

	if (directory < 0)
		return -1;
	/* A rename anywhere on the machine can make it ask for another try. */
	for (int tries = 0; (fd = syscall(SYS_openat2, directory, path, &how, sizeof(how))) < 0 &&
	     errno == EAGAIN && tries < 8; tries++)
		;
	close(directory);
	return fd;
}

int open_regular(const char *root, const char *path, struct stat *status)
{
	int found = root && strcmp(root, "/") ? find_in_root(root, path) : open(path, O_PATH);
	char link[32];
	int fd = -1;

	if (found < 0)
		return -1;
	snprintf(link, sizeof(link), "/proc/self/fd/%d", found);
	/* O_NONBLOCK: do not wait for a lease to be broken. */
	if (!fstat(found, status) && S_ISREG(status->st_mode))
		fd = open(link, O_RDONLY | O_NONBLOCK);
	close(found);
	return fd;
}

struct file_id file_id_of(const struct stat *status)
{
	return (struct file_id){ status->st_ino, status->st_size,
				 status->st_mtim.tv_sec * 1000000000ULL + status->st_mtim.tv_nsec };
}

static bool check_class(struct elf_file *file)
{
	if (file->elf && gelf_getclass(file->elf) == ELFCLASS64)
		return true;
	elf_file_close(file);
	return false;
}

bool elf_file_from_copy(struct elf_file *file, void *copy, size_t size)
{
	*file = (struct elf_file){ elf_memory(copy, size), .id.bytes = size, .copy = copy, .fd = -1 };
	if (!file->elf)
		g_free(copy);
	return check_class(file);
}

static bool is_on_device_of(const char *path, const struct stat *status)
{
	struct stat other;

	return !stat(path, &other) && other.st_dev == status->st_dev;
}

static bool differs(int fd, const struct file_id *id)
{
	struct file_id now;
	struct stat status;

	if (fstat(fd, &status))
		return true;
	now = file_id_of(&status);
	return memcmp(&now, id, sizeof(now));
}

static bool load_copy(struct elf_file *file, int fd, const struct file_id *id)
{
	g_autofree void *copy = g_malloc(id->bytes);
	bool whole = pread(fd, copy, id->bytes, 0) == (ssize_t)id->bytes && !differs(fd, id);

	close(fd);
	if (!whole || !copy || !elf_file_from_copy(file, g_steal_pointer(&copy), id->bytes))
		return false;
	file->id = *id;
	return true;
}

bool elf_file_load(struct elf_file *file, int fd, const struct stat *status)
{
	/* On an overlay of unlike file systems, a file has another device than its directory. */
	bool on_system = is_on_device_of("/usr", status) || is_on_device_of("/", status) ||
			 is_on_device_of("/usr/bin/env", status);
	struct file_id id = file_id_of(status);

	*file = (struct elf_file){};
	if (id.bytes <= MAX_COPY_BYTES && !(on_system && !status->st_uid))
		return load_copy(file, fd, &id);

	*file = (struct elf_file){ elf_begin(fd, ELF_C_READ_MMAP, NULL), id, NULL, fd, !on_system };
	if (!file->elf || elf_cntl(file->elf, ELF_C_FDREAD) ||
	    fd >= sysconf(_SC_OPEN_MAX) - SPARE_FDS) {
		close(fd);
		file->fd = -1;
	}
	return check_class(file);
}

bool elf_file_has_changed(const struct elf_file *file)
{
	return file->elf && file->fd >= 0 && differs(file->fd, &file->id);
}

void elf_file_close(struct elf_file *file)
{
	if (file->elf) {
		elf_end(file->elf);
		g_free(file->copy);
		if (file->fd >= 0)
			close(file->fd);
	}
	*file = (struct elf_file){};
}

Elf_Scn *elf_section(Elf *elf, const char *name, GElf_Shdr *header)
{
	size_t names;

	if (!elf || elf_getshdrstrndx(elf, &names))
		return NULL;
	for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section)); ) {
		if (gelf_getshdr(section, header) && header->sh_type != SHT_NOBITS &&
		    !g_strcmp0(elf_strptr(elf, names, header->sh_name), name))
			return section;
	}
	return NULL;
}

struct bytes elf_section_bytes(Elf *elf, const char *name, uint64_t *address)
{
	GElf_Shdr header;
	Elf_Scn *section = elf_section(elf, name, &header);
	Elf_Data *data = section ? elf_rawdata(section, NULL) : NULL;

	if (!data || !data->d_buf)
		return (struct bytes){};
	if (address)
		*address = header.sh_addr;
	return (struct bytes){ data->d_buf, data->d_size };
}
