#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# ktau diff of two runs that measured different functions.
# runs: once

. "$(dirname "$0")/../../lib/recording.sh"

record plain subject writes 200
record probed -e vfs_write subject writes 200
ktau diff --json plain probed >diff.json 2>notes
like "it says that only one run has the function" "$(<notes)" 'only the run after measured'
# shellcheck disable=SC2016 # These are jq's variables.
json "whose time goes to its caller, so that it is no change" diff.json --slurpfile run probed.json '
	$run[0].threads[0].regions[0].events as $events | $events.vfs_write.excl_ns > 0 and
	all(.events[]; .event != "vfs_write") and
	([.events[] | select(.event == "sys_write").after_ns] | add) ==
		$events.sys_write.excl_ns + $events.vfs_write.excl_ns and
	([.events[].change_ns] | add) == .after.total_ns - .before.total_ns'
run ktau diff plain plain/*
like "a run that is compared with itself is pointed out" "$err" 'both arguments mean'
like "elapsed time is told from that of all threads" "$out" 'Change: .* elapsed, .* summed over all threads'

finish
