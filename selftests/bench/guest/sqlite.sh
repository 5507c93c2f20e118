# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2154 # See ../lib.sh.
#
# All that the machine does while sqlite3 runs workload.sql on a fresh ext4.

# sqlite_cost [WRAPPER...]: in millions.
sqlite_cost()
(
	mkfs.ext4 -q -F -E lazy_itable_init=0,lazy_journal_init=0 disk.img
	mount -o loop disk.img disk
	trap 'umount disk' EXIT
	total=$(cost "$@" span run sqlite3 disk/bench.db <"$KTAU_SOURCE/selftests/bench/workload.sql")
	calc "$total / 1e6"
)

modprobe -a loop ext4
mkdir disk
truncate -s 128M disk.img
sqlite_cost >/dev/null
plain=$(sqlite_cost)
ours=$(sqlite_cost ktau run --)
recorded 200 .events.sys_fdatasync
row "sqlite3, default events (millions)" "$ours" unmeasured "$plain" +2%
ours=$(sqlite_cost ktau run --no-stacks --)
recorded 200 .events.sys_fdatasync
row "The same, --no-stacks" "$ours" unmeasured "$plain" -

peer=$(sqlite_cost graphed "")
saw function_graph "$(field calls)" 100000
ours=$(sqlite_cost ktau run -e '*' --)
recorded 200 .events.ext4_sync_file
row "sqlite3, -e '*' (millions)" "$ours" function_graph "$peer" 3x
