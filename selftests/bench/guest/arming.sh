# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2154 # See ../lib.sh.
#
# All that ktau_counters_open() costs for 100 functions, in the first watch since the module was
# loaded and in a later one. The shell sorts this file first.

events=$(idle_functions 100)
first=$(cost span open "$events")
sleep 5
later=$(cost span open "$events")
row "Arming 100 functions (millions)" "$(calc "$first / 1e6")" "" "" "<=50"
row "The same, a second time (millions)" "$(calc "$later / 1e6")" "" "" "<=50"
