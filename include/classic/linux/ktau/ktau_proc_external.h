/* SPDX-License-Identifier: MIT */
/* The whole classic KTAU API. TAU includes this file from its own ktau_proc_interface.h. */
#include <linux/ktau/ktau_cont_data.h>
#include <linux/ktau/ktau_proc_data.h>
