// SPDX-License-Identifier: GPL-2.0
/* A program that embeds Python, and runs each argument in an interpreter that it starts afresh. */
#undef Py_LIMITED_API
#include <Python.h>

int main(int argc, char **argv)
{
	int failed = 0;

	for (int i = 1; i < argc; i++) {
		Py_Initialize();
		failed |= PyRun_SimpleString(argv[i]);
		failed |= Py_FinalizeEx();
	}
	return !!failed;
}
