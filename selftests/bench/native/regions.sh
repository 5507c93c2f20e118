# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2154 # See ../lib.sh.
#
# A traced region without the module.

# The ring holds the whole loop, so that a collector that gets no CPU loses nothing.
export KTAU_BUFFER=8M
figures=$(best 15 region_cost uftrace_cost)
row "Region enter + leave, traced" "${figures% *}" "uftrace record" "${figures#* }" 2.5x

# That holds each tool's setting up of the thread, and this does not.
figures=$(average=later best 15 region_cost uftrace_cost)
row "The same, after the first calls" "${figures% *}" "uftrace record" "${figures#* }" 2.5x
