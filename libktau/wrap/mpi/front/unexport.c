// SPDX-License-Identifier: MIT
/*
 * Unexports the wrappers of calls that the program's MPI does not have.
 *
 * A program may test a weak reference to learn whether its MPI has a call: mpi4py does that for the
 * large-count forms, which Open MPI lacks. The loader binds such a reference to the wrapper, since
 * nothing is known of the MPI by then, and the program would make a call that leads nowhere.
 */
#include <stdlib.h>

#include "dispatch.h"
#include "library.h"

struct unexported {
	size_t count;
	uint64_t addresses[];
};

static bool is_unexported(const struct unexported *unexported, uint64_t address)
{
	for (size_t i = 0; i < unexported->count; i++)
		if (unexported->addresses[i] == address)
			return true;
	return false;
}

static int unbind_weak_references(struct dl_phdr_info *object, size_t size, void *unexported)
{
	const Elf64_Rela *relocations = object_table(object, DT_RELA);
	const Elf64_Sym *symbols = object_table(object, DT_SYMTAB);
	size_t count = object_value(object, DT_RELASZ) / sizeof(*relocations);

	for (size_t i = object_value(object, DT_RELACOUNT); i < count; i++) {
		const Elf64_Sym *symbol = &symbols[ELF64_R_SYM(relocations[i].r_info)];
		uint64_t *word = (uint64_t *)(object->dlpi_addr + relocations[i].r_offset);

		if (ELF64_ST_BIND(symbol->st_info) == STB_WEAK && symbol->st_shndx == SHN_UNDEF &&
		    !((uintptr_t)word % sizeof(*word)) && is_unexported(unexported, *word))
			object_store(object, word, 0);
	}
	return 0;
}

/* The loader passes over a symbol without a value, in dlsym() and in what it loads later. */
static void unexport(struct unexported *unexported, const struct dl_phdr_info *self,
		     const char *name)
{
	Elf64_Sym *symbol = object_symbol(self, name);

	unexported->addresses[unexported->count++] = self->dlpi_addr + symbol->st_value;
	object_store(self, &symbol->st_value, 0);
}

void mpi_unexport_absent(void)
{
	struct unexported *unexported;
	struct dl_phdr_info self;
	char name[MPI_NAME_MAX];

	unexported = calloc(1, sizeof(*unexported) + mpi_nr_calls * LAYER_MAX * sizeof(uint64_t));
	if (!unexported)
		return;
	object_at(mpi_calls, &self);
	for (size_t i = 0; i < mpi_nr_calls; i++) {
		for (enum mpi_layer layer = 0; layer < LAYER_MAX; layer++) {
			mpi_name(name, mpi_calls[i], layer);
			if (!library_has(name))
				unexport(unexported, &self, name);
		}
	}
	dl_iterate_phdr(unbind_weak_references, unexported);
	free(unexported);
}
