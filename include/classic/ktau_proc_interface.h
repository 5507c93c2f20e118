/* SPDX-License-Identifier: MIT */
/* The classic KTAU API, under the name that its clients include. */
#include <linux/ktau/ktau_proc_external.h>
