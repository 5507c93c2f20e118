// SPDX-License-Identifier: MIT
#include <fcntl.h>
#include <gelf.h>
#include <string.h>
#include <unistd.h>

#include "run.h"
#include "util/util.h"

static gboolean io, functions;
static char **include, **exclude;
static int depth = G_MININT;

const GOptionEntry wrappers_options[] = {
	{ "io", 0, 0, G_OPTION_ARG_NONE, &io,
	  "Make I/O calls regions, and count bytes by file", NULL },
	{ "functions", 0, 0, G_OPTION_ARG_NONE, &functions,
	  "Look for -finstrument-functions in children and libraries too", NULL },
	{ "include", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &include,
	  "Only these instrumented functions", "GLOBS" },
	{ "exclude", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &exclude,
	  "Not these instrumented functions", "GLOBS" },
	{ "depth", 0, 0, G_OPTION_ARG_INT, &depth, "Only N levels of instrumented functions", "N" },
	{}
};

bool wrappers_io(void)
{
	return io;
}

static Elf_Scn *find_section(Elf *elf, GElf_Word type, GElf_Shdr *header)
{
	Elf_Scn *section = NULL;

	while ((section = elf_nextscn(elf, section)))
		if (gelf_getshdr(section, header) && header->sh_type == type)
			break;
	return section;
}

/* Only libc's empty hook has a symbol version. A program that links another hook keeps it. */
static bool imports_empty_hook(Elf *elf)
{
	GElf_Shdr header = {};
	Elf_Data *versions = elf_getdata(find_section(elf, SHT_GNU_versym, &header), NULL);
	Elf_Data *symbols = elf_getdata(find_section(elf, SHT_DYNSYM, &header), NULL);
	GElf_Versym version;
	GElf_Sym symbol;

	for (int i = 0; gelf_getsym(symbols, i, &symbol) &&
	     gelf_getversym(versions, i, &version); i++)
		if (symbol.st_shndx == SHN_UNDEF && version > VER_NDX_GLOBAL &&
		    !g_strcmp0(elf_strptr(elf, header.sh_link, symbol.st_name),
			       "__cyg_profile_func_enter"))
			return true;
	return false;
}

static bool needs_hooks(const char *program)
{
	int fd = open(program, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
	bool needs;
	Elf *elf;

	if (fd < 0)
		return false;
	elf_version(EV_CURRENT);
	elf = elf_begin(fd, ELF_C_READ_MMAP, NULL);
	needs = imports_empty_hook(elf);
	elf_end(elf);
	close(fd);
	return needs;
}

static void export_patterns(const char *variable, char **patterns)
{
	g_autofree char *list = patterns ? g_strjoinv(",", patterns) : NULL;

	if (list)
		g_setenv(variable, list, true);
}

int wrappers_prepare(const char *program)
{
	bool has_depth = depth != G_MININT;
	char number[16];

	if (has_depth && depth < 1)
		return tool_usage("--depth must be 1 or more");
	if (has_depth) {
		g_snprintf(number, sizeof(number), "%d", depth);
		g_setenv("KTAU_DEPTH", number, true);
	}
	export_patterns("KTAU_INCLUDE", include);
	export_patterns("KTAU_EXCLUDE", exclude);

	if (io)
		return preload_library("libktau-io.so");
	if (functions || include || exclude || has_depth || needs_hooks(program))
		return preload_library("libktau.so.1");
	return 0;
}
