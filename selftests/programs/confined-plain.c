// SPDX-License-Identifier: GPL-2.0
/* It is built with -finstrument-functions, which gives it its region. */
#define WORK_REGION

#include "confined.h"
