// SPDX-License-Identifier: GPL-2.0
#include "subject.h"

int main(int argc, char **argv)
{
	return subject_main(argc, argv);
}
