// SPDX-License-Identifier: MIT
#include <string.h>

#include "imports.h"

struct imports pmpi;

static bool import(void *member, void *address)
{
	memcpy(member, &address, sizeof(address));
	return address;
}

bool imports_find(mpi_finder *find)
{
	bool all = true;

#define CALL(name)	(all &= import(&pmpi.name, find("PMPI_" #name)))
#define VARIABLE(name)	(all &= import(&pmpi.name, find(#name)))
#include "import_list.h"
	return all;
}
