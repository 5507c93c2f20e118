# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2154 # See ../lib.sh.
#
# A traced region without the module.

figures=$(best 15 region_cost uftrace_cost)
row "Region enter + leave, traced" "${figures% *}" "uftrace record" "${figures#* }" 2x
