// SPDX-License-Identifier: MIT
/* Whether a program, or a library that it starts with, was built with -finstrument-functions. */
#include <fcntl.h>
#include <gelf.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "run.h"

#define HOOK		"__cyg_profile_func_enter"
#define LOADER_PREFIX	"ld-linux"

struct facts {
	bool imports_hook;
	bool defines_hook;
	bool has_libktau;	/* it was linked with libktau.a */
	bool is_loader;
	bool needs_more;	/* a library other than libc */
	char *interpreter;
};

static void read_symbols(Elf *elf, Elf_Data *data, size_t strings, struct facts *facts)
{
	GElf_Sym symbol;

	for (int i = 0; gelf_getsym(data, i, &symbol); i++) {
		const char *name = elf_strptr(elf, strings, symbol.st_name) ?: "";
		bool is_defined = symbol.st_shndx != SHN_UNDEF;

		if (!strcmp(name, HOOK))
			*(is_defined ? &facts->defines_hook : &facts->imports_hook) = true;
		facts->has_libktau |= is_defined && !strcmp(name, "ktau_enter");
	}
}

static void read_dynamic(Elf *elf, Elf_Data *data, size_t strings, struct facts *facts)
{
	GElf_Dyn entry;

	for (int i = 0; gelf_getdyn(data, i, &entry); i++) {
		const char *name;

		if (entry.d_tag != DT_NEEDED && entry.d_tag != DT_SONAME)
			continue;
		name = elf_strptr(elf, strings, entry.d_un.d_val) ?: "";
		if (entry.d_tag == DT_SONAME)
			facts->is_loader = g_str_has_prefix(name, LOADER_PREFIX);
		else if (g_str_has_prefix(name, "libktau.so"))
			facts->has_libktau = true;
		else if (!g_str_has_prefix(name, "libc.so"))
			facts->needs_more = true;
	}
}

static void read_elf(Elf *elf, bool is_program, struct facts *facts)
{
	size_t size = 0;
	const char *file = elf_rawfile(elf, &size);
	Elf_Scn *section = NULL;
	GElf_Phdr segment;
	GElf_Shdr header;

	for (int i = 0; is_program && gelf_getphdr(elf, i, &segment); i++)
		if (segment.p_type == PT_INTERP && segment.p_offset < size && !facts->interpreter)
			facts->interpreter = g_strndup(file + segment.p_offset,
						       MIN(segment.p_filesz, size - segment.p_offset));
	if (!elf_nextscn(elf, NULL))
		facts->imports_hook = memmem(file, size, HOOK, sizeof(HOOK));

	while ((section = elf_nextscn(elf, section)) && gelf_getshdr(section, &header)) {
		if (header.sh_type == SHT_DYNSYM || (header.sh_type == SHT_SYMTAB && is_program))
			read_symbols(elf, elf_getdata(section, NULL), header.sh_link, facts);
		else if (header.sh_type == SHT_DYNAMIC)
			read_dynamic(elf, elf_getdata(section, NULL), header.sh_link, facts);
	}
}

static struct facts read_facts(const char *path, bool is_program)
{
	int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
	struct facts facts = {};
	Elf *elf;

	if (fd < 0)
		return facts;
	elf_version(EV_CURRENT);
	elf = elf_begin(fd, ELF_C_READ_MMAP, NULL);
	if (elf_kind(elf) == ELF_K_ELF)
		read_elf(elf, is_program, &facts);
	elf_end(elf);
	close(fd);
	return facts;
}

/* The program's own loader lists its libraries as "NAME => PATH (ADDRESS)", and runs none of them. */
static bool has_instrumented_library(const char *interpreter, const char *program)
{
	g_auto(GStrv) environment = g_environ_unsetenv(g_environ_unsetenv(g_get_environ(), "LD_AUDIT"),
						       "LD_DEBUG");
	g_autofree char *path = realpath(program, NULL);
	const char *const command[] = { interpreter, "--list", path, NULL };
	g_autofree char *list = NULL;
	g_auto(GStrv) lines = NULL;

	if (!path || !strstr(interpreter, "/" LOADER_PREFIX) ||
	    !g_spawn_sync(NULL, (char **)command, environment, G_SPAWN_STDERR_TO_DEV_NULL, NULL, NULL,
			  &list, NULL, NULL, NULL))
		return false;
	lines = g_strsplit(list, "\n", 0);
	for (char **line = lines; *line; line++) {
		char *arrow = strstr(*line, " => "), *end = g_strrstr(*line, " (0x");

		if (!end)
			continue;
		*end = '\0';
		if (read_facts(arrow ? arrow + strlen(" => ") : g_strchug(*line), false).imports_hook)
			return true;
	}
	return false;
}

/* libktau is wanted beside the program's own hooks too, to count what those keep from it. */
bool may_be_instrumented(const char *program)
{
	struct facts facts = read_facts(program, true);
	g_autofree char *interpreter = facts.interpreter;

	if (facts.has_libktau)
		return false;
	return facts.imports_hook || facts.defines_hook || facts.is_loader ||
	       (interpreter && facts.needs_more && has_instrumented_library(interpreter, program));
}
