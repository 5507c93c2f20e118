# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2154 # See ../lib.sh.
#
# A traced region with the module loaded.

peer=$(uftrace_cost)
one=$(region_cost "$(idle_functions 1)")
row "Region enter + leave, traced" "$one" "uftrace record" "$peer" 2x
many=$(region_cost "$(idle_functions 1000)")
row "The same, 1,000 functions selected" "$many" "one selected" "$one" +10%
