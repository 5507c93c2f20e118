# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2154 # See ../lib.sh.
#
# All that the machine does while sqlite3 runs workload.sql on a fresh ext4.

# sqlite_cost [WRAPPER...]: in millions.
sqlite_cost()
{
	local total

	total=$(on_ext4 cost "$@" span run sqlite3 disk/bench.db <"$KTAU_SOURCE/selftests/bench/workload.sql")
	calc "$total / 1e6"
}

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
