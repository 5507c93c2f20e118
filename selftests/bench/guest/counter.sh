# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2154 # See ../lib.sh.
#
# Reading a thread's own counter.

empty=$(cost loop median nothing "$calls")
peer=$(cost loop median getrusage "$calls")
ours=$(cost loop median read "$calls" vfs_write)
field calls >/dev/null
row "Reading one counter" "$(calc "$ours - $empty")" getrusage "$(calc "$peer - $empty")" 30x

# No cell holds it: it is the clock, less the rest.
ours=$(cost loop median read "$calls" user)
row "Reading user" "$(calc "$ours - $empty")" getrusage "$(calc "$peer - $empty")" -
