# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
#
# For tests that start a ktaud of their own. Includes recording.sh.

. "$(dirname "${BASH_SOURCE[0]}")/../lib/recording.sh"

export KTAU_DAEMON=$scratch/daemon

# start_daemon OPTION...: set $daemon. It stays in the test's process group, and so ends with it.
start_daemon()
{
	ktaud "$@" 2>>"$scratch/daemon.log" &
	# shellcheck disable=SC2034 # The test reads it.
	daemon=$!
	wait_for ktau ctl flush 2>/dev/null
}

# status_is TEST FILTER: FILTER is true for the daemon's status.
status_is()
{
	ktau ctl --json >"$scratch/status.json"
	json "$1" "$scratch/status.json" "$2" || diag "$(<"$scratch/status.json")"
}
