# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2154 # See ../lib.sh.
#
# The memory of a ktaud that has collected many short runs, one after another, and listed them.

# peak_after RUNS: print the daemon's peak resident KiB.
peak_after()
(
	local daemon run

	export KTAU_DAEMON=$PWD/daemon$1 KTAU_DIR=runs$1
	ktaud --detach
	trap 'ktau ctl stop; rm -rf "$KTAU_DIR"' EXIT
	for ((run = 0; run < $1; run++)); do
		KTAU_RECORD=1 loop mean region 100 >output 2>errors || die "loop failed: $(<errors)"
	done
	ktau ctl --json >status.json
	saw ktaud "$(jq '.recordings | length' status.json)" "$1"
	daemon=$(jq .pid status.json)
	awk '$1 == "VmHWM:" { print $2 }' "/proc/$daemon/status"
)

usual=$(peak_after 500)
large=$(peak_after 5000)
grows "ktaud after 5,000 runs: KiB" "$usual" "$large"
