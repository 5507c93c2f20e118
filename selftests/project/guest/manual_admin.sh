#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# The manual's examples of checking a node, and of listing and allowing functions.
#
# runs: once

. "$(dirname "$0")/../../lib/tap.sh"
. "$KTAU_SOURCE/selftests/project/manual.sh"

mkdir -p /etc/{modules-load,modprobe}.d
defer rm -rf /etc/ktau /etc/{modules-load,modprobe}.d/ktau.conf

follow administration.md
like "the doctor's trial works" "$shown" 'ok +trial'
is "one pattern is left on the allow list" "$(ktau allow list)" 'vfs_*'
check "modprobe would set the limit" grep -qx 'options ktau max_user_mb=256' <(modprobe --showconfig)
check "which is a parameter of the module" test -f /sys/module/ktau/parameters/max_user_mb

follow reference/events.md
is "the glob has the functions that the page shows" "$shown" $'vfs_fsync\nvfs_fsync_range\n'
follow reference/tau.md
check "the symbol file has a function" grep -qw vfs_write ktau.map

followed_all
finish
