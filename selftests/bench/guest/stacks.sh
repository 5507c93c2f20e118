# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2154 # See ../lib.sh.
#
# The stacks of a program that contends for a mutex, from the start of each tool to its exit. KTAU has
# unwound its samples by then, and perf has not.

rounds=8000

# locks_cost [WRAPPER...]: in millions. A short run first brings the tool's files into memory.
locks_cost()
{
	local total

	cost span run "$@" locks 100 >/dev/null
	rm -f perf.data
	total=$(cost span run "$@" locks $rounds)
	saw "the program" "$(field sleeps)" $rounds
	calc "$total / 1e6"
}

plain=$(locks_cost)

ours=$(locks_cost ktau run -q --)
our_bytes=$(cat ktau.out/*/*.ktau | wc -c)
recorded $rounds '.waits[] | select(.object == "table_lock" and any(.stack[]?; .function == "update"))'

peer=$(locks_cost perf record --call-graph dwarf -e sched:sched_switch -m 64M --no-buildid-cache --)
saw perf "$(sed -n 's/.*(\([0-9]*\) samples).*/\1/p' errors)" "$(field sleeps)"
peer_bytes=$(wc -c <perf.data)

row "locks, added (millions)" "$(calc "$ours - $plain")" "perf record" "$(calc "$peer - $plain")" 5x
row "locks, on disk (KiB)" "$(calc "$our_bytes / 1024")" "perf record" "$(calc "$peer_bytes / 1024")" 5x

# start_cost [OPTION...]: in millions.
start_cost()
{
	cost span run ktau run -q "$@" -- sleep 0.002 >/dev/null
	calc "$(cost span run ktau run -q "$@" -- sleep 0.002) / 1e6"
}

row "a run of 2 ms (millions)" "$(start_cost)" --no-stacks "$(start_cost --no-stacks)" -
