#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# A program of the first release's API gives the same answers today.
#
# runs: once

. "$(dirname "$0")/../../lib/tap.sh"

KTAU_TRACE=1 run "$KTAU_BUILD/selftests/compat/client"
is "the client counts its calls" "$status $out" "0 sys_getuid 5"
ktau report --json >report.json 2>/dev/null
json "its recording is whole, and has its rank" report.json '.complete and ([.threads[].rank] == [0, 0])'
json "both threads have their regions, but none while switched off" report.json \
	'[.threads[].regions[] | select(.name == "work") | [.calls, .events.sys_getppid.calls]] == [[3, 3], [3, 3]]'
json "and their values" report.json \
	'[.threads[].values.size | [.count, .min, .max, .sum]] == [[3, 10, 30, 60], [3, 10, 30, 60]]'
json "a region is throttled, and a tool's loss is counted" report.json '.lost.client_things == 2 and
	[.threads[].regions[] | select(.name == "tiny") | [.calls, .skipped_calls]] == [[5, 4]]'
finish
