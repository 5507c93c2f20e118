// SPDX-License-Identifier: MIT
#include <stddef.h>
#include <string.h>

#include "imports.h"

#define CALL_ROW(name)		{ "PMPI_" #name, &pmpi.name },
#define VARIABLE_ROW(name)	{ #name, &pmpi.name },

struct imports pmpi;

static const struct import {
	const char *name;
	void *member;
} rows[] = {
	IMPORTED_CALLS(CALL_ROW)
	IMPORTED_VARIABLES(VARIABLE_ROW)
	{}
};

bool imports_find(mpi_finder *find)
{
	for (const struct import *row = rows; row->name; row++) {
		void *address = find(row->name);

		if (!address)
			return false;
		memcpy(row->member, &address, sizeof(address));
	}
	return true;
}
