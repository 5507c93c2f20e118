# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2154 # See ../lib.sh.
#
# What logging a kernel function's entry and exit adds to each call of it.

peer=$(getppid_cost graphed "$function")
saw function_graph "$(field calls)" "$calls"
without=$(KTAU_TRACE=kernel getppid_cost ktau run --)
recorded "$calls" .events.sys_getppid
with=$(KTAU_TRACE=kernel getppid_cost ktau run -e "$function" --)
recorded "$calls" ".events.$function"
row "Traced kernel call" "$(calc "$with - $without")" function_graph "$(calc "$peer - $bare")" 5x
