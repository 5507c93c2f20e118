// SPDX-License-Identifier: GPL-2.0
#include "bench.h"

void traced_call(void)
{
}
