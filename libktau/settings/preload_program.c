// SPDX-License-Identifier: MIT
/*
 * Finding which dynamic loader an exec would run, as the kernel does. Files are mapped and not
 * read, because the reads of a vfork() child would count as the program's I/O.
 */
#include <elf.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/statfs.h>
#include <sys/statvfs.h>

#include "base/sys.h"
#include "preload.h"

#ifdef __x86_64__
#define MACHINE		EM_X86_64
#else
#define MACHINE		EM_AARCH64
#endif

/* The kernel's limits on a #! line, and on scripts that interpret scripts. */
#define LINE_BYTES	256
#define MAX_SCRIPTS	5

struct file {
	struct stat status;
	const char *bytes;	/* NULL if it cannot be read */
	size_t size;
};

static struct stat own_loader;
static int needed_minor = __GLIBC_MINOR__;

void ktau_preload_init(void)
{
	Dl_info loader = {};

	if (getauxval(AT_BASE) && dladdr((void *)getauxval(AT_BASE), &loader))
		ktau_sys(newfstatat, AT_FDCWD, loader.dli_fname, &own_loader, 0);
}

static bool is_program(int dir, const char *path, struct stat *status)
{
	return !fstatat(dir, path, status, 0) && S_ISREG(status->st_mode) && (status->st_mode & 0111);
}

bool ktau_program_is_absent(int dir, const char *path)
{
	struct stat status;

	errno = 0;
	return !is_program(dir, path, &status) && errno != EPERM;
}

/* Returns false only if reading is denied. */
static bool file_map(struct file *file, int dir, const char *path)
{
	int fd = ktau_sys(openat, dir, path, O_RDONLY | O_CLOEXEC);
	void *bytes;

	if (fd < 0)
		return fd != -EACCES;
	bytes = mmap(NULL, file->status.st_size, PROT_READ, MAP_PRIVATE, fd, 0);
	ktau_sys(close, fd);
	if (bytes != MAP_FAILED) {
		file->bytes = bytes;
		file->size = file->status.st_size;
	}
	return true;
}

static void file_unmap(const struct file *file)
{
	if (file->bytes)
		munmap((void *)file->bytes, file->size);
}

static bool honours_set_id(int dir, const char *path)
{
	int fd = ktau_sys(openat, dir, path, O_PATH | O_CLOEXEC);
	struct statfs mount = {};

	if (fd >= 0) {
		ktau_sys(fstatfs, fd, &mount);
		ktau_sys(close, fd);
	}
	return !(mount.f_flags & ST_NOSUID) && ktau_sys(prctl, PR_GET_NO_NEW_PRIVS) != 1;
}

/* Whether the kernel would start it with AT_SECURE. */
static bool is_set_id(int dir, const char *path, const struct stat *status)
{
	uid_t user[3] = {};
	gid_t group[3] = {};

	ktau_sys(getresuid, &user[0], &user[1], &user[2]);
	ktau_sys(getresgid, &group[0], &group[1], &group[2]);
	if (user[0] != user[1] || group[0] != group[1])
		return true;
	if (((status->st_mode & S_ISUID) && status->st_uid != user[0]) ||
	    ((status->st_mode & S_ISGID) && (status->st_mode & 0010) &&
	     status->st_gid != group[0]) ||
	    (user[0] && dir == AT_FDCWD && ktau_sys(getxattr, path, "security.capability") > 0))
		return honours_set_id(dir, path);
	return false;
}

/* The N of the glibc 2.N that @file names, or 0. */
static int find_glibc_minor(const struct file *file)
{
	const char *text = memmem(file->bytes, file->size, KTAU_GLIBC_TEXT, strlen(KTAU_GLIBC_TEXT));

	if (!text || !memchr(text, '\0', file->bytes + file->size - text))
		return 0;
	return atoi(text + strlen(KTAU_GLIBC_TEXT));
}

void ktau_preload_read_stub(const char *path)
{
	struct file file = {};

	if (!stat(path, &file.status) && file_map(&file, AT_FDCWD, path) && file.bytes)
		needed_minor = find_glibc_minor(&file) ?: needed_minor;
	file_unmap(&file);
}

static enum rec_program_reason judge_loader(const struct file *file, const char *path)
{
	const char *name = basename(path);

	if (!file->bytes)
		return REC_PROGRAM_WRAPPED;
	if (strstr(name, "musl") || !memmem(file->bytes, file->size, "GLIBC_", strlen("GLIBC_")))
		return REC_PROGRAM_OTHER_LIBC;
	return find_glibc_minor(file) < needed_minor ? REC_PROGRAM_OLD_GLIBC : REC_PROGRAM_WRAPPED;
}

static enum rec_program_reason inspect_loader(int dir, const char *path)
{
	enum rec_program_reason reason;
	struct file file = {};

	if (!is_program(dir, path, &file.status) || (file.status.st_dev == own_loader.st_dev &&
						     file.status.st_ino == own_loader.st_ino))
		return REC_PROGRAM_WRAPPED;
	file_map(&file, dir, path);
	reason = judge_loader(&file, path);
	file_unmap(&file);
	return reason;
}

/* The path in PT_INTERP, or NULL. */
static const char *find_loader(const struct file *file, const Elf64_Ehdr *header)
{
	Elf64_Phdr segment;

	if (header->e_phoff > file->size ||
	    header->e_phnum > (file->size - header->e_phoff) / sizeof(segment))
		return NULL;
	for (size_t i = 0; i < header->e_phnum; i++) {
		memcpy(&segment, file->bytes + header->e_phoff + i * sizeof(segment), sizeof(segment));
		if (segment.p_type == PT_INTERP && segment.p_offset < file->size &&
		    memchr(file->bytes + segment.p_offset, '\0', file->size - segment.p_offset))
			return file->bytes + segment.p_offset;
	}
	return NULL;
}

static enum rec_program_reason inspect_elf(const struct file *file, int dir, const char *path)
{
	const Elf64_Ehdr *header = (const Elf64_Ehdr *)file->bytes;
	const char *loader, *name = basename(path);

	if (header->e_ident[EI_CLASS] != ELFCLASS64 || header->e_machine != MACHINE)
		return REC_PROGRAM_OTHER_MACHINE;
	loader = find_loader(file, header);
	if (loader)
		return inspect_loader(AT_FDCWD, loader);
	/* A loader may be run by name, with the program as its argument. */
	if (header->e_type == ET_DYN && !strncmp(name, "ld", 2) && strstr(name, ".so"))
		return inspect_loader(dir, path);
	return REC_PROGRAM_STATIC;
}

/* A file without a #! line is left to the shell, unless it is the kernel's to refuse. */
static void find_interpreter(const struct file *file, char interpreter[LINE_BYTES])
{
	char line[LINE_BYTES] = "";
	char *start = line + 2;

	memcpy(line, file->bytes, file->size < sizeof(line) ? file->size : sizeof(line) - 1);
	if (strncmp(line, "#!", 2)) {
		strcpy(interpreter, "/bin/sh");
		return;
	}
	start += strspn(start, " \t");
	start[strcspn(start, " \t\n")] = '\0';
	strcpy(interpreter, start);
}

/* For a script this leaves the path of its @interpreter, which is otherwise empty. */
static enum rec_program_reason inspect_file(int dir, const char *path, char *interpreter)
{
	enum rec_program_reason reason = REC_PROGRAM_WRAPPED;
	struct file file = {};

	*interpreter = '\0';
	if (!is_program(dir, path, &file.status))
		return reason;
	if (!file_map(&file, dir, path))
		return is_set_id(dir, path, &file.status) ? REC_PROGRAM_SET_ID : REC_PROGRAM_UNREADABLE;
	if (file.size >= sizeof(Elf64_Ehdr) && !memcmp(file.bytes, ELFMAG, SELFMAG))
		reason = inspect_elf(&file, dir, path) ?:
			 is_set_id(dir, path, &file.status) ? REC_PROGRAM_SET_ID : REC_PROGRAM_WRAPPED;
	else if (file.bytes)
		find_interpreter(&file, interpreter);
	file_unmap(&file);
	return reason;
}

enum rec_program_reason ktau_program_inspect(int dir, const char *path)
{
	char interpreters[2][LINE_BYTES];
	enum rec_program_reason reason = inspect_file(dir, path, interpreters[0]);

	for (int i = 0; i < MAX_SCRIPTS && *interpreters[i % 2]; i++)
		reason = inspect_file(AT_FDCWD, interpreters[i % 2], interpreters[(i + 1) % 2]);
	return reason;
}
