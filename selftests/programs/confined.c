// SPDX-License-Identifier: GPL-2.0
#include <ktau.h>

#define WORK_REGION	KTAU_SCOPE("work")

#include "confined.h"
