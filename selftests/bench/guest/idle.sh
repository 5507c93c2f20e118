# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2154 # See ../lib.sh.
#
# A system call after the last watch has gone, against the same before the module was loaded.

[ -n "${KTAU_MODULES:-}" ] || return 0
getppid_cost ktau run -e "$function" -- >/dev/null
sleep 5
ours=$(getppid_cost)
row "Module loaded, nothing watched" "$(calc "$ours - $bare")" "" "" "<=0"
